"""A large venue at one Eps: its cliques, which of them lie near each other, and neighbour counts.

A clique is a largest node of the tree whose diagonal is within Eps, so its points are all each
other's neighbours. Cliques are the cells of grid-based DBSCAN, fitted to the data: each has a
bounded number of others near it, and one with MinPts points needs no counting. Neighbours are
never listed, so memory is linear in the points however dense they are.
"""

from typing import NamedTuple

import numpy as np

from workbench.arrays import Ints
from workbench.jit import inline_step, kernel
from workbench.pins.dbscan.tree import (
    Tree,
    after,
    farthest_m2,
    is_near,
    nearest_m2,
    push,
    push_halves,
    side_m,
    size,
    span,
)

FEW_POINTS = 32
"""Up to this many, measuring a node's points beats walking its subtree."""


class Cliques(NamedTuple):
    """What every MinPts shares at one Eps."""

    eps_m2: float
    nodes: Ints
    pairs: Ints
    """The cliques whose boxes are within Eps of each other, each pair once."""
    counts: Ints
    """Each point's number of neighbours, exact below the largest MinPts."""
    peaks: Ints
    """The highest count in each node."""


def find_cliques(tree: Tree, eps_m: float, most_pts: int) -> Cliques:
    """Prepare one Eps for every MinPts up to `most_pts`."""
    eps_m2 = eps_m * eps_m
    nodes = np.empty(len(tree.xy), np.int64)
    nodes = nodes[: _list_cliques(tree, eps_m2, nodes)]
    pairs = np.empty((8 * len(nodes), 2), np.int64)
    # Where this guess fits, it saves a walk just to count the pairs.
    while (found := _list_pairs(tree, eps_m2, pairs)) > len(pairs):
        pairs = np.empty((found, 2), np.int64)
    counts, peaks = np.empty(len(tree.xy), np.int64), np.empty(len(tree.spans), np.int64)
    cliques = Cliques(eps_m2, nodes, pairs[:found], counts, peaks)
    _count_neighbours(tree, cliques, most_pts)
    return cliques


@inline_step
def _is_clique(tree: Tree, node: int, eps_m2: float) -> bool:
    return farthest_m2(tree, node, node) <= eps_m2


@kernel
def _list_cliques(tree: Tree, eps_m2: float, nodes: Ints) -> int:
    found = node = 0
    while node < len(tree.spans):
        if _is_clique(tree, node, eps_m2):
            nodes[found] = node
            found, node = found + 1, after(tree, node)
        else:
            node += 1
    return found


@kernel
def _list_pairs(tree: Tree, eps_m2: float, pairs: Ints) -> int:
    """Write as many pairs of nearby cliques as fit, and return how many there are."""
    found, depth = 0, push(tree, 0, 0, 0)
    while depth:
        depth -= 1
        a, b = tree.stack[depth, 0], tree.stack[depth, 1]
        if nearest_m2(tree, a, b) > eps_m2:
            continue
        # Make `a` the one to halve: the larger, unless it is a clique.
        if _is_clique(tree, a, eps_m2) or (
            not _is_clique(tree, b, eps_m2) and side_m(tree, b) > side_m(tree, a)
        ):
            a, b = b, a
        if _is_clique(tree, a, eps_m2):
            if a != b:
                if found < len(pairs):
                    pairs[found, 0], pairs[found, 1] = a, b
                found += 1
        elif a == b:
            left, right = a + 1, after(tree, a + 1)
            depth = push(tree, push_halves(tree, depth, a, right), left, left)
        else:
            depth = push_halves(tree, depth, a, b)
    return found


@kernel
def _count_neighbours(tree: Tree, cliques: Cliques, most_pts: int) -> None:
    for node in cliques.nodes:
        for point in range(*span(tree, node)):
            cliques.counts[point] = size(tree, node)
    for pair in range(len(cliques.pairs)):
        for side in range(2):
            node, other = cliques.pairs[pair, side], cliques.pairs[pair, 1 - side]
            if size(tree, node) < most_pts:
                for point in range(*span(tree, node)):
                    _count_in(tree, cliques, other, point, most_pts)
    _find_peaks(tree, cliques)


@inline_step
def _count_in(tree: Tree, cliques: Cliques, node: int, point: int, most_pts: int) -> None:
    """Add a point's neighbours in a node to its count, stopping once it has enough."""
    count, leaf, end = cliques.counts[point], tree.leaves[point], after(tree, node)
    while node < end and count < most_pts:
        if size(tree, node) <= FEW_POINTS:
            for other in range(*span(tree, node)):
                count += is_near(tree, point, other, cliques.eps_m2)
        elif farthest_m2(tree, node, leaf) <= cliques.eps_m2:
            count += size(tree, node)
        elif nearest_m2(tree, node, leaf) <= cliques.eps_m2:
            node += 1
            continue
        node = after(tree, node)
    cliques.counts[point] = count


@inline_step
def _find_peaks(tree: Tree, cliques: Cliques) -> None:
    peaks = cliques.peaks
    for node in range(len(peaks) - 1, -1, -1):
        if size(tree, node) == 0:
            continue
        if side_m(tree, node) == 0:
            peaks[node] = cliques.counts[tree.spans[node, 0]]
        else:
            peaks[node] = max(peaks[node + 1], peaks[after(tree, node + 1)])
