"""DBSCAN with one Eps and one MinPts for every venue."""

import numpy as np
import pandas as pd

from workbench.arrays import Floats, Ints
from workbench.pins.batch import Batch, GroundTruth, grid
from workbench.pins.dbscan import sweep_venues
from workbench.pins.methods.base import PinMethod
from workbench.settings import TrainSettings


class BestCell(PinMethod):
    name = "dbscan"
    cell = 0

    @classmethod
    def examples(cls, batch: Batch, truth: GroundTruth) -> pd.DataFrame:
        return cell_labels(batch, truth)

    def fit(self, examples: pd.DataFrame, settings: TrainSettings) -> None:
        self.cell = int(examples.to_numpy().sum(axis=0).argmax())

    def propose(self, batch: Batch) -> pd.DataFrame:
        eps_m, min_pts = grid(batch.settings).iloc[self.cell]
        return cluster_pins(batch, np.full(len(batch), eps_m), np.full(len(batch), int(min_pts)))


def cell_labels(batch: Batch, truth: GroundTruth) -> pd.DataFrame:
    """Whether each cell is accurate, for the venues that have check-ins."""
    columns = [
        f"accurate_{eps_m:g}_{min_pts}" for _, eps_m, min_pts in grid(batch.settings).itertuples()
    ]
    return pd.DataFrame(truth.accurate_cells, batch.venues.index, columns)[
        batch.checkins.counts > 0
    ]


def cluster_pins(batch: Batch, eps_m: Floats, min_pts: Ints) -> pd.DataFrame:
    """The dominant cluster's centroid, at each venue's own Eps and MinPts."""
    checkins = batch.checkins
    xy, _ = sweep_venues(checkins.xy, checkins.offsets, eps_m[:, None], min_pts[:, None])
    return batch.pins(*checkins.to_degrees(xy[:, 0, 0]), eps_m=eps_m, min_pts=min_pts)
