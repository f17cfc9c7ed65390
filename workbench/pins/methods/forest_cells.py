"""A forest that rates every cell, because the mean of two good cells can be a bad one."""

import numpy as np
import pandas as pd

from workbench.pins.batch import Batch, GroundTruth, grid
from workbench.pins.features import venue_features
from workbench.pins.methods.base import PinMethod
from workbench.pins.methods.best_cell import cell_labels
from workbench.pins.random_forest import RandomForest
from workbench.settings import TrainSettings


class ForestCells(PinMethod):
    name = "forest-cells"
    uses_venue_stats = True
    model: RandomForest | None = None

    @classmethod
    def examples(cls, batch: Batch, truth: GroundTruth) -> pd.DataFrame:
        return batch.derive(venue_features).join(cell_labels(batch, truth), how="inner")

    def fit(self, examples: pd.DataFrame, settings: TrainSettings) -> None:
        labels = examples.filter(regex="^accurate_")
        features = examples.drop(columns=labels.columns)
        self.model = RandomForest.fit(features, labels.to_numpy(float), settings)

    def propose(self, batch: Batch) -> pd.DataFrame:
        if self.model is None:
            return batch.pins(np.nan, np.nan)
        sweep = batch.sweep
        chance = self.model.predict(batch.derive(venue_features))
        cell = np.where(sweep["size"] > 0, chance, -1).argmax(axis=1)
        chosen, cells = sweep[np.arange(len(batch)), cell], grid(batch.settings).iloc[cell]
        return batch.pins(chosen["lat"], chosen["lon"], **{c: cells[c].to_numpy() for c in cells})

    def importances(self, examples: pd.DataFrame) -> dict[str, float]:
        return self.model.importances() if self.model else {}
