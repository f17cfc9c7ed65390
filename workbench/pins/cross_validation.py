"""Fitting and evaluating every method, so that no venue's pin has seen its own block's labels.

This is nested cross-validation. In each test round, a model is fitted on the training folds. Its
choices are made on validation pins: each training fold in turn gets pins from methods fitted on the
others. The held-out folds then meet a model that has never seen them.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import pandas as pd
from threadpoolctl import threadpool_limits

from workbench.evaluation.rule import score_each
from workbench.pins.batch import GroundTruth
from workbench.pins.choices import Choices
from workbench.pins.folds import FoldPlan, Folds, Round, plan_folds, validation_rounds
from workbench.pins.methods import PinMethod, is_built_in, known_methods
from workbench.pins.methods.ranker import Ranker
from workbench.pins.model import Model, Proposal, fit_method
from workbench.pins.selection import SIMPLE, Validation, choose_default, make_choices
from workbench.settings import SHIPPED
from workbench.workers import Progress, no_step_progress, run_on_cores, subprogress

_LABELS_TO_CHOOSE = 20
"""With fewer labels than this, validation cannot tell methods apart, and the ranker ships."""


@dataclass(frozen=True)
class Trained:
    model: Model
    """The methods that may ship, fitted on all labels, and the gates of all methods."""
    examples: dict[str, pd.DataFrame]
    """The table that each method learns from."""
    scored: pd.DataFrame
    """A row per held-out venue and method, with the pin and its verdict."""
    trade_off: pd.DataFrame
    """What each threshold does to the default method's validation pins."""
    round_choices: list[Choices]
    """What each test round chose for its held-out venues."""


class _Fit(NamedTuple):
    """A method, and the folds that it is fitted on: none, if it has nothing to learn."""

    method: str
    training: Folds


def train(truth: GroundTruth, progress: Progress) -> Trained:
    """Fit and evaluate every method. `truth.labels` has each venue's `group` and `split`."""
    settings = truth.batch.settings
    plan = plan_folds(truth.labels, settings.folds, settings.seed)
    progress(0.1, "Sweeping the grid")
    trainer = _Trainer(truth, plan)
    trainer.fit_all(subprogress(progress, "Fitting the methods", 0.3, 0.7))
    trainer.propose_all(subprogress(progress, "Placing the held-out pins", 0.7, 0.85))

    report = subprogress(progress, "Scoring the held-out venues", 0.85, 0.95)
    rounds = run_on_cores(trainer.evaluate, [(test,) for test in plan.test_rounds], report)
    round_choices, scored = zip(*rounds, strict=True)
    validations = trainer.validate(plan.selection_folds, trainer.examples)
    with threadpool_limits(1):  # for the gates' small matrices, more threads only spin
        choices = make_choices(trainer.choose_default(validations), validations, settings.threshold)
    return Trained(
        Model(trainer.final_methods(), choices),
        trainer.examples,
        pd.concat(scored),
        validations[choices.default].trade_off(),
        list(round_choices),
    )


