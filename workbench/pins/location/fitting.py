"""Learning the weights from labels, with a penalty that pulls them towards the built-in ones."""

from typing import NamedTuple

import numpy as np

from workbench.arrays import Floats
from workbench.jit import kernel
from workbench.pins.location.built_in import NODE_WEIGHTS, SITE_WEIGHTS
from workbench.pins.location.examples import Examples
from workbench.pins.location.familiarity import Experience
from workbench.pins.location.model import LocationModel
from workbench.workers import slices

MOST_LABELS = 3000
"""A fit uses an even selection of this many. Under a hundred weights are settled by then."""

_PENALTY = 0.3
_FEW_LABELS = 80
_SITE_PENALTY = 2.0
_WEIGHT_OF_ACCURATE = 3.0
_MOST_STEPS, _MOST_HALVINGS = 12, 6
_SETTLED = 0.003
"""The fit stops once a step gains less log-likelihood than this per label."""
_VENUES_AT_ONCE = 32
"""The features of this many stay in the processor's cache."""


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
    features = np.ascontiguousarray(features)
    flat = features.reshape(-1, len(start))

    def evaluate(weights: Floats) -> tuple[float, np.ndarray]:
        scores = (flat @ weights.astype(np.float32)).reshape(log_count.shape) + log_count
        odds = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -25))
        chances = odds / odds.sum(axis=1, keepdims=True)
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
    rewards = np.stack([chances * goal.worth for goal in goals], axis=1)
    count = features.shape[2]
    rises = np.zeros((len(features), len(goals), count), np.float32)
    slope, curvature = np.zeros(count), np.zeros((count, count))
    for rows in slices(len(features), _VENUES_AT_ONCE):
        flat = _centre(features[rows], chances[rows], rewards[rows], rises[rows]).reshape(-1, count)
        curvature += flat.T @ flat
    for n, goal in enumerate(goals):
        expected, rise = rewards[:, n].sum(axis=1, keepdims=True), rises[:, n]
        slope += goal.weight * (rise / (expected + goal.floor)).sum(axis=0)
        if n:
            rise = rise / np.sqrt((expected + goal.floor) * (1 - expected + goal.floor))
            curvature += goal.weight * rise.T @ rise
    return slope, curvature


@kernel
def _centre(
    features: np.ndarray, chances: np.ndarray, rewards: np.ndarray, rises: np.ndarray
) -> np.ndarray:
    """Each node's features less their mean over its venue's nodes, times the root of its chance.

    On the way, `rises` gets each goal's sum of those differences, weighted by the nodes' rewards.
    """
    venues, nodes, count = features.shape
    centred = np.empty_like(features)
    for venue in range(venues):
        mean = np.zeros(count, np.float32)
        for node in range(nodes):
            chance = chances[venue, node]
            for n in range(count):
                mean[n] += chance * features[venue, node, n]
        for node in range(nodes):
            root = np.sqrt(chances[venue, node])
            for n in range(count):
                centred[venue, node, n] = root * (features[venue, node, n] - mean[n])
            for goal in range(rewards.shape[1]):
                reward = rewards[venue, goal, node]
                for n in range(count if reward else 0):
                    rises[venue, goal, n] += reward * (features[venue, node, n] - mean[n])
    return centred
