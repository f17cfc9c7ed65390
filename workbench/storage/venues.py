"""Venues: one row each in the database, merged from every file that names them."""

import hashlib
import json
import sqlite3
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from workbench.arrays import Floats
from workbench.checkins import CheckIns
from workbench.files import chunks
from workbench.geo import Bounds
from workbench.storage.checkin_files import CheckInFiles
from workbench.storage.store import Store, sql_one_of

ATTRIBUTES = ["name", "category", "chain", "country", "address"]
ROWS_TO_JUDGE_KIND = 20
"""Enough rows to tell a file of venues from one of check-ins."""
_PIN_COLUMNS = ["lat", "lon", "file_lat", "file_lon", "file_pin_import"]
_TYPES = {
    **dict.fromkeys(["venue_id", *ATTRIBUTES, "extra"], "str"),
    **dict.fromkeys(["lat", "lon", "centre_lat", "centre_lon"], "float64"),
    **dict.fromkeys(["key", "checkins"], "int64"),
}
_SELECT = ", ".join(name if name != "key" else "coalesce(key, 0) AS key" for name in _TYPES)


@dataclass(frozen=True)
class Snapshot:
    """Venues, indexed and sorted by id, and the files that hold their check-ins."""

    venues: pd.DataFrame
    checkin_files: CheckInFiles

    def checkins(self) -> CheckIns:
        return self.checkin_files.read(self.venues)


def snapshot(store: Store, venue_ids: Iterable[str] | None = None) -> Snapshot:
    """The named venues that exist, or all venues."""
    # Files first: an import that lands in between then adds venues without rows, not the reverse.
    checkin_files = CheckInFiles.of(store)
    is_wanted, parameters = sql_one_of("venue_id", venue_ids)
    venues = store.query(f"SELECT {_SELECT} FROM venues WHERE {is_wanted}", parameters, _TYPES)
    return Snapshot(venues.set_index("venue_id").sort_index(), checkin_files)


def nearby_together(store: Store) -> Iterator[pd.DataFrame]:
    """Every venue, with the columns of a snapshot, in chunks that each cover few areas.

    The keys of venues with check-ins follow a space-filling curve. The others come first, by the
    squares of a quarter of a degree that their pins are in.
    """
    square = "CAST(lat * 4 AS INT), CAST(lon * 4 AS INT), CAST(lat * 50 AS INT), lon"
    query = f"SELECT {_SELECT} FROM venues ORDER BY key, {square}, venue_id"
    for chunk in store.query_in_chunks(query, [], _TYPES, chunks.ROWS_IN_A_CHUNK):
        yield chunk.set_index("venue_id")


def known_only_by_labels(store: Store) -> list[str]:
    """The venues that no venue file and no check-in names."""
    with store.read() as db:
        found = db.execute(
            """SELECT venue_id FROM label_states CROSS JOIN venues USING (venue_id)
            WHERE NOT listed AND checkins = 0 ORDER BY venue_id"""
        )
        return [venue_id for (venue_id,) in found]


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


def queue_order(venue_id: str) -> int:
    """A venue's place in a random order that is the same in every workspace."""
    digest = hashlib.blake2b(venue_id.encode(), digest_size=7, person=b"queue").digest()
    return int.from_bytes(digest)


def register(db: sqlite3.Connection, venue_ids: Iterable[str]) -> None:
    db.executemany(
        "INSERT OR IGNORE INTO venues (venue_id, queue_order) VALUES (?, ?)",
        ((venue_id, queue_order(venue_id)) for venue_id in venue_ids),
    )


def drop_unnamed(db: sqlite3.Connection) -> None:
    """Remove the venues that no file and no label names any more."""
    db.execute(
        """DELETE FROM venues
        WHERE NOT listed AND checkins = 0 AND venue_id NOT IN (SELECT venue_id FROM label_states)"""
    )


def merge_file(
    db: sqlite3.Connection, import_id: int, rows: pd.DataFrame, own_output: Collection[str]
) -> None:
    """Store a venue file's rows. Its columns replace what is stored, blanks included.

    The pins of the venues in `own_output` become live pins, but leave the imported pins alone.
    """
    db.executemany(
        "INSERT OR IGNORE INTO own_output_rows (import_id, venue_id) VALUES (?, ?)",
        ((import_id, venue_id) for venue_id in own_output),
    )
    _merge(db, import_id, rows, rows.venue_id.isin(own_output))


