"""A workspace folder: its database, its format version and its locks."""

import json
import logging
import os
import shutil
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from filelock import FileLock

from workbench.errors import WorkbenchError
from workbench.files.atomic import atomic_write, explaining_disk_errors
from workbench.storage.migrations import FORMAT_VERSION, MIGRATIONS
from workbench.storage.private_copy import log_of, private_copy

if TYPE_CHECKING:
    import pandas as pd

IMPORT_FOLDERS = f"imports/{'[0-9a-f]' * 32}"
"""A glob pattern for the folders that imports are stored in."""

_SCHEMA = Path(__file__).with_name("schema.sql")
_WAIT_FOR_WRITER_S = 600
_ROWS_AT_ONCE = 50_000
_PAGE_BYTES = 4096  # SQLite's default
_DAMAGE_ERRORS = ("SQLITE_CORRUPT", "SQLITE_NOTADB")

_log = logging.getLogger(__name__)


def now() -> str:
    """The time in UTC, as the database stores it."""
    return datetime.now(UTC).isoformat(timespec="seconds")


def sql_one_of(column: str, values: Iterable[str] | None) -> tuple[str, list[str]]:
    """SQL for whether a column has one of the values (None allows any), and its parameters."""
    if values is None:
        return "true", []
    return f"{column} IN (SELECT value FROM json_each(?))", [json.dumps(list(values))]


