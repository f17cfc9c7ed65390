"""Import, train and apply at two sizes a factor of ten apart, beside the plain script.

Each of our commands is a whole process, start-up included. The script is timed in this process on
a sample of the same venues, on one core, and scaled up by the number of venues.
"""

import argparse
import shutil
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import geopandas as gpd
import pandas as pd
import pyarrow.parquet as pq
from threadpoolctl import threadpool_limits

from benchmarks import plain_script, simulated
from benchmarks.processes import Usage, apart, workbench
from workbench import Workspace
from workbench.storage.holdings import SIMULATED

SIZES = {"quick": (50_000, 1_000), "full": (1_000_000, 10_000)}  # venues, and labelled venues
_SAMPLED_TO_SWEEP = 150
_SAMPLED_COPIES_TO_APPLY = 20


def measure(folder: Path, venues: int, labelled: int) -> dict[str, Usage]:
    files, workspace = folder / "files", folder / "workspace"
    if not files.exists():
        apart(simulated.write_files, files, venues, labelled)
    shutil.rmtree(workspace, ignore_errors=True)
    steps = {
        f"import {kind}": ["import", kind, files / f"{kind}.parquet"] for kind in simulated.KINDS
    }
    apply = ["apply", "--output", folder / "pins.parquet"]
    steps |= {"train": ["train"], "train again": ["train"]}
    steps |= {"apply --method forest": [*apply, "--method", "forest"]}
    steps |= {"apply": apply, "apply again": apply}
    steps |= {"audit": ["audit", "--output", folder / "audit.parquet"]}
    print(f"\nAbout {venues:,} venues, {labelled:,} of them labelled")
    costs = {}
    for name, arguments in steps.items():
        costs[name] = workbench(workspace, *arguments)
        print(f"{name:24}{costs[name]}", flush=True)
    built = Workspace(workspace)
    built.store.set_fact(SIMULATED, "The check-ins are simulated.")
    print(built.holdings(), f"default method: {built.report().default_method}")
    return costs


def script_seconds_per_venue(folder: Path) -> tuple[float, float]:
    """To sweep and train on a labelled venue, and to place a pin."""
    with pq.ParquetFile(folder / "files" / "checkins.parquet") as file:
        copies = range(min(_SAMPLED_COPIES_TO_APPLY, file.num_row_groups))
        pq.write_table(file.read_row_groups(copies), folder / "sample.parquet")
    checkins = pd.read_parquet(folder / "sample.parquet")
    labels = pd.read_parquet(folder / "files" / "labels.parquet")
    labels = gpd.GeoDataFrame(labels, geometry=gpd.GeoSeries.from_wkb(labels.geometry))
    both = checkins.venue_id[checkins.venue_id.isin(labels.venue_id)].drop_duplicates()
    sample = checkins[checkins.venue_id.isin(both.sample(_SAMPLED_TO_SWEEP, random_state=0))]

    with threadpool_limits(1):
        start = time.process_time()
        forest = plain_script.fit(sample, plain_script.sweep(sample, labels))
        trained = time.process_time()
        plain_script.apply(forest, folder / "sample.parquet", folder / "pins.parquet")
        applied = time.process_time()
    return (trained - start) / _SAMPLED_TO_SWEEP, (applied - trained) / checkins.venue_id.nunique()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("size", choices=SIZES, nargs="?", default="quick")
    parser.add_argument("--folder", type=Path, help="keep the files and workspaces here")
    arguments = parser.parse_args()
    venues, labelled = SIZES[arguments.size]

    print("The check-ins are simulated.")
    with TemporaryDirectory() as scratch:
        folder = arguments.folder or Path(scratch)
        tenth = measure(folder / "tenth", venues // 10, labelled)
        whole = measure(folder / "whole", venues, labelled)
        train_s, apply_s = script_seconds_per_venue(folder / "whole")

    print("\nTen times the data takes, in wall time:")
    for name in ("import checkins", "apply --method forest", "apply"):
        print(f"{name:24}{whole[name].wall_s / tenth[name].wall_s:5.1f}x")
    print("\nAgainst the plain script, in CPU time:")
    for name, ours, theirs_s, target in (
        ("train, smaller workspace", tenth["train"], train_s * labelled, 20),
        ("train", whole["train"], train_s * labelled, 20),
        ("train again", whole["train again"], train_s * labelled, 20),
        ("apply --method forest", whole["apply --method forest"], apply_s * venues, 2),
        ("apply", whole["apply"], apply_s * venues, 2),
    ):
        ratio = theirs_s / ours.cpu_s
        verdict = f"{ratio:4.1f}x as fast, target {target}x{', missed' * (ratio < target)}"
        print(f"{name:26}{ours.cpu_s:7.1f} s against {theirs_s:7.0f} s: {verdict}")


if __name__ == "__main__":
    main()
