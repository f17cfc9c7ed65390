"""A ranking is scored beside the baselines, and again with each factor added in turn."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from workbench.arrays import Bools, Ints
from workbench.places import baselines
from workbench.places.model.factors import FACTORS
from workbench.places.model.fixes import Fixes
from workbench.places.model.place_model import PlaceModel
from workbench.places.model.preprocessing import preprocess
from workbench.places.model.ranking_modes import Mode

_BASELINES = {
    "nearest neighbours": (baselines.nearest_neighbours, 20_000),
    "nearest place": (baselines.nearest_place, None),
}


@dataclass(frozen=True)
class Score:
    """A score holds the number of check-ins, their MAP@3, and the share ranked right first."""

    checkins: int
    map3: float
    """A right venue counts 1, 1/2 or 1/3 if ranked first, second or third. This is the mean."""
    top1: float

    @classmethod
    def from_ranking(cls, ranked: Ints, truth: Ints) -> Self:
        """Score venue numbers against the true ones.

        A truth of -1 is a venue that the training never saw, which no ranking gets right.

        >>> ranked = np.array([[4, 5, 6], [4, 5, -1], [4, 5, -1]])
        >>> Score.from_ranking(ranked, np.array([4, 5, -1]))
        Score(checkins=3, map3=0.5, top1=0.3333333333333333)
        """
        hits = (ranked == truth[:, None]) & (ranked >= 0)
        shares = hits.mean(axis=0)
        return cls(len(truth), float(np.sum(shares / [1, 2, 3])), float(shares[0]))


@dataclass(frozen=True)
class Scorecard:
    """A scorecard holds the scores of the model and the baselines, under the heading `scope`."""

    scope: str
    methods: dict[str, Score]
    factors: dict[str, Score]
    """Each score here is that of the model with this factor and all those before it."""

    def __str__(self) -> str:
        lines = [self.scope, "", f"{'Method':<20}{'MAP@3':>8}{'Top-1':>8}{'Check-ins':>12}"]
        for name, score in self.methods.items():
            lines.append(f"{name:<20}{score.map3:>8.4f}{score.top1:>8.4f}{score.checkins:>12,}")
        lines += ["", f"{'Factor':<20}{'MAP@3':>8}{'Top-1':>8}{'Adds':>12}"]
        before = None
        for name, score in self.factors.items():
            label = f"+ {name}" if before else name
            adds = f"{score.map3 - before.map3:+.4f}" if before else ""
            lines.append(f"{label:<20}{score.map3:>8.4f}{score.top1:>8.4f}{adds:>12}".rstrip())
            before = score
        return "\n".join(lines)


def score_baseline(
    name: str, train_fixes: Fixes, venue: Ints, test_fixes: Fixes, truth: Ints
) -> Score:
    """Score a baseline by name. A slow one is scored on a sample of the check-ins."""
    rank, sample_size = _BASELINES[name]
    sample = np.argsort(test_fixes.hashes())[:sample_size]
    return Score.from_ranking(rank(train_fixes, venue, test_fixes[sample]), truth[sample])


def score_baselines(
    model: PlaceModel, train: pd.DataFrame, fixes: Fixes, answers: pd.Series
) -> dict[str, Score]:
    """Score the baselines that learn from `train`, on the rows that have an answer."""
    is_answered, truth = _answered(model, answers)
    _, train_fixes, venue = preprocess(train, model.timezone)
    return {
        name: score_baseline(name, train_fixes, venue, fixes[is_answered], truth)
        for name in _BASELINES
    }


def score_nearest_pin(
    model: PlaceModel, pins: pd.DataFrame, fixes: Fixes, answers: pd.Series
) -> dict[str, Score]:
    """Score the ranking by distance to each venue's `lat` and `lon`, if any venue has them."""
    is_answered, truth = _answered(model, answers)
    if (pins := pins[["lat", "lon"]].dropna()).empty:
        return {}
    venue = model.venue_ids.get_indexer(pins.index)
    ranked = baselines.nearest_place(model.to_fixes(pins), venue, fixes[is_answered])
    return {"nearest pin": Score.from_ranking(ranked, truth)}


def score_ranking(
    model: PlaceModel,
    baseline_scores: dict[str, Score],
    fixes: Fixes,
    ranked: Ints,
    answers: pd.Series,
    *,
    mode: Mode,
    passes: int,
    scope: str,
    progress: Callable[[float], None],
) -> Scorecard:
    """Score the rows that have an answer. `ranked` is what `model` gave for `fixes` in `mode`."""
    is_answered, truth = _answered(model, answers)
    methods = {str(mode): Score.from_ranking(ranked[is_answered], truth), **baseline_scores}

    present = [name for name in FACTORS if _is_present(name, model, fixes)]
    factors = {}
    for count, name in enumerate(present[:-1], 1):
        progress(count / len(present))
        partial_ranking = model.rank_fixes(fixes, mode=mode, passes=passes, using=present[:count])
        factors[name] = Score.from_ranking(partial_ranking.venue[is_answered], truth)
    return Scorecard(scope, methods, factors | {present[-1]: methods[mode]})


def _answered(model: PlaceModel, answers: pd.Series) -> tuple[Bools, Ints]:
    """Say which rows have an answer, and return those answers' venue numbers."""
    is_answered = answers.notna().to_numpy()
    return is_answered, model.venue_numbers(answers[is_answered])


def _is_present(factor: str, model: PlaceModel, fixes: Fixes) -> bool:
    """Say whether the training and the test check-ins both have the column that a factor needs."""
    if factor in ("hour", "weekday"):
        return len(model.factors.popularity.steps) > 0 and not np.isnan(fixes.time_s).all()
    if factor == "accuracy":
        return model.factors.accuracy.bins.count > 1 and not np.isnan(fixes.accuracy_m).all()
    return True
