"""The place model can be fitted, used to rank, saved and loaded."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self, get_args

import numpy as np
import pandas as pd

from workbench.arrays import Floats, Ints
from workbench.errors import WorkbenchError
from workbench.places.model import few_people, none_of_them, ranking_modes, storage
from workbench.places.model.factors import FACTORS, SHORTLIST_SIZE, Factors
from workbench.places.model.fixes import Fixes
from workbench.places.model.preprocessing import Preprocessor, preprocess
from workbench.places.model.ranking_modes import Mode, Shortlists
from workbench.workers import in_threads, no_step_progress, slices

_ALWAYS_LISTED = 3
_LEAST_LISTED_PROBABILITY = 0.01


@dataclass(frozen=True)
class Ranking:
    """A ranking has a row per check-in and a column per rank.

    `venue` holds positions in the model's `venue_ids`, and -1 where there are too few venues.
    """

    venue: Ints
    probability: Floats
    """These assume that the check-in is at a venue of its shortlist."""
    density: Floats
    """This is the sum of all the candidates' scores for each check-in, per square metre."""
    shortlisted: Floats
    """The venues of the shortlist have this share of `density`."""
    passes: int = 1


@dataclass(frozen=True)
class PlaceModel(Preprocessor):
    """The place model ranks the venues that a check-in may be at.

    It is naive Bayes over position, hour, weekday, accuracy and popularity at the time. Make one
    with `PlaceModel.fit` or `PlaceModel.load`.

    Attributes
    ----------
    venue_ids : pandas.Index
        The ids of the venues that the model knows, as sorted text.
    timezone : str or None
        The zone in which the model tells the time of day, if it has one.

    Examples
    --------
    >>> checkins = pd.DataFrame({"venue_id": ["pub", "cafe"], "lat": [60.17, 60.18], "lon": 24.9})
    >>> PlaceModel.fit(checkins).venue_ids.tolist()
    ['cafe', 'pub']
    """

    factors: Factors
    _users_checkins: pd.DataFrame | None = field(
        default=None, repr=False, compare=False, metadata={"saved": False}
    )
    """These are the training rows, if they have user ids. Saving needs them, and omits them."""

    @classmethod
    def fit(cls, checkins: pd.DataFrame, *, timezone: str | None = None) -> Self:
        """Learn from the check-ins that have a venue and a position.

        Parameters
        ----------
        checkins : pandas.DataFrame
            The columns are `venue_id`, `lat` and `lon` (or `x_m` and `y_m`, in metres on a plane),
            and optionally `time` as timestamps, `accuracy` in metres and `utc_offset_s`. A
            `user_id` column tells `save` which positions rest on too few people.
        timezone : str, optional
            The zone of local time, such as "Europe/Oslo". The default is the zone of the `time`
            column, unless that is UTC. With neither, local time comes from `utc_offset_s`, or else
            from the sun at the check-in's longitude. A time with no zone is local already.

        Returns
        -------
        PlaceModel
            The fitted model.

        Raises
        ------
        WorkbenchError
            If a column is missing, the zone is unknown, or no row has a venue and a position.

        Examples
        --------
        >>> checkins = pd.DataFrame({"venue_id": "pub", "lat": [60.17, 60.1701], "lon": 24.9})
        >>> PlaceModel.fit(checkins, timezone="Europe/Helsinki").timezone
        'Europe/Helsinki'
        """
        preprocessor, fixes, venue = preprocess(checkins, timezone)
        return cls(
            preprocessor.venue_ids,
            preprocessor.projection,
            preprocessor.timezone,
            Factors.fit(fixes, venue),
            checkins.copy(deep=False) if "user_id" in checkins else None,
        )

    def rank(
        self, checkins: pd.DataFrame, *, mode: Mode = "static", top: int = 3, passes: int = 20
    ) -> pd.DataFrame:
        """Rank the likeliest venues of each check-in.

        Parameters
        ----------
        checkins : pandas.DataFrame
            The columns are those that `fit` takes, but `venue_id` is not needed. A row with no
            position gets the busiest venues.
        mode : {"static", "online", "multipass"}, default "static"
            "static" learns popularity from the training rows alone. "online" also learns from its
            own predictions in earlier time steps, and "multipass" from those in all steps.
        top : int, default 3
            The most venues to return for each check-in.
        passes : int, default 20
            The most passes that "multipass" makes.

        Returns
        -------
        pandas.DataFrame
            Up to `top` rows for each check-in, best first, under that check-in's index label. The
            columns are `rank` (from 1), `venue_id` and `probability`. That probability assumes that
            the check-in is at one of the model's venues. `probabilities` does not assume so.

        Examples
        --------
        >>> train = pd.DataFrame({"venue_id": ["pub", "cafe"], "lat": [60.17, 60.18], "lon": 24.9})
        >>> PlaceModel.fit(train).rank(pd.DataFrame({"lat": [60.1701], "lon": 24.9})).round(2)
           rank venue_id  probability
        0     1      pub          1.0
        0     2     cafe          0.0
        """
        ranking = self.rank_fixes(self.to_fixes(checkins), mode=mode, top=top, passes=passes)
        row, slot = np.nonzero(ranking.venue >= 0)
        columns = {
            "rank": slot + 1,
            "venue_id": self.venue_ids[ranking.venue[row, slot]],
            "probability": ranking.probability[row, slot].astype(float),
        }
        return pd.DataFrame(columns, index=checkins.index[row])

    def probabilities(
        self, checkins: pd.DataFrame, *, mode: Mode = "static", passes: int = 20
    ) -> pd.DataFrame:
        """Give each check-in's probability of being at each likely venue, and at none of them.

        Parameters
        ----------
        checkins : pandas.DataFrame
            The check-ins, as for `rank`.
        mode : {"static", "online", "multipass"}, default "static"
            As for `rank`. "multipass" also learns how many of these check-ins are at venues that
            the model does not know, and where.
        passes : int, default 20
            The most passes that "multipass" makes.

        Returns
        -------
        pandas.DataFrame
            The columns of `rank`, best first. A check-in has rows for its three likeliest venues,
            for any other with a probability of 1% or more, and for "none of them", whose `venue_id`
            is missing. Its probabilities sum to one. One with no position has only that last row.

        Examples
        --------
        >>> train = pd.DataFrame({"venue_id": ["pub", "cafe"], "lat": [60.17, 60.18], "lon": 24.9})
        >>> PlaceModel.fit(train).probabilities(pd.DataFrame({"lat": [61], "lon": 24.9})).round(2)
           rank venue_id  probability
        0     1      NaN          1.0
        0     2     cafe          0.0
        0     3      pub          0.0
        """
        fixes = self.to_fixes(checkins)
        ranking = self.rank_fixes(fixes, mode=mode, top=SHORTLIST_SIZE, passes=passes)
        table = self.long_table(fixes, ranking, mode)
        return table.set_axis(checkins.index[table.index])

    def long_table(self, fixes: Fixes, ranking: Ranking, mode: Mode) -> pd.DataFrame:
        """Turn a ranking into the table of `probabilities`, by row number. This is not public."""
        learns = mode == "multipass"
        estimate = none_of_them.learn_chance_unknown if learns else none_of_them.chance_unknown
        located, unknown = fixes.is_located, np.zeros(len(fixes))
        unknown[located] = estimate(
            self.factors.position, fixes.xy[located], ranking.density[located]
        )
        probability = ranking.probability * (ranking.shortlisted * (1 - unknown))[:, None]
        is_listed = probability >= _LEAST_LISTED_PROBABILITY
        is_listed[:, :_ALWAYS_LISTED] = ranking.venue[:, :_ALWAYS_LISTED] >= 0
        is_listed[~located] = False
        none = np.maximum(1 - probability.sum(axis=1, where=is_listed), 0)

        # "None of them" goes in before the first venue that is less likely than it.
        row, slot = np.nonzero(is_listed)
        sizes = is_listed.sum(axis=1)
        at = sizes.cumsum() - np.sum(is_listed & (probability < none[:, None]), axis=1)
        venue = np.insert(ranking.venue[row, slot], at, -1)
        rows = np.repeat(np.arange(len(fixes)), sizes + 1)
        columns = {
            "rank": np.arange(len(rows)) - np.searchsorted(rows, rows) + 1,
            "venue_id": self.venue_ids.array.take(venue, allow_fill=True),
            "probability": np.insert(probability[row, slot], at, none),
        }
        return pd.DataFrame(columns, index=rows)

    def rank_fixes(
        self,
        fixes: Fixes,
        *,
        mode: Mode,
        top: int = 3,
        passes: int = 20,
        using: Collection[str] = FACTORS,
        progress: Callable[[float], None] = no_step_progress,
    ) -> Ranking:
        """Do the work of `rank` on arrays, with the factors in `using`. This is not public."""
        check_settings(mode, passes, top)
        if not len(fixes):
            return Ranking(np.empty((0, top), int), np.empty((0, top)), *np.empty((2, 0)))
        popularity = self.factors.popularity
        steps = popularity.step_of(fixes.time_s)
        timeline = popularity.timeline(np.unique(steps), self.factors.coverage)
        step = np.searchsorted(timeline.steps, steps)
        order = fixes.order_by(step)
        fixes = fixes[order]
        size = max(top, SHORTLIST_SIZE)
        venue, score, best_score, left_out = self.factors.shortlist(fixes, using, size)
        offsets = np.searchsorted(step[order], np.arange(len(timeline.steps) + 1))
        is_timed = ~np.isnan(fixes.time_s) & fixes.is_located
        shortlists = Shortlists(
            timeline, offsets, is_timed, venue, score, np.zeros_like(score), np.zeros_like(left_out)
        )

        mean_levels, passes_made = np.ones(timeline.counts.shape), 1
        if "popularity" not in using or not len(popularity.steps):
            ranking_modes.static(shortlists, mean_levels)
        elif mode == "static":
            ranking_modes.static(shortlists)
        elif mode == "online":
            ranking_modes.online(shortlists)
        else:
            passes_made = ranking_modes.multipass(shortlists, passes, progress)
        left_out *= self.factors.position.left_out_factor
        density, shortlisted = np.empty((2, len(order)))
        density[order] = best_score * (shortlists.total + left_out)
        shortlisted[order] = shortlists.total / (shortlists.total + left_out)
        return Ranking(*_take_top(shortlists, order, top), density, shortlisted, passes_made)

    def save(self, path: Path | str) -> None:
        """Write the model as one file of plain arrays, whole or not at all.

        If the training check-ins had user ids, the file knows only of those that have three users
        of their venue within 50 m. A venue that has no such check-in is left out.

        Parameters
        ----------
        path : pathlib.Path or str
            The file to write or replace. It is a NumPy archive, whatever its name ends in.

        Raises
        ------
        WorkbenchError
            If no venue would be left, or the file cannot be written.

        Examples
        --------
        >>> from tempfile import TemporaryDirectory
        >>> model = PlaceModel.fit(pd.DataFrame({"venue_id": ["pub"], "lat": 60.17, "lon": 24.9}))
        >>> with TemporaryDirectory() as folder:
        ...     model.save(f"{folder}/places.npz")
        """
        storage.save(self._without_few_people(), Path(path))

    @classmethod
    def load(cls, path: Path | str) -> Self:
        """Read a model that this release or an earlier one saved.

        Parameters
        ----------
        path : pathlib.Path or str
            A file that `save` wrote.

        Returns
        -------
        PlaceModel
            The model. It ranks exactly as the saved one did, unless `save` left check-ins out.

        Raises
        ------
        WorkbenchError
            If the file is missing, damaged, no place model, or from a newer release.

        Examples
        --------
        >>> from tempfile import TemporaryDirectory
        >>> model = PlaceModel.fit(pd.DataFrame({"venue_id": ["pub"], "lat": 60.17, "lon": 24.9}))
        >>> with TemporaryDirectory() as folder:
        ...     model.save(f"{folder}/places.npz")
        ...     PlaceModel.load(f"{folder}/places.npz").venue_ids.tolist()
        ['pub']
        """
        return storage.load(cls, Path(path))

    def __getstate__(self) -> dict[str, Any]:
        """A pickle must give away no more than `save` does."""
        return vars(self._without_few_people())

    def _without_few_people(self) -> Self:
        """Return the model as it is saved: without the check-ins that rest on too few people."""
        if (checkins := self._users_checkins) is None:
            return self
        is_kept = few_people.among_enough_people(checkins, self)
        if is_kept.all():
            return replace(self, _users_checkins=None)
        if not is_kept.any():
            raise WorkbenchError(
                f"The model cannot be saved: no venue has {few_people.MIN_USERS} users within "
                f"{few_people.USERS_WITHIN_M} m of one spot, so it would show where people live."
            )
        kept, fixes, venue = preprocess(checkins[is_kept], self.timezone)
        # The strays are gone, so how far fixes scatter is not learned again.
        factors = Factors.fit(fixes, venue, self.factors.position.refit(fixes, venue))
        return type(self)(kept.venue_ids, kept.projection, kept.timezone, factors)


