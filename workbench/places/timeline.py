"""Following every venue's popularity through the steps in which check-ins are ranked."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from workbench.arrays import Floats, Ints
from workbench.places import chain
from workbench.workers import in_threads, slices


@dataclass(frozen=True)
class Timeline:
    """Arrays run by venue, then by step."""

    steps: Ints
    gaps: Ints
    counts: Floats
    """Of training check-ins."""
    belief: Floats
    """About each venue's level before the first step."""
    rates: Floats
    coverage: Floats
    """See `Factors.coverage`."""
    moves: Floats

    def no_evidence(self) -> Floats:
        return chain.certain(np.zeros_like(self.counts))

    def trained_levels(self) -> Floats:
        return self.smooth(self.no_evidence(), np.zeros(len(self.steps), np.int64))[0]

    def smooth(self, evidence: Floats, ranked: Ints) -> tuple[Floats, Floats]:
        """Each level's mean and variance, given training and the `ranked` rows of every step."""
        mean, variance = np.empty((2, *self.counts.shape))
        moves_back = np.ascontiguousarray(self.moves.swapaxes(1, 2))

        def smooth(some: slice) -> None:
            likelihood = self._weigh(evidence[some], ranked, some, slice(None))
            beliefs = chain.forward(self.belief[some], likelihood, self.gaps, self.moves)[0]
            chain.backward(beliefs, likelihood, self.gaps, moves_back)
            mean[some] = _expect(beliefs, chain.LEVELS)
            variance[some] = _expect(beliefs, chain.LEVELS**2) - mean[some] ** 2

        in_threads(smooth, slices(len(self.rates), 256))
        return mean, variance

    def forecast(self, belief: Floats, step: int) -> Floats:
        """The mean levels in a step, from the belief before it."""
        return _expect(belief, chain.LEVELS @ self.moves[self.gaps[step]])

    def advance(self, belief: Floats, step: int, evidence: Floats, ranked: int) -> Floats:
        """The belief after a step, given its training check-ins and its `ranked` rows."""
        now = slice(step, step + 1)
        likelihood = self._weigh(evidence, np.array([ranked]), slice(None), now)
        return chain.forward(belief, likelihood, self.gaps[now], self.moves)[0][:, 0].copy()

    @cached_property
    def _trained(self) -> Floats:
        return np.asarray(self.counts.sum(axis=0, dtype=float))

    def _weigh(self, evidence: Floats, ranked: Ints, venues: slice, steps: slice) -> Floats:
        both = evidence.copy()
        both[..., [chain.SUM, chain.SQUARES]] += self.counts[venues, steps, None]
        exposure = self._trained[steps] + np.outer(self.coverage[venues], ranked)
        return chain.weigh(both, exposure * self.rates[venues, None])


def _expect(beliefs: Floats, values: Floats) -> Floats:
    return np.asarray(np.einsum("...l,l", beliefs, values))
