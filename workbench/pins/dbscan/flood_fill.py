"""Flood fill over the neighbour bitsets finds the clusters, for one Eps and a falling MinPts.

As MinPts falls, points only ever become core and clusters only ever merge. So a flooded cluster is
contracted into its first core point, its seed, which takes over all its neighbours. The next MinPts
then floods over seeds and new core points only, and each point's bitset is read about once for the
whole Eps.
"""

from typing import NamedTuple

from workbench.arrays import Ints
from workbench.jit import inline_step, step
from workbench.pins.dbscan.bitsets import WORD, count_bits, lowest_bit

FEW_BITS = 6
"""Below this many, visiting a word's points one by one is faster than masking the whole tile."""


class FloodSets(NamedTuple):
    """The flood fill works in these bitsets."""

    core: Ints
    seeds: Ints
    """A seed is a core point that no other has absorbed."""
    reach: Ints
    """These are the neighbours of the cluster that is being flooded."""
    unclaimed: Ints
    """These points could still join a cluster."""
    dominant: Ints


@inline_step
def with_count_at_least(counts: Ints, word: int, min_count: int) -> int:
    """Return one word of the set of points that have at least `min_count` neighbours."""
    bits = 0
    for bit in range(WORD):
        bits |= (counts[word, bit] >= min_count) << bit
    return bits


@inline_step
def add_cores(sets: FloodSets, counts: Ints, min_pts: int) -> bool:
    """Make seeds of the points that become core at this MinPts, and say if there are any."""
    any_new = 0
    for word in range(len(counts)):
        new = with_count_at_least(counts, word, min_pts) & ~sets.core[word]
        sets.core[word] |= new
        sets.seeds[word] |= new
        any_new |= new
    return any_new != 0


@step
def find_dominant(neighbours: Ints, sets: FloodSets, counts: Ints, min_pts: int) -> int:
    """Put the largest cluster in `sets.dominant`, and return its size.

    Seeds are taken in the points' order, which is how scikit-learn numbers clusters: an earlier
    cluster keeps a shared border point, and wins a tie.
    """
    # Flooding stops once too few points are left to win. Skipped seeds wait for the next MinPts.
    unclaimed = 0
    for word in range(len(counts)):
        sets.unclaimed[word] = with_count_at_least(counts, word, min(min_pts, 2))
        unclaimed += count_bits(sets.unclaimed[word])
    largest = 0
    for group in range(len(counts)):
        waiting = sets.seeds[group]
        while waiting and unclaimed > largest:
            bit = lowest_bit(waiting)
            if _flood(neighbours, sets, group, bit):
                _contract(neighbours, sets, group, bit)
            size = _claim(sets)
            if size > largest:
                largest = size
                for word in range(len(counts)):
                    sets.dominant[word] = sets.reach[word]
            unclaimed -= size
            waiting &= (waiting - 1) & sets.seeds[group]
    return largest


@inline_step
def _flood(neighbours: Ints, sets: FloodSets, seed_word: int, seed_bit: int) -> bool:
    """Absorb every seed connected to this one into `sets.reach`, and say if there were any."""
    for word in range(len(sets.reach)):
        sets.reach[word] = neighbours[word, seed_word, seed_bit]
    sets.seeds[seed_word] ^= 1 << seed_bit
    grew, group = False, seed_word
    while group < len(sets.reach):
        frontier = sets.reach[group] & sets.seeds[group]
        if frontier:
            sets.seeds[group] ^= frontier
            _add_neighbours(neighbours, group, frontier, sets.reach)
            grew, group = True, seed_word
        else:
            group += 1
    sets.seeds[seed_word] ^= 1 << seed_bit
    return grew


@inline_step
def _add_neighbours(neighbours: Ints, group: int, frontier: int, reach: Ints) -> None:
    """Add to `reach` the neighbours of the points of one group that are in `frontier`."""
    if count_bits(frontier) < FEW_BITS:
        while frontier:
            bit = lowest_bit(frontier)
            for word in range(len(reach)):
                reach[word] |= neighbours[word, group, bit]
            frontier &= frontier - 1
        return
    for word in range(len(reach)):
        found = 0
        for bit in range(WORD):
            bits = neighbours[word, group, bit]
            found |= bits if frontier & (1 << bit) else 0
        reach[word] |= found


@inline_step
def _contract(neighbours: Ints, sets: FloodSets, seed_word: int, seed_bit: int) -> None:
    """Let a seed stand for its cluster: it reaches the border points, and they reach it."""
    for word in range(len(sets.reach)):
        neighbours[word, seed_word, seed_bit] = sets.reach[word]
        border = sets.reach[word] & ~sets.core[word]
        while border:
            neighbours[seed_word, word, lowest_bit(border)] |= 1 << seed_bit
            border &= border - 1


@inline_step
def _claim(sets: FloodSets) -> int:
    """Narrow `sets.reach` to the points that no earlier cluster took, and count them."""
    size = 0
    for word in range(len(sets.reach)):
        sets.reach[word] &= sets.unclaimed[word]
        sets.unclaimed[word] ^= sets.reach[word]
        size += count_bits(sets.reach[word])
    return size
