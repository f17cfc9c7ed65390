"""Clusters by flood fill over neighbour bitsets, for one Eps and a falling MinPts.

As MinPts falls, points only ever become core and clusters only ever merge. So a flooded cluster
is contracted into its first core point, its seed, which takes over all its neighbours. The next
MinPts then floods over seeds and new core points only, and each point's bitset is read about
once for the whole Eps.
"""

from typing import NamedTuple

from workbench.arrays import Ints
from workbench.jit import inline_step, step
from workbench.pins.dbscan.bits import WORD, count_bits, lowest_bit

FEW_BITS = 6
"""Below this, visiting a word's points one by one beats masking the whole tile."""


class Sets(NamedTuple):
    """The flood's working bitsets."""

    core: Ints
    seeds: Ints
    """Core points that no other has absorbed."""
    reach: Ints
    """The neighbours of the cluster being flooded."""
    unclaimed: Ints
    """Points that could yet join a cluster."""
    dominant: Ints


@inline_step
def at_least(counts: Ints, w: int, least: int) -> int:
    """Return word `w` of the set of points with at least so many neighbours."""
    word = 0
    for b in range(WORD):
        word |= (counts[w, b] >= least) << b
    return word


@inline_step
def add_cores(sets: Sets, counts: Ints, min_pts: int) -> bool:
    """Make seeds of the points that become core at this MinPts, and say if there are any."""
    any_new = 0
    for w in range(len(counts)):
        new = at_least(counts, w, min_pts) & ~sets.core[w]
        sets.core[w] |= new
        sets.seeds[w] |= new
        any_new |= new
    return any_new != 0


@step
def find_dominant(neighbours: Ints, sets: Sets, counts: Ints, min_pts: int) -> int:
    """Put the largest cluster in `sets.dominant`, and return its size.

    Seeds are taken in the points' order, which is how scikit-learn numbers clusters: an earlier
    cluster keeps a shared border point, and wins a tie.
    """
    # Flooding stops once too few points are left to win. Skipped seeds wait for the next MinPts.
    unclaimed = 0
    for w in range(len(counts)):
        sets.unclaimed[w] = at_least(counts, w, min(min_pts, 2))
        unclaimed += count_bits(sets.unclaimed[w])
    largest = 0
    for v in range(len(counts)):
        waiting = sets.seeds[v]
        while waiting and unclaimed > largest:
            b = lowest_bit(waiting)
            if _flood(neighbours, sets, v, b):
                _contract(neighbours, sets, v, b)
            size = _claim(sets)
            if size > largest:
                largest = size
                for w in range(len(counts)):
                    sets.dominant[w] = sets.reach[w]
            unclaimed -= size
            waiting &= (waiting - 1) & sets.seeds[v]
    return largest


@inline_step
def _flood(neighbours: Ints, sets: Sets, seed_w: int, seed_b: int) -> bool:
    """Absorb every seed connected to this one into `sets.reach`, and say if there were any."""
    for w in range(len(sets.reach)):
        sets.reach[w] = neighbours[w, seed_w, seed_b]
    sets.seeds[seed_w] ^= 1 << seed_b
    grew, v = False, seed_w
    while v < len(sets.reach):
        frontier = sets.reach[v] & sets.seeds[v]
        if frontier:
            sets.seeds[v] ^= frontier
            _spread(neighbours, v, frontier, sets.reach)
            grew, v = True, seed_w
        else:
            v += 1
    sets.seeds[seed_w] ^= 1 << seed_b
    return grew


@inline_step
def _spread(neighbours: Ints, v: int, frontier: int, reach: Ints) -> None:
    """Add the neighbours of some points of block `v` to `reach`."""
    if count_bits(frontier) < FEW_BITS:
        while frontier:
            b = lowest_bit(frontier)
            for w in range(len(reach)):
                reach[w] |= neighbours[w, v, b]
            frontier &= frontier - 1
        return
    for w in range(len(reach)):
        found = 0
        for b in range(WORD):
            word = neighbours[w, v, b]
            found |= word if frontier & (1 << b) else 0
        reach[w] |= found


@inline_step
def _contract(neighbours: Ints, sets: Sets, seed_w: int, seed_b: int) -> None:
    """Let a seed stand for its cluster: it reaches the border points, and they reach it."""
    for w in range(len(sets.reach)):
        neighbours[w, seed_w, seed_b] = sets.reach[w]
        border = sets.reach[w] & ~sets.core[w]
        while border:
            neighbours[seed_w, w, lowest_bit(border)] |= 1 << seed_b
            border &= border - 1


@inline_step
def _claim(sets: Sets) -> int:
    """Narrow `sets.reach` to the points that no earlier cluster took, and count them."""
    size = 0
    for w in range(len(sets.reach)):
        sets.reach[w] &= sets.unclaimed[w]
        sets.unclaimed[w] ^= sets.reach[w]
        size += count_bits(sets.reach[w])
    return size
