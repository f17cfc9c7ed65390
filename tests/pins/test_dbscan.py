"""The sweep against scikit-learn's DBSCAN."""

import tracemalloc

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import DBSCAN

from workbench.pins.dbscan import cluster_labels, dominant_centroids, sweep, sweep_venues
from workbench.pins.dbscan.small_venues import SMALL_VENUE

EPS_M = [5, 1, 13, 2.5]
MIN_PTS = [4, 1, 9, 2, 30, 6]


def blobs(rng, n):
    centres = rng.normal(0, 15, (4, 2))
    return centres[rng.integers(4, size=n)] + rng.normal(size=(n, 2)) * rng.lognormal(1, 1, (n, 1))


def duplicates(rng, n):
    return blobs(rng, 12)[rng.integers(12, size=n)]


def lattice(rng, n):
    """Many pairs are exactly 1, 5 or 13 apart, and many clusters tie."""
    return rng.integers(0, 2 * np.sqrt(n) + 1, (n, 2)).astype(float)


def line(rng, n):
    """Long chains, whose clusters compete for the border points between them."""
    return rng.integers(0, n // 2 + 1, (n, 1)) * np.array([3.0, 4.0])


def outliers(rng, n):
    return blobs(rng, n) + 2e7 * rng.choice([-1, 0, 0, 0, 1], (n, 1))


def scales(rng, n):
    return 2.0 ** rng.uniform(-60, 8, (n, 2))


SHAPES = [blobs, duplicates, lattice, line, outliers, scales]


def reference_labels(xy, eps_m, min_pts):
    # Left to choose, scikit-learn expands the square below 12 points, which rounds differently.
    with sklearn.config_context(skip_parameter_validation=True):
        return DBSCAN(eps_m, min_samples=min_pts, algorithm="kd_tree").fit(xy).labels_


def reference_dominant(xy, labels):
    if labels.max() < 0:
        return [np.nan, np.nan], 0
    members = xy[labels == np.bincount(labels[labels >= 0]).argmax()]
    return members.mean(axis=0), len(members)


def assert_like_sklearn(xy, eps_m, min_pts, monkeypatch):
    """Check the labels, and the sweep both as a small venue and as a large one."""
    sweeps = []
    for limit in (len(xy), 0):
        monkeypatch.setattr(sweep, "SMALL_VENUE", limit)
        sweeps.append(sweep_venues(xy, [0, len(xy)], eps_m, min_pts))
    for e, m in np.ndindex(len(eps_m), len(min_pts)):
        labels = reference_labels(xy, eps_m[e], min_pts[m])
        assert_array_equal(cluster_labels(xy, eps_m[e], min_pts[m]), labels)
        centroid, size = reference_dominant(xy, labels)
        for centroids, sizes in sweeps:
            assert sizes[0, e, m] == size
            assert_allclose(centroids[0, e, m], centroid, rtol=1e-13, atol=1e-9)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("n", [1, 2, 7, 17, 40, 63, 64, 65, 129, 400])
def test_equals_sklearn(shape, n, monkeypatch):
    assert_like_sklearn(shape(np.random.default_rng(n), n), EPS_M, MIN_PTS, monkeypatch)


@pytest.mark.parametrize("shape", [blobs, lattice])
def test_equals_sklearn_on_thousands_of_points(shape, monkeypatch):
    xy = shape(np.random.default_rng(0), SMALL_VENUE + 1)
    assert_like_sklearn(xy, [1, 5], [3, 22, 150], monkeypatch)


def test_a_long_grid_in_any_order_with_repeats(monkeypatch):
    rng = np.random.default_rng(0)
    eps_m, min_pts = rng.integers(1, 15, 27).tolist(), [5, 2, 5, 10**6, 3]
    assert_like_sklearn(blobs(rng, 90), eps_m, min_pts, monkeypatch)


@pytest.mark.parametrize("seed", range(8))
def test_a_shared_border_point_decides_between_equal_clusters(seed, monkeypatch):
    x = np.random.default_rng(seed).permutation([-7, -7, -6, -5, 0, 5, 6, 7, 7])
    xy = np.column_stack([x, np.zeros(9)])
    winner = np.sign(x[x != 0][0])
    assert dominant_centroids(xy, [5], [4]).tolist() == [[[5 * winner, 0]]]
    assert_like_sklearn(xy, [5], [2, 3, 4, 5], monkeypatch)


def test_the_first_cluster_wins_a_tie():
    xy = [(50, 0), (0, 0), (1, 0), (51, 0)]
    assert dominant_centroids(xy, [1], [2]).tolist() == [[[50.5, 0]]]


def test_eps_is_inclusive_to_the_last_bit():
    xy, eps_m = [(0, 0), (3, 4)], [5, np.nextafter(5, 0)]
    assert_array_equal(dominant_centroids(xy, eps_m, [2]), [[[1.5, 2]], [[np.nan, np.nan]]])
    assert [cluster_labels(xy, eps, 2).tolist() for eps in eps_m] == [[0, 0], [-1, -1]]


@pytest.mark.parametrize("xy", [[], np.empty((0, 2))])
def test_no_points(xy):
    assert_array_equal(dominant_centroids(xy, [1, 2], [1]), np.full((2, 1, 2), np.nan))
    assert cluster_labels(xy, 1, 1).shape == (0,)


@pytest.mark.parametrize("n", [3, SMALL_VENUE + 1])
def test_empty_and_extreme_grids(n):
    xy = np.ones((n, 2))
    assert dominant_centroids(xy, [], [1]).shape == (0, 1, 2)
    assert dominant_centroids(xy, [1], []).shape == (1, 0, 2)
    centroids = dominant_centroids(xy, [1e-300, 1e300], [1, 1e30])
    assert_array_equal(centroids, [[[1, 1], [np.nan, np.nan]]] * 2)


def test_no_venues():
    centroids, sizes = sweep_venues([], [0], EPS_M, MIN_PTS)
    assert (centroids.shape, sizes.shape) == ((0, 4, 6, 2), (0, 4, 6))


def test_any_array_layout():
    xy = lattice(np.random.default_rng(0), 50)
    read_only = np.broadcast_to(xy, xy.shape)
    for same in (xy.tolist(), xy.astype(np.float32), np.asfortranarray(xy), read_only):
        assert_array_equal(
            dominant_centroids(same, EPS_M, MIN_PTS), dominant_centroids(xy, EPS_M, MIN_PTS)
        )


@pytest.mark.parametrize("workers", [1, 3, None])
@pytest.mark.parametrize(("own_eps", "own_min_pts"), [(False, False), (True, False), (True, True)])
def test_many_venues_equal_one_at_a_time(workers, own_eps, own_min_pts):
    rng = np.random.default_rng(0)
    counts = [0, SMALL_VENUE + 1, 0, *rng.integers(0, 300, 120), 9000, 9000, 1, 0]
    venues = [blobs(rng, n) for n in counts]
    eps_m = rng.uniform(1, 20, (len(venues), 2) if own_eps else 2)
    min_pts = rng.integers(1, 20, (len(venues), 3) if own_min_pts else 3)
    centroids, sizes = sweep_venues(
        np.concatenate(venues), np.cumsum([0, *counts]), eps_m, min_pts, workers=workers
    )
    for v, xy in enumerate(venues):
        grid = eps_m[v] if own_eps else eps_m, min_pts[v] if own_min_pts else min_pts
        assert_array_equal(centroids[v], dominant_centroids(xy, *grid))
    assert_array_equal(sizes == 0, np.isnan(centroids[..., 0]))


def circle(rng, n, radius_m):
    angles = rng.uniform(0, 2 * np.pi, n)
    return radius_m * np.column_stack([np.cos(angles), np.sin(angles)])


@pytest.mark.parametrize(
    ("radius_m", "others"),
    [
        pytest.param(0, lambda rng: np.empty((0, 2)), id="identical"),
        pytest.param(1, lambda rng: circle(rng, 80_000, 1) + np.array([7.2, 9.6001]), id="blob"),
        pytest.param(1, lambda rng: circle(rng, 40, 11.0001), id="sparse ring"),
        pytest.param(1e-7, lambda rng: circle(rng, 80_000, 10.0001), id="dense ring"),
        pytest.param(1, lambda rng: rng.uniform(-2e7, 2e7, (1000, 2)), id="outliers"),
    ],
)
def test_a_dense_cluster_beside_others_just_out_of_reach(radius_m, others):
    rng = np.random.default_rng(0)
    cluster = circle(rng, 100_000, radius_m)
    xy = np.concatenate([others(rng), cluster])
    dominant_centroids(xy[: SMALL_VENUE + 1], [10], [2])  # Keeps compiling out of the trace.
    tracemalloc.start()
    try:
        centroids, sizes = sweep_venues(xy, [0, len(xy)], [10], [2, 54])
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (sizes == len(cluster)).all()
    assert_allclose(centroids[0, 0], [cluster.mean(axis=0)] * 2, atol=1e-9)
    assert peak_bytes < 500 * len(xy)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"xy": [0, 1]}, r"xy must have shape \(n, 2\), not \(2,\)"),
        ({"xy": [(0, 1, 2)]}, "xy must have shape"),
        ({"xy": [(0, 1), (2,)]}, "xy must be an array of numbers"),
        ({"xy": [(0, 1), (np.nan, 0)]}, r"xy\[1, 0\] is nan, but must be finite"),
        ({"xy": [(0, -np.inf)]}, r"xy\[0, 1\] is -inf"),
        ({"eps_m": [3, 0]}, r"eps_m\[1\] is 0.0, but must be finite and above 0"),
        ({"eps_m": [np.inf]}, "is inf"),
        ({"eps_m": 3}, "eps_m must be a list"),
        ({"eps_m": [[3]]}, "eps_m must be a list"),
        ({"min_pts": [0]}, "at least 1"),
        ({"min_pts": [2.5]}, r"min_pts\[0\] is 2.5, but must be a whole number"),
        ({"min_pts": ["many"]}, "min_pts must be an array of numbers"),
    ],
)
def test_bad_input(fault, message):
    with pytest.raises(ValueError, match=message):
        dominant_centroids(**{"xy": [(0, 0)], "eps_m": [3], "min_pts": [2]} | fault)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"offsets": []}, "offsets must have shape"),
        ({"offsets": [0, 0.5, 2]}, "whole number"),
        ({"offsets": [0, 3]}, "must rise from 0 to the number of points, 2"),
        ({"offsets": [1, 2]}, "must rise"),
        ({"offsets": [0, 5, 2]}, "must rise"),
        ({"eps_m": [[3]] * 3}, "a row for each of the 2 venues"),
        ({"workers": 0}, "workers is 0"),
    ],
)
def test_bad_venues(fault, message):
    good = {"xy": [(0, 0), (1, 1)], "offsets": [0, 1, 2], "eps_m": [3], "min_pts": [2]}
    with pytest.raises(ValueError, match=message):
        sweep_venues(**good | fault)
