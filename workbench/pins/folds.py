"""Which labelled venues are fitted on and which are held out, in each round of an evaluation."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from workbench.arrays import Ints
from workbench.errors import WorkbenchError
from workbench.evaluation import splits

Folds = tuple[str, ...]
"""The names of some folds. A fold is a set of whole groups of labelled venues."""

_THIRDS_OF_TRAIN: Folds = ("train 1", "train 2", "train 3")


@dataclass(frozen=True)
class Round:
    """A model is fitted on some folds, and then places the pins of the others."""

    training: Folds
    held_out: Folds


@dataclass(frozen=True)
class FoldPlan:
    fold_of_venue: pd.Series
    all_folds: Folds
    test_rounds: list[Round]
    """Their held-out pins make the report."""
    selection_folds: Folds
    """Validation on these folds makes the final model's choices."""

    def venues_in(self, folds: Folds) -> pd.Index:
        return self.fold_of_venue.index[self.fold_of_venue.isin(folds)]

    def rows_in(self, *folds: str) -> Ints:
        return np.flatnonzero(self.fold_of_venue.isin(folds))


def plan_folds(labels: pd.DataFrame, fold_count: int | None, seed: int) -> FoldPlan:
    """Hold out each of `fold_count` folds in turn or, with none, just the test split.

    `labels` has each venue's `group` and `split`.
    """
    if not fold_count:
        return _plan_test_split(labels, seed)
    # Validation needs two folds beside the held-out ones, so two halves are cut into quarters.
    folds = tuple(f"fold {n + 1}" for n in range(fold_count if fold_count > 2 else 4))
    fold_of_venue = np.array(folds)[splits.assign_groups(labels.group, [1] * len(folds), seed)]
    turns = [folds[n::fold_count] for n in range(fold_count)]
    filled = tuple(fold for fold in folds if fold in fold_of_venue)  # there may be few groups
    rounds = [_holding_out(filled, tuple(f for f in turn if f in filled)) for turn in turns]
    rounds = [test for test in rounds if test.held_out]
    # No venue is a test venue for good, so the final choices may use them all.
    return FoldPlan(pd.Series(fold_of_venue, labels.index), filled, rounds, filled)


def validation_rounds(folds: Folds) -> list[Round]:
    """Hold out each of the folds in turn from the others.

    >>> validation_rounds(("a", "b", "c"))[0]
    Round(training=('b', 'c'), held_out=('a',))
    """
    return [_holding_out(folds, (fold,)) for fold in folds]


def _plan_test_split(labels: pd.DataFrame, seed: int) -> FoldPlan:
    if missing := [split for split in splits.SHARES if split not in set(labels.split)]:
        raise WorkbenchError(
            f"The {missing[0]} split has no venues. Label {len(missing)} more in new blocks, or "
            "train with --folds 5."
        )
    fold_of_venue, is_train = labels.split.copy(), labels.split == "train"
    thirds = splits.assign_groups(labels.group[is_train], [1, 1, 1], seed)
    fold_of_venue[is_train] = np.array(_THIRDS_OF_TRAIN)[thirds]
    folds = tuple(f for f in (*_THIRDS_OF_TRAIN, "validation", "test") if f in set(fold_of_venue))
    test = _holding_out(folds, ("test",))
    return FoldPlan(fold_of_venue, folds, [test], test.training)


def _holding_out(folds: Folds, held_out: Folds) -> Round:
    return Round(tuple(fold for fold in folds if fold not in held_out), held_out)
