"""The pins that a venue has, and where each of them came from.

- The *imported pin* is the latest from a venue file that is not the workspace's own output come
  back. It is the only pin that is evidence. The `lat` and `lon` of a venue are this pin.
- The *live pin* is what production has: the latest release's, unless a venue file has changed the
  venue's pin since.
- The *before pin* is what a model starts from and is judged against: the imported pin, or without
  one, the filtered centroid.

`workbench.review.precedence` says which pin ships next.
"""

from collections.abc import Iterable
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from workbench import geo
from workbench.arrays import Ints
from workbench.checkins import CheckIns
from workbench.storage import imports, releases, venues
from workbench.storage.store import Store

Origin = Literal["imported", "centroid", "model", "label", "reviewer", "own output"]
"""Where a pin came from. `own output` came back in a venue file, and is in no release."""

PIN = ["lat", "lon", "origin"]
SAME_PIN_M = 1
"""Files round coordinates, so pins that are this close count as one."""
_LEAST_M_PER_DEGREE_NORTH = 110_000

EXPORT_COLUMNS = {
    **dict.fromkeys(["lat", "lon", "before_lat", "before_lon", "moved_m"], "float64"),
    "reason": "str",
    "confidence": "float64",
    "method": "str",
    "relocated": "bool",
    **dict.fromkeys(["name", "category", "decision", "decided_by", "comment"], "str"),
    **dict.fromkeys(["origin", "held_because"], "str"),
    **dict.fromkeys(["proposed_lat", "proposed_lon"], "float64"),
    "closed": "bool",
    **dict.fromkeys(["duplicate_of", "caveat", "run"], "str"),
    "release": "Int64",
}
"""The columns of `apply` and of a release, after `venue_id`, with their types.

`workbench.review.precedence.pins_that_ship` fills them, and docs/reviewing.md explains them.
"""


def with_before_pins(table: pd.DataFrame, checkins: CheckIns) -> pd.DataFrame:
    """Add `before_lat` and `before_lon` to venues, given their check-ins."""
    lat, lon = (table[axis].to_numpy(float, copy=True) for axis in ("lat", "lon"))
    unpinned = np.flatnonzero(np.isnan(lat))
    lat[unpinned], lon[unpinned] = checkins.take(unpinned).filtered_centroid()
    return table.assign(before_lat=lat, before_lon=lon)


def live_pins(store: Store, venue_ids: Iterable[str] | None = None) -> pd.DataFrame:
    """Each venue's live `lat`, `lon` and `origin`, with `imported_lat` and `imported_lon`.

    `closed` says whether a venue file calls the venue closed.
    """
    venue_ids = None if venue_ids is None else list(venue_ids)
    stored = venues.file_pins(store, venue_ids)
    # Until the end, rows go by number: pandas takes long to align tables by text.
    index, stored = stored.index, stored.reset_index(drop=True)
    live = stored[["file_lat", "file_lon"]].set_axis(["lat", "lon"], axis="columns")
    live["origin"] = pd.Series("own output", live.index).mask(is_same_pin(live, stored), "imported")
    if latest := releases.latest(store):
        released = releases.read(store, latest.number, PIN, venue_ids)
        rows = row_numbers(released.index, index)
        released = released.reset_index(drop=True).reindex(rows).set_axis(live.index)
        is_current = (rows >= 0) & ~(stored.file_pin_import > latest.last_import)
        live["origin"] = live.origin.mask(is_same_pin(live, released), released.origin)
        live = live.assign(**{name: live[name].mask(is_current, released[name]) for name in PIN})
    return live.assign(
        origin=live.origin.where(live.lat.notna()),
        imported_lat=stored.lat,
        imported_lon=stored.lon,
        closed=stored.closed,
    ).set_axis(index)


def row_numbers(index: pd.Index, venue_ids: pd.Index) -> Ints:
    """Where each venue is in an index, or -1. On text it is faster than `Index.get_indexer`."""
    among, wanted = (pa.array(ids.array, pa.large_string()) for ids in (index, venue_ids))
    return np.asarray(pc.index_in(wanted, among).fill_null(-1), np.int64)


