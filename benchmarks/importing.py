"""Importing check-ins: many files against one, a year of days, and DuckDB alone.

Each ratio is of the CPU time of whole processes, start-up included. DuckDB alone gets the same
threads, and all the memory that it wants.
"""

import argparse
import shutil
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import numpy as np
import pyarrow.parquet as pq

from benchmarks import simulated
from benchmarks.processes import apart, print_ratio, run, workbench
from workbench import Workspace
from workbench.files.duck import text
from workbench.workers import cores

# Venues, labelled venues, files that cover the same dates, and days.
SIZES = {"quick": (5_000, 200, 20, 30), "full": (100_000, 2_000, 200, 365)}
_REPEATS = 3
_DUCKDB_ALONE = """
import sys, duckdb
source, target, threads = sys.argv[1:]
duckdb.execute(f"SET threads = {threads}")
duckdb.execute(
    "COPY (FROM query_table($source) ORDER BY venue_id, time) TO $target (COMPRESSION zstd)",
    {"source": source, "target": target},
)
"""


def write_files(files: Path, venues: int, labelled: int, file_count: int, days: int) -> None:
    """The simulated files, and their check-ins again as CSV, dealt out at random, and by time."""
    simulated.write_files(files, venues, labelled)
    duckdb.execute("SET enable_progress_bar = false")
    source = files / "checkins.parquet"
    duckdb.execute(f"COPY (FROM {text(source)}) TO {text(files / 'checkins.csv')}")
    rows = pq.read_table(source)
    shuffled = np.random.default_rng(0).permutation(len(rows))
    by_time = np.argsort(rows["time"].to_numpy())
    for name, order, count in (("dealt", shuffled, file_count), ("days", by_time, days)):
        (files / name).mkdir()
        for n, chosen in enumerate(np.array_split(order, count)):
            pq.write_table(rows.take(np.sort(chosen)), files / name / f"{n:03}.parquet")


def many_files(files: Path, base: Path) -> None:
    whole, dealt = [files / "checkins.parquet"], sorted((files / "dealt").iterdir())
    totals_s = []
    for name, checkins in (("one file", whole), (f"{len(dealt)} files", dealt)):
        steps = _import_train_and_apply(base, checkins)
        print(f"  {name}:", ", ".join(f"{step} {s:.1f} s" for step, s in steps.items()))
        totals_s.append(sum(steps.values()))
    print_ratio(f"Import, train and apply: {len(dealt)} files, one", *totals_s[::-1], target=1.3)


def daily_imports(files: Path, base: Path) -> None:
    first, *between, last = sorted((files / "days").iterdir())
    year = _copy(base, "year")
    first_s = _least_import_s(year, first)
    each_s = apart(_import_each, year, [first, *between])
    print(
        f"  without start-up: day 1 {each_s[0]:.2f} s, the mean {np.mean(each_s):.2f} s, "
        f"the slowest {max(each_s):.2f} s on day {np.argmax(each_s) + 1}"
    )
    last_s = _least_import_s(year, last)
    print_ratio(f"Daily import: day {len(between) + 2}, day 1", last_s, first_s, target=1.5)


def against_duckdb(files: Path, base: Path) -> None:
    for name, file in (("Parquet", files / "checkins.parquet"), ("CSV", files / "checkins.csv")):
        ours_s = _cpu_s(_copy(base), "import", "checkins", file)
        alone = run(
            sys.executable, "-c", _DUCKDB_ALONE, file, base.parent / "sorted.parquet", cores()
        )
        print_ratio(f"{name}: import checkins, DuckDB", ours_s, alone.cpu_s, target=2)


def _import_train_and_apply(base: Path, checkins: list[Path]) -> dict[str, float]:
    workspace = _copy(base)
    return {
        "import": _cpu_s(workspace, "import", "checkins", *checkins),
        "train": _cpu_s(workspace, "train"),
        "apply": _cpu_s(workspace, "apply", "--output", workspace / "pins.parquet"),
    }


def _import_each(workspace: Path, files: list[Path]) -> list[float]:
    """Import the files one at a time in this process, and give the CPU seconds of each."""
    clock = [time.process_time()]
    for file in files:
        Workspace(workspace).import_files("checkins", file)
        clock.append(time.process_time())
    return np.diff(clock).tolist()


def _least_import_s(workspace: Path, file: Path) -> float:
    return min(_cpu_s(_copy(workspace), "import", "checkins", file) for _ in range(_REPEATS))


def _cpu_s(workspace: Path, *arguments: object) -> float:
    return workbench(workspace, *arguments).cpu_s


def _copy(workspace: Path, name: str = "copy") -> Path:
    shutil.rmtree(workspace.with_name(name), ignore_errors=True)
    return shutil.copytree(workspace, workspace.with_name(name))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("size", choices=SIZES, nargs="?", default="quick")
    size = parser.parse_args().size

    with TemporaryDirectory() as scratch:
        files, base = Path(scratch, "files"), Path(scratch, "base")
        apart(write_files, files, *SIZES[size])
        rows = pq.read_metadata(files / "checkins.parquet").num_rows
        print(f"{rows:,} simulated check-ins, in CPU time. The targets are for the full size.")
        for kind in simulated.KINDS[1:]:
            _cpu_s(base, "import", kind, files / f"{kind}.parquet")
        _import_train_and_apply(base, [files / "checkins.parquet"])  # compiles Numba's kernels
        many_files(files, base)
        daily_imports(files, base)
        against_duckdb(files, base)


if __name__ == "__main__":
    main()
