"""The three ranking modes weigh shortlisted venues by their popularity at the time."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from workbench.arrays import Bools, Floats, Ints
from workbench.jit import kernel
from workbench.places.model.markov_chain import ASSUMED_LEVEL, PROBABILITY_SUM, SQUARE_SUM
from workbench.places.model.timeline import Timeline
from workbench.workers import in_threads

Mode = Literal["multipass", "online", "static"]
"""The mode says which check-ins popularity is learned from. See `PlaceModel.rank`."""

_CONVERGED_SHARE = 5e-4  # a pass must move this share of the probability for another to follow
_DAMPING = 0.65


@dataclass(frozen=True)
class Shortlists:
    """A shortlist holds a check-in's best few venues.

    The timeline's step n has the rows `offsets[n]:offsets[n + 1]`.
    """

    timeline: Timeline
    offsets: Ints
    is_timed: Bools
    """Check-ins without a time are ranked, but nothing is learned from them."""
    venue: Ints
    score: Floats
    """The scores assume that each venue is at its mean popularity."""
    probability: Floats
    """The ranking modes fill these in."""
    total: Floats
    """They fill in each shortlist's sum of scores too, at the popularity of the time."""

    @cached_property
    def timed_counts(self) -> Ints:
        """Count the check-ins to learn from in each step."""
        return np.diff(np.append(0, np.cumsum(self.is_timed))[self.offsets])

    def update_step(self, step: int, mean: Floats, variance: Floats, evidence: Floats) -> float:
        """Set one step's probabilities and its evidence, and return how much probability moved."""
        rows = slice(self.offsets[step], self.offsets[step + 1])
        arrays = self.venue[rows], self.score[rows], self.is_timed[rows], self.probability[rows]
        sums, self.total[rows], moved = _apply_bayes(*arrays, mean.copy(), variance / mean)
        evidence[:, [PROBABILITY_SUM, SQUARE_SUM]], evidence[:, ASSUMED_LEVEL] = sums, mean
        return moved

    def update_all(self, mean: Floats, variance: Floats, evidence: Floats) -> float:
        """Update every step, and return how much probability moved."""

        def update_step(step: int) -> float:
            return self.update_step(step, mean[:, step], variance[:, step], evidence[:, step])

        return sum(in_threads(update_step, range(len(self.timed_counts))))


def static(shortlists: Shortlists, levels: Floats | None = None) -> Floats:
    """Rank by the training check-ins alone, or by the given `levels`, and return the evidence."""
    evidence = shortlists.timeline.no_evidence()
    levels = shortlists.timeline.trained_levels() if levels is None else levels
    shortlists.update_all(levels, np.zeros_like(levels), evidence)
    return evidence


def online(shortlists: Shortlists) -> None:
    """Rank each step by the steps before it, and only then learn from it."""
    timeline, belief = shortlists.timeline, shortlists.timeline.belief
    evidence = timeline.no_evidence()
    for step, ranked_count in enumerate(shortlists.timed_counts):
        levels = timeline.forecast(belief, step)
        shortlists.update_step(step, levels, np.zeros_like(levels), evidence[:, step])
        belief = timeline.advance(belief, step, evidence[:, step : step + 1], ranked_count)


def multipass(shortlists: Shortlists, passes: int, progress: Callable[[float], None]) -> int:
    """Learn from every step and rank again until little changes. Return the number of passes."""
    evidence = static(shortlists)
    for done in range(1, passes + 1):
        mean, variance = shortlists.timeline.smooth(evidence, shortlists.timed_counts)
        # Look-alike venues would otherwise both claim, and then both give up, the same check-ins.
        mean = mean ** (1 - _DAMPING) * evidence[..., ASSUMED_LEVEL] ** _DAMPING
        moved = shortlists.update_all(mean, variance, evidence)
        progress(done / passes)
        if moved < _CONVERGED_SHARE * len(shortlists.venue):
            return done
    return passes


@kernel
def _apply_bayes(
    venue: Ints,
    score: Floats,
    is_timed: Bools,
    probability: Floats,
    level: Floats,
    self_influence: Floats,
) -> tuple[Floats, Floats, float]:
    """Apply Bayes' rule to each shortlist, and sum the probabilities and their squares by venue.

    A check-in with probability 1 raises its venue's level by about `self_influence`. Taking that
    back keeps a check-in from being evidence for its own guess. A check-in costs two passes over
    its shortlist.
    """
    sums, weights, moved = np.zeros((len(level), 2)), np.zeros(venue.shape[1]), 0.0
    totals = np.zeros(len(venue))
    for row in range(len(venue)):
        total = 0.0
        for slot, candidate in enumerate(venue[row]):
            self_evidence = is_timed[row] * probability[row, slot] * self_influence[candidate]
            weights[slot] = score[row, slot] * max(
                level[candidate] - self_evidence, level[candidate] / 4
            )
            total += weights[slot]
        totals[row] = total
        for slot, candidate in enumerate(venue[row]):
            moved += abs(weights[slot] / total - probability[row, slot]) / 2
            probability[row, slot] = weights[slot] / total
            # The evidence is stated at `level`, so it keeps the check-in's own part.
            full_weight = score[row, slot] * level[candidate]
            share = is_timed[row] * full_weight / (full_weight + max(total - weights[slot], 0.0))
            sums[candidate, 0] += share
            sums[candidate, 1] += share * share
    return sums, totals, moved
