"""Statistics that compare a venue with its neighbours, for a job that goes through all venues.

A first pass writes each partition's engagement to a file. A worker then finds a batch's neighbours
in the few files that lie near it, so that no process ever holds every venue.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from workbench import geo
from workbench.arrays import Bools, Floats
from workbench.pins.batch import Batch
from workbench.pins.engagement import (
    against_neighbours,
    describe_engagement,
    describe_venues,
    neighbourhoods,
)
from workbench.storage.checkin_areas import Circles
from workbench.storage.checkin_files import CheckInFiles, partitions
from workbench.storage.holdings import count_venues
from workbench.storage.store import Store
from workbench.storage.venues import nearby_together
from workbench.workers import Executor, require_shared


def with_stats(batch: Batch, venues_around: Callable[[pd.DataFrame], pd.DataFrame]) -> Batch:
    """Add the columns of `workbench.pins.engagement` to a batch.

    `venues_around` is given some venues' engagement, by key. It returns the engagement of those
    venues and of at least their neighbours.
    """
    has_checkins = batch.checkins.counts > 0
    stats = describe_venues(batch.checkins).set_axis(batch.venues.index)[has_checkins]
    around = venues_around(stats.set_axis(batch.venues.key[has_checkins])) if len(stats) else stats
    stats = stats.join(against_neighbours(stats, around))
    return replace(batch, venues=batch.venues.join(stats), _derived={})


def read_engagement(checkins: CheckInFiles, venues: pd.DataFrame) -> pd.DataFrame:
    """The engagement of some venues, by key."""
    return describe_engagement(checkins.read(venues)).set_axis(venues.key)


@dataclass(frozen=True)
class EngagementFiles:
    """The engagement of every venue that has check-ins, in a numbered file per partition."""

    folder: Path
    circles: Circles
    """The medians of each file's venues lie in its circle."""

    @classmethod
    def write(
        cls,
        folder: Path,
        store: Store,
        checkins: CheckInFiles,
        execute: Executor,
        report: Callable[[float], None],
    ) -> Self:
        """Take the pass over all check-ins."""
        parts = (part for chunk in nearby_together(store) for part in partitions(chunk))
        visited = (part[["key"]] for part in parts if part.checkins.any())
        calls = ((checkins, part, _file(folder, number)) for number, part in enumerate(visited))
        found, done, total = [], 0, count_venues(store)
        for circle, count in execute(_write_partition, calls):
            found.append(circle)
            done += count
            report(min(done / total, 1))
        circles = np.reshape(found, (-1, 4))
        return cls(folder, Circles(circles[:, :3], circles[:, 3]))

    def around(self, stats: pd.DataFrame) -> pd.DataFrame:
        """These venues' files, and those beside them, bound how far the neighbours can be."""
        points = geo.on_globe(stats.median_lat, stats.median_lon)
        own = self.circles.within(points, np.zeros(len(points)))
        beside = (np.roll(own, 1) | np.roll(own, -1)) & np.isfinite(self.circles.radius_m)
        return self._read(self.circles.within(*neighbourhoods(stats, self._read(own | beside))))

    def _read(self, wanted: Bools) -> pd.DataFrame:
        numbers = np.flatnonzero(wanted).tolist()
        return pd.concat(pd.read_parquet(_file(self.folder, number)) for number in numbers)


def _write_partition(
    checkins: CheckInFiles, venues: pd.DataFrame, file: Path
) -> tuple[Floats, int]:
    """Returns the centre and the radius of a circle around the venues, and their number."""
    require_shared(file.parent)
    stats = read_engagement(checkins, venues).query("checkin_count > 0")
    if stats.empty:
        return np.full(4, np.nan), len(venues)
    stats.to_parquet(file)
    points = geo.on_globe(stats.median_lat, stats.median_lon)
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    return np.append(centre, np.linalg.norm(points - centre, axis=1).max() + 1), len(venues)


def _file(folder: Path, number: int) -> Path:
    return folder / f"engagement-{number}.parquet"
