"""Leases keep two people from being given one venue at the same time. They say nothing else."""

import sqlite3
import time


def take(db: sqlite3.Connection, venue_id: str, author: str, minutes: float) -> str | None:
    """Take or renew a venue's lease. If somebody else has it, return their name instead."""
    holder = db.execute(
        "SELECT author FROM leases WHERE venue_id = ? AND author <> ? AND expires > ?",
        [venue_id, author, time.time()],
    ).fetchone()
    if holder:
        return str(holder[0])
    db.execute(
        "INSERT OR REPLACE INTO leases (venue_id, author, expires) VALUES (?, ?, ?)",
        [venue_id, author, time.time() + 60 * minutes],
    )
    return None


def release(db: sqlite3.Connection, venue_id: str, author: str) -> None:
    db.execute("DELETE FROM leases WHERE venue_id = ? AND author = ?", [venue_id, author])


def release_untouched(db: sqlite3.Connection, author: str) -> None:
    """Give up a person's leases, except on the venues where they have unsaved work."""
    db.execute(
        """DELETE FROM leases WHERE author = :author
        AND venue_id NOT IN (SELECT venue_id FROM drafts WHERE author = :author)""",
        {"author": author},
    )
