"""A fitted model: every method, its gate, and the choice of what ships."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from workbench.pins.batch import Batch
from workbench.pins.choices import Choices, Gate
from workbench.pins.few_people import FEW_USERS, is_withheld
from workbench.pins.gate import assess, gate_evidence
from workbench.pins.location import LocationModel
from workbench.pins.methods import PinMethod, known_methods
from workbench.pins.methods.ranker import Ranker
from workbench.settings import SHIPPED, TrainSettings

PROPOSED = "proposed"
NO_CHECKINS = "no check-ins"


@dataclass(frozen=True)
class Proposal:
    """One method's pins for a batch, with a `reason` for each."""

    pins: pd.DataFrame
    batch: Batch

    @classmethod
    def by(cls, method: PinMethod, batch: Batch) -> Self:
        return cls._of(method.propose(batch), batch)

    @classmethod
    def by_each(cls, methods: Sequence[PinMethod], fold: Batch) -> list[Self]:
        """The proposals of several fits of one method, for some labelled venues."""
        return [cls._of(pins, fold) for pins in type(methods[0]).propose_each(methods, fold)]

    @classmethod
    def _of(cls, pins: pd.DataFrame, batch: Batch) -> Self:
        """Where the method has no pin, the before pin stays."""
        lat, lon = (pins[axis].to_numpy(float, na_value=np.nan) for axis in ("lat", "lon"))
        is_missing = np.isnan(lat) | np.isnan(lon)
        missing = np.where(batch.checkins.counts == 0, NO_CHECKINS, "no cluster")
        pins = pins.assign(
            reason=np.where(is_missing, missing, PROPOSED),
            lat=np.where(is_missing, batch.before.lat, lat),
            lon=np.where(is_missing, batch.before.lon, lon),
        )
        return cls(pins, batch)

    @property
    def rates_itself(self) -> bool:
        return "margin" in self.pins

    def ungated(self, gate: Gate | None) -> pd.DataFrame:
        """The pins with `confidence`, `before_confidence` and `margin`, if anything rates them."""
        if self.rates_itself:
            return self.pins
        ratings = ["confidence", "before_confidence", "margin"]
        if gate is None:
            return self.pins.assign(**dict.fromkeys(ratings, np.nan))
        pins = self.pins.assign(**assess(gate, gate_evidence(self.batch, self.pins)))
        pins.loc[self.batch.checkins.counts == 0, ratings] = np.nan
        return pins

    def gated(self, gate: Gate | None, threshold: float) -> pd.DataFrame:
        """The same, but with the before pin wherever the move is not worth making."""
        pins, before = self.ungated(gate), self.batch.before
        not_worth_it = np.where(self.batch.checkins.counts == 0, NO_CHECKINS, "not likely to help")
        reason = np.select(
            [pins.reason != PROPOSED, is_withheld(self.batch, pins), ~(pins.margin > threshold)],
            [pins.reason, FEW_USERS, not_worth_it],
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

    @classmethod
    def without_run(cls, location_model: LocationModel, threshold: float) -> Self:
        """The ranker with these weights, and the methods that learn nothing."""
        simple = {name: kind() for name, kind in known_methods().items() if not kind.learns()}
        methods = simple | {Ranker.name: Ranker(location_model)}
        gates = dict.fromkeys(methods)
        return cls(methods, Choices(default=Ranker.name, threshold=threshold, gates=gates))

    def resolve(self, method: str) -> str:
        return self.choices.default if method == SHIPPED else method

    def pins(self, batch: Batch, method: str = SHIPPED) -> pd.DataFrame:
        """The shipped pins, or a named method's own, without the gate."""
        name = self.resolve(method)
        proposal, gate = Proposal.by(self.methods[name], batch), self.choices.gates[name]
        if method == SHIPPED:
            return proposal.gated(gate, self.choices.threshold)
        return proposal.ungated(gate)


def fit_method(kind: type[PinMethod], examples: pd.DataFrame, settings: TrainSettings) -> PinMethod:
    method = kind()
    if len(examples):
        method.fit(examples, settings)
    return method
