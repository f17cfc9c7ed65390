"""Reviewers' decisions. They are only ever added to: an undo is one more act.

An *act* is one press of a key or a button. It makes the same decision on one venue or on many, and
is undone as a whole. `workbench.review.precedence` says what each decision does to a pin.

To add a kind of decision, name it in `Decision`, give `ReviewSession` a method that records it, and
give it its place in the precedence.
"""

import sqlite3
from collections.abc import Iterable
from typing import Literal

import pandas as pd

from workbench.errors import WorkbenchError
from workbench.labeling.revisions import last_revision
from workbench.storage.own_output import IsPersonal
from workbench.storage.store import Store, now, sql_one_of

Decision = Literal[
    "accepted", "rejected", "placed", "reverted", "duplicate", "distinct", "returned"
]
"""`returned` is about the venue's label, not its pin. It is here so that it can be undone."""

BY_HAND: tuple[Decision, ...] = ("placed", "reverted")
"""The decisions that name a pin of their own, instead of judging the model's."""
ON_PINS: tuple[Decision, ...] = ("accepted", "rejected", *BY_HAND)
ON_PAIRS: tuple[Decision, ...] = ("duplicate", "distinct")

POSITIONS = ["lat", "lon", "before_lat", "before_lon"]
_COLUMNS = [*POSITIONS, "other_venue_id"]
_TYPES = {
    **dict.fromkeys(["venue_id", "other_venue_id", "decision", "comment", "author", "at"], "str"),
    **dict.fromkeys([*POSITIONS, "last_revision"], "float64"),
}
_IS_NOT_UNDONE = "acts.id NOT IN (SELECT undoes FROM acts WHERE undoes IS NOT NULL)"


def record(
    store: Store,
    decision: Decision,
    rows: pd.DataFrame,
    author: str,
    comment: str,
    request: str | None,
) -> None:
    """Store one act. Acts with the same `request` count once.

    `rows` is indexed by venue id, and has those of `POSITIONS` and `other_venue_id` that apply.
    """
    with store.write() as db:
        if act_id := _add_act(db, decision, author, comment, request):
            db.executemany(
                f"""INSERT INTO decisions (act, venue_id, {", ".join(_COLUMNS)})
                VALUES ({act_id}, ?{", ?" * len(_COLUMNS)})""",
                rows.reindex(columns=_COLUMNS).sort_index().itertuples(),
            )


def undo(store: Store, author: str, request: str | None) -> tuple[Decision, list[str]]:
    """Undo a person's latest act that still stands, and say what it decided of which venues."""
    with store.write() as db:
        act = db.execute("SELECT undoes FROM acts WHERE request = ?", [request]).fetchone()
        if act is None:
            act = db.execute(
                f"SELECT id FROM acts WHERE author = ? AND undoes IS NULL AND {_IS_NOT_UNDONE} "
                "ORDER BY id DESC",
                [author],
            ).fetchone()
            if act is None:
                raise WorkbenchError("You have no decision to undo.")
            _add_act(db, "undo", author, "", request, undoes=act[0])
        (decision,) = db.execute("SELECT decision FROM acts WHERE id = ?", [act[0]]).fetchone()
        decided = db.execute("SELECT venue_id FROM decisions WHERE act = ?", [act[0]])
        return decision, [venue_id for (venue_id,) in decided]


def read(
    store: Store,
    kinds: Iterable[Decision],
    venue_ids: Iterable[str] | None = None,
    *,
    undone_too: bool = False,
) -> pd.DataFrame:
    """The decisions of some kinds, oldest first, indexed by venue id."""
    (is_wanted, ids), (is_kind, names) = (
        sql_one_of("venue_id", venue_ids),
        sql_one_of("decision", kinds),
    )
    made = store.query(
        f"""SELECT {", ".join(_TYPES)} FROM decisions JOIN acts ON acts.id = act
        WHERE {is_wanted} AND {is_kind} AND {"true" if undone_too else _IS_NOT_UNDONE}
        ORDER BY act""",
        ids + names,
        _TYPES,
    )
    return made.set_index("venue_id")


def latest_per_venue(made: pd.DataFrame) -> pd.DataFrame:
    return made[~made.index.duplicated(keep="last")]


def last_act(db: sqlite3.Connection) -> int:
    """The id of the newest act, or 0."""
    return int(db.execute("SELECT coalesce(max(id), 0) FROM acts").fetchone()[0])


def decided_since(db: sqlite3.Connection, act_id: int) -> list[str]:
    """The venues that a newer act than this one has decided or undecided."""
    found = db.execute(
        """SELECT venue_id, other_venue_id FROM decisions
        WHERE act IN (SELECT coalesce(undoes, id) FROM acts WHERE id > ?)""",
        [act_id],
    )
    return [venue_id for pair in found for venue_id in pair if venue_id]


def forget(store: Store, venue_ids: list[str], is_personal: IsPersonal) -> None:
    """Blank the computed positions that give a person away. This is the one change ever made."""
    is_wanted, parameters = sql_one_of("venue_id", venue_ids)
    made = store.query(
        f"""SELECT act, venue_id, decision, {", ".join(POSITIONS)}
        FROM decisions JOIN acts ON acts.id = act WHERE {is_wanted}""",
        parameters,
        dict.fromkeys(POSITIONS, "float64"),
    ).set_index("venue_id")
    with store.write() as db:
        for rows, lat, lon in (
            (made[~made.decision.isin(BY_HAND)], "lat", "lon"),
            (made, "before_lat", "before_lon"),
        ):
            personal = rows[is_personal(rows.assign(lat=rows[lat], lon=rows[lon]))]
            db.executemany(
                f"UPDATE decisions SET {lat} = NULL, {lon} = NULL WHERE venue_id = ? AND act = ?",
                personal.act.items(),
            )


def _add_act(
    db: sqlite3.Connection,
    decision: str,
    author: str,
    comment: str,
    request: str | None,
    undoes: int | None = None,
) -> int | None:
    """The new act's id, or None if its request was received before."""
    added = db.execute(
        """INSERT OR IGNORE INTO acts
        (decision, comment, author, at, request, undoes, last_revision)
        VALUES (?, ?, ?, ?, ?, ?, ?)""",
        [decision, comment, author, now(), request, undoes, last_revision(db)],
    )
    return added.lastrowid if added.rowcount else None
