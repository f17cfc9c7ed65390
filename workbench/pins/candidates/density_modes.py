"""A venue's check-ins gather at a few points, which are the modes of their density.

A fix, which is a check-in's reported position, is taken to lie around its mode in a Student
distribution whose width follows its reported accuracy. So a stray fix moves a mode little, and a
vague one says little. Mean shift from a handful of seeds finds the modes. A few rounds of
expectation-maximisation (EM) then share the votes out among them and a background. The cost is a
constant number of passes over the check-ins.
"""

from typing import NamedTuple

import numpy as np

from workbench.arrays import Floats, Ints
from workbench.checkins import GOOD_ACCURACY_M
from workbench.jit import approximate, kernel

MAX_MODES = 4
X, Y, SHARE, VAGUENESS, TIGHTNESS = range(5)
"""These are the columns of a venue's modes.

`SHARE` is a mode's share of the votes. `VAGUENESS` is the mean vagueness of its fixes, and
`TIGHTNESS` is their mean `closeness` to it.
"""

_SEEDS = 20
_MEAN_SHIFT_STEPS = 6
_EM_ROUNDS = 8
_SAME_MODE_M = 9.0
_BACKGROUND_M2 = 3e5
_UNKNOWN_ACCURACY_M = 15.0
_VENUE_SPREAD_M = 10.5  # how far apart even perfect fixes at one mode are


class WeightedFixes(NamedTuple):
    """These arrays hold one venue's check-ins, with how much each counts."""

    x: Floats
    y: Floats
    vote: Floats
    """Each fix has this share of the venue's votes. The shares sum to one."""
    precision: Floats
    """This is one over the squared width of the fix's distribution, in metres."""
    vagueness: Floats
    """This is the log of the accuracy, less the venue's usual one. It is higher indoors."""
    usual_vagueness: float
    voters: float


@approximate
def weigh_fixes(xy: Floats, accuracy_m: Floats, vote: Floats) -> WeightedFixes:
    """Work out each fix's weights from its accuracy and its part of its user's vote."""
    accuracy_m = np.where(np.isnan(accuracy_m), _UNKNOWN_ACCURACY_M, accuracy_m)
    precision = 1 / (_VENUE_SPREAD_M**2 + accuracy_m**2)
    vote = np.where(accuracy_m > GOOD_ACCURACY_M, vote / 50, vote)  # most likely a phone mast
    voters, vagueness = vote.sum(), np.log(np.minimum(accuracy_m, 150.0))
    usual = (vote * vagueness).sum() / voters
    x, y = xy[:, 0].copy(), xy[:, 1].copy()
    return WeightedFixes(x, y, vote / voters, precision, vagueness - usual, usual, voters)


@kernel
def user_votes(user: Ints, offsets: Ints) -> Floats:
    """Give each user of a venue one vote, shared equally among their check-ins.

    A check-in without a user has a whole vote. Sorting a venue's rows by user brings each user's
    together, so a venue costs n log n.
    """
    vote = np.ones(len(user))
    for venue in range(len(offsets) - 1):
        order = offsets[venue] + np.argsort(user[offsets[venue] : offsets[venue + 1]])
        first = 0
        for end in range(1, len(order) + 1):
            if end == len(order) or user[order[end]] != user[order[first]]:
                for row in order[first:end]:
                    vote[row] = 1 / (end - first) if user[row] else 1.0
                first = end
    return vote


@approximate
def closeness(fixes: WeightedFixes, fix: int, x: float, y: float) -> float:
    """Return 1 for a fix at the point, and less with the squared distance in the fix's widths."""
    distance_m2 = (fixes.x[fix] - x) ** 2 + (fixes.y[fix] - y) ** 2
    return float(1 / (1 + distance_m2 * fixes.precision[fix]))


@approximate
def find_modes(fixes: WeightedFixes, found: Floats) -> None:
    """Fill in a row of `found` per mode, the largest first. Spare rows are left as they are."""
    peaks = np.empty((min(_SEEDS, len(fixes.x)), 3))
    for seed in range(len(peaks)):
        fix = seed * len(fixes.x) // len(peaks)
        peaks[seed, 0], peaks[seed, 1], peaks[seed, 2] = _mean_shift(
            fixes, fixes.x[fix], fixes.y[fix]
        )

    modes, count = np.zeros((MAX_MODES, 5)), 0
    while count < MAX_MODES and peaks[:, 2].max() > 0:
        best = peaks[:, 2].argmax()
        modes[count, X], modes[count, Y] = peaks[best, 0], peaks[best, 1]
        for peak in peaks:
            if np.hypot(peak[0] - modes[count, X], peak[1] - modes[count, Y]) < _SAME_MODE_M:
                peak[2] = 0
        count += 1

    _assign_votes(fixes, modes[:count])
    for row in range(count):
        largest = modes[:count, SHARE].argmax()
        for column in range(5):
            found[row, column] = modes[largest, column]
        modes[largest, SHARE] = -1


@approximate
def _mean_shift(fixes: WeightedFixes, x: float, y: float) -> tuple[float, float, float]:
    """Move a point uphill to a peak of the density, and return it with the support there."""
    support = 0.0
    for _ in range(_MEAN_SHIFT_STEPS):
        total_weight = weighted_x = weighted_y = support = 0.0
        for fix in range(len(fixes.x)):
            near = closeness(fixes, fix, x, y)
            support += fixes.vote[fix] * near**2 * np.sqrt(fixes.precision[fix])
            weight = fixes.vote[fix] * near**3 * fixes.precision[fix]
            total_weight += weight
            weighted_x += weight * fixes.x[fix]
            weighted_y += weight * fixes.y[fix]
        x, y = weighted_x / total_weight, weighted_y / total_weight
    return x, y, support


@approximate
def _assign_votes(fixes: WeightedFixes, modes: Floats) -> None:
    """Share the fixes' votes among the modes by EM, and fill in each mode's row."""
    count = len(fixes.x)
    modes[:, SHARE] = 1 / len(modes)
    density, total = np.empty((len(modes), count)), np.empty(count)
    for _ in range(_EM_ROUNDS):
        total[:] = 1 / _BACKGROUND_M2
        for mode_index, mode in enumerate(modes):
            x, y, share = mode[X], mode[Y], mode[SHARE]
            for fix in range(count):
                density[mode_index, fix] = (
                    share * fixes.precision[fix] * closeness(fixes, fix, x, y) ** 3
                )
                total[fix] += density[mode_index, fix]
        for mode_index, mode in enumerate(modes):
            x, y = mode[X], mode[Y]
            share = total_weight = 1e-30
            weighted_x = weighted_y = vagueness = tightness = 0.0
            for fix in range(count):
                vote_share = fixes.vote[fix] * density[mode_index, fix] / total[fix]
                near = closeness(fixes, fix, x, y)
                share += vote_share
                vagueness += vote_share * fixes.vagueness[fix]
                tightness += vote_share * near
                total_weight += vote_share * near * fixes.precision[fix]
                weighted_x += vote_share * near * fixes.precision[fix] * (fixes.x[fix] - x)
                weighted_y += vote_share * near * fixes.precision[fix] * (fixes.y[fix] - y)
            mode[X] = x + weighted_x / total_weight
            mode[Y] = y + weighted_y / total_weight
            mode[SHARE] = share
            mode[VAGUENESS] = vagueness / (share + 1 / fixes.voters)
            mode[TIGHTNESS] = tightness / share
