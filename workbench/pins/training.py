"""Fitting and evaluating every method, so that no venue's pin has seen its own block's labels.

The labelled venues are dealt into parts, a group at a time. A model for some parts is fitted on all
of them, but its choices are made on validation pins: each part in turn gets pins from methods
fitted on the others. The held-out parts then meet a model that has never seen them.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from workbench.data.checkin_store import NOTHING_TO_CLUSTER, has_nothing_to_cluster
from workbench.errors import WorkbenchError
from workbench.evaluation import splits
from workbench.evaluation.rule import score
from workbench.pins.batch import Batch, Truth
from workbench.pins.methods import METHODS, PinMethod
from workbench.pins.model import SHIPPED, Model, fit_methods, with_reasons

MIN_LABELS = 20
MIN_GROUPS = 4
MAX_FOLDS = 20

Parts = frozenset[int]
Progress = Callable[[float, str], None]
"""Is told the share of the work that is done, and what is happening."""


@dataclass(frozen=True)
class Trained:
    model: Model
    """Fitted on all labels."""
    examples: dict[str, pd.DataFrame]
    scored: pd.DataFrame
    """A row per held-out venue and method, with the pin and its verdict."""


def check_enough(labels: int, groups: int, folds: int | None) -> None:
    if folds is not None and not 2 <= folds <= MAX_FOLDS:
        raise WorkbenchError(f"Use 2 to {MAX_FOLDS} folds, not {folds}.")
    needed_groups = max(MIN_GROUPS, folds or 0)
    if labels < MIN_LABELS or groups < needed_groups:
        more_groups = max(needed_groups - groups, 0)
        where = f", in at least {more_groups} new blocks" if more_groups else ""
        more = max(MIN_LABELS - labels, more_groups)
        raise WorkbenchError(
            f"Training needs {MIN_LABELS} labelled venues in {needed_groups} street blocks, and "
            f"there are {labels} in {groups}. Label {more} more{where}."
        )


def train(truth: Truth, folds: int | None, seed: int, progress: Progress) -> Trained:
    """`truth.labels` has each venue's `group` and `split`."""
    _check_checkins(truth.batch)
    part, rounds = _deal_parts(truth.labels, folds, seed)
    everything = frozenset(part.tolist())
    progress(0.1, "Sweeping the grid")
    examples = {name: method.examples(truth.batch, truth) for name, method in METHODS.items()}

    training_sets = {everything} | {everything - held for held in rounds}
    training_sets |= {everything - held - {p} for held in rounds for p in everything - held}
    trainer = _Trainer(truth, part, examples, seed)
    for n, parts in enumerate(sorted(training_sets, key=sorted)):
        progress(0.2 + 0.7 * n / len(training_sets), "Fitting the methods")
        trainer.methods(parts)

    progress(0.9, "Scoring the held-out venues")
    scored = pd.concat(trainer.evaluate(everything - held, held) for held in rounds)
    # With folds no venue is a test venue for good, so the final choice may use them all.
    chosen_on = everything if folds else everything - rounds[0]
    model = Model(trainer.methods(everything), trainer.model(chosen_on).default)
    return Trained(model, examples, scored)


def _check_checkins(batch: Batch) -> None:
    checkins = batch.checkins
    if not checkins.counts.any():
        raise WorkbenchError(
            "No labelled venue has check-ins. Import some, or check that the labels and the "
            "check-ins use the same venue ids."
        )
    if has_nothing_to_cluster(checkins.at_one_point().sum(), (checkins.counts > 1).sum()):
        raise WorkbenchError(f"Cannot train: {NOTHING_TO_CLUSTER}")


def _deal_parts(
    labels: pd.DataFrame, folds: int | None, seed: int
) -> tuple[np.ndarray, list[Parts]]:
    """Each venue's part, and the parts to hold out in each round."""
    if folds:
        count = folds if folds > 2 else 4  # validation needs two parts beside the held-out ones
        rounds = [frozenset(range(fold, count, folds)) for fold in range(folds)]
        return splits.deal(labels.group, [1] * count, seed), rounds
    if missing := [split for split in splits.SHARES if split not in set(labels.split)]:
        raise WorkbenchError(
            f"The {missing[0]} split has no venues. Label {len(missing)} more in new blocks, or "
            "train with --folds 5."
        )
    part = np.where(labels.split == "test", 4, 3)
    is_train = (labels.split == "train").to_numpy()
    part[is_train] = splits.deal(labels.group[is_train], [1, 1, 1], seed)
    return part, [frozenset({4})]


@dataclass
class _Trainer:
    truth: Truth
    part: np.ndarray
    examples: dict[str, pd.DataFrame]
    seed: int
    _fitted: dict[Parts, dict[str, PinMethod]] = field(default_factory=dict)

    def methods(self, parts: Parts) -> dict[str, PinMethod]:
        if parts not in self._fitted:
            venues = self.truth.labels.index[self._rows(parts)]
            own = {name: table[table.index.isin(venues)] for name, table in self.examples.items()}
            self._fitted[parts] = fit_methods(own, self.seed)
        return self._fitted[parts]

    def model(self, parts: Parts) -> Model:
        validation = pd.concat(self._propose(parts - {p}, frozenset({p})) for p in sorted(parts))
        accuracy = validation.groupby("method", sort=False).accurate.mean()
        return Model(self.methods(parts), str(accuracy.idxmax()))  # a tie goes to the simpler

    def evaluate(self, parts: Parts, held_out: Parts) -> pd.DataFrame:
        batch = self.truth.batch.take(self._rows(held_out))
        before = self._score(batch, "before", batch.before)
        shipped = self._score(batch, SHIPPED, self.model(parts).pins(batch))
        return pd.concat([before, self._propose(parts, held_out), shipped])

    def _propose(self, fitted_on: Parts, parts: Parts) -> pd.DataFrame:
        batch = self.truth.batch.take(self._rows(parts))
        return pd.concat(
            self._score(batch, name, with_reasons(batch, method.propose(batch)))
            for name, method in self.methods(fitted_on).items()
        )

    def _score(self, batch: Batch, method: str, pins: pd.DataFrame) -> pd.DataFrame:
        labels = self.truth.labels.loc[batch.venues.index]
        return score(labels, batch.before, pins, batch.settings.radius_m).assign(method=method)

    def _rows(self, parts: Parts) -> np.ndarray:
        return np.flatnonzero(np.isin(self.part, list(parts)))
