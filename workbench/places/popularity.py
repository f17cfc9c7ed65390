"""P(venue, time): what the training check-ins say about each venue's rise and fall."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from workbench.arrays import Floats, Ints
from workbench.places import chain
from workbench.places.fixes import DAY_S, WEEK_S
from workbench.places.timeline import Timeline
from workbench.workers import in_threads, slices

_STEPS = 80
_SAMPLE_VENUES = 400
_CHOICES = (
    (0.02, 0.05, 0.08, 0.11, 0.15, 0.2, 0.3, 0.45),  # drift
    (0.0, 0.005, 0.015, 0.04, 0.07, 0.12, 0.2),  # pull
    (0.001, 0.004, 0.01, 0.02, 0.05, 0.15),  # jump
)


@dataclass(frozen=True)
class Popularity:
    end_s: float
    """The time of the last training check-in, at which step 0 ends."""
    step_s: float
    steps: Ints
    """The steps that have training check-ins, which `counts` has by venue and step."""
    counts: Ints
    rates: Floats
    """Each venue's share of all training check-ins."""
    motion: Floats
    """The chain's drift, pull and jump."""

    @classmethod
    def fit(cls, time_s: Floats, venue: Ints) -> Self:
        rates, is_timed = np.bincount(venue) / len(venue), ~np.isnan(time_s)
        time_s, venue = time_s[is_timed], venue[is_timed]
        end_s, step_s = (time_s.max(), _step_s(time_s)) if len(time_s) else (0.0, DAY_S)
        step = np.ceil((time_s - end_s) / step_s).astype(np.int64)
        steps = np.unique(step)
        cell = venue * len(steps) + np.searchsorted(steps, step)
        counts = np.bincount(cell, minlength=len(rates) * len(steps)).reshape(len(rates), -1)
        return cls(end_s, step_s, steps, counts, rates, _best_motion(steps, counts, rates))

    def step_of(self, time_s: Floats) -> Ints:
        """An unknown time counts as just after the training."""
        return np.ceil(np.nan_to_num((time_s - self.end_s) / self.step_s, nan=1)).astype(np.int64)

    @cached_property
    def moves(self) -> Floats:
        return chain.transitions(*self.motion)

    def levels(self, steps: Ints) -> Floats:
        """By venue and step, how many times its mean the training check-ins make its popularity."""
        if not len(self.steps):
            return np.ones((len(self.rates), len(steps)))
        timeline = self.timeline(np.unique(steps), np.ones(len(self.rates)))
        return timeline.trained_levels()[:, np.searchsorted(timeline.steps, steps)]

    def timeline(self, wanted: Ints, coverage: Floats) -> Timeline:
        """The `wanted` steps and any training steps after their start. The past is summed up."""
        past = int(np.searchsorted(self.steps, wanted.min()))
        steps = np.union1d(self.steps[past:], wanted)
        counts = np.zeros((len(self.rates), len(steps)), np.float32)
        counts[:, np.searchsorted(steps, self.steps[past:])] = self.counts[:, past:]
        belief = np.tile(chain.first_belief(), (len(self.rates), 1))
        exposure, gaps = self.counts[:, :past].sum(axis=0, dtype=float), _gaps(self.steps[:past])

        def sum_up(some: slice) -> None:
            expected = np.outer(self.rates[some], exposure)
            likelihood = chain.weigh(chain.certain(self.counts[some, :past]), expected)
            belief[some] = chain.forward(belief[some], likelihood, gaps, self.moves)[0][:, -1]

        in_threads(sum_up, slices(len(self.rates) if past else 0, 256))
        gaps = _gaps(np.append(self.steps[:past], steps))[past:]
        return Timeline(steps, gaps, counts, belief, self.rates, coverage, self.moves)  # type: ignore[arg-type]


def _gaps(steps: Ints) -> Ints:
    return np.minimum(np.diff(steps, prepend=steps[:1]), chain.LONGEST_GAP)


def _step_s(time_s: Floats) -> float:
    """Whole weeks, or whole days for a short history, so that no step favours some hours."""
    wanted_s = np.ptp(np.quantile(time_s, [0.01, 0.99])) / _STEPS
    unit_s = WEEK_S if wanted_s > 2 * DAY_S else DAY_S
    return float(unit_s * max(1, round(wanted_s / unit_s)))


def _best_motion(steps: Ints, counts: Ints, rates: Floats) -> Floats:
    """Choose drift, pull and jump in turn, for the likelihood of a sample of venues' histories."""
    sample, gaps = slice(None, None, len(rates) // _SAMPLE_VENUES + 1), _gaps(steps)
    expected = np.outer(rates[sample], counts.sum(axis=0))
    likelihood = chain.weigh(chain.certain(counts[sample]), expected)
    belief = np.tile(chain.first_belief(), (len(likelihood), 1))

    def fit(motion: list[float]) -> float:
        moves = chain.transitions(motion[0], motion[1], motion[2], gaps.max(initial=0))
        return chain.forward(belief, likelihood, gaps, moves)[1]

    motion = [0.11, 0.015, 0.01]
    for n in (0, 2, 1, 0):
        motion = max(([*motion[:n], value, *motion[n + 1 :]] for value in _CHOICES[n]), key=fit)
    return np.array(motion)
