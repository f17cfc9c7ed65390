"""Reviewers' decisions on pins. They are only ever added to: an undo is one more act."""

from collections.abc import Iterable
from typing import Literal

import pandas as pd

from workbench import geo
from workbench.data.store import Store, among, now
from workbench.errors import WorkbenchError

Decision = Literal["accepted", "rejected", "placed", "returned"]
"""`returned` is about the venue's label, not its pin. It is here so that it can be undone."""

CARRY_OVER_M = 5
_SAME_PIN_M = 1
POSITIONS = ["lat", "lon", "before_lat", "before_lon"]
_STANDS = "acts.id NOT IN (SELECT undoes FROM acts WHERE undoes IS NOT NULL)"


def record(
    store: Store,
    decision: Decision,
    pins: pd.DataFrame,
    author: str,
    comment: str,
    request: str | None,
) -> None:
    """Decide the `pins`, which are indexed by venue id. Acts with one `request` count once."""
    with store.write() as db:
        act = db.execute(
            "INSERT OR IGNORE INTO acts VALUES (NULL, ?, ?, ?, ?, ?, NULL) RETURNING id",
            [decision, comment, author, now(), request],
        ).fetchone()
        if act:
            db.executemany(
                f"INSERT INTO decisions VALUES ({act[0]}, ?, ?, ?, ?, ?)",
                pins[POSITIONS].sort_index().itertuples(),
            )


def undo(store: Store, author: str, request: str | None) -> tuple[Decision, list[str]]:
    """Undo a person's latest act that still stands, and say what it decided of which venues."""
    with store.write() as db:
        act = db.execute("SELECT undoes FROM acts WHERE request = ?", [request]).fetchone()
        if act is None:
            act = db.execute(
                f"SELECT id FROM acts WHERE author = ? AND undoes IS NULL AND {_STANDS} "
                "ORDER BY id DESC",
                [author],
            ).fetchone()
            if act is None:
                raise WorkbenchError("You have no decision to undo.")
            db.execute(
                "INSERT INTO acts VALUES (NULL, 'undo', '', ?, ?, ?, ?)",
                [author, now(), request, act[0]],
            )
        (decision,) = db.execute("SELECT decision FROM acts WHERE id = ?", [act[0]]).fetchone()
        decided = db.execute("SELECT venue_id FROM decisions WHERE act = ?", [act[0]])
        return decision, [venue_id for (venue_id,) in decided]


def in_force(store: Store, proposals: pd.DataFrame, *, all_venues: bool) -> pd.DataFrame:
    """The decision that holds for each of the proposed pins that has one.

    A placed pin holds until a later decision on its venue. Otherwise the latest acceptance or
    rejection holds that was made of a pin within 5 m of this one.
    """
    made = _standing(store, None if all_venues else proposals.index)
    made = made[proposals.index.get_indexer(made.index) >= 0]
    proposed = proposals.loc[made.index, ["lat", "lon"]]
    is_same = geo.distance_m(made.lat, made.lon, proposed.lat, proposed.lon) <= CARRY_OVER_M
    is_placed, is_latest = made.decision == "placed", ~made.index.duplicated(keep="last")
    holding = made[(is_placed & is_latest) | (~is_placed & is_same)]
    return holding[~holding.index.duplicated(keep="last")]


def without_placed_pins(store: Store, venues: pd.DataFrame) -> pd.DataFrame:
    """Put back the earlier before pin wherever the present one is a reviewer's, imported again.

    A reviewer sees the label, so their pin in an evaluation would be the answer in the question.
    """
    placed = _standing(store, venues.index, "acts.decision = 'placed'")
    venues = venues.copy()
    for venue_id, pin in placed[::-1].iterrows():
        lat, lon = venues.loc[venue_id, ["before_lat", "before_lon"]]
        if geo.distance_m(lat, lon, pin.lat, pin.lon) <= _SAME_PIN_M:
            venues.loc[venue_id, ["before_lat", "before_lon"]] = pin.before_lat, pin.before_lon
    return venues


def _standing(
    store: Store,
    venue_ids: Iterable[str] | None,
    condition: str = f"{_STANDS} AND decision <> 'returned'",
) -> pd.DataFrame:
    """Oldest first, indexed by venue id."""
    is_wanted, parameters = among("venue_id", venue_ids)
    made = store.query(
        f"""SELECT venue_id, {", ".join(POSITIONS)}, decision, comment, author, at
        FROM decisions JOIN acts ON acts.id = act WHERE {condition} AND {is_wanted} ORDER BY act""",
        parameters,
    )
    return made.astype(dict.fromkeys(made, "str") | dict.fromkeys(POSITIONS, float)).set_index(
        "venue_id"
    )
