"""The sweep for large venues, and any venue's labels: a tree, then linked cliques for each Eps."""

import numpy as np

from workbench.arrays import Floats, Ints
from workbench.jit import kernel
from workbench.pins.dbscan.bits import WORD
from workbench.pins.dbscan.cliques import find_cliques
from workbench.pins.dbscan.linking import NOISE, label_points, unlinked
from workbench.pins.dbscan.points import centroid, to_blocks
from workbench.pins.dbscan.tree import build_tree


def sweep_large(xy: Floats, eps_m: Floats, min_pts: Ints, centroids: Floats, sizes: Ints) -> None:
    """Fill in one venue's results."""
    tree = build_tree(xy)
    blocks = to_blocks(tree.xy)
    most_pts = int(min_pts.max(initial=1))
    for e, eps in enumerate(eps_m.tolist()):
        cliques = find_cliques(tree, eps, most_pts)
        links = unlinked(tree, cliques)
        counts = np.sort(cliques.counts[cliques.counts < most_pts])
        result, non_cores = (0, np.nan, np.nan), len(xy)
        for m in np.argsort(-min_pts):
            # Nothing changes unless this MinPts leaves fewer points short of being core.
            if (remaining := int(counts.searchsorted(min_pts[m]))) < non_cores:
                label_points(tree, cliques, links, min_pts[m])
                result, non_cores = _dominant(blocks, links.labels), remaining
            sizes[e, m], centroids[e, m] = result[0], result[1:]


def label_venue(xy: Floats, eps_m: float, min_pts: int) -> Ints:
    """Return scikit-learn's labels for one or more points."""
    tree = build_tree(xy)
    cliques = find_cliques(tree, eps_m, min_pts)
    links = unlinked(tree, cliques)
    label_points(tree, cliques, links, min_pts)
    numbers = np.unique(links.labels, return_inverse=True)[1]
    labels = np.empty(len(xy), np.int64)
    labels[tree.source] = np.where(links.labels == NOISE, -1, numbers)
    return labels


@kernel
def _dominant(blocks: Floats, labels: Ints) -> tuple[int, float, float]:
    """Return the size and centroid of the largest cluster, the first of them if there is a tie."""
    sizes = np.zeros(len(labels), np.int64)
    for label in labels:
        if label != NOISE:
            sizes[label] += 1
    name = 0
    for label in range(len(sizes)):
        if sizes[label] > sizes[name]:
            name = label
    members = np.zeros(blocks.shape[1], np.int64)
    for point in range(len(labels)):
        members[point // WORD] |= (labels[point] == name) << point % WORD
    x, y = centroid(blocks, members)
    return sizes[name], x, y
