"""How a workspace of an older format is brought up to date, shown with a made-up next format."""

import signal
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from workbench.storage import store as store_module
from workbench.storage.migrations import FORMAT_VERSION, MIGRATIONS
from workbench.storage.store import Store

NEXT = FORMAT_VERSION + 1
KILLED_IN_A_STEP = f"""
import os, pathlib, sys
from workbench.storage import store

def step(db, folder):
    db.execute("CREATE TABLE added (name TEXT)")
    os.kill(os.getpid(), 9)

store.MIGRATIONS[{NEXT}], store.FORMAT_VERSION = step, {NEXT}
store.Store(pathlib.Path(sys.argv[1])).fact("any")
"""


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path / "workspace")
    store.create()
    return store


@pytest.fixture
def next_format(store, monkeypatch):
    def add(step):
        monkeypatch.setitem(MIGRATIONS, NEXT, step)
        monkeypatch.setattr(store_module, "FORMAT_VERSION", NEXT)

    return add


def add_table(db, folder):
    db.execute("CREATE TABLE added (name TEXT)")
    db.execute("INSERT INTO added (name) VALUES (?)", [folder.name])
    time.sleep(0.1)  # long enough for a rival to see the old version too


def version_and_new_tables(store):
    with closing(sqlite3.connect(store.database)) as db:
        return db.execute(
            """SELECT user_version, (SELECT count(*) FROM sqlite_master WHERE name = 'added')
            FROM pragma_user_version"""
        ).fetchone()


def test_rivals_migrate_once(store, next_format):
    next_format(add_table)
    with ThreadPoolExecutor() as pool:
        tables = list(pool.map(store.query, ["SELECT name FROM added"] * 4))
    assert [table.name.tolist() for table in tables] == [["workspace"]] * 4
    assert version_and_new_tables(store) == (NEXT, 1)


def test_a_step_that_would_commit_halfway_changes_nothing(store, next_format):
    def step(db, folder):
        add_table(db, folder)
        db.executescript("DELETE FROM added")

    next_format(step)
    with pytest.raises(sqlite3.DatabaseError, match="not authorized"):
        store.fact("any")
    assert version_and_new_tables(store) == (FORMAT_VERSION, 0)


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_a_killed_migration_changes_nothing_and_is_done_again(store, next_format):
    killed = subprocess.run([sys.executable, "-c", KILLED_IN_A_STEP, store.root])
    assert killed.returncode == -signal.SIGKILL
    assert version_and_new_tables(store) == (FORMAT_VERSION, 0)
    next_format(add_table)
    assert len(store.query("SELECT name FROM added")) == 1
