"""From a table of check-ins to arrays: venues numbered, one plane, and local clocks."""

from dataclasses import dataclass
from zoneinfo import available_timezones

import numpy as np
import pandas as pd

from workbench.arrays import Ints
from workbench.errors import WorkbenchError
from workbench.places.atlas import Atlas
from workbench.places.fixes import Fixes, degrees, require


@dataclass(frozen=True)
class Layout:
    """What the training check-ins settle, so that later ones become arrays in the same way.

    Check-ins have `lat` and `lon` (or `x_m` and `y_m` on a plane), and may have `time` and
    `accuracy`. A time with no zone is local time. One with a zone is turned into local time by
    `timezone` (by default the training times' own, unless that is UTC), or else by a column
    `utc_offset_s`, or else by the sun at its longitude.
    """

    venue_ids: pd.Index
    atlas: Atlas | None
    timezone: str | None

    def fixes(self, checkins: pd.DataFrame) -> Fixes:
        return Fixes.of(checkins, self.atlas, self.timezone)

    def numbers_of(self, venue_ids: pd.Series) -> Ints:
        """Each id's place in `venue_ids`, and -1 for one that the model does not know."""
        number, distinct = _number(venue_ids)
        return np.append(self.venue_ids.get_indexer(distinct), -1)[number]


def lay_out(checkins: pd.DataFrame, timezone: str | None = None) -> tuple[Layout, Fixes, Ints]:
    """The layout, and the fixes and venues of the usable rows, in `Fixes.order_by(venue)`."""
    require(checkins, "venue_id")
    if timezone and timezone not in available_timezones():
        raise WorkbenchError(f"There is no time zone {timezone!r}. Use one like Europe/Oslo.")
    timezone = timezone or _zone_of(checkins)
    atlas = None if "x_m" in checkins else Atlas.covering(*degrees(checkins))
    fixes = Fixes.of(checkins, atlas, timezone)
    venue, venue_ids = _number(checkins.venue_id.where(fixes.is_located))
    order = fixes.order_by(venue + 1)[np.count_nonzero(venue < 0) :]
    if not len(order):
        raise WorkbenchError("No check-in has both a venue_id and a position to learn from.")
    return Layout(venue_ids, atlas, timezone), fixes[order], venue[order]


def _zone_of(checkins: pd.DataFrame) -> str | None:
    """The named zone that the times are in, unless it is UTC, which says nothing of the place."""
    zone = getattr(getattr(checkins.dtypes.get("time"), "tz", None), "key", None)
    return None if zone in ("UTC", "Etc/UTC") else zone


def _number(ids: pd.Series) -> tuple[Ints, pd.Index]:
    """Number the ids in their order as text, with -1 for none."""
    seen, distinct = pd.factorize(ids)
    number, venue_ids = pd.factorize(distinct.astype("str"), sort=True)
    return np.append(number, -1)[seen], venue_ids
