"""Applying: after one day's check-ins, the median beside DuckDB, and commands that only look.

Every figure is the CPU time of whole processes, start-up included, and the least of a few runs.
"""

import argparse
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import pandas as pd

from benchmarks import simulated
from benchmarks.processes import apart, print_ratio, run, workbench
from workbench.files.duck import text
from workbench.workers import cores

SIZES = {"quick": (20_000, 400), "full": (100_000, 2_000)}  # venues, and labelled venues
_REPEATS = 3
_GROUP_BY = """
import sys, duckdb
source, target, threads = sys.argv[1:]
duckdb.execute(f"SET threads = {threads}")
duckdb.execute(
    '''COPY (SELECT venue_id, median(lat), median(lon) FROM query_table($source) GROUP BY ALL)
    TO $target''',
    {"source": source, "target": target},
)
"""


def median_beside_duckdb(workspace: Path, checkins: Path) -> None:
    output = workspace.with_name("pins.parquet")
    ours_s = min(_apply_afresh(workspace, "--method", "median") for _ in range(_REPEATS))
    theirs_s = _least_s(sys.executable, "-c", _GROUP_BY, checkins, output, cores())
    print_ratio("apply --method median, DuckDB's group-by", ours_s, theirs_s, target=2)


def after_a_day(workspace: Path, checkins: Path) -> None:
    """The day's venues are spread over the whole map, as a real day's are."""
    day, output = workspace.with_name("day.parquet"), workspace.with_name("pins.parquet")
    duckdb.execute(
        f"""COPY (SELECT * REPLACE (time + INTERVAL 1 SECOND AS time) FROM {text(checkins)}
        WHERE hash(venue_id) % 25 = 0 QUALIFY row_number() OVER (PARTITION BY venue_id) <= 3)
        TO {text(day)}"""
    )
    first_s = min(_apply_afresh(workspace) for _ in range(2))
    workbench(workspace, "import", "checkins", day)
    copies = [shutil.copytree(workspace, workspace.with_name(f"copy-{n}")) for n in range(_REPEATS)]
    again_s = min(workbench(copy, "apply", "--output", output).cpu_s for copy in copies)
    carried_over = pd.read_parquet(output)
    _apply_afresh(workspace)
    pd.testing.assert_frame_equal(carried_over, pd.read_parquet(output), check_exact=True)
    print_ratio("apply after news of 4% of venues, the first", again_s, first_s, target=0.25)


def looking(workspace: Path) -> None:
    pandas_s = _least_s(sys.executable, "-c", "import pandas")
    for command in ("status", "runs", "report"):
        ours_s = min(workbench(workspace, command).cpu_s for _ in range(_REPEATS))
        print_ratio(f"{command}, importing pandas", ours_s, pandas_s, target=1)


def _apply_afresh(workspace: Path, *options: str) -> float:
    for folder in ("cache", "written"):
        shutil.rmtree(workspace / folder, ignore_errors=True)
    output = workspace.with_name("pins.parquet")
    return workbench(workspace, "apply", "--output", output, *options).cpu_s


def _least_s(*command: object) -> float:
    return min(run(*command).cpu_s for _ in range(_REPEATS))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("size", choices=SIZES, nargs="?", default="quick")
    venues, labelled = SIZES[parser.parse_args().size]

    print(f"About {venues:,} simulated venues, in CPU time. The targets are for the full size.")
    with TemporaryDirectory() as scratch:
        files, workspace = Path(scratch, "files"), Path(scratch, "workspace")
        apart(simulated.write_files, files, venues, labelled)
        for kind in simulated.KINDS:
            workbench(workspace, "import", kind, files / f"{kind}.parquet")
        workbench(workspace, "train")
        looking(workspace)
        median_beside_duckdb(workspace, files / "checkins.parquet")
        after_a_day(workspace, files / "checkins.parquet")


if __name__ == "__main__":
    main()
