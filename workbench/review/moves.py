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
from workbench.pins.methods.best_cell import BestCell
from workbench.pins.methods.forest import Forest
from workbench.pins.methods.forest_cells import ForestCells
from workbench.pins.methods.ranker import Ranker
from workbench.review.decisions import BY_HAND, ON_PINS
from workbench.review.sampling import draw_sample
from workbench.review.shipping import Shipping, WorkspaceState
from workbench.runs.model_in_use import ModelInUse
from workbench.runs.run import Run
from workbench.settings import SHIPPED
from workbench.storage.store import Store
from workbench.storage.venue_pins import is_changed

View = Literal["shipping", "evaluation"]
Show = Literal["changes", "held", "relocated", "duplicate", "closed", "sample", "all"]

GRID_METHODS = (BestCell.name, Forest.name, ForestCells.name)
VERDICTS = ["worse", "unchanged", "better", "no label"]
DECISIONS = ["undecided", *ON_PINS]
ORDERS = {
    "worst first": ("harm", False),
    "longest move": ("moved_m", False),
    "shortest move": ("moved_m", True),
    "least confident": ("confidence", True),
    "most confident": ("confidence", False),
    **{name: (name, True) for name in ("verdict", "category", "country", "decision")},
}
_RANK_STEP = 1000  # more than distance or doubt can add to harm
_FIRST_PIN_M = 20
"""A first pin has no move, and is weighed like a move of this length."""


@dataclass(frozen=True)
class MoveFilter:
    """Which moves to list, and in what order. An empty choice lets everything through."""

    show: Show = "changes"
    """Among the pins that ship: by default, those that differ from production or are held."""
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
    search: str = ""
    """A part of a venue's name, in any case, or its id. This finds unchanged pins too."""

    def passes(self, moves: pd.DataFrame) -> Bools:
        low, high = self.confidence
        moved_m = moves.moved_m.fillna(0)
        passes = moved_m.between(
            self.least_moved_m, np.inf if self.most_moved_m is None else self.most_moved_m
        )
        if "changes" in moves:
            passes &= self._is_shown(moves)
        if self.venues:
            passes &= moves.index.isin(self.venues)
        if text := self.search.strip():
            has_text = moves.name.astype("str").str.contains(text, case=False, regex=False)
            passes &= has_text | (moves.index == text)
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
        if self.show == "sample" and "changes" in moves:
            sample = draw_sample(moves)
            return moves.loc[sample[sample.isin(moves.index[rows])][:count]], len(rows)
        column, ascending = ORDERS.get(self.order, ORDERS["worst first"])
        values = moves[column if column in moves else "harm"]
        if isinstance(values.dtype, pd.CategoricalDtype):
            values = values.cat.codes * 10.0 * _RANK_STEP - moves.harm
        keys = pd.Series(values.to_numpy(float)[rows] * (1 if ascending else -1), rows)
        return moves.iloc[keys.fillna(np.inf).nsmallest(count).index], len(rows)

    def _is_shown(self, moves: pd.DataFrame) -> pd.Series | Bools | bool:
        match self.show:
            case "changes" if not (self.venues or self.search.strip()):
                return moves.changes | moves.held_because.notna()
            case "held":
                return moves.held_because.notna()
            case "relocated" | "closed":
                return moves[self.show]
            case "duplicate":
                return moves.duplicate_of.notna()
            case "sample":
                return moves.index.isin(draw_sample(moves))
        return True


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
    def ranker(self) -> Ranker:
        return self.model.ranker(self.store)


def expected_harm(moves: pd.DataFrame) -> pd.Series:
    """The chance that each move makes its pin worse, weighed by the logarithm of its length.

    Where the model has not rated that chance, the chance that the new pin is wrong stands in.

    >>> moves = {"chance_worse": [0.3, 0.01, None], "confidence": 0.9, "moved_m": [20, 400, 20]}
    >>> expected_harm(pd.DataFrame(moves)).round(2).tolist()
    [0.91, 0.06, 0.3]
    """
    chance = moves.chance_worse.fillna(1 - moves.confidence).fillna(1)
    return chance * np.log1p(moves.moved_m.fillna(_FIRST_PIN_M))


def with_proposals(settled: pd.DataFrame, is_wanted: pd.Series) -> pd.DataFrame:
    """Rows of `pins_that_ship`, of which the wanted ones show their proposal as if it shipped."""
    lat, lon, confidence = (
        settled[name].mask(is_wanted, settled[f"proposed_{name}"])
        for name in ("lat", "lon", "confidence")
    )
    moved_m = settled.moved_m.to_numpy(float, copy=True)
    ends = settled.before_lat, settled.before_lon, lat, lon
    moved_m[is_wanted] = geo.distance_m(*(axis.to_numpy(float)[is_wanted] for axis in ends))
    verdict = settled.shipped_verdict.mask(is_wanted, settled.verdict).fillna("no label")
    return settled.assign(
        lat=lat,
        lon=lon,
        confidence=confidence,
        moved_m=moved_m,
        verdict=_categorical(verdict, VERDICTS),
        changes=is_changed(settled),
    )


def shipping_moves(settled: pd.DataFrame) -> pd.DataFrame:
    """Rows of `pins_that_ship` as Review lists them: what ships, or the proposal if it is held.

    By `harm`, the undecided moves come first, then the decided ones, then the pins that stay.
    """
    is_held = settled.held_because.notna()
    moves = with_proposals(settled, is_held)
    is_stopped_by_label = settled.is_vetoed & ~settled.decision.isin(["rejected", *BY_HAND])
    verdict = moves.verdict.mask(is_stopped_by_label, "worse")
    # A label knows what the model can only guess.
    chance_worse = moves.chance_worse.mask(verdict != "no label", (verdict == "worse") * 1.0)
    harm = expected_harm(moves[["confidence", "moved_m"]].assign(chance_worse=chance_worse))
    rank = np.select([is_held, settled.decision.notna(), moves.changes], [0, -1, 0], -2)
    return moves.assign(
        verdict=verdict,
        decision=_categorical(settled.decision.fillna("undecided"), DECISIONS),
        chance_worse=chance_worse.where(rank == 0),
        harm=harm + _RANK_STEP * rank,
    ).astype({"category": "category", "country": "category"})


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
        cause=causes(after, run.labels, uses_grid=run.resolve(SHIPPED) in GRID_METHODS),
        harm=_RANK_STEP * rank + np.arcsinh(loss_m),
        name=run.labels.name,
        category=run.labels.category.astype("category"),
        country=run.labels.country.astype("category"),
    )


def _categorical(words: pd.Series, categories: list[str]) -> pd.Series:
    """On a long column, this is several times faster than naming the categories at once."""
    return words.astype("category").cat.set_categories(categories)
