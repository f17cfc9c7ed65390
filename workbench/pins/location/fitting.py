"""Learning the weights from labels, with a penalty that pulls them towards the built-in ones."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from workbench.arrays import Floats
from workbench.pins.location.built_in import NODE_WEIGHTS, SITE_WEIGHTS
from workbench.pins.location.examples import Examples
from workbench.pins.location.familiarity import Experience
from workbench.pins.location.model import LocationModel

MOST_LABELS = 3000
"""A fit uses an even selection of this many. Under a hundred weights are settled by then."""

_PENALTY = 0.3
_FEW_LABELS = 80
_SITE_PENALTY = 2.0
_WEIGHT_OF_ACCURATE = 3.0
_MOST_STEPS, _MOST_HALVINGS = 12, 6
_SETTLED = 0.003
"""The fit stops once a step gains less log-likelihood than this per label."""


class _Goal(NamedTuple):
    """The logarithm of a venue's expected `worth`, which the fit raises."""

    worth: np.ndarray
    floor: float
    """Bounds what one wrong label can cost."""
    weight: float


def fit(examples: Examples) -> LocationModel:
    """The same examples give the same model, and none give the built-in one."""
    count = len(examples.venues)
    if not count:
        return LocationModel()
    experience = Experience.of(examples.venues)
    if count > MOST_LABELS:
        examples = examples.take(np.arange(MOST_LABELS) * count // MOST_LABELS)
    return LocationModel(
        node_weights=NODE_WEIGHTS | _fit_nodes(examples.take(examples.is_on_lattice)),
        site_weights=_fit_site(examples),
        labels=count,
        experience=experience,
    )


def evidence_shares(model: LocationModel, examples: Examples) -> dict[str, float]:
    """Each kind of evidence's share in how much the scores of a venue's nodes differ."""
    weights = np.array([model.node_weights.get(name, 0.0) for name in examples.names])
    kinds = np.array([name.partition(".")[0] for name in examples.names])
    spread = {
        str(kind): float((examples.features @ (weights * (kinds == kind))).std(axis=1).mean())
        for kind in np.unique(kinds)
    }
    return {kind: value / sum(spread.values()) for kind, value in spread.items() if value}


def _fit_nodes(examples: Examples) -> dict[str, float]:
    """Reward chance that lies in the venue, and also any that lies where a pin is accurate."""
    if not len(examples.venues):
        return {}
    start = np.array([NODE_WEIGHTS.get(name, 0.0) for name in examples.names])
    is_accurate = (examples.worth > 0).astype(np.float32)
    goals = [_Goal(examples.worth, 1e-4, 1.0), _Goal(is_accurate, 1e-2, _WEIGHT_OF_ACCURATE)]
    # A handful of labels can be fitted perfectly, so the penalty is stiffer for few.
    penalty = _PENALTY + (_FEW_LABELS / len(examples.venues)) ** 1.5
    weights = _maximise(examples.features, examples.log_count, goals, start, penalty)
    return dict(zip(examples.names, weights.round(5).tolist(), strict=True))


def _fit_site(examples: Examples) -> dict[str, float]:
    """A logistic regression, put as a choice between the lattice and everywhere else."""
    on_lattice = examples.site_features[list(SITE_WEIGHTS)].to_numpy(np.float32)
    features = np.stack([on_lattice, np.zeros_like(on_lattice)], axis=1)
    worth = np.column_stack([examples.is_on_lattice, ~examples.is_on_lattice]).astype(np.float32)
    start, goals = np.array(list(SITE_WEIGHTS.values())), [_Goal(worth, 1e-4, 1.0)]
    weights = _maximise(features, np.zeros_like(worth), goals, start, _SITE_PENALTY)
    return dict(zip(SITE_WEIGHTS, weights.round(5).tolist(), strict=True))


def _maximise(
    features: np.ndarray, log_count: np.ndarray, goals: list[_Goal], start: Floats, penalty: float
) -> Floats:
    """Fisher scoring for a conditional logit, halving each step until it gains.

    A step costs venues times sampled nodes times the square of the number of features.
    """
    flat = features.reshape(-1, len(start))

    def evaluate(weights: Floats) -> tuple[float, np.ndarray]:
        scores = (flat @ weights.astype(np.float32)).reshape(log_count.shape) + log_count
        chances = softmax(np.maximum(scores - scores.max(axis=1, keepdims=True), -25), axis=1)
        total = -penalty / 2 * np.sum((weights - start) ** 2)
        for goal in goals:
            total += goal.weight * np.log((chances * goal.worth).sum(axis=1) + goal.floor).sum()
        return float(total), chances

    weights = start
    value, chances = evaluate(weights)
    for _ in range(_MOST_STEPS):
        slope, curvature = _derivatives(features, chances, goals)
        slope = slope - penalty * (weights - start)
        step = np.linalg.solve(curvature + penalty * np.eye(len(start)), slope)
        for _ in range(_MOST_HALVINGS):
            new_value, new_chances = evaluate(weights + step)
            if new_value > value:
                break
            step /= 2
        else:
            break
        weights, gain, value, chances = weights + step, new_value - value, new_value, new_chances
        if gain < _SETTLED * len(features):
            break
    return weights


def _derivatives(
    features: np.ndarray, chances: np.ndarray, goals: list[_Goal]
) -> tuple[Floats, Floats]:
    """The slope, and the information in the choice of a node plus that in any further goals."""
    centred = features - chances[:, None] @ features
    slope, curvature = np.zeros(features.shape[2]), np.zeros((features.shape[2],) * 2)
    for n, goal in enumerate(goals):
        reward = chances * goal.worth
        expected = reward.sum(axis=1, keepdims=True)
        rise = (reward[:, None] @ centred)[:, 0]
        slope += goal.weight * (rise / (expected + goal.floor)).sum(axis=0)
        if n:
            rise /= np.sqrt((expected + goal.floor) * (1 - expected + goal.floor))
            curvature += goal.weight * rise.T @ rise
    centred *= np.sqrt(chances)[..., None]
    flat = centred.reshape(-1, features.shape[2])
    return slope, curvature + flat.T @ flat
