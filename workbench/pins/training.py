"""Fitting and evaluating every method, so that no venue's pin has seen its own block's labels.

The labelled venues are dealt into parts, a group at a time. A model for some parts is fitted on all
of them, but its choices are made on validation pins: each part in turn gets pins from methods
fitted on the others. The held-out parts then meet a model that has never seen them.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from workbench.arrays import Ints
from workbench.errors import WorkbenchError
from workbench.evaluation import splits
from workbench.evaluation.rule import score
from workbench.pins.batch import Batch, Truth
from workbench.pins.choosing import Trial, choose
from workbench.pins.methods import PinMethod, known_methods
from workbench.pins.model import SHIPPED, Choices, Model, Proposal, fit_method
from workbench.workers import Progress, during, on_cores

MIN_LABELS = 20
MIN_GROUPS = 4
_CURVE_SHARES = (1 / 8, 1 / 4, 1 / 2)

Parts = frozenset[int]


@dataclass(frozen=True)
class Trained:
    model: Model
    """Fitted on all labels."""
    examples: dict[str, pd.DataFrame]
    scored: pd.DataFrame
    """A row per held-out venue and method, with the pin and its verdict."""
    trade_off: pd.DataFrame
    """What each threshold does to the default method's validation pins."""
    curve: pd.DataFrame
    """Whether each held-out venue is accurate (a row), by the number of training labels."""
    curve_method: str
    """The default method if it learns, or else the one that did best on validation and does."""


def check_enough(labels: int, groups: int, folds: int | None) -> None:
    needed_groups = max(MIN_GROUPS, folds or 0)
    if labels < MIN_LABELS or groups < needed_groups:
        more_groups = max(needed_groups - groups, 0)
        where = f", in at least {more_groups} new blocks" if more_groups else ""
        raise WorkbenchError(
            f"Training needs {MIN_LABELS} labelled venues in {needed_groups} street blocks, and "
            f"there are {labels} in {groups}. Label {max(MIN_LABELS - labels, more_groups)} "
            f"more{where}."
        )


def train(truth: Truth, progress: Progress) -> Trained:
    """`truth.labels` has each venue's `group` and `split`."""
    trainer = _Trainer(truth, progress)
    everything, rounds = trainer.everything, trainer.rounds
    # With folds no venue is a test venue for good, so the final choices may use them all.
    chosen_on = everything if truth.batch.recipe.folds else everything - rounds[0]
    trainer.fit({everything - held for held in rounds} | {chosen_on})

    progress(0.8, "Scoring the held-out venues")
    scored = pd.concat(trainer.evaluate(everything - held, held) for held in rounds)
    choices, trials = trainer.choices(chosen_on), trainer.validate(chosen_on)
    trade_off = trials[choices.default].trade_off(choices.gates[choices.default])
    learners = [name for name, table in trainer.examples.items() if len(table)]
    learner = max(learners, key=lambda n: (n == choices.default, trials[n].scored.accurate.mean()))
    curve = trainer.learning_curve(learner, scored[scored.method == learner])
    model = Model(trainer.fitted[everything], choices)
    return Trained(model, trainer.examples, scored, trade_off, curve, learner)


def _deal_parts(labels: pd.DataFrame, folds: int | None, seed: int) -> tuple[Ints, list[Parts]]:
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


