"""Small and large venues share this arithmetic on points."""

import numpy as np

from workbench.arrays import Floats, Ints
from workbench.jit import inline_step, kernel, summing_step
from workbench.pins.dbscan.bitsets import WORD, count_bits, lowest_bit


@inline_step
def squared_length(dx: float, dy: float) -> float:
    """Return what scikit-learn's trees compare with Eps squared, rounded as they round it."""
    return dx * dx + dy * dy


@kernel
def to_groups(xy: Floats) -> Floats:
    """Lay points out as (2, groups, 64), padded with NaN, which is no point's neighbour.

    This is the layout that `bitsets.py` describes. It costs one pass over the points.
    """
    grouped_xy = np.empty((2, (len(xy) + WORD - 1) // WORD, WORD))
    for point in range(grouped_xy.shape[1] * WORD):
        for axis in range(2):
            value = xy[point, axis] if point < len(xy) else np.nan
            grouped_xy[axis, point // WORD, point % WORD] = value
    return grouped_xy


@summing_step
def centroid(grouped_xy: Floats, members: Ints) -> tuple[float, float]:
    """Return the mean of a non-empty set of points."""
    # Summing offsets from one member keeps the precision, however far away the origin is.
    first_group = 0
    while not members[first_group]:
        first_group += 1
    x0 = grouped_xy[0, first_group, lowest_bit(members[first_group])]
    y0 = grouped_xy[1, first_group, lowest_bit(members[first_group])]
    sum_x, sum_y, size = 0.0, 0.0, 0
    for group in range(len(members)):
        member_bits = members[group]
        size += count_bits(member_bits)
        for bit in range(WORD):
            dx, dy = grouped_xy[0, group, bit] - x0, grouped_xy[1, group, bit] - y0
            is_member = member_bits & (1 << bit) != 0
            sum_x += dx if is_member else 0.0
            sum_y += dy if is_member else 0.0
    return x0 + sum_x / size, y0 + sum_y / size
