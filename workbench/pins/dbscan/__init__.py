"""DBSCAN over a whole grid of Eps and MinPts at once, with scikit-learn's results."""

from workbench.pins.dbscan.sweep import cluster_labels, dominant_centroids, sweep_venues

__all__ = ["cluster_labels", "dominant_centroids", "sweep_venues"]
