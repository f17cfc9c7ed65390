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
    largest = ["--workspace", Path(folder, "whole", "workspace")]
    lines = [["sweep"], ["accuracy"], ["labeling"], ["scale", size, "--folder", folder]]
    # Labeling imports its own venues, which outdates the pins that the pages need.
    lines += [["pages"], ["pages", *largest], ["labeling", "--no-peer", *largest]]
    lines += [["queue_order"], ["flags"]] if size == "full" else []
    for name, *arguments in lines:
        print(f"\n== {name}", flush=True)
        subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *arguments], check=True)
