"""Kills, full disks, rival processes, lost or damaged databases and newer formats."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests import town
from workbench import WorkbenchError, Workspace
from workbench.storage import backup, staging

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
@pytest.mark.slow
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


def files_of(workspace):
    """Without locks, and the empty log and its index that any open connection has."""
    files = [path for path in workspace.path.rglob("*") if path.is_file() and path.stat().st_size]
    return {p: p.read_bytes() for p in files if p.suffix not in (".lock", ".sqlite-shm")}


def set_version(database, version):
    with closing(sqlite3.connect(database)) as db:
        db.execute(f"PRAGMA user_version = {version}")


def overwrite_tables(database):
    """Only the list of tables stays, so that the damage is first met in the middle of a query."""
    with closing(sqlite3.connect(database)) as db:
        pages = db.execute("SELECT rootpage FROM sqlite_master WHERE rootpage > 0").fetchall()
    with database.open("r+b") as file:
        for (page,) in pages:
            file.seek((page - 1) * 4096)
            file.write(b"?" * 4096)


SPOILED_DATABASES = {
    "newer": (lambda path: set_version(path, 99), "format version 99"),
    "moved aside": (lambda path: path.rename(path.with_name("aside")), "sqlite is missing"),
    "empty": (lambda path: os.truncate(path, 0), "is damaged"),
    "pages lost": (lambda path: os.truncate(path, 8192), "is damaged"),
    "bytes lost": (lambda path: os.truncate(path, path.stat().st_size - 512), "is damaged"),
    "overwritten": (overwrite_tables, "is damaged"),
    "not a database": (lambda path: path.write_bytes(b"?" * 4096), "is damaged"),
    "another program's": (lambda path: set_version(path, 0), "not a workspace's database"),
}


@pytest.mark.parametrize(("spoil", "message"), SPOILED_DATABASES.values(), ids=SPOILED_DATABASES)
def test_a_database_that_cannot_be_used_is_refused_untouched(trained, write, spoil, message):
    spoil(trained.store.database)
    before = files_of(trained)
    file = write("c.csv", "venue_id,lat,lon\na,1,2")
    for step in (
        trained.holdings,
        trained.train,
        trained.report,
        lambda: trained.import_files("checkins", file),
        lambda: trained.backup(file.with_name("copy")),
    ):
        with pytest.raises(WorkbenchError, match=message):
            step()
    assert files_of(trained) == before


def test_an_older_database_does_not_delete_the_later_imports(unlabelled, tmp_path):
    database = unlabelled.store.database
    shutil.copy(database, tmp_path / "older")
    town.add(unlabelled, "checkins", town.checkins(1))
    before = contents(unlabelled)
    database.rename(tmp_path / "right")
    shutil.copy(tmp_path / "older", database)
    with pytest.raises(WorkbenchError, match="older than the files beside it"):
        town.add(unlabelled, "checkins", town.checkins(2))

    (tmp_path / "right").replace(database)
    assert contents(unlabelled) == before
    assert town.add(unlabelled, "checkins", town.checkins(2)).added == len(town.checkins())


@pytest.mark.slow
def test_what_killed_jobs_left_behind_is_removed(trained, write, tmp_path):
    elsewhere = tmp_path / "backups [old]"
    elsewhere.mkdir()
    trained.backup(elsewhere / "finished")
    before = set(files_of(trained))
    more = write("more.csv", town.checkins(1).to_csv())
    kill_in_a_backup = "import os; os.replace = lambda *_: os.kill(os.getpid(), 9)"
    start(trained, "backup", elsewhere / "killed", first=kill_in_a_backup).communicate()
    start(trained, "import", "checkins", more, first=KILL_BEFORE_THE_END).communicate()
    (trained.path / "runs" / ".writing-abc").mkdir()
    (trained.path / "runs" / ".writing-abc" / "before.parquet").write_text("half of it")
    assert len(list(elsewhere.glob("*/killed/imports"))) == 1
    assert any(trained.path.glob("scratch/import/*"))

    backup.remove_unfinished(trained.store)
    assert [folder.name for folder in elsewhere.iterdir()] == ["finished"]
    assert set(files_of(trained)) - before == set()


def test_removing_leftovers_spares_the_change_that_asks_for_it(unlabelled):
    with staging.changing_imports(unlabelled.store) as (_, scratch):
        folder = staging.new_folder(unlabelled.store)
        backup.remove_unfinished(unlabelled.store)
        assert folder.exists()
        assert any(scratch.iterdir())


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
