"""The ranker's explanation of one pin, as a reviewer gets it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import shapely

from workbench import geo
from workbench.evaluation.rule import NOTICEABLE_M
from workbench.pins.batch import Batch
from workbench.pins.few_people import FEW_USERS, is_withheld
from workbench.pins.methods.ranker import Ranker

FAR_MOVE_M = 500
"""After a longer move, a view of both pins shows too little of either."""

_MOST_ALTERNATIVES = 3


@dataclass(frozen=True)
class Reasoning:
    """It points to no place that rests on too few people, which may be somebody's home."""

    sentences: list[str]
    heat: pd.DataFrame
    """The `lat`, `lon` and `chance` of points that are `step_m` apart."""
    step_m: float
    block_chance: float
    """The chance of the block of the model's pin, or NaN."""
    alternatives: pd.DataFrame
    """Other places for the pin, each with `lat`, `lon`, and the `chance` of its block or site."""
    address: tuple[float, float] | None

    @classmethod
    def of(cls, ranker: Ranker, batch: Batch, shown: pd.Series) -> Self:
        """Explain the one venue of a batch.

        The `shown` pin is no alternative to itself. Nor is a place too far off to be on screen.
        """
        why = ranker.explain(batch)
        best = {"lat": why.pin.lat, "lon": why.pin.lon, "chance": why.block_chance}
        places = pd.DataFrame([best, *why.runners_up.to_dict("records")]).dropna(subset="lat")
        is_private = np.array(
            [is_withheld(batch, batch.pins([p.lat], [p.lon]))[0] for p in places.itertuples()], bool
        )
        sentences, heat, block_chance = why.sentences, why.heat, why.block_chance
        if is_private[:1].any():
            sentences = [f"The likeliest place rests on {FEW_USERS}, so it is not shown."]
            heat, block_chance = heat[:0], np.nan
        heat = heat[~heat.block.isin(places[is_private].get("block", []))]
        away_m = geo.distance_m(places.lat, places.lon, shown.lat, shown.lon)
        is_left_out = is_private | (away_m < NOTICEABLE_M) | (away_m >= FAR_MOVE_M)
        alternatives = places[~is_left_out][:_MOST_ALTERNATIVES]
        return cls(sentences, heat, why.step_m, block_chance, alternatives, why.address)

    def likeliest_area(self, chance: float) -> shapely.Geometry | None:
        """The smallest area that holds the venue with this chance, or all the heat if none does."""
        heat = self.heat.sort_values("chance", ascending=False)
        if heat.empty:
            return None
        enough = min(chance, 0.99 * heat.chance.sum())
        heat = heat[: 1 + np.searchsorted(heat.chance.cumsum(), enough)]
        frame = geo.Frame(heat.lat.iloc[0], heat.lon.iloc[0])
        points = shapely.multipoints(geo.to_metres(heat.lat, heat.lon, frame.lat, frame.lon))
        # Growing and then shrinking joins the points into one smooth outline.
        area = points.buffer(1.5 * self.step_m, quad_segs=4).buffer(-0.9 * self.step_m, quad_segs=4)
        return frame.to_degrees(area)
