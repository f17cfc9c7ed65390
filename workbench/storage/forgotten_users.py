"""Forgotten users: recognising them by the digests of their ids, and erasing their traces."""

import hashlib
import re
import sqlite3
from collections.abc import Iterable
from pathlib import Path

import pandas as pd
import pyarrow as pa

from workbench.errors import WorkbenchError
from workbench.files import duck
from workbench.files.writing import write_table
from workbench.storage import ids
from workbench.storage.store import Store

_WAIT_FOR_READERS_MS = 30_000
_DELIMITERS = ";\t|"
_AROUND_A_CELL = " \"'[]"
_NUMBER = re.compile(r"[-+]?[\d.,]+")
_VALUE_FIELDS = ["lat", "lon", "accuracy", "time", "date"]


def digest_of(user_id: str) -> str | None:
    """What is kept of a forgotten user. None for a placeholder, which is nobody."""
    canonical = ids.canonical_id(user_id)
    return canonical and hashlib.sha256(canonical.encode()).hexdigest()


def explain_miss(user_id: str) -> str:
    """What to tell somebody whose request to forget a user found no check-ins."""
    if digest_of(user_id) is None:
        return f"{user_id!r} is a placeholder, not one user's id, so nothing was deleted."
    return (
        f"No stored check-in has the user id {user_id!r}, so none was deleted. Check its "
        "spelling. Rows with this id are left out of later imports all the same."
    )


def stored_digests(store: Store) -> list[str]:
    """The digests of all the users who were forgotten."""
    return list(store.query("SELECT digest FROM forgotten_users").digest)


def add(db: sqlite3.Connection, digest: str) -> None:
    """Keep a user out of later imports."""
    db.execute("INSERT OR IGNORE INTO forgotten_users (digest) VALUES (?)", [digest])


def matching_ids(work: duck.Duck, rows: duck.Relation, digests: list[str]) -> list[str]:
    """The values of `user_id` in the rows that belong to a user with such a digest."""
    # Release 0.1.0 kept the digest of an id as it was typed, so the usual spellings are tried.
    query = f"""SELECT DISTINCT user_id FROM (
        SELECT user_id, unnest(list_concat(
            [user_id, id, id || '.0'],
            if({ids.canonical("upper_case")} = id, [upper_case], []),
            if(try_cast(id AS UUID) IS NULL, [], [bare, upper(bare), braced, upper(braced)])
        )) AS spelling
        FROM (
            SELECT user_id, {ids.canonical("user_id")} AS id, upper(id) AS upper_case,
                replace(id, '-', '') AS bare, '{{' || id || '}}' AS braced
            FROM (SELECT DISTINCT user_id FROM {duck.subquery(rows)})
        ) WHERE id IS NOT NULL
    ) WHERE sha256(spelling) IN (SELECT unnest(?::VARCHAR[]))"""
    return [user_id for (user_id,) in work.execute(query, [digests]).fetchall()]


def is_one_of(spellings: Iterable[str]) -> str:
    """SQL for whether a row's `user_id` is spelled in one of these ways."""
    return f"coalesce(user_id IN ({', '.join([*map(duck.text, spellings), 'NULL'])}), false)"


def in_rejected_rows(work: duck.Duck, rejected: pd.DataFrame, digests: list[str]) -> pd.Series:
    """Whether each rejected row belongs to a user with one of these digests."""
    possible_ids = [_possible_user_ids(row) for row in rejected.fillna("").to_dict("records")]
    mentioned = pd.Series(list(set().union(*possible_ids)), dtype="str")
    work.register("mentioned", pa.table({"user_id": mentioned}))
    theirs = set(matching_ids(work, work.view("mentioned"), digests))
    return pd.Series([bool(cells & theirs) for cells in possible_ids], rejected.index, bool)


def remove_rejected(work: duck.Duck, file: Path, digest: str) -> int:
    """Take a user's rows out of an import's file of rejected rows, and count them."""
    if not file.exists():
        return 0
    rejected = pd.read_csv(file, dtype="str", keep_default_na=False)
    is_theirs = in_rejected_rows(work, rejected, [digest])
    if is_theirs.any():
        write_table(rejected[~is_theirs], file)
    return int(is_theirs.sum())


def erase_freed_pages(store: Store) -> None:
    """Rebuild the database and empty its write-ahead log, for both keep what was deleted."""
    with store.read() as db:
        db.execute("VACUUM")
        db.execute(f"PRAGMA busy_timeout = {_WAIT_FOR_READERS_MS}")
        is_blocked = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
    if is_blocked:
        raise WorkbenchError(
            f"The check-ins are deleted, but another program is reading {store.database}, so old "
            "positions may remain in that file. Close the program and delete the user again."
        )


def _possible_user_ids(row: dict[str, str]) -> set[str]:
    """A rejected row's user id, and the other cells that its id may have slipped into.

    A number elsewhere in the row is an accuracy or the like, unless the row's user is not known.
    """
    user_id, line = row.get("user_id"), row["line"]
    cells = [*_cells_of(line), *(row.get(field, "") for field in _VALUE_FIELDS)]
    if user_id != "" or not line:
        cells = [cell for cell in cells if not _NUMBER.fullmatch(cell)]
    # The file of rejected rows has an apostrophe before what a spreadsheet would run.
    spellings = [user_id.strip(), user_id.removeprefix("'").strip()] if user_id else []
    return {*spellings, *cells} - {""}


def _cells_of(line: str) -> Iterable[str]:
    """Split a line that is not a whole row, into cells and into words."""
    delimiters = _DELIMITERS if sum(map(line.count, _DELIMITERS)) > 1 else f",{_DELIMITERS}"
    words = [word for word in re.split(rf"[\s,{_DELIMITERS}]", line) if not _NUMBER.fullmatch(word)]
    return (cell.strip(_AROUND_A_CELL) for cell in re.split(f"[{delimiters}]", line) + words)
