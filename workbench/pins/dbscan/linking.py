"""Clusters of a large venue by union-find over its cliques, for one Eps and a falling MinPts.

The core points of a clique share a cluster, and two cliques join when a core point of one is
within Eps of a core point of the other. Joins stay true as MinPts falls, so one union-find serves
them all. Each MinPts then costs a few passes over the points and the pairs of cliques.
"""

from typing import NamedTuple

import numpy as np

from workbench.arrays import Bools, Ints
from workbench.jit import inline_step, kernel
from workbench.pins.dbscan.cliques import FEW_POINTS, Cliques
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

NOISE = np.iinfo(np.int64).max
"""Above every cluster's name, so that any cluster that reaches a point wins it."""


class Links(NamedTuple):
    """The clusters, each named by its first core point, which is scikit-learn's order."""

    parents: Ints
    """The union-find, by node."""
    names: Ints
    """Each clique's cluster, by node."""
    labels: Ints
    """Each point's cluster."""
    settled: Bools
    """The pairs of cliques that are joined, or are apart with every point already core."""


def unlinked(tree: Tree, cliques: Cliques) -> Links:
    """Return the state before any point is core."""
    parents, names = np.empty((2, len(tree.spans)), np.int64)
    parents[cliques.nodes], names[cliques.nodes] = cliques.nodes, NOISE
    labels, settled = np.empty(len(tree.xy), np.int64), np.zeros(len(cliques.pairs), np.bool_)
    return Links(parents, names, labels, settled)


@kernel
def label_points(tree: Tree, cliques: Cliques, links: Links, min_pts: int) -> None:
    """Fill in `links.labels`. MinPts must not rise from one call to the next."""
    _join_cliques(tree, cliques, links, min_pts)
    _name_clusters(tree, cliques, links, min_pts)
    for pair in range(len(cliques.pairs)):
        a, b = cliques.pairs[pair, 0], cliques.pairs[pair, 1]
        if links.names[a] != links.names[b]:
            if links.names[b] < links.names[a]:
                a, b = b, a
            _claim_borders(tree, cliques, links, a, b, min_pts)


@inline_step
def _root(parents: Ints, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@inline_step
def _join_cliques(tree: Tree, cliques: Cliques, links: Links, min_pts: int) -> None:
    for pair in range(len(cliques.pairs)):
        a, b = cliques.pairs[pair, 0], cliques.pairs[pair, 1]
        if links.settled[pair] or min(cliques.peaks[a], cliques.peaks[b]) < min_pts:
            continue
        root_a, root_b = _root(links.parents, a), _root(links.parents, b)
        if root_a == root_b or _touch(tree, cliques, a, min_pts, b, min_pts):
            links.parents[max(root_a, root_b)] = min(root_a, root_b)
            links.settled[pair] = True
        else:
            links.settled[pair] = min(size(tree, a), size(tree, b)) >= min_pts


@inline_step
def _name_clusters(tree: Tree, cliques: Cliques, links: Links, min_pts: int) -> None:
    """Name each clique's cluster, and give its points that label."""
    for node in cliques.nodes:
        if cliques.peaks[node] >= min_pts:
            root = _root(links.parents, node)
            name = links.names[root]
            for point in range(*span(tree, node)):
                name = min(name, tree.source[point] if cliques.counts[point] >= min_pts else NOISE)
            links.names[root] = name
    for node in cliques.nodes:
        name = links.names[node] = links.names[_root(links.parents, node)]
        for point in range(*span(tree, node)):
            links.labels[point] = name


@inline_step
def _claim_borders(
    tree: Tree, cliques: Cliques, links: Links, node: int, other: int, min_pts: int
) -> None:
    """Give a clique's cluster the points of another that it reaches, if no earlier one does."""
    if size(tree, other) >= min_pts:
        return
    name = links.names[node]
    for point in range(*span(tree, other)):
        is_open = cliques.counts[point] < min_pts and name < links.labels[point]
        if is_open and _touch(tree, cliques, node, min_pts, tree.leaves[point], 0):
            links.labels[point] = name


@inline_step
def _touch(tree: Tree, cliques: Cliques, a: int, least_a: int, b: int, least_b: int) -> bool:
    """Say if two nodes hold points within Eps that have at least so many neighbours each.

    Always halving the larger box settles dense nodes that nearly touch along their facing edges,
    without measuring every pair.
    """
    depth = push(tree, 0, a, b)
    while depth:
        depth -= 1
        a, b = tree.stack[depth, 0], tree.stack[depth, 1]
        if cliques.peaks[a] < least_a or cliques.peaks[b] < least_b:
            continue
        if farthest_m2(tree, a, b) <= cliques.eps_m2:
            return True
        if nearest_m2(tree, a, b) > cliques.eps_m2:
            continue
        if max(size(tree, a), size(tree, b)) <= FEW_POINTS:
            if _any_pair(tree, cliques, a, least_a, b, least_b):
                return True
        elif side_m(tree, a) >= side_m(tree, b):
            depth = push_halves(tree, depth, a, b)
        else:
            depth = push(tree, push(tree, depth, a, after(tree, b + 1)), a, b + 1)
    return False


@inline_step
def _any_pair(tree: Tree, cliques: Cliques, a: int, least_a: int, b: int, least_b: int) -> bool:
    """Answer `_touch` for two small nodes, by measuring."""
    for point in range(*span(tree, b)):
        if cliques.counts[point] >= least_b:
            for other in range(*span(tree, a)):
                if is_near(tree, point, other, cliques.eps_m2) and cliques.counts[other] >= least_a:
                    return True
    return False
