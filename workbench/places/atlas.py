"""One plane for check-ins from anywhere on the globe."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from workbench import geo
from workbench.arrays import Floats
from workbench.workers import slices

_SHEET_RADIUS_M = 1e6  # lengths are true to 0.5% this far from an origin
_SHEET_PITCH_M = 1e8  # over twice the distance to the antipode, so that sheets never overlap


@dataclass(frozen=True)
class Atlas:
    """Metre frames laid side by side like the sheets of an atlas. A point is on the nearest."""

    lat: Floats
    lon: Floats

    @classmethod
    def covering(cls, lat: Floats, lon: Floats) -> Self:
        """Put an origin at the busiest spot that is not yet near one, until none is left."""
        rounded = (lat.round() + 1j * lon.round())[~np.isnan(lat)]
        whole_degrees, counts = np.unique(rounded if len(rounded) else [0j], return_counts=True)
        spots, origins = whole_degrees[np.argsort(-counts, kind="stable")], []
        while len(spots):
            origins.append(spots[0])
            away_m = geo.distance_m(spots.real, spots.imag, spots[0].real, spots[0].imag)
            spots = spots[away_m > _SHEET_RADIUS_M]
        return cls(np.real(origins) + 0.0, np.imag(origins) + 0.0)

    def to_metres(self, lat: Floats, lon: Floats) -> Floats:
        xy, origins = np.empty((len(lat), 2)), geo.on_globe(self.lat, self.lon)
        for rows in slices(len(lat), 1 << 16):
            sheet = np.inner(geo.on_globe(lat[rows], lon[rows]), origins).argmax(axis=1)
            xy[rows] = geo.to_metres(lat[rows], lon[rows], self.lat[sheet], self.lon[sheet])
            xy[rows, 0] += sheet * _SHEET_PITCH_M
        return xy

    def to_degrees(self, xy: Floats) -> tuple[Floats, Floats]:
        sheet = np.round(xy[:, 0] / _SHEET_PITCH_M).astype(int)
        on_sheet = xy - np.outer(sheet, [_SHEET_PITCH_M, 0])
        return geo.to_degrees(on_sheet, self.lat[sheet], self.lon[sheet])
