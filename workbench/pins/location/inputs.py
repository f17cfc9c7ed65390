"""Everything that the location model reads. Labels are not among it, and any table may be absent.

Positions and shapes are in degrees. A `geometry` column holds Shapely geometries.
"""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from workbench.arrays import Floats
from workbench.checkins import CheckIns

ADDRESS_REACH_M = 400.0
"""An address point counts only this near a venue's pin, a provider's pin or its median check-in."""


@dataclass(frozen=True)
class Evidence:
    """What is said about where some venues are."""

    venues: pd.DataFrame
    """Indexed by venue id. Every column is optional, and so is every value:

    - `lat`, `lon`: the imported pin.
    - `before_lat`, `before_lon`: the pin that stays unless the model moves it. Without these
      columns it is the imported pin or else the filtered centroid.
    - `address`, `category`: text.
    - `venues_at_pin`: how many venues of the whole catalogue have this very pin.
    """
    checkins: CheckIns | None = None
    """In the order of `venues`."""
    provider_pins: pd.DataFrame | None = None
    """`venue_id`, `provider`, `lat` and `lon`, with one row at most per venue and provider."""
    addresses: pd.DataFrame | None = None
    """`housenumber`, `street`, `lat` and `lon`. For a building, give a point inside it."""

    def column(self, name: str) -> pd.Series:
        """A column of `venues`, all missing if there is no such column."""
        return self.venues.reindex(columns=[name])[name]

    def numbers(self, *names: str) -> Floats:
        """Columns of `venues` side by side, with NaN for whatever is missing."""
        table = self.venues.reindex(columns=list(names)).astype(float)
        values: Floats = table.to_numpy(copy=True)
        return values


@dataclass(frozen=True)
class Surroundings:
    """The map around some venues. More of it than is needed changes no result."""

    streets: pd.DataFrame | None = None
    """`geometry` and optionally `name`, of the streets that divide blocks."""
    buildings: pd.DataFrame | None = None
    """`geometry` and optionally `height_m`."""
    entrances: pd.DataFrame | None = None
    """`lat` and `lon`."""
    neighbours: pd.DataFrame | None = None
    """`lat` and `lon` of the imported pins of the whole catalogue, the venues' own included."""


MapSource = Surroundings | Callable[[Floats], Surroundings]
"""A map, or a function that reads what meets some boxes: rows of west, south, east and north."""
