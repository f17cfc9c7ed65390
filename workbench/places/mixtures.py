"""Each venue's positions as a mixture of a few spots, fitted by EM.

A spot is a row of (share, x, y, x spread, y spread). Around it, fixes fall as `scatter.py` has
learned: a Gaussian mixture of many widths, looked up in a table by accuracy class and by distance
in spreads along each axis. Spots are added one at a time for as long as one pays for its five
parameters. A venue costs about a hundred look-ups per check-in.
"""

import numpy as np

from workbench.arrays import Floats, Ints
from workbench.jit import approximate, kernel

SHARE, CENTRE, SPREAD = 0, 1, 3
DENSITY, PULL = 0, 1
TABLE_BINS, BINS_PER_E_FOLD = 128, 18
FAINT_TAIL = 1e-5

_MOST_SPOTS = 8
_SEEDS = 12
_EM_ROUNDS = 8
_PRIOR_CHECKINS = 4  # a spot's spread starts from this many check-ins of the typical spread


@kernel
def fit_spots(
    xy: Floats, grade: Ints, offsets: Ints, table: Floats, typical_m: Floats
) -> tuple[Floats, Ints]:
    """The spots of the venues whose rows begin at `offsets`, and how many each venue has."""
    venues = len(offsets) - 1
    spots, counts, used = np.zeros((venues * _MOST_SPOTS, 5)), np.zeros(venues, np.int64), 0
    for venue in range(venues):
        rows = slice(offsets[venue], offsets[venue + 1])
        counts[venue] = _grow(xy[rows], grade[rows], table, typical_m, spots[used:])
        used += counts[venue]
    return spots[:used].copy(), counts


@kernel
def densities(
    xy: Floats, grade: Ints, row: Ints, venue: Ints, spots: Floats, offsets: Ints, table: Floats
) -> Floats:
    """Per square metre, for each pair of a row and a venue."""
    result = np.zeros(len(row))
    for pair, at in enumerate(row):
        for spot in range(offsets[venue[pair]], offsets[venue[pair] + 1]):
            result[pair] += _look_up(xy[at, 0], xy[at, 1], grade[at], spots, spot, table)[0]
    return result


@kernel
def tally(
    xy: Floats, grade: Ints, venue: Ints, spots: Floats, offsets: Ints, table: Floats
) -> Floats:
    """How many fixes fall in each of the table's bins, each shared among its venue's spots."""
    counts = np.zeros(table.shape[:3])
    totals = densities(xy, grade, np.arange(len(xy)), venue, spots, offsets, table)
    for row in range(len(xy)):
        for spot in range(offsets[venue[row]], offsets[venue[row] + 1]):
            density, i, j = _look_up(xy[row, 0], xy[row, 1], grade[row], spots, spot, table)
            counts[grade[row], i, j] += density / totals[row]
    return counts


@approximate
def _look_up(
    x: float, y: float, grade: int, spots: Floats, spot: int, table: Floats
) -> tuple[float, int, int]:
    """One spot's part of the density at a fix, and the table's bin for that fix."""
    u = abs(x - spots[spot, CENTRE]) / spots[spot, SPREAD]
    v = abs(y - spots[spot, CENTRE + 1]) / spots[spot, SPREAD + 1]
    i = min(int(np.log(np.float32(1 + u)) * BINS_PER_E_FOLD), TABLE_BINS - 1)
    j = min(int(np.log(np.float32(1 + v)) * BINS_PER_E_FOLD), TABLE_BINS - 1)
    density = table[grade, i, j, DENSITY]
    if max(i, j) == TABLE_BINS - 1:  # off the table, nearer must still be likelier
        density = FAINT_TAIL * (u * u + v * v) ** -1.5
    return density * spots[spot, SHARE] / (spots[spot, SPREAD] * spots[spot, SPREAD + 1]), i, j


