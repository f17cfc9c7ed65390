"""Foursquare's method: a random forest predicts each venue's Eps and MinPts.

The labels are the accurate cells, in logarithms, with each venue's weights summing to one. Under
squared error such rows are the same as one row per venue that holds their mean: the two losses
differ by a constant, so a tree picks the same splits and leaves. The forest is given that one row,
which makes the table some fifty times shorter and lets the bootstrap draw whole venues.
"""

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from sklearn.pipeline import Pipeline, make_pipeline

from workbench.pins.batch import Batch, GroundTruth, grid
from workbench.pins.features import encoder, venue_features
from workbench.pins.methods.base import PinMethod
from workbench.pins.methods.best_cell import cluster_pins
from workbench.settings import TrainSettings

TARGETS = ["log_eps_m", "log_min_pts"]
_MOST_VENUES_PER_TREE = 1500  # bounds the time and the size of a forest, however many labels


class Forest(PinMethod):
    name = "forest"
    uses_venue_stats = True
    model: Pipeline | None = None

    @classmethod
    def examples(cls, batch: Batch, truth: GroundTruth) -> pd.DataFrame:
        labelled = truth.accurate_cells.any(axis=1)
        accurate = truth.accurate_cells[labelled]
        weights = accurate / accurate.sum(axis=1, keepdims=True)
        examples = batch.derive(venue_features)[labelled]
        examples[TARGETS] = weights @ np.log(grid(batch.settings).to_numpy())
        return examples

    def fit(self, examples: pd.DataFrame, settings: TrainSettings) -> None:
        self.model = fit_forest(examples.drop(columns=TARGETS), examples[TARGETS], settings)

    def propose(self, batch: Batch) -> pd.DataFrame:
        if self.model is None:
            return batch.pins(np.nan, np.nan)
        eps_m, min_pts = np.exp(self.model.predict(batch.derive(venue_features))).T
        return cluster_pins(batch, eps_m, np.rint(min_pts).astype(np.int64))

    def importances(self, examples: pd.DataFrame) -> dict[str, float]:
        return forest_importances(self.model)


def forest_importances(model: Pipeline | None) -> dict[str, float]:
    """The share of the trees' gain that each feature brings. A category's values count as one."""
    if model is None:
        return {}
    inputs = sorted(model.feature_names_in_, key=len, reverse=True)
    outputs = (name.split("__", 1)[1] for name in model[0].get_feature_names_out())
    names = [next(name for name in inputs if output.startswith(name)) for output in outputs]
    return dict(pd.Series(model[-1].feature_importances_, names).groupby(level=0).sum())


def fit_forest(features: pd.DataFrame, targets: pd.DataFrame, settings: TrainSettings) -> Pipeline:
    # One job: threads would add up the trees' predictions in varying order, and so to varying bits.
    forest = RandomForestRegressor(
        n_estimators=settings.trees,
        min_samples_leaf=settings.min_leaf,
        max_features=1 / 3,
        max_samples=min(len(features), _MOST_VENUES_PER_TREE),
        random_state=settings.seed,
    )
    return make_pipeline(encoder(features), forest).fit(
        features, targets.squeeze("columns").astype(float)
    )
