"""The place ranker at work on a workspace's own check-ins, a square kilometre at a time."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from workbench import geo
from workbench.data import venues
from workbench.data.store import Store
from workbench.places import PlaceModel, flag_credits, judge_credits
from workbench.workers import Progress

Tile = tuple[int, int]

_ROWS_PER_DEGREE = 100
_MARGIN_M = 300
_FLAG_COLUMNS = [
    "venue_id",
    "lat",
    "lon",
    "accuracy",
    "time",
    "own_probability",
    "other_venue_id",
    "other_probability",
]


def tile_at(lat: float, lon: float) -> Tile:
    row = math.floor(lat * _ROWS_PER_DEGREE)
    return row, math.floor(float(geo.wrap(lon)) / _width_degrees(row))


def _width_degrees(row: int) -> float:
    return 1 / _ROWS_PER_DEGREE / max(math.cos(math.radians(row / _ROWS_PER_DEGREE)), 0.01)


@dataclass(frozen=True)
class Neighbourhood:
    """The venues of a tile, and those near enough to compete for its check-ins."""

    store: Store
    tile: Tile
    timezone: str

    @cached_property
    def snapshot(self) -> venues.Snapshot:
        (row, column), width = self.tile, _width_degrees(self.tile[0])
        east, north = _MARGIN_M / geo.metres_per_degree(np.array(row / _ROWS_PER_DEGREE))
        bounds = (
            column * width - east,
            row / _ROWS_PER_DEGREE - north,
            (column + 1) * width + east,
            (row + 1) / _ROWS_PER_DEGREE + north,
        )
        near = self.store.query(
            f"SELECT venue_id FROM venues v WHERE checkins > 0 AND {venues.within(bounds)}"
        )
        return venues.snapshot(self.store, near.venue_id)

    @cached_property
    def checkins(self) -> pd.DataFrame:
        checkins = self.snapshot.checkins()
        return checkins.table().assign(venue_id=self.snapshot.venues.index[checkins.owner])

    @cached_property
    def model(self) -> PlaceModel:
        return PlaceModel.fit(self.checkins, timezone=self.timezone)

    @cached_property
    def flagged(self) -> pd.DataFrame:
        """The check-ins that more likely belong to a neighbour, each judged without itself."""
        judged = judge_credits(self.checkins, timezone=self.timezone)
        return self.checkins.join(judged).loc[flag_credits(judged), _FLAG_COLUMNS]


def tiles_of(own: pd.DataFrame) -> pd.Series:
    """Each venue's tile, by where its check-ins are."""
    return pd.Series(list(map(tile_at, own.centre_lat, own.centre_lon)), own.index, dtype=object)


def flagged_checkins(store: Store, timezone: str, progress: Progress) -> pd.DataFrame:
    """Of the whole workspace. Each venue's are judged in its own tile."""
    everyone = venues.snapshot(store).venues
    by_tile = tiles_of(everyone[everyone.checkins > 0]).rename("tile").reset_index().groupby("tile")
    tables = []
    for n, (tile, own) in enumerate(by_tile):
        progress(n / len(by_tile), "Judging check-ins")
        flagged = Neighbourhood(store, tile, timezone).flagged
        tables.append(flagged[flagged.venue_id.isin(own.venue_id)])
    table = pd.concat(tables) if tables else pd.DataFrame(columns=_FLAG_COLUMNS)
    return table.sort_values("venue_id", kind="stable", ignore_index=True)
