"""The pins that ship: a run's proposals, as the labels and the reviewers leave them."""

from pathlib import Path
from threading import Lock
from typing import Literal

import numpy as np
import pandas as pd

from workbench import geo
from workbench.data.store import Store
from workbench.evaluation.explaining import verdict_words
from workbench.evaluation.rule import score
from workbench.truth import decisions
from workbench.truth.revisions import current_labels

Only = Literal["changed", "accepted"]

COLUMNS = [
    "lat",
    "lon",
    "before_lat",
    "before_lon",
    "moved_m",
    "reason",
    "confidence",
    "method",
    "relocated",
    "name",
    "category",
]
VETOED = "worse by its label"
REJECTED = "rejected by a reviewer"
_DECIDED = ["decision", "comment", "author", "at"]
_MOST_TO_UPDATE = 20_000
_STATE = """SELECT (SELECT coalesce(max(id), 0) FROM revisions),
    (SELECT coalesce(max(id), 0) FROM acts), (SELECT count(taken_back_at) FROM imports)"""
_NEWS = f"""SELECT venue_id FROM revisions WHERE id > ?
    UNION SELECT venue_id FROM decisions
    WHERE act IN (SELECT coalesce(undoes, id) FROM acts WHERE id > ?) LIMIT {_MOST_TO_UPDATE}"""


def own_pins(folder: Path) -> pd.DataFrame:
    """A method's pins as it placed them, sorted by venue id."""
    return pd.read_parquet(folder, columns=COLUMNS).sort_index()


class Shipping:
    """Follows the workspace cheaply: only venues with a new label or decision are looked at again.

    Few venues have either, so they are kept apart from the `proposals`, which may be millions.
    """

    def __init__(self, store: Store, folder: Path, radius_m: float) -> None:
        self.proposals = pd.read_parquet(folder)
        self._store, self._radius_m, self._lock = store, radius_m, Lock()
        self._seen: tuple[int, ...] | None = None
        self._touched = pd.DataFrame()

    def touched(self) -> pd.DataFrame:
        """The venues with a label or a decision: the pin that ships, `verdict` and `decision`."""
        with self._lock:
            with self._store.read() as db:
                db.execute("BEGIN")
                state = tuple(db.execute(_STATE).fetchone())
                news = [row[0] for row in db.execute(_NEWS, (self._seen or state)[:2])]
            if self._seen is None or state[2] != self._seen[2] or len(news) == _MOST_TO_UPDATE:
                self._touched = self._settle(None)
            elif news:
                kept = self._touched.drop(news, errors="ignore")
                self._touched = pd.concat([kept, self._settle(news)])
            self._seen = state
            return self._touched

    def venue(self, venue_id: str) -> pd.Series:
        """One venue's row of `pins`, with `verdict` and the particulars of its decision."""
        settled = self._settle([venue_id])
        return (
            settled
            if len(settled)
            else self.proposals.loc[[venue_id]].reindex(columns=settled.columns)
        ).iloc[0]

    def pins(self, only: Only | None = None) -> pd.DataFrame:
        """Sorted by venue id."""
        touched = self.touched()
        pins = self.proposals[COLUMNS].sort_index().assign(decision=touched.decision)
        pins.loc[touched.index, COLUMNS] = touched[COLUMNS]
        if only == "accepted":
            return pins[pins.decision.isin(["accepted", "placed"]) & (pins.reason != VETOED)]
        if only == "changed":
            return pins[pins.lat.notna() & (pins.moved_m != 0)]
        return pins

    def _settle(self, venue_ids: list[str] | None) -> pd.DataFrame:
        proposals = self.proposals
        if venue_ids is not None:
            proposals = proposals.iloc[
                [n for n in proposals.index.get_indexer(venue_ids) if n >= 0]
            ]
        decided = decisions.in_force(self._store, proposals, all_venues=venue_ids is None)
        labels = current_labels(self._store, venue_ids)
        labels = labels[proposals.index.get_indexer(labels.index) >= 0]
        pins = proposals.loc[decided.index.union(labels.index)].join(decided[_DECIDED])

        placed = decided.index[decided.decision == "placed"]
        pins.loc[placed, ["lat", "lon"]] = decided.loc[placed, ["lat", "lon"]]
        pins.loc[placed, ["reason", "method", "confidence"]] = (
            "placed by a reviewer",
            "reviewer",
            np.nan,
        )

        before = pins[["before_lat", "before_lon"]].set_axis(["lat", "lon"], axis="columns")
        scored = score(
            labels, before.loc[labels.index], pins.loc[labels.index, ["lat", "lon"]], self._radius_m
        )
        pins["verdict"] = verdict_words(scored)
        for stays, reason in (
            (pins.verdict == "worse", VETOED),
            (pins.decision == "rejected", REJECTED),
        ):
            pins.loc[stays, ["lat", "lon"]] = before[stays]
            pins.loc[stays, "confidence"] = pins.before_confidence[stays]
            pins.loc[stays, "reason"] = reason
        return pins.assign(
            moved_m=geo.distance_m(before.lat, before.lon, pins.lat, pins.lon).round(2)
        )
