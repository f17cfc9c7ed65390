"""For one Eps, a large venue is cut into cliques, and its points' neighbours are counted.

A clique is a largest node of the tree whose diagonal is within Eps, so its points are all each
other's neighbours. Cliques are the cells of grid-based DBSCAN, fitted to the data: each has a
bounded number of others near it, and one with MinPts points needs no counting. Neighbours are never
listed, so memory is linear in the points however dense they are.
"""

from typing import NamedTuple

import numpy as np

from workbench.arrays import Ints
from workbench.jit import inline_step, kernel
from workbench.pins.dbscan.kd_tree import (
    Tree,
    after_subtree,
    is_near,
    longer_side_m,
    max_distance_m2,
    min_distance_m2,
    node_size,
    point_range,
    push,
    push_halves,
)

FEW_POINTS = 32
"""Up to this many, measuring a node's points is faster than walking its subtree."""


class Cliques(NamedTuple):
    """This holds what every MinPts shares at one Eps."""

    eps_m2: float
    nodes: Ints
    pairs: Ints
    """These are the cliques whose boxes are within Eps of each other, each pair once."""
    counts: Ints
    """This is each point's number of neighbours. It is exact below the largest MinPts."""
    max_counts: Ints
    """This is the highest count in each node."""


def find_cliques(tree: Tree, eps_m: float, largest_min_pts: int) -> Cliques:
    """Prepare one Eps for every MinPts up to `largest_min_pts`."""
    eps_m2 = eps_m * eps_m
    nodes = np.empty(len(tree.xy), np.int64)
    nodes = nodes[: _list_cliques(tree, eps_m2, nodes)]
    pairs = np.empty((8 * len(nodes), 2), np.int64)
    # Where this guess fits, it saves a walk just to count the pairs.
    while (found := _list_pairs(tree, eps_m2, pairs)) > len(pairs):
        pairs = np.empty((found, 2), np.int64)
    counts, max_counts = np.empty(len(tree.xy), np.int64), np.empty(len(tree.ranges), np.int64)
    cliques = Cliques(eps_m2, nodes, pairs[:found], counts, max_counts)
    _count_neighbours(tree, cliques, largest_min_pts)
    return cliques


@inline_step
def _is_clique(tree: Tree, node: int, eps_m2: float) -> bool:
    return max_distance_m2(tree, node, node) <= eps_m2


@kernel
def _list_cliques(tree: Tree, eps_m2: float, nodes: Ints) -> int:
    """Write the cliques' nodes into `nodes`, and return how many there are.

    The walk goes down from the root and skips the subtree of each clique that it meets, so it
    visits about two nodes per clique.
    """
    found = node = 0
    while node < len(tree.ranges):
        if _is_clique(tree, node, eps_m2):
            nodes[found] = node
            found, node = found + 1, after_subtree(tree, node)
        else:
            node += 1
    return found


@kernel
def _list_pairs(tree: Tree, eps_m2: float, pairs: Ints) -> int:
    """Write as many pairs of nearby cliques as fit, and return how many there are.

    The tree is walked against itself, and two boxes more than Eps apart are dropped with all that
    is in them. Each clique has a bounded number of others near it, so the cost is about linear in
    the cliques.
    """
    found, depth = 0, push(tree, 0, 0, 0)
    while depth:
        depth -= 1
        a, b = tree.stack[depth, 0], tree.stack[depth, 1]
        if min_distance_m2(tree, a, b) > eps_m2:
            continue
        # Make `a` the one to halve: the larger, unless it is a clique.
        if _is_clique(tree, a, eps_m2) or (
            not _is_clique(tree, b, eps_m2) and longer_side_m(tree, b) > longer_side_m(tree, a)
        ):
            a, b = b, a
        if _is_clique(tree, a, eps_m2):
            if a != b:
                if found < len(pairs):
                    pairs[found, 0], pairs[found, 1] = a, b
                found += 1
        elif a == b:
            left, right = a + 1, after_subtree(tree, a + 1)
            depth = push(tree, push_halves(tree, depth, a, right), left, left)
        else:
            depth = push_halves(tree, depth, a, b)
    return found


@kernel
def _count_neighbours(tree: Tree, cliques: Cliques, largest_min_pts: int) -> None:
    """Fill in `cliques.counts` and `cliques.max_counts`.

    A point's count starts at the size of its clique. Only the points of cliques smaller than the
    largest MinPts look into nearby cliques, and they stop once they have enough. So the denser the
    venue, the less there is to count.
    """
    for node in cliques.nodes:
        for point in range(*point_range(tree, node)):
            cliques.counts[point] = node_size(tree, node)
    for pair in range(len(cliques.pairs)):
        for side in range(2):
            node, other = cliques.pairs[pair, side], cliques.pairs[pair, 1 - side]
            if node_size(tree, node) < largest_min_pts:
                for point in range(*point_range(tree, node)):
                    _count_in_node(tree, cliques, other, point, largest_min_pts)
    _find_max_counts(tree, cliques)


@inline_step
def _count_in_node(
    tree: Tree, cliques: Cliques, node: int, point: int, largest_min_pts: int
) -> None:
    """Add a point's neighbours in a node to its count, stopping once it has enough."""
    count, leaf, end = cliques.counts[point], tree.leaves[point], after_subtree(tree, node)
    while node < end and count < largest_min_pts:
        if node_size(tree, node) <= FEW_POINTS:
            for other in range(*point_range(tree, node)):
                count += is_near(tree, point, other, cliques.eps_m2)
        elif max_distance_m2(tree, node, leaf) <= cliques.eps_m2:
            count += node_size(tree, node)
        elif min_distance_m2(tree, node, leaf) <= cliques.eps_m2:
            node += 1
            continue
        node = after_subtree(tree, node)
    cliques.counts[point] = count


@inline_step
def _find_max_counts(tree: Tree, cliques: Cliques) -> None:
    """Fill in each node's highest count, from the leaves up."""
    max_counts = cliques.max_counts
    for node in range(len(max_counts) - 1, -1, -1):
        if node_size(tree, node) == 0:
            continue
        if longer_side_m(tree, node) == 0:
            max_counts[node] = cliques.counts[tree.ranges[node, 0]]
        else:
            max_counts[node] = max(max_counts[node + 1], max_counts[after_subtree(tree, node + 1)])
