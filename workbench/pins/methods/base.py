"""The interface of a pin method."""

from abc import ABC, abstractmethod
from typing import ClassVar

import pandas as pd

from workbench.pins.batch import Batch, Truth
from workbench.settings import Recipe


class PinMethod(ABC):
    """A way of placing pins. One that learns nothing needs only `name` and `propose`.

    What `fit` learns goes into attributes: numbers, arrays and scikit-learn estimators, which a
    run stores without pickle.
    """

    name: ClassVar[str]
    uses_census: ClassVar[bool] = False
    """Whether it reads the census columns of `batch.venues`, which cost `apply` a second pass."""

    @classmethod
    def examples(cls, batch: Batch, truth: Truth) -> pd.DataFrame:
        """The table to learn from, indexed by venue id. A venue may have many rows, or none."""
        return pd.DataFrame(index=batch.venues.index[:0])

    def fit(self, examples: pd.DataFrame, recipe: Recipe) -> None:  # noqa: B027 - optional
        """Learn from the rows of the training venues. Not called if they have none."""

    @abstractmethod
    def propose(self, batch: Batch) -> pd.DataFrame:
        """A pin for each venue, as made by `batch.pins`.

        If it can rate pins from 0 to 1, the columns `score` and `before_score` help the gate.
        """

    def importances(self, examples: pd.DataFrame) -> dict[str, float]:
        """How much each feature matters, as shares that sum to one."""
        return {}
