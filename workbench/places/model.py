"""The place ranker: fit it, rank with it, save it and load it."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Self, get_args

import numpy as np
import pandas as pd

from workbench.arrays import Floats, Ints
from workbench.errors import WorkbenchError
from workbench.places import modes, storage
from workbench.places.factors import FACTORS, SHORTLIST, Factors
from workbench.places.fixes import Fixes
from workbench.places.layout import Layout, lay_out
from workbench.places.modes import Mode, Shortlists
from workbench.workers import in_threads, slices, unreported


@dataclass(frozen=True)
class Ranking:
    """By check-in and rank: the venue's number in `venue_ids`, or -1 if there are too few."""

    venue: Ints
    probability: Floats
    passes: int = 1


@dataclass(frozen=True)
class PlaceModel(Layout):
    """Naive Bayes over position, hour, weekday, accuracy and popularity at the time."""

    factors: Factors

    @classmethod
    def fit(cls, checkins: pd.DataFrame, *, timezone: str | None = None) -> Self:
        """Learn from the check-ins that have a `venue_id` and a position."""
        layout, fixes, venue = lay_out(checkins, timezone)
        return cls(layout.venue_ids, layout.atlas, layout.timezone, Factors.fit(fixes, venue))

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

    def rank_fixes(
        self,
        fixes: Fixes,
        *,
        mode: Mode,
        top: int = 3,
        passes: int = 20,
        using: Collection[str] = FACTORS,
        first_guess: Floats | None = None,
        progress: Callable[[float], None] = unreported,
    ) -> Ranking:
        """Rank in arrays. `first_guess` is a popularity for each venue, to start `multipass`."""
        check_settings(mode, passes, top)
        if not len(fixes):
            return Ranking(np.empty((0, top), int), np.empty((0, top)))
        popularity = self.factors.popularity
        steps = popularity.step_of(fixes.time_s)
        timeline = popularity.timeline(np.unique(steps), self.factors.coverage)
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
