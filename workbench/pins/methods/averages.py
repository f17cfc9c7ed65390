"""The methods that learn nothing."""

import pandas as pd

from workbench.pins.batch import Batch
from workbench.pins.methods.base import PinMethod


class Centroid(PinMethod):
    name = "centroid"

    def propose(self, batch: Batch) -> pd.DataFrame:
        return batch.pins(*batch.checkins.centroid())


class FilteredCentroid(PinMethod):
    name = "filtered-centroid"

    def propose(self, batch: Batch) -> pd.DataFrame:
        return batch.pins(*batch.checkins.filtered_centroid())


class Median(PinMethod):
    name = "median"

    def propose(self, batch: Batch) -> pd.DataFrame:
        return batch.pins(*batch.checkins.median)
