"""Fitting and evaluating every method, so that no venue's pin has seen its own block's labels.

This is nested cross-validation. In each test round, a model is fitted on the training folds. Its
choices are made on validation pins: each training fold in turn gets pins from methods fitted on the
others. The held-out folds then meet a model that has never seen them.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from workbench.evaluation import splits
from workbench.evaluation.rule import score
from workbench.pins.batch import Batch, GroundTruth
from workbench.pins.choices import Choices
from workbench.pins.folds import FoldPlan, Folds, Round, plan_folds, validation_rounds
from workbench.pins.methods import PinMethod, is_built_in, known_methods
from workbench.pins.methods.ranker import Ranker
from workbench.pins.model import Model, Proposal, fit_method
from workbench.pins.selection import SIMPLE, Validation, choose
from workbench.settings import SHIPPED
from workbench.workers import Progress, run_on_cores, subprogress

_LABELS_TO_CHOOSE = 20
"""With fewer labels than this, validation cannot tell methods apart, and the ranker ships."""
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
    """The default method if it learns, or else the ranker."""
    round_choices: list[Choices]
    """What each test round chose for its held-out venues."""


def train(truth: GroundTruth, progress: Progress) -> Trained:
    """Fit and evaluate every method. `truth.labels` has each venue's `group` and `split`."""
    settings = truth.batch.settings
    plan = plan_folds(truth.labels, settings.folds, settings.seed)
    trainer = _Trainer(truth, plan, progress)
    trainer.fit_all()

    progress(0.8, "Scoring the held-out venues")
    round_choices = [trainer.choose_within(test) for test in plan.test_rounds]
    scored = pd.concat(map(trainer.evaluate, plan.test_rounds, round_choices))
    validations = trainer.validate(plan.selection_folds, list(trainer.examples))
    choices = trainer.choose(validations)
    trade_off = validations[choices.default].trade_off()
    learner = choices.default if len(trainer.examples[choices.default]) else Ranker.name
    curve = trainer.learning_curve(learner, scored[scored.method == learner])
    fitted = trainer.fitted[plan.all_folds]
    model = Model({name: fitted[name] for name in trainer.examples}, choices)
    return Trained(model, trainer.examples, scored, trade_off, curve, learner, round_choices)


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
        self._contenders = [Ranker.name]
        """The methods that may ship: the ranker, the plain median and the users' own."""
        if len(self._labels) >= _LABELS_TO_CHOOSE:
            self._contenders += [SIMPLE, *(name for name in self._classes if not is_built_in(name))]
        self.fitted: dict[Folds, dict[str, PinMethod]] = {}
        self._proposals: dict[tuple[str, Folds | None, str], tuple[Proposal, pd.DataFrame]] = {}

    def fit_all(self) -> None:
        """Fit every method for the test rounds and the final model, and the contenders for more."""
        plan = self._plan
        tested = [test.training for test in plan.test_rounds]
        final = [plan.all_folds, *(r.training for r in validation_rounds(plan.selection_folds))]
        inner = [r.training for training in tested for r in validation_rounds(training)]
        fits = sorted({*product(tested + final, self._classes), *product(inner, self._contenders)})
        methods = run_on_cores(
            self._fit,
            [(name, plan.venues_in(folds)) for folds, name in fits],
            subprogress(self._progress, "Fitting the methods", 0.2, 0.8),
        )
        for (folds, name), method in zip(fits, methods, strict=True):
            self.fitted.setdefault(folds, {})[name] = method

    def validate(self, folds: Folds, names: list[str]) -> dict[str, Validation]:
        """Some methods' pins for these folds, each fold's from a fit on the others."""
        validations, rounds = {}, validation_rounds(folds)
        for name in names:
            results = [self._propose(name, inner.training, *inner.held_out) for inner in rounds]
            scored = pd.concat(scored for _, scored in results) if results else pd.DataFrame()
            validations[name] = Validation([proposal for proposal, _ in results], scored)
        return validations

    def choose(self, validations: dict[str, Validation]) -> Choices:
        groups, threshold = self._labels.group, self._settings.threshold
        return choose(validations, self._contenders, groups, threshold)

    def choose_within(self, test: Round) -> Choices:
        """Choose the default method and its threshold from a round's training folds alone."""
        return self.choose(self.validate(test.training, self._contenders))

    def evaluate(self, test: Round, choices: Choices) -> pd.DataFrame:
        """Score the before pins, every method's and the shipped ones on the held-out folds."""
        tables = []
        for fold in test.held_out:
            batch = self._batches[fold]
            proposals = {
                name: self._propose(name, test.training, fold)[0] for name in self._classes
            }
            pins = {"before": batch.before}
            pins |= {name: proposals[name].ungated(choices.gates.get(name)) for name in proposals}
            gate = choices.gates[choices.default]
            pins[SHIPPED] = proposals[choices.default].gated(gate, choices.threshold)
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
