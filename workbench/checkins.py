"""Many venues' check-ins in flat arrays."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from workbench import geo
from workbench.arrays import Bools, Floats, Ints
from workbench.jit import inline_step, kernel
from workbench.quantiles import quantiles_between

GOOD_ACCURACY_M = 100


@dataclass(frozen=True)
class CheckIns:
    """The check-ins of many venues, as arrays with a row per check-in.

    Venue i has the rows `offsets[i]:offsets[i + 1]`, in order of time, latitude and longitude.
    Methods that take `rows` use only the check-ins where it is true. A value that is computed per
    venue is NaN for a venue without check-ins.
    """

    offsets: Ints
    """Where each venue's rows start, and where the last one's end."""
    lat: Floats
    """Each row's latitude in degrees. `lon` is its longitude."""
    lon: Floats
    accuracy_m: Floats
    """The radius that the device reported. NaN where it is unknown."""
    time_s: Floats
    """Seconds since 1970 in UTC. NaN where the time is unknown."""
    user: Ints
    """A number per person, and 0 where there is none. The ids themselves stay on disk."""

    @classmethod
    def without_users(cls, counts: Ints, lat: Floats, lon: Floats, accuracy_m: Floats) -> Self:
        """Check-ins without users or times. Venue i gets the next `counts[i]` rows."""
        offsets, no_times = np.append(0, np.cumsum(counts)), np.full(len(lat), np.nan)
        return cls(offsets, lat, lon, accuracy_m, no_times, np.zeros(len(lat), np.int64))

    def __len__(self) -> int:
        """The number of venues."""
        return len(self.offsets) - 1

    @cached_property
    def counts(self) -> Ints:
        """The number of check-ins of each venue."""
        return np.diff(self.offsets)

    @cached_property
    def owner(self) -> Ints:
        """The index of each row's venue."""
        return np.repeat(np.arange(len(self)), self.counts)

    @cached_property
    def median(self) -> tuple[Floats, Floats]:
        """Each venue's median latitude and longitude, which is also the origin of its frame."""
        return self.median_of(self.lat), geo.wrap(self.median_of(self._unwrapped_lon))

    @cached_property
    def xy(self) -> Floats:
        """Each row's metres east and north of its venue's median."""
        return _to_metres(self.lat, self.lon, self.offsets, np.array(geo.frames_at(*self.median)))

    def to_degrees(self, xy: Floats) -> tuple[Floats, Floats]:
        """Latitudes and longitudes of points in metres, whose first axis runs over the venues."""
        per_venue = (-1,) + (1,) * (xy.ndim - 2)
        return geo.to_degrees(xy, *(origin.reshape(per_venue) for origin in self.median))

    def centroid(self, rows: Bools | None = None) -> tuple[Floats, Floats]:
        """Each venue's mean latitude and longitude."""
        return self.mean(self.lat, rows), geo.wrap(self.mean(self._unwrapped_lon, rows))

    def filtered_centroid(self) -> tuple[Floats, Floats]:
        """The centroid of the fixes accurate to 100 m, or of all of a venue's if none is."""
        good = self.accuracy_m <= GOOD_ACCURACY_M
        return self.centroid(good | (self.total(good) == 0)[self.owner])

    def total(self, values: Floats | Bools) -> Floats:
        """Each venue's sum of a value per row. It is 0 for a venue without check-ins."""
        totals, filled = np.zeros(len(self)), self.counts > 0
        totals[filled] = np.add.reduceat(values, self.offsets[:-1][filled], dtype=float)
        return totals

    def mean(self, values: Floats | Bools, rows: Bools | None = None) -> Floats:
        """Each venue's mean of a value per row."""
        kept = values if rows is None else np.where(rows, values, 0.0)
        count = self.counts if rows is None else self.total(rows)
        return self.total(kept) / np.where(count > 0, count, np.nan)

    def quantiles(self, values: Floats, shares: Floats) -> Floats:
        """Quantiles of a value per row, ignoring NaN: a row per venue and a column per share."""
        return quantiles_between(values, self.offsets[:-1], self.offsets[1:], shares)

    def median_of(self, values: Floats) -> Floats:
        """Each venue's median of a value per row, ignoring NaN."""
        return self.quantiles(values, np.array([0.5]))[:, 0]

    def distance_m(self, xy: Floats) -> Floats:
        """The distance from each row to its venue's point in `xy`, which is in metres."""
        return _distances(self.xy, self.offsets, np.ascontiguousarray(xy, float))

    def users(self, rows: Bools | None = None) -> Floats:
        """The number of distinct users, NaN for a venue whose check-ins name none."""
        count = _count_users(self.user if rows is None else self.user * rows, self.offsets)
        return np.where(self.total(self.user != 0) > 0, count, np.nan)

    def at_one_point(self) -> Bools:
        """Whether a venue has several check-ins, all with the same coordinates."""
        first = self.offsets[self.owner]
        moved = (self.lat != self.lat[first]) | (self.lon != self.lon[first])
        return np.where(self.counts > 1, self.total(moved) == 0, False)

    def table(self) -> pd.DataFrame:
        """The rows under the names that files have for them. Users are left out."""
        time = pd.to_datetime(np.round(self.time_s * 1e6), unit="us", utc=True)
        return pd.DataFrame(
            {"lat": self.lat, "lon": self.lon, "accuracy": self.accuracy_m, "time": time}
        )

    def take(self, venues: Ints) -> Self:
        """The check-ins of the venues with these indexes, in that order."""
        offsets, rows = concatenated_ranges(self.offsets[venues], self.counts[venues])
        return type(self)(offsets, *(getattr(self, f.name)[rows] for f in fields(self)[1:]))

    @cached_property
    def _unwrapped_lon(self) -> Floats:
        """Longitudes that do not jump by 360 degrees within a venue on the antimeridian."""
        if not len(self.lon) or np.ptp(self.lon) < 180:
            return self.lon
        turn = np.radians(self.lon)
        middle = np.degrees(np.arctan2(self.total(np.sin(turn)), self.total(np.cos(turn))))
        return geo.wrap(self.lon, near=middle[self.owner])


