"""What the forests know about a venue. Labels play no part in it."""

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.preprocessing import OneHotEncoder

from workbench.pins.batch import Batch
from workbench.pins.census import ENGAGEMENT

CATEGORICAL = ["category", "chain", "country"]
_FROM_CENSUS = [
    "median_lat",
    "median_lon",
    "neighbours_reach_m",
    *ENGAGEMENT,
    *(f"local_{name}" for name in ENGAGEMENT),
]


def venue_features(batch: Batch) -> pd.DataFrame:
    """Kind, place, engagement and spread. What a data set lacks is NaN, or "" for a category."""
    checkins = batch.checkins
    radius_m = np.hypot(*checkins.xy.T)
    spread = {
        **{f"radius_p{q}_m": checkins.quantile(radius_m, q / 100) for q in (10, 25, 50, 75, 90)},
        **{f"share_within_{m}_m": checkins.mean(radius_m <= m) for m in (10, 30, 100)},
        "median_accuracy_m": checkins.quantile(checkins.accuracy_m, 0.5),
    }
    known = batch.venues[CATEGORICAL].fillna("").join(batch.venues[_FROM_CENSUS])
    return known.assign(**spread)


def encoder() -> ColumnTransformer:
    """Rare categories share one column, and so do those that training never saw."""
    one_hot = OneHotEncoder(
        handle_unknown="infrequent_if_exist",
        min_frequency=5,
        max_categories=30,
        sparse_output=False,
    )
    return ColumnTransformer(
        [("kind", one_hot, CATEGORICAL)], remainder="passthrough", verbose_feature_names_out=False
    )
