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

    def reasons(
        self, moved_m: pd.Series, confidence: pd.Series, is_well_witnessed: pd.Series
    ) -> pd.Series:
        """Why each move is held, or NaN. A venue's first pin has no length, and is no move.

        A long move is not held if it is well witnessed: many independent people vouch for the new
        pin, or the old one was only an average of the same check-ins.

        >>> moved_m, confidence = pd.Series([300, 300, 40, None]), pd.Series([0.9, 0.9, 0.2, 0.2])
        >>> HoldRule(250, 0.5).reasons(moved_m, confidence, moved_m.index == 1).tolist()
        ['long move', nan, 'doubtful move', nan]
        """
        is_doubtful = (moved_m >= NOTICEABLE_M) & (confidence < self.below_confidence)
        is_long = (moved_m > self.over_m) & ~is_well_witnessed
        reasons = pd.Series(np.nan, moved_m.index, dtype="str")
        return reasons.mask(is_doubtful, "doubtful move").mask(is_long, "long move")
