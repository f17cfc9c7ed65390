"""The venue statistics of a few venues, from their own check-ins and those of the areas around.

They equal those of `EngagementFiles`, which takes a pass over every venue.
"""

import hashlib
from collections.abc import Callable, Iterable
from functools import partial
from itertools import pairwise
from math import inf
from pathlib import Path

import pandas as pd

from workbench.files.atomic import atomic_write
from workbench.pins.batch import Batch
from workbench.pins.engagement import neighbourhoods
from workbench.runs import venue_stats
from workbench.runs.batches import BatchLoader
from workbench.runs.feature_version import feature_version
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
    return venue_stats.with_stats(batch, partial(_venues_around, store, checkins, report=report))


def _venues_around(
    store: Store, checkins: CheckInFiles, stats: pd.DataFrame, report: Callable[[float], None]
) -> pd.DataFrame:
    """The engagement of these venues, of all their neighbours and of some more, by key.

    The venues that are stored beside them are mostly near them, which bounds how far the neighbours
    can be. Each round reads farther along the keys, but only areas within the bound so far.
    """
    areas, file = CheckInAreas.of(checkins), _cache_file(store, checkins)
    runs_away = areas.runs_away_from(stats.index.to_numpy())
    with store.exclusive("venue-stats"):
        known = pd.concat([stats, pd.read_parquet(file)], join="inner") if file.exists() else stats
        known = known[~known.index.duplicated()]
        known_before = len(known)
        for number, (nearest, farthest) in enumerate(pairwise(_ROUNDS)):
            report_round = partial(_report_round, report, number)
            wanted = (nearest <= runs_away) & (runs_away < farthest)
            if wanted.any():
                wanted &= areas.circles.within(
                    *neighbourhoods(stats, known[known.checkin_count > 0])
                )
            if wanted.any():
                known = _with_venues(known, checkins, areas.venues_in(wanted), report_round)
        if len(known) > known_before and store.is_writable():
            _store(file, known)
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
    described = run_on_cores(venue_stats.read_engagement, calls, report)
    return pd.concat([known, *described], join="inner")


def _cache_file(store: Store, checkins: CheckInFiles) -> Path:
    depends_on = f"{feature_version()} {checkins.fingerprint} {checkins.since} {checkins.until}"
    digest = hashlib.sha256(depends_on.encode()).hexdigest()
    return store.root / "cache" / "nearby-stats" / f"{digest}.parquet"


def _store(file: Path, stats: pd.DataFrame) -> None:
    """Write the cache's file, and remove those for other check-ins."""
    file.parent.mkdir(parents=True, exist_ok=True)
    for outdated in file.parent.glob("*.parquet"):
        outdated.unlink()
    with atomic_write(file) as draft:
        stats.to_parquet(draft)
