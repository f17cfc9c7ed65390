"""The interface of a pin method."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Self

import pandas as pd

from workbench.pins.batch import Batch, GroundTruth
from workbench.settings import TrainSettings


class PinMethod(ABC):
    """A way of placing pins. One that learns nothing needs only `name` and `propose`.

    What `fit` learns goes into attributes: numbers, arrays and scikit-learn estimators, which a
    run stores without pickle.

    Examples
    --------
    >>> class SharpFixes(PinMethod):
    ...     name = "sharp-fixes"
    ...
    ...     def propose(self, batch):
    ...         checkins = batch.checkins
    ...         return batch.pins(*checkins.centroid(checkins.accuracy_m <= 30))
    """

    name: ClassVar[str]
    """What reports and `apply --method` call it, in lower case, digits and hyphens."""
    uses_venue_stats: ClassVar[bool] = False
    """Set it to have the engagement columns in `batch.venues`. They cost `apply` a second pass."""
    needs_examples_to_load: ClassVar[bool] = True
    """Whether a run keeps its table, to refit it under another version of scikit-learn."""

    @classmethod
    def learns(cls) -> bool:
        return cls.fit is not PinMethod.fit

    @classmethod
    def examples(cls, batch: Batch, truth: GroundTruth) -> pd.DataFrame:
        """Make the table to learn from, indexed by venue id. A venue may have any rows."""
        return pd.DataFrame(index=batch.venues.index[:0])

    def fit(self, examples: pd.DataFrame, settings: TrainSettings) -> None:  # noqa: B027 - optional
        """Learn from the rows of the training venues. It is not called if they have none."""

    @abstractmethod
    def propose(self, batch: Batch) -> pd.DataFrame:
        """Give a pin for each venue, in a table that is made by `batch.pins`.

        If it can rate pins from 0 to 1, the columns `score` and `before_score` help the gate.
        """

    @classmethod
    def propose_each(cls, methods: Sequence[Self], batch: Batch) -> list[pd.DataFrame]:
        """Give the pins of several fits for one fold of a run. Override it to share their work."""
        return [method.propose(batch) for method in methods]

    def importances(self, examples: pd.DataFrame) -> dict[str, float]:
        """Say how much each feature matters, as shares that sum to one."""
        return {}