@dataclass(frozen=True)
class Store:
    """The way in to a workspace's folder. It holds nothing open between calls."""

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
            with self._file_lock("create"):
                self._refuse_if_database_is_lost()
                if not self.exists():
                    with (
                        atomic_write(self.database) as draft,
                        closing(sqlite3.connect(draft)) as db,
                    ):
                        schema = _SCHEMA.read_text(encoding="utf-8")
                        db.executescript(f"{schema} PRAGMA user_version = {FORMAT_VERSION}")

    def is_writable(self) -> bool:
        return os.access(self.root, os.W_OK) and os.access(self.database, os.W_OK)

    def require_writable(self) -> None:
        self._require_database()
        if not self.is_writable():
            raise WorkbenchError(
                f"The workspace at {self.root} is read-only, so nothing was changed. "
                "`workbench backup` makes a copy that can be changed."
            )

    @contextmanager
    def read(self) -> Iterator[sqlite3.Connection]:
        """A connection to the database in the current format. Rows are indexed by column name."""
        self._require_database()
        with explaining_disk_errors(self.root), self._explaining_damage():
            self._refuse_if_cut_short()
            copy = None if self.is_writable() else private_copy(self.database)
            path = copy.database if copy else self.database
            with closing(sqlite3.connect(path, _WAIT_FOR_WRITER_S, isolation_level=None)) as db:
                db.row_factory = sqlite3.Row
                if self._format_version(db) < FORMAT_VERSION:
                    self._migrate(db)
                yield db

    @contextmanager
    def consistent_read(self) -> Iterator[sqlite3.Connection]:
        """A connection whose queries all see the database as it was at the first of them."""
        with self.read() as db:
            db.execute("BEGIN")
            yield db

    @contextmanager
    def write(self) -> Iterator[sqlite3.Connection]:
        """One transaction, which is on disk when the block ends and undone if it raises."""
        self.require_writable()
        with self.read() as db, _transaction(db):
            yield db

    def query(
        self, sql: str, parameters: Sequence[Any] = (), types: Mapping[str, str] | None = None
    ) -> "pd.DataFrame":
        """With the columns' `types`, a long result is never held as Python objects all at once."""
        import pandas as pd

        if types is not None:
            chunks = self.query_in_chunks(sql, parameters, types, _ROWS_AT_ONCE)
            return pd.concat(chunks, ignore_index=True)
        with self.read() as db:
            db.row_factory = None
            found = db.execute(sql, parameters)
            names = [name for name, *_ in found.description]
            return pd.DataFrame.from_records(found.fetchall(), columns=names)

    def query_in_chunks(
        self, sql: str, parameters: Sequence[Any], types: Mapping[str, str], size: int
    ) -> Iterator["pd.DataFrame"]:
        """A result in tables of `size` rows. There is always one, even if it is empty."""
        import pandas as pd

        with self.read() as db:
            db.row_factory = None
            found = db.execute(sql, parameters)
            names = [name for name, *_ in found.description]
            rows = found.fetchmany(size)
            while True:
                cells = pd.DataFrame(rows, columns=names, dtype=object)
                yield cells.astype(types)
                if not (rows := found.fetchmany(size)):
                    return

    @contextmanager
    def exclusive(self, job: str) -> Iterator[Path]:
        """Wait until nobody else is doing `job`, and lend an empty folder to do it in.

        A thread that is doing the job may ask again, and gets the same folder as it is. In a
        read-only workspace a job can only read, so it waits for nobody.
        """
        with self.read():  # a workspace that cannot be opened is left untouched
            scratch = self.root / "scratch" / job
        if not os.access(self.root, os.W_OK):
            with explaining_disk_errors(self.root), TemporaryDirectory() as folder:
                yield Path(folder)
        elif self.is_doing(job):
            yield scratch
        else:
            with explaining_disk_errors(self.root), self._file_lock(job):
                shutil.rmtree(scratch, ignore_errors=True)  # what a killed process left behind
                scratch.mkdir(parents=True)
                try:
                    yield scratch
                finally:
                    shutil.rmtree(scratch, ignore_errors=True)

    def is_doing(self, job: str) -> bool:
        """Whether this thread is inside `exclusive(job)`."""
        return self._file_lock(job).is_locked

    def fact(self, name: str) -> str | None:
        """One of the single values that the workspace keeps by name."""
        with self.read() as db:
            row = db.execute("SELECT value FROM facts WHERE name = ?", [name]).fetchone()
        return None if row is None else str(row["value"])

    def set_fact(self, name: str, value: str) -> None:
        with self.write() as db:
            db.execute("INSERT OR REPLACE INTO facts (name, value) VALUES (?, ?)", [name, value])

    def _require_database(self) -> None:
        if not self.exists():
            self._refuse_if_database_is_lost()
            raise WorkbenchError(
                f"There is no workspace at {self.root}. Start one with `workbench import`, "
                "or name another with --workspace."
            )

    def _refuse_if_database_is_lost(self) -> None:
        """A new database would list none of the stored imports, so they would be deleted."""
        has_data = any(self.root.glob(IMPORT_FOLDERS)) or any(self.root.glob("runs/*/run.json"))
        if has_data and not self.exists():
            raise WorkbenchError(
                f"{self.root} holds imports or runs, but its {self.database.name} is missing. "
                "Put that file back, restore a backup, or name another folder with --workspace. "
                "Nothing was changed."
            )

    def _refuse_if_cut_short(self) -> None:
        """SQLite takes an empty file for a new database, and reads a page's lost end as zeros."""
        size = self.database.stat().st_size
        # A full disk can leave part of a page, which the log then still holds.
        if size == 0 or (size % _PAGE_BYTES and not log_of(self.database).exists()):
            raise self._damaged("it has been cut short")

    @contextmanager
    def _explaining_damage(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorname", "").startswith(_DAMAGE_ERRORS):
                raise self._damaged(str(error)) from error
            raise

    def _damaged(self, cause: str) -> WorkbenchError:
        return WorkbenchError(
            f"{self.database} is damaged: {cause}. Restore the workspace from a backup. "
            "Nothing was changed."
        )

    def _format_version(self, db: sqlite3.Connection) -> int:
        version: int = db.execute("PRAGMA user_version").fetchone()[0]
        if version < 1:
            raise self._damaged("it is not a workspace's database")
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
                _log.info("Migrating %s to format %d.", self.root, version)
                with _forbidding_commits(db):
                    MIGRATIONS[version](db, self.root)
                db.execute(f"PRAGMA user_version = {version}")

    def _file_lock(self, job: str) -> FileLock:
        return FileLock(self.root / "scratch" / f"{job}.lock", is_singleton=True)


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
