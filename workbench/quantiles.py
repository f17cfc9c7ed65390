"""Quantiles of many short runs of an array at once.

Each is found by quickselect, in time that is linear in the run's length. The partition has no
branch that depends on the values, which makes it several times faster than sorting.
"""

import numpy as np

from workbench.arrays import Floats, Ints
from workbench.jit import inline_step, kernel, step


@kernel
def quantiles_between(values: Floats, starts: Ints, ends: Ints, shares: Floats) -> Floats:
    """A row for each run and a column for each share. NaN is ignored, as by `np.nanquantile`."""
    result = np.empty((len(starts), len(shares)))
    longest = 0
    for run in range(len(starts)):
        longest = max(longest, ends[run] - starts[run])
    known = np.empty(longest)
    for run in range(len(starts)):
        count = 0
        for row in range(starts[run], ends[run]):
            known[count] = values[row]
            count += not np.isnan(values[row])
        for column in range(len(shares)):
            result[run, column] = _quantile(known, count, shares[column]) if count else np.nan
    return result


@step
def _quantile(values: Floats, count: int, share: float) -> float:
    rank = share * (count - 1)
    below = above = _select(values, count, int(rank))
    if rank % 1:
        above = np.inf
        for row in range(int(rank) + 1, count):
            above = min(above, values[row])
    return below + (above - below) * (rank % 1)


@step
def _select(values: Floats, count: int, rank: int) -> float:
    """The value of this rank. Those after it in `values` are no smaller afterwards."""
    low, high, random = 0, count, 1
    while high - low > 1:
        # No order that check-ins come in is slow for pivots that are picked at random.
        random = random * 48271 % 2147483647
        pivot = values[low + (random * (high - low) >> 31)]
        cut = _move_to_front(values, low, high, pivot)
        if cut == low:  # the pivot is the least value, so split off all that equal it
            cut = _move_to_front(values, low, high, np.nextafter(pivot, np.inf))
            if rank < cut or cut == low:
                return float(pivot)
        low, high = (low, cut) if rank < cut else (cut, high)
    return float(values[low])


@inline_step
def _move_to_front(values: Floats, low: int, high: int, limit: float) -> int:
    """Put the values below the limit first, and return where the others start."""
    cut = low
    for row in range(low, high):
        value = values[row]
        values[row] = values[cut]
        values[cut] = value
        cut += value < limit
    return cut
