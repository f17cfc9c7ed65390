"""Each of a venue's candidate points is described by the numbers in `FEATURES`.

Runs store these features by name, so the names must not change. A share is a share of the venue's
votes. A feature that ends in `_of_best` is divided by its highest value among the venue's
candidates. Means of vagueness are drawn towards 0 by one vote, so that a point with two check-ins
does not look remarkable.
"""

from typing import NamedTuple

import numpy as np

from workbench.arrays import Floats, Ints
from workbench.jit import approximate
from workbench.pins.candidates.density_modes import (
    SHARE,
    TIGHTNESS,
    VAGUENESS,
    WeightedFixes,
    X,
    Y,
    closeness,
)

_TINY = 1e-30


class MapContext(NamedTuple):
    """These arrays say where each of some points lies on the map."""

    block: Ints
    street_m: Floats
    indoors_m: Floats
    """This is the distance from the nearest wall. It is negative outdoors."""


class _SupportFeatures(NamedTuple):
    """These features say how well the fixes fit a point."""

    support: float
    """This share of the fixes could have been made here, each judged by its accuracy."""
    support_of_best: float
    likelihood_of_best: float
    vague_support_of_best: float
    vagueness: float
    pull_m: float
    """Mean shift would move the point this far."""


class _BlockFeatures(NamedTuple):
    """These features say how many of the votes lie near a point, and on its block."""

    block_share: float
    block_share_of_best: float
    block_share_of_support: float
    block_vagueness: float
    share_within_20_m: float
    share_within_50_m: float


class _ModeFeatures(NamedTuple):
    """These features describe one mode as seen from a point.

    They are given twice: for the nearest mode, and for its rival, which is the largest other one.
    """

    distance_m: float
    share: float
    vagueness: float
    tightness: float
    same_block: float
    street_m: float
    indoors_m: float


_OTHER_FEATURES = ("street_m", "indoors_m", "block_modes_share", "log_voters", "venue_vagueness")
FEATURES = (
    *_SupportFeatures._fields,
    *_BlockFeatures._fields,
    *(f"{which}_{name}" for which in ("mode", "rival") for name in _ModeFeatures._fields),
    *_OTHER_FEATURES,
)
_FEATURE_COUNT = len(FEATURES)
_RELATIVE_COLUMNS = tuple(n for n, name in enumerate(FEATURES) if name.endswith("_of_best"))


@approximate
def describe(
    xy: Floats,
    context: MapContext,
    modes: Floats,
    mode_context: MapContext,
    fixes: WeightedFixes,
    fix_blocks: Ints,
) -> Floats:
    """Return a row of `FEATURES` for each point.

    The first point is the before pin, which no other row depends on. Each point costs two passes
    over the venue's fixes.
    """
    table = np.empty((len(xy), _FEATURE_COUNT))
    for point in range(len(xy)):
        x, y, block = xy[point, 0], xy[point, 1], context.block[point]
        nearest, modes_share = 0, 0.0
        for mode in range(len(modes)):
            distance_m = _distance_to_mode_m(modes, mode, x, y)
            nearest = mode if distance_m < _distance_to_mode_m(modes, nearest, x, y) else nearest
            is_near_on_block = mode_context.block[mode] == block and distance_m < 70
            modes_share += modes[mode, SHARE] * is_near_on_block
        rival = min(1, len(modes) - 1) if nearest == 0 else 0

        row = (
            _support_features(fixes, x, y)[:]
            + _block_features(fixes, fix_blocks, x, y, block)[:]
            + _mode_features(modes, mode_context, nearest, x, y, block)[:]
            + _mode_features(modes, mode_context, rival, x, y, block)[:]
            + (context.street_m[point], context.indoors_m[point], modes_share)
            + (np.log(fixes.voters), fixes.usual_vagueness)
        )
        for column in range(_FEATURE_COUNT):
            table[point, column] = row[column]
    for column in _RELATIVE_COLUMNS:
        best = table[1:, column].max() + _TINY
        for point in range(len(xy)):
            table[point, column] = min(table[point, column] / best, 1.5)
    return table


@approximate
def _support_features(fixes: WeightedFixes, x: float, y: float) -> _SupportFeatures:
    support = vague_support = vagueness = likelihood = pull_x = pull_y = 0.0
    for fix in range(len(fixes.x)):
        near = closeness(fixes, fix, x, y)
        share = fixes.vote[fix] * near**2
        support += share
        vague_support += share * (fixes.vagueness[fix] > -0.3)
        vagueness += share * fixes.vagueness[fix]
        density = share * near * fixes.precision[fix]
        likelihood += density
        pull_x += density * (fixes.x[fix] - x)
        pull_y += density * (fixes.y[fix] - y)
    pull_m = min(np.sqrt(pull_x**2 + pull_y**2) / (likelihood + _TINY), 30.0)
    vagueness /= support + 1 / fixes.voters
    return _SupportFeatures(support, support, likelihood, vague_support, vagueness, pull_m)


@approximate
def _block_features(
    fixes: WeightedFixes, fix_blocks: Ints, x: float, y: float, block: int
) -> _BlockFeatures:
    share = vagueness = support = block_support = within_20_m = within_50_m = 0.0
    for fix in range(len(fixes.x)):
        distance_m2 = (fixes.x[fix] - x) ** 2 + (fixes.y[fix] - y) ** 2
        nearby = fixes.vote[fix] / (1 + distance_m2 / (2 * 50**2)) ** 2
        fix_support = fixes.vote[fix] * closeness(fixes, fix, x, y) ** 2
        is_same_block = fix_blocks[fix] == block
        within_20_m += fixes.vote[fix] / (1 + distance_m2 / (2 * 20**2)) ** 2
        within_50_m += nearby
        share += nearby * is_same_block
        vagueness += nearby * is_same_block * fixes.vagueness[fix]
        support += fix_support
        block_support += fix_support * is_same_block
    vagueness /= share + 1 / fixes.voters
    return _BlockFeatures(
        share, share, block_support / (support + _TINY), vagueness, within_20_m, within_50_m
    )


@approximate
def _mode_features(
    modes: Floats, context: MapContext, mode: int, x: float, y: float, block: int
) -> _ModeFeatures:
    return _ModeFeatures(
        min(_distance_to_mode_m(modes, mode, x, y), 120.0),
        modes[mode, SHARE],
        modes[mode, VAGUENESS],
        modes[mode, TIGHTNESS],
        1.0 if context.block[mode] == block else 0.0,
        context.street_m[mode],
        context.indoors_m[mode],
    )


@approximate
def _distance_to_mode_m(modes: Floats, mode: int, x: float, y: float) -> float:
    return float(np.sqrt((modes[mode, X] - x) ** 2 + (modes[mode, Y] - y) ** 2))
