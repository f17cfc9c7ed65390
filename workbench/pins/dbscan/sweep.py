"""The sweep's interface: check the input, and share the venues out between threads."""

from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from workbench.arrays import Floats, Ints
from workbench.pins.dbscan.checks import check_eps, check_min_pts, check_offsets, check_points
from workbench.pins.dbscan.large import label_venue, sweep_large
from workbench.pins.dbscan.small import SMALL_VENUE, sweep_small
from workbench.workers import in_threads

TASK_POINTS = 8192
"""Points in a thread's task: enough to hide its overhead, few enough to keep the threads even."""


def dominant_centroids(xy: ArrayLike, eps_m: ArrayLike, min_pts: ArrayLike) -> Floats:
    """Return the centroid of a venue's dominant cluster for every Eps and MinPts.

    `xy` is (n, 2), in metres. The result is (len(eps_m), len(min_pts), 2), with NaN where there
    is no cluster. The dominant cluster is the largest, border points included, as scikit-learn
    labels the points in the order given. MinPts counts the point itself, a distance equal to Eps
    is a neighbour, and the lowest cluster number wins a tie.

    >>> dominant_centroids([(0, 0), (3, 4), (90, 0)], eps_m=[5], min_pts=[2, 3]).tolist()
    [[[1.5, 2.0], [nan, nan]]]
    """
    points, radii, counts = check_points(xy), check_eps(eps_m), check_min_pts(min_pts)
    centroids, sizes = _unfilled(1, radii, counts)
    _sweep(points, np.array([0, len(points)]), radii, counts, centroids, sizes)
    result: Floats = centroids[0]
    return result


def sweep_venues(
    xy: ArrayLike,
    offsets: ArrayLike,
    eps_m: ArrayLike,
    min_pts: ArrayLike,
    *,
    workers: int | None = None,
) -> tuple[Floats, Ints]:
    """Return the dominant clusters' centroids, (V, E, M, 2), and sizes, (V, E, M), of V venues.

    Venue `v` has the points `xy[offsets[v]:offsets[v + 1]]`, and may have none. `eps_m` and
    `min_pts` are each one list for all venues, or a row for each. Where there is no cluster, the
    centroid is NaN and the size 0. The results do not depend on `workers`, by default one a core.
    """
    if workers is not None and workers < 1:
        raise ValueError(f"workers is {workers}, but must be at least 1.")
    points = check_points(xy)
    bounds = check_offsets(offsets, len(points))
    venues = len(bounds) - 1
    radii, counts = check_eps(eps_m, venues), check_min_pts(min_pts, venues)
    centroids, sizes = _unfilled(venues, radii, counts)

    def sweep_task(task: tuple[int, int]) -> None:
        own = slice(*task)
        own_radii = radii if len(radii) == 1 else radii[own]
        own_counts = counts if len(counts) == 1 else counts[own]
        own_bounds = bounds[own.start : own.stop + 1]
        _sweep(points, own_bounds, own_radii, own_counts, centroids[own], sizes[own])

    in_threads(sweep_task, _tasks(bounds), workers)
    return centroids, sizes


def cluster_labels(xy: ArrayLike, eps_m: float, min_pts: int) -> Ints:
    """Return each point's cluster number, or -1 for noise, as scikit-learn's `labels_`.

    >>> cluster_labels([(90, 0), (0, 0), (3, 4)], eps_m=5, min_pts=2).tolist()
    [-1, 0, 0]
    """
    points, eps, count = check_points(xy), check_eps([eps_m]), check_min_pts([min_pts])
    if len(points) == 0:
        return np.empty(0, np.int64)
    return label_venue(points, eps.item(), count.item())


def _unfilled(venues: int, eps_m: Floats, min_pts: Ints) -> tuple[Floats, Ints]:
    shape = (venues, eps_m.shape[1], min_pts.shape[1])
    return np.empty((*shape, 2)), np.empty(shape, np.int64)


def _sweep(
    xy: Floats, offsets: Ints, eps_m: Floats, min_pts: Ints, centroids: Floats, sizes: Ints
) -> None:
    """Fill in the results of one large venue, or of a run of small ones."""
    if offsets[1] - offsets[0] > SMALL_VENUE:
        sweep_large(xy[offsets[0] : offsets[1]], eps_m[0], min_pts[0], centroids[0], sizes[0])
    else:
        sweep_small(xy, offsets, eps_m, min_pts, min_pts.argsort(), centroids, sizes)


def _tasks(offsets: Ints) -> list[tuple[int, int]]:
    """Split the venues into ranges: each large venue alone, and the small ones in runs."""
    large = np.flatnonzero(np.diff(offsets) > SMALL_VENUE)
    runs = offsets.searchsorted(np.arange(0, offsets[-1], TASK_POINTS))
    cuts = np.unique(np.concatenate([[0, len(offsets) - 1], runs, large, large + 1]))
    # The largest go first, so that none is left to run alone at the end.
    tasks = pairwise(cuts.tolist())
    return sorted(tasks, key=lambda task: offsets[task[0]] - offsets[task[1]])
