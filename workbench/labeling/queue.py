"""Which venue a person labels next, and the leases that keep two people off one venue.

Unfinished work comes first: the person's own drafts, then labels that were returned or lack a
shape, then venues that may have relocated, then second opinions. New venues follow in the order of
their `queue_order`, a hash of the id, so that the labelled venues are always a uniform sample.
On request, those that the latest run is least sure of come first instead.
"""

import json
import sqlite3
import time
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from workbench.geo import Bounds
from workbench.labeling.revisions import Picked
from workbench.settings import Settings
from workbench.storage.store import Store
from workbench.storage.venues import within

Task = Picked | Literal["second"]
"""Why a person has a venue: how it was picked, or for a second opinion."""

_HAS_NO_LABEL = """NOT EXISTS (
    SELECT 1 FROM label_states WHERE venue_id = v.venue_id AND state <> 'withdrawn'
)"""
_OWN_DRAFTS = """drafts d CROSS JOIN venues v USING (venue_id) WHERE d.author = :author
    AND NOT EXISTS (SELECT 1 FROM revisions r WHERE r.venue_id = v.venue_id AND r.at > d.at)"""
_UNFINISHED = """label_states s CROSS JOIN venues v USING (venue_id)
    WHERE s.state IN ('returned', 'incomplete')"""
_SECOND_OPINIONS = """label_states s CROSS JOIN venues v USING (venue_id)
    WHERE s.state = 'labelled' AND v.queue_order % 10000 < :share * 10000
    AND (SELECT import_id IS NULL FROM revisions WHERE id = s.revision_id)
    AND :author NOT IN (SELECT author FROM revisions r WHERE r.venue_id = v.venue_id)"""
_RECHECKS = "rechecks c CROSS JOIN venues v USING (venue_id) WHERE NOT c.done"
_UNCERTAIN = f"uncertain_venues CROSS JOIN venues v USING (venue_id) WHERE {_HAS_NO_LABEL}"
_NEW = f"venues v WHERE coalesce(v.centre_lat, v.lat) IS NOT NULL AND {_HAS_NO_LABEL}"


@dataclass(frozen=True)
class QueueFilter:
    """A part of the queue, or its other order."""

    category: str | None = None
    country: str | None = None
    area: Bounds | None = None
    least_sure_first: bool = False

    @property
    def is_partial(self) -> bool:
        return bool(self.category or self.country or self.area)

    def sql(self) -> str:
        conditions = ["v.category = :category"] * bool(self.category)
        conditions += ["v.country = :country"] * bool(self.country)
        conditions += [within(self.area)] if self.area else []
        return " AND ".join(conditions) or "true"


def lease_next(
    store: Store,
    author: str,
    settings: Settings,
    queue_filter: QueueFilter,
    passed: Collection[str],
) -> str | None:
    """Lease the first venue that needs this person, is free, and is not among those `passed`."""
    fresh: Task = "filtered" if queue_filter.is_partial else "random"
    sources: list[tuple[str, Task, str]] = [
        (_OWN_DRAFTS, fresh, "queue_order"),
        (_UNFINISHED, fresh, "queue_order"),
        (_RECHECKS, fresh, "queue_order"),
        (_SECOND_OPINIONS, "second", "queue_order"),
        (f"{_UNCERTAIN} AND :least_sure_first", "uncertain", "confidence, queue_order"),
        (_NEW, fresh, "queue_order"),
    ]
    parameters = {
        **vars(queue_filter),
        "author": author,
        "share": settings.second_opinion_share,
        "passed": json.dumps(list(passed)),
        "now": time.time(),
    }
    with store.write() as db:
        for source, task, order in sources:
            found = db.execute(
                f"""SELECT v.venue_id FROM {source} AND {queue_filter.sql()}
                    AND v.venue_id NOT IN (SELECT value FROM json_each(:passed))
                    AND v.venue_id NOT IN (
                        SELECT venue_id FROM leases WHERE author <> :author AND expires > :now
                    )
                ORDER BY {order} LIMIT 1""",
                parameters,
            ).fetchone()
            if found:
                lease(db, found[0], author, task, settings)
                return str(found[0])
    return None


def lease(
    db: sqlite3.Connection, venue_id: str, author: str, task: Task, settings: Settings
) -> str | None:
    """Take or renew a venue's lease, giving up any other. If somebody else has it, say who."""
    db.execute("DELETE FROM leases WHERE author = ? AND venue_id <> ?", [author, venue_id])
    holder = db.execute(
        "SELECT author FROM leases WHERE venue_id = ? AND author <> ? AND expires > ?",
        [venue_id, author, time.time()],
    ).fetchone()
    if holder:
        return str(holder[0])
    expires = time.time() + 60 * settings.lease_minutes
    db.execute(
        "INSERT OR REPLACE INTO leases (venue_id, author, task, expires) VALUES (?, ?, ?, ?)",
        [venue_id, author, task, expires],
    )
    return None


def leased_for(db: sqlite3.Connection, venue_id: str, author: str) -> Task | None:
    """Why the person has the venue, if they were the last to lease it."""
    row = db.execute(
        "SELECT task FROM leases WHERE venue_id = ? AND author = ?", [venue_id, author]
    ).fetchone()
    task: Task | None = row and row[0]
    return task


def finish(db: sqlite3.Connection, venue_id: str, author: str) -> None:
    db.execute("UPDATE rechecks SET done = 1 WHERE venue_id = ?", [venue_id])
    db.execute("DELETE FROM leases WHERE venue_id = ? AND author = ?", [venue_id, author])


def first_unlabelled(store: Store, count: int) -> list[str]:
    """A uniform sample of the venues that need a label."""
    return list(
        store.query(f"SELECT venue_id FROM {_NEW} ORDER BY queue_order LIMIT {count}").venue_id
    )


def update_priorities(
    db: sqlite3.Connection, confidence: pd.Series, relocated: Collection[str]
) -> None:
    """Learn from a run how sure it is of some unlabelled venues, and which have perhaps moved."""
    db.execute("DELETE FROM uncertain_venues")
    db.executemany(
        "INSERT INTO uncertain_venues (venue_id, confidence) VALUES (?, ?)",
        confidence.dropna().items(),
    )
    db.executemany("INSERT OR IGNORE INTO rechecks (venue_id) VALUES (?)", zip(relocated))


def needs_recheck(db: sqlite3.Connection, venue_id: str) -> bool:
    query = "SELECT 1 FROM rechecks WHERE venue_id = ? AND NOT done"
    return db.execute(query, [venue_id]).fetchone() is not None


def hand_over(db: sqlite3.Connection, venue_id: str, author: str, new_author: str) -> None:
    db.execute(
        "UPDATE OR IGNORE leases SET author = ? WHERE author = ? AND venue_id = ?",
        [new_author, author, venue_id],
    )
