"""The log of imports. `workbench.storage.staging` has the steps that change it."""

import hashlib
import sqlite3
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workbench.errors import WorkbenchError
from workbench.files.reading.options import Kind
from workbench.storage.store import Store, now

if TYPE_CHECKING:
    import pandas as pd

ROWS_FILE = "rows.parquet"
REJECTED_FILE = "rejected.csv"
NOUNS = {"checkins": "check-ins"}
SHOWN = ["id", "kind", "file", "added", "known", "rejected", "author", "at", "taken_back_at"]
"""The columns of the log that mean something to a user."""


@dataclass(frozen=True)
class Imported:
    """The result of importing one file."""

    kind: Kind
    file: str
    id: int | None = None
    """Its number in the log. None if the workspace had the file already."""
    added: int = 0
    known: int = 0
    """Rows that the workspace had already."""
    rejected: dict[str, int] = field(default_factory=dict)
    """Rows that could not be used, counted by reason."""
    rejected_file: Path | None = None
    columns: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        if self.id is None:
            again = "To read it with other options, first take its import back."
            return " ".join(
                [f"{self.file}: already imported, so nothing was added.", *self.notes, again]
            )
        noun = NOUNS.get(self.kind, self.kind)
        verb = "added or updated" if self.kind in ("venues", "pins") else "added"
        known = f", {self.known:,} already there" if self.known else ""
        lines = [f"{self.file}: {self.added:,} {noun} {verb}{known} (import {self.id})."]
        if renamed := [f"{name} from {c}" for name, c in self.columns.items() if name != c]:
            lines.append(f"Read {', '.join(renamed)}.")
        if self.rejected:
            reasons = "; ".join(f"{why}: {n:,}" for why, n in self.rejected.items())
            total = sum(self.rejected.values())
            where = f" See {self.rejected_file}" if self.rejected_file else ""
            lines.append(f"{total:,} rows left out ({reasons}).{where}")
        return "\n  ".join(lines + self.notes)


def add(db: sqlite3.Connection, outcome: Imported, digest: str, folder: Path, author: str) -> int:
    """List an import's folder, which makes it count, and return the import's number."""
    counts = outcome.added, outcome.known, sum(outcome.rejected.values())
    import_id = db.execute(
        """INSERT INTO imports (kind, file, digest, folder, added, known, rejected, author, at)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        [outcome.kind, outcome.file, digest, folder.name, *counts, author, now()],
    ).lastrowid
    assert import_id is not None
    return import_id


def live_imports(store: Store, kind: Kind) -> "pd.DataFrame":
    """The imports of one kind that count, oldest first, each with the `path` of its folder."""
    log = store.query(
        "SELECT * FROM imports WHERE kind = ? AND taken_back_at IS NULL ORDER BY id", [kind]
    )
    return log.assign(path=[store.root / "imports" / folder for folder in log.folder])


def stored_files(store: Store, kind: Kind) -> list[Path]:
    """The Parquet files that hold the imported rows of one kind, oldest first."""
    with store.read() as db:
        folders = db.execute(
            """SELECT folder FROM imports
            WHERE kind = ? AND taken_back_at IS NULL AND added > 0 ORDER BY id""",
            [kind],
        )
        return [store.root / "imports" / folder / ROWS_FILE for (folder,) in folders]


def fingerprint(files: list[Path]) -> str:
    """A digest of some `stored_files`. It changes when their rows do, because no file ever does."""
    return hashlib.sha256(" ".join(file.parent.name for file in files).encode()).hexdigest()


def kind_of(store: Store, import_id: int) -> Kind:
    log = store.query(
        "SELECT kind FROM imports WHERE id = ? AND taken_back_at IS NULL", [import_id]
    )
    if log.empty:
        raise WorkbenchError(
            f"The workspace has no import {import_id}, or it is taken back already."
        )
    kind: Kind = log.kind[0]
    return kind


def mark_taken_back(db: sqlite3.Connection, import_id: int) -> None:
    db.execute("UPDATE imports SET taken_back_at = ? WHERE id = ?", [now(), import_id])


def replace_folders(db: sqlite3.Connection, rewritten: list[tuple[str, int, int, int]]) -> None:
    """Point imports at new folders. Each tuple is the folder, added and known rows, and the id."""
    db.executemany("UPDATE imports SET folder = ?, added = ?, known = ? WHERE id = ?", rewritten)


def subtract_rejected(db: sqlite3.Connection, removed: list[tuple[int, int]]) -> None:
    """Each tuple is a number of rejected rows that were deleted, and their import's id."""
    db.executemany("UPDATE imports SET rejected = rejected - ? WHERE id = ?", removed)


def whole_log(store: Store) -> "pd.DataFrame":
    """Every import, oldest first, with those that were taken back."""
    return store.query("SELECT * FROM imports ORDER BY id")


def entries(store: Store) -> list[dict[str, Any]]:
    """The rows of `whole_log`, without pandas."""
    with store.read() as db:
        return [dict(row) for row in db.execute("SELECT * FROM imports ORDER BY id")]


def row_counts(store: Store) -> Counter[str]:
    """How many rows of each kind the imports that count have added."""
    query = "SELECT kind, sum(added) FROM imports WHERE taken_back_at IS NULL GROUP BY kind"
    with store.read() as db:
        return Counter(dict(db.execute(query)))


def last_import(db: sqlite3.Connection) -> int:
    """The number of the newest import, or 0."""
    return int(db.execute("SELECT coalesce(max(id), 0) FROM imports").fetchone()[0])


def count_taken_back(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT count(taken_back_at) FROM imports").fetchone()[0])
