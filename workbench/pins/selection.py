"""Choosing the default method and the gate's threshold, from validation pins alone."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from workbench.evaluation.intervals import difference_interval
from workbench.pins.choices import Choices, Gate
from workbench.pins.few_people import is_withheld
from workbench.pins.gate import fit_gate, gate_evidence
from workbench.pins.methods.ranker import Ranker
from workbench.pins.model import NO_CHECKINS, PROPOSED, Proposal

SIMPLE = "median"
_THRESHOLDS = np.arange(20) / 20
_WORTH = pd.Series({"fixed": 3, "broken": -3, "better": 1, "worse": -3, "threshold": -0.02})
"""What a share of each is worth. A higher threshold must gain more than noise would give it."""


@dataclass(frozen=True)
class Validation:
    """One method's proposals for folds that it was not fitted on, and how they scored."""

    proposals: list[Proposal]
    scored: pd.DataFrame

    @cached_property
    def gate(self) -> Gate | None:
        if not self.proposals or self.proposals[0].rates_itself:
            return None
        evidence = pd.concat(gate_evidence(p.batch, p.pins) for p in self.proposals)
        has_checkins = self.scored.reason != NO_CHECKINS
        return fit_gate(evidence[has_checkins], self.scored[has_checkins])

    def trade_off(self) -> pd.DataFrame:
        """The shares of all venues that each threshold would move, make better, worse and so on."""
        margin = pd.concat(
            p.ungated(self.gate).margin.mask(is_withheld(p.batch, p.pins)) for p in self.proposals
        )
        moves = margin.where(self.scored.reason == PROPOSED).to_numpy() > _THRESHOLDS[:, None]
        outcomes = (
            self.scored[["better", "worse", "fixed", "broken"]].assign(moved=True).astype(float)
        )
        table = pd.DataFrame(moves @ outcomes.to_numpy() / len(outcomes), columns=outcomes.columns)
        before = self.scored.accurate.mean() - self.scored.fixed.mean() + self.scored.broken.mean()
        return table.assign(threshold=_THRESHOLDS, accuracy=before + table.fixed - table.broken)


def choose_default(contenders: Mapping[str, Validation], groups: pd.Series) -> str:
    """The ranker ships, unless another of the contenders is really more accurate."""
    if not contenders[Ranker.name].proposals:
        return Ranker.name
    accurate = {name: validation.scored.accurate for name, validation in contenders.items()}
    best = max(accurate, key=lambda name: accurate[name].mean())
    if best == Ranker.name:
        return best
    lead = accurate[best].astype(float) - accurate[Ranker.name].astype(float)
    return best if difference_interval(lead, groups.loc[lead.index])[0] > 0 else Ranker.name


def make_choices(
    default: str, validations: Mapping[str, Validation], threshold: float | None
) -> Choices:
    """Fit each method's gate, and find the default method's threshold unless one is given."""
    if threshold is None:
        threshold = _best_threshold(validations[default]) if validations[default].gate else 0.0
    gates = {name: validation.gate for name, validation in validations.items()}
    return Choices(default=default, threshold=threshold, gates=gates)


def _best_threshold(validation: Validation) -> float:
    table = validation.trade_off()
    harmless = (table[_WORTH.index] @ _WORTH)[table.broken <= table.fixed]
    return float(table.threshold[harmless.idxmax()]) if len(harmless) else 1.0
