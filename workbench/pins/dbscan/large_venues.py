"""A large venue is swept by building one k-d tree, and joining its cliques for each Eps.

The labels of a single Eps and MinPts come the same way, whatever the venue's size.
"""

import numpy as np

from workbench.arrays import Floats, Ints
from workbench.jit import kernel
from workbench.pins.dbscan.bitsets import WORD
from workbench.pins.dbscan.cliques import find_cliques
from workbench.pins.dbscan.kd_tree import build_tree
from workbench.pins.dbscan.points import centroid, to_groups
from workbench.pins.dbscan.union_find import NOISE, initial_clusters, label_points


def sweep_large(xy: Floats, eps_m: Floats, min_pts: Ints, centroids: Floats, sizes: Ints) -> None:
    """Fill in one venue's results."""
    tree = build_tree(xy)
    grouped_xy = to_groups(tree.xy)
    largest_min_pts = int(min_pts.max(initial=1))
    for eps_index, eps in enumerate(eps_m.tolist()):
        cliques = find_cliques(tree, eps, largest_min_pts)
        clusters = initial_clusters(tree, cliques)
        counts = np.sort(cliques.counts[cliques.counts < largest_min_pts])
        result, non_cores = (0, np.nan, np.nan), len(xy)
        for min_pts_index in np.argsort(-min_pts):
            # Nothing changes unless this MinPts leaves fewer points short of being core.
            if (remaining := int(counts.searchsorted(min_pts[min_pts_index]))) < non_cores:
                label_points(tree, cliques, clusters, min_pts[min_pts_index])
                result, non_cores = _dominant_cluster(grouped_xy, clusters.labels), remaining
            cell = eps_index, min_pts_index
            sizes[cell], centroids[cell] = result[0], result[1:]


def label_venue(xy: Floats, eps_m: float, min_pts: int) -> Ints:
    """Return scikit-learn's labels for one or more points."""
    tree = build_tree(xy)
    cliques = find_cliques(tree, eps_m, min_pts)
    clusters = initial_clusters(tree, cliques)
    label_points(tree, cliques, clusters, min_pts)
    numbers = np.unique(clusters.labels, return_inverse=True)[1]
    labels = np.empty(len(xy), np.int64)
    labels[tree.original_index] = np.where(clusters.labels == NOISE, -1, numbers)
    return labels


@kernel
def _dominant_cluster(grouped_xy: Floats, labels: Ints) -> tuple[int, float, float]:
    """Return the size and centroid of the largest cluster, the first of them if there is a tie.

    One pass counts the labels, and another gathers the largest cluster's points into a bitset for
    `centroid`. The cost is linear in the points.
    """
    sizes = np.zeros(len(labels), np.int64)
    for label in labels:
        if label != NOISE:
            sizes[label] += 1
    largest = 0
    for label in range(len(sizes)):
        if sizes[label] > sizes[largest]:
            largest = label
    members = np.zeros(grouped_xy.shape[1], np.int64)
    for point in range(len(labels)):
        members[point // WORD] |= (labels[point] == largest) << point % WORD
    x, y = centroid(grouped_xy, members)
    return sizes[largest], x, y
