"""The few spots that a venue's check-ins gather at, and what kind of check-in each spot has.

A fix is taken to lie about its spot in a Student distribution whose width follows its reported
accuracy, so a stray fix pulls little and a vague one says little. Mean shift from a handful of
seeds finds the spots; a few rounds of expectation-maximisation then share the votes out among them
and a background. The cost is a constant number of passes over the check-ins.
"""

from typing import NamedTuple

import numpy as np

from workbench.arrays import Floats, Ints
from workbench.data.checkins import GOOD_ACCURACY_M
from workbench.jit import approximate, kernel

MODES = 4
X, Y, SHARE, VAGUENESS, TIGHTNESS = range(5)
"""The columns of a venue's modes."""

_SEEDS = 20
_SHIFTS = 6
_ROUNDS = 8
_SAME_MODE_M = 9.0
_BACKGROUND_M2 = 3e5
_UNKNOWN_ACCURACY_M = 15.0
_PREMISES_M = 10.5  # how far apart even perfect fixes at one spot are


class Fixes(NamedTuple):
    """One venue's check-ins."""

    x: Floats
    y: Floats
    vote: Floats
    """Sums to one."""
    precision: Floats
    """One over the squared width of the fix's distribution, in metres."""
    vagueness: Floats
    """Log accuracy, less the venue's usual. Indoor fixes are vaguer than those in the street."""
    usual_vagueness: float
    voters: float


@approximate
def weigh(xy: Floats, accuracy_m: Floats, vote: Floats) -> Fixes:
    accuracy_m = np.where(np.isnan(accuracy_m), _UNKNOWN_ACCURACY_M, accuracy_m)
    precision = 1 / (_PREMISES_M**2 + accuracy_m**2)
    vote = np.where(accuracy_m > GOOD_ACCURACY_M, vote / 50, vote)  # most likely a phone mast
    voters, vagueness = vote.sum(), np.log(np.minimum(accuracy_m, 150.0))
    usual = (vote * vagueness).sum() / voters
    x, y = xy[:, 0].copy(), xy[:, 1].copy()
    return Fixes(x, y, vote / voters, precision, vagueness - usual, usual, voters)


@kernel
def votes(user: Ints, offsets: Ints) -> Floats:
    """One vote for each user of a venue, shared among their check-ins, and one for each without."""
    vote = np.ones(len(user))
    for venue in range(len(offsets) - 1):
        order = offsets[venue] + np.argsort(user[offsets[venue] : offsets[venue + 1]])
        first = 0
        for i in range(1, len(order) + 1):
            if i == len(order) or user[order[i]] != user[order[first]]:
                for row in order[first:i]:
                    vote[row] = 1 / (i - first) if user[row] else 1.0
                first = i
    return vote


@approximate
def closeness(fixes: Fixes, i: int, x: float, y: float) -> float:
    """From 1 for a fix on the spot, falling with the square of the distance in its own widths."""
    return float(1 / (1 + ((fixes.x[i] - x) ** 2 + (fixes.y[i] - y) ** 2) * fixes.precision[i]))


@approximate
def find_modes(fixes: Fixes, found: Floats) -> None:
    """Fill a row of `found` per mode, the largest first. There may be fewer than `MODES`."""
    peaks = np.empty((min(_SEEDS, len(fixes.x)), 3))
    for seed in range(len(peaks)):
        i = seed * len(fixes.x) // len(peaks)
        peaks[seed, 0], peaks[seed, 1], peaks[seed, 2] = _climb(fixes, fixes.x[i], fixes.y[i])

    modes, count = np.zeros((MODES, 5)), 0
    while count < MODES and peaks[:, 2].max() > 0:
        best = peaks[:, 2].argmax()
        modes[count, X], modes[count, Y] = peaks[best, 0], peaks[best, 1]
        for peak in peaks:
            if np.hypot(peak[0] - modes[count, X], peak[1] - modes[count, Y]) < _SAME_MODE_M:
                peak[2] = 0
        count += 1

    _share_out(fixes, modes[:count])
    for row in range(count):
        largest = modes[:count, SHARE].argmax()
        for column in range(5):
            found[row, column] = modes[largest, column]
        modes[largest, SHARE] = -1


@approximate
def _climb(fixes: Fixes, x: float, y: float) -> tuple[float, float, float]:
    support = 0.0
    for _ in range(_SHIFTS):
        pull = pull_x = pull_y = support = 0.0
        for i in range(len(fixes.x)):
            near = closeness(fixes, i, x, y)
            support += fixes.vote[i] * near**2 * np.sqrt(fixes.precision[i])
            weight = fixes.vote[i] * near**3 * fixes.precision[i]
            pull += weight
            pull_x += weight * fixes.x[i]
            pull_y += weight * fixes.y[i]
        x, y = pull_x / pull, pull_y / pull
    return x, y, support


@approximate
def _share_out(fixes: Fixes, modes: Floats) -> None:
    count = len(fixes.x)
    modes[:, SHARE] = 1 / len(modes)
    density, total = np.empty((len(modes), count)), np.empty(count)
    for _ in range(_ROUNDS):
        total[:] = 1 / _BACKGROUND_M2
        for m, mode in enumerate(modes):
            x, y, share = mode[X], mode[Y], mode[SHARE]
            for i in range(count):
                density[m, i] = share * fixes.precision[i] * closeness(fixes, i, x, y) ** 3
                total[i] += density[m, i]
        for m, mode in enumerate(modes):
            x, y = mode[X], mode[Y]
            share = pull = 1e-30
            pull_x = pull_y = vagueness = tightness = 0.0
            for i in range(count):
                own, near = fixes.vote[i] * density[m, i] / total[i], closeness(fixes, i, x, y)
                share += own
                vagueness += own * fixes.vagueness[i]
                tightness += own * near
                pull += own * near * fixes.precision[i]
                pull_x += own * near * fixes.precision[i] * (fixes.x[i] - x)
                pull_y += own * near * fixes.precision[i] * (fixes.y[i] - y)
            mode[X], mode[Y], mode[SHARE] = x + pull_x / pull, y + pull_y / pull, share
            mode[VAGUENESS] = vagueness / (share + 1 / fixes.voters)
            mode[TIGHTNESS] = tightness / share
