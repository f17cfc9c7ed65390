"""Why each person has, or once had, a venue.

An assignment is made when the queue hands a venue out or somebody looks one up, and it is never
deleted. So wandering off cannot turn a second opinion into an edit, or a random venue into a chosen
one, and nobody is asked for a blind opinion on a label that they may have seen.
"""

import sqlite3
from dataclasses import dataclass
from typing import Literal

from workbench.labeling.label_state import Picked

Task = Literal["random", "filtered", "uncertain", "listed", "searched", "redo", "second", "gold"]
"""The first five are ways to pick a venue. "redo" is for a venue that was picked earlier."""

IS_BLIND = "task IN ('second', 'gold')"


@dataclass(frozen=True)
class Assignment:
    task: Task
    is_done: bool = False

    @property
    def is_blind(self) -> bool:
        """Whether the venue's label is hidden from the person, who cannot change it either."""
        return self.task in ("second", "gold")


def read(db: sqlite3.Connection, venue_id: str, author: str) -> Assignment:
    """Find a person's assignment to a venue. Without one, they have looked the venue up."""
    row = db.execute(
        "SELECT task, done FROM assignments WHERE author = ? AND venue_id = ?", [author, venue_id]
    ).fetchone()
    return Assignment(row["task"], bool(row["done"])) if row else Assignment("searched")


def assign(db: sqlite3.Connection, venue_id: str, author: str, task: Task) -> None:
    """Record why a person has a venue. A random pick is never replaced by another reason."""
    db.execute(
        """INSERT INTO assignments (venue_id, author, task) VALUES (?, ?, ?)
        ON CONFLICT (author, venue_id) DO UPDATE SET task = excluded.task WHERE task <> 'random'""",
        [venue_id, author, task],
    )


def finish(db: sqlite3.Connection, venue_id: str, author: str) -> None:
    db.execute(
        """INSERT INTO assignments (venue_id, author, task, done) VALUES (?, ?, 'searched', 1)
        ON CONFLICT (author, venue_id) DO UPDATE SET done = 1""",
        [venue_id, author],
    )


def how_picked(db: sqlite3.Connection, venue_id: str, author: str) -> Picked:
    """Say how a venue was picked. Once drawn at random it is random, whoever then labels it."""
    is_random = "SELECT 1 FROM assignments WHERE venue_id = ? AND task = 'random'"
    if db.execute(is_random, [venue_id]).fetchone():
        return "random"
    match task := read(db, venue_id, author).task:
        case "filtered" | "uncertain" | "listed":
            return task
    return "searched"


def count_done(db: sqlite3.Connection, author: str) -> int:
    query = "SELECT count(*) FROM assignments WHERE author = ? AND done"
    return int(db.execute(query, [author]).fetchone()[0])


def awaiting_blind_answer(db: sqlite3.Connection, author: str) -> set[str]:
    """Find the venues on which a person still owes a second opinion or a gold answer."""
    query = f"SELECT venue_id FROM assignments WHERE author = ? AND {IS_BLIND} AND NOT done"
    return {venue_id for (venue_id,) in db.execute(query, [author])}
