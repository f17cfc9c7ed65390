"""The position factor is P(x, y | venue, accuracy)."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from scipy.spatial import KDTree

from workbench.arrays import Floats, Ints
from workbench.places.model import mixtures, scatter
from workbench.places.model.fixes import Fixes
from workbench.places.model.habits import Bins
from workbench.places.model.histogram import Histogram, Pairs, cell_keys
from workbench.workers import in_threads, slices

_ACCURACY_BINS = 10
_SAMPLE_CHECKINS, _SAMPLE_VENUES = 100_000, 100
_SCATTER_ROUNDS = 2
_FINEST_M, _UNKNOWN_SPREAD_M = 1.0, 15.0
_HISTOGRAM_SHARES = np.array([0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 0.9])


@dataclass(frozen=True)
class PositionFactor:
    """The factor blends each venue's mixture of spots with its smoothed histogram."""

    spread_m: Floats
    """Every bandwidth derives from this spread of a typical venue, along x and along y."""
    accuracy_bins: Bins
    scatter_weights: Floats
    """These weigh the Gaussians in `scatter.py`."""
    spots: Floats
    offsets: Ints
    """Venue i has the spots `spots[offsets[i]:offsets[i + 1]]`."""
    counts: Ints
    """This is each venue's number of training check-ins."""
    histogram: Histogram
    histogram_share: float = 0

    nearest_spots: ClassVar[int] = 32
    """The venues of this many spots are candidates for a fix, however far away they are."""
    left_out_factor: ClassVar[float] = 3
    """In a crowd, many venues whose strays reach a fix are not even candidates for it.

    So those that miss its shortlist count this many times. Held-out check-ins call for 2 to 4.
    """

    @classmethod
    def fit(cls, fixes: Fixes, venue: Ints) -> Self:
        """Fit every venue, after learning what venues share from a sample of them.

        The rows must be in `Fixes.order_by(venue)`.
        """
        rows, sample_venue = _sample(venue)
        sample, is_held_out = fixes[rows], np.diff(sample_venue, prepend=-1) == 0
        is_held_out &= np.arange(len(rows)) % 5 == 0
        spread_m = estimate_spread_m(sample.xy, sample_venue)
        accuracy_bins = Bins.from_quantiles(sample.accuracy_m, _ACCURACY_BINS)
        scatter_weights = scatter.initial_weights(accuracy_bins.count + 1)
        train, train_venue = sample[~is_held_out], sample_venue[~is_held_out]
        for _ in range(_SCATTER_ROUNDS):
            trial = cls._fit_venues(train, train_venue, spread_m, accuracy_bins, scatter_weights)
            # Fixes that a spot was fitted to would make its scatter look too tight.
            scatter_weights = trial._refit_scatter(sample[is_held_out], sample_venue[is_held_out])
        share = replace(trial, scatter_weights=scatter_weights)._best_histogram_share(
            sample[is_held_out], sample_venue[is_held_out]
        )
        fitted = cls._fit_venues(fixes, venue, spread_m, accuracy_bins, scatter_weights)
        return replace(fitted, histogram_share=share)

    def refit(self, fixes: Fixes, venue: Ints) -> Self:
        """Fit the venues of other rows, and keep what all venues share."""
        shared = self.spread_m, self.accuracy_bins, self.scatter_weights
        fitted = self._fit_venues(fixes, venue, *shared)
        return replace(fitted, histogram_share=self.histogram_share)

    def spatial_order(self, xy: Floats) -> Ints:
        """Return an order in which consecutive rows lie close together, and are quick to pair."""
        return np.argsort(cell_keys(xy, self.histogram.cell_m))

    def candidates(self, xy: Floats) -> Pairs:
        """Pair each row with the venues seen around its cell, and those of the nearest spots."""
        starts, centres = self.histogram.cells(xy)
        ranks = np.arange(min(self.nearest_spots, len(self.spots))) + 1
        nearest = self._tree.query(centres / self.spread_m, ranks)[1]
        return self.histogram.pairs(xy, starts, self.spot_venues[nearest], len(self.counts))

    def pair_with(self, xy: Floats, venue: Ints) -> Pairs:
        """Pair each row with its one given venue, however far away that is."""
        one_row_runs, count_per_m2 = np.arange(len(xy) + 1), np.zeros(len(xy))
        for rows in slices(len(xy), 4096):
            given, starts = venue[rows, None].astype(np.int64), one_row_runs[: len(xy[rows]) + 1]
            pairs = self.histogram.pairs(xy[rows], starts, given, len(self.counts))
            count_per_m2[rows] = pairs.count_per_m2[pairs.venue == venue[rows][pairs.row]]
        return Pairs(one_row_runs[:-1], venue.astype(np.int64), count_per_m2)

    def density(self, fixes: Fixes, pairs: Pairs) -> Floats:
        """Return each pair's density per square metre, which is never 0."""
        mixture, histogram = self._densities(fixes, pairs)
        return (1 - self.histogram_share) * mixture + self.histogram_share * histogram

    def mixture_density(self, fixes: Fixes, pairs: Pairs) -> Floats:
        """Return each pair's density by the spots alone."""
        accuracy_bin = self.accuracy_bins.index_of(fixes.accuracy_m)
        return mixtures.densities(
            fixes.xy, accuracy_bin, pairs.row, pairs.venue, *self._mixture_arrays
        )

    def main_spots(self) -> Floats:
        """Return each venue's spot with the largest share."""
        by_share = np.lexsort((-self.spots[:, mixtures.SHARE], self.spot_venues))
        return self.spots[by_share[self.offsets[:-1]]]

    @cached_property
    def spot_venues(self) -> Ints:
        """Return the venue of each spot."""
        return np.repeat(np.arange(len(self.counts)), np.diff(self.offsets))

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.spots[:, mixtures.CENTRE : mixtures.SPREAD] / self.spread_m)

    @cached_property
    def _mixture_arrays(self) -> tuple[Floats, Ints, Floats]:
        return self.spots, self.offsets, scatter.tabulate(self.scatter_weights)

    def _densities(self, fixes: Fixes, pairs: Pairs) -> tuple[Floats, Floats]:
        """Return each pair's density by the mixture, and by the histogram."""
        return self.mixture_density(fixes, pairs), pairs.count_per_m2 / self.counts[pairs.venue]

    @classmethod
    def _fit_venues(
        cls,
        fixes: Fixes,
        venue: Ints,
        spread_m: Floats,
        accuracy_bins: Bins,
        scatter_weights: Floats,
    ) -> Self:
        counts, table = np.bincount(venue), scatter.tabulate(scatter_weights)
        starts = np.append(0, np.cumsum(counts))
        accuracy_bin = accuracy_bins.index_of(fixes.accuracy_m)

        def fit(venues: slice) -> tuple[Floats, Ints]:
            offsets = starts[venues.start : venues.stop + 1]
            return mixtures.fit_spots(fixes.xy, accuracy_bin, offsets, table, spread_m)

        spots, sizes = zip(*in_threads(fit, slices(len(counts), 32)), strict=True)
        offsets = np.append(0, np.cumsum(np.concatenate(sizes)))
        # Scott's rule. A cell, smoothed by the spline, has a deviation of its side over root 3.
        cell_m = np.maximum(spread_m * np.median(counts) ** (-1 / 6) * np.sqrt(3), _FINEST_M)
        histogram = Histogram.fit(fixes.xy, venue, cell_m)
        return cls(
            spread_m,
            accuracy_bins,
            scatter_weights,
            np.concatenate(spots),
            offsets,
            counts,
            histogram,
        )

    def _refit_scatter(self, fixes: Fixes, venue: Ints) -> Floats:
        counts = mixtures.count_in_bins(
            fixes.xy, self.accuracy_bins.index_of(fixes.accuracy_m), venue, *self._mixture_arrays
        )
        return scatter.refit_weights(self.scatter_weights, counts)

    def _best_histogram_share(self, fixes: Fixes, venue: Ints) -> float:
        """Choose the histogram's share of the blend under which held-out fixes are likeliest."""
        mixture, histogram = self._densities(fixes, self.pair_with(fixes.xy, venue))
        blends = mixture + np.outer(_HISTOGRAM_SHARES, histogram - mixture)
        return float(_HISTOGRAM_SHARES[np.log(blends).sum(axis=1).argmax()])


def _sample(venue: Ints) -> tuple[Ints, Ints]:
    """Pick at most every other venue, if there are enough. Return their rows and new numbers."""
    stride = min(max(len(venue) // _SAMPLE_CHECKINS + 1, 2), venue[-1] // _SAMPLE_VENUES + 1)
    rows = np.flatnonzero(venue % stride == 0)
    return rows, venue[rows] // stride


def estimate_spread_m(xy: Floats, venue: Ints) -> Floats:
    """Estimate a typical venue's spread along x and along y.

    It uses the gaps between random pairs of one venue's fixes, so no centre has to be known.
    """
    gaps_m = np.abs(np.diff(xy, axis=0))[np.diff(venue) == 0]
    if not len(gaps_m):
        return np.full(2, _UNKNOWN_SPREAD_M)
    # The median gap between two draws of a Gaussian is 0.954 of its deviation.
    spread_m: Floats = np.maximum(np.median(gaps_m, axis=0) / 0.954, _FINEST_M)
    return spread_m