class _Trainer:
    def __init__(self, truth: Truth, progress: Progress) -> None:
        self._labels, self._recipe, self._progress = truth.labels, truth.batch.recipe, progress
        self._part, self.rounds = _deal_parts(truth.labels, self._recipe.folds, self._recipe.seed)
        self.everything = frozenset(self._part.tolist())
        self._batches = {
            p: truth.batch.take(np.flatnonzero(self._part == p)) for p in self.everything
        }

        progress(0.1, "Sweeping the grid")
        self._kinds = known_methods()
        self.examples = {n: kind.examples(truth.batch, truth) for n, kind in self._kinds.items()}
        self.fitted: dict[Parts, dict[str, PinMethod]] = {}
        self._trials: dict[tuple[str, Parts | None, int], tuple[Proposal, pd.DataFrame]] = {}
        self._choices: dict[Parts, Choices] = {}

    def fit(self, models: set[Parts]) -> None:
        """Fit the methods on all that these models, their validation and the final model need."""
        needed = {self.everything} | models | {parts - {p} for parts in models for p in parts}
        jobs = list(product(sorted(needed, key=sorted), self._kinds))
        calls = [(name, self._venues(parts)) for parts, name in jobs]
        methods = on_cores(
            self._fit, calls, during(self._progress, "Fitting the methods", 0.2, 0.8)
        )
        for (parts, name), method in zip(jobs, methods, strict=True):
            self.fitted.setdefault(parts, {})[name] = method

    def validate(self, parts: Parts) -> dict[str, Trial]:
        trials = {}
        for name in self._kinds:
            tried = [self._try(name, parts - {p}, p) for p in sorted(parts)]
            evidence = pd.concat(proposal.evidence for proposal, _ in tried)
            trials[name] = Trial(pd.concat(scored for _, scored in tried), evidence)
        return trials

    def choices(self, parts: Parts) -> Choices:
        if parts not in self._choices:
            self._choices[parts] = choose(
                self.validate(parts), self._labels.group, self._recipe.threshold
            )
        return self._choices[parts]

    def evaluate(self, parts: Parts, held_out: Parts) -> pd.DataFrame:
        choices, tables = self.choices(parts), []
        for part in sorted(held_out):
            batch = self._batches[part]
            pins = {"before": batch.before}
            for name, gate in choices.gates.items():
                pins[name] = self._try(name, parts, part)[0].ungated(gate)
            default, _ = self._try(choices.default, parts, part)
            gate = choices.gates[choices.default]
            pins[SHIPPED] = default.gated(gate, choices.threshold, batch.before)
            tables += [self._score(batch, own).assign(method=name) for name, own in pins.items()]
        return pd.concat(tables)

    def learning_curve(self, name: str, on_all: pd.DataFrame) -> pd.DataFrame:
        """Refit one method on a random few of the training groups, for each held-out round."""
        lots = splits.deal(self._labels.group, [1] * 8, self._recipe.seed + 1)

        def accurate(share: float, held: Parts) -> tuple[int, pd.Series]:
            venues = self._venues(self.everything - held).intersection(
                self._labels.index[lots < 8 * share]
            )
            method = self._fit(name, venues)
            batches = (self._batches[part] for part in sorted(held))
            return len(venues), pd.concat(
                self._score(b, method.propose(b)).accurate for b in batches
            )

        calls = list(product(_CURVE_SHARES, self.rounds))
        results = iter(
            on_cores(
                accurate, calls, during(self._progress, "Drawing the learning curve", 0.85, 0.95)
            )
        )
        curve = {}
        for _ in _CURVE_SHARES:
            counts, verdicts = zip(*(next(results) for _ in self.rounds), strict=True)
            curve[round(np.mean(counts))] = pd.concat(verdicts)
        most = np.mean([len(self._venues(self.everything - held)) for held in self.rounds])
        return pd.DataFrame(curve | {round(most): on_all.accurate})

    def _fit(self, name: str, venues: pd.Index) -> PinMethod:
        table = self.examples[name]
        return fit_method(
            self._kinds[name], table[venues.get_indexer(table.index) >= 0], self._recipe
        )

    def _try(self, name: str, fitted_on: Parts, part: int) -> tuple[Proposal, pd.DataFrame]:
        key = name, fitted_on if len(self.examples[name]) else None, part
        if key not in self._trials:
            proposal = Proposal.by(self.fitted[fitted_on][name], self._batches[part])
            self._trials[key] = proposal, self._score(self._batches[part], proposal.pins)
        return self._trials[key]

    def _score(self, batch: Batch, pins: pd.DataFrame) -> pd.DataFrame:
        return score(
            self._labels.loc[batch.venues.index], batch.before, pins, self._recipe.radius_m
        )

    def _venues(self, parts: Parts) -> pd.Index:
        return self._labels.index[np.isin(self._part, list(parts))]