def merge_files_again(db: sqlite3.Connection, files: Iterable[tuple[int, pd.DataFrame]]) -> None:
    """Make these imports' rows, oldest first, all that is known from venue files."""
    blanks = ", ".join(f"{name} = NULL" for name in [*ATTRIBUTES, *_PIN_COLUMNS])
    db.execute(f"UPDATE venues SET listed = 0, closed = 0, extra = '{{}}', {blanks}")
    for import_id, rows in files:
        found = db.execute("SELECT venue_id FROM own_output_rows WHERE import_id = ?", [import_id])
        _merge(db, import_id, rows, rows.venue_id.isin([venue_id for (venue_id,) in found]))
    drop_unnamed(db)


def add_checkins(db: sqlite3.Connection, tally: pd.DataFrame, keys: pd.Series) -> None:
    """Add a tally to the venues' counts. The centre comes from the side with more check-ins."""
    tally = tally.assign(key=keys.reindex(tally.venue_id).to_numpy())
    columns = [tally[name].tolist() for name in ("venue_id", "checkins", "key", "lat", "lon")]
    db.executemany(
        """INSERT INTO venues (queue_order, venue_id, checkins, key, centre_lat, centre_lon)
        VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (venue_id) DO UPDATE SET
            centre_lat = iif(excluded.checkins > checkins, excluded.centre_lat, centre_lat),
            centre_lon = iif(excluded.checkins > checkins, excluded.centre_lon, centre_lon),
            checkins = checkins + excluded.checkins,
            key = excluded.key""",
        zip(map(queue_order, columns[0]), *columns, strict=True),
    )


def replace_checkins(
    db: sqlite3.Connection, venue_ids: list[str] | None, tally: pd.DataFrame | None, keys: pd.Series
) -> None:
    """Set what the named venues, or all venues, know of their check-ins from a new tally."""
    is_named, parameters = sql_one_of("venue_id", venue_ids)
    db.execute(
        f"""UPDATE venues SET checkins = 0, key = NULL, centre_lat = NULL, centre_lon = NULL
        WHERE {is_named}""",
        parameters,
    )
    if tally is not None:
        add_checkins(db, tally, keys)
    drop_unnamed(db)


def came_back(store: Store, import_id: int, venue_id: str) -> bool:
    """Whether an import's pin for a venue was one that the workspace itself had written."""
    query = "SELECT 1 FROM own_output_rows WHERE import_id = ? AND venue_id = ?"
    return not store.query(query, [import_id, venue_id]).empty


def count_changed(store: Store, rows: pd.DataFrame) -> int:
    """Count the rows of a venue file that say something new."""
    rows = rows.rename(columns={"lat": "file_lat", "lon": "file_lon"})
    is_same = " AND ".join(
        "json_patch(extra, ?) = extra" if name == "extra" else f"{name} IS ?" for name in rows
    )
    with store.read() as db:
        db.execute("BEGIN")
        query = f"SELECT 1 FROM venues WHERE listed AND {is_same}"
        return sum(db.execute(query, record).fetchone() is None for record in _records(rows))


def file_pins(store: Store, venue_ids: Iterable[str] | None = None) -> pd.DataFrame:
    """What venue files say of each venue's pin, and whether they call it `closed`."""
    is_wanted, parameters = sql_one_of("venue_id", venue_ids)
    types = {"venue_id": "str", **dict.fromkeys(_PIN_COLUMNS, "float64"), "closed": "bool"}
    query = f"SELECT {', '.join(types)} FROM venues WHERE {is_wanted}"
    return store.query(query, parameters, types).set_index("venue_id")


def keys_and_pins(store: Store) -> pd.DataFrame:
    """Every venue's `key`, which is 0 without check-ins, and its imported `lat` and `lon`."""
    query = "SELECT venue_id, coalesce(key, 0) AS key, lat, lon FROM venues"
    return store.query(query).set_index("venue_id")


def whereabouts(store: Store) -> pd.DataFrame:
    """Every venue's number of `checkins`, and the `lat` and `lon` of those or else of its pin."""
    query = """SELECT venue_id, checkins, coalesce(centre_lat, lat) AS lat,
        coalesce(centre_lon, lon) AS lon FROM venues"""
    types = {name: _TYPES[name] for name in ("venue_id", "checkins", "lat", "lon")}
    return store.query(query, [], types).set_index("venue_id")


def imported_pins(store: Store) -> Iterator[pd.DataFrame]:
    """The `lat` and `lon` of every imported pin, in chunks."""
    query = "SELECT lat, lon FROM venues WHERE lat NOT NULL AND lon NOT NULL"
    types = dict.fromkeys(["lat", "lon"], "float64")
    return store.query_in_chunks(query, [], types, chunks.ROWS_IN_A_CHUNK)