def history(store: Store, venue_id: str) -> pd.DataFrame:
    """Each pin that a venue file or a release has given a venue, oldest first."""
    events = sorted([*_file_events(store, venue_id), *_release_events(store, venue_id)], key=_first)
    columns = ["at", "source", "release", "lat", "lon", "origin", "reason", "author", "comment"]
    table = pd.DataFrame([event for _, event in events], columns=columns)
    table = table.astype({"lat": float, "lon": float, "release": "Int64"})
    is_news = ~is_same_pin(table, table[["lat", "lon"]].shift(), within_m=0)
    return table[is_news].reset_index(drop=True)


def pin_distance_m(
    one: pd.DataFrame, other: pd.DataFrame, *, exact_up_to_m: float = np.inf
) -> pd.Series:
    """The distance between two tables' pins, row by row. It is NaN where either has none.

    A geodesic is slow, so a distance over `exact_up_to_m` may come out as any number over that.
    """
    lat, lon, other_lat, other_lon = (
        table[axis].to_numpy(float) for table in (one, other) for axis in ("lat", "lon")
    )
    distance_m = np.abs(lat - other_lat) * _LEAST_M_PER_DEGREE_NORTH + 0 * (lon - other_lon)
    rows = (distance_m <= exact_up_to_m) & ((lat != other_lat) | (lon != other_lon))
    distance_m[rows] = geo.distance_m(lat[rows], lon[rows], other_lat[rows], other_lon[rows])
    return pd.Series(distance_m, one.index)


def is_same_pin(one: pd.DataFrame, other: pd.DataFrame, within_m: float = SAME_PIN_M) -> pd.Series:
    """Whether two tables' pins agree, row by row. Two missing pins agree."""
    are_missing = one.lat.isna().to_numpy() & other.lat.isna().to_numpy()
    return (pin_distance_m(one, other, exact_up_to_m=within_m) <= within_m) | are_missing


def is_changed(pins: pd.DataFrame) -> pd.Series:
    """Whether each exported pin differs from its live pin. Those that do are the delta."""
    live = pins[["before_lat", "before_lon"]].set_axis(["lat", "lon"], axis="columns")
    return ~is_same_pin(pins, live, within_m=0)


_Event = tuple[tuple[int, int], dict[str, object]]
"""A row of a venue's history, after its place in time: the last import, then the release."""


def _first(event: _Event) -> tuple[int, int]:
    return event[0]


def _file_events(store: Store, venue_id: str) -> Iterable[_Event]:
    previous = imported = pd.DataFrame({"lat": [np.nan], "lon": [np.nan]})
    known_to_a_release = min((r.last_import for r in releases.all_releases(store)), default=np.inf)
    for entry in imports.live_imports(store, "venues").itertuples():
        wanted = [("venue_id", "=", venue_id)]
        rows = pd.read_parquet(entry.path / imports.ROWS_FILE, filters=wanted)
        if rows.empty or "lat" not in rows:
            continue
        is_own = venues.came_back(store, entry.id, venue_id)
        is_repeated = is_same_pin(rows, previous, within_m=0).all()
        if not is_own and entry.id > known_to_a_release:
            is_repeated |= is_same_pin(rows, imported, within_m=0).all()
        if not is_repeated:
            yield (
                (entry.id, 0),
                {
                    "at": entry.at,
                    "source": f"import {entry.id}",
                    "lat": rows.lat.iloc[0],
                    "lon": rows.lon.iloc[0],
                    "origin": "own output" if is_own else "imported",
                    "reason": f"in {entry.file}",
                    "author": entry.author,
                },
            )
        previous, imported = rows, imported if is_own else rows


def _release_events(store: Store, venue_id: str) -> Iterable[_Event]:
    for release in releases.all_releases(store):
        for _, pin in releases.read(store, release.number, venue_ids=[venue_id]).iterrows():
            is_decided = isinstance(pin.decision, str)
            yield (
                (release.last_import, release.number),
                {
                    "at": release.at,
                    "source": f"release {release.number}",
                    "release": release.number,
                    **pin[[*PIN, "reason"]],
                    "author": pin.decided_by if is_decided else release.author,
                    "comment": pin.comment if is_decided else release.note,
                },
            )
