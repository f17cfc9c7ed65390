"""Check-ins from anywhere on the globe are projected onto one plane, in metres."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from workbench import geo
from workbench.arrays import Floats
from workbench.workers import slices

_FRAME_RADIUS_M = 1e6  # lengths are true to 0.5% this far from an origin
_FRAME_SPACING_M = 1e8  # over twice the distance to the antipode, so that frames never overlap


@dataclass(frozen=True)
class Projection:
    """A projection lays several metre frames side by side on one plane.

    `lat` and `lon` are the frames' origins. A point is placed in the frame with the nearest origin.
    """

    lat: Floats
    lon: Floats

    @classmethod
    def covering(cls, lat: Floats, lon: Floats) -> Self:
        """Put an origin at the busiest whole degree not yet near one, until none is left."""
        rounded = (lat.round() + 1j * lon.round())[~np.isnan(lat)]
        whole_degrees, counts = np.unique(rounded if len(rounded) else [0j], return_counts=True)
        uncovered, origins = whole_degrees[np.argsort(-counts, kind="stable")], []
        while len(uncovered):
            origins.append(uncovered[0])
            distance_m = geo.distance_m(
                uncovered.real, uncovered.imag, uncovered[0].real, uncovered[0].imag
            )
            uncovered = uncovered[distance_m > _FRAME_RADIUS_M]
        return cls(np.real(origins) + 0.0, np.imag(origins) + 0.0)

    def to_metres(self, lat: Floats, lon: Floats) -> Floats:
        """Return each point's x and y on the plane."""
        xy, origins = np.empty((len(lat), 2)), geo.on_globe(self.lat, self.lon)
        for rows in slices(len(lat), 1 << 16):
            frame = np.inner(geo.on_globe(lat[rows], lon[rows]), origins).argmax(axis=1)
            xy[rows] = geo.to_metres(lat[rows], lon[rows], self.lat[frame], self.lon[frame])
            xy[rows, 0] += frame * _FRAME_SPACING_M
        return xy

    def to_degrees(self, xy: Floats) -> tuple[Floats, Floats]:
        """Return the latitudes and longitudes of points on the plane."""
        frame = np.round(xy[:, 0] / _FRAME_SPACING_M).astype(int)
        in_frame = xy - np.outer(frame, [_FRAME_SPACING_M, 0])
        return geo.to_degrees(in_frame, self.lat[frame], self.lon[frame])
