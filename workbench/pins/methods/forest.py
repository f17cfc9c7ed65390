"""Foursquare's method: a random forest predicts each venue's Eps and MinPts.

The labels are the accurate cells, in logarithms, with each venue's weights summing to one. Under
squared error such rows are the same as one row per venue that holds their mean: the two losses
differ by a constant, so a tree picks the same splits and leaves. The forest is given that one row,
which makes the table some fifty times shorter and lets the bootstrap draw whole venues.
"""

import numpy as np
import pandas as pd

from workbench.pins.batch import Batch, GroundTruth, grid
from workbench.pins.features import venue_features
from workbench.pins.methods.base import PinMethod
from workbench.pins.methods.best_cell import cluster_pins
from workbench.pins.random_forest import RandomForest
from workbench.settings import TrainSettings

TARGETS = ["log_eps_m", "log_min_pts"]


class Forest(PinMethod):
    name = "forest"
    uses_venue_stats = True
    model: RandomForest | None = None

    @classmethod
    def examples(cls, batch: Batch, truth: GroundTruth) -> pd.DataFrame:
        labelled = truth.accurate_cells.any(axis=1)
        accurate = truth.accurate_cells[labelled]
        weights = accurate / accurate.sum(axis=1, keepdims=True)
        examples = batch.derive(venue_features)[labelled]
        examples[TARGETS] = weights @ np.log(grid(batch.settings).to_numpy())
        return examples

    def fit(self, examples: pd.DataFrame, settings: TrainSettings) -> None:
        features, targets = examples.drop(columns=TARGETS), examples[TARGETS].to_numpy()
        self.model = RandomForest.fit(features, targets, settings)

    def propose(self, batch: Batch) -> pd.DataFrame:
        if self.model is None:
            return batch.pins(np.nan, np.nan)
        eps_m, min_pts = np.exp(self.model.predict(batch.derive(venue_features))).T
        return cluster_pins(batch, eps_m, np.rint(min_pts).astype(np.int64))

    def importances(self, examples: pd.DataFrame) -> dict[str, float]:
        return self.model.importances() if self.model else {}
