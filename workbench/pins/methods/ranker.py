"""The default method: it ranks the points around a venue by the location model's chances."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, Self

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
        return location.make_examples(_scenes(batch), truth.labels, radius_m=radius_m).to_table()

    def fit(self, examples: pd.DataFrame, settings: TrainSettings) -> None:
        self.state = location.fit(location.Examples.from_table(examples)).model_dump()

    def propose(self, batch: Batch) -> pd.DataFrame:
        """The columns of `location.locate_scenes`, with a `margin` of -1 where a pin stays."""
        radius_m = batch.settings.radius_m
        return _rated(location.locate_scenes(self.model, _measure(batch), radius_m=radius_m), batch)

    @classmethod
    def propose_each(cls, methods: Sequence[Self], batch: Batch) -> list[pd.DataFrame]:
        models, radius_m = [method.model for method in methods], batch.settings.radius_m
        tables = location.locate_with_each(models, _scenes(batch), radius_m=radius_m)
        return [_rated(pins, batch) for pins in tables]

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


def _rated(pins: pd.DataFrame, batch: Batch) -> pd.DataFrame:
    margin = np.maximum(pins.chance_better - pins.chance_worse, _LEAST_MARGIN)
    return pins.assign(
        is_well_witnessed=(pins.votes >= _MANY_WITNESSES) | ~pins.has_independent_pin,
        margin=np.where(pins.moves, margin, -1.0),
        confidence=np.where(pins.lat.isna(), np.nan, pins.confidence),
        before_confidence=np.where(batch.before.lat.isna(), np.nan, pins.before_confidence),
    )


def _scenes(batch: Batch) -> Iterator[Scenes]:
    """The scenes of labelled venues, which are measured once for all folds and kept."""
    return location.regroup(batch.derive(_measure_and_keep))


def _measure_and_keep(batch: Batch) -> np.ndarray:
    """For each venue, the scenes that it is in and its row there."""
    pairs = ((scenes, row) for scenes in _measure(batch) for row in range(len(scenes.ids)))
    return np.fromiter(pairs, object)


def _measure(batch: Batch) -> Iterator[Scenes]:
    for rows in slices(max(len(batch), 1), _VENUES_PER_MAP):
        part = batch if len(batch) <= _VENUES_PER_MAP else batch.take(np.arange(len(batch))[rows])
        yield from location.measure(gather_evidence(part), partial(surroundings_of, part))
