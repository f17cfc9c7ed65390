"""What a reviewer had on screen, so that nothing else is decided in their name."""

from dataclasses import dataclass
from typing import Self

import pandas as pd

from workbench.errors import WorkbenchError
from workbench.runs.model_in_use import ModelInUse

_PINS = ["lat", "lon", "before_lat", "before_lon", "proposed_lat", "proposed_lon"]
_DECISIONS = ["decision", "decided_by", "decided_at", "comment"]


class ChangedError(WorkbenchError):
    """An action was refused, because what it was about has changed. The message has the news."""

    def __init__(self, news: str) -> None:
        super().__init__(f"Nothing was recorded: {news}. Look again.")


@dataclass(frozen=True)
class Seen:
    """Digests of the model, and of some venues' pins and decisions, as they were shown.

    It holds only text and numbers, so it can go to the browser and come back with a key press.
    """

    model: str
    pins: str
    decisions: str
    label: int | None = None
    """The revision of the label that was shown with a single venue."""

    @classmethod
    def of(cls, model: ModelInUse, settled: pd.DataFrame | None, label: int | None = None) -> Self:
        """`settled` has the venues' rows of `pins_that_ship`. An evaluation shows none."""
        version = f"{model.name} {model.version[:12]}"
        if settled is None:
            return cls(version, "", "", label)
        pins = settled[_PINS].astype(float).fillna(1000)  # NaN has more than one bit pattern
        decisions = settled[_DECISIONS].astype("str").fillna("")
        return cls(version, _digest(pins), _digest(decisions), label)

    def require_unchanged(self, model_in_use: ModelInUse, settled: pd.DataFrame | None) -> None:
        """Raise `ChangedError` unless this is what would be shown now."""
        now = Seen.of(model_in_use, settled)
        if now.model != self.model:
            raise ChangedError(f"the pins now come from {model_in_use.title}")
        if settled is None or (now.pins, now.decisions) == (self.pins, self.decisions):
            return
        if len(settled) != 1:
            raise ChangedError("the moves have changed since they were counted")
        venue = settled.iloc[0]
        if now.decisions == self.decisions:
            raise ChangedError("new data or a release has changed this venue's pin")
        if isinstance(venue.decision, str):
            raise ChangedError(f"{venue.decided_by} has {venue.decision} this pin meanwhile")
        raise ChangedError("the decision on this venue no longer stands")


def _digest(table: pd.DataFrame) -> str:
    """The same for the same rows in any order."""
    return f"{pd.util.hash_pandas_object(table).to_numpy().sum():x}"
