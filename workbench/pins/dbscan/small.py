"""The sweep for small venues: neighbour bitsets, then a flood fill for each Eps."""

import numpy as np

from workbench.arrays import Floats, Ints
from workbench.jit import kernel, step
from workbench.pins.dbscan.bits import WORD
from workbench.pins.dbscan.flood import Sets, add_cores, find_dominant
from workbench.pins.dbscan.neighbours import STRIP, count_neighbours, find_neighbours
from workbench.pins.dbscan.points import centroid, to_blocks

SMALL_VENUE = 2560
"""The most points for which quadratic bitsets are used: 0.8 MB for each Eps."""
EPS_AT_ONCE = 12
"""Bounds the memory, however long the grid."""
LINE = 8
"""Words in a cache line."""


@kernel
def sweep_small(
    xy: Floats,
    offsets: Ints,
    eps_m: Floats,
    min_pts: Ints,
    rising: Ints,
    centroids: Floats,
    sizes: Ints,
) -> None:
    """Fill in the results of a run of venues.

    `eps_m` and `min_pts` have a row for each venue, or one for all. `rising` sorts `min_pts`.
    """
    for venue in range(len(offsets) - 1):
        points = xy[offsets[venue] : offsets[venue + 1]]
        own_eps_m, row = eps_m[venue % len(eps_m)], venue % len(min_pts)
        _sweep_venue(points, own_eps_m, min_pts[row], rising[row], centroids[venue], sizes[venue])


@kernel
def _sweep_venue(
    xy: Floats, eps_m: Floats, min_pts: Ints, rising: Ints, centroids: Floats, sizes: Ints
) -> None:
    blocks = to_blocks(xy)
    words, batch = blocks.shape[1], min(len(eps_m), EPS_AT_ONCE)
    neighbours = _aligned(batch * words * words * WORD).reshape(batch, words, words, WORD)
    strip_m2 = _aligned(STRIP * WORD).view(np.float64)
    counts = _aligned(words * WORD).reshape(words, WORD)
    spare = _aligned(WORD)
    bits = _aligned(5 * words).reshape(5, words)
    sets = Sets(bits[0], bits[1], bits[2], bits[3], bits[4])
    for e in range(len(eps_m)):
        if e % batch == 0:
            find_neighbours(blocks, len(xy), eps_m[e : e + batch], neighbours, strip_m2, spare)
        count_neighbours(neighbours[e % batch], counts)
        _sweep_eps(
            blocks, neighbours[e % batch], counts, sets, min_pts, rising, centroids[e], sizes[e]
        )


@step
def _sweep_eps(
    blocks: Floats,
    neighbours: Ints,
    counts: Ints,
    sets: Sets,
    min_pts: Ints,
    rising: Ints,
    centroids: Floats,
    sizes: Ints,
) -> None:
    """Fill in one Eps, from the largest MinPts down. With no new core point, nothing changes."""
    for w in range(len(counts)):
        sets.core[w] = sets.seeds[w] = 0
    size, x, y = 0, np.nan, np.nan
    for m in rising[::-1]:
        if add_cores(sets, counts, min_pts[m]):
            size = find_dominant(neighbours, sets, counts, min_pts[m])
            x, y = centroid(blocks, sets.dominant)
        sizes[m], centroids[m, 0], centroids[m, 1] = size, x, y


@kernel
def _aligned(words: int) -> Ints:
    """Allocate words from the start of a cache line, so that no vector load straddles two."""
    spare = np.empty(words + LINE, np.int64)
    start = -(np.int64(spare.ctypes.data) // spare.itemsize) % LINE
    return spare[start : start + words]
