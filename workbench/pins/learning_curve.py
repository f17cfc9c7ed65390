"""How accurate a method is with fewer labels, on the venues that a run holds out."""

import numpy as np
import pandas as pd

from workbench.evaluation import splits
from workbench.evaluation.rule import score_each
from workbench.pins.batch import GroundTruth
from workbench.pins.folds import Round, plan_folds
from workbench.pins.methods import PinMethod
from workbench.pins.model import Proposal, fit_method
from workbench.workers import no_step_progress, run_on_cores

_EIGHTHS = (1, 2, 4, 8)
"""The curve has a point for each of these shares of the training groups."""


def verdicts_by_label_count(kind: type[PinMethod], truth: GroundTruth) -> pd.DataFrame:
    """Whether each held-out venue is accurate (a row), by the mean number of training labels.

    In each test round, the method is fitted on a random few of the training groups.
    """
    labels, settings = truth.labels, truth.batch.settings
    plan = plan_folds(labels, settings.folds, settings.seed)
    examples = kind.examples(truth.batch, truth)
    eighth = splits.assign_groups(labels.group, [1] * 8, settings.seed + 1)

    def refit_and_score(test: Round) -> tuple[list[int], pd.DataFrame]:
        training = plan.venues_in(test.training)
        samples = [training.intersection(labels.index[eighth < count]) for count in _EIGHTHS]
        methods = [fit_method(kind, examples[examples.index.isin(s)], settings) for s in samples]
        held_out = truth.take(plan.rows_in(*test.held_out))
        pins = [proposal.pins for proposal in Proposal.by_each(methods, held_out.batch)]
        tables = score_each(held_out.labels, held_out.batch.before, pins, settings.radius_m)
        return list(map(len, samples)), pd.concat([t.accurate for t in tables], axis="columns")

    results = run_on_cores(refit_and_score, [(t,) for t in plan.test_rounds], no_step_progress)
    counts, verdicts = zip(*results, strict=True)
    curve = pd.concat(verdicts).set_axis(np.mean(counts, axis=0).round().astype(int), axis=1)
    return curve.loc[:, ~curve.columns.duplicated(keep="last")]
