"""The hour, weekday and accuracy factors are each a smoothed histogram per venue."""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np

from workbench.arrays import Floats, Ints
from workbench.places.model.fixes import DAY_S, WEEK_S

_BANDWIDTHS_BINS = (0.2, 0.5, 0.7, 1, 1.4, 2, 2.8, 4, 6)
_PRIOR_CHECKINS = (0.5, 1.5, 4, 10, 25, 60, 150, 500, 5000)
_SAMPLE_VENUES = 300
_A_MONDAY_S = 4 * DAY_S


@dataclass(frozen=True)
class Bins:
    """Bins cut a value into ranges. One more bin, the last, takes the values that are unknown."""

    edges: Floats
    period: float = 0
    """The values repeat after this period, unless it is 0."""

    @classmethod
    def cyclic(cls, period_s: float, count: int) -> Self:
        """Cut a day or a week into equal bins. A week starts on Monday."""
        return cls(np.arange(1, count) * period_s / count, period_s)

    @classmethod
    def from_quantiles(cls, values: Floats, count: int) -> Self:
        """Make up to `count` bins that hold about equal shares of these values."""
        known = values[~np.isnan(values)]
        shares = np.arange(1, count) / count
        return cls(np.unique(np.quantile(known, shares, method="lower")) if len(known) else known)

    @property
    def count(self) -> int:
        """Count the bins, leaving out the one for unknown values."""
        return len(self.edges) + 1

    def index_of(self, values: Floats) -> Ints:
        """Return the bin of each value."""
        within = (values - _A_MONDAY_S) % self.period if self.period else values
        return np.where(np.isnan(values), self.count, np.searchsorted(self.edges, within, "right"))

    def distances(self) -> Ints:
        """Return the distance between every two bins, the shorter way round if they are cyclic."""
        steps: Ints = np.abs(np.subtract.outer(np.arange(self.count), np.arange(self.count)))
        return np.minimum(steps, self.count - steps) if self.period else steps


HOURS = Bins.cyclic(DAY_S, 72)
WEEKDAYS = Bins.cyclic(WEEK_S, 7)


@dataclass(frozen=True)
class Habit:
    """A habit says how each venue's check-ins are distributed over some bins."""

    bins: Bins
    pooled: Floats
    """This is each bin's share of the check-ins of all venues together."""
    lifts: Floats
    """A lift is a venue's share of a bin divided by the pooled share.

    There is a row per venue and a column per bin. No lift is 0, and that of an unknown value is 1.
    """

    @classmethod
    def fit(cls, bins: Bins, values: Floats, venue: Ints, venue_count: int) -> Self:
        """Count and smooth each venue's histogram.

        Venues with few check-ins need more smoothing, so it is chosen for each group of venues
        whose numbers of check-ins are within a factor of two.
        """
        width = bins.count + 1
        counts = np.bincount(venue * width + bins.index_of(values), minlength=venue_count * width)
        counts = counts.reshape(venue_count, width)[:, :-1]
        pooled = (counts.sum(axis=0) + 1) / (counts.sum() + bins.count)
        matrices = [_smoothing_matrix(bins, pooled, bandwidth) for bandwidth in _BANDWIDTHS_BINS]
        lifts = np.ones((venue_count, width), np.float32)
        size_group = np.log2(np.maximum(counts.sum(axis=1), 2)).astype(int)
        for in_group in (size_group == group for group in np.unique(size_group)):
            group_counts = counts[in_group].astype(float)
            matrix, prior = _best_smoothing(group_counts[:_SAMPLE_VENUES], pooled, matrices)
            total = group_counts.sum(axis=1, keepdims=True)
            lifts[in_group, :-1] = (group_counts @ matrix / pooled + prior) / (total + prior)
        return cls(bins, pooled, lifts)  # type: ignore[arg-type]

    def lift(self, values: Floats, row: Ints, venue: Ints) -> Floats:
        """Return the lift for each pair of a row of `values` and a venue."""
        lifts: Floats = self.lifts.take(
            venue * self.lifts.shape[1] + self.bins.index_of(values)[row]
        )
        return lifts

    def shares(self, venue: int) -> Floats:
        """Return each bin's smoothed share of one venue's check-ins."""
        shares: Floats = self.lifts[venue, :-1] * self.pooled
        return shares


def _smoothing_matrix(bins: Bins, pooled: Floats, bandwidth_bins: float) -> Floats:
    """Return how a check-in in each bin is shared among all the bins.

    The Gaussian weights are multiplied by `pooled`, so that its sharp features survive.
    """
    weights = np.exp(-0.5 * (bins.distances() / bandwidth_bins) ** 2) * pooled
    matrix: Floats = weights / weights.sum(axis=1, keepdims=True)
    return matrix


def _best_smoothing(counts: Floats, pooled: Floats, matrices: list[Floats]) -> tuple[Floats, float]:
    """Choose the matrix and the weight of `pooled` that best predict a check-in left out."""
    venue, bin_ = np.nonzero(counts)
    weight, others = counts[venue, bin_], counts.sum(axis=1)[venue] - 1
    if not others.any():
        return matrices[-1], _PRIOR_CHECKINS[-1]
    others_in_bin = [(counts @ matrix - matrix.diagonal())[venue, bin_] for matrix in matrices]

    def likelihood(choice: tuple[int, float]) -> float:
        index, prior = choice
        return float(
            (
                weight * np.log((others_in_bin[index] + prior * pooled[bin_]) / (others + prior))
            ).sum()
        )

    index, prior = max(product(range(len(matrices)), _PRIOR_CHECKINS), key=likelihood)
    return matrices[index], prior
