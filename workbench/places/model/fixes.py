"""The model sees each check-in as a fix: a position in metres, an accuracy and a time."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from workbench.arrays import Bools, Floats, Ints
from workbench.errors import WorkbenchError
from workbench.places.model.projection import Projection

DAY_S = 86_400
WEEK_S = 7 * DAY_S
_SOLAR_S_PER_DEGREE = DAY_S / 360
_FARTHEST_M = 5e7


@dataclass(frozen=True)
class Fixes:
    """Each array has a row per check-in, with NaN for whatever is unknown."""

    xy: Floats
    accuracy_m: Floats
    time_s: Floats
    local_time_s: Floats
    """This is the time that a local clock showed, counted as if it were UTC."""

    @classmethod
    def from_table(
        cls, checkins: pd.DataFrame, projection: Projection | None, timezone: str | None
    ) -> Self:
        """Read the columns `lat` and `lon` or, if there is no projection, `x_m` and `y_m`."""
        if projection:
            xy = projection.to_metres(*valid_degrees(checkins))
        else:
            check_columns(checkins, "x_m", "y_m")
            xy = np.column_stack([_numbers(checkins, "x_m"), _numbers(checkins, "y_m")])
            xy[np.abs(xy) > _FARTHEST_M] = np.nan
        accuracy_m = _numbers(checkins, "accuracy")
        # Phones report zero or less when they have no estimate.
        return cls(xy, np.where(accuracy_m > 0, accuracy_m, np.nan), *_times(checkins, timezone))

    def __len__(self) -> int:
        return len(self.xy)

    def __getitem__(self, rows: Ints | Bools | slice) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))

    @property
    def is_located(self) -> Bools:
        """Say which fixes have a position."""
        located: Bools = np.isfinite(self.xy[:, 0]) & np.isfinite(self.xy[:, 1])
        return located

    def hashes(self) -> NDArray[np.uint64]:
        """Return a random-looking number for each fix, which depends only on its own values."""
        mixed = np.zeros(len(self), np.uint64)
        for column in (*self.xy.T, self.accuracy_m, self.time_s):
            mixed = pd.util.hash_array(mixed ^ np.nan_to_num(column).view(np.uint64))
        return mixed

    def order_by(self, group: Ints) -> Ints:
        """Return the row numbers sorted by group, and within a group by hash.

        The rows of a group come out shuffled, in a way that does not depend on their present order.
        """
        key = self.hashes() >> np.uint64(24)
        key |= group.astype(np.uint64) << np.uint64(40)
        return np.argsort(key)


def check_columns(checkins: pd.DataFrame, *columns: str) -> None:
    """Raise an error that names any of these columns that the table lacks."""
    if missing := [column for column in columns if column not in checkins]:
        raise WorkbenchError(f"The check-ins have no column {' or '.join(missing)}.")


def valid_degrees(checkins: pd.DataFrame) -> tuple[Floats, Floats]:
    """Return latitudes and longitudes, both NaN where the two are no place on Earth."""
    check_columns(checkins, "lat", "lon")
    lat, lon = _numbers(checkins, "lat"), _numbers(checkins, "lon")
    on_earth = (np.abs(lat) <= 90) & np.isfinite(lon)
    return np.where(on_earth, lat, np.nan), np.where(on_earth, lon, np.nan)


def _numbers(checkins: pd.DataFrame, column: str) -> Floats:
    if column not in checkins:
        return np.full(len(checkins), np.nan)
    return np.asarray(checkins[column].to_numpy(float, na_value=np.nan))


def _times(checkins: pd.DataFrame, timezone: str | None) -> tuple[Floats, Floats]:
    """Return instants and local times, in seconds. A time without a zone is taken as local."""
    if "time" not in checkins or checkins.time.isna().all():
        return (np.full(len(checkins), np.nan),) * 2
    time = checkins.time
    if not pd.api.types.is_datetime64_any_dtype(time):
        raise WorkbenchError("The column time must hold timestamps: use pandas.to_datetime.")
    if time.dt.tz is None:
        return (_seconds(time),) * 2
    time_s = _seconds(time.dt.tz_convert(None))
    if timezone:
        return time_s, _seconds(time.dt.tz_convert(timezone).dt.tz_localize(None))
    if "utc_offset_s" in checkins:
        return time_s, time_s + _numbers(checkins, "utc_offset_s")
    return time_s, time_s + np.nan_to_num(_numbers(checkins, "lon")) * _SOLAR_S_PER_DEGREE


def _seconds(time: pd.Series) -> Floats:
    return np.asarray((time.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
