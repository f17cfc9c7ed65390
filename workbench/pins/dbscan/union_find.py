"""Union-find over a large venue's cliques finds its clusters, for one Eps and a falling MinPts.

The core points of a clique share a cluster, and two cliques join when a core point of one is within
Eps of a core point of the other. Joins stay true as MinPts falls, so one union-find serves them
all. Each MinPts then costs a few passes over the points and the pairs of cliques.
"""

from typing import NamedTuple

import numpy as np

from workbench.arrays import Bools, Ints
from workbench.jit import inline_step, kernel
from workbench.pins.dbscan.cliques import FEW_POINTS, Cliques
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

NOISE = np.iinfo(np.int64).max
"""This is above every cluster's id, so that any cluster that reaches a point wins it."""


class Clusters(NamedTuple):
    """A cluster's id is the position of its first core point, which gives scikit-learn's order."""

    parents: Ints
    """This is each node's parent in the union-find."""
    cluster_ids: Ints
    """This is the cluster of each node that is a clique."""
    labels: Ints
    """This is the cluster of each point."""
    settled: Bools
    """A pair of cliques is settled once it is joined, or is apart with every point core."""


def initial_clusters(tree: Tree, cliques: Cliques) -> Clusters:
    """Return the state before any point is core."""
    parents, cluster_ids = np.empty((2, len(tree.ranges)), np.int64)
    parents[cliques.nodes], cluster_ids[cliques.nodes] = cliques.nodes, NOISE
    labels, settled = np.empty(len(tree.xy), np.int64), np.zeros(len(cliques.pairs), np.bool_)
    return Clusters(parents, cluster_ids, labels, settled)


@kernel
def label_points(tree: Tree, cliques: Cliques, clusters: Clusters, min_pts: int) -> None:
    """Fill in `clusters.labels`. MinPts must not rise from one call to the next.

    Cliques whose core points are neighbours are joined, every point gets its clique's cluster, and
    then each border point goes to the earliest cluster that reaches it. That costs a few passes
    over the points and the pairs of cliques.
    """
    _join_cliques(tree, cliques, clusters, min_pts)
    _identify_clusters(tree, cliques, clusters, min_pts)
    for pair in range(len(cliques.pairs)):
        a, b = cliques.pairs[pair, 0], cliques.pairs[pair, 1]
        if clusters.cluster_ids[a] != clusters.cluster_ids[b]:
            if clusters.cluster_ids[b] < clusters.cluster_ids[a]:
                a, b = b, a
            _claim_borders(tree, cliques, clusters, a, b, min_pts)


@inline_step
def _root(parents: Ints, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@inline_step
def _join_cliques(tree: Tree, cliques: Cliques, clusters: Clusters, min_pts: int) -> None:
    for pair in range(len(cliques.pairs)):
        a, b = cliques.pairs[pair, 0], cliques.pairs[pair, 1]
        if clusters.settled[pair] or min(cliques.max_counts[a], cliques.max_counts[b]) < min_pts:
            continue
        root_a, root_b = _root(clusters.parents, a), _root(clusters.parents, b)
        if root_a == root_b or _have_neighbours(tree, cliques, a, min_pts, b, min_pts):
            clusters.parents[max(root_a, root_b)] = min(root_a, root_b)
            clusters.settled[pair] = True
        else:
            clusters.settled[pair] = min(node_size(tree, a), node_size(tree, b)) >= min_pts


@inline_step
def _identify_clusters(tree: Tree, cliques: Cliques, clusters: Clusters, min_pts: int) -> None:
    """Find the id of each clique's cluster, and give its points that label."""
    for node in cliques.nodes:
        if cliques.max_counts[node] >= min_pts:
            root = _root(clusters.parents, node)
            cluster_id = clusters.cluster_ids[root]
            for point in range(*point_range(tree, node)):
                is_core = cliques.counts[point] >= min_pts
                cluster_id = min(cluster_id, tree.original_index[point] if is_core else NOISE)
            clusters.cluster_ids[root] = cluster_id
    for node in cliques.nodes:
        root = _root(clusters.parents, node)
        cluster_id = clusters.cluster_ids[node] = clusters.cluster_ids[root]
        for point in range(*point_range(tree, node)):
            clusters.labels[point] = cluster_id


@inline_step
def _claim_borders(
    tree: Tree, cliques: Cliques, clusters: Clusters, node: int, other: int, min_pts: int
) -> None:
    """Give a clique's cluster the points of another that it reaches, if no earlier one does."""
    if node_size(tree, other) >= min_pts:
        return
    cluster_id = clusters.cluster_ids[node]
    for point in range(*point_range(tree, other)):
        can_be_claimed = cliques.counts[point] < min_pts and cluster_id < clusters.labels[point]
        if can_be_claimed and _have_neighbours(tree, cliques, node, min_pts, tree.leaves[point], 0):
            clusters.labels[point] = cluster_id


@inline_step
def _have_neighbours(
    tree: Tree, cliques: Cliques, a: int, min_count_a: int, b: int, min_count_b: int
) -> bool:
    """Say if two nodes hold a pair of neighbours that each have at least the given count.

    Always halving the larger box settles dense nodes that nearly touch along their facing edges,
    without measuring every pair.
    """
    depth = push(tree, 0, a, b)
    while depth:
        depth -= 1
        a, b = tree.stack[depth, 0], tree.stack[depth, 1]
        if cliques.max_counts[a] < min_count_a or cliques.max_counts[b] < min_count_b:
            continue
        if max_distance_m2(tree, a, b) <= cliques.eps_m2:
            return True
        if min_distance_m2(tree, a, b) > cliques.eps_m2:
            continue
        if max(node_size(tree, a), node_size(tree, b)) <= FEW_POINTS:
            if _any_pair_is_near(tree, cliques, a, min_count_a, b, min_count_b):
                return True
        elif longer_side_m(tree, a) >= longer_side_m(tree, b):
            depth = push_halves(tree, depth, a, b)
        else:
            depth = push(tree, push(tree, depth, a, after_subtree(tree, b + 1)), a, b + 1)
    return False


@inline_step
def _any_pair_is_near(
    tree: Tree, cliques: Cliques, a: int, min_count_a: int, b: int, min_count_b: int
) -> bool:
    """Answer `_have_neighbours` for two small nodes, by measuring."""
    for point in range(*point_range(tree, b)):
        if cliques.counts[point] >= min_count_b:
            for other in range(*point_range(tree, a)):
                if (
                    is_near(tree, point, other, cliques.eps_m2)
                    and cliques.counts[other] >= min_count_a
                ):
                    return True
    return False