def concatenated_ranges(starts: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """The offsets and the row numbers of these runs of rows, laid end to end."""
    offsets = np.append(0, np.cumsum(counts))
    return offsets, np.repeat(starts - offsets[:-1], counts) + np.arange(offsets[-1])


_project: Any = inline_step(geo.project)


@kernel
def _to_metres(lat: Floats, lon: Floats, offsets: Ints, frames: Floats) -> Floats:
    xy = np.empty((len(lat), 2))
    for venue in range(len(offsets) - 1):
        phi0, lon0, sin0, cos0, east_radius, north_radius = frames[:, venue]
        for row in range(offsets[venue], offsets[venue + 1]):
            xy[row, 0], xy[row, 1] = _project(
                lat[row], lon[row], phi0, lon0, sin0, cos0, east_radius, north_radius
            )
    return xy


@kernel
def _distances(xy: Floats, offsets: Ints, points: Floats) -> Floats:
    metres = np.empty(len(xy))
    for venue in range(len(points)):
        for row in range(offsets[venue], offsets[venue + 1]):
            east, north = xy[row, 0] - points[venue, 0], xy[row, 1] - points[venue, 1]
            metres[row] = np.sqrt(east * east + north * north)
    return metres


@kernel
def _count_users(users: Ints, offsets: Ints) -> Floats:
    """Each venue's number of distinct values other than 0."""
    result = np.full(len(offsets) - 1, np.nan)
    for venue in range(len(result)):
        in_order = np.sort(users[offsets[venue] : offsets[venue + 1]])
        count, last = 0, 0
        for user in in_order:
            count += user != last
            last = user
        result[venue] = count
    return result
