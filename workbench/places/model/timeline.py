"""Every venue's popularity is followed through the time steps in which check-ins are ranked."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from workbench.arrays import Floats, Ints
from workbench.places.model import markov_chain
from workbench.workers import in_threads, slices


@dataclass(frozen=True)
class Timeline:
    """A timeline holds what training says about some steps. Arrays run by venue, then by step."""

    steps: Ints
    gaps: Ints
    """Each step comes this many steps after the one before it."""
    counts: Floats
    """These are the numbers of training check-ins."""
    belief: Floats
    """This is the belief about each venue's level before the first step."""
    rates: Floats
    trained_rates: Floats
    """See `Popularity.trained_rates`."""
    coverage: Floats
    """See `Factors.coverage`."""
    transitions: Floats

    def no_evidence(self) -> Floats:
        """Return the evidence of no ranked check-ins at all."""
        return markov_chain.known_evidence(np.zeros_like(self.counts))

    def trained_levels(self) -> Floats:
        """Return each level's mean, given the training check-ins alone."""
        return self.smooth(self.no_evidence(), np.zeros(len(self.steps), np.int64))[0]

    def smooth(self, evidence: Floats, ranked_counts: Ints) -> tuple[Floats, Floats]:
        """Return each level's mean and variance, given the training and all the ranked rows."""
        mean, variance = np.empty((2, *self.counts.shape))
        transitions_back = np.ascontiguousarray(self.transitions.swapaxes(1, 2))

        def smooth(venues: slice) -> None:
            likelihood = self._likelihoods(evidence[venues], ranked_counts, venues, slice(None))
            beliefs = markov_chain.forward(
                self.belief[venues], likelihood, self.gaps, self.transitions
            )[0]
            markov_chain.backward(beliefs, likelihood, self.gaps, transitions_back)
            mean[venues] = _expected_value(beliefs, markov_chain.LEVELS)
            variance[venues] = _expected_value(beliefs, markov_chain.LEVELS**2) - mean[venues] ** 2

        in_threads(smooth, slices(len(self.rates), 256))
        return mean, variance

    def forecast(self, belief: Floats, step: int) -> Floats:
        """Return the mean levels in a step, from the belief before it."""
        return _expected_value(belief, markov_chain.LEVELS @ self.transitions[self.gaps[step]])

    def advance(self, belief: Floats, step: int, evidence: Floats, ranked_count: int) -> Floats:
        """Return the belief after a step, given its training check-ins and its ranked rows."""
        now = slice(step, step + 1)
        likelihood = self._likelihoods(evidence, np.array([ranked_count]), slice(None), now)
        return markov_chain.forward(belief, likelihood, self.gaps[now], self.transitions)[0][
            :, 0
        ].copy()

    @cached_property
    def _training_totals(self) -> Floats:
        return np.asarray(self.counts.sum(axis=0, dtype=float))

    def _likelihoods(
        self, evidence: Floats, ranked_counts: Ints, venues: slice, steps: slice
    ) -> Floats:
        both = evidence.copy()
        both[..., [markov_chain.PROBABILITY_SUM, markov_chain.SQUARE_SUM]] += self.counts[
            venues, steps, None
        ]
        expected = np.outer(self.trained_rates[venues], self._training_totals[steps])
        expected += np.outer(self.coverage[venues] * self.rates[venues], ranked_counts)
        return markov_chain.likelihoods(both, expected)


def _expected_value(beliefs: Floats, values: Floats) -> Floats:
    return np.asarray(np.einsum("...l,l", beliefs, values))
