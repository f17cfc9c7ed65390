"""Growing bagged regression trees with many outputs, and asking them.

A run grows a thousand small trees, for which scikit-learn takes longer to load and to set up than
these take to grow. The splits are those of its `DecisionTreeRegressor`, but each column is first
cut into at most 64 bins. A node then needs no sorting: it sums its rows by bin, and tries a split
between each two bins. A tree costs the product of its rows, depth, columns and outputs.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from workbench.arrays import Floats, Ints
from workbench.jit import inline_step, kernel, step, summing_step

_BINS = 64
_LEAF = -1
_LEAST_GAIN = 1e-9
"""Less than this is a rounding error, as when all of a node's rows have the same outputs."""


class Trees(NamedTuple):
    """The nodes of all the trees, in one list."""

    roots: Ints
    column: Ints
    """The column that a node splits on, or -1 in a leaf."""
    last_bin: Ints
    """Rows up to this bin go to the node `left`, and the others to the node after that."""
    left: Ints
    mean: Floats
    """The mean outputs of a node's rows."""
    gain: Floats
    """By how much the split lowers the squared error."""


def bin_edges(values: Floats) -> Floats:
    """Cuts between a column's values: between all of them, or else at evenly spaced quantiles.

    >>> bin_edges(np.array([4.0, 0, 0, 1]))
    array([0.5, 2.5])
    """
    distinct = np.unique(values)
    below = np.arange(len(distinct) - 1)
    if len(distinct) > _BINS:
        quantiles = np.sort(values)[np.arange(_BINS - 1) * len(values) // (_BINS - 1)]
        below = np.intersect1d(below, distinct.searchsorted(quantiles))
    return np.asarray((distinct[below] + distinct[below + 1]) / 2)


def to_bins(inputs: Floats, edges: list[Floats]) -> np.ndarray:
    """The bins of a table's values, by column and then by row."""
    columns = zip(edges, inputs.T, strict=True)
    return np.array([cuts.searchsorted(values) for cuts, values in columns], np.uint8)


def grow_trees(
    bins: np.ndarray, outputs: Floats, drawn: Ints, min_leaf: int, random: Generator
) -> Trees:
    """`drawn` has each tree's rows, with repeats. A leaf has at least `min_leaf` distinct ones."""
    most = len(drawn) * (2 * (drawn.shape[1] // min_leaf) + 1)
    column, last_bin, left = np.full((3, most), _LEAF)
    roots, mean = np.zeros(len(drawn), np.int64), np.zeros((most, outputs.shape[1]))
    trees = Trees(roots, column, last_bin, left, mean, np.zeros(most))
    # Each node's seed gives all of its random choices, so the kernel needs no NumPy generator.
    seeds = random.integers(1, 2**31 - 1, most)
    count = _grow(trees, bins, np.ascontiguousarray(outputs), drawn, min_leaf, seeds)
    return Trees._make([roots, *(values[:count].copy() for values in trees[1:])])


@kernel
def mean_outputs(trees: Trees, bins: np.ndarray) -> Floats:
    """For each row, the mean over the trees of the leaf that it falls in."""
    total = np.zeros((bins.shape[1], trees.mean.shape[1]))
    for root in trees.roots:
        for row in range(len(total)):
            node = root
            while trees.column[node] != _LEAF:
                node = trees.left[node] + (bins[trees.column[node], row] > trees.last_bin[node])
            _add(total[row], 1 / len(trees.roots), trees.mean[node])
    return total


@kernel
def _grow(
    trees: Trees, bins: np.ndarray, outputs: Floats, drawn: Ints, min_leaf: int, seeds: Ints
) -> int:
    """Fill in the trees, each level by level, and count their nodes."""
    rows, columns = np.empty(len(outputs), np.int64), np.arange(len(bins))
    spans = np.empty((len(seeds), 2), np.int64)  # where each node's rows start and end in `rows`
    sums, counts = np.zeros((_BINS + 1, outputs.shape[1])), np.zeros((_BINS, 2))
    node = count = 0
    for tree in range(len(drawn)):
        weights, size = np.zeros(len(outputs)), 0
        for row in drawn[tree]:
            if not weights[row]:
                rows[size] = row
                size += 1
            weights[row] += 1
        trees.roots[tree], spans[count, 0], spans[count, 1] = count, 0, size
        count += 1
        while node < count:
            start, end = spans[node, 0], spans[node, 1]
            own = rows[start:end]
            data = bins, outputs, weights, own
            _choose_split(trees, node, data, columns, seeds[node], min_leaf, sums, counts)
            if trees.column[node] != _LEAF:
                middle = start + _partition(own, bins[trees.column[node]], trees.last_bin[node])
                spans[count, 0], spans[count, 1] = start, middle
                spans[count + 1, 0], spans[count + 1, 1] = middle, end
                trees.left[node] = count
                count += 2
            node += 1
    return count


@step
def _choose_split(
    trees: Trees,
    node: int,
    data: tuple[np.ndarray, Floats, Floats, Ints],
    columns: Ints,
    seed: int,
    min_leaf: int,
    sums: Floats,
    counts: Floats,
) -> None:
    """Try a random third of the columns, and further ones for as long as none of them splits."""
    bins, outputs, weights, rows = data
    weight, mean = 0.0, trees.mean[node]
    for row in rows:
        weight += weights[row]
    for row in rows:
        _add(mean, weights[row] / weight, outputs[row])
    for tried in range(len(columns) if len(rows) >= 2 * min_leaf else 0):
        if tried >= len(columns) // 3 and trees.column[node] != _LEAF:
            break
        seed = seed * 48271 % (2**31 - 1)  # Lehmer's generator
        pick = tried + seed % (len(columns) - tried)
        columns[tried], columns[pick] = columns[pick], columns[tried]
        for row in rows:
            at = bins[columns[tried], row]
            _add(sums[at], weights[row], outputs[row])
            counts[at, 0] += 1
            counts[at, 1] += weights[row]
        gain, last_bin = _best_cut(sums, counts, mean, weight, len(rows), min_leaf)
        if gain > trees.gain[node] + _LEAST_GAIN:
            trees.gain[node], trees.column[node] = gain, columns[tried]
            trees.last_bin[node] = last_bin


@summing_step
def _best_cut(
    sums: Floats, counts: Floats, mean: Floats, weight: float, size: int, min_leaf: int
) -> tuple[float, int]:
    """The gain and the last bin of a column's best split. It leaves the sums and counts at zero.

    Each bin has a sum of outputs, a count of rows and their weight. The spare last row of `sums`
    gathers how far the bins so far lie from the node's mean.
    """
    best, last_bin, previous, left_size, left_weight, left = 0.0, 0, 0, 0.0, 0.0, sums[_BINS]
    for at in range(_BINS):
        if not counts[at, 0]:
            continue
        if min_leaf <= left_size <= size - min_leaf:
            squares = 0.0
            for n in range(len(left)):
                squares += left[n] * left[n]
            gain = squares * weight / (left_weight * (weight - left_weight))
            if gain > best + _LEAST_GAIN:
                best, last_bin = gain, (previous + at - 1) // 2
        for n in range(len(left)):
            left[n] += sums[at, n] - counts[at, 1] * mean[n]
            sums[at, n] = 0
        previous, left_size, left_weight = (
            at,
            left_size + counts[at, 0],
            left_weight + counts[at, 1],
        )
        counts[at, 0] = counts[at, 1] = 0
    for n in range(len(left)):
        left[n] = 0
    return best, last_bin


@step
def _partition(rows: Ints, bins: np.ndarray, last_bin: int) -> int:
    """Move the rows up to the last bin to the front, and count them."""
    count = 0
    for at in range(len(rows)):
        if bins[rows[at]] <= last_bin:
            rows[count], rows[at] = rows[at], rows[count]
            count += 1
    return count


@inline_step
def _add(total: Floats, factor: float, values: Floats) -> None:
    for n in range(len(total)):
        total[n] += factor * values[n]
