"""Which venue a person labels next.

Unfinished work comes first: the person's own drafts and blind tasks, then labels that were returned
or lack a shape, venues that may have relocated, venues that somebody listed, and second opinions.
New venues follow in their `queue_order`, a hash of the id, so that the labelled venues are always a
uniform sample. On request, those that the latest run is least sure of come first instead. Now and
then a gold venue is slipped in.
"""

import json
import random
import sqlite3
import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import pandas as pd

from workbench.errors import WorkbenchError
from workbench.geo import Bounds
from workbench.labeling import assignments
from workbench.labeling.assignments import IS_BLIND, Task
from workbench.settings import Settings
from workbench.storage.store import Store, sql_one_of
from workbench.storage.venues import within

_HAS_NO_LABEL = """NOT EXISTS (
    SELECT 1 FROM label_states WHERE venue_id = v.venue_id AND state <> 'withdrawn'
)"""
_OWN_ASSIGNMENT = "SELECT 1 FROM assignments WHERE author = :author AND venue_id = v.venue_id"
_IS_NEW_TO_PERSON = f"""NOT EXISTS ({_OWN_ASSIGNMENT})
    AND :author NOT IN (SELECT author FROM revisions r WHERE r.venue_id = v.venue_id)"""

# Each source of venues is the FROM and WHERE of a query, in which the venue is `v`.
_OWN_DRAFTS = """drafts d CROSS JOIN venues v USING (venue_id) WHERE d.author = :author
    AND NOT EXISTS (SELECT 1 FROM revisions r WHERE r.venue_id = v.venue_id AND r.at > d.at)
    AND v.venue_id NOT IN (SELECT venue_id FROM label_states WHERE state = 'disputed')"""
_OWN_BLIND_TASKS = f"""assignments a CROSS JOIN label_states s USING (venue_id)
    CROSS JOIN venues v USING (venue_id)
    WHERE a.author = :author AND {IS_BLIND} AND NOT a.done AND s.revision_id NOT NULL"""
_GOLD = f"""gold_venues CROSS JOIN label_states s USING (venue_id)
    CROSS JOIN venues v USING (venue_id)
    WHERE :is_gold_due AND s.state IN ('labelled', 'agreed', 'approved') AND {_IS_NEW_TO_PERSON}"""
_UNFINISHED = """label_states s CROSS JOIN venues v USING (venue_id)
    WHERE s.state IN ('returned', 'incomplete')"""
_RECHECKS = f"""rechecks c CROSS JOIN venues v USING (venue_id)
    WHERE NOT c.done AND NOT EXISTS ({_OWN_ASSIGNMENT} AND {IS_BLIND})"""
_LISTED = f"listed_venues CROSS JOIN venues v USING (venue_id) WHERE {_HAS_NO_LABEL}"
_SECOND_OPINIONS = f"""label_states s CROSS JOIN venues v USING (venue_id)
    WHERE s.state = 'labelled' AND v.queue_order % 10000 < :second_opinion_share * 10000
    AND (SELECT import_id IS NULL FROM revisions WHERE id = s.revision_id)
    AND v.venue_id NOT IN (SELECT venue_id FROM gold_venues) AND {_IS_NEW_TO_PERSON}"""
_UNCERTAIN = f"""uncertain_venues CROSS JOIN venues v USING (venue_id)
    WHERE :least_sure_first AND {_HAS_NO_LABEL}"""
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


def assign_next(
    db: sqlite3.Connection,
    author: str,
    settings: Settings,
    queue_filter: QueueFilter,
    passed: Collection[str],
) -> str | None:
    """Assign the first venue that needs this person, is free, and is not among those `passed`."""
    sources: list[tuple[str, Task | None, str]] = [
        (_OWN_DRAFTS, None, "queue_order"),  # None keeps the assignment that the person has
        (_OWN_BLIND_TASKS, None, "queue_order"),
        (_GOLD, "gold", "queue_order"),
        (_UNFINISHED, "redo", "queue_order"),
        (_RECHECKS, "redo", "queue_order"),
        (_LISTED, "listed", "position"),
        (_SECOND_OPINIONS, "second", "queue_order"),
        (_UNCERTAIN, "uncertain", "confidence, queue_order"),
        (_NEW, "filtered" if queue_filter.is_partial else "random", "queue_order"),
    ]
    # The draw is made once for each finished venue, so reloading the page does not draw again.
    draw = random.Random(f"{author} {assignments.count_done(db, author)}").random()
    parameters = {
        **vars(queue_filter),
        "author": author,
        "second_opinion_share": settings.second_opinion_share,
        "is_gold_due": draw < settings.gold_share,
        "passed": json.dumps(list(passed)),
        "now": time.time(),
    }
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
            if task:
                assignments.assign(db, found[0], author, task)
            return str(found[0])
    return None


def add_listed(store: Store, venue_ids: Iterable[str], author: str) -> int:
    """Queue these venues ahead of the random ones, in this order, and count those that join.

    A venue that is labelled, skipped or listed already does not join. The labels train the model,
    but they are not a random sample, so they stay out of its headline figures.
    """
    wanted = list(venue_ids)
    is_wanted, parameters = sql_one_of("venue_id", wanted)
    known = set(store.query(f"SELECT venue_id FROM venues WHERE {is_wanted}", parameters).venue_id)
    if unknown := [venue_id for venue_id in wanted if venue_id not in known]:
        raise WorkbenchError(
            f"{len(unknown):,} of these ids match no venue, such as {unknown[0]!r}. "
            "Nothing was queued."
        )
    with store.write() as db:
        return db.executemany(
            f"""INSERT OR IGNORE INTO listed_venues (venue_id, added_by)
            SELECT venue_id, ? FROM venues v WHERE venue_id = ? AND {_HAS_NO_LABEL}""",
            [(author, venue_id) for venue_id in wanted],
        ).rowcount


def count_listed(store: Store) -> int:
    """Count the listed venues that still need a label."""
    return int(store.query(f"SELECT count(*) AS venues FROM {_LISTED}").venues[0])


def clear_listed(store: Store) -> None:
    """Put the listed venues back in their random places."""
    with store.write() as db:
        db.execute("DELETE FROM listed_venues")


def first_unlabelled(store: Store, count: int) -> list[str]:
    """A uniform sample of the venues that need a label."""
    return list(
        store.query(f"SELECT venue_id FROM {_NEW} ORDER BY queue_order LIMIT {count}").venue_id
    )


def set_confidence(db: sqlite3.Connection, confidence: pd.Series) -> None:
    """Learn from a run how sure it is of some unlabelled venues."""
    db.execute("DELETE FROM uncertain_venues")
    db.executemany(
        "INSERT INTO uncertain_venues (venue_id, confidence) VALUES (?, ?)",
        confidence.dropna().items(),
    )


def add_rechecks(db: sqlite3.Connection, relocated: Collection[str]) -> None:
    """Queue labelled venues that have perhaps moved, unless they have been queued before."""
    db.executemany("INSERT OR IGNORE INTO rechecks (venue_id) VALUES (?)", zip(relocated))


def needs_recheck(db: sqlite3.Connection, venue_id: str) -> bool:
    query = "SELECT 1 FROM rechecks WHERE venue_id = ? AND NOT done"
    return db.execute(query, [venue_id]).fetchone() is not None


def finish_recheck(db: sqlite3.Connection, venue_id: str) -> None:
    db.execute("UPDATE rechecks SET done = 1 WHERE venue_id = ?", [venue_id])
