"""The arithmetic on points that small and large venues share."""

import numpy as np

from workbench.arrays import Floats, Ints
from workbench.jit import inline_step, kernel, summing_step
from workbench.pins.dbscan.bits import WORD, count_bits, lowest_bit


@inline_step
def squared_length(dx: float, dy: float) -> float:
    """Return what scikit-learn's trees compare with Eps squared, rounded as they round it."""
    return dx * dx + dy * dy


@kernel
def to_blocks(xy: Floats) -> Floats:
    """Lay points out as (2, words, 64), padded with NaN, which is no point's neighbour."""
    blocks = np.empty((2, (len(xy) + WORD - 1) // WORD, WORD))
    for point in range(blocks.shape[1] * WORD):
        for axis in range(2):
            value = xy[point, axis] if point < len(xy) else np.nan
            blocks[axis, point // WORD, point % WORD] = value
    return blocks


@summing_step
def centroid(blocks: Floats, members: Ints) -> tuple[float, float]:
    """Return the mean of a non-empty set of points."""
    # Summing offsets from one member keeps the precision, however far away the origin is.
    first = 0
    while not members[first]:
        first += 1
    x0 = blocks[0, first, lowest_bit(members[first])]
    y0 = blocks[1, first, lowest_bit(members[first])]
    sum_x, sum_y, size = 0.0, 0.0, 0
    for w in range(len(members)):
        word = members[w]
        size += count_bits(word)
        for b in range(WORD):
            dx, dy = blocks[0, w, b] - x0, blocks[1, w, b] - y0
            is_member = word & (1 << b) != 0
            sum_x += dx if is_member else 0.0
            sum_y += dy if is_member else 0.0
    return x0 + sum_x / size, y0 + sum_y / size
