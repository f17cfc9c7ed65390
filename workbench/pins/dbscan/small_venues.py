"""A small venue is swept with neighbour bitsets, and then a flood fill for each Eps."""

import numpy as np

from workbench.arrays import Floats, Ints
from workbench.jit import kernel, step
from workbench.pins.dbscan.bitsets import WORD
from workbench.pins.dbscan.flood_fill import FloodSets, add_cores, find_dominant
from workbench.pins.dbscan.neighbours import STRIP, count_neighbours, find_neighbours
from workbench.pins.dbscan.points import centroid, to_groups

SMALL_VENUE = 2560
"""Bitsets are used for up to this many points, where they take 0.8 MB for each Eps."""
EPS_AT_ONCE = 12
"""Holding the bitsets of only this many Eps bounds the memory, however long the grid is."""
CACHE_LINE_WORDS = 8


@kernel
def sweep_small(
    xy: Floats,
    offsets: Ints,
    eps_m: Floats,
    min_pts: Ints,
    min_pts_order: Ints,
    centroids: Floats,
    sizes: Ints,
) -> None:
    """Fill in the results of a run of venues, one after another.

    `eps_m` and `min_pts` have a row for each venue, or one for all, and `min_pts_order` sorts
    `min_pts`. One call takes many venues, so that the cost of a call from Python is paid only once.
    """
    for venue in range(len(offsets) - 1):
        points = xy[offsets[venue] : offsets[venue + 1]]
        venue_eps_m, row = eps_m[venue % len(eps_m)], venue % len(min_pts)
        _sweep_venue(
            points, venue_eps_m, min_pts[row], min_pts_order[row], centroids[venue], sizes[venue]
        )


@kernel
def _sweep_venue(
    xy: Floats, eps_m: Floats, min_pts: Ints, min_pts_order: Ints, centroids: Floats, sizes: Ints
) -> None:
    """Fill in one venue's results.

    One pass over all pairs of points finds the neighbours for several Eps, and each Eps then grows
    its clusters through every MinPts. Time and memory are quadratic in the number of points.
    """
    grouped_xy = to_groups(xy)
    words, at_once = grouped_xy.shape[1], min(len(eps_m), EPS_AT_ONCE)
    neighbours = _aligned(at_once * words * words * WORD).reshape(at_once, words, words, WORD)
    strip_m2 = _aligned(STRIP * WORD).view(np.float64)
    counts = _aligned(words * WORD).reshape(words, WORD)
    scratch = _aligned(WORD)
    bits = _aligned(5 * words).reshape(5, words)
    sets = FloodSets(bits[0], bits[1], bits[2], bits[3], bits[4])
    for eps_index in range(len(eps_m)):
        if eps_index % at_once == 0:
            next_eps_m = eps_m[eps_index : eps_index + at_once]
            find_neighbours(grouped_xy, len(xy), next_eps_m, neighbours, strip_m2, scratch)
        count_neighbours(neighbours[eps_index % at_once], counts)
        _sweep_eps(
            grouped_xy,
            neighbours[eps_index % at_once],
            counts,
            sets,
            min_pts,
            min_pts_order,
            centroids[eps_index],
            sizes[eps_index],
        )


@step
def _sweep_eps(
    grouped_xy: Floats,
    neighbours: Ints,
    counts: Ints,
    sets: FloodSets,
    min_pts: Ints,
    min_pts_order: Ints,
    centroids: Floats,
    sizes: Ints,
) -> None:
    """Fill in one Eps, from the largest MinPts down. With no new core point, nothing changes."""
    for word in range(len(counts)):
        sets.core[word] = sets.seeds[word] = 0
    size, x, y = 0, np.nan, np.nan
    for min_pts_index in min_pts_order[::-1]:
        if add_cores(sets, counts, min_pts[min_pts_index]):
            size = find_dominant(neighbours, sets, counts, min_pts[min_pts_index])
            x, y = centroid(grouped_xy, sets.dominant)
        sizes[min_pts_index], centroids[min_pts_index, 0], centroids[min_pts_index, 1] = size, x, y


@kernel
def _aligned(words: int) -> Ints:
    """Allocate words from the start of a cache line, so that no vector load straddles two.

    It allocates one line too many, and skips the words before the first boundary.
    """
    padded = np.empty(words + CACHE_LINE_WORDS, np.int64)
    start = -(np.int64(padded.ctypes.data) // padded.itemsize) % CACHE_LINE_WORDS
    return padded[start : start + words]
