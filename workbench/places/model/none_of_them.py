"""A check-in may be at a venue that the model does not know, or at no venue at all.

Such check-ins are one more class in Bayes' rule. Their density is their share of all check-ins
times a background that follows the known venues, only far more broadly. The background falls with
the square of the distance and a venue's density with the cube, so far from every venue it wins.
"""

import numpy as np
from scipy.spatial import KDTree

from workbench.arrays import Floats
from workbench.places.model.histogram import cell_keys
from workbench.places.model.mixtures import CENTRE, SPREAD
from workbench.places.model.position import PositionFactor

_LEAST_SHARE, _MOST_SHARE = 0.03, 0.2
_NEIGHBOURS = 8
_NARROWEST_SPREADS = 5
_CELL_SPREADS = 4
_PRIOR_CHECKINS = 100
_EM_ROUNDS = 15


def chance_unknown(position: PositionFactor, xy: Floats, known_density: Floats) -> Floats:
    """Return each check-in's probability of being at no known venue, judging each alone.

    `known_density` is the sum of the known venues' scores for the check-in, per square metre.
    """
    share = _expected_share(position)
    unknown = share * _background(position, xy)
    chance: Floats = unknown / (unknown + (1 - share) * known_density)
    return chance


def learn_chance_unknown(position: PositionFactor, xy: Floats, known_density: Floats) -> Floats:
    """Do as `chance_unknown`, but learn from these check-ins how many are unknown, and where.

    An unknown venue shows as a crowd of check-ins that the known ones explain badly. So besides
    the background there is a density for each cell of a coarse grid, and expectation-maximisation
    fits both. A check-in is left out of its own cell's count, or every stray would be a crowd.
    """
    expected, background = _expected_share(position), _background(position, xy)
    cell_m = _CELL_SPREADS * position.spread_m
    _, cell, sizes = np.unique(cell_keys(xy, cell_m), return_inverse=True, return_counts=True)
    total = len(xy) + _PRIOR_CHECKINS
    unknown = expected * background
    chance = unknown / (unknown + (1 - expected) * known_density)
    in_crowd = chance / 2
    for _ in range(_EM_ROUNDS):
        scattered_share = ((chance - in_crowd).sum() + _PRIOR_CHECKINS * expected) / total
        known_share = 1 - scattered_share - in_crowd.sum() / total
        others = np.maximum(np.bincount(cell, chance)[cell] - chance, 0)
        # A cell that is mostly a known venue's counts for little, or it would take its strays.
        crowd_share = others / max(chance.sum(), 1) * others / sizes[cell]
        crowd = crowd_share * in_crowd.sum() / total / cell_m.prod()
        unknown = scattered_share * background + crowd
        whole = unknown + known_share * known_density
        chance, in_crowd = unknown / whole, crowd / whole
    return np.asarray(chance)


def _expected_share(position: PositionFactor) -> float:
    """Return the share of check-ins that are expected at unknown venues.

    It is the share of the training check-ins that were their venue's only one (Good and Turing's
    estimate), within bounds: training check-ins all have a venue, and those to rank need not.
    """
    counts = position.counts
    return float(np.clip(np.sum(counts == 1) / max(counts.sum(), 1), _LEAST_SHARE, _MOST_SHARE))


def _background(position: PositionFactor, xy: Floats) -> Floats:
    """Estimate the density of venues at each point, from the distance to the eighth nearest."""
    centres = position.main_spots()[:, CENTRE:SPREAD] / position.spread_m
    neighbours = min(_NEIGHBOURS, len(centres))
    radius = KDTree(centres).query(xy / position.spread_m, [neighbours])[0][:, 0]
    area_m2 = np.pi * (radius**2 + _NARROWEST_SPREADS**2) * position.spread_m.prod()
    return np.asarray(neighbours / len(centres) / area_m2)
