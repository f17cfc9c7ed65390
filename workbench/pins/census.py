"""What can only be known by looking at every venue: how each compares with those around it."""

import hashlib
from collections.abc import Callable
from importlib.metadata import version

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from workbench import geo
from workbench.arrays import Floats
from workbench.data.checkins import Source, partitions
from workbench.data.files import replacing
from workbench.data.store import Store
from workbench.data.venues import snapshot
from workbench.pins.relocation import possibly_relocated
from workbench.workers import Spread, in_threads, slices

NEIGHBOURS = 20
ENGAGEMENT = ["checkin_count", "users", "repeat_rate"]


def census_of(
    store: Store,
    source: Source,
    spread: Spread,
    report: Callable[[float], None],
) -> pd.DataFrame:
    """A row for each venue with check-ins. It takes a pass over them all, so it is kept."""
    depends_on = f"{version('pin-workbench')} {source.fingerprint} {source.since} {source.until}"
    path = (
        store.root / "cache" / f"census-{hashlib.sha256(depends_on.encode()).hexdigest()}.parquet"
    )
    with store.exclusive("census"):
        if not path.exists():
            venues = snapshot(store).venues
            parts = [(source, part[["key"]]) for part in partitions(venues)]
            census = pd.concat(spread(_count, parts, report)).sort_index()
            census = census[census.checkin_count > 0]
            path.parent.mkdir(exist_ok=True)
            for outdated in path.parent.glob("census-*"):
                outdated.unlink()
            with replacing(path) as draft:
                census.join(_against_neighbours(census)).to_parquet(draft)
        return pd.read_parquet(path)


def _count(source: Source, venues: pd.DataFrame) -> pd.DataFrame:
    checkins = source.read(venues)
    users = checkins.users()
    columns = {
        "checkin_count": checkins.counts.astype(float),
        "users": users,
        "repeat_rate": 1 - users / np.maximum(checkins.total(checkins.user != 0), 1),
        **dict(zip(["median_lat", "median_lon"], checkins.median, strict=True)),
        **dict(zip(["filtered_lat", "filtered_lon"], checkins.filtered_centroid(), strict=True)),
        "relocated": possibly_relocated(checkins).astype(float),
    }
    return pd.DataFrame(columns, index=venues.index)


def _against_neighbours(census: pd.DataFrame) -> pd.DataFrame:
    """Engagement over its mean among the nearest venues, and how far those venues reach."""
    count = min(NEIGHBOURS, len(census) - 1)
    columns = [*(f"local_{name}" for name in ENGAGEMENT), "neighbours_reach_m"]
    if count < 1:
        return pd.DataFrame(np.nan, census.index, columns)
    points = geo.on_globe(census.median_lat, census.median_lon)
    tree, values = KDTree(points), census[ENGAGEMENT].to_numpy()

    def compare(rows: slice) -> Floats:
        reach_m, nearest = tree.query(points[rows], list(range(2, count + 2)))
        theirs = values[nearest]
        mean = np.nansum(theirs, axis=1) / np.maximum(np.isfinite(theirs).sum(axis=1), 1)
        return np.column_stack([values[rows] / np.where(mean > 0, mean, np.nan), reach_m[:, -1]])

    compared = in_threads(compare, slices(len(census), 20_000))
    return pd.DataFrame(np.vstack(compared), census.index, columns)
