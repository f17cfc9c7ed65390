"""The statistics that take a pass over every venue's check-ins, and their cache."""

import hashlib
from collections.abc import Callable

import pandas as pd

from workbench.files.atomic import atomic_write
from workbench.pins.engagement import against_neighbours, describe_venues
from workbench.runs.feature_version import feature_version
from workbench.storage.checkin_files import CheckInFiles, partitions
from workbench.storage.store import Store
from workbench.storage.venues import snapshot
from workbench.workers import run_on_cores


def venue_stats(
    store: Store,
    checkins: CheckInFiles,
    execute: Callable[..., list[pd.DataFrame]],
    report: Callable[[float], None],
) -> pd.DataFrame:
    """The columns of `workbench.pins.engagement`, for each venue that has check-ins."""
    depends_on = f"{feature_version()} {checkins.fingerprint} {checkins.since} {checkins.until}"
    digest = hashlib.sha256(depends_on.encode()).hexdigest()
    path = store.root / "cache" / f"venue-stats-{digest}.parquet"
    with store.exclusive("venue-stats"):
        if not path.exists():
            calls = [(checkins, part[["key"]]) for part in partitions(snapshot(store).venues)]
            stats = pd.concat(execute(_describe_partition, calls, report)).sort_index()
            stats = stats[stats.checkin_count > 0]
            path.parent.mkdir(exist_ok=True)
            for outdated in path.parent.glob("venue-stats-*"):
                outdated.unlink()
            with atomic_write(path) as draft:
                stats.join(against_neighbours(stats)).to_parquet(draft)
        return pd.read_parquet(path)


def _describe_partition(checkins: CheckInFiles, venues: pd.DataFrame) -> pd.DataFrame:
    return describe_venues(checkins.read(venues)).set_axis(venues.index)


def stats_of_venues(
    store: Store, checkins: CheckInFiles, venues: pd.DataFrame, report: Callable[[float], None]
) -> pd.DataFrame:
    """The rows of `venue_stats` for some venues."""
    return venue_stats(store, checkins, run_on_cores, report).reindex(venues.index)
