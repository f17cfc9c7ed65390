"""A table of check-ins becomes arrays, with numbered venues, one plane and local times."""

from dataclasses import dataclass
from zoneinfo import available_timezones

import numpy as np
import pandas as pd

from workbench.arrays import Ints
from workbench.errors import WorkbenchError
from workbench.places.model.fixes import Fixes, check_columns, valid_degrees
from workbench.places.model.projection import Projection


@dataclass(frozen=True)
class Preprocessor:
    """A preprocessor turns later check-ins into arrays just as it did the training ones.

    `PlaceModel.fit` describes the columns, and how a time is turned into local time.
    """

    venue_ids: pd.Index
    projection: Projection | None
    timezone: str | None

    def to_fixes(self, checkins: pd.DataFrame) -> Fixes:
        """Return the fix of every row of a table."""
        return Fixes.from_table(checkins, self.projection, self.timezone)

    def venue_numbers(self, venue_ids: pd.Series) -> Ints:
        """Return each id's position in `self.venue_ids`, or -1 if the id is not there."""
        number, distinct = _number_ids(venue_ids)
        return np.append(self.venue_ids.get_indexer(distinct), -1)[number]


def preprocess(
    checkins: pd.DataFrame, timezone: str | None = None
) -> tuple[Preprocessor, Fixes, Ints]:
    """Return a preprocessor for these check-ins, and the fixes and venues of the usable rows.

    A row is usable if it has a venue and a position. The rows are in `Fixes.order_by(venue)`.
    """
    check_columns(checkins, "venue_id")
    if timezone and timezone not in available_timezones():
        raise WorkbenchError(f"There is no time zone {timezone!r}. Use one like Europe/Oslo.")
    timezone = timezone or _named_zone(checkins)
    projection = None if "x_m" in checkins else Projection.covering(*valid_degrees(checkins))
    fixes = Fixes.from_table(checkins, projection, timezone)
    venue, venue_ids = _number_ids(checkins.venue_id.where(fixes.is_located))
    order = fixes.order_by(venue + 1)[np.count_nonzero(venue < 0) :]
    if not len(order):
        raise WorkbenchError("No check-in has both a venue_id and a position to learn from.")
    return Preprocessor(venue_ids, projection, timezone), fixes[order], venue[order]


def _named_zone(checkins: pd.DataFrame) -> str | None:
    """Return the zone that the times are in, unless it is UTC, which says nothing of the place."""
    zone = getattr(getattr(checkins.dtypes.get("time"), "tz", None), "key", None)
    return None if zone in ("UTC", "Etc/UTC") else zone


def _number_ids(ids: pd.Series) -> tuple[Ints, pd.Index]:
    """Number the ids in their order as text, with -1 for none."""
    first_seen_number, distinct = pd.factorize(ids)
    number, venue_ids = pd.factorize(distinct.astype("str"), sort=True)
    return np.append(number, -1)[first_seen_number], venue_ids
