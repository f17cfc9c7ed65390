"""Whether a venue is like those that a model learned on."""

from typing import Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, FiniteFloat

from workbench.arrays import Bools
from workbench.pins.location.layers import STREET_REACH_M
from workbench.pins.location.scenes import Scenes
from workbench.pins.location.witnesses import ADDRESS, FIRST_PROVIDER, IMPORTED

_MARGIN = 0.9
"""How far past the labels' range a trait may be: not from no to yes, or 2.5 times for a size."""
_FEW_CATEGORIES = 3


def traits(scenes: Scenes) -> dict[str, np.ndarray]:
    """Each venue's circumstances, under the words in which users are told of a difference."""
    ground, cloud, trust = scenes.ground, scenes.cloud, scenes.trust
    return {
        "kind of venue": scenes.is_outdoors,
        "number of check-ins": np.log1p(cloud.weight),
        "spread of check-ins": np.where(cloud.weight >= 5, np.log(cloud.spread_m + 2), np.nan),
        "streets": np.abs(ground.street_m).min(axis=(1, 2)) < STREET_REACH_M,
        "buildings": ground.building.max(axis=1) >= 0,
        "imported pin": trust[:, IMPORTED] > 0,
        "address": trust[:, ADDRESS] > 0,
        "providers": trust[:, FIRST_PROVIDER:].any(axis=1),
    }


def regions(scenes: Scenes) -> np.ndarray:
    """Each venue's latitude and longitude in whole degrees, which give away no position."""
    degrees: np.ndarray = np.floor(scenes.sites.position)
    return degrees


class Experience(BaseModel):
    """What the labelled venues were like."""

    ranges: dict[str, tuple[FiniteFloat, FiniteFloat]] = {}
    categories: list[str] = []
    """Empty if there were many, because the weights are then those of no one category."""
    regions: list[tuple[int, int]] = []

    @classmethod
    def of(cls, venues: pd.DataFrame) -> Self:
        """`venues` has a column per trait, and `category`, `region_lat` and `region_lon`."""
        cells = venues[["region_lat", "region_lon"]]
        names = venues.columns.drop(["category", *cells])
        values = venues[names].to_numpy(float)
        ranges = zip(names, np.fmin.reduce(values), np.fmax.reduce(values), strict=True)
        categories = sorted(venues.category.unique())
        return cls(
            ranges={name: (low, high) for name, low, high in ranges if not np.isnan(low)},
            categories=categories if len(categories) <= _FEW_CATEGORIES else [],
            regions=sorted(set(map(tuple, cells.to_numpy(int).tolist()))),
        )

    def differences(self, scenes: Scenes) -> np.ndarray:
        """The first way in which each venue is unlike all labelled ones, or an empty text."""
        found = np.full(len(scenes.ids), "", object)
        if self.categories:
            found[~np.isin(scenes.category, self.categories)] = "category"
        for name, values in reversed(traits(scenes).items()) if self.ranges else ():
            low, high = self.ranges.get(name, (-np.inf, np.inf))
            found[(values < low - _MARGIN) | (values > high + _MARGIN)] = name
        return found

    def is_nearby(self, scenes: Scenes) -> Bools:
        """Whether each venue is within about a degree of a labelled one."""
        apart = np.abs(regions(scenes)[:, None] - np.reshape(self.regions, (-1, 2)))
        return np.asarray((np.minimum(apart, 360 - apart) <= 1).all(axis=2).any(axis=1))