def rough_positions(store: Store, venue_id: str) -> tuple[Floats, Floats]:
    """The latitudes and the longitudes of a venue's imported pin and of its check-ins' centre."""
    query = "SELECT lat, centre_lat, lon, centre_lon FROM venues WHERE venue_id = ?"
    with store.read() as db:
        known = db.execute(query, [venue_id]).fetchone()
    lat, lon = np.array(known or [None] * 4, dtype=float).reshape(2, 2)
    return lat, lon


def first_with_checkins(store: Store) -> tuple[float, float] | None:
    """Where the check-ins of some venue are, to open a map on."""
    query = "SELECT centre_lat, centre_lon FROM venues WHERE checkins > 0 ORDER BY queue_order"
    with store.read() as db:
        found = db.execute(f"{query} LIMIT 1").fetchone()
    return found and (found[0], found[1])


def with_checkins_in(store: Store, bounds: Bounds) -> list[str]:
    """The ids of the venues whose check-ins lie in an area."""
    query = f"SELECT venue_id FROM venues v WHERE checkins > 0 AND {within(bounds)}"
    return list(store.query(query).venue_id)


def count_by(store: Store, by: Literal["category", "country"]) -> pd.Series:
    counts = store.query(f"SELECT {by} AS value, count(*) AS venues FROM venues GROUP BY 1")
    return counts.venues.groupby(counts.value.fillna("unknown")).sum()


def _merge(db: sqlite3.Connection, import_id: int, rows: pd.DataFrame, is_own: pd.Series) -> None:
    if "lat" in rows:
        rows = rows.assign(file_lat=rows.lat, file_lon=rows.lon, file_pin_import=import_id)
        _upsert(db, rows[is_own].drop(columns=["lat", "lon"]))
    _upsert(db, rows[~is_own])


def _upsert(db: sqlite3.Connection, rows: pd.DataFrame) -> None:
    # A null in the patch removes a stored key, so the update needs the patch as the file gave it.
    patches, rows = rows.extra, rows.drop(columns="extra")
    updates = {name: f"excluded.{name}" for name in rows.columns.drop("venue_id")}
    if "file_pin_import" in rows:
        # A source catalogue that still has its old pin says nothing of production, so any release
        # is newer than that.
        repeats_imported = "lat IS excluded.lat AND lon IS excluded.lon" if "lat" in rows else "0"
        updates["file_pin_import"] = f"""CASE
            WHEN file_lat IS excluded.file_lat AND file_lon IS excluded.file_lon
                THEN file_pin_import
            WHEN {repeats_imported} THEN 0
            ELSE excluded.file_pin_import END"""
    db.executemany(
        f"""INSERT INTO venues (listed, {", ".join(rows)}, queue_order, extra)
        VALUES (1, {"?, " * rows.shape[1]} ?, json_patch('{{}}', ?))
        ON CONFLICT (venue_id) DO UPDATE SET listed = 1, extra = json_patch(extra, ?)
            {"".join(f", {name} = {value}" for name, value in updates.items())}""",
        _records(
            rows.assign(
                queue_order=list(map(queue_order, rows.venue_id)), new=patches, patch=patches
            )
        ),
    )


def _records(rows: pd.DataFrame) -> Iterable[tuple[object, ...]]:
    columns = (rows[name].to_numpy(dtype=object, na_value=None) for name in rows)
    return zip(*columns, strict=True)


def search(store: Store, text: str, limit: int = 20) -> pd.DataFrame:
    """The venue with this id, then those whose name or id contains the text, in any case."""
    # SQLite's LIKE folds the case of ASCII letters only, so each letter is spelled both ways.
    letters = (f"[{c.lower()}{c.upper()}]" if c.isalnum() or c in "[*?" else c for c in text)
    pattern = f"*{''.join(letters)}*"
    found = store.query(
        """SELECT venue_id, name FROM venues WHERE venue_id = ?
        UNION ALL SELECT venue_id, name FROM venues
        WHERE venue_id <> ? AND (name GLOB ? OR venue_id GLOB ?) LIMIT ?""",
        [text, text, pattern, pattern, limit],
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


def random_sample(store: Store, size: int) -> pd.DataFrame:
    """The first venues of the random order, with the columns of a snapshot. It reads no others."""
    query = f"SELECT {_SELECT} FROM venues ORDER BY queue_order LIMIT ?"
    return store.query(query, [size]).astype(_TYPES).set_index("venue_id")
