"""What a pin method gets to see, and what it may learn from."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from workbench.arrays import Bools, Floats, Ints
from workbench.checkins import CheckIns
from workbench.evaluation.rule import Verdicts, is_accurate, judge
from workbench.pins.dbscan import sweep_venues
from workbench.settings import TrainSettings
from workbench.storage.basemap import BaseMap
from workbench.storage.catalogue_pins import CataloguePins
from workbench.storage.provider_pins import ProviderPins

PerVenue = TypeVar("PerVenue", np.ndarray, pd.DataFrame)


@dataclass(frozen=True)
class Batch:
    """Some venues and everything known about them, except their labels."""

    venues: pd.DataFrame
    """A row per venue, indexed by id. It has `name`, `category`, `chain`, `country`, `address`, the
    imported pin's `lat` and `lon`, `before_lat`, `before_lon`, and the rest as JSON in `extra`.
    """
    checkins: CheckIns
    """The venues' check-ins, in the same order."""
    basemap: BaseMap
    """Its `streets(bounds)` and `buildings(bounds)` give shapes in degrees."""
    settings: TrainSettings
    """The settings of the run."""
    has_user_ids: bool = False
    """Whether any check-in of the whole workspace has a user id."""
    provider_pins: ProviderPins = field(default_factory=lambda: ProviderPins([]))
    """Its `read(venue_ids)` gives providers' pins: `venue_id`, `provider`, `lat` and `lon`."""
    catalogue: CataloguePins = field(default_factory=CataloguePins)
    """The imported pins of all the workspace's venues, for finding neighbours."""
    _part_of: tuple["Batch", Ints] | None = None
    _derived: dict[Any, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.venues)

    @property
    def recipe(self) -> TrainSettings:
        """The name that `settings` has in methods written for release 0.1.0."""
        return self.settings

    def derive(self, compute: Callable[["Batch"], PerVenue]) -> PerVenue:
        """Compute a row per venue once, however many methods and folds ask for it."""
        if compute not in self._derived:
            if self._part_of:
                whole, rows = self._part_of
                self._derived[compute] = whole.derive(compute).take(rows, axis=0)
            else:
                self._derived[compute] = compute(self)
        result: PerVenue = self._derived[compute]
        return result

    def take(self, rows: Ints) -> "Batch":
        """Make a batch of the venues with these row numbers."""
        venues, checkins = self.venues.iloc[rows], self.checkins.take(rows)
        return replace(self, venues=venues, checkins=checkins, _part_of=(self, rows), _derived={})

    def with_checkins(self, checkins: CheckIns) -> "Batch":
        """The same venues with other check-ins."""
        return replace(self, checkins=checkins, _part_of=None, _derived={})

    def pins(self, lat: ArrayLike, lon: ArrayLike, **more: Any) -> pd.DataFrame:
        """Make the table that a method answers with. NaN means that a venue gets no pin."""
        return pd.DataFrame({"lat": lat, "lon": lon, **more}, index=self.venues.index)

    @cached_property
    def before(self) -> pd.DataFrame:
        """The before pins, as `lat` and `lon`."""
        return self.pins(self.venues.before_lat, self.venues.before_lon)

    @property
    def sweep(self) -> np.ndarray:
        """The dominant cluster of each venue and cell, with fields `lat`, `lon`, `xy` and `size`.

        Cells are numbered by Eps and then by MinPts, which runs fastest.
        """
        sweep: np.ndarray = self.derive(_sweep)
        return sweep


@dataclass(frozen=True)
class GroundTruth:
    """The labels of a batch's venues, in the same order."""

    batch: Batch
    labels: pd.DataFrame
    """A row per venue, with the shapes `venue` and `block` in degrees."""

    def take(self, rows: Ints) -> "GroundTruth":
        """The venues with these row numbers, and their labels."""
        return GroundTruth(self.batch.take(rows), self.labels.iloc[rows])

    def judge(self, lat: Floats, lon: Floats) -> Verdicts:
        """Judge pins with a row per venue: are they `accurate`, and at what `distance_m`?"""
        shapes = self.labels.venue.to_numpy(), self.labels.block.to_numpy()
        return judge(*shapes, lat, lon, self.batch.settings.radius_m)

    @cached_property
    def cells(self) -> Verdicts:
        """The verdicts on the pins of `batch.sweep`."""
        return self.judge(self.batch.sweep["lat"], self.batch.sweep["lon"])

    @cached_property
    def accurate_cells(self) -> Bools:
        """The synthesized labels, as a row per venue and a column per cell."""
        shapes, sweep = (
            (self.labels.venue.to_numpy(), self.labels.block.to_numpy()),
            self.batch.sweep,
        )
        return is_accurate(*shapes, sweep["lat"], sweep["lon"], self.batch.settings.radius_m)

    def sweep_table(self) -> pd.DataFrame:
        """A row per venue and cell, with its pin and that pin's verdict."""
        sweep, cells = self.batch.sweep, grid(self.batch.settings)
        return pd.DataFrame(
            {
                "venue_id": self.batch.venues.index.repeat(len(cells)),
                **{name: np.tile(cells[name], len(sweep)) for name in cells},
                "lat": sweep["lat"].ravel(),
                "lon": sweep["lon"].ravel(),
                "cluster_size": sweep["size"].ravel(),
                "distance_m": self.cells.distance_m.ravel(),
                "same_block": self.cells.same_block.ravel(),
                "accurate": self.cells.accurate.ravel(),
            }
        )


def derive_rows(batch: Batch, compute: Callable[[Batch], np.ndarray], rows: Ints) -> np.ndarray:
    """Some rows of `batch.derive`. The others are computed too only if folds will share them."""
    is_shared = batch._part_of or compute in batch._derived
    return batch.derive(compute)[rows] if is_shared else compute(batch.take(rows))


def grid(settings: TrainSettings) -> pd.DataFrame:
    """The cells, with MinPts running fastest."""
    eps_m, min_pts = np.meshgrid(settings.eps_m, settings.min_pts, indexing="ij")
    return pd.DataFrame({"eps_m": eps_m.ravel().astype(float), "min_pts": min_pts.ravel()})


def _sweep(batch: Batch) -> np.ndarray:
    checkins, settings = batch.checkins, batch.settings
    xy, size = sweep_venues(checkins.xy, checkins.offsets, settings.eps_m, settings.min_pts)
    sweep = np.empty(size.shape, [("lat", float), ("lon", float), ("xy", float, 2), ("size", int)])
    sweep["lat"], sweep["lon"] = checkins.to_degrees(xy)
    sweep["xy"], sweep["size"] = xy, size
    return sweep.reshape(len(batch), len(settings.eps_m) * len(settings.min_pts))
