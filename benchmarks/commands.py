"""The time and the peak memory of a month's commands, on a workspace that they change.

`apply`, `audit` and `release` run on a Dask cluster on loopback, so their memory is the client's.
"""

import argparse
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from distributed import LocalCluster

from benchmarks.processes import apart, workbench

_COMMANDS = """
status
runs
report
compare median ranker
sweep --output {files}/sweep.parquet
export labels {files}/labels.geojson
export model {files}/model.json
apply --output {files}/pins.csv
apply --method median --output {files}/median.parquet
evaluate {files}/pins.csv
audit --output {files}/audit.parquet
rank {files}/pings.csv --output {files}/ranking.csv
accept --held
duplicates
release --preview
release --output {files}/release.parquet --delta {files}/delta.csv
releases
history {venue}
revert {venue} --to 1
export release 1 {files}/again.parquet
backup {files}/backup
forget-user {user}
"""
_ON_A_CLUSTER = """
apply --method forest --output {files}/pins.parquet
audit --output {files}/audit.parquet
release --output {files}/release.parquet
"""


def prepare(workspace: Path, files: Path) -> dict[str, object]:
    """Build the demo if there is no workspace, write some pings, and pick a venue and a user."""
    import duckdb

    from workbench import Workspace
    from workbench.demo.setup import set_up_demo
    from workbench.files import duck
    from workbench.storage.checkin_files import CheckInFiles
    from workbench.workers import no_progress

    opened = Workspace(workspace)
    if not opened.store.exists():
        set_up_demo(opened, no_progress)
    print(opened.holdings(), *opened.data_caveats(), flush=True)
    stored = duck.parquet(CheckInFiles.of(opened.store).files)
    pings = duckdb.sql(f"SELECT user_id, lat, lon, accuracy, time FROM {stored} LIMIT 1000").df()
    pings.drop(columns="user_id").to_csv(files / "pings.csv", index=False)
    return {"venue": opened.labels().venue_id.iloc[0], "user": pings.user_id.dropna().iloc[0]}


def time_each(workspace: Path, lines: str, values: dict[str, object], *options: str) -> None:
    for line in lines.strip().splitlines():
        usage = workbench(workspace, *(word.format(**values) for word in line.split()), *options)
        print(f"{line.replace('{files}/', ''):56}{usage}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workspace", type=Path, help="trained and applied; by default, the demo")
    parser.add_argument("--cluster", action="store_true", help="only the commands that use Dask")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        workspace = (arguments.workspace or Path(scratch, "demo")).absolute()
        values = {"files": scratch, **apart(prepare, workspace, Path(scratch))}
        if not arguments.cluster:
            time_each(workspace, _COMMANDS, values)
            return
        shutil.rmtree(workspace / "cache", ignore_errors=True)
        with LocalCluster(threads_per_worker=1, dashboard_address=None) as cluster:
            time_each(workspace, _ON_A_CLUSTER, values, "--scheduler", cluster.scheduler_address)


if __name__ == "__main__":
    main()
