"""Choosing the default method and the gate's threshold, from validation pins alone."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from workbench.evaluation.intervals import standard_error
from workbench.pins.gate import Gate
from workbench.pins.model import PROPOSED, Choices

SIMPLE = "median"
_CLEARLY_AHEAD = 1.645  # standard errors: one-sided, at 95%
_THRESHOLDS = np.arange(20) / 20
_WORTH = pd.Series({"fixed": 3, "broken": -3, "better": 1, "worse": -3, "threshold": -0.02})
"""What a share of each is worth. A higher threshold must gain more than noise would give it."""


@dataclass(frozen=True)
class Validation:
    """One method's pins on venues that it was not fitted on."""

    scored: pd.DataFrame
    evidence: pd.DataFrame

    def fit_gate(self) -> Gate:
        has_checkins = self.scored.reason != "no check-ins"
        return Gate.fit(self.evidence[has_checkins], self.scored[has_checkins])

    def trade_off(self, gate: Gate) -> pd.DataFrame:
        """The shares of all venues that each threshold would move, make better, worse and so on."""
        may_move = ~self.evidence.is_withheld & (self.scored.reason == PROPOSED)
        moves = (
            gate.assess(self.evidence).margin.where(may_move, -1).to_numpy() > _THRESHOLDS[:, None]
        )
        outcomes = (
            self.scored[["better", "worse", "fixed", "broken"]].assign(moved=True).astype(float)
        )
        table = pd.DataFrame(moves @ outcomes.to_numpy() / len(outcomes), columns=outcomes.columns)
        before = self.scored.accurate.mean() - self.scored.fixed.mean() + self.scored.broken.mean()
        return table.assign(threshold=_THRESHOLDS, accuracy=before + table.fixed - table.broken)


def choose(trials: Mapping[str, Validation], groups: pd.Series, threshold: float | None) -> Choices:
    default = _choose_method({name: t.scored.accurate for name, t in trials.items()}, groups)
    gates = {name: trial.fit_gate() for name, trial in trials.items()}
    if threshold is None:
        table = trials[default].trade_off(gates[default])
        worth = table[_WORTH.index] @ _WORTH
        harmless = worth[table.broken <= table.fixed]
        threshold = float(table.threshold[harmless.idxmax()]) if len(harmless) else 1.0
    return Choices(default=default, threshold=threshold, gates=gates)


def _choose_method(accurate: Mapping[str, pd.Series], groups: pd.Series) -> str:
    """The most accurate, if it is clearly ahead of the median. Few labels seldom show that."""
    best = max(accurate, key=lambda name: accurate[name].mean())
    lead = accurate[best].astype(float) - accurate[SIMPLE].astype(float)
    is_clear = lead.mean() > _CLEARLY_AHEAD * standard_error(lead, groups.loc[lead.index])
    return best if is_clear else SIMPLE
