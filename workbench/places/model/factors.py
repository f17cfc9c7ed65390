"""The factors of naive Bayes score a check-in's candidate venues, and the best are shortlisted."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from workbench.arrays import Floats, Ints
from workbench.jit import kernel
from workbench.places.model.fixes import Fixes
from workbench.places.model.habits import HOURS, WEEKDAYS, Bins, Habit
from workbench.places.model.histogram import Pairs
from workbench.places.model.popularity import Popularity
from workbench.places.model.position import PositionFactor
from workbench.workers import in_threads, slices

FACTORS = ("position", "hour", "weekday", "accuracy", "popularity")
"""These are the names of the factors whose product is a venue's score."""
SHORTLIST_SIZE = 16
_ACCURACY_BINS = 24
_COVERAGE_CHECKINS = 16  # per venue
_CHUNK_CHECKINS = 4096


class Shortlist(NamedTuple):
    """The arrays have a row per check-in, and the first two a column per venue, best first."""

    venue: Ints
    score: Floats
    """A score is given as a share of the best one, and is 0 in a slot that stayed empty."""
    best_score: Floats
    left_out: Floats
    """This is the sum of the scores of the other candidates, as a share of the best one."""


@dataclass(frozen=True)
class Factors:
    """This holds the five fitted factors."""

    position: PositionFactor
    hour: Habit
    weekday: Habit
    accuracy: Habit
    popularity: Popularity
    coverage: Floats
    """This is the share of each venue's probability that falls within shortlists.

    Among crowded neighbours a quiet venue often misses the shortlist. Unless that is allowed for,
    it seems to have lost its visitors.
    """

    @classmethod
    def fit(cls, fixes: Fixes, venue: Ints, position: PositionFactor | None = None) -> Self:
        """Fit every factor, or all but the given `position`.

        The rows must be in `Fixes.order_by(venue)`, and every venue must have at least one.
        """
        venue_count = int(venue[-1]) + 1
        accuracy_bins = Bins.from_quantiles(fixes.accuracy_m, _ACCURACY_BINS)
        factors = cls(
            hour=Habit.fit(HOURS, fixes.local_time_s, venue, venue_count),
            weekday=Habit.fit(WEEKDAYS, fixes.local_time_s, venue, venue_count),
            accuracy=Habit.fit(accuracy_bins, fixes.accuracy_m, venue, venue_count),
            popularity=Popularity.fit(fixes.time_s, venue),
            position=position or PositionFactor.fit(fixes, venue),
            coverage=np.ones(venue_count),
        )
        return factors.with_coverage(fixes)

    def with_coverage(self, fixes: Fixes) -> Self:
        """Return these factors with the `coverage` that a sample of the training fixes shows."""
        sample = fixes[:: max(1, len(fixes) // (len(self.coverage) * _COVERAGE_CHECKINS))]
        return replace(self, coverage=self._measure_coverage(sample))

    def evaluate(self, fixes: Fixes, pairs: Pairs) -> dict[str, Floats]:
        """Return each factor's value for each pair.

        Popularity is the venue's mean here. The ranking modes add how it changes over time.
        """
        return {
            "position": self.position.density(fixes, pairs),
            "hour": self.hour.lift(fixes.local_time_s, pairs.row, pairs.venue),
            "weekday": self.weekday.lift(fixes.local_time_s, pairs.row, pairs.venue),
            "accuracy": self.accuracy.lift(fixes.accuracy_m, pairs.row, pairs.venue),
            "popularity": self.popularity.rates[pairs.venue],
        }

    def score(self, fixes: Fixes, pairs: Pairs, using: Collection[str] = FACTORS) -> Floats:
        """Return each pair's product of the factors named in `using`."""
        factors = self.evaluate(fixes, pairs)
        return math.prod((factors[name] for name in using), start=np.ones(len(pairs.row)))

    def shortlist(
        self, fixes: Fixes, using: Collection[str] = FACTORS, size: int = SHORTLIST_SIZE
    ) -> Shortlist:
        """Return each check-in's best venues and their scores.

        A check-in with no position gets the busiest venues.
        """
        rates = self.popularity.rates
        busiest = np.argsort(-rates, kind="stable")[:size]
        venue = np.tile(busiest.astype(np.int32), (len(fixes), 1))
        best_rate = rates[busiest[0]]
        score = np.tile((rates[busiest] / best_rate).astype(np.float32), (len(fixes), 1))
        best_score = np.full(len(fixes), best_rate, np.float32)
        left_out = np.full(len(fixes), np.delete(rates, busiest).sum() / best_rate, np.float32)

        located = np.flatnonzero(fixes.is_located)
        order = located[self.position.spatial_order(fixes.xy[located])]

        # Candidates outnumber check-ins fifty to one, so they exist for one chunk at a time.
        def shortlist_chunk(chunk: slice) -> None:
            rows = order[chunk]
            pairs = self.position.candidates(fixes.xy[rows])
            scores = self.score(fixes[rows], pairs, using)
            kept = _keep_best(pairs.row, pairs.venue, scores, len(busiest))
            venue[rows], score[rows], best_score[rows], left_out[rows] = kept

        in_threads(shortlist_chunk, slices(len(order), _CHUNK_CHECKINS))
        return Shortlist(venue, score, best_score, left_out)  # type: ignore[arg-type]

    def _measure_coverage(self, fixes: Fixes) -> Floats:
        within, whole = np.full((2, len(self.coverage)), 0.1)
        for rows in slices(len(fixes), 16 * _CHUNK_CHECKINS):
            venue, score, _, _ = self.shortlist(fixes[rows], size=6 * SHORTLIST_SIZE)
            for total, size in ((within, SHORTLIST_SIZE), (whole, None)):
                probability = score[:, :size] / score[:, :size].sum(axis=1, keepdims=True)
                total += np.bincount(venue[:, :size].ravel(), probability.ravel(), len(total))
        return np.asarray(within / whole)


@kernel
def _keep_best(
    row: Ints, venue: Ints, score: Floats, size: int
) -> tuple[Ints, Floats, Floats, Floats]:
    """Return the arrays of a `Shortlist` of each row's `size` best venues.

    Each pair is inserted into its row's sorted list, and slots that stay empty score 0. Most pairs
    lose to the last in the list and cost one comparison. The others cost at most `size` steps.
    """
    venues, scores = np.zeros((row[-1] + 1, size), np.int64), np.zeros((row[-1] + 1, size))
    best, left_out = np.zeros(len(scores)), np.zeros(len(scores))
    for pair, fix in enumerate(row):
        slot = size - 1
        left_out[fix] += min(score[pair], scores[fix, slot])
        if score[pair] > scores[fix, slot]:
            while slot and score[pair] > scores[fix, slot - 1]:
                venues[fix, slot], scores[fix, slot] = venues[fix, slot - 1], scores[fix, slot - 1]
                slot -= 1
            venues[fix, slot], scores[fix, slot] = venue[pair], score[pair]
    for fix in range(len(scores)):
        best[fix] = scores[fix, 0]
        left_out[fix] /= best[fix]
        for slot in range(size):
            scores[fix, slot] /= best[fix]
    return venues, scores, best, left_out
