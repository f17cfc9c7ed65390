"""The candidate points: a square lattice around each site, turned to run along its street.

A lattice has two axes, along that street and across it. Points on it are in metres along these
axes from its middle node, and node `row * SIDE + column` is `row` steps across.
"""

from dataclasses import dataclass

import numpy as np

from workbench import geo
from workbench.arrays import Floats, Ints

SIDE = 25
HALF = SIDE // 2
NODES = SIDE * SIDE
STEPS = (np.mgrid[:SIDE, :SIDE][::-1].reshape(2, NODES) - HALF).astype(np.float32)
"""How many steps along, and how many across, each node is from the middle."""


@dataclass(frozen=True)
class Lattices:
    """A row per venue."""

    centre: Floats
    """Latitude and longitude."""
    heading: Floats
    """The first axis, as a unit vector east and north."""
    step_m: Floats

    @property
    def nodes(self) -> np.ndarray:
        """Metres by venue, axis and node."""
        return self.step_m.astype(np.float32)[:, None, None] * STEPS

    def nearest_node(self, xy: np.ndarray) -> Ints:
        """The node nearest to each venue's point, or -1 if that is off the lattice."""
        steps = np.rint(xy / self.step_m[:, None])
        is_on = (np.abs(steps) <= HALF).all(axis=1)
        return np.where(is_on, (steps[:, 1] + HALF) * SIDE + steps[:, 0] + HALF, -1).astype(int)

    def to_metres(self, lat: Floats, lon: Floats, owner: Ints) -> Floats:
        """Put points on the axes of their owners' lattices. Far points are only roughly right."""
        (lat0, lon0), (east_m, north_m) = self.centre.T, geo.metres_per_degree(self.centre[:, 0]).T
        east, north = (
            geo.wrap(lon - lon0[owner]) * east_m[owner],
            (lat - lat0[owner]) * north_m[owner],
        )
        cos, sin = self.heading[owner, 0], self.heading[owner, 1]
        return np.stack([east * cos + north * sin, north * cos - east * sin], axis=-1)

    def to_degrees(self, along: Floats, across: Floats) -> tuple[Floats, Floats]:
        """Undo `to_metres`, for a row of points per venue."""
        (cos, sin), (lat0, lon0) = self.heading.T[..., None], self.centre.T[..., None]
        xy = np.stack([along * cos - across * sin, along * sin + across * cos], axis=-1)
        return geo.to_degrees(xy, lat0, lon0)
