"""A run's moves as tables: on held-out venues, and as they will ship."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from workbench import geo
from workbench.arrays import Bools
from workbench.errors import WorkbenchError
from workbench.evaluation.explanations import causes, verdict_words
from workbench.pins.model import SHIPPED
from workbench.review.decisions import ON_PINS
from workbench.review.shipping import Shipping, WorkspaceState
from workbench.runs.batches import BatchLoader
from workbench.runs.model_in_use import ModelInUse
from workbench.runs.run import Run
from workbench.runs.venue_stats import venue_stats
from workbench.storage.store import Store
from workbench.storage.venue_pins import is_changed
from workbench.workers import no_step_progress, run_on_cores

View = Literal["shipping", "evaluation"]
Show = Literal["changes", "held", "all"]

VERDICTS = ["worse", "unchanged", "better", "no label"]
DECISIONS = ["undecided", *ON_PINS]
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
class MoveFilter:
    """Which moves to list, and in what order. An empty choice lets everything through."""

    show: Show = "changes"
    """Among the pins that ship: those that differ from production or are held, or just the held."""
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
    venues: tuple[str, ...] = ()
    """Just the venues with these ids, whether or not their pins change."""

    def passes(self, moves: pd.DataFrame) -> Bools:
        low, high = self.confidence
        moved_m = moves.moved_m.fillna(0)
        passes = moved_m.between(
            self.least_moved_m, np.inf if self.most_moved_m is None else self.most_moved_m
        )
        if self.venues:
            passes &= moves.index.isin(self.venues)
        shows_all = self.show == "all" or (self.show == "changes" and self.venues)
        if not shows_all and "changes" in moves:
            passes &= moves.held_because.notna() | (moves.changes & (self.show == "changes"))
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

    def __init__(self, store: Store, model: ModelInUse, shipping: Shipping | None) -> None:
        self.store, self.model, self.shipping = store, model, shipping
        self._listed: tuple[WorkspaceState, pd.DataFrame] | None = None

    def require_shipping(self) -> Shipping:
        if self.shipping is None:
            raise WorkbenchError("The pins that ship have not been computed. Run `apply` first.")
        return self.shipping

    def table(self, view: View) -> pd.DataFrame:
        if view == "evaluation":
            return self.evaluation
        (settled, state), listed = self.require_shipping().current(), self._listed
        if listed is None or listed[0] != state:
            self._listed = listed = state, shipping_moves(settled)
        return listed[1]

    @property
    def run(self) -> Run:
        if self.model.run is None:
            raise WorkbenchError("There is no evaluation yet. Label some venues, and train.")
        return self.model.run

    @cached_property
    def evaluation(self) -> pd.DataFrame:
        return evaluation_moves(self.run)

    @cached_property
    def stats(self) -> pd.DataFrame:
        checkins = BatchLoader.of(self.store, self.model.settings).checkins
        return venue_stats(self.store, checkins, run_on_cores, no_step_progress)


def shipping_moves(settled: pd.DataFrame) -> pd.DataFrame:
    """Rows of `pins_that_ship` as the moves that a reviewer looks at.

    Each shows the pin that ships, or if that stays where it is, the proposal that does not ship.
    Held moves are the worst. Without a label, a move is as suspect as it is long and unsure.
    """
    changes, is_held = is_changed(settled), settled.held_because.notna()
    shows_proposal = is_held | (settled.is_move & ~changes)
    moves = settled.assign(
        **{
            name: settled[name].mask(shows_proposal, settled[f"proposed_{name}"])
            for name in ("lat", "lon", "confidence")
        },
        verdict=pd.Categorical(settled.verdict.fillna("no label"), VERDICTS),
        decision=pd.Categorical(settled.decision.fillna("undecided"), DECISIONS),
        changes=changes,
    ).astype({"category": "category", "country": "category"})
    shown = moves[shows_proposal]
    moves.loc[shows_proposal, "moved_m"] = geo.distance_m(
        shown.before_lat, shown.before_lon, shown.lat, shown.lon
    )
    suspicion = ((1.01 - moves.confidence) * np.log1p(moves.moved_m)).fillna(0)
    rank = np.select([is_held, moves.verdict == "worse", moves.verdict == "better"], [2, 1, -1])
    return moves.assign(badness=suspicion + _RANK_STEP * rank)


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
