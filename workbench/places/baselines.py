"""The place model is measured against these two simpler methods.

Each takes the training fixes and their venues, as `preprocess` returns them, and the test fixes. It
returns three venues per test fix, best first, with -1 where it has none.
"""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from workbench.arrays import Floats, Ints
from workbench.places.model.fixes import DAY_S, WEEK_S, Fixes
from workbench.places.model.position import estimate_spread_m
from workbench.workers import in_threads, slices

_NEIGHBOURS = 36
_VOTE_POWER = -2.2
_YEAR_S = 365 * DAY_S
# Weights that suit Kaggle's data, with those of x and y restated in a typical venue's spreads.
_PER_SPREAD, _PER_ACCURACY_DECADE, _PER_YEAR = 65, 127, 56
_PER_CYCLE = {DAY_S: 64, WEEK_S: 26, _YEAR_S: 34}
_TREE_CHECKINS = 3_000_000


def nearest_place(train: Fixes, venue: Ints, test: Fixes) -> Ints:
    """Rank venues by the distance to their median positions."""
    medians = pd.DataFrame(train.xy).groupby(venue).median()
    best, located = np.full((len(test), 3), -1), test.is_located
    nearest = KDTree(medians).query(test.xy[located], 3)[1]
    best[located] = np.append(medians.index, -1)[nearest]
    return best


def nearest_neighbours(train: Fixes, venue: Ints, test: Fixes) -> Ints:
    """Rank venues by the votes of the 36 most similar check-ins, by Manhattan distance."""
    best, located = np.full((len(test), 3), -1), np.flatnonzero(test.is_located)
    if not len(located):
        return best
    spread_m = estimate_spread_m(train.xy, venue)
    # A feature that either side lacks is left out, and a single gap counts as the mean.
    sample = _neighbour_features(train[:: len(train) // 10_000 + 1], spread_m)
    points = _neighbour_features(test[located], spread_m)
    shared = sample.columns[sample.notna().any() & points.notna().any()]
    means = sample[shared].mean()
    points = points[shared].fillna(means).to_numpy()

    def search(rows: Ints) -> tuple[Floats, Ints]:
        features = _neighbour_features(train[rows], spread_m)[shared].fillna(means)
        distance, found = KDTree(features, balanced_tree=False).query(points, _NEIGHBOURS, p=1)
        return distance, np.append(venue[rows], -1)[found]

    # A tree for each strip of the plane bounds the memory.
    order = np.argsort(train.xy[:, 0])
    parts = in_threads(search, (order[part] for part in slices(len(order), _TREE_CHECKINS)))
    distance, voter = (np.hstack(columns) for columns in zip(*parts, strict=True))
    nearest = np.argsort(distance, axis=1)[:, :_NEIGHBOURS]
    votes = pd.Series(
        np.maximum(np.take_along_axis(distance, nearest, axis=1), 1e-6).ravel() ** _VOTE_POWER,
        [np.repeat(located, _NEIGHBOURS), np.take_along_axis(voter, nearest, axis=1).ravel()],
    )
    totals = votes.groupby(level=[0, 1]).sum().sort_values(ascending=False, kind="stable")
    row, voted_venue = (totals.index.get_level_values(level).to_numpy() for level in (0, 1))
    rank = totals.groupby(level=0).cumcount().to_numpy()
    best[row[rank < 3], rank[rank < 3]] = voted_venue[rank < 3]
    return best


def _neighbour_features(fixes: Fixes, spread_m: Floats) -> pd.DataFrame:
    """Return the coordinates in which similar check-ins lie close together."""
    columns = [
        *(fixes.xy / spread_m * _PER_SPREAD).T,
        np.log10(fixes.accuracy_m) * _PER_ACCURACY_DECADE,
        fixes.time_s / _YEAR_S * _PER_YEAR,
    ]
    for period_s, weight in _PER_CYCLE.items():
        angle = 2 * np.pi * fixes.local_time_s / period_s
        columns += [weight * np.sin(angle), weight * np.cos(angle)]
    return pd.DataFrame(dict(enumerate(columns)))
