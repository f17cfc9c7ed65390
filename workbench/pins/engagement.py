"""How busy each venue is, by itself and against the venues around it."""

import numpy as np
import pandas as pd

from workbench import geo
from workbench.arrays import Floats
from workbench.checkins import CheckIns
from workbench.pins.relocation import possibly_relocated
from workbench.workers import in_threads, slices

NEIGHBOURS = 20
ENGAGEMENT = ["checkin_count", "users", "repeat_rate"]


def describe_venues(checkins: CheckIns) -> pd.DataFrame:
    """A row per venue with its engagement, its median and whether it may have relocated."""
    users = checkins.users()
    columns = {
        "checkin_count": checkins.counts.astype(float),
        "users": users,
        "repeat_rate": 1 - users / np.maximum(checkins.total(checkins.user != 0), 1),
        **dict(zip(["median_lat", "median_lon"], checkins.median, strict=True)),
        **dict(zip(["filtered_lat", "filtered_lon"], checkins.filtered_centroid(), strict=True)),
        "relocated": possibly_relocated(checkins).astype(float),
    }
    return pd.DataFrame(columns)


def against_neighbours(stats: pd.DataFrame) -> pd.DataFrame:
    """Engagement over its mean among the nearest venues, and how far those venues reach."""
    from scipy.spatial import KDTree  # slow to load, and only the forests need it

    count = min(NEIGHBOURS, len(stats) - 1)
    columns = [*(f"local_{name}" for name in ENGAGEMENT), "neighbours_reach_m"]
    if count < 1:
        return pd.DataFrame(np.nan, stats.index, columns)
    points = geo.on_globe(stats.median_lat, stats.median_lon)
    tree, values = KDTree(points), stats[ENGAGEMENT].to_numpy()

    def compare(rows: slice) -> Floats:
        reach_m, nearest = tree.query(points[rows], list(range(2, count + 2)))
        theirs = values[nearest]
        mean = np.nansum(theirs, axis=1) / np.maximum(np.isfinite(theirs).sum(axis=1), 1)
        return np.column_stack([values[rows] / np.where(mean > 0, mean, np.nan), reach_m[:, -1]])

    compared = in_threads(compare, slices(len(stats), 20_000))
    return pd.DataFrame(np.vstack(compared), stats.index, columns)
