"""The accuracy rule, and what it says about a pin that moves."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from workbench import geo
from workbench.arrays import Bools, Floats, Shapes

NOTICEABLE_M = 5
"""With the same verdict, a pin must move this much nearer or farther to be better or worse."""


@dataclass(frozen=True)
class Verdicts:
    """One entry per pin. Where there is no pin, the distance is NaN and the rest is false."""

    distance_m: Floats
    within_radius: Bools
    same_block: Bools

    @property
    def accurate(self) -> Bools:
        return self.within_radius & self.same_block


def judge(venues: Shapes, blocks: Shapes, lat: Floats, lon: Floats, radius_m: float) -> Verdicts:
    """Judge pins, whose first axis runs over the labels; any further axes are kept.

    A pin is accurate if it is at most `radius_m` from the venue shape, and inside the block or on
    its edge.
    """
    rows = len(venues), int(np.prod(lat.shape[1:]))
    distance_m = geo.distance_to_shapes_m(venues, lat.reshape(rows), lon.reshape(rows))
    same_block = geo.covers(blocks[:, None], lat.reshape(rows), lon.reshape(rows))
    distance_m = distance_m.reshape(lat.shape)
    return Verdicts(distance_m, distance_m <= radius_m, same_block.reshape(lat.shape))


def movement(before: Verdicts, after: Verdicts) -> dict[str, Bools]:
    """Which pins were `fixed` or `broken`, and which are `better`, `worse` or `unchanged`."""
    fixed, broken = after.accurate & ~before.accurate, before.accurate & ~after.accurate
    gain_m = before.distance_m - after.distance_m
    better = fixed | (~broken & (gain_m > NOTICEABLE_M))
    worse = broken | (~fixed & (gain_m < -NOTICEABLE_M))
    return {
        "better": better,
        "worse": worse,
        "unchanged": ~better & ~worse,
        "fixed": fixed,
        "broken": broken,
    }


def score(
    labels: pd.DataFrame, before: pd.DataFrame, pins: pd.DataFrame, radius_m: float
) -> pd.DataFrame:
    """Add verdicts and movement to `pins`. Where one has no position, the before pin stays.

    The three tables have the same venues in the same order, and pins have `lat` and `lon`.
    """
    pins = pins.assign(lat=pins.lat.fillna(before.lat), lon=pins.lon.fillna(before.lon))
    shapes = labels.venue.to_numpy(), labels.block.to_numpy()
    was, now = (
        judge(*shapes, p.lat.to_numpy(), p.lon.to_numpy(), radius_m) for p in (before, pins)
    )
    return pins.assign(**vars(now), accurate=now.accurate, **movement(was, now))
