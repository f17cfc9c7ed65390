"""The accuracy rule, and what it says about a pin that moves."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely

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


def is_accurate(venues: Shapes, blocks: Shapes, lat: Floats, lon: Floats, radius_m: float) -> Bools:
    """The `accurate` of `judge` for a row of pins per label, without measuring most distances.

    A pin that is well within the radius of one point of the venue is within that of the venue.
    """
    same_block = geo.covers(blocks[:, None], lat, lon)
    inner = shapely.bounds(shapely.point_on_surface(venues))
    offset_m = geo.to_metres(lat, lon, inner[:, 1, None], inner[:, 0, None])
    is_near = np.linalg.norm(offset_m, axis=-1) < 0.99 * radius_m
    undecided = same_block & ~is_near
    distance_m = geo.distance_to_shapes_m(venues, np.where(undecided, lat, np.nan), lon)
    accurate: Bools = same_block & (is_near | (distance_m <= radius_m))
    return accurate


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
    return score_each(labels, before, [pins], radius_m)[0]


def score_each(
    labels: pd.DataFrame, before: pd.DataFrame, tables: list[pd.DataFrame], radius_m: float
) -> list[pd.DataFrame]:
    """Do what `score` does for several tables of pins, in one pass over the shapes."""

    def coordinates(axis: str) -> Floats:
        columns = np.column_stack(
            [pins[axis].to_numpy(float, na_value=np.nan) for pins in (before, *tables)]
        )
        return np.where(np.isnan(columns), columns[:, :1], columns)

    lat, lon = coordinates("lat"), coordinates("lon")
    verdicts = vars(judge(labels.venue.to_numpy(), labels.block.to_numpy(), lat, lon, radius_m))
    was, *others = (Verdicts(*(v[:, n] for v in verdicts.values())) for n in range(lat.shape[1]))
    scored = []
    for n, (pins, now) in enumerate(zip(tables, others, strict=True), 1):
        columns = dict(pins.items()) | {"lat": lat[:, n], "lon": lon[:, n]}
        columns |= {**vars(now), "accurate": now.accurate, **movement(was, now)}
        scored.append(pd.DataFrame(columns, pins.index))
    return scored
