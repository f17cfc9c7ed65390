"""A workspace folder: its database, its format version and its lock."""

import json
import shutil
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock

from workbench.data.files import explaining_disk_errors, replacing
from workbench.data.migrations import FORMAT_VERSION, MIGRATIONS
from workbench.errors import WorkbenchError

_SCHEMA = Path(__file__).with_name("schema.sql")
_WAIT_FOR_WRITER_S = 600


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def among(column: str, values: Iterable[str] | None) -> tuple[str, list[str]]:
    """SQL for whether a column has one of the values (None allows any), and its parameters."""
    if values is None:
        return "true", []
    return f"{column} IN (SELECT value FROM json_each(?))", [json.dumps(list(values))]


@dataclass(frozen=True)
class Store:
    root: Path

    @property
    def database(self) -> Path:
        return self.root / "workbench.sqlite"

    def exists(self) -> bool:
        return self.database.exists()

    def create(self) -> None:
        """Make the workspace, unless it is there."""
        with explaining_disk_errors(self.root):
            self.root.mkdir(parents=True, exist_ok=True)
        if self.exists():
            return
        with self._lock("create"):
            if not self.exists():
                with replacing(self.database) as draft, closing(sqlite3.connect(draft)) as db:
                    db.executescript(f"{_SCHEMA.read_text()} PRAGMA user_version={FORMAT_VERSION}")

    @contextmanager
    def read(self) -> Iterator[sqlite3.Connection]:
        """A connection to the database, whose rows can be indexed by column name."""
        if not self.exists():
            raise WorkbenchError(
                f"There is no workspace at {self.root}. Start one with `workbench import`, "
                "or name another with --workspace."
            )
        with (
            explaining_disk_errors(self.root),
            closing(sqlite3.connect(self.database, _WAIT_FOR_WRITER_S, isolation_level=None)) as db,
        ):
            db.row_factory = sqlite3.Row
            if self._format_version(db) < FORMAT_VERSION:
                self._migrate(db)
            yield db

    @contextmanager
    def write(self) -> Iterator[sqlite3.Connection]:
        """One transaction, which is on disk when the block ends and undone if it raises."""
        with self.read() as db, _transaction(db):
            yield db

    def query(
        self, sql: str, parameters: Sequence[Any] = (), types: Mapping[str, str] | None = None
    ) -> pd.DataFrame:
        """With the columns' `types`, a long result is never held as Python objects all at once."""
        with self.read() as db:
            db.row_factory = None
            read = partial(pd.read_sql_query, sql, db, params=parameters)
            if types is None:
                return read()
            return pd.concat(read(dtype=types, chunksize=50_000), ignore_index=True)

    @contextmanager
    def exclusive(self, job: str) -> Iterator[Path]:
        """Wait until no other process is doing `job`, and lend an empty folder to do it in."""
        with self.read():
            scratch = self.root / "scratch" / job
        with explaining_disk_errors(self.root), self._lock(job):
            shutil.rmtree(scratch, ignore_errors=True)  # what a killed process left behind
            scratch.mkdir(parents=True)
            try:
                yield scratch
            finally:
                shutil.rmtree(scratch, ignore_errors=True)

    def fact(self, name: str) -> str | None:
        with self.read() as db:
            row = db.execute("SELECT value FROM facts WHERE name = ?", [name]).fetchone()
        return None if row is None else str(row["value"])

    def set_fact(self, name: str, value: str) -> None:
        with self.write() as db:
            db.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", [name, value])

    def _format_version(self, db: sqlite3.Connection) -> int:
        version: int = db.execute("PRAGMA user_version").fetchone()[0]
        if version > FORMAT_VERSION:
            raise WorkbenchError(
                f"{self.root} has format version {version}, from a newer release; this one "
                f"reads up to version {FORMAT_VERSION}. Upgrade the workbench to open it."
            )
        return version

    def _migrate(self, db: sqlite3.Connection) -> None:
        """Run the missing steps and record the new version, all in one transaction."""
        with _transaction(db):
            # Another process may have migrated while this one waited for the write lock.
            for version in range(self._format_version(db) + 1, FORMAT_VERSION + 1):
                with _forbidding_commits(db):
                    MIGRATIONS[version](db, self.root)
                db.execute(f"PRAGMA user_version = {version}")

    def _lock(self, job: str) -> FileLock:
        return FileLock(self.root / "scratch" / f"{job}.lock")


@contextmanager
def _transaction(db: sqlite3.Connection) -> Iterator[None]:
    """Hold the database's write lock. Commit at the end of the block, or roll back if it raises."""
    with db:
        db.execute("PRAGMA synchronous = FULL")
        db.execute("PRAGMA cache_size = -300000")  # up to 300 MB, for a million venues' indexes
        db.execute("BEGIN IMMEDIATE")
        yield


@contextmanager
def _forbidding_commits(db: sqlite3.Connection) -> Iterator[None]:
    """Make a commit fail with "not authorized". `executescript`, for one, commits unasked."""

    def authorize(action: int, *_: str | None) -> int:
        return sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_TRANSACTION else sqlite3.SQLITE_OK

    db.set_authorizer(authorize)
    try:
        yield
    finally:
        db.set_authorizer(None)