def check_settings(mode: str, passes: int, top: int = 3) -> None:
    """Raise an error for an unknown mode, or for a number below 1."""
    if mode not in get_args(Mode):
        raise WorkbenchError(f"There is no mode {mode!r}. Use {', '.join(get_args(Mode))}.")
    for name, value in (("passes", passes), ("top", top)):
        if value < 1:
            raise WorkbenchError(f"{name} must be 1 or more, not {value}.")


def _take_top(shortlists: Shortlists, order: Ints, top: int) -> tuple[Ints, Floats]:
    """Return the likeliest venues of each shortlist, with the rows back in their given order."""
    venue = np.full((len(order), top), -1, np.int32)
    probability = np.zeros(venue.shape, np.float32)

    def pick(rows: slice) -> None:
        slots = np.argsort(-shortlists.probability[rows], axis=1, kind="stable")[:, :top]
        chosen = np.take_along_axis(shortlists.probability[rows], slots, axis=1)
        numbers = np.where(
            chosen > 0, np.take_along_axis(shortlists.venue[rows], slots, axis=1), -1
        )
        filled = order[rows], slice(slots.shape[1])
        venue[filled], probability[filled] = numbers, chosen

    in_threads(pick, slices(len(order), 1 << 16))
    return venue, probability  # type: ignore[return-value]
