"""The factors of naive Bayes, and narrowing a check-in's candidates down to a shortlist."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from workbench.arrays import Floats, Ints
from workbench.jit import kernel
from workbench.places.fixes import Fixes
from workbench.places.habits import HOURS, WEEKDAYS, Bins, Habit
from workbench.places.histogram import Pairs
from workbench.places.popularity import Popularity
from workbench.places.space import Space
from workbench.workers import in_threads, slices

FACTORS = ("position", "hour", "weekday", "accuracy", "popularity")
SHORTLIST = 16
_ACCURACY_BINS = 24
_COVERAGE_CHECKINS = 16  # per venue
_TILE_CHECKINS = 4096


@dataclass(frozen=True)
class Factors:
    space: Space
    hour: Habit
    weekday: Habit
    accuracy: Habit
    popularity: Popularity
    coverage: Floats
    """By venue, its probability within shortlists over its whole probability.

    Among crowded neighbours a quiet venue often misses the shortlist. Unless that is allowed for,
    it seems to have lost its visitors.
    """

    @classmethod
    def fit(cls, fixes: Fixes, venue: Ints) -> Self:
        """The rows must be in `Fixes.order_by(venue)`, and every venue must have one."""
        venues = int(venue[-1]) + 1
        devices = Bins.of_equal_shares(fixes.accuracy_m, _ACCURACY_BINS)
        factors = cls(
            hour=Habit.fit(HOURS, fixes.clock_s, venue, venues),
            weekday=Habit.fit(WEEKDAYS, fixes.clock_s, venue, venues),
            accuracy=Habit.fit(devices, fixes.accuracy_m, venue, venues),
            popularity=Popularity.fit(fixes.time_s, venue),
            space=Space.fit(fixes, venue),
            coverage=np.ones(venues),
        )
        sample = fixes[:: max(1, len(fixes) // (venues * _COVERAGE_CHECKINS))]
        return replace(factors, coverage=factors._measure_coverage(sample))

    def of(self, fixes: Fixes, pairs: Pairs) -> dict[str, Floats]:
        """Each factor for each pair. Popularity is the venue's mean: the modes add its course."""
        return {
            "position": self.space.density(fixes, pairs),
            "hour": self.hour.lift(fixes.clock_s, pairs.row, pairs.venue),
            "weekday": self.weekday.lift(fixes.clock_s, pairs.row, pairs.venue),
            "accuracy": self.accuracy.lift(fixes.accuracy_m, pairs.row, pairs.venue),
            "popularity": self.popularity.rates[pairs.venue],
        }

    def score(self, fixes: Fixes, pairs: Pairs, using: Collection[str] = FACTORS) -> Floats:
        """The product of the factors in use."""
        factors = self.of(fixes, pairs)
        return math.prod((factors[name] for name in using), start=np.ones(len(pairs.row)))

    def shortlist(
        self, fixes: Fixes, using: Collection[str] = FACTORS, size: int = SHORTLIST
    ) -> tuple[Ints, Floats]:
        """Each check-in's best venues and their scores. One with no position gets the busiest."""
        rates = self.popularity.rates
        busiest = np.argsort(-rates, kind="stable")[:size]
        venue = np.tile(busiest.astype(np.int32), (len(fixes), 1))
        score = np.tile(rates[busiest].astype(np.float32), (len(fixes), 1))

        located = np.flatnonzero(fixes.is_located)
        order = located[self.space.order(fixes.xy[located])]

        # Candidates outnumber check-ins fifty to one, so they exist for one tile at a time.
        def narrow(tile: slice) -> None:
            rows = order[tile]
            pairs = self.space.candidates(fixes.xy[rows])
            scores = self.score(fixes[rows], pairs, using)
            venue[rows], score[rows] = _keep_best(pairs.row, pairs.venue, scores, len(busiest))

        in_threads(narrow, slices(len(order), _TILE_CHECKINS))
        return venue, score  # type: ignore[return-value]

    def _measure_coverage(self, fixes: Fixes) -> Floats:
        within, whole = np.full((2, len(self.coverage)), 0.1)
        for rows in slices(len(fixes), 16 * _TILE_CHECKINS):
            venue, score = self.shortlist(fixes[rows], size=6 * SHORTLIST)
            for total, size in ((within, SHORTLIST), (whole, None)):
                probability = score[:, :size] / score[:, :size].sum(axis=1, keepdims=True)
                total += np.bincount(venue[:, :size].ravel(), probability.ravel(), len(total))
        return np.asarray(within / whole)


@kernel
def _keep_best(row: Ints, venue: Ints, score: Floats, size: int) -> tuple[Ints, Floats]:
    """Insert each pair into its row's sorted list. Places that stay empty score 0; the best, 1."""
    venues, scores = np.zeros((row[-1] + 1, size), np.int64), np.zeros((row[-1] + 1, size))
    for pair, at in enumerate(row):
        place = size - 1
        if score[pair] > scores[at, place]:
            while place and score[pair] > scores[at, place - 1]:
                venues[at, place], scores[at, place] = venues[at, place - 1], scores[at, place - 1]
                place -= 1
            venues[at, place], scores[at, place] = venue[pair], score[pair]
    for at in range(len(scores)):
        for place in range(size - 1, -1, -1):
            scores[at, place] /= scores[at, 0]
    return venues, scores
