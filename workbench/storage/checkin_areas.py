"""Where the venues' check-ins lie, as far as the files' footers tell without reading any."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from workbench import geo
from workbench.arrays import Bools, Floats, Ints
from workbench.files import duck
from workbench.storage.checkin_files import CheckInFiles
from workbench.storage.checkin_parts import Part, parts_for
from workbench.workers import slices

_METRES_PER_DEGREE = 111_320
"""A little more than on the sphere of `geo.on_globe`, so that no circle comes out too small."""


@dataclass(frozen=True)
class Circles:
    """Parts of the globe. One whose numbers are NaN is empty."""

    centres: Floats
    """As points of `geo.on_globe`."""
    radius_m: Floats

    def within(self, points: Floats, reach_m: Floats) -> Bools:
        """Which circles come within the reach of any of these points on the globe."""
        from scipy.spatial.distance import cdist

        is_near = np.zeros(len(self.centres), bool)
        for rows in slices(len(points), 256):
            gap_m = cdist(points[rows], self.centres) - self.radius_m
            is_near |= (gap_m <= reach_m[rows, None]).any(axis=0)
        return is_near


@dataclass(frozen=True)
class CheckInAreas:
    """The venues' keys, cut into runs that no row group starts or ends within.

    All the check-ins of a run's venues lie in one circle, and so do their medians. One stray
    check-in makes the circle large, which costs time and changes no result.
    """

    checkins: CheckInFiles
    first_keys: Ints
    """Where each run starts. The last number is where the last run has ended."""
    circles: Circles

    @classmethod
    def of(cls, checkins: CheckInFiles) -> Self:
        """There must be at least one stored check-in."""
        parts = [part for part, _ in parts_for(checkins.files)]
        key_ranges = np.vstack([part.key_ranges for part in parts])
        key_ranges[:, 1] += 1
        first_keys = np.unique(key_ranges)
        low, high = (np.full((len(first_keys) - 1, 2), np.nan) for _ in range(2))
        bounds = [box for part in parts for box in _row_group_bounds(part)]
        for (start, end), box in zip(first_keys.searchsorted(key_ranges), bounds, strict=True):
            low[start:end] = np.fmin(low[start:end], box[:, 0])
            high[start:end] = np.fmax(high[start:end], box[:, 1])
        (lat, lon), (height, width) = (low + high).T / 2, (high - low).T
        radius_m = (height + width * np.cos(np.radians(lat))) / 2 * _METRES_PER_DEGREE
        # A wider box may hold a venue on the antimeridian, whose median can lie outside it.
        radius_m[width >= 180] = np.inf
        return cls(checkins, first_keys, Circles(geo.on_globe(lat, lon), radius_m))

    def runs_away_from(self, keys: Ints) -> Ints:
        """For each run, how many runs away the nearest one is that has any of these keys."""
        runs, holding = np.arange(len(self.first_keys) - 1), np.unique(self._run_of(keys))
        on_either_side = holding.take(holding.searchsorted(runs) - np.c_[[1, 0]], mode="clip")
        return np.asarray(np.abs(on_either_side - runs).min(axis=0))

    def venues_in(self, runs: Bools) -> pd.DataFrame:
        """The `key` and the number of `checkins` of each venue of at least one run."""
        first, last = np.flatnonzero(runs)[[0, -1]]
        with duck.cursor() as cursor:
            found = cursor.sql(
                f"""SELECT key, count(*) AS checkins FROM {duck.parquet(self.checkins.files)}
                WHERE key >= {self.first_keys[first]} AND key < {self.first_keys[last + 1]}
                GROUP BY key"""
            ).df()
        return found[runs[self._run_of(found.key.to_numpy())]]

    def _run_of(self, keys: Ints) -> Ints:
        return self.first_keys.searchsorted(keys, "right") - 1


def _row_group_bounds(part: Part) -> list[Floats]:
    """For each row group, the lowest and highest latitude, and then longitude."""
    columns = [part.footer.schema.names.index(name) for name in ("lat", "lon")]
    groups = map(part.footer.row_group, range(part.footer.num_row_groups))
    statistics = ([group.column(column).statistics for column in columns] for group in groups)
    return [np.array([(axis.min, axis.max) for axis in axes]) for axes in statistics]
