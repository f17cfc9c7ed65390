"""Writing check-ins: a Parquet file per import, sorted by venue.

A venue gets a key when its first check-ins arrive, and keys that are close belong to venues that
are close. So any run of keys is a partition that Parquet's row-group statistics can pick out, and
a new day's file never touches the old ones. Rows that an earlier import already had are set aside
in a second file, from which they return if that import is taken back.
"""

import hashlib
import re
import sqlite3
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from workbench import geo
from workbench.data import duck, imports, venues
from workbench.data.export import as_plain_text, write_table
from workbench.data.files import flush
from workbench.data.imports import REJECTED_FILE, ROWS_FILE, Staged
from workbench.data.reading.positions import refuse_if_swapped
from workbench.data.reading.rows import PARSED, Rows
from workbench.data.reading.table import UnreadableError
from workbench.data.store import Store
from workbench.workers import during, unreported

NOTHING_TO_CLUSTER = (
    "each venue's check-ins all have the same coordinates. That is the venue's own position, "
    "copied to every row as in most public check-in sets, so there is nothing to cluster. Pins "
    "need the position that each user's device reported."
)

_KNOWN_FILE = "known.parquet"
_FIELDS = "venue_id, time, lat, lon, accuracy, user_id, checkin_id"
# To a centimetre, because another export of the same row may have been rounded differently.
_WHOLE_ROW = (
    "struct_pack(venue_id, time, y := round(lat, 7), x := round(lon, 7), accuracy, user_id)"
)
_IS_MEASURED = "accuracy > 0 AND isfinite(accuracy)"
_SERIAL_BITS = 32


def has_nothing_to_cluster(at_one_point: int, with_several_checkins: int) -> bool:
    return at_one_point > 0.9 * with_several_checkins


