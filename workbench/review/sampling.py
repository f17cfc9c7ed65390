"""A random sample of a release's moves, and what a check of it says about all of them."""

from dataclasses import dataclass
from typing import Self

import pandas as pd

from workbench.evaluation.comparison import Interval
from workbench.evaluation.intervals import share_interval
from workbench.review import decisions
from workbench.storage.store import Store

SAMPLE_SIZE = 100
_FEWEST_FOR_AN_INTERVAL = 10


def draw_sample(moves: pd.DataFrame) -> pd.Index:
    """Some of the moves that ship unless a reviewer stops them, in a random order.

    The draw depends on the proposals alone. So everybody gets the same sample, decisions do not
    change it, and new pins give a new one.
    """
    proposals = moves.loc[moves.ships_unreviewed, ["proposed_lat", "proposed_lon"]]
    return pd.util.hash_pandas_object(proposals).nsmallest(SAMPLE_SIZE).index


@dataclass(frozen=True)
class SampleCheck:
    """How far the check of the sample has come. `str` gives it in sentences."""

    moves: int
    """How many moves the sample stands for."""
    size: int
    checked: int
    good: int

    @classmethod
    def of(cls, store: Store, moves: pd.DataFrame) -> Self:
        """Count the sample up to its first unchecked move.

        Counting beyond it would let in the doubtful moves that were reviewed first, and leave out
        the hard ones that were passed over. A decision on many venues at once is no check.
        """
        sample = draw_sample(moves)
        decided = moves.decision[sample]
        is_checked = (decided != "undecided") & sample.isin(decisions.decided_singly(store, sample))
        checked = decided[is_checked.cummin()]
        good = int((checked == "accepted").sum())
        return cls(int(moves.ships_unreviewed.sum()), len(sample), len(checked), good)

    @property
    def interval(self) -> Interval:
        """The 95% interval for the share of good moves."""
        if self.checked == self.moves:
            return self.good / self.checked, self.good / self.checked
        each = pd.Series(range(self.checked))
        return share_interval(each < self.good, groups=each)

    def __str__(self) -> str:
        if not self.moves:
            return "No move would ship unreviewed, so there is no sample."
        progress = f"The first {self.checked} of the sample's {self.size} moves are checked"
        if self.checked < min(_FEWEST_FOR_AN_INTERVAL, self.size):
            return f"{progress}. Decide them one by one, from the top, to get an estimate."
        low, high = self.interval
        return (
            f"{progress}, and {self.good} were good. So {low:.0%} to {high:.0%} of the "
            f"{self.moves:,} moves that are not held are good (95% interval)."
        )
