"""When a venue is visited, and with which devices: a smoothed histogram for each venue."""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np

from workbench.arrays import Floats, Ints
from workbench.places.fixes import DAY_S, WEEK_S

_BANDWIDTHS_BINS = (0.2, 0.5, 0.7, 1, 1.4, 2, 2.8, 4, 6)
_PRIOR_CHECKINS = (0.5, 1.5, 4, 10, 25, 60, 150, 500, 5000)
_SAMPLE_VENUES = 300
_A_MONDAY_S = 4 * DAY_S


@dataclass(frozen=True)
class Bins:
    """Ranges of a value, and one more bin, the last, for values that are unknown."""

    edges: Floats
    period: float = 0
    """After which the values come round again, if they do."""

    @classmethod
    def of_cycle(cls, period_s: float, count: int) -> Self:
        return cls(np.arange(1, count) * period_s / count, period_s)

    @classmethod
    def of_equal_shares(cls, values: Floats, count: int) -> Self:
        known = values[~np.isnan(values)]
        shares = np.arange(1, count) / count
        return cls(np.unique(np.quantile(known, shares, method="lower")) if len(known) else known)

    @property
    def count(self) -> int:
        """Without the bin of unknown values."""
        return len(self.edges) + 1

    def of(self, values: Floats) -> Ints:
        within = (values - _A_MONDAY_S) % self.period if self.period else values
        return np.where(np.isnan(values), self.count, np.searchsorted(self.edges, within, "right"))

    def apart(self) -> Ints:
        """The distance between each two bins."""
        steps: Ints = np.abs(np.subtract.outer(np.arange(self.count), np.arange(self.count)))
        return np.minimum(steps, self.count - steps) if self.period else steps


HOURS = Bins.of_cycle(DAY_S, 72)
WEEKDAYS = Bins.of_cycle(WEEK_S, 7)


@dataclass(frozen=True)
class Habit:
    bins: Bins
    pooled: Floats
    """Each bin's share of all check-ins."""
    lifts: Floats
    """By venue and bin, the venue's share over the pooled one: never 0, and 1 for the unknown."""

    @classmethod
    def fit(cls, bins: Bins, values: Floats, venue: Ints, venues: int) -> Self:
        """Smooth venues of about the same size alike, since fewer check-ins need more of it."""
        width = bins.count + 1
        counts = np.bincount(venue * width + bins.of(values), minlength=venues * width)
        counts = counts.reshape(venues, width)[:, :-1]
        pooled = (counts.sum(axis=0) + 1) / (counts.sum() + bins.count)
        spreads = [_spread(bins, pooled, bandwidth) for bandwidth in _BANDWIDTHS_BINS]
        lifts = np.ones((venues, width), np.float32)
        size = np.log2(np.maximum(counts.sum(axis=1), 2)).astype(int)
        for alike in (size == octave for octave in np.unique(size)):
            own = counts[alike].astype(float)
            spread, prior = _best_smoothing(own[:_SAMPLE_VENUES], pooled, spreads)
            total = own.sum(axis=1, keepdims=True)
            lifts[alike, :-1] = (own @ spread / pooled + prior) / (total + prior)
        return cls(bins, pooled, lifts)  # type: ignore[arg-type]

    def lift(self, values: Floats, row: Ints, venue: Ints) -> Floats:
        """For each pair of a row of `values` and a venue."""
        lifts: Floats = self.lifts.take(venue * self.lifts.shape[1] + self.bins.of(values)[row])
        return lifts

    def shares(self, venue: int) -> Floats:
        shares: Floats = self.lifts[venue, :-1] * self.pooled
        return shares


def _spread(bins: Bins, pooled: Floats, bandwidth_bins: float) -> Floats:
    """How a check-in in each bin is shared among the bins. Sharp features of `pooled` survive."""
    weights = np.exp(-0.5 * (bins.apart() / bandwidth_bins) ** 2) * pooled
    spread: Floats = weights / weights.sum(axis=1, keepdims=True)
    return spread


def _best_smoothing(counts: Floats, pooled: Floats, spreads: list[Floats]) -> tuple[Floats, float]:
    """The spread, and the weight of `pooled`, that best predict each check-in from the others."""
    venue, bin_ = np.nonzero(counts)
    weight, others = counts[venue, bin_], counts.sum(axis=1)[venue] - 1
    if not others.any():
        return spreads[-1], _PRIOR_CHECKINS[-1]
    support = [(counts @ spread - spread.diagonal())[venue, bin_] for spread in spreads]

    def likelihood(choice: tuple[int, float]) -> float:
        n, prior = choice
        return float(
            (weight * np.log((support[n] + prior * pooled[bin_]) / (others + prior))).sum()
        )

    n, prior = max(product(range(len(spreads)), _PRIOR_CHECKINS), key=likelihood)
    return spreads[n], prior
