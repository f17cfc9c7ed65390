"""The sweep's interface, over a plain scikit-learn loop."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.cluster import DBSCAN

from workbench.arrays import Floats, Ints


def dominant_centroids(xy: ArrayLike, eps_m: ArrayLike, min_pts: ArrayLike) -> Floats:
    """Return the centroid of one venue's largest cluster in each cell, NaN if there is none."""
    points = np.asarray(xy, dtype=np.float64).reshape(-1, 2)
    centroids: Floats = sweep_venues(points, [0, len(points)], eps_m, min_pts)[0][0]
    return centroids


def sweep_venues(
    xy: ArrayLike,
    offsets: ArrayLike,
    eps_m: ArrayLike,
    min_pts: ArrayLike,
    *,
    workers: int | None = None,
) -> tuple[Floats, Ints]:
    """Return the dominant cluster's centroid and size for every venue and cell."""
    points, bounds = np.asarray(xy, dtype=np.float64), np.asarray(offsets)
    venues = len(bounds) - 1
    radii = np.broadcast_to(eps_m, (venues, np.shape(eps_m)[-1]))
    counts = np.broadcast_to(min_pts, (venues, np.shape(min_pts)[-1]))
    sizes = np.zeros((venues, radii.shape[1], counts.shape[1]), dtype=np.int64)
    centroids = np.full((*sizes.shape, 2), np.nan)
    for v, e, m in np.ndindex(sizes.shape):
        own = points[bounds[v] : bounds[v + 1]]
        labels = cluster_labels(own, radii[v, e], counts[v, m])
        if (labels >= 0).any():
            members = own[labels == np.bincount(labels[labels >= 0]).argmax()]
            centroids[v, e, m], sizes[v, e, m] = members.mean(axis=0), len(members)
    return centroids, sizes


def cluster_labels(xy: ArrayLike, eps_m: float, min_pts: int) -> Ints:
    """Return each point's cluster number, -1 for noise."""
    if not np.size(xy):
        return np.empty(0, dtype=np.int64)
    labels: Ints = DBSCAN(eps_m, min_samples=int(min_pts), algorithm="kd_tree").fit(xy).labels_
    return labels
