"""The statistics that take a pass over every venue's check-ins, and their cache."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from workbench.files.atomic import atomic_write
from workbench.pins.engagement import against_neighbours, describe_venues
from workbench.runs.feature_version import feature_version
from workbench.storage.checkin_files import CheckInFiles, partitions
from workbench.storage.store import Store
from workbench.storage.venues import snapshot


def venue_stats(
    store: Store,
    checkins: CheckInFiles,
    execute: Callable[..., list[pd.DataFrame]],
    report: Callable[[float], None],
) -> pd.DataFrame:
    """The columns of `workbench.pins.engagement`, for each venue that has check-ins."""
    path = stats_file(store, checkins, "venue-stats")
    with store.exclusive("venue-stats"):
        if not path.exists():
            calls = [(checkins, part[["key"]]) for part in partitions(snapshot(store).venues)]
            stats = pd.concat(execute(_describe_partition, calls, report)).sort_index()
            stats = stats[stats.checkin_count > 0]
            store_stats(path, stats.join(against_neighbours(stats, stats)))
        return pd.read_parquet(path)


def stats_file(store: Store, checkins: CheckInFiles, name: str) -> Path:
    """Where the cache of this name keeps its statistics of these check-ins."""
    depends_on = f"{feature_version()} {checkins.fingerprint} {checkins.since} {checkins.until}"
    return (
        store.root / "cache" / name / f"{hashlib.sha256(depends_on.encode()).hexdigest()}.parquet"
    )


def store_stats(file: Path, stats: pd.DataFrame) -> None:
    """Write a cache's file, and remove those for other check-ins."""
    file.parent.mkdir(parents=True, exist_ok=True)
    for outdated in file.parent.glob("*.parquet"):
        outdated.unlink()
    with atomic_write(file) as draft:
        stats.to_parquet(draft)


def _describe_partition(checkins: CheckInFiles, venues: pd.DataFrame) -> pd.DataFrame:
    return describe_venues(checkins.read(venues)).set_axis(venues.index)
