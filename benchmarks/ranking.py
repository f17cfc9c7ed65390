"""Score and time `workbench rank` and its baselines, each as a whole process.

    python -m benchmarks.ranking --kaggle FOLDER [--full-size] [--checkins FILE]

FOLDER has train.csv.gz, test.csv.gz and answers.csv.gz in Kaggle's format. FILE has ordinary
check-ins with times, of which the last quarter is ranked from the rest.
"""

import argparse
import json
import sys
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from benchmarks.processes import WORKBENCH, apart, run
from benchmarks.ranking_cases import Case, split_by_time, tile, yardstick_s

MODES = ("static", "online", "multipass")
LONG, WORKSPACE = "--format long", "against a workspace"
BASELINES = ("nearest place", "nearest neighbours")
RANK = (*WORKBENCH, "rank")
BASELINE = (sys.executable, "-m", "benchmarks.ranking_baseline")


def score(submission: Path, answers: Path, is_long: bool) -> tuple[int, float, float]:
    """Check-ins, MAP@3 and top-1, worked out from the files and not by the code under test."""
    ranked = "SELECT row_id, string_split(place_id, ' ') AS ids FROM written"
    if is_long:
        ranked = """SELECT row_id, list(venue_id ORDER BY rank::INT) AS ids FROM written
            WHERE venue_id IS NOT NULL GROUP BY row_id"""
    query = f"""WITH written AS (FROM read_csv($submission, all_varchar = true))
        SELECT count(*), avg(coalesce(1 / place, 0)), avg(coalesce(place = 1, false)::INT)
        FROM (SELECT list_position(ids[:3], place_id) AS place
            FROM read_csv($answers, all_varchar = true) LEFT JOIN ({ranked}) USING (row_id))"""
    files = {"answers": str(answers), "submission": str(submission)}
    database = duckdb.connect()
    database.execute("SET enable_progress_bar = false")
    return database.execute(query, files).fetchall()[0]


def prepare(case: Case, method: str, scratch: Path) -> list[object]:
    """Return a method's arguments for `rank`. A workspace gets the training rows, and no pins."""
    if method == WORKSPACE:
        workspace = ["--workspace", scratch / "workspace"]
        run(*WORKBENCH, "import", "checkins", case.train, *workspace)
        return [case.test, *workspace]
    return [case.train, case.test, *(LONG.split() if method == LONG else ["--mode", method])]


def report(case: Case, methods: Iterable[str], scratch: Path, yardstick: float | None) -> None:
    print(f"\n{case.title}")
    print(
        f"{'Method':<20}{'Check-ins':>11}{'MAP@3':>8}{'Top-1':>8}{'CPU s':>8}{'Wall s':>8}"
        f"{'Peak GB':>9}{'Yardsticks' if yardstick else '':>12}"
    )
    for method in methods:
        if method in BASELINES:
            usage = run(*BASELINE, method, case.train, case.test, case.answers)
            checkins, map3, top1 = json.loads(usage.printed)
        else:
            output = scratch / "submission.csv"
            usage = run(*RANK, *prepare(case, method, scratch), "--output", output)
            checkins, map3, top1 = apart(score, output, case.answers, method not in MODES)
        share = f"{usage.cpu_s / yardstick:.3f}" if yardstick else ""
        print(
            f"{method:<20}{checkins:>11,}{map3:>8.4f}{top1:>8.4f}{usage.cpu_s:>8.1f}"
            f"{usage.wall_s:>8.1f}{usage.peak_gb:>9.2f}{share:>12}",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kaggle", type=Path, metavar="FOLDER")
    parser.add_argument("--checkins", type=Path, metavar="FILE")
    parser.add_argument("--full-size", action="store_true", help="also tile FOLDER 50 times")
    arguments = parser.parse_args()
    if not arguments.kaggle and (arguments.full_size or not arguments.checkins):
        parser.error("give --kaggle FOLDER, or only --checkins FILE")

    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        cases: list[tuple[Case, float | None]] = []
        if arguments.kaggle:
            patch = Case.in_folder(arguments.kaggle.name, arguments.kaggle, ".csv.gz")
            yardstick = apart(yardstick_s, patch.train)
            print(f"Yardstick: {yardstick:.0f} CPU s for scikit-learn's mixtures of every venue")
            cases.append((patch, yardstick))
        if arguments.checkins:
            cases.append((split_by_time(arguments.checkins, scratch / "split"), None))
        # Numba compiles once per install, which is not what is being timed.
        run(*RANK, cases[0][0].train, cases[0][0].test, "--output", scratch / "first.csv")
        for case, yardstick_or_none in cases:
            on_a_map = [] if yardstick_or_none else [WORKSPACE]
            report(case, [*MODES, LONG, *on_a_map, *BASELINES], scratch, yardstick_or_none)
        if arguments.full_size:
            report(apart(tile, patch, scratch / "tiled"), ["multipass"], scratch, None)


if __name__ == "__main__":
    main()
