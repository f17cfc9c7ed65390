"""A run's moves as tables: on held-out venues, and as they will ship."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from workbench import geo
from workbench.arrays import Bools
from workbench.data import venues
from workbench.data.store import Store
from workbench.evaluation.explaining import causes, verdict_words
from workbench.pins.census import census_of
from workbench.pins.model import SHIPPED
from workbench.pins.pipeline import source_for
from workbench.pins.runs import Run
from workbench.pins.shipping import Shipping
from workbench.workers import on_cores, unreported

View = Literal["shipping", "evaluation"]

VERDICTS = ["worse", "unchanged", "better", "no label"]
DECISIONS = ["undecided", "accepted", "rejected", "placed"]
ORDERS = {
    "worst first": ("badness", False),
    "longest move": ("moved_m", False),
    "shortest move": ("moved_m", True),
    "least confident": ("confidence", True),
    "most confident": ("confidence", False),
    **{name: (name, True) for name in ("verdict", "category", "country", "decision")},
}
_RANK_STEP = 1000  # more than distance or doubt can add to badness


@dataclass(frozen=True)
class Filter:
    """An empty choice lets everything through."""

    verdict: tuple[str, ...] = ()
    category: tuple[str, ...] = ()
    country: tuple[str, ...] = ()
    decision: tuple[str, ...] = ()
    cause: tuple[str, ...] = ()
    least_moved_m: float = 0
    most_moved_m: float | None = None
    confidence: tuple[float, float] = (0, 1)
    area: geo.Bounds | None = None
    order: str = "worst first"

    def passes(self, moves: pd.DataFrame) -> Bools:
        low, high = self.confidence
        moved_m = moves.moved_m.fillna(0)
        passes = moved_m.between(
            self.least_moved_m, np.inf if self.most_moved_m is None else self.most_moved_m
        )
        if (low, high) != (0, 1):
            passes &= moves.confidence.between(low, high)
        for name in ("verdict", "category", "country", "decision", "cause"):
            if (chosen := getattr(self, name)) and name in moves:
                passes &= moves[name].isin(chosen)
        if self.area:
            west, south, east, north = self.area
            lon = geo.wrap(moves.lon, near=(west + east) / 2)
            passes &= moves.lat.between(south, north) & (lon >= west) & (lon <= east)
        return np.asarray(passes)

    def first(self, moves: pd.DataFrame, count: int) -> tuple[pd.DataFrame, int]:
        """The first rows that pass, in order, and how many pass in all. Only those are sorted."""
        rows = np.flatnonzero(self.passes(moves))
        column, ascending = ORDERS.get(self.order, ORDERS["worst first"])
        column = column if column in moves else "badness"
        values = moves[column]
        if isinstance(values.dtype, pd.CategoricalDtype):
            values = values.cat.codes * 10.0 * _RANK_STEP - moves.badness
        keys = pd.Series(values.to_numpy(float)[rows] * (1 if ascending else -1), rows)
        return moves.iloc[keys.fillna(np.inf).nsmallest(count).index], len(rows)


class Moves:
    """Reads what it needs once, and can be shared by everybody who reviews the run."""

    def __init__(self, store: Store, run: Run, applied: Path | None) -> None:
        self.store, self.run = store, run
        self.shipping = Shipping(store, applied, run.record.recipe.radius_m) if applied else None

    def table(self, view: View) -> pd.DataFrame:
        return self.evaluation if view == "evaluation" else self._as_shipping()

    @cached_property
    def evaluation(self) -> pd.DataFrame:
        return evaluation_moves(self.run)

    @cached_property
    def census(self) -> pd.DataFrame:
        snapshot = venues.snapshot(self.store, [])
        return census_of(
            self.store, source_for(snapshot, self.run.record.recipe), on_cores, unreported
        )

    @cached_property
    def _proposed(self) -> pd.DataFrame:
        """Without a label, a move is as suspect as it is long and unsure."""
        assert self.shipping
        pins = self.shipping.proposals.astype({"category": "category", "country": "category"})
        return pins.assign(badness=((1.01 - pins.confidence) * np.log1p(pins.moved_m)).fillna(0))

    def _as_shipping(self) -> pd.DataFrame:
        assert self.shipping
        proposed, touched = self._proposed, self.shipping.touched()
        rows, columns = proposed.index.get_indexer(touched.index), {}
        for name, choices, usual in (
            ("verdict", VERDICTS, "no label"),
            ("decision", DECISIONS, "undecided"),
        ):
            codes = np.full(len(proposed), choices.index(usual), np.int8)
            codes[rows] = pd.Index(choices).get_indexer(touched[name].fillna(usual))
            columns[name] = pd.Categorical.from_codes(codes, choices)
        moves = proposed.assign(**columns)
        vouched = np.select([moves.verdict == "worse", moves.verdict == "better"], [1, -1])
        return moves.assign(badness=moves.badness + _RANK_STEP * vouched)


def evaluation_moves(run: Run) -> pd.DataFrame:
    """Every held-out venue. Broken pins are the worst, then worse ones, then those still wrong."""
    before, after = (run.held_out(method, fair_only=False) for method in ("before", SHIPPED))
    loss_m = (after.distance_m - before.distance_m).fillna(0)
    rank = after.broken.astype(int) + after.worse + ~after.accurate
    return after.assign(
        before_lat=before.lat,
        before_lon=before.lon,
        moved_m=geo.distance_m(before.lat, before.lon, after.lat, after.lon),
        verdict=pd.Categorical(verdict_words(after), VERDICTS),
        cause=causes(after, run.labels),
        badness=_RANK_STEP * rank + np.arcsinh(loss_m),
        name=run.labels.name,
        category=run.labels.category.astype("category"),
        country=run.labels.country.astype("category"),
    )
