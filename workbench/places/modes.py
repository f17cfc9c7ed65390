"""Three ways to weigh shortlisted venues by their popularity at the time."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from workbench.arrays import Bools, Floats, Ints
from workbench.jit import kernel
from workbench.places.chain import ASSUMED, SQUARES, SUM
from workbench.places.timeline import Timeline
from workbench.workers import in_threads

Mode = Literal["multipass", "online", "static"]

_SETTLED = 5e-4  # the share of the probability that a pass must move for another to follow
_DAMPING = 0.65


@dataclass(frozen=True)
class Shortlists:
    """A few venues per check-in. The timeline's step n has rows `offsets[n]:offsets[n + 1]`."""

    timeline: Timeline
    offsets: Ints
    is_timed: Bools
    """Check-ins without a time are ranked, but nothing is learned from them."""
    venue: Ints
    score: Floats
    """At the venue's mean popularity."""
    probability: Floats
    """Which the modes fill in."""

    @cached_property
    def timed(self) -> Ints:
        """The number of check-ins to learn from in each step."""
        return np.diff(np.append(0, np.cumsum(self.is_timed))[self.offsets])

    def judge(self, step: int, mean: Floats, variance: Floats, evidence: Floats) -> float:
        """Set one step's probabilities and its evidence, and say how much probability moved."""
        rows = slice(self.offsets[step], self.offsets[step + 1])
        lists = self.venue[rows], self.score[rows], self.is_timed[rows], self.probability[rows]
        sums, moved = _judge(*lists, mean.copy(), variance / mean)
        evidence[:, [SUM, SQUARES]], evidence[:, ASSUMED] = sums, mean
        return moved

    def judge_all(self, mean: Floats, variance: Floats, evidence: Floats) -> float:
        def judge(step: int) -> float:
            return self.judge(step, mean[:, step], variance[:, step], evidence[:, step])

        return sum(in_threads(judge, range(len(self.timed))))


def static(lists: Shortlists, levels: Floats | None = None) -> Floats:
    """Judge by the training check-ins alone, or by given `levels`. Returns the evidence found."""
    evidence = lists.timeline.no_evidence()
    levels = lists.timeline.trained_levels() if levels is None else levels
    lists.judge_all(levels, np.zeros_like(levels), evidence)
    return evidence


def online(lists: Shortlists) -> None:
    """Judge each step by the steps before it, and only then learn from it."""
    timeline, belief = lists.timeline, lists.timeline.belief
    evidence = timeline.no_evidence()
    for step, ranked in enumerate(lists.timed):
        levels = timeline.forecast(belief, step)
        lists.judge(step, levels, np.zeros_like(levels), evidence[:, step])
        belief = timeline.advance(belief, step, evidence[:, step : step + 1], ranked)


def multipass(
    lists: Shortlists, passes: int, progress: Callable[[float], None], first_guess: Floats | None
) -> int:
    """Learn from every step and judge again, until little moves. Returns the passes made."""
    evidence = static(lists, first_guess)
    for done in range(1, passes + 1):
        mean, variance = lists.timeline.smooth(evidence, lists.timed)
        # Look-alike venues would otherwise both claim, and then both give up, the same check-ins.
        mean = mean ** (1 - _DAMPING) * evidence[..., ASSUMED] ** _DAMPING
        moved = lists.judge_all(mean, variance, evidence)
        progress(done / passes)
        if moved < _SETTLED * len(lists.venue):
            return done
    return passes


@kernel
def _judge(
    venue: Ints, score: Floats, is_timed: Bools, probability: Floats, level: Floats, echo: Floats
) -> tuple[Floats, float]:
    """Apply Bayes' rule to each shortlist, and sum the probabilities and their squares by venue.

    A whole check-in raises its venue's level by about `echo`. Taking that back keeps a check-in
    from being evidence for its own guess.
    """
    sums, weights, moved = np.zeros((len(level), 2)), np.zeros(venue.shape[1]), 0.0
    for row in range(len(venue)):
        total = 0.0
        for n, at in enumerate(venue[row]):
            own = is_timed[row] * probability[row, n] * echo[at]
            weights[n] = score[row, n] * max(level[at] - own, level[at] / 4)
            total += weights[n]
        for n, at in enumerate(venue[row]):
            moved += abs(weights[n] / total - probability[row, n]) / 2
            probability[row, n] = weights[n] / total
            # The evidence is stated at `level`, so it keeps the check-in's own part.
            claim = score[row, n] * level[at]
            share = is_timed[row] * claim / (claim + max(total - weights[n], 0.0))
            sums[at, 0] += share
            sums[at, 1] += share * share
    return sums, moved
