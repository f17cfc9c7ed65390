"""The default method: it ranks the points around a venue by the location model's chances."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from workbench.pins import location
from workbench.pins.batch import Batch, GroundTruth
from workbench.pins.evidence import gather_evidence, surroundings_of
from workbench.pins.location import LocationModel, Scenes
from workbench.pins.methods.base import PinMethod
from workbench.settings import TrainSettings
from workbench.workers import slices

_MOST_EXAMPLES = 4000
"""This many labels settle the model's hundred weights. More would only take memory."""
_VENUES_PER_MAP = 4000
_LEAST_MARGIN = 1e-4
_MANY_WITNESSES = 20


class Ranker(PinMethod):
    """It rates its own pins, so it needs no gate. Unfitted, it has the built-in weights."""

    name = "ranker"
    needs_examples_to_load = False

    def __init__(self, model: LocationModel | None = None) -> None:
        self.state: dict[str, Any] = (model or LocationModel()).model_dump()

    @property
    def model(self) -> LocationModel:
        return LocationModel.model_validate(self.state)

    @classmethod
    def examples(cls, batch: Batch, truth: GroundTruth) -> pd.DataFrame:
        if len(batch) > _MOST_EXAMPLES:
            batch = batch.take(np.arange(_MOST_EXAMPLES) * len(batch) // _MOST_EXAMPLES)
        radius_m = batch.settings.radius_m
        return location.make_examples(_measure(batch), truth.labels, radius_m=radius_m).to_table()

    def fit(self, examples: pd.DataFrame, settings: TrainSettings) -> None:
        self.state = location.fit(location.Examples.from_table(examples)).model_dump()

    def propose(self, batch: Batch) -> pd.DataFrame:
        """The columns of `location.locate_scenes`, with a `margin` of -1 where a pin stays."""
        scenes = batch.reuse(_measure)
        pins = location.locate_scenes(self.model, scenes, radius_m=batch.settings.radius_m)
        margin = np.maximum(pins.chance_better - pins.chance_worse, _LEAST_MARGIN)
        return pins.assign(
            is_well_witnessed=(pins.votes >= _MANY_WITNESSES) | ~pins.has_independent_pin,
            margin=margin.where(pins.moves, -1.0),
            confidence=pins.confidence.where(pins.lat.notna()),
            before_confidence=pins.before_confidence.where(batch.before.lat.notna()),
        )

    def importances(self, examples: pd.DataFrame) -> dict[str, float]:
        """By how much each kind of evidence sets one point of a venue apart from another."""
        if examples.empty:
            return {}
        return location.evidence_shares(self.model, location.Examples.from_table(examples[:500]))

    def explain(self, batch: Batch) -> location.Explanation:
        """Say where the one venue of a batch probably is, and why."""
        read_map = partial(surroundings_of, batch)
        radius_m = batch.settings.radius_m
        return location.explain(self.model, gather_evidence(batch), read_map, radius_m=radius_m)


def _measure(batch: Batch) -> Iterator[Scenes]:
    for rows in slices(max(len(batch), 1), _VENUES_PER_MAP):
        part = batch if len(batch) <= _VENUES_PER_MAP else batch.take(np.arange(len(batch))[rows])
        yield from location.measure(gather_evidence(part), partial(surroundings_of, part))
