"""The sweep runs DBSCAN for a whole grid of Eps and MinPts at once, with scikit-learn's results.

`sweep` is the way in, and `validation` checks its input. From there a venue takes one of two paths:

- `small_venues` finds every point's `neighbours` as `bitsets`, and clusters them by `flood_fill`.
- `large_venues` builds a `kd_tree`, cuts it into `cliques`, and joins those by `union_find`.
"""

from workbench.pins.dbscan.sweep import cluster_labels, dominant_centroids, sweep_venues

__all__ = ["cluster_labels", "dominant_centroids", "sweep_venues"]
