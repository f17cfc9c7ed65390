"""The popularity factor is P(venue, time), which follows each venue's rise and fall."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from workbench.arrays import Floats, Ints
from workbench.places.model import markov_chain
from workbench.places.model.fixes import DAY_S, WEEK_S
from workbench.places.model.timeline import Timeline
from workbench.workers import in_threads, slices

_STEPS = 80
_SAMPLE_VENUES = 400
_DYNAMICS_CHOICES = (
    (0.02, 0.05, 0.08, 0.11, 0.15, 0.2, 0.3, 0.45),  # drift
    (0.0, 0.005, 0.015, 0.04, 0.07, 0.12, 0.2),  # reversion
    (0.001, 0.004, 0.01, 0.02, 0.05, 0.15),  # jump
)


@dataclass(frozen=True)
class Popularity:
    """The factor counts each venue's training check-ins in time steps of days or weeks."""

    end_s: float
    """Step 0 ends at this time, which is that of the last training check-in."""
    step_s: float
    steps: Ints
    """These steps have training check-ins. `counts` has a row per venue and a column for each."""
    counts: Ints
    rates: Floats
    """This is each venue's expected share of all check-ins."""
    dynamics: Floats
    """These are the Markov chain's drift, reversion and jump."""

    @classmethod
    def fit(cls, time_s: Floats, venue: Ints) -> Self:
        """Count the check-ins that have a time, and choose the Markov chain's dynamics."""
        rates, is_timed = np.bincount(venue) / len(venue), ~np.isnan(time_s)
        time_s, venue = time_s[is_timed], venue[is_timed]
        end_s, step_s = (time_s.max(), _choose_step_s(time_s)) if len(time_s) else (0.0, DAY_S)
        step = np.ceil((time_s - end_s) / step_s).astype(np.int64)
        steps = np.unique(step)
        cell = venue * len(steps) + np.searchsorted(steps, step)
        counts = np.bincount(cell, minlength=len(rates) * len(steps)).reshape(len(rates), -1)
        return cls(end_s, step_s, steps, counts, rates, _best_dynamics(steps, counts, rates))

    @property
    def trained_rates(self) -> Floats:
        """Return each venue's share of the training check-ins, which `counts` is compared with."""
        return self.rates

    def step_of(self, time_s: Floats) -> Ints:
        """Return each time's step. An unknown time counts as just after the training."""
        return np.ceil(np.nan_to_num((time_s - self.end_s) / self.step_s, nan=1)).astype(np.int64)

    @cached_property
    def transitions(self) -> Floats:
        """Return the Markov chain's transition matrix for every number of steps."""
        return markov_chain.transition_matrices(*self.dynamics)

    def levels(self, steps: Ints) -> Floats:
        """Return popularity by venue and step, as a multiple of the venue's mean.

        Only the training check-ins count.
        """
        if not len(self.steps):
            return np.ones((len(self.rates), len(steps)))
        timeline = self.timeline(np.unique(steps), np.ones(len(self.rates)))
        return timeline.trained_levels()[:, np.searchsorted(timeline.steps, steps)]

    def timeline(self, wanted: Ints, coverage: Floats) -> Timeline:
        """Return a timeline of the `wanted` steps, and of any training steps after their start.

        The training steps before that are summed up in the timeline's first belief.
        """
        past = int(np.searchsorted(self.steps, wanted.min()))
        steps = np.union1d(self.steps[past:], wanted)
        counts = np.zeros((len(self.rates), len(steps)), np.float32)
        counts[:, np.searchsorted(steps, self.steps[past:])] = self.counts[:, past:]
        belief = np.tile(markov_chain.prior_belief(), (len(self.rates), 1))
        exposure, gaps = self.counts[:, :past].sum(axis=0, dtype=float), _gaps(self.steps[:past])

        def filter_past(venues: slice) -> None:
            expected = np.outer(self.trained_rates[venues], exposure)
            likelihood = markov_chain.likelihoods(
                markov_chain.known_evidence(self.counts[venues, :past]), expected
            )
            belief[venues] = markov_chain.forward(
                belief[venues], likelihood, gaps, self.transitions
            )[0][:, -1]

        in_threads(filter_past, slices(len(self.rates) if past else 0, 256))
        gaps = _gaps(np.append(self.steps[:past], steps))[past:]
        rates = self.rates, self.trained_rates
        return Timeline(steps, gaps, counts, belief, *rates, coverage, self.transitions)  # type: ignore[arg-type]


def _gaps(steps: Ints) -> Ints:
    return np.minimum(np.diff(steps, prepend=steps[:1]), markov_chain.LONGEST_GAP)


def _choose_step_s(time_s: Floats) -> float:
    """Choose whole weeks, or whole days for a short history, so that no step favours some hours."""
    wanted_s = np.ptp(np.quantile(time_s, [0.01, 0.99])) / _STEPS
    unit_s = WEEK_S if wanted_s > 2 * DAY_S else DAY_S
    return float(unit_s * max(1, round(wanted_s / unit_s)))


def _best_dynamics(steps: Ints, counts: Ints, rates: Floats) -> Floats:
    """Choose drift, reversion and jump in turn, by the likelihood of a sample of venues."""
    sample, gaps = slice(None, None, len(rates) // _SAMPLE_VENUES + 1), _gaps(steps)
    expected = np.outer(rates[sample], counts.sum(axis=0))
    likelihood = markov_chain.likelihoods(markov_chain.known_evidence(counts[sample]), expected)
    belief = np.tile(markov_chain.prior_belief(), (len(likelihood), 1))

    def log_likelihood(dynamics: list[float]) -> float:
        transitions = markov_chain.transition_matrices(
            dynamics[0], dynamics[1], dynamics[2], gaps.max(initial=0)
        )
        return markov_chain.forward(belief, likelihood, gaps, transitions)[1]

    dynamics = [0.11, 0.015, 0.01]
    for index in (0, 2, 1, 0):
        dynamics = max(
            (
                [*dynamics[:index], value, *dynamics[index + 1 :]]
                for value in _DYNAMICS_CHOICES[index]
            ),
            key=log_likelihood,
        )
    return np.array(dynamics)
