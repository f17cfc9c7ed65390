"""Gold venues have a trusted label, and are mixed into people's queues as if they had none.

The answers are kept apart from the revisions, so they can never change a label.
"""

import sqlite3
from collections.abc import Iterable

import pandas as pd
import shapely

from workbench.errors import WorkbenchError
from workbench.labeling import revisions
from workbench.labeling.label import Label
from workbench.storage.store import Store, now


def add(store: Store, venue_ids: Iterable[str], author: str) -> int:
    """Make labelled venues gold, and count those that were not gold yet."""
    wanted = list(venue_ids)
    labelled = revisions.current_labels(store, wanted).index
    if unlabelled := [venue_id for venue_id in wanted if venue_id not in labelled]:
        raise WorkbenchError(
            f"A gold venue needs a label, and {len(unlabelled):,} of these have none, such as "
            f"{unlabelled[0]!r}. Nothing was changed."
        )
    with store.write() as db:
        return db.executemany(
            "INSERT OR IGNORE INTO gold_venues (venue_id, added_by) VALUES (?, ?)",
            [(venue_id, author) for venue_id in wanted],
        ).rowcount


def remove(store: Store, venue_ids: Iterable[str]) -> int:
    """Stop handing these venues out as gold, and count those that were. Their answers stay."""
    with store.write() as db:
        query = "DELETE FROM gold_venues WHERE venue_id = ?"
        return db.executemany(query, list(zip(venue_ids))).rowcount


def venue_ids(store: Store) -> list[str]:
    return list(store.query("SELECT venue_id FROM gold_venues ORDER BY venue_id").venue_id)


def record_answer(
    db: sqlite3.Connection,
    venue_id: str,
    author: str,
    label: Label,
    *,
    is_correct: bool,
    seconds: float | None,
) -> None:
    """Store a person's answer in place of any earlier one. A skip is an answer without shapes."""
    shapes = shapely.to_wkb([label.venue, label.block])
    db.execute(
        """INSERT OR REPLACE INTO gold_answers (
            venue_id, author, at, venue_shape, block_shape, is_correct, seconds
        ) VALUES (?, ?, ?, ?, ?, ?, ?)""",
        [venue_id, author, now(), *shapes, is_correct, seconds],
    )


def answer_of(db: sqlite3.Connection, venue_id: str, author: str) -> Label:
    """Give the shapes that a person drew for a gold venue, or an empty label."""
    row = db.execute(
        "SELECT venue_shape, block_shape FROM gold_answers WHERE venue_id = ? AND author = ?",
        [venue_id, author],
    ).fetchone()
    return Label(*shapely.from_wkb(list(row))) if row else Label()


def answers(store: Store) -> pd.DataFrame:
    """List every answer's `venue_id`, `author`, `at`, `is_correct` and `seconds`."""
    query = "SELECT venue_id, author, at, is_correct, seconds FROM gold_answers"
    return store.query(query).astype({"is_correct": bool})
