"""Each venue's positions are modelled as a mixture of a few spots, fitted by EM.

A spot is a row of (share, x, y, x spread, y spread). Around it, fixes fall as `scatter.py` has
learned: in a Gaussian mixture of many widths, which is looked up in a table by accuracy bin and by
distance in spreads along each axis.
"""

import numpy as np

from workbench.arrays import Floats, Ints
from workbench.jit import approximate, kernel

SHARE, CENTRE, SPREAD = 0, 1, 3
DENSITY, PRECISION = 0, 1
TABLE_BINS, BINS_PER_E_FOLD = 128, 18
FAINT_TAIL = 1e-5

_MOST_SPOTS = 8
_SEEDS = 12
_EM_ROUNDS = 8
_PRIOR_CHECKINS = 4  # a spot's spread starts from this many check-ins of the typical spread


@kernel
def fit_spots(
    xy: Floats, accuracy_bin: Ints, offsets: Ints, scatter_table: Floats, typical_m: Floats
) -> tuple[Floats, Ints]:
    """Return the spots of the venues whose rows begin at `offsets`, and how many each venue has.

    Spots are added one at a time, each followed by a few rounds of expectation-maximisation (EM),
    for as long as the new one pays for its five parameters. A venue costs about a hundred look-ups
    in the table per check-in.
    """
    venues = len(offsets) - 1
    spots, counts, used = np.zeros((venues * _MOST_SPOTS, 5)), np.zeros(venues, np.int64), 0
    for venue in range(venues):
        rows = slice(offsets[venue], offsets[venue + 1])
        counts[venue] = _fit_venue(
            xy[rows], accuracy_bin[rows], scatter_table, typical_m, spots[used:]
        )
        used += counts[venue]
    return spots[:used].copy(), counts


@kernel
def densities(
    xy: Floats,
    accuracy_bin: Ints,
    row: Ints,
    venue: Ints,
    spots: Floats,
    offsets: Ints,
    scatter_table: Floats,
) -> Floats:
    """Return the density per square metre for each pair of a row and a venue.

    It is the sum over the venue's spots, so a pair costs one look-up per spot.
    """
    result = np.zeros(len(row))
    for pair, fix in enumerate(row):
        for spot in range(offsets[venue[pair]], offsets[venue[pair] + 1]):
            result[pair] += _look_up(
                xy[fix, 0], xy[fix, 1], accuracy_bin[fix], spots, spot, scatter_table
            )[0]
    return result


@kernel
def count_in_bins(
    xy: Floats, accuracy_bin: Ints, venue: Ints, spots: Floats, offsets: Ints, scatter_table: Floats
) -> Floats:
    """Count the fixes in each bin of the scatter table, from which the scatter is fitted again.

    A fix is shared among its venue's spots in proportion to their densities. It costs two look-ups
    per spot.
    """
    counts = np.zeros(scatter_table.shape[:3])
    totals = densities(xy, accuracy_bin, np.arange(len(xy)), venue, spots, offsets, scatter_table)
    for row in range(len(xy)):
        for spot in range(offsets[venue[row]], offsets[venue[row] + 1]):
            density, x_bin, y_bin = _look_up(
                xy[row, 0], xy[row, 1], accuracy_bin[row], spots, spot, scatter_table
            )
            counts[accuracy_bin[row], x_bin, y_bin] += density / totals[row]
    return counts


@approximate
def _look_up(
    x: float, y: float, accuracy_bin: int, spots: Floats, spot: int, scatter_table: Floats
) -> tuple[float, int, int]:
    """Return one spot's part of the density at a fix, and the table's two bins for that fix."""
    x_spreads = abs(x - spots[spot, CENTRE]) / spots[spot, SPREAD]
    y_spreads = abs(y - spots[spot, CENTRE + 1]) / spots[spot, SPREAD + 1]
    x_bin = min(int(np.log(np.float32(1 + x_spreads)) * BINS_PER_E_FOLD), TABLE_BINS - 1)
    y_bin = min(int(np.log(np.float32(1 + y_spreads)) * BINS_PER_E_FOLD), TABLE_BINS - 1)
    density = scatter_table[accuracy_bin, x_bin, y_bin, DENSITY]
    if max(x_bin, y_bin) == TABLE_BINS - 1:  # off the table, nearer must still be likelier
        density = FAINT_TAIL * (x_spreads * x_spreads + y_spreads * y_spreads) ** -1.5
    return (
        density * spots[spot, SHARE] / (spots[spot, SPREAD] * spots[spot, SPREAD + 1]),
        x_bin,
        y_bin,
    )


@approximate
def _fit_venue(
    xy: Floats, accuracy_bin: Ints, scatter_table: Floats, typical_m: Floats, spots: Floats
) -> int:
    """Write one venue's spots at the top of `spots`, and return how many there are.

    It stops adding spots when the Bayesian information criterion (BIC) no longer improves.
    """
    trial, density = np.zeros((_MOST_SPOTS, 5)), np.full(len(xy), 1e-300)
    best, penalty = -np.inf, 2.5 * np.log(len(xy) + 1)
    for count in range(1, _MOST_SPOTS + 1):
        _start_spot(xy, accuracy_bin, scatter_table, typical_m, density, trial[:count])
        for _ in range(_EM_ROUNDS):
            _em_round(xy, accuracy_bin, scatter_table, typical_m, density, trial[:count])
        likelihood = 0.0
        for value in density:
            likelihood += np.log(value)
        if likelihood < best + penalty:
            return count - 1
        best = likelihood
        for spot, field in np.ndindex(count, 5):
            spots[spot, field] = trial[spot, field]
    return _MOST_SPOTS


@approximate
def _start_spot(
    xy: Floats,
    accuracy_bin: Ints,
    scatter_table: Floats,
    typical_m: Floats,
    density: Floats,
    spots: Floats,
) -> None:
    """Start the last spot at whichever of a few seeds raises the likelihood most.

    The fixes are cut into batches, and each batch's seed is the fix that is worst explained so far.
    """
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
            added = _look_up(xy[row, 0], xy[row, 1], accuracy_bin[row], spots, new, scatter_table)[
                0
            ]
            if added > 0.01 * density[row]:
                gain += np.log(1 + added / density[row])
        if gain > best:
            best, chosen = gain, seed
    spots[new, CENTRE], spots[new, CENTRE + 1] = xy[chosen, 0], xy[chosen, 1]


@approximate
def _em_round(
    xy: Floats,
    accuracy_bin: Ints,
    scatter_table: Floats,
    typical_m: Floats,
    density: Floats,
    spots: Floats,
) -> None:
    """Run one round of EM, and leave in `density` each fix's density before the round."""
    spot_density, precisions = np.zeros(len(spots)), np.zeros((len(spots), 2))
    members, moments = np.full(len(spots), 1e-9), np.zeros((len(spots), 2, 3))
    for row in range(len(xy)):
        total = 0.0
        for spot in range(len(spots)):
            spot_density[spot], x_bin, y_bin = _look_up(
                xy[row, 0], xy[row, 1], accuracy_bin[row], spots, spot, scatter_table
            )
            total += spot_density[spot]
            for axis in range(2):
                precisions[spot, axis] = scatter_table[
                    accuracy_bin[row], x_bin, y_bin, PRECISION + axis
                ]
        density[row] = total
        for spot in range(len(spots)):
            members[spot] += spot_density[spot] / total
            for axis in range(2):
                weight = spot_density[spot] / total * precisions[spot, axis]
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
