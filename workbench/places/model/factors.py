"""The factors of naive Bayes score a check-in's candidate venues, and the best are shortlisted."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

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
    def fit(cls, fixes: Fixes, venue: Ints) -> Self:
        """Fit every factor.

        The rows must be in `Fixes.order_by(venue)`, and every venue must have at least one.
        """
        venue_count = int(venue[-1]) + 1
        accuracy_bins = Bins.from_quantiles(fixes.accuracy_m, _ACCURACY_BINS)
        factors = cls(
            hour=Habit.fit(HOURS, fixes.local_time_s, venue, venue_count),
            weekday=Habit.fit(WEEKDAYS, fixes.local_time_s, venue, venue_count),
            accuracy=Habit.fit(accuracy_bins, fixes.accuracy_m, venue, venue_count),
            popularity=Popularity.fit(fixes.time_s, venue),
            position=PositionFactor.fit(fixes, venue),
            coverage=np.ones(venue_count),
        )
        sample = fixes[:: max(1, len(fixes) // (venue_count * _COVERAGE_CHECKINS))]
        return replace(factors, coverage=factors._measure_coverage(sample))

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
    ) -> tuple[Ints, Floats]:
        """Return each check-in's best venues and their scores.

        A check-in with no position gets the busiest venues.
        """
        rates = self.popularity.rates
        busiest = np.argsort(-rates, kind="stable")[:size]
        venue = np.tile(busiest.astype(np.int32), (len(fixes), 1))
        score = np.tile(rates[busiest].astype(np.float32), (len(fixes), 1))

        located = np.flatnonzero(fixes.is_located)
        order = located[self.position.spatial_order(fixes.xy[located])]

        # Candidates outnumber check-ins fifty to one, so they exist for one chunk at a time.
        def shortlist_chunk(chunk: slice) -> None:
            rows = order[chunk]
            pairs = self.position.candidates(fixes.xy[rows])
            scores = self.score(fixes[rows], pairs, using)
            venue[rows], score[rows] = _keep_best(pairs.row, pairs.venue, scores, len(busiest))

        in_threads(shortlist_chunk, slices(len(order), _CHUNK_CHECKINS))
        return venue, score  # type: ignore[return-value]

    def _measure_coverage(self, fixes: Fixes) -> Floats:
        within, whole = np.full((2, len(self.coverage)), 0.1)
        for rows in slices(len(fixes), 16 * _CHUNK_CHECKINS):
            venue, score = self.shortlist(fixes[rows], size=6 * SHORTLIST_SIZE)
            for total, size in ((within, SHORTLIST_SIZE), (whole, None)):
                probability = score[:, :size] / score[:, :size].sum(axis=1, keepdims=True)
                total += np.bincount(venue[:, :size].ravel(), probability.ravel(), len(total))
        return np.asarray(within / whole)


@kernel
def _keep_best(row: Ints, venue: Ints, score: Floats, size: int) -> tuple[Ints, Floats]:
    """Return each row's `size` best venues, and their scores as shares of the best one's.

    Each pair is inserted into its row's sorted list, and slots that stay empty score 0. Most pairs
    lose to the last in the list and cost one comparison. The others cost at most `size` steps.
    """
    venues, scores = np.zeros((row[-1] + 1, size), np.int64), np.zeros((row[-1] + 1, size))
    for pair, fix in enumerate(row):
        slot = size - 1
        if score[pair] > scores[fix, slot]:
            while slot and score[pair] > scores[fix, slot - 1]:
                venues[fix, slot], scores[fix, slot] = venues[fix, slot - 1], scores[fix, slot - 1]
                slot -= 1
            venues[fix, slot], scores[fix, slot] = venue[pair], score[pair]
    for fix in range(len(scores)):
        for slot in range(size - 1, -1, -1):
            scores[fix, slot] /= scores[fix, 0]
    return venues, scores
