"""The location model's state, and the chances that it gives."""

from collections.abc import Iterator

import numpy as np
from pydantic import BaseModel, FiniteFloat

from workbench.arrays import Floats
from workbench.jit import kernel
from workbench.pins.location.built_in import NODE_WEIGHTS, SITE_WEIGHTS
from workbench.pins.location.familiarity import Experience
from workbench.pins.location.features import Patterns, site_features
from workbench.pins.location.lattice import NODES
from workbench.pins.location.scenes import Scenes

_RELIANCE_ELSEWHERE = 0.5
"""In another region, the weights lie this far from the built-in ones towards the learned ones."""


class LocationModel(BaseModel):
    """Plain numbers. Without arguments, it is the built-in model."""

    node_weights: dict[str, FiniteFloat] = NODE_WEIGHTS
    site_weights: dict[str, FiniteFloat] = SITE_WEIGHTS
    labels: int = 0
    """How many labels it learned from. With none, its confidence is unchecked."""
    experience: Experience = Experience()

    def reliance(self, scenes: Scenes) -> tuple[Floats, np.ndarray]:
        """How far each venue's weights are the learned ones, from 0 to 1, and why not in full."""
        unlike = self.experience.differences(scenes)
        reliance = np.where(unlike == "", float(self.labels > 0), 0.0)
        is_elsewhere = (reliance > 0) & ~self.experience.is_nearby(scenes)
        reliance[is_elsewhere], unlike[is_elsewhere] = _RELIANCE_ELSEWHERE, "region"
        return reliance, unlike

    def terms(
        self, patterns: Patterns, reliance: Floats
    ) -> Iterator[tuple[str, np.ndarray, Floats]]:
        """Each pattern, after its kind of evidence and before its weight for every venue."""
        for pattern, strengths in patterns:
            weight = np.zeros(len(reliance))
            for name, strength in strengths.items():
                built_in = NODE_WEIGHTS.get(name, 0.0)
                learned = self.node_weights.get(name, built_in)
                weight += strength * (built_in + reliance * (learned - built_in))
            yield name.partition(".")[0], pattern, weight

    def node_chances(self, patterns: Patterns, reliance: Floats) -> np.ndarray:
        """By venue and node, supposing that the venue is on its lattice."""
        scores = np.zeros((len(reliance), NODES), np.float32)
        for _, pattern, weight in self.terms(patterns, reliance):
            _add_term(scores, np.ascontiguousarray(pattern), weight)
        # The floor keeps out denormal floats, on which arithmetic is very slow.
        odds = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -30))
        chances: np.ndarray = odds / odds.sum(axis=1, keepdims=True)
        return chances

    def site_chances(self, scenes: Scenes, reliance: Floats) -> Floats:
        """The chance that each venue is on its lattice. It is 0 without any evidence."""
        log_odds = np.zeros(len(reliance))
        for name, values in site_features(scenes).items():
            built_in = SITE_WEIGHTS[name]
            log_odds += values * (built_in + reliance * (self.site_weights[name] - built_in))
        return np.where(scenes.sites.votes > 0, (1 + np.tanh(log_odds / 2)) / 2, 0.0)


@kernel
def _add_term(scores: np.ndarray, pattern: np.ndarray, weight: Floats) -> None:
    """Unlike a matrix product, adding term by term gives the same last bits in any batch."""
    for venue in range(len(scores)):
        factor = np.float32(weight[venue])
        for node in range(NODES if factor else 0):
            scores[venue, node] += factor * pattern[venue, node]
