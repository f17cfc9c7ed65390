"""These functions check the sweep's input, and share the venues out between threads."""

from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from workbench.arrays import Floats, Ints
from workbench.pins.dbscan.large_venues import label_venue, sweep_large
from workbench.pins.dbscan.small_venues import SMALL_VENUE, sweep_small
from workbench.pins.dbscan.validation import check_eps, check_min_pts, check_offsets, check_points
from workbench.workers import in_threads

TASK_POINTS = 8192
"""A task of this many points hides a thread's overhead, and still keeps the threads even."""


def dominant_centroids(xy: ArrayLike, eps_m: ArrayLike, min_pts: ArrayLike) -> Floats:
    """Return the centroid of a venue's dominant cluster for every Eps and MinPts.

    The dominant cluster is the largest, border points included, as scikit-learn's DBSCAN labels the
    points in the order given. The lowest cluster number wins a tie.

    Parameters
    ----------
    xy : array_like of shape (n, 2)
        The venue's check-ins, as x and y in metres.
    eps_m : array_like of shape (E,)
        The values of Eps, in metres. Two points exactly Eps apart are neighbours.
    min_pts : array_like of shape (M,)
        The values of MinPts, which counts the point itself.

    Returns
    -------
    numpy.ndarray of shape (E, M, 2)
        The centroid's x and y for each Eps and MinPts, or NaN where there is no cluster.

    Raises
    ------
    ValueError
        If a shape is wrong, a number is not finite, an Eps is not above 0, or a MinPts is not a
        whole number of at least 1.

    Examples
    --------
    >>> dominant_centroids([(0, 0), (3, 4), (90, 0)], eps_m=[5], min_pts=[2, 3]).tolist()
    [[[1.5, 2.0], [nan, nan]]]
    """
    points, eps_rows, min_pts_rows = check_points(xy), check_eps(eps_m), check_min_pts(min_pts)
    centroids, sizes = _empty_results(1, eps_rows, min_pts_rows)
    _sweep(points, np.array([0, len(points)]), eps_rows, min_pts_rows, centroids, sizes)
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
    """Do what `dominant_centroids` does for many venues, on every core.

    Parameters
    ----------
    xy : array_like of shape (n, 2)
        The check-ins of all V venues, as x and y in metres.
    offsets : array_like of shape (V + 1,)
        Venue `v` has the points `xy[offsets[v]:offsets[v + 1]]`, and may have none.
    eps_m : array_like of shape (E,) or (V, E)
        The values of Eps in metres, as one list for all venues or a row for each.
    min_pts : array_like of shape (M,) or (V, M)
        The values of MinPts, likewise.
    workers : int, optional
        The number of threads, by default one per core. The results do not depend on it.

    Returns
    -------
    centroids : numpy.ndarray of shape (V, E, M, 2)
        Each dominant cluster's centroid, or NaN where there is no cluster.
    sizes : numpy.ndarray of shape (V, E, M)
        Each dominant cluster's number of points, or 0 where there is no cluster.

    Examples
    --------
    >>> centroids, sizes = sweep_venues([(0, 0), (3, 4), (90, 0)], [0, 2, 3], [5], [2])
    >>> sizes.tolist()
    [[[2]], [[0]]]
    """
    if workers is not None and workers < 1:
        raise ValueError(f"workers is {workers}, but must be at least 1.")
    points = check_points(xy)
    bounds = check_offsets(offsets, len(points))
    venues = len(bounds) - 1
    eps_rows, min_pts_rows = check_eps(eps_m, venues), check_min_pts(min_pts, venues)
    centroids, sizes = _empty_results(venues, eps_rows, min_pts_rows)

    def sweep_task(task: tuple[int, int]) -> None:
        run = slice(*task)
        run_eps = eps_rows if len(eps_rows) == 1 else eps_rows[run]
        run_min_pts = min_pts_rows if len(min_pts_rows) == 1 else min_pts_rows[run]
        run_bounds = bounds[run.start : run.stop + 1]
        _sweep(points, run_bounds, run_eps, run_min_pts, centroids[run], sizes[run])

    in_threads(sweep_task, _tasks(bounds), workers)
    return centroids, sizes


def cluster_labels(xy: ArrayLike, eps_m: float, min_pts: int) -> Ints:
    """Label a venue's points for one Eps and MinPts, as scikit-learn's DBSCAN does.

    Parameters
    ----------
    xy : array_like of shape (n, 2)
        The venue's check-ins, as x and y in metres.
    eps_m : float
        Eps, in metres.
    min_pts : int
        MinPts, which counts the point itself.

    Returns
    -------
    numpy.ndarray of shape (n,)
        Each point's cluster number, or -1 for noise. This equals scikit-learn's `labels_`.

    Examples
    --------
    >>> cluster_labels([(90, 0), (0, 0), (3, 4)], eps_m=5, min_pts=2).tolist()
    [-1, 0, 0]
    """
    points, eps, min_pts_row = check_points(xy), check_eps([eps_m]), check_min_pts([min_pts])
    if len(points) == 0:
        return np.empty(0, np.int64)
    return label_venue(points, eps.item(), min_pts_row.item())


def _empty_results(venues: int, eps_m: Floats, min_pts: Ints) -> tuple[Floats, Ints]:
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
