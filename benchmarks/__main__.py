"""Run every benchmark that needs no outside data, at the `quick` or the `full` size."""

import argparse
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("size", choices=["quick", "full"], nargs="?", default="quick")
size = parser.parse_args().size

with TemporaryDirectory() as folder:
    tenth, whole = (["--workspace", Path(folder, name, "workspace")] for name in ("tenth", "whole"))
    lines = [["importing", size], ["applying", size], ["retraining", size]]
    lines += [["scale", size, "--folder", folder], ["pages"], ["pages", *whole]]
    lines += [["commands"], ["commands", *whole]]
    lines += [["commands", "--cluster", *tenth], ["commands", "--cluster", *whole]]
    # Labeling imports its own venues, which outdates the pins that the others need.
    lines += [["labeling"], ["labeling", "--no-peer", *whole]]
    lines += [["sweep"], ["accuracy"], ["ranking_calibration"]]
    lines += [["queue_order"], ["flags"]] if size == "full" else []
    for name, *arguments in lines:
        print(f"\n== {name}", flush=True)
        subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *arguments], check=True)