@approximate
def _grow(xy: Floats, grade: Ints, table: Floats, typical_m: Floats, spots: Floats) -> int:
    """Write one venue's spots at the top of `spots`, and count them. BIC says when to stop."""
    trial, density = np.zeros((_MOST_SPOTS, 5)), np.full(len(xy), 1e-300)
    best, price = -np.inf, 2.5 * np.log(len(xy) + 1)
    for count in range(1, _MOST_SPOTS + 1):
        _seed(xy, grade, table, typical_m, density, trial[:count])
        for _ in range(_EM_ROUNDS):
            _improve(xy, grade, table, typical_m, density, trial[:count])
        likelihood = 0.0
        for value in density:
            likelihood += np.log(value)
        if likelihood < best + price:
            return count - 1
        best = likelihood
        for spot, field in np.ndindex(count, 5):
            spots[spot, field] = trial[spot, field]
    return _MOST_SPOTS


@approximate
def _seed(
    xy: Floats, grade: Ints, table: Floats, typical_m: Floats, density: Floats, spots: Floats
) -> None:
    """Start the last spot at the most useful of a few fixes: the worst explained of each batch."""
    new, seeds, best, chosen = len(spots) - 1, min(_SEEDS, len(xy)), -np.inf, 0
    spots[new, SHARE] = 0.1
    spots[new, SPREAD], spots[new, SPREAD + 1] = typical_m[0], typical_m[1]
    for batch in range(seeds):
        # The batches grow, so the seeds range from ordinary fixes to the oddest.
        seed = max(len(xy) * batch**3 // seeds**3, batch)
        for row in range(seed, len(xy) * (batch + 1) ** 3 // seeds**3):
            seed = row if density[row] < density[seed] else seed
        spots[new, CENTRE], spots[new, CENTRE + 1] = xy[seed, 0], xy[seed, 1]
        gain = 0.0
        for row in range(len(xy)):
            added = _look_up(xy[row, 0], xy[row, 1], grade[row], spots, new, table)[0]
            if added > 0.01 * density[row]:
                gain += np.log(1 + added / density[row])
        if gain > best:
            best, chosen = gain, seed
    spots[new, CENTRE], spots[new, CENTRE + 1] = xy[chosen, 0], xy[chosen, 1]


@approximate
def _improve(
    xy: Floats, grade: Ints, table: Floats, typical_m: Floats, density: Floats, spots: Floats
) -> None:
    """One round of EM. It leaves in `density` that of each fix before the round."""
    parts, pulls = np.zeros(len(spots)), np.zeros((len(spots), 2))
    members, moments = np.full(len(spots), 1e-9), np.zeros((len(spots), 2, 3))
    for row in range(len(xy)):
        total = 0.0
        for spot in range(len(spots)):
            parts[spot], i, j = _look_up(xy[row, 0], xy[row, 1], grade[row], spots, spot, table)
            total += parts[spot]
            for axis in range(2):
                pulls[spot, axis] = table[grade[row], i, j, PULL + axis]
        density[row] = total
        for spot in range(len(spots)):
            members[spot] += parts[spot] / total
            for axis in range(2):
                weight = parts[spot] / total * pulls[spot, axis]
                offset_m = xy[row, axis] - spots[spot, CENTRE + axis]
                moments[spot, axis, 0] += weight
                moments[spot, axis, 1] += weight * offset_m
                moments[spot, axis, 2] += weight * offset_m**2
    for spot, axis in np.ndindex(len(spots), 2):
        shift_m = moments[spot, axis, 1] / (moments[spot, axis, 0] + 1e-12)
        squares = moments[spot, axis, 2] - shift_m * moments[spot, axis, 1]
        squares += _PRIOR_CHECKINS * typical_m[axis] ** 2
        spots[spot, SHARE] = members[spot] / len(xy)
        spots[spot, CENTRE + axis] += shift_m
        spots[spot, SPREAD + axis] = np.sqrt(squares / (members[spot] + _PRIOR_CHECKINS))
