"""Kills, full disks, rival processes and newer formats."""

import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests import town
from workbench import WorkbenchError, Workspace

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and resource limits")

# The kernel then refuses to let any file grow, as a full disk would.
FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))"
KILL_BEFORE_THE_END = """
import os, signal
os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)
"""


def start(workspace, *arguments, first=""):
    code = f"import workbench.workspace\n{first}\nfrom workbench.cli import main\nmain()"
    command = [sys.executable, "-B", "-c", code, "--workspace", workspace.path, *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def contents(workspace):
    return (
        workspace.holdings(),
        list(workspace.runs().index),
        workspace.checkins("v00").to_csv(),
    )


@pytest.mark.parametrize("mishap", [FULL_DISK, KILL_BEFORE_THE_END], ids=["full disk", "kill"])
@pytest.mark.parametrize("job", ["import", "train", "export"])
def test_a_job_that_is_cut_short_changes_nothing(trained, write, job, mishap):
    more = write(
        "more.csv", "".join(town.checkins(seed).to_csv(header=seed == 1) for seed in range(1, 5))
    )
    output = write("labels.gpkg", "an earlier export")
    arguments = {"import": ["checkins", more], "train": [], "export": ["labels", output]}[job]
    before = contents(trained)

    process = start(trained, job, *arguments, first=mishap)
    _, messages = process.communicate()
    if mishap == FULL_DISK:
        assert process.returncode == 1
        assert messages.startswith("Error: Could not use")
    else:
        assert process.returncode == -signal.SIGKILL
    assert contents(trained) == before
    assert output.read_text() == "an earlier export"
    assert trained.import_files("checkins", more)[0].added == 4 * len(town.checkins())


def test_imports_at_once_into_a_new_workspace_both_land(workspace, write):
    rows = town.checkins()
    files = [write("1.csv", rows[:600].to_csv()), write("2.csv", rows[400:].to_csv())]
    processes = [start(workspace, "import", "checkins", file) for file in files]
    assert [(process.communicate()[1], process.returncode) for process in processes] == [
        ("", 0)
    ] * 2
    assert workspace.holdings()["check-ins"] == workspace.venues().checkins.sum() == len(rows)


def test_a_newer_format_is_refused_untouched(unlabelled, write):
    with closing(sqlite3.connect(unlabelled.store.database)) as db:
        db.execute("PRAGMA user_version = 99")

    def files():
        return {path: path.is_file() and path.read_bytes() for path in unlabelled.path.rglob("*")}

    before = files()
    file = write("c.csv", "venue_id,lat,lon\na,1,2")
    for step in (
        unlabelled.train,
        unlabelled.report,
        lambda: unlabelled.import_files("checkins", file),
    ):
        with pytest.raises(WorkbenchError, match="format version 99"):
            step()
    assert files() == before


def test_a_backup_holds_what_a_live_writer_has_committed_and_no_more(trained, tmp_path):
    with trained.store.read() as keeping_the_log_open:
        keeping_the_log_open.execute("SELECT count(*) FROM venues")
        trained.store.set_fact("committed", "yes")
        with trained.store.write() as db:
            db.execute("INSERT INTO facts VALUES ('unfinished', 'yes')")
            trained.backup(tmp_path / "copy")
    copy = Workspace(tmp_path / "copy")
    assert (copy.store.fact("committed"), copy.store.fact("unfinished")) == ("yes", None)
    assert contents(copy) == contents(trained)
    assert copy.report() == trained.report()
