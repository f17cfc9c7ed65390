"""Fitting and evaluating every method, so that no venue's pin has seen its own block's labels.

This is nested cross-validation. In each test round, a model is fitted on the training folds. Its
choices are made on validation pins: each training fold in turn gets pins from methods fitted on the
others. The held-out folds then meet a model that has never seen them.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from workbench.errors import WorkbenchError
from workbench.evaluation import splits
from workbench.evaluation.rule import score
from workbench.pins.batch import Batch, GroundTruth
from workbench.pins.folds import FoldPlan, Folds, Round, plan_folds, validation_rounds
from workbench.pins.methods import PinMethod, known_methods
from workbench.pins.model import SHIPPED, Choices, Model, Proposal, fit_method
from workbench.pins.selection import Validation, choose
from workbench.workers import Progress, run_on_cores, subprogress

MIN_LABELS = 20
MIN_GROUPS = 4
_CURVE_SHARES = (1 / 8, 1 / 4, 1 / 2)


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


def train(truth: GroundTruth, progress: Progress) -> Trained:
    """Fit and evaluate every method. `truth.labels` has each venue's `group` and `split`."""
    settings = truth.batch.settings
    plan = plan_folds(truth.labels, settings.folds, settings.seed)
    trainer = _Trainer(truth, plan, progress)
    trainer.fit_all()

    progress(0.8, "Scoring the held-out venues")
    scored = pd.concat(map(trainer.evaluate, plan.test_rounds))
    choices = trainer.choices(plan.selection_folds)
    validations = trainer.validate(plan.selection_folds)
    trade_off = validations[choices.default].trade_off(choices.gates[choices.default])
    learner = max(
        (name for name, table in trainer.examples.items() if len(table)),
        key=lambda name: (name == choices.default, validations[name].scored.accurate.mean()),
    )
    curve = trainer.learning_curve(learner, scored[scored.method == learner])
    model = Model(trainer.fitted[plan.all_folds], choices)
    return Trained(model, trainer.examples, scored, trade_off, curve, learner)


class _Trainer:
    """Keeps what it fits and scores, because many rounds ask for the same."""

    def __init__(self, truth: GroundTruth, plan: FoldPlan, progress: Progress) -> None:
        self._labels, self._settings = truth.labels, truth.batch.settings
        self._plan, self._progress = plan, progress
        self._batches = {
            fold: truth.batch.take(np.flatnonzero(plan.fold_of_venue == fold))
            for fold in plan.all_folds
        }

        progress(0.1, "Sweeping the grid")
        self._classes = known_methods()
        self.examples = {n: cls.examples(truth.batch, truth) for n, cls in self._classes.items()}
        self.fitted: dict[Folds, dict[str, PinMethod]] = {}
        self._proposals: dict[tuple[str, Folds | None, str], tuple[Proposal, pd.DataFrame]] = {}
        self._choices: dict[Folds, Choices] = {}

    def fit_all(self) -> None:
        """Fit every method for the test rounds, for their validation and for the final model."""
        plan = self._plan
        validated = {plan.selection_folds, *(test.training for test in plan.test_rounds)}
        inner = {inner.training for folds in validated for inner in validation_rounds(folds)}
        fits = list(product(sorted({plan.all_folds} | validated | inner), self._classes))
        methods = run_on_cores(
            self._fit,
            [(name, plan.venues_in(folds)) for folds, name in fits],
            subprogress(self._progress, "Fitting the methods", 0.2, 0.8),
        )
        for (folds, name), method in zip(fits, methods, strict=True):
            self.fitted.setdefault(folds, {})[name] = method

    def validate(self, folds: Folds) -> dict[str, Validation]:
        """Each method's pins for these folds, each fold's from a fit on the others."""
        validations, rounds = {}, validation_rounds(folds)
        for name in self._classes:
            results = [self._propose(name, inner.training, *inner.held_out) for inner in rounds]
            evidence = pd.concat(proposal.evidence for proposal, _ in results)
            validations[name] = Validation(pd.concat(scored for _, scored in results), evidence)
        return validations

    def choices(self, folds: Folds) -> Choices:
        """The default method, gates and threshold that validation on these folds chooses."""
        if folds not in self._choices:
            self._choices[folds] = choose(
                self.validate(folds), self._labels.group, self._settings.threshold
            )
        return self._choices[folds]

    def evaluate(self, test: Round) -> pd.DataFrame:
        """Score the before pins, every method's and the shipped ones on the held-out folds."""
        choices, tables = self.choices(test.training), []
        for fold in test.held_out:
            batch = self._batches[fold]
            proposals = {n: self._propose(n, test.training, fold)[0] for n in choices.gates}
            pins = {"before": batch.before}
            pins |= {name: proposals[name].ungated(gate) for name, gate in choices.gates.items()}
            gate = choices.gates[choices.default]
            pins[SHIPPED] = proposals[choices.default].gated(gate, choices.threshold, batch.before)
            tables += [self._score(batch, pins[name]).assign(method=name) for name in pins]
        return pd.concat(tables)

    def learning_curve(self, name: str, on_all_labels: pd.DataFrame) -> pd.DataFrame:
        """Refit one method on a random few of the training groups, for each test round."""
        plan, rounds = self._plan, self._plan.test_rounds
        eighth = splits.assign_groups(self._labels.group, [1] * 8, self._settings.seed + 1)

        def refit_and_score(share: float, test: Round) -> tuple[int, pd.Series]:
            sample = self._labels.index[eighth < 8 * share]
            venues = plan.venues_in(test.training).intersection(sample)
            method = self._fit(name, venues)
            batches = (self._batches[fold] for fold in test.held_out)
            return len(venues), pd.concat(
                self._score(batch, method.propose(batch)).accurate for batch in batches
            )

        report = subprogress(self._progress, "Drawing the learning curve", 0.85, 0.95)
        results = iter(run_on_cores(refit_and_score, list(product(_CURVE_SHARES, rounds)), report))
        curve = {}
        for _ in _CURVE_SHARES:
            counts, verdicts = zip(*(next(results) for _ in rounds), strict=True)
            curve[round(np.mean(counts))] = pd.concat(verdicts)
        most = np.mean([len(plan.venues_in(test.training)) for test in rounds])
        return pd.DataFrame(curve | {round(most): on_all_labels.accurate})

    def _fit(self, name: str, venues: pd.Index) -> PinMethod:
        table = self.examples[name]
        rows = table[venues.get_indexer(table.index) >= 0]
        return fit_method(self._classes[name], rows, self._settings)

    def _propose(self, name: str, training: Folds, fold: str) -> tuple[Proposal, pd.DataFrame]:
        """A method's proposal for one fold, and its scores."""
        learns = len(self.examples[name]) > 0
        key = name, training if learns else None, fold
        if key not in self._proposals:
            proposal = Proposal.by(self.fitted[training][name], self._batches[fold])
            self._proposals[key] = proposal, self._score(self._batches[fold], proposal.pins)
        return self._proposals[key]

    def _score(self, batch: Batch, pins: pd.DataFrame) -> pd.DataFrame:
        labels = self._labels.loc[batch.venues.index]
        return score(labels, batch.before, pins, self._settings.radius_m)
