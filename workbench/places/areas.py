"""The place model works on a workspace's check-ins about a square kilometre at a time."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from workbench import geo
from workbench.places.flags import flag_credits, judge_credits
from workbench.places.model.place_model import PlaceModel
from workbench.storage import venues
from workbench.storage.store import Store
from workbench.workers import Progress

Square = tuple[int, int]
"""A square of about a kilometre is known by its row and its column in a worldwide grid."""

_ROWS_PER_DEGREE = 100
_MARGIN_M = 300
FLAGGED_COLUMNS = [
    "venue_id",
    "lat",
    "lon",
    "accuracy",
    "time",
    "own_probability",
    "other_venue_id",
    "other_probability",
]


def square_at(lat: float, lon: float) -> Square:
    """Return the square that a point lies in."""
    row = math.floor(lat * _ROWS_PER_DEGREE)
    return row, math.floor(float(geo.wrap(lon)) / _width_degrees(row))


def _width_degrees(row: int) -> float:
    return 1 / _ROWS_PER_DEGREE / max(math.cos(math.radians(row / _ROWS_PER_DEGREE)), 0.01)


@dataclass(frozen=True)
class Area:
    """An area has the venues of one square, and those near enough to compete for its check-ins."""

    store: Store
    square: Square
    timezone: str

    @cached_property
    def snapshot(self) -> venues.Snapshot:
        """Find the area's venues that have check-ins."""
        (row, column), width = self.square, _width_degrees(self.square[0])
        east, north = _MARGIN_M / geo.metres_per_degree(np.array(row / _ROWS_PER_DEGREE))
        bounds = (
            column * width - east,
            row / _ROWS_PER_DEGREE - north,
            (column + 1) * width + east,
            (row + 1) / _ROWS_PER_DEGREE + north,
        )
        return venues.snapshot(self.store, venues.with_checkins_in(self.store, bounds))

    @cached_property
    def checkins(self) -> pd.DataFrame:
        """Read the area's check-ins, each with its `venue_id`."""
        checkins = self.snapshot.checkins()
        return checkins.table().assign(venue_id=self.snapshot.venues.index[checkins.owner])

    @cached_property
    def model(self) -> PlaceModel:
        """Fit a place model on the area's check-ins."""
        return PlaceModel.fit(self.checkins, timezone=self.timezone)

    @cached_property
    def flagged(self) -> pd.DataFrame:
        """Find the check-ins that more likely belong to a neighbour of their venue."""
        judged = judge_credits(self.checkins, timezone=self.timezone)
        return self.checkins.join(judged).loc[flag_credits(judged), FLAGGED_COLUMNS]


def flagged_checkins(store: Store, timezone: str, progress: Progress) -> pd.DataFrame:
    """Return every flagged check-in, by venue. Each venue is judged in the area that it lies in."""
    all_venues = venues.snapshot(store).venues
    by_square = _squares_of(all_venues[all_venues.checkins > 0]).reset_index().groupby("square")
    tables = []
    for done, (square, in_square) in enumerate(by_square):
        progress(done / len(by_square), "Judging check-ins")
        flagged = Area(store, square, timezone).flagged
        tables.append(flagged[flagged.venue_id.isin(in_square.venue_id)])
    table = pd.concat(tables) if tables else pd.DataFrame(columns=FLAGGED_COLUMNS)
    return table.sort_values("venue_id", kind="stable", ignore_index=True)


def _squares_of(visited: pd.DataFrame) -> pd.Series:
    """Return each venue's square, going by where its check-ins are."""
    squares = list(map(square_at, visited.centre_lat, visited.centre_lon))
    return pd.Series(squares, visited.index, dtype=object, name="square")
