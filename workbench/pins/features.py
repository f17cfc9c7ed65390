"""What the forests know about a venue. Labels play no part in it."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from workbench.pins.batch import Batch
from workbench.pins.engagement import ENGAGEMENT
from workbench.storage.venues import with_extra_columns


def venue_features(batch: Batch) -> pd.DataFrame:
    """The features that the settings ask for. A missing one is NaN, or "" for a category."""
    venues = batch.venues
    groups: dict[str, Callable[[], pd.DataFrame]] = {
        "kind": lambda: venues[["category", "chain"]],
        "place": lambda: venues[["country", "median_lat", "median_lon", "neighbours_reach_m"]],
        "engagement": lambda: venues[[*ENGAGEMENT, *(f"local_{name}" for name in ENGAGEMENT)]],
        "spread": lambda: _spread(batch),
    }
    tables = [compute() for name, compute in groups.items() if name in batch.settings.features]
    features = pd.concat([*tables, _file_columns(batch)], axis="columns")
    return features.fillna(dict.fromkeys(features.select_dtypes("str"), ""))


def _spread(batch: Batch) -> pd.DataFrame:
    checkins = batch.checkins
    radius_m = checkins.distance_m(np.zeros((len(batch), 2)))
    percents = (10, 25, 50, 75, 90)
    radii_m = checkins.quantiles(radius_m, np.array(percents) / 100)
    spread = {
        **{f"radius_p{q}_m": radii_m[:, n] for n, q in enumerate(percents)},
        **{f"share_within_{m}_m": checkins.mean(radius_m <= m) for m in (10, 30, 100)},
        "median_accuracy_m": checkins.median_of(checkins.accuracy_m),
    }
    return pd.DataFrame(spread, batch.venues.index)


def _file_columns(batch: Batch) -> pd.DataFrame:
    """Files give every column as text, so each is offered both as a category and as a number."""
    names = list(batch.settings.feature_columns)
    if not names:
        return batch.venues[[]]
    texts = with_extra_columns(batch.venues[["extra"]]).reindex(columns=names).astype("str")
    numbers = texts.apply(pd.to_numeric, errors="coerce").astype(float)
    numbers = numbers.where(numbers.abs() < 1e30)
    return texts.add_suffix(" (text)").join(numbers.add_suffix(" (number)"))
