"""Describing one venue's candidate points in numbers.

Shares are of the venue's votes. Means of vagueness are drawn towards 0 by one vote, so that a spot
with two check-ins does not look remarkable.
"""

from typing import NamedTuple

import numpy as np

from workbench.arrays import Floats, Ints
from workbench.jit import approximate
from workbench.pins.candidates.modes import (
    SHARE,
    TIGHTNESS,
    VAGUENESS,
    Fixes,
    X,
    Y,
    closeness,
)

_TINY = 1e-30


class Setting(NamedTuple):
    """Where each of some points lies on the map."""

    block: Ints
    street_m: Floats
    indoors_m: Floats
    """Distance from the nearest wall, negative outdoors."""


class _Support(NamedTuple):
    support: float
    """The share of fixes that could have been made here, each by its own accuracy."""
    support_of_best: float
    likelihood_of_best: float
    vague_support_of_best: float
    vagueness: float
    pull_m: float
    """How far mean shift would move the point."""


class _Block(NamedTuple):
    block_share: float
    block_share_of_best: float
    block_share_of_support: float
    block_vagueness: float
    share_within_20_m: float
    share_within_50_m: float


class _Mode(NamedTuple):
    distance_m: float
    share: float
    vagueness: float
    tightness: float
    same_block: float
    street_m: float
    indoors_m: float


_OWN = ("street_m", "indoors_m", "block_modes_share", "log_voters", "venue_vagueness")
FEATURES = (
    *_Support._fields,
    *_Block._fields,
    *(f"{which}_{name}" for which in ("mode", "rival") for name in _Mode._fields),
    *_OWN,
)
_COUNT = len(FEATURES)
_OF_BEST = tuple(n for n, name in enumerate(FEATURES) if name.endswith("_of_best"))


@approximate
def describe(
    xy: Floats, at: Setting, modes: Floats, modes_at: Setting, fixes: Fixes, fix_blocks: Ints
) -> Floats:
    """A row of `FEATURES` per point. The first is the before pin, which no other row depends on."""
    table = np.empty((len(xy), _COUNT))
    for n in range(len(xy)):
        x, y, block = xy[n, 0], xy[n, 1], at.block[n]
        nearest, modes_share = 0, 0.0
        for m in range(len(modes)):
            apart_m = _apart_m(modes, m, x, y)
            nearest = m if apart_m < _apart_m(modes, nearest, x, y) else nearest
            modes_share += modes[m, SHARE] * (modes_at.block[m] == block and apart_m < 70)
        rival = min(1, len(modes) - 1) if nearest == 0 else 0

        row = (
            _support(fixes, x, y)[:]
            + _block(fixes, fix_blocks, x, y, block)[:]
            + _mode(modes, modes_at, nearest, x, y, block)[:]
            + _mode(modes, modes_at, rival, x, y, block)[:]
            + (at.street_m[n], at.indoors_m[n], modes_share)
            + (np.log(fixes.voters), fixes.usual_vagueness)
        )
        for column in range(_COUNT):
            table[n, column] = row[column]
    for column in _OF_BEST:
        best = table[1:, column].max() + _TINY
        for n in range(len(xy)):
            table[n, column] = min(table[n, column] / best, 1.5)
    return table


@approximate
def _support(fixes: Fixes, x: float, y: float) -> _Support:
    support = vague_support = vagueness = likelihood = pull_x = pull_y = 0.0
    for i in range(len(fixes.x)):
        near = closeness(fixes, i, x, y)
        share = fixes.vote[i] * near**2
        support += share
        vague_support += share * (fixes.vagueness[i] > -0.3)
        vagueness += share * fixes.vagueness[i]
        density = share * near * fixes.precision[i]
        likelihood += density
        pull_x += density * (fixes.x[i] - x)
        pull_y += density * (fixes.y[i] - y)
    pull_m = min(np.sqrt(pull_x**2 + pull_y**2) / (likelihood + _TINY), 30.0)
    vagueness /= support + 1 / fixes.voters
    return _Support(support, support, likelihood, vague_support, vagueness, pull_m)


@approximate
def _block(fixes: Fixes, fix_blocks: Ints, x: float, y: float, block: int) -> _Block:
    share = vagueness = support = own_support = within_20_m = within_50_m = 0.0
    for i in range(len(fixes.x)):
        squared_m = (fixes.x[i] - x) ** 2 + (fixes.y[i] - y) ** 2
        nearby = fixes.vote[i] / (1 + squared_m / (2 * 50**2)) ** 2
        fits, same = fixes.vote[i] * closeness(fixes, i, x, y) ** 2, fix_blocks[i] == block
        within_20_m += fixes.vote[i] / (1 + squared_m / (2 * 20**2)) ** 2
        within_50_m += nearby
        share += nearby * same
        vagueness += nearby * same * fixes.vagueness[i]
        support += fits
        own_support += fits * same
    vagueness /= share + 1 / fixes.voters
    return _Block(
        share, share, own_support / (support + _TINY), vagueness, within_20_m, within_50_m
    )


@approximate
def _mode(modes: Floats, at: Setting, m: int, x: float, y: float, block: int) -> _Mode:
    return _Mode(
        min(_apart_m(modes, m, x, y), 120.0),
        modes[m, SHARE],
        modes[m, VAGUENESS],
        modes[m, TIGHTNESS],
        1.0 if at.block[m] == block else 0.0,
        at.street_m[m],
        at.indoors_m[m],
    )


@approximate
def _apart_m(modes: Floats, m: int, x: float, y: float) -> float:
    return float(np.sqrt((modes[m, X] - x) ** 2 + (modes[m, Y] - y) ** 2))
