"""How busy each venue is, by itself and against the venues around it."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from workbench import geo
from workbench.arrays import Floats
from workbench.checkins import CheckIns
from workbench.pins.relocation import possibly_relocated
from workbench.workers import in_threads, slices

if TYPE_CHECKING:
    from scipy.spatial import KDTree

NEIGHBOURS = 20
ENGAGEMENT = ["checkin_count", "users", "repeat_rate"]


def describe_engagement(checkins: CheckIns) -> pd.DataFrame:
    """A row per venue with its engagement and its median, which is all that its neighbours need."""
    users = checkins.users()
    columns = {
        "checkin_count": checkins.counts.astype(float),
        "users": users,
        "repeat_rate": 1 - users / np.maximum(checkins.total(checkins.user != 0), 1),
        **dict(zip(["median_lat", "median_lon"], checkins.median, strict=True)),
    }
    return pd.DataFrame(columns)


def describe_venues(checkins: CheckIns) -> pd.DataFrame:
    """The same, with whether each venue may have relocated."""
    relocated = possibly_relocated(checkins).astype(float)
    return describe_engagement(checkins).assign(relocated=relocated)


def against_neighbours(stats: pd.DataFrame, around: pd.DataFrame) -> pd.DataFrame:
    """Engagement over its mean among the nearest venues, and how far those venues reach.

    `around` has the venues of `stats`, and at least their neighbours too.
    """
    count = min(NEIGHBOURS, len(around) - 1)
    columns = [*(f"local_{name}" for name in ENGAGEMENT), "neighbours_reach_m"]
    if count < 1:
        return pd.DataFrame(np.nan, stats.index, columns)
    tree, points = _search_tree(around), _points(stats)
    values, all_values = stats[ENGAGEMENT].to_numpy(), around[ENGAGEMENT].to_numpy()

    def compare(rows: slice) -> Floats:
        reach_m, nearest = tree.query(points[rows], list(range(2, count + 2)))
        theirs = all_values[nearest]
        mean = np.nansum(theirs, axis=1) / np.maximum(np.isfinite(theirs).sum(axis=1), 1)
        return np.column_stack([values[rows] / np.where(mean > 0, mean, np.nan), reach_m[:, -1]])

    compared = in_threads(compare, slices(len(stats), 20_000))
    return pd.DataFrame(np.vstack(compared), stats.index, columns)


def neighbourhoods(stats: pd.DataFrame, some: pd.DataFrame) -> tuple[Floats, Floats]:
    """Each venue's point on the globe, and how far its neighbours are at most, in metres.

    `some` has these venues and any others. With too few others, the distance is infinite.
    """
    points = _points(stats)
    reach_m, _ = _search_tree(some).query(points, [NEIGHBOURS + 1])
    return points[:, :3], reach_m[:, 0]


def _search_tree(stats: pd.DataFrame) -> "KDTree":
    from scipy.spatial import KDTree  # slow to load, and only the forests need it

    return KDTree(_points(stats))


def _points(stats: pd.DataFrame) -> Floats:
    """The medians on the globe, with a fourth axis of up to a centimetre that breaks ties.

    Of venues that are equally far, those with the same engagement are as good as each other, and
    the rest come in an order that does not depend on which other venues were read.
    """
    digest = pd.util.hash_pandas_object(stats[ENGAGEMENT].fillna(-1), index=False).to_numpy()
    return np.column_stack([geo.on_globe(stats.median_lat, stats.median_lon), digest / 2**64 / 100])