class CheckInWriter:
    """Writes imports one after another, each against those before it."""

    def __init__(self, store: Store, work: duck.Duck, earlier: list[Path] | None = None) -> None:
        self._work = work
        self._earlier = imports.stored_files(store, "checkins") if earlier is None else earlier
        self._forgotten = store.query("SELECT digest FROM forgotten_users")
        self._venues = store.query(
            "SELECT venue_id, coalesce(key, 0) AS key, lat, lon FROM venues"
        ).set_index("venue_id")
        self._keys = self._venues.key[self._venues.key > 0].astype("int64")

    def stage(self, rows: Rows, folder: Path) -> Staged:
        self._work.register("forgotten", self._forgotten)
        if len(self._forgotten):
            is_forgotten = "sha256(user_id) IN (FROM forgotten)"
            (gone,) = self._work.execute(f"DELETE FROM parsed WHERE {is_forgotten}").fetchall()[0]
            if gone:
                rows.notes.append(f"{gone:,} check-ins of deleted users were not stored.")
        if unknown := rows.count(f"fault IS NULL AND accuracy < 'inf' AND NOT ({_IS_MEASURED})"):
            rows.notes.append(f"{unknown:,} accuracies of zero or less count as unknown.")
        self._work.execute(
            f"""CREATE OR REPLACE VIEW arriving AS SELECT row, {_FIELDS} FROM (
                SELECT * REPLACE (if({_IS_MEASURED}, accuracy, NULL) AS accuracy)
                FROM parsed WHERE fault IS NULL
            )"""
        )
        tally = _tally(self._work, "arriving")
        pins = self._venues.reindex(tally.venue_id)
        refuse_if_swapped(tally.lat, tally.lon, pins)
        _doubt_if_venues(rows, tally, pins)
        if has_nothing_to_cluster(tally.at_one_point.sum(), (tally.checkins > 1).sum()):
            rows.notes.append(f"Warning: {NOTHING_TO_CLUSTER}")

        self._assign_keys(tally)
        added, known = self.write(folder, during(rows.progress, "Sorting", PARSED + 0.05, 0.95))
        if known:
            tally = _tally(self._work, duck.parquet([folder / ROWS_FILE]))
        tally["key"] = self._keys.reindex(tally.venue_id).to_numpy()
        return Staged(added, known, lambda db, _: _count_in(db, tally))

    def write(self, folder: Path, report: Callable[[float], None]) -> tuple[int, int]:
        """Store the view `arriving`, and count its rows that were new and those that were not."""
        self._work.register("keys", self._keys.rename_axis("venue_id").reset_index(name="key"))
        self._work.execute(f"CREATE OR REPLACE TABLE known AS {self._known_rows()}")
        counts: list[int] = []
        for name, test in ((ROWS_FILE, "NOT IN"), (_KNOWN_FILE, "IN")):
            counts += duck.execute_reporting(
                self._work,
                f"""COPY (
                    SELECT coalesce(key, 0) AS key, {_FIELDS}
                    FROM arriving LEFT JOIN keys USING (venue_id)
                    WHERE row {test} (FROM known) ORDER BY key, time, lat, lon, accuracy
                ) TO {duck.text(folder / name)} (COMPRESSION zstd, ROW_GROUP_SIZE 65536)""",
                report if name == ROWS_FILE else unreported,
            )[0]
        self._earlier = [*self._earlier, folder / ROWS_FILE]
        return counts[0], counts[1]

    def _assign_keys(self, tally: pd.DataFrame) -> None:
        new = tally[self._keys.index.get_indexer(tally.venue_id) < 0]
        last_serial = np.max(self._keys.to_numpy() % (1 << _SERIAL_BITS), initial=0)
        keys = geo.z_order(new.lat, new.lon) << _SERIAL_BITS | last_serial + 1 + np.arange(len(new))
        self._keys = pd.concat([self._keys, pd.Series(np.asarray(keys), index=new.venue_id)])

    def _known_rows(self) -> str:
        """SQL for the arriving rows that are stored already.

        Rows match by `checkin_id` if both have one, else whole, if they have a time. Three copies
        of a row against two stored ones leave one that is new.
        """
        if not self._earlier:
            return "SELECT row FROM arriving LIMIT 0"
        if self._is_an_earlier_file():
            return "SELECT row FROM arriving"
        stored = duck.parquet(self._earlier)
        first, last = self._work.sql(
            "SELECT epoch_us(min(time)), epoch_us(max(time)) FROM arriving"
        ).fetchall()[0]
        return f"""
            SELECT row FROM arriving WHERE checkin_id IN (SELECT checkin_id FROM {stored})
            UNION (
                SELECT row FROM (SELECT row, checkin_id, {_WHOLE_ROW} AS whole FROM arriving)
                JOIN (
                    SELECT {_WHOLE_ROW} AS whole, count(*) AS copies,
                        count_if(checkin_id IS NULL) AS copies_without_id
                    FROM {stored}
                    WHERE time BETWEEN make_timestamptz({first or 0})
                        AND make_timestamptz({last or 0})
                    GROUP BY whole
                ) USING (whole)
                QUALIFY row_number() OVER (PARTITION BY whole ORDER BY row)
                    <= if(checkin_id IS NULL, copies, copies_without_id)
            )"""

    def _is_an_earlier_file(self) -> bool:
        """Rows without a time cannot be matched singly, but a file saved again can be, whole."""

        def content(source: str) -> object:
            sums = f"count(*), sum(hash({_WHOLE_ROW}, checkin_id))"
            return self._work.sql(f"SELECT {sums} FROM {source}").fetchall()

        def count(source: str) -> object:
            return self._work.sql(f"SELECT count(*) FROM {source}").fetchall()

        size = count("arriving")
        files = (duck.parquet([file]) for file in self._earlier)
        return any(count(file) == size and content(file) == content("arriving") for file in files)


def take_back(store: Store, import_id: int) -> None:
    with imports.changing_imports(store) as (work, _):
        log = imports.live_imports(store, "checkins")
        _rewrite(store, work, log[log.id != import_id], (log.id > import_id) & (log.known > 0))


def forget_user(
    store: Store, user_id: str, *, on_found: Callable[[list[str]], None] | None = None
) -> int:
    """Delete a user's check-ins from every file, and count them.

    If the user has check-ins, `on_found` is called with the ids of their venues. That happens
    before anything is deleted, and while the import lock is held.
    """
    theirs = f"user_id = {duck.text(user_id)}"
    with imports.changing_imports(store) as (work, _):
        log = imports.live_imports(store, "checkins")

        def count(files: list[Path]) -> int:
            found = work.sql(f"SELECT count(*) FROM {duck.parquet(files)} WHERE {theirs}")
            return int(found.fetchall()[0][0])

        deleted = sum(count([folder / ROWS_FILE]) for folder in log.path)
        holds_them = pd.Series([count(_files(folder)) > 0 for folder in log.path], dtype=bool)
        if on_found and holds_them.any():
            stored = duck.parquet([file for folder in log.path for file in _files(folder)])
            found = work.sql(f"SELECT DISTINCT venue_id FROM {stored} WHERE {theirs} ORDER BY 1")
            on_found([venue_id for (venue_id,) in found.fetchall()])
        for folder in log.path:
            _forget_in_rejected(folder / REJECTED_FILE, user_id)
        _rewrite(store, work, log, holds_them, without_user=user_id)
    return deleted


def _files(folder: Path) -> list[Path]:
    return [folder / ROWS_FILE, folder / _KNOWN_FILE]


