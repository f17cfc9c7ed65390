"""Which moves wait for a reviewer, instead of shipping unseen."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from workbench.evaluation.rule import NOTICEABLE_M
from workbench.settings import Settings


@dataclass(frozen=True)
class HoldRule:
    """Hold a move that is longer than `over_m`, or whose pin has a confidence below the limit."""

    over_m: float
    below_confidence: float

    @classmethod
    def of(cls, settings: Settings) -> "HoldRule":
        return cls(settings.hold_over_m, settings.hold_below_confidence)

    def reasons(self, moved_m: pd.Series, confidence: pd.Series) -> pd.Series:
        """Why each move is held, or NaN. A venue's first pin has no length, and is no move.

        >>> moved_m = pd.Series([300, 40, 40, None])
        >>> HoldRule(250, 0.5).reasons(moved_m, pd.Series([0.9, 0.2, 0.9, 0.2])).tolist()
        ['long move', 'doubtful move', nan, nan]
        """
        is_doubtful = (moved_m >= NOTICEABLE_M) & (confidence < self.below_confidence)
        reasons = pd.Series(np.nan, moved_m.index, dtype="str")
        return reasons.mask(is_doubtful, "doubtful move").mask(moved_m > self.over_m, "long move")
