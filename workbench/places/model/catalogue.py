"""A catalogue model also proposes the venues that have few check-ins, or none.

It starts from a model that was fitted on check-ins alone, and blends each venue's factors with
what the catalogue says: the position with the venue's pin and shape, and the habits and the
popularity with those of its category. The more check-ins a venue has, the less that counts.
"""

from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from workbench import geo
from workbench.arrays import Floats, Ints
from workbench.errors import WorkbenchError
from workbench.places.model.factors import Factors
from workbench.places.model.fixes import Fixes
from workbench.places.model.habits import Habit
from workbench.places.model.histogram import Pairs
from workbench.places.model.mixtures import SHARE
from workbench.places.model.place_model import PlaceModel
from workbench.places.model.popularity import Popularity
from workbench.places.model.position import PositionFactor
from workbench.places.model.prior_spots import prior_spots

# The catalogue counts for as much as this many of the venue's own check-ins.
_PIN_CHECKINS = 4
_CATEGORY_CHECKINS = 10

_FEW_CHECKINS = 3
_MEAN_PER_TYPICAL = 2  # counts are skewed, so their mean is about twice their geometric mean
_PRIOR_VENUES = 2  # a category starts from this many venues that are like all the others


@dataclass(frozen=True)
class CatalogueModel(PlaceModel):
    """This model ranks every venue that has a check-in, a pin or a label. It is never saved."""

    @classmethod
    def from_catalogue(
        cls, venues: pd.DataFrame, checkins: pd.DataFrame, timezone: str | None
    ) -> Self:
        """Fit the model on a catalogue and its venues' check-ins, of which there may be none.

        `venues` is indexed by sorted id. It has the pin's `lat` and `lon`, the `category`, and the
        shapes `label` and `building`, any of which may be missing.
        """
        label_lat, label_lon = geo.centres(venues.label.to_numpy(object))
        pins = venues[["lat", "lon"]].fillna(
            pd.DataFrame({"lat": label_lat, "lon": label_lon}, venues.index)
        )
        venues = venues[pins.lat.notna() | venues.index.isin(checkins.venue_id.unique())]
        if venues.empty:
            raise WorkbenchError("No venue has a check-in, a pin or a label to be found by.")
        # A model needs one row to take its defaults from. That row's venue gets no weight for it.
        rows = checkins if len(checkins) else pins.dropna().head(1).reset_index(names="venue_id")
        # The pins have no venue here, so all they do is make the model's plane reach them.
        start = PlaceModel.fit(pd.concat([rows, pins], ignore_index=True), timezone=timezone)
        assert start.projection is not None

        fixes, venue = start.to_fixes(checkins), venues.index.get_indexer(checkins.venue_id)
        order = fixes.order_by(venue)
        fixes, venue = fixes[order], venue[order]
        counts = np.bincount(venue, minlength=len(venues))
        blend = _Blend(
            venues.index.get_indexer(start.venue_ids),
            counts,
            pd.factorize(venues.category.str.casefold(), use_na_sentinel=False)[0],
        )
        fitted = start.factors
        spots = prior_spots(venues, start.projection, fitted.position, fixes, venue)
        factors = Factors(
            position=blend.position(fitted.position, *spots),
            hour=blend.habit(fitted.hour),
            weekday=blend.habit(fitted.weekday),
            accuracy=blend.habit(fitted.accuracy),
            popularity=blend.popularity(fitted.popularity),
            coverage=np.ones(len(venues)),
        ).with_coverage(fixes)
        return cls(venues.index, start.projection, start.timezone, factors)


@dataclass(frozen=True)
class _BlendedPosition(PositionFactor):
    """The shares of these spots are final, and each venue's histogram has a weight of its own."""

    checkin_weights: Floats = field(kw_only=True)
    """One check-in in a venue's histogram has this share of the venue's density."""

    nearest_spots: ClassVar[int] = 160  # a pin and a shape add up to seven spots to a venue
    left_out_factor: ClassVar[float] = 1  # with that many spots, few venues are no candidates

    def density(self, fixes: Fixes, pairs: Pairs) -> Floats:
        histogram = pairs.count_per_m2 * self.checkin_weights[pairs.venue]
        return self.mixture_density(fixes, pairs) + histogram


@dataclass(frozen=True)
class _BlendedPopularity(Popularity):
    """These `rates` are partly guessed, so the training check-ins are not held against them.

    Otherwise a venue that has none would be taken for one that has closed.
    """

    counted_rates: Floats

    @property
    def trained_rates(self) -> Floats:
        return self.counted_rates