def _rewrite(
    store: Store,
    work: duck.Duck,
    log: pd.DataFrame,
    stale: pd.Series,
    without_user: str | None = None,
) -> None:
    """Make the imports in `log` the only ones, with those that are `stale` written anew."""
    kept = "true" if without_user is None else f"user_id IS DISTINCT FROM {duck.text(without_user)}"
    files: list[Path] = []
    updates = []
    for n, entry in log.iterrows():
        folder = entry.path
        if stale[n]:
            work.execute(
                f"""CREATE OR REPLACE TABLE arriving AS SELECT row_number() OVER () AS row, *
                FROM (SELECT {_FIELDS} FROM {duck.parquet(_files(folder))} WHERE {kept})"""
            )
            folder = imports.new_folder(store)
            updates.append(
                [
                    folder.name,
                    *CheckInWriter(store, work, files).write(folder, unreported),
                    entry.id,
                ]
            )
            if (rejected := entry.path / REJECTED_FILE).exists():
                (folder / REJECTED_FILE).write_bytes(rejected.read_bytes())
            flush(folder)
        files.append(folder / ROWS_FILE)

    tally = _tally(work, duck.parquet(files), "any_value(key) AS key,") if files else None
    dropped = set(imports.live_imports(store, "checkins").id) - set(log.id)
    with store.write() as db:
        for import_id in dropped:
            imports.mark_taken_back(db, import_id)
        db.executemany("UPDATE imports SET folder = ?, added = ?, known = ? WHERE id = ?", updates)
        db.execute(
            "UPDATE venues SET checkins = 0, key = NULL, centre_lat = NULL, centre_lon = NULL"
        )
        if tally is not None:
            _count_in(db, tally)
        if without_user is not None:
            digest = hashlib.sha256(without_user.encode()).hexdigest()
            db.execute("INSERT OR IGNORE INTO forgotten_users VALUES (?)", [digest])
        venues.drop_unnamed(db)


def _forget_in_rejected(path: Path, user_id: str) -> None:
    if not path.exists():
        return
    rejected = pd.read_csv(path, dtype="str", keep_default_na=False)
    as_written = as_plain_text(pd.DataFrame({"user_id": [user_id]})).user_id[0]
    theirs = rejected.line.str.contains(rf"(?<![\w.]){re.escape(user_id)}(?![\w.])")
    if "user_id" in rejected:
        theirs |= rejected.user_id.str.strip().isin([as_written, f"{user_id}.0"])
    write_table(rejected[~theirs], path)


def _doubt_if_venues(rows: Rows, tally: pd.DataFrame, pins: pd.DataFrame) -> None:
    """A file of venues has all the columns that check-ins need."""
    if len(tally) < venues.TELLING_ROWS or "time" in rows.columns or (tally.checkins > 1).any():
        return
    if np.mean(geo.distance_m(tally.lat, tally.lon, pins.lat, pins.lon) < 0.1) > 0.9:
        raise UnreadableError(
            "it has one row for each venue, at that venue's own pin, so there is nothing to "
            "cluster. Import it as venues."
        )
    rows.notes.append(
        "Warning: it has just one row for each venue. If it is a file of venues, take this import "
        "back and import it as venues."
    )


def _tally(work: duck.Duck, source: str, more: str = "") -> pd.DataFrame:
    """Each venue's count and rough centre.

    That is the median of seven rows picked by lot: a true median would keep every row in memory.
    """

    def middle(axis: str) -> str:
        picks = ", ".join(f"arg_min(rows.{axis}, hash(xor(lot, {n})))" for n in range(7))
        return f"list_sort([{picks}])[4] AS {axis}"

    return work.sql(
        f"""SELECT venue_id, {more} count(*) AS checkins, {middle("lat")}, {middle("lon")},
            count(*) > 1 AND min(lot) = max(lot) AS at_one_point
        FROM (SELECT *, hash(lat, lon) AS lot FROM {source}) AS rows
        GROUP BY venue_id ORDER BY venue_id"""
    ).df()


def _count_in(db: sqlite3.Connection, tally: pd.DataFrame) -> None:
    columns = (tally[name].tolist() for name in ("venue_id", "checkins", "key", "lat", "lon"))
    db.executemany(
        """INSERT INTO venues (lot, venue_id, checkins, key, centre_lat, centre_lon)
        VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
            centre_lat = iif(excluded.checkins > checkins, excluded.centre_lat, centre_lat),
            centre_lon = iif(excluded.checkins > checkins, excluded.centre_lon, centre_lon),
            checkins = checkins + excluded.checkins,
            key = excluded.key""",
        zip(map(venues.lot, tally.venue_id), *columns, strict=True),
    )
