"""The place ranker: fit it, rank with it, save it and load it."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Self, get_args
from zoneinfo import available_timezones

import numpy as np
import pandas as pd

from workbench.arrays import Floats, Ints
from workbench.errors import WorkbenchError
from workbench.places import modes, storage
from workbench.places.atlas import Atlas
from workbench.places.factors import FACTORS, SHORTLIST, Factors
from workbench.places.fixes import Fixes, degrees, require
from workbench.places.modes import Mode, Shortlists
from workbench.places.threads import in_threads, slices


@dataclass(frozen=True)
class Ranking:
    """By check-in and rank: the venue's number in `venue_ids`, or -1 if there are too few."""

    venue: Ints
    probability: Floats
    passes: int = 1


@dataclass(frozen=True)
class PlaceModel:
    """Naive Bayes over position, hour, weekday, accuracy and popularity at the time.

    Check-ins have `lat` and `lon` (or `x_m` and `y_m` on a plane), and may have `time` and
    `accuracy`. A time with no zone is local time. One with a zone is turned into local time by
    `timezone` (by default the training times' own, unless that is UTC), or else by a column
    `utc_offset_s`, or else by the sun at its longitude.
    """

    venue_ids: pd.Index
    atlas: Atlas | None
    timezone: str | None
    factors: Factors

    @classmethod
    def fit(cls, checkins: pd.DataFrame, *, timezone: str | None = None) -> Self:
        """Learn from the check-ins that have a `venue_id` and a position."""
        require(checkins, "venue_id")
        if timezone and timezone not in available_timezones():
            raise WorkbenchError(f"There is no time zone {timezone!r}. Use one like Europe/Oslo.")
        timezone = timezone or _zone_of(checkins)
        atlas = None if "x_m" in checkins else Atlas.covering(*degrees(checkins))
        fixes = Fixes.of(checkins, atlas, timezone)
        venue, venue_ids = _number(checkins.venue_id.where(fixes.is_located))
        order = fixes.order_by(venue + 1)[np.count_nonzero(venue < 0) :]
        if not len(order):
            raise WorkbenchError("No check-in has both a venue_id and a position to learn from.")
        fixes, venue = fixes[order], venue[order]
        return cls(venue_ids, atlas, timezone, Factors.fit(fixes, venue))

    def rank(
        self, checkins: pd.DataFrame, *, mode: Mode = "static", top: int = 3, passes: int = 20
    ) -> pd.DataFrame:
        """`rank, venue_id, probability`: `top` rows for each check-in, under its index label."""
        ranking = self.rank_fixes(self.fixes(checkins), mode=mode, top=top, passes=passes)
        row, place = np.nonzero(ranking.venue >= 0)
        columns = {
            "rank": place + 1,
            "venue_id": self.venue_ids[ranking.venue[row, place]],
            "probability": ranking.probability[row, place].astype(float),
        }
        return pd.DataFrame(columns, index=checkins.index[row])

    def fixes(self, checkins: pd.DataFrame) -> Fixes:
        return Fixes.of(checkins, self.atlas, self.timezone)

    def numbers_of(self, venue_ids: pd.Series) -> Ints:
        """Each id's place in `venue_ids`, and -1 for one that the model does not know."""
        number, distinct = _number(venue_ids)
        return np.append(self.venue_ids.get_indexer(distinct), -1)[number]

    def rank_fixes(
        self,
        fixes: Fixes,
        *,
        mode: Mode,
        top: int = 3,
        passes: int = 20,
        using: Collection[str] = FACTORS,
        first_guess: Floats | None = None,
        progress: Callable[[float], None] = lambda done: None,
    ) -> Ranking:
        """Rank in arrays. `first_guess` is a popularity for each venue, to start `multipass`."""
        check_settings(mode, passes, top)
        if not len(fixes):
            return Ranking(np.empty((0, top), int), np.empty((0, top)))
        popularity = self.factors.popularity
        steps = popularity.step_of(fixes.time_s)
        timeline = popularity.timeline(np.unique(steps))
        step = np.searchsorted(timeline.steps, steps)
        order = fixes.order_by(step)
        fixes = fixes[order]
        venue, score = self.factors.shortlist(fixes, using, max(top, SHORTLIST))
        offsets = np.searchsorted(step[order], np.arange(len(timeline.steps) + 1))
        is_timed = ~np.isnan(fixes.time_s) & fixes.is_located
        lists = Shortlists(timeline, offsets, is_timed, venue, score, np.zeros_like(score))

        flat, made = np.ones(timeline.counts.shape), 1
        if "popularity" not in using or not len(popularity.steps):
            modes.static(lists, flat)
        elif mode == "static":
            modes.static(lists)
        elif mode == "online":
            modes.online(lists)
        else:
            guess = None if first_guess is None else first_guess / first_guess.sum()
            levels = None if guess is None else flat * (guess / popularity.rates)[:, None]
            made = modes.multipass(lists, passes, progress, levels)
        return Ranking(*_best(lists, order, top), made)

    def save(self, path: Path | str) -> None:
        """Write one file of plain arrays, whole or not at all."""
        storage.save(self, Path(path))

    @classmethod
    def load(cls, path: Path | str) -> Self:
        return storage.load(cls, Path(path))


def check_settings(mode: str, passes: int, top: int = 3) -> None:
    if mode not in get_args(Mode):
        raise WorkbenchError(f"There is no mode {mode!r}. Use {', '.join(get_args(Mode))}.")
    for name, value in (("passes", passes), ("top", top)):
        if value < 1:
            raise WorkbenchError(f"{name} must be 1 or more, not {value}.")


def _zone_of(checkins: pd.DataFrame) -> str | None:
    """The named zone that the times are in, unless it is UTC, which says nothing of the place."""
    zone = getattr(getattr(checkins.dtypes.get("time"), "tz", None), "key", None)
    return None if zone in ("UTC", "Etc/UTC") else zone


def _number(ids: pd.Series) -> tuple[Ints, pd.Index]:
    """Number the ids in their order as text, with -1 for none."""
    seen, distinct = pd.factorize(ids)
    number, venue_ids = pd.factorize(distinct.astype("str"), sort=True)
    return np.append(number, -1)[seen], venue_ids


def _best(lists: Shortlists, order: Ints, top: int) -> tuple[Ints, Floats]:
    """The likeliest of each shortlist, back in the rows' first order."""
    venue = np.full((len(order), top), -1, np.int32)
    probability = np.zeros(venue.shape, np.float32)

    def pick(rows: slice) -> None:
        places = np.argsort(-lists.probability[rows], axis=1, kind="stable")[:, :top]
        chosen = np.take_along_axis(lists.probability[rows], places, axis=1)
        numbers = np.where(chosen > 0, np.take_along_axis(lists.venue[rows], places, axis=1), -1)
        filled = order[rows], slice(places.shape[1])
        venue[filled], probability[filled] = numbers, chosen

    in_threads(pick, slices(len(order), 1 << 16))
    return venue, probability  # type: ignore[return-value]