@dataclass(frozen=True)
class _Blend:
    """A blend turns a factor of the venues with check-ins into one of the whole catalogue."""

    fitted: Ints
    """Each venue of the fitted factors has this number in the catalogue."""
    counts: Ints
    """This is the number of check-ins of each of the catalogue's venues."""
    category: Ints

    def position(self, factor: PositionFactor, spots: Floats, spot_venue: Ints) -> PositionFactor:
        """Add the `spots` that the pins and shapes gave to those that the check-ins did."""
        has_prior = np.bincount(spot_venue, minlength=len(self.counts)) > 0
        total = self.counts + _PIN_CHECKINS * has_prior
        learned_share = self.counts / total
        learned_venue = self.fitted[factor.spot_venues]
        weights = np.append(
            learned_share[learned_venue] * (1 - factor.histogram_share),
            1 - learned_share[spot_venue],
        )
        spots, spot_venue = np.vstack([factor.spots, spots]), np.append(learned_venue, spot_venue)
        spots[:, SHARE] *= weights
        order = np.argsort(spot_venue, kind="stable")
        checkin_venues = self.fitted.astype(np.int32)[factor.histogram.checkin_venues]
        return _BlendedPosition(
            factor.spread_m,
            factor.accuracy_bins,
            factor.scatter_weights,
            spots[order],
            np.searchsorted(spot_venue[order], np.arange(len(self.counts) + 1)),
            self.counts,
            replace(factor.histogram, checkin_venues=checkin_venues),  # type: ignore[arg-type]
            checkin_weights=factor.histogram_share * (self.counts > 0) / total,
        )

    def habit(self, habit: Habit) -> Habit:
        """Mix each venue's habit with the mean habit of its category.

        A new venue's first check-ins may all be from one afternoon, which must not rule out others.
        """
        lifts = np.ones((len(self.counts), habit.lifts.shape[1]), np.float32)
        lifts[self.fitted] = habit.lifts
        learned_share = self.counts / (self.counts + _CATEGORY_CHECKINS)
        sums = pd.DataFrame(lifts * learned_share[:, None]).groupby(self.category).sum()
        venues = np.bincount(self.category, learned_share)[:, None]
        of_category = (sums.to_numpy() + _PRIOR_VENUES) / (venues + _PRIOR_VENUES)
        lifts += (1 - learned_share[:, None]) * (of_category[self.category] - lifts)
        return replace(habit, lifts=lifts)  # type: ignore[arg-type]

    def popularity(self, popularity: Popularity) -> Popularity:
        """Give every venue some of the check-ins that one of its category can expect.

        Where all the others have plenty, a venue without check-ins is new and may be as busy as
        any. Where many have only a few, it is more likely one more quiet venue. A few
        check-ins show that a venue is quiet only if it has had the time to gather more.
        """
        is_visited = self.counts > 0
        log_counts, category = np.log(self.counts[is_visited]), self.category[is_visited]
        overall = log_counts.mean() if is_visited.any() else 0
        sums, venues = (
            np.bincount(category, values, self.category.max() + 1) for values in (log_counts, None)
        )
        typical = np.exp((sums + _PRIOR_VENUES * overall) / (venues + _PRIOR_VENUES))
        busy_share = (np.sum(self.counts > _FEW_CHECKINS) + 1) / (is_visited.sum() + 1)
        counts = np.zeros((len(self.counts), len(popularity.steps)), np.int64)
        counts[self.fitted] = popularity.counts
        expected = busy_share * _MEAN_PER_TYPICAL * typical[self.category]
        added = expected / (1 + self.counts * _share_of_history(counts))
        return _BlendedPopularity(
            popularity.end_s,
            popularity.step_s,
            popularity.steps,
            counts,
            (self.counts + added) / (self.counts + added).sum(),
            popularity.dynamics,
            self.counts / max(self.counts.sum(), 1),
        )


def _share_of_history(counts: Ints) -> Floats:
    """Return the share of all check-ins that came with or after each venue's first time step.

    `counts` has a row per venue and a column per step. A venue without a time gets 1.
    """
    before_first = (counts.cumsum(axis=1) == 0) & counts.any(axis=1, keepdims=True)
    return np.asarray(1 - before_first @ counts.sum(axis=0) / max(counts.sum(), 1))
