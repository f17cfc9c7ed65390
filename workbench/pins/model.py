"""A fitted model: every method, its gate, and the choice of what ships."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pydantic import BaseModel

from workbench.pins.batch import Batch
from workbench.pins.few_people import FEW_USERS
from workbench.pins.gate import Gate, gate_evidence
from workbench.pins.methods import PinMethod
from workbench.settings import TrainSettings
from workbench.storage.own_output import SHIPPED as SHIPPED

PROPOSED = "proposed"


class Choices(BaseModel):
    """What was decided on validation."""

    default: str
    threshold: float
    gates: dict[str, Gate]


@dataclass(frozen=True)
class Proposal:
    """One method's pins, with a `reason` for each, and the evidence that its gate will want."""

    pins: pd.DataFrame
    evidence: pd.DataFrame

    @classmethod
    def by(cls, method: PinMethod, batch: Batch) -> "Proposal":
        """Where the method has no pin, the before pin stays."""
        pins, before = method.propose(batch), batch.before
        is_missing = pins.lat.isna() | pins.lon.isna()
        reason = np.select(
            [batch.checkins.counts == 0, is_missing], ["no check-ins", "no cluster"], PROPOSED
        )
        pins = pins.assign(
            reason=reason,
            lat=pins.lat.mask(is_missing, before.lat),
            lon=pins.lon.mask(is_missing, before.lon),
        )
        return cls(pins, gate_evidence(batch, pins))

    def ungated(self, gate: Gate) -> pd.DataFrame:
        pins = self.pins.join(gate.assess(self.evidence))
        pins.loc[pins.reason == "no check-ins", ["confidence", "before_confidence"]] = np.nan
        return pins

    def gated(self, gate: Gate, threshold: float, before: pd.DataFrame) -> pd.DataFrame:
        pins = self.ungated(gate)
        reason = np.select(
            [pins.reason != PROPOSED, self.evidence.is_withheld, pins.margin <= threshold],
            [pins.reason, FEW_USERS, "not likely to help"],
            PROPOSED,
        )
        stays = reason != PROPOSED
        return pins.assign(
            lat=pins.lat.mask(stays, before.lat),
            lon=pins.lon.mask(stays, before.lon),
            confidence=pins.confidence.mask(stays, pins.before_confidence),
            reason=reason,
        )


@dataclass(frozen=True)
class Model:
    methods: Mapping[str, PinMethod]
    choices: Choices

    def resolve(self, method: str) -> str:
        return self.choices.default if method == SHIPPED else method

    def pins(self, batch: Batch, method: str = SHIPPED) -> pd.DataFrame:
        """The shipped pins, or a named method's own, without the gate."""
        name = self.resolve(method)
        proposal, gate = Proposal.by(self.methods[name], batch), self.choices.gates[name]
        if method == SHIPPED:
            return proposal.gated(gate, self.choices.threshold, batch.before)
        return proposal.ungated(gate)


def fit_method(kind: type[PinMethod], examples: pd.DataFrame, settings: TrainSettings) -> PinMethod:
    method = kind()
    if len(examples):
        method.fit(examples, settings)
    return method
