"""Every point's neighbours are found as a bitset, for several Eps at once.

`neighbours[word, group, bit]` is one word of the neighbours of point `64 * group + bit`, so
`neighbours[word, group]` is a tile of 64 by 64 pairs. Each distance is computed once and compared
with every Eps, and the tiles above the diagonal are transposed from those below. The cost is
quadratic, but has no branch in it: a fraction of a nanosecond a pair for ten Eps.
"""

import numpy as np

from workbench.arrays import Floats, Ints
from workbench.jit import inline_step, step
from workbench.pins.dbscan.bitsets import WORD, count_bits, transpose
from workbench.pins.dbscan.points import squared_length

STRIP = 16
"""This many points are measured at a time, which wastes little on a part-filled group."""
ONE, SIGN = np.uint64(1), np.uint64(63)
"""These are unsigned, because Numba makes a float of a signed and an unsigned integer."""


@step
def find_neighbours(
    grouped_xy: Floats,
    point_count: int,
    eps_m: Floats,
    neighbours: Ints,
    strip_m2: Floats,
    scratch: Ints,
) -> None:
    """Fill in `neighbours` for each Eps. `strip_m2` and `scratch` are working space."""
    for word in range(grouped_xy.shape[1]):
        for group in range(word + 1):
            for start in range(0, min(WORD, point_count - word * WORD), STRIP):
                _measure_strip(grouped_xy, word, start, group, strip_m2)
                for eps_index in range(len(eps_m)):
                    eps_m2 = eps_m[eps_index] * eps_m[eps_index]
                    _mark_strip(strip_m2, eps_m2, start, neighbours[eps_index, word, group])
            if group < word:
                for eps_index in range(len(eps_m)):
                    tile = neighbours[eps_index, word, group]
                    transpose(tile, neighbours[eps_index, group, word], scratch)


@inline_step
def _measure_strip(grouped_xy: Floats, word: int, start: int, group: int, strip_m2: Floats) -> None:
    """Write the squared distances from a strip of the points in `word` to all those in `group`."""
    for row in range(STRIP):
        x, y = grouped_xy[0, word, start + row], grouped_xy[1, word, start + row]
        for bit in range(WORD):
            dx, dy = grouped_xy[0, group, bit] - x, grouped_xy[1, group, bit] - y
            distance_m2 = squared_length(dx, dy)
            strip_m2[row * WORD + bit] = abs(distance_m2)  # The padding's NaN may have either sign.


@inline_step
def _mark_strip(strip_m2: Floats, eps_m2: float, start: int, tile: Ints) -> None:
    """Write a strip's bits into a tile. The first strip also clears it."""
    # Squares, and the padding's NaN above them, are ordered like their bit patterns. Shifting in
    # the sign of a difference takes half the instructions of comparing and selecting.
    patterns = strip_m2.view(np.uint64)
    too_far = np.float64(eps_m2).view(np.uint64) + ONE
    kept = -1 if start else 0
    for bit in range(WORD):
        near = np.uint64(0)
        for row in range(STRIP):
            near = near << ONE | (patterns[(STRIP - 1 - row) * WORD + bit] - too_far) >> SIGN
        tile[bit] = tile[bit] & kept | np.int64(near) << start


@step
def count_neighbours(neighbours: Ints, counts: Ints) -> None:
    """Write each point's number of neighbours, itself included."""
    for group in range(len(counts)):
        for bit in range(WORD):
            counts[group, bit] = 0
        for word in range(len(counts)):
            for bit in range(WORD):
                counts[group, bit] += count_bits(neighbours[word, group, bit])
