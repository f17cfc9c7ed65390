"""Retraining after a few new labels: beside release 0.1.0, and on the demo in the app.

The two versions take turns on the same files, and each `train` is a whole process. In the app, the
time runs from the click on Train until the page shows the new run, in Chromium.
"""

import argparse
import shutil
import subprocess
import sys
import time
from contextlib import chdir
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks import simulated
from benchmarks.processes import Usage, apart, print_ratio, run, workbench
from tests.browser.driver import Server, Visitor, chromium
from workbench import Workspace
from workbench.demo.city import helsinki
from workbench.demo.setup import set_up_demo
from workbench.workers import no_progress

SIZES = {"quick": (1_912, 1), "full": (76_000, 5)}  # venues, and times that each is retrained
_LABELS, _NEW_LABELS = 1_912, 5
_RELEASE = "be9cfe4"
_REPOSITORY = Path(__file__).parents[1]
_TARGET_SHARE, _TARGET_IN_APP_S = 1 / 3, 2
_PAUSE_MS = 10_000
"""How long the Train page is open before each click, as if somebody were reading it."""
_SET_UP = """
import sys
from workbench import Workspace

_, folder, files, *kinds = sys.argv
for kind in kinds:
    Workspace(folder).import_files(kind, f"{files}/{kind}.parquet")
Workspace(folder).train(folds=2, trees=2)
"""
"""It runs in either version. The small run compiles the kernels and fills the caches."""


def export_release(folder: Path) -> Path:
    archive = folder / "release.zip"
    if subprocess.run(["git", "archive", "-o", archive, _RELEASE], cwd=_REPOSITORY).returncode:
        sys.exit(f"This needs a clone that has commit {_RELEASE}, or its code in --release.")
    shutil.unpack_archive(archive, folder / "release")
    return folder / "release"


def hold_back_labels(files: Path, times: int) -> list[Path]:
    """Move the last few labels of the simulated file into a file for each retraining."""
    labels = pd.read_parquet(files / "labels.parquet")
    held_back = labels.venue_id.unique()[-times * _NEW_LABELS :]
    labels[~labels.venue_id.isin(held_back)].to_parquet(files / "labels.parquet", index=False)
    paths = [files / f"new-labels-{number}.parquet" for number in range(times)]
    for path, venue_ids in zip(paths, np.array_split(held_back, times), strict=True):
        labels[labels.venue_id.isin(venue_ids)].to_parquet(path, index=False)
    return paths


def beside_release(folder: Path, release: Path, venues: int, times: int) -> None:
    code = {"release 0.1.0": release.absolute(), "now": _REPOSITORY}

    def command(version: str, *arguments: object) -> Usage:
        with chdir(code[version]):  # `python -m` looks here first
            return workbench(folder / version, *arguments)

    files = folder / "files"
    apart(simulated.write_files, files, venues, _LABELS)
    new_labels = hold_back_labels(files, times)
    for version in code:
        with chdir(code[version]):
            run(sys.executable, "-c", _SET_UP, folder / version, files, *simulated.KINDS)

    print(f"\n`train` after {_NEW_LABELS} new labels, {_LABELS:,} in all, among {venues:,} venues")
    costs: dict[str, list[Usage]] = {version: [] for version in code}
    for file in new_labels:
        for version in code:
            command(version, "import", "labels", file)
            costs[version].append(command(version, "train"))
            print(f"{version:24}{costs[version][-1]}", flush=True)
    for name, measure in (("on the clock", "wall_s"), ("in CPU time", "cpu_s")):
        then_s, now_s = (median(getattr(cost, measure) for cost in costs[v]) for v in code)
        print_ratio(f"Retraining {name}, release 0.1.0", now_s, then_s, _TARGET_SHARE)


def in_the_app(folder: Path, times: int) -> None:
    workspace, labels = Workspace(folder / "demo"), helsinki().labels
    set_up_demo(workspace, no_progress)
    unlabelled = labels.venue_id[~labels.venue_id.isin(workspace.run().labels.index)].unique()
    seconds = []
    with Server(workspace.path, "--no-tiles") as server, chromium() as browser:
        person = Visitor(browser, server.url).go("train")
        person.sees("Run 1, the latest")
        for number in range(times):
            new = unlabelled[number * _NEW_LABELS :][:_NEW_LABELS]
            workspace.import_table("labels", labels[labels.venue_id.isin(new)])
            person.page.wait_for_timeout(_PAUSE_MS)
            start = time.perf_counter()
            person.page.get_by_role("button", name="Train", exact=True).click()
            person.page.wait_for_function(
                f"document.body.innerText.includes('Run {number + 2}, the latest')"
            )
            seconds.append(time.perf_counter() - start)
    print(
        f"\nThe demo in the app, {len(workspace.run().labels)} labels: {median(seconds):.1f} s, "
        f"slowest {max(seconds):.1f} s (target: at most {_TARGET_IN_APP_S} s)"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("size", choices=SIZES, nargs="?", default="quick")
    parser.add_argument("--release", type=Path, help="a folder with the code of release 0.1.0")
    arguments = parser.parse_args()
    venues, times = SIZES[arguments.size]

    print("The check-ins are simulated.")
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        beside_release(folder, arguments.release or export_release(folder), venues, times)
        in_the_app(folder, times)


if __name__ == "__main__":
    main()