class _Trainer:
    """Makes each fit and each proposal once, however many rounds ask for it."""

    def __init__(self, truth: GroundTruth, plan: FoldPlan) -> None:
        self._labels, self._settings, self._plan = truth.labels, truth.batch.settings, plan
        self._folds = {fold: truth.take(plan.rows_in(fold)) for fold in plan.all_folds}
        self._classes = known_methods()
        self.examples = _make_examples(self._classes, truth)
        self._contenders = [Ranker.name]
        """The methods that may ship: the ranker, the plain median and the users' own."""
        if len(self._labels) >= _LABELS_TO_CHOOSE:
            self._contenders += [SIMPLE, *(name for name in self._classes if not is_built_in(name))]
        self._fits_of_fold = self._plan_fits()
        self._fitted: dict[_Fit, PinMethod] = {}
        self._proposals: dict[tuple[_Fit, str], tuple[Proposal, pd.DataFrame]] = {}

    def fit_all(self, report: Callable[[float], None]) -> None:
        final = {self._fit_of(name, self._plan.all_folds) for name in self._contenders}
        fits = sorted(final.union(*self._fits_of_fold.values()), key=lambda fit: fit[::-1])
        methods = run_on_cores(self._fit, [(fit,) for fit in fits], report)
        self._fitted = dict(zip(fits, methods, strict=True))

    def propose_all(self, report: Callable[[float], None]) -> None:
        run_on_cores(self._propose, list(self._fits_of_fold.items()), report)

    def final_methods(self) -> dict[str, PinMethod]:
        folds = self._plan.all_folds
        return {name: self._fitted[self._fit_of(name, folds)] for name in self._contenders}

    def validate(self, folds: Folds, names: Iterable[str]) -> dict[str, Validation]:
        """Some methods' pins for these folds, each fold's from a fit on the others."""
        validations, rounds = {}, validation_rounds(folds)
        for name in names:
            results = [self._result(name, inner.training, *inner.held_out) for inner in rounds]
            scored = pd.concat(scored for _, scored in results) if results else pd.DataFrame()
            validations[name] = Validation([proposal for proposal, _ in results], scored)
        return validations

    def choose_default(self, validations: dict[str, Validation]) -> str:
        return choose_default({n: validations[n] for n in self._contenders}, self._labels.group)

    def evaluate(self, test: Round) -> tuple[Choices, pd.DataFrame]:
        """Choose what ships from a round's training folds alone, and score its held-out folds."""
        validations = self.validate(test.training, self._contenders)
        default = self.choose_default(validations)
        choices = make_choices(default, {default: validations[default]}, self._settings.threshold)
        tables = []
        for fold in test.held_out:
            results = {name: self._result(name, test.training, fold) for name in self._classes}
            shipped = results[default][0].gated(choices.gates[default], choices.threshold)
            before, shipped = self._score(fold, [self._folds[fold].batch.before, shipped])
            scored = {"before": before, **{n: r[1] for n, r in results.items()}, SHIPPED: shipped}
            tables.append(pd.concat(scored, names=["method"]).reset_index("method"))
        return choices, pd.concat(tables)

    def _plan_fits(self) -> dict[str, list[_Fit]]:
        """The fits that place each fold's pins. Only contenders are validated in test rounds."""
        plan, fits = self._plan, {fold: set[_Fit]() for fold in self._folds}
        outer = [*plan.test_rounds, *validation_rounds(plan.selection_folds)]
        inner = [each for test in plan.test_rounds for each in validation_rounds(test.training)]
        for rounds, names in ((outer, self._classes), (inner, self._contenders)):
            for each in rounds:
                for fold in each.held_out:
                    fits[fold] |= {self._fit_of(name, each.training) for name in names}
        return {fold: sorted(fits[fold]) for fold in fits}

    def _fit_of(self, name: str, training: Folds) -> _Fit:
        return _Fit(name, training if len(self.examples[name]) else ())

    def _fit(self, fit: _Fit) -> PinMethod:
        examples, venues = self.examples[fit.method], self._plan.venues_in(fit.training)
        is_wanted = venues.get_indexer(examples.index) >= 0  # `isin` loops over text in Python
        return fit_method(self._classes[fit.method], examples[is_wanted], self._settings)

    def _propose(self, fold: str, fits: list[_Fit]) -> None:
        proposals = []
        for _, of_one_method in groupby(fits, lambda fit: fit.method):
            methods = [self._fitted[fit] for fit in of_one_method]
            proposals += Proposal.by_each(methods, self._folds[fold].batch)
        tables = self._score(fold, [proposal.pins for proposal in proposals])
        for fit, proposal, scored in zip(fits, proposals, tables, strict=True):
            self._proposals[fit, fold] = proposal, scored

    def _result(self, name: str, training: Folds, fold: str) -> tuple[Proposal, pd.DataFrame]:
        """A method's proposal for one fold, and its scores."""
        return self._proposals[self._fit_of(name, training), fold]

    def _score(self, fold: str, tables: list[pd.DataFrame]) -> list[pd.DataFrame]:
        truth = self._folds[fold]
        return score_each(truth.labels, truth.batch.before, tables, self._settings.radius_m)


def _make_examples(
    classes: dict[str, type[PinMethod]], truth: GroundTruth
) -> dict[str, pd.DataFrame]:
    """The ranker has a thread to itself. The others take turns, because they share one sweep."""

    def make(names: list[str]) -> dict[str, pd.DataFrame]:
        return {name: classes[name].examples(truth.batch, truth) for name in names}

    others = [name for name in classes if name != Ranker.name]
    of_ranker, of_others = run_on_cores(make, [([Ranker.name],), (others,)], no_step_progress)
    return {name: (of_ranker | of_others)[name] for name in classes}
