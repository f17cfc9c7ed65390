"""The venue statistics of a few venues, from their own check-ins and those of the areas around.

They equal the rows of `venue_stats`, which takes a pass over every venue.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from itertools import pairwise
from math import inf

import pandas as pd

from workbench.pins.batch import Batch
from workbench.pins.engagement import (
    against_neighbours,
    describe_engagement,
    describe_venues,
    neighbourhoods,
)
from workbench.runs.batches import BatchLoader
from workbench.runs.venue_stats import stats_file, store_stats
from workbench.storage.checkin_areas import CheckInAreas
from workbench.storage.checkin_files import CheckInFiles, partitions
from workbench.storage.store import Store
from workbench.storage.venues import snapshot
from workbench.workers import no_step_progress, run_on_cores

_ROUNDS = (0, 3, 12, 48, inf)
"""How many runs of keys away from the venues each round of reading starts and ends."""


def load_venues(
    store: Store,
    loader: BatchLoader,
    venue_ids: Iterable[str],
    *,
    with_stats: bool,
    report: Callable[[float], None] = no_step_progress,
) -> Batch:
    """A batch of the named venues, with or without their statistics."""
    batch = loader.load(snapshot(store, venue_ids).venues)
    return with_venue_stats(store, loader.checkins, batch, report) if with_stats else batch


def with_venue_stats(
    store: Store,
    checkins: CheckInFiles,
    batch: Batch,
    report: Callable[[float], None] = no_step_progress,
) -> Batch:
    """Add the columns of `workbench.pins.engagement` to a batch that was read from `checkins`."""
    has_checkins = batch.checkins.counts > 0
    stats = describe_venues(batch.checkins).set_axis(batch.venues.index)[has_checkins]
    keys = pd.Index(batch.venues.key[has_checkins])
    around = _venues_around(store, checkins, stats.set_axis(keys), report) if len(stats) else stats
    stats = stats.join(against_neighbours(stats, around))
    return replace(batch, venues=batch.venues.join(stats), _derived={})


def _venues_around(
    store: Store, checkins: CheckInFiles, stats: pd.DataFrame, report: Callable[[float], None]
) -> pd.DataFrame:
    """The engagement of these venues, of all their neighbours and of some more, by key.

    The venues that are stored beside them are mostly near them, which bounds how far the neighbours
    can be. Each round reads farther along the keys, but only areas within the bound so far.
    """
    areas, file = CheckInAreas.of(checkins), stats_file(store, checkins, "nearby-stats")
    runs_away = areas.runs_away_from(stats.index.to_numpy())
    with store.exclusive("venue-stats"):
        known = pd.concat([stats, pd.read_parquet(file)], join="inner") if file.exists() else stats
        known = known[~known.index.duplicated()]
        known_before = len(known)
        for number, (nearest, farthest) in enumerate(pairwise(_ROUNDS)):
            report_round = partial(_report_round, report, number)
            wanted = (nearest <= runs_away) & (runs_away < farthest)
            if wanted.any():
                wanted &= areas.within(*neighbourhoods(stats, known[known.checkin_count > 0]))
            if wanted.any():
                known = _with_venues(known, checkins, areas.venues_in(wanted), report_round)
        if len(known) > known_before and store.is_writable():
            store_stats(file, known)
    return known[known.checkin_count > 0]


def _report_round(report: Callable[[float], None], number: int, done: float) -> None:
    report((number + done) / (len(_ROUNDS) - 1))


def _with_venues(
    known: pd.DataFrame,
    checkins: CheckInFiles,
    venues: pd.DataFrame,
    report: Callable[[float], None],
) -> pd.DataFrame:
    new = venues[~venues.key.isin(known.index)]
    if new.empty:
        return known
    calls = [(checkins, part) for part in partitions(new)]
    return pd.concat([known, *run_on_cores(_describe_partition, calls, report)], join="inner")


def _describe_partition(checkins: CheckInFiles, venues: pd.DataFrame) -> pd.DataFrame:
    return describe_engagement(checkins.read(venues)).set_axis(venues.key)
