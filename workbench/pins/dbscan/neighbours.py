"""Every point's neighbours as a bitset, for several Eps at once.

`neighbours[w, v, b]` is word `w` of the neighbours of point `64 * v + b`, so `neighbours[w, v]`
is a tile of 64 by 64 pairs. Each distance is computed once and compared with every Eps, and the
tiles above the diagonal are transposed from those below. The cost is quadratic, but with no
branch in it: a fraction of a nanosecond a pair for ten Eps.
"""

import numpy as np

from workbench.arrays import Floats, Ints
from workbench.jit import inline_step, step
from workbench.pins.dbscan.bits import WORD, count_bits, transpose
from workbench.pins.dbscan.points import squared_length

STRIP = 16
"""Points of a block measured at a time: few enough to waste little on a part-filled block."""
ONE, SIGN = np.uint64(1), np.uint64(63)
"""Unsigned, because Numba makes a float of a signed and an unsigned integer."""


@step
def find_neighbours(
    blocks: Floats, size: int, eps_m: Floats, neighbours: Ints, strip_m2: Floats, spare: Ints
) -> None:
    """Fill `neighbours[e]` for each Eps. `strip_m2` and `spare` are working space."""
    for w in range(blocks.shape[1]):
        for v in range(w + 1):
            for start in range(0, min(WORD, size - w * WORD), STRIP):
                _measure_strip(blocks, w, start, v, strip_m2)
                for e in range(len(eps_m)):
                    _mark_strip(strip_m2, eps_m[e] * eps_m[e], start, neighbours[e, w, v])
            if v < w:
                for e in range(len(eps_m)):
                    transpose(neighbours[e, w, v], neighbours[e, v, w], spare)


@inline_step
def _measure_strip(blocks: Floats, w: int, start: int, v: int, strip_m2: Floats) -> None:
    """Write the squared distances from a strip of block `w` to all of block `v`."""
    for row in range(STRIP):
        x, y = blocks[0, w, start + row], blocks[1, w, start + row]
        for b in range(WORD):
            distance_m2 = squared_length(blocks[0, v, b] - x, blocks[1, v, b] - y)
            strip_m2[row * WORD + b] = abs(distance_m2)  # The padding's NaN may have either sign.


@inline_step
def _mark_strip(strip_m2: Floats, eps_m2: float, start: int, tile: Ints) -> None:
    """Write a strip's bits into a tile. The first strip also clears it."""
    # Squares, and the padding's NaN above them, are ordered like their bit patterns. Shifting in
    # the sign of a difference takes half the instructions of comparing and selecting.
    patterns = strip_m2.view(np.uint64)
    too_far = np.float64(eps_m2).view(np.uint64) + ONE
    kept = -1 if start else 0
    for b in range(WORD):
        near = np.uint64(0)
        for row in range(STRIP):
            near = near << ONE | (patterns[(STRIP - 1 - row) * WORD + b] - too_far) >> SIGN
        tile[b] = tile[b] & kept | np.int64(near) << start


@step
def count_neighbours(neighbours: Ints, counts: Ints) -> None:
    """Write each point's number of neighbours, itself included."""
    for v in range(len(counts)):
        for b in range(WORD):
            counts[v, b] = 0
        for w in range(len(counts)):
            for b in range(WORD):
                counts[v, b] += count_bits(neighbours[w, v, b])
