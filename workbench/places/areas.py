"""The place model works on a workspace's check-ins about a square kilometre at a time."""

import math

import numpy as np
import pandas as pd

from workbench import geo
from workbench.places.catalogue import checkins_of, read_catalogue
from workbench.places.flags import flag_credits, judge_credits
from workbench.places.model.catalogue import CatalogueModel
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


def _bounds_with_margin(square: Square) -> geo.Bounds:
    """Return a square's bounds, widened to take in the venues that compete for its check-ins."""
    (row, column), width = square, _width_degrees(square[0])
    east, north = _MARGIN_M / geo.metres_per_degree(np.array(row / _ROWS_PER_DEGREE))
    return (
        column * width - east,
        row / _ROWS_PER_DEGREE - north,
        (column + 1) * width + east,
        (row + 1) / _ROWS_PER_DEGREE + north,
    )


def positions_of(stored_venues: pd.DataFrame) -> pd.DataFrame:
    """Return the `lat` and `lon` that decide a venue's square: its check-ins', or else its pin."""
    centres = stored_venues[["centre_lat", "centre_lon"]].set_axis(["lat", "lon"], axis="columns")
    return centres.fillna(stored_venues[["lat", "lon"]]).dropna()


def fit_in_square(
    store: Store, labels: pd.DataFrame, square: Square, timezone: str
) -> CatalogueModel | None:
    """Fit a model of the venues in and around a square, if there are any."""
    west, south, east, north = bounds = _bounds_with_margin(square)
    pins = venues.keys_and_pins(store)[["lat", "lon"]].astype(float)
    lon = geo.wrap(pins.lon.to_numpy(), near=west)
    pinned = pins.index[pins.lat.between(south, north) & (west <= lon) & (lon <= east)]
    catalogue, checkins = read_catalogue(
        store, labels, {*pinned, *venues.with_checkins_in(store, bounds)}
    )
    if checkins.empty and catalogue.lat.isna().all():
        return None
    return CatalogueModel.from_catalogue(catalogue, checkins, timezone)


def flagged_in_square(store: Store, square: Square, timezone: str) -> pd.DataFrame:
    """Return the flagged check-ins of the venues that lie in a square.

    Venues in the margin only compete. Each venue is judged in one square, and so has one answer.
    """
    snapshot = venues.snapshot(store, venues.with_checkins_in(store, _bounds_with_margin(square)))
    checkins, squares = checkins_of(snapshot), _squares_of(snapshot.venues)
    judged = judge_credits(checkins, timezone=timezone)
    is_inside = checkins.venue_id.isin(squares.index[[found == square for found in squares]])
    return checkins.join(judged).loc[flag_credits(judged) & is_inside, FLAGGED_COLUMNS]


def flagged_checkins(store: Store, timezone: str, progress: Progress) -> pd.DataFrame:
    """Return every flagged check-in of a workspace, by venue."""
    all_venues = venues.snapshot(store).venues
    squares, tables = sorted(set(_squares_of(all_venues[all_venues.checkins > 0]))), []
    for done, square in enumerate(squares):
        progress(done / len(squares), "Judging check-ins")
        tables.append(flagged_in_square(store, square, timezone))
    table = pd.concat(tables) if tables else pd.DataFrame(columns=FLAGGED_COLUMNS)
    return table.sort_values("venue_id", kind="stable", ignore_index=True)


def _squares_of(stored_venues: pd.DataFrame) -> pd.Series:
    positions = positions_of(stored_venues)
    return pd.Series(list(map(square_at, positions.lat, positions.lon)), positions.index, object)
