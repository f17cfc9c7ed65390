"""Venues: one row each in the database, merged from every file that names them."""

import hashlib
import json
import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pandas as pd

from workbench.arrays import Floats
from workbench.data import imports
from workbench.data.checkins import CheckIns, Source
from workbench.data.imports import ROWS_FILE, Staged
from workbench.data.reading import positions
from workbench.data.reading.rows import Rows
from workbench.data.reading.table import UnreadableError
from workbench.data.store import Store, among
from workbench.geo import Bounds

ATTRIBUTES = ["name", "category", "chain", "country", "address"]
TELLING_ROWS = 20
"""Enough rows to tell a file of venues from one of check-ins."""
_TYPES = {
    **dict.fromkeys(["venue_id", *ATTRIBUTES, "extra"], "str"),
    **dict.fromkeys(["lat", "lon", "centre_lat", "centre_lon"], "float64"),
    **dict.fromkeys(["key", "checkins"], "int64"),
}
_SELECT = ", ".join(name if name != "key" else "coalesce(key, 0) AS key" for name in _TYPES)


@dataclass(frozen=True)
class Snapshot:
    """Venues, indexed and sorted by id, and the source of their check-ins."""

    venues: pd.DataFrame
    source: Source

    def checkins(self) -> CheckIns:
        return self.source.read(self.venues)


def snapshot(store: Store, venue_ids: Iterable[str] | None = None) -> Snapshot:
    """The named venues that exist, or all venues."""
    # Files first: an import that lands in between then adds venues without rows, not the reverse.
    source = Source(imports.stored_files(store, "checkins"))
    is_wanted, parameters = among("venue_id", venue_ids)
    venues = store.query(f"SELECT {_SELECT} FROM venues WHERE {is_wanted}", parameters, _TYPES)
    return Snapshot(venues.set_index("venue_id").sort_index(), source)


def with_before_pins(
    venues: pd.DataFrame, filtered_lat: Floats, filtered_lon: Floats
) -> pd.DataFrame:
    """The before pin is the imported one; without one, the filtered centroid."""
    has_pin = venues.lat.notna()
    return venues.assign(
        before_lat=venues.lat.where(has_pin, filtered_lat),
        before_lon=venues.lon.where(has_pin, filtered_lon),
    )


def with_extra_columns(venues: pd.DataFrame) -> pd.DataFrame:
    """Spread out the other columns that the venue files had, as text."""
    extra = pd.DataFrame([json.loads(cell) for cell in venues.extra], venues.index, dtype="str")
    return venues.drop(columns="extra").join(extra.sort_index(axis=1), suffixes=("", "_in_file"))


def within(bounds: Bounds) -> str:
    """SQL for whether the venue `v` is in the bounds, by its check-ins or else by its pin."""
    west, south, east, north = map(float, bounds)
    turns = (
        f"coalesce(v.centre_lon, v.lon) BETWEEN {west + t} AND {east + t}" for t in (-360, 0, 360)
    )
    return f"coalesce(v.centre_lat, v.lat) BETWEEN {south} AND {north} AND ({' OR '.join(turns)})"


def lot(venue_id: str) -> int:
    """A venue's place in a random order that is the same in every workspace."""
    digest = hashlib.blake2b(venue_id.encode(), digest_size=7, person=b"queue").digest()
    return int.from_bytes(digest)


def register(db: sqlite3.Connection, venue_ids: Iterable[str]) -> None:
    db.executemany(
        "INSERT OR IGNORE INTO venues (venue_id, lot) VALUES (?, ?)",
        ((venue_id, lot(venue_id)) for venue_id in venue_ids),
    )


def drop_unnamed(db: sqlite3.Connection) -> None:
    """Remove the venues that no file and no label names any more."""
    db.execute(
        """DELETE FROM venues
        WHERE NOT listed AND checkins = 0 AND venue_id NOT IN (SELECT venue_id FROM standings)"""
    )


