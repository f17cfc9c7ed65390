"""Reviewers' decisions. They are only ever added to: an undo or a redo is one more act.

An *act* is one press of a key or a button. It makes the same decision on one venue or on many, and
is undone as a whole. `workbench.review.precedence` says what each decision does to a pin.

To add a kind of decision, name it in `Decision`, give `ReviewSession` a method that records it, and
give it its place in the precedence.
"""

import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import pandas as pd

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
_REDO = "redo "
"""A redo is a copy of an act. Its request is this, followed by the id of that act."""


@dataclass(frozen=True)
class Act:
    id: int
    decision: Decision
    comment: str
    last_revision: int
    """The newest label revision at the time."""
    venues: int
    venue_id: str
    """One of its venues."""


def record(
    db: sqlite3.Connection,
    decision: Decision,
    rows: pd.DataFrame,
    author: str,
    comment: str,
    request: str | None,
) -> None:
    """Store one act. Acts with the same `request` count once.

    `rows` is indexed by venue id, and has those of `POSITIONS` and `other_venue_id` that apply.
    """
    if act_id := _add_act(db, decision, author, comment, request):
        db.executemany(
            f"""INSERT INTO decisions (act, venue_id, {", ".join(_COLUMNS)})
            VALUES ({act_id}, ?{", ?" * len(_COLUMNS)})""",
            rows.reindex(columns=_COLUMNS).sort_index().itertuples(),
        )


def was_received(db: sqlite3.Connection, request: str | None) -> bool:
    return db.execute("SELECT 1 FROM acts WHERE request = ?", [request]).fetchone() is not None


def undoable(db: sqlite3.Connection, author: str) -> Act | None:
    """A person's latest act that still stands."""
    latest = f"""SELECT id FROM acts WHERE author = ? AND undoes IS NULL AND {_IS_NOT_UNDONE}
        ORDER BY id DESC"""
    return _find_act(db, latest, [author])


def redoable(db: sqlite3.Connection, author: str) -> Act | None:
    """The act that a person undid last and has not redone, unless they have decided anew since."""
    last_decision = f"""SELECT id FROM acts WHERE author = :author AND undoes IS NULL
        AND coalesce(request, '') NOT LIKE '{_REDO}%' ORDER BY id DESC"""
    latest = f"""SELECT undoes FROM acts AS undo
        WHERE author = :author AND undoes NOT NULL AND id > ({last_decision})
        AND NOT EXISTS (SELECT 1 FROM acts WHERE request = '{_REDO}' || undo.undoes)
        ORDER BY id DESC"""
    return _find_act(db, latest, {"author": author})


def undone_by(db: sqlite3.Connection, request: str | None) -> Act | None:
    """The act that this request has undone already."""
    return _find_act(db, "SELECT undoes FROM acts WHERE request = ?", [request])


def undo(db: sqlite3.Connection, act: Act, author: str, request: str | None) -> None:
    _add_act(db, "undo", author, "", request, undoes=act.id)


def redo(db: sqlite3.Connection, act: Act) -> None:
    """Store an undone act again. The copy has seen no more labels than the original had."""
    copy = db.execute(
        """INSERT INTO acts (decision, comment, author, at, request, last_revision)
        SELECT decision, comment, author, ?, ?, last_revision FROM acts WHERE id = ?""",
        [now(), f"{_REDO}{act.id}", act.id],
    )
    columns = ", ".join(["venue_id", *_COLUMNS])
    db.execute(
        f"INSERT INTO decisions (act, {columns}) SELECT ?, {columns} FROM decisions WHERE act = ?",
        [copy.lastrowid, act.id],
    )


def venues_of(db: sqlite3.Connection, act: Act) -> list[str]:
    decided = db.execute("SELECT venue_id FROM decisions WHERE act = ?", [act.id])
    return [venue_id for (venue_id,) in decided]


def decided_by_others(
    store: Store, author: str, after_act: int, venue_ids: Iterable[str]
) -> dict[str, str]:
    """Those of the venues that somebody else has decided since an act, each with who that was."""
    is_wanted, ids = sql_one_of("venue_id", venue_ids)
    with store.read() as db:
        found = db.execute(
            f"""SELECT venue_id, author FROM decisions JOIN acts ON acts.id = act
            WHERE {is_wanted} AND act > ? AND author <> ? AND {_IS_NOT_UNDONE}""",
            [*ids, after_act, author],
        )
        return dict(found.fetchall())


def decided_singly(store: Store, venue_ids: Iterable[str]) -> list[str]:
    """Those of the venues whose pin has a decision that was made of that venue alone."""
    (is_wanted, ids), (is_on_pin, kinds) = (
        sql_one_of("venue_id", venue_ids),
        sql_one_of("decision", ON_PINS),
    )
    others = "SELECT 1 FROM decisions WHERE act = made.act AND venue_id <> made.venue_id"
    found = store.query(
        f"""SELECT DISTINCT venue_id FROM decisions AS made JOIN acts ON acts.id = act
        WHERE {is_wanted} AND {is_on_pin} AND {_IS_NOT_UNDONE} AND NOT EXISTS ({others})""",
        ids + kinds,
    )
    return list(found.venue_id)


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


def _find_act(
    db: sqlite3.Connection, id_query: str, parameters: list[str | None] | dict[str, str]
) -> Act | None:
    found = db.execute(
        f"""SELECT id, decision, comment, last_revision, count(*), min(venue_id)
        FROM acts JOIN decisions ON act = id WHERE id = ({id_query}) GROUP BY id""",
        parameters,
    ).fetchone()
    return Act(*found) if found else None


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
