"""P(x, y | venue, accuracy): each venue's mixture, blended with its smoothed histogram."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from workbench.arrays import Floats, Ints
from workbench.places import mixtures, scatter
from workbench.places.fixes import Fixes
from workbench.places.habits import Bins
from workbench.places.histogram import Histogram, Pairs, cell_keys
from workbench.workers import in_threads, slices

_GRADES = 10
_NEAREST_SPOTS = 32
_SAMPLE_CHECKINS, _SAMPLE_VENUES = 100_000, 100
_SCATTER_ROUNDS = 2
_FINEST_M, _UNKNOWN_SPREAD_M = 1.0, 15.0
_HISTOGRAM_SHARES = np.array([0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 0.9])


@dataclass(frozen=True)
class Space:
    typical_m: Floats
    """A typical venue's spread along x and along y, which every bandwidth derives from."""
    grades: Bins
    weights: Floats
    """Of the scatter's Gaussians."""
    spots: Floats
    offsets: Ints
    """Venue i owns `spots[offsets[i]:offsets[i + 1]]`."""
    counts: Ints
    histogram: Histogram
    histogram_share: float = 0

    @classmethod
    def fit(cls, fixes: Fixes, venue: Ints) -> Self:
        """The rows must be in `Fixes.order_by(venue)`. What venues share comes from a sample."""
        rows, sampled = _sample(venue)
        sample, is_held = fixes[rows], np.diff(sampled, prepend=-1) == 0
        is_held &= np.arange(len(rows)) % 5 == 0
        typical_m = typical_spread_m(sample.xy, sampled)
        grades = Bins.of_equal_shares(sample.accuracy_m, _GRADES)
        weights = scatter.first_weights(grades.count + 1)
        seen, owner = sample[~is_held], sampled[~is_held]
        for _ in range(_SCATTER_ROUNDS):
            trial = cls._fit_venues(seen, owner, typical_m, grades, weights)
            # Fixes that a spot was fitted to would make its scatter look too tight.
            weights = trial._refit_scatter(sample[is_held], sampled[is_held])
        share = replace(trial, weights=weights)._best_share(sample[is_held], sampled[is_held])
        space = cls._fit_venues(fixes, venue, typical_m, grades, weights)
        return replace(space, histogram_share=share)

    def order(self, xy: Floats) -> Ints:
        """An order of rows in which any run of them is a compact tile, and quick to pair."""
        return np.argsort(cell_keys(xy, self.histogram.cell_m))

    def candidates(self, xy: Floats) -> Pairs:
        """The venues that have a check-in beside each row's cell, or one of the nearest spots."""
        starts, middles = self.histogram.cells(xy)
        ranks = np.arange(min(_NEAREST_SPOTS, len(self.spots))) + 1
        nearest = self._tree.query(middles / self.typical_m, ranks)[1]
        return self.histogram.pairs(xy, starts, self._owners[nearest], len(self.counts))

    def pair_with(self, xy: Floats, venue: Ints) -> Pairs:
        """Each row with its one given venue, however far that is."""
        alone, nearby = np.arange(len(xy) + 1), np.zeros(len(xy))
        for rows in slices(len(xy), 4096):
            invited, starts = venue[rows, None].astype(np.int64), alone[: len(xy[rows]) + 1]
            pairs = self.histogram.pairs(xy[rows], starts, invited, len(self.counts))
            nearby[rows] = pairs.nearby[pairs.venue == venue[rows][pairs.row]]
        return Pairs(alone[:-1], venue.astype(np.int64), nearby)

    def density(self, fixes: Fixes, pairs: Pairs) -> Floats:
        """Per square metre, and never 0."""
        mixture, histogram = self._parts(fixes, pairs)
        return (1 - self.histogram_share) * mixture + self.histogram_share * histogram

    def main_spots(self) -> Floats:
        """Each venue's spot with the largest share."""
        by_share = np.lexsort((-self.spots[:, mixtures.SHARE], self._owners))
        return self.spots[by_share[self.offsets[:-1]]]

    @cached_property
    def _owners(self) -> Ints:
        return np.repeat(np.arange(len(self.counts)), np.diff(self.offsets))

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.spots[:, mixtures.CENTRE : mixtures.SPREAD] / self.typical_m)

    @cached_property
    def _mixtures(self) -> tuple[Floats, Ints, Floats]:
        return self.spots, self.offsets, scatter.tabulate(self.weights)

    def _parts(self, fixes: Fixes, pairs: Pairs) -> tuple[Floats, Floats]:
        grade = self.grades.of(fixes.accuracy_m)
        mixture = mixtures.densities(fixes.xy, grade, pairs.row, pairs.venue, *self._mixtures)
        return mixture, pairs.nearby / self.counts[pairs.venue]

    @classmethod
    def _fit_venues(
        cls, fixes: Fixes, venue: Ints, typical_m: Floats, grades: Bins, weights: Floats
    ) -> Self:
        counts, table = np.bincount(venue), scatter.tabulate(weights)
        starts, grade = np.append(0, np.cumsum(counts)), grades.of(fixes.accuracy_m)

        def fit(some: slice) -> tuple[Floats, Ints]:
            offsets = starts[some.start : some.stop + 1]
            return mixtures.fit_spots(fixes.xy, grade, offsets, table, typical_m)

        spots, sizes = zip(*in_threads(fit, slices(len(counts), 32)), strict=True)
        offsets = np.append(0, np.cumsum(np.concatenate(sizes)))
        # Scott's rule. A cell, smoothed by the spline, has a deviation of its side over root 3.
        cell_m = np.maximum(typical_m * np.median(counts) ** (-1 / 6) * np.sqrt(3), _FINEST_M)
        histogram = Histogram.fit(fixes.xy, venue, cell_m)
        return cls(typical_m, grades, weights, np.concatenate(spots), offsets, counts, histogram)

    def _refit_scatter(self, fixes: Fixes, venue: Ints) -> Floats:
        counts = mixtures.tally(fixes.xy, self.grades.of(fixes.accuracy_m), venue, *self._mixtures)
        return scatter.refit_weights(self.weights, counts)

    def _best_share(self, fixes: Fixes, venue: Ints) -> float:
        """The histogram's share of the blend under which unseen fixes are likeliest."""
        mixture, histogram = self._parts(fixes, self.pair_with(fixes.xy, venue))
        blends = mixture + np.outer(_HISTOGRAM_SHARES, histogram - mixture)
        return float(_HISTOGRAM_SHARES[np.log(blends).sum(axis=1).argmax()])


def _sample(venue: Ints) -> tuple[Ints, Ints]:
    """The rows of every other venue or fewer, if there are enough, and those venues renumbered."""
    stride = min(max(len(venue) // _SAMPLE_CHECKINS + 1, 2), venue[-1] // _SAMPLE_VENUES + 1)
    rows = np.flatnonzero(venue % stride == 0)
    return rows, venue[rows] // stride


def typical_spread_m(xy: Floats, venue: Ints) -> Floats:
    """From the gaps between random pairs of one venue's fixes, which need no centre to be known."""
    gaps_m = np.abs(np.diff(xy, axis=0))[np.diff(venue) == 0]
    if not len(gaps_m):
        return np.full(2, _UNKNOWN_SPREAD_M)
    # The median gap between two draws of a Gaussian is 0.954 of its deviation.
    spread_m: Floats = np.maximum(np.median(gaps_m, axis=0) / 0.954, _FINEST_M)
    return spread_m