def stage(store: Store, rows: Rows, folder: Path) -> Staged:
    has_pins = rows.columns.keys() & {"lat", "geometry"}
    fields = [name for name in ATTRIBUTES if name in rows.columns] + ["lat", "lon"] * bool(has_pins)
    blank_bad_pins(rows)
    venues = rows.usable(", ".join(["row", "venue_id", *fields, "extra"])).set_index("row")
    distinct = venues.drop_duplicates()
    torn = venues.venue_id.isin(distinct.venue_id[distinct.venue_id.duplicated()])
    if len(venues) >= TELLING_ROWS and torn.mean() > 0.9:
        raise UnreadableError(
            "nearly every venue is in it several times, with different values. If these are "
            "check-ins, import them as check-ins."
        )
    rows.reject(pd.Series("venue listed twice, with different values", venues.index[torn]))
    venues = venues[~torn].drop_duplicates()

    stored = snapshot(store, venues.venue_id).venues.reindex(venues.venue_id)
    if has_pins:
        centres = pd.DataFrame({"lat": stored.centre_lat, "lon": stored.centre_lon})
        positions.refuse_if_swapped(venues.lat, venues.lon, centres)
    venues.to_parquet(folder / ROWS_FILE, index=False)
    changed = _count_changed(store, venues)
    return Staged(changed, len(venues) - changed, lambda db, _: _merge(db, venues))


def take_back(store: Store, import_id: int) -> None:
    """Undo one venue file by merging the others again."""
    with imports.changing_imports(store):
        log = imports.live_imports(store, "venues")
        blanks = ", ".join(f"{name} = NULL" for name in [*ATTRIBUTES, "lat", "lon"])
        with store.write() as db:
            imports.mark_taken_back(db, import_id)
            db.execute(f"UPDATE venues SET listed = 0, extra = '{{}}', {blanks}")
            for folder in log.path[log.id != import_id]:
                _merge(db, pd.read_parquet(folder / ROWS_FILE))
            drop_unnamed(db)


def blank_bad_pins(rows: Rows) -> None:
    """A venue whose pin is nonsense is still a venue."""
    is_bad = " OR ".join(f"({condition})" for condition in positions.FAULTS)
    (blanked,) = rows.duck.execute(
        f"""UPDATE parsed AS typed SET lat = NULL, lon = NULL
        WHERE ({is_bad}) AND coalesce(lat, lon) IS NOT NULL"""
    ).fetchall()[0]
    if blanked:
        rows.notes.append(
            f"{blanked:,} pins at (0, 0), out of range or unreadable were left blank."
        )


def _records(venues: pd.DataFrame) -> Iterable[tuple[object, ...]]:
    columns = (venues[name].to_numpy(dtype=object, na_value=None) for name in venues)
    return zip(*columns, strict=True)


def _count_changed(store: Store, venues: pd.DataFrame) -> int:
    same = " AND ".join(
        "json_patch(extra, ?) = extra" if name == "extra" else f"{name} IS ?" for name in venues
    )
    with store.read() as db:
        db.execute("BEGIN")
        query = f"SELECT 1 FROM venues WHERE listed AND {same}"
        return sum(db.execute(query, record).fetchone() is None for record in _records(venues))


def _merge(db: sqlite3.Connection, venues: pd.DataFrame) -> None:
    """The file's columns replace what is stored, blanks included. Other columns stay."""
    fields = list(venues.columns[1:-1])
    slots = ", ".join(f"?{n + 1}" for n in range(len(fields) + 2))
    extra = f"?{len(fields) + 3}"
    db.executemany(
        f"""INSERT INTO venues (listed, lot, {", ".join(venues.columns)})
        VALUES (1, {slots}, json_patch('{{}}', {extra}))
        ON CONFLICT DO UPDATE SET listed = 1, extra = json_patch(extra, {extra})
            {"".join(f", {name} = excluded.{name}" for name in fields)}""",
        ((lot(str(record[0])), *record) for record in _records(venues)),
    )


def search(store: Store, text: str, limit: int = 20) -> pd.DataFrame:
    """The venue with this id, then those whose name or id contains the text, in any case."""
    # SQLite's LIKE folds the case of ASCII letters only, so each letter is spelled both ways.
    letters = (f"[{c.lower()}{c.upper()}]" if c.isalnum() or c in "[*?" else c for c in text)
    found = store.query(
        """SELECT venue_id, name FROM venues WHERE venue_id = ?1
        UNION ALL SELECT venue_id, name FROM venues
        WHERE venue_id <> ?1 AND (name GLOB ?2 OR venue_id GLOB ?2) LIMIT ?3""",
        [text, f"*{''.join(letters)}*", limit],
    )
    return found.astype("str").set_index("venue_id")


def distinct(store: Store, column: Literal["category", "country"]) -> list[str]:
    """The values of an indexed column, by hopping from each to the next instead of scanning."""
    values = store.query(
        f"""WITH RECURSIVE hop(value) AS (
            SELECT min({column}) FROM venues
            UNION ALL SELECT (SELECT min({column}) FROM venues WHERE {column} > value) FROM hop
            WHERE value IS NOT NULL
        ) SELECT value FROM hop WHERE value IS NOT NULL"""
    )
    return list(values.value)
