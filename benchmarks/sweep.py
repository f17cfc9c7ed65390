"""Time the sweep against loops over scikit-learn and the `dbscan` package, on one thread.

    python -m benchmarks.sweep [--checkins FILE]

The loops are timed on clustering alone: finding their dominant centroids is left out.
"""

import argparse
import os
import statistics
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.cluster import DBSCAN

from workbench.arrays import Floats, Ints
from workbench.demo.city import helsinki
from workbench.demo.simulator import simulate_checkins
from workbench.geo import to_metres
from workbench.pins.dbscan import cluster_labels, dominant_centroids, sweep_venues
from workbench.settings import Settings

os.environ["PARLAY_NUM_THREADS"] = "1"  # Read once, when `dbscan` starts its scheduler.
import dbscan  # type: ignore[import-untyped]

EPS_M, MIN_PTS = Settings().eps_m, Settings().min_pts
CELLS = list(product(EPS_M, MIN_PTS))
LADDER = (20, 100, 300, 1000, 2560, 3000, 10_000, 30_000, 100_000)


def read_venues(path: Path | None) -> list[Floats]:
    """Return each venue's check-ins in metres, in the order that the workbench clusters them."""
    if path is None:
        checkins = simulate_checkins(helsinki(), seed=0)
    else:
        checkins = pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path)
    order = [column for column in ("time", "lat", "lon") if column in checkins]
    return [
        to_metres(rows.lat.to_numpy(), rows.lon.to_numpy(), rows.lat.median(), rows.lon.median())
        for _, rows in checkins.sort_values(order).groupby("venue_id")
    ]


def cpu_seconds(work: Callable[[], Any], *, budget_s: float = 1.0) -> float:
    """Return the median CPU time, over all threads, of as many runs as use up a budget."""
    times: list[float] = []
    while sum(times) < budget_s:
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return statistics.median(times)


def peak_mb(work: Callable[[], Any]) -> float:
    """Return the most memory allocated at once, by NumPy and Numba alike."""
    tracemalloc.start()
    work()
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak_bytes / 1e6


def loop_dbscan(venues: list[Floats]) -> None:
    """Run the `dbscan` package's low-level function, its fastest, on every venue and cell."""
    process_start, thread_start = time.process_time(), time.thread_time()
    for xy in venues:
        for eps_m, min_pts in CELLS:
            dbscan.DBSCAN(xy, eps_m, min_pts)
    own_s = time.thread_time() - thread_start
    if time.process_time() - process_start > 1.1 * own_s + 0.05:
        raise SystemExit("The dbscan package used more than one thread.")


def centroid_of(xy: Floats, labels: Ints) -> Floats:
    """Return the dominant cluster's centroid, given each point's label."""
    if labels.max() < 0:
        return np.full(2, np.nan)
    centroid: Floats = xy[labels == np.bincount(labels[labels >= 0]).argmax()].mean(axis=0)
    return centroid


def time_and_check_sklearn(venues: list[Floats]) -> float:
    """Return the CPU time of a scikit-learn loop, and stop if any centroid differs from ours."""
    total_s = 0.0
    for xy in venues:
        start = time.process_time()
        fits = [DBSCAN(eps_m, min_samples=min_pts).fit_predict(xy) for eps_m, min_pts in CELLS]
        total_s += time.process_time() - start
        ours = dominant_centroids(xy, EPS_M, MIN_PTS).reshape(-1, 2)
        np.testing.assert_allclose(ours, [centroid_of(xy, fit) for fit in fits], rtol=0, atol=1e-6)
    return total_s


def check_dbscan(xy: Floats) -> None:
    """Compare noise and cluster counts: the package has its own rule for shared border points."""
    for eps_m, min_pts in zip(EPS_M, MIN_PTS, strict=True):
        ours, theirs = cluster_labels(xy, eps_m, min_pts), dbscan.DBSCAN(xy, eps_m, min_pts)[0]
        np.testing.assert_array_equal(ours < 0, theirs < 0)
        np.testing.assert_equal(ours.max(), theirs.max())


def compare_on_venues(venues: list[Floats]) -> None:
    """Print the time of each way to sweep every venue."""
    xy, offsets = np.concatenate(venues), np.cumsum([0, *map(len, venues)])
    print(f"{len(venues):,} venues, {len(xy):,} check-ins, {len(CELLS)} cells\n")
    ours_s = {
        "sweep_venues": cpu_seconds(lambda: sweep_venues(xy, offsets, EPS_M, MIN_PTS, workers=1)),
        "dominant_centroids loop": cpu_seconds(
            lambda: [dominant_centroids(venue, EPS_M, MIN_PTS) for venue in venues]
        ),
    }
    dbscan_s = cpu_seconds(lambda: loop_dbscan(venues), budget_s=8)
    sklearn_s = time_and_check_sklearn(venues)
    for venue in venues:
        check_dbscan(venue)
    print(f"{'':24}{'CPU ms':>10}{'vs scikit-learn':>17}{'vs dbscan':>11}")
    for name, seconds in ({"scikit-learn loop": sklearn_s, "dbscan loop": dbscan_s}).items():
        print(f"{name:24}{seconds * 1e3:10,.0f}")
    for name, seconds in ours_s.items():
        print(f"{name:24}{seconds * 1e3:10,.1f}{sklearn_s / seconds:16,.0f}x", end="")
        print(f"{dbscan_s / seconds:10,.0f}x")
    print("\nEvery centroid equals scikit-learn's.\n")


def compare_by_size(venues: list[Floats]) -> None:
    """Print the times of one venue as it grows, by jittered draws from the busiest one."""
    rng, busiest = np.random.default_rng(0), max(venues, key=len)
    shapes: dict[str, Callable[[int], Floats]] = {
        "check-ins": lambda n: rng.choice(busiest, n) + rng.normal(0, 3, (n, 2)),
        "identical": lambda n: np.ones((n, 2)),
    }
    print(f"{'':10}{'points':>8}{'dbscan ms':>12}{'ours ms':>10}{'ratio':>8}{'peak MB':>9}")
    for (name, shape), n in product(shapes.items(), LADDER):
        xy = shape(n)
        check_dbscan(xy)
        ours = partial(dominant_centroids, xy, EPS_M, MIN_PTS)
        ours_s, dbscan_s = cpu_seconds(ours), cpu_seconds(partial(loop_dbscan, [xy]))
        print(f"{name:10}{n:8,}{dbscan_s * 1e3:12,.1f}{ours_s * 1e3:10,.3f}", end="")
        print(f"{dbscan_s / ours_s:7,.0f}x{peak_mb(ours):9,.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the sweep against two DBSCAN loops.")
    parser.add_argument(
        "--checkins",
        type=Path,
        metavar="FILE",
        help="CSV or Parquet of venue_id, lat, lon and perhaps time (default: simulated Helsinki)",
    )
    venues = read_venues(parser.parse_args().checkins)
    for n in (LADDER[0], LADDER[-1]):  # Compile, or load the cache, off the clock.
        dominant_centroids(np.ones((n, 2)), EPS_M, MIN_PTS)
    compare_on_venues(venues)
    compare_by_size(venues)


if __name__ == "__main__":
    main()
