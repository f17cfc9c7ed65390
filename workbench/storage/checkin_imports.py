"""Writing check-ins: a Parquet file per import, sorted by venue.

A venue gets a key when its first check-ins arrive, and keys that are close belong to venues that
are close. So any run of keys is a partition that Parquet's row-group statistics can pick out, and
a new day's file never touches the old ones. Duplicates are set aside in a second file, from which
they return if the import that had them first is taken back.
"""

import shutil
import sqlite3
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from workbench import geo
from workbench.files import duck
from workbench.files.atomic import flush
from workbench.files.reading.positions import refuse_if_swapped
from workbench.files.reading.rows import PARSED, Rows
from workbench.files.reading.table import UnreadableError
from workbench.storage import checkin_compaction, forgotten_users, ids, imports, staging, venues
from workbench.storage.checkin_matching import Matches, find_duplicates
from workbench.storage.checkin_parts import (
    CHECKIN_COLUMNS,
    KNOWN_FILE,
    open_part,
    parquet_options,
    sort_order,
)
from workbench.storage.checkin_tally import tally, tally_imports
from workbench.storage.guessed_credits import reject_guesses
from workbench.storage.imports import REJECTED_FILE, ROWS_FILE
from workbench.storage.shared_user_ids import mark_shared_id
from workbench.storage.staging import Staged
from workbench.storage.store import Store
from workbench.storage.venue_pins import row_numbers
from workbench.workers import no_step_progress, subprogress

NOTHING_TO_CLUSTER = (
    "each venue's check-ins all have the same coordinates. That is the venue's own position, "
    "copied to every row as in most public check-in sets, so there is nothing to cluster. Pins "
    "need the position that each user's device reported."
)

_FIELDS = ", ".join(CHECKIN_COLUMNS)
_HAS_ACCURACY = "accuracy > 0 AND isfinite(accuracy)"
_SERIAL_BITS = 32
"""A key is a position on a Z-order curve, followed by a serial number of this many bits."""


def has_nothing_to_cluster(at_one_point: int, with_several_checkins: int) -> bool:
    """Whether nearly all the venues that have several check-ins have them all at one point."""
    return at_one_point > 0.9 * with_several_checkins


class VenueKeys:
    """The keys of the stored venues, and of those that are getting their first check-ins."""

    def __init__(self, store: Store) -> None:
        stored = venues.keys_and_pins(store)
        self.stored_ids = self._ids = stored.index.astype("str")
        self._keys = stored.key.to_numpy(np.int64, copy=True)
        self._pins = stored[["lat", "lon"]].astype(float).reset_index(drop=True)
        self._last_serial = np.max(self._keys % (1 << _SERIAL_BITS), initial=0)

    def by_venue(self) -> pd.Series:
        return pd.Series(self._keys, self._ids)

    def look_up(self, counts: pd.DataFrame) -> pd.DataFrame:
        """The `key` and the imported `lat` and `lon` of each venue in a tally, in its order.

        A venue without a key gets one here.
        """
        venue_ids = pd.Index(counts.venue_id, dtype="str")
        rows = row_numbers(self._ids, venue_ids).copy()
        if (is_unknown := rows < 0).any():
            rows[is_unknown] = len(self._ids) + np.arange(is_unknown.sum())
            self._ids = self._ids.append(venue_ids[is_unknown])
            self._keys = np.pad(self._keys, (0, is_unknown.sum()))
        if (is_new := self._keys[rows] == 0).any():
            new = counts[is_new].assign(row=rows[is_new]).sort_values("venue_id")
            serials = self._last_serial + 1 + np.arange(len(new))
            self._keys[new.row] = geo.z_order(new.lat, new.lon) << _SERIAL_BITS | serials
            self._last_serial = serials[-1]
        return self._pins.reindex(rows).assign(key=self._keys[rows])


class CheckInWriter:
    """Writes the files of one command, and then sets the duplicates of all of them aside."""

    def __init__(self, store: Store, work: duck.Duck) -> None:
        self._store, self._work = store, work
        self._forgotten = forgotten_users.stored_digests(store)
        self._keys = VenueKeys(store)
        self._row_counts: dict[Path, int] = {}
        self._last_tally = pd.DataFrame()

    def stage(self, rows: Rows, folder: Path) -> Staged:
        """Check a file's parsed rows, and write them into the folder of its import."""
        reject_guesses(self._store, rows, self._keys.stored_ids)
        is_kept = self._leave_out_forgotten_users(rows) if self._forgotten else "true"
        if "user_id" in rows.columns:
            mark_shared_id(rows, is_kept)
        if unknown := rows.count("accuracy <= 0 AND fault IS NULL"):
            rows.notes.append(f"{unknown:,} accuracies of zero or less count as unknown.")
        arriving = f"""(
            SELECT * REPLACE (if({_HAS_ACCURACY}, accuracy, NULL) AS accuracy)
            FROM {rows.parsed.alias} WHERE fault IS NULL AND {is_kept}
        )"""
        counts = tally(self._work, arriving)
        stored = self._keys.look_up(counts)
        refuse_if_swapped(counts.lat, counts.lon, stored)
        _check_for_venue_file(rows, counts, stored)
        if has_nothing_to_cluster(counts.at_one_point.sum(), (counts.checkins > 1).sum()):
            rows.notes.append(f"Warning: {NOTHING_TO_CLUSTER}")

        report = subprogress(rows.progress, "Sorting", PARSED + 0.05, 0.95)
        self._row_counts[folder] = _write(self._work, arriving, counts, stored, folder, report)
        self._last_tally = counts
        return Staged(self._row_counts[folder], finish=lambda: self._finished[folder])

    @cached_property
    def _finished(self) -> dict[Path, Staged]:
        """Every file's outcome. One pass over all the files is much faster than one for each."""
        work, folders = self._work, list(self._row_counts)
        earlier = imports.live_imports(self._store, "checkins").path
        matches = _set_duplicates_aside(work, [*earlier, *folders], self._row_counts)
        if len(folders) == 1 and not matches[folders[0]].duplicates:
            counts = self._last_tally.sort_values("venue_id")
        else:
            counts = tally_imports(work, folders)
        added = {
            folder: self._row_counts[folder] - matches[folder].duplicates for folder in folders
        }
        files = imports.stored_files(self._store, "checkins")
        files += [folder / ROWS_FILE for folder in folders if added[folder]]
        checkin_compaction.compact(work, self._store.root, files)

        def count_in_venues(db: sqlite3.Connection, import_id: int) -> None:
            venues.add_checkins(db, counts, self._keys.by_venue())

        return {
            folder: Staged(
                added[folder],
                matches[folder].duplicates,
                count_in_venues if folder == folders[-1] else staging.commit_nothing,
                notes=matches[folder].notes(),
            )
            for folder in folders
        }

    def _leave_out_forgotten_users(self, rows: Rows) -> str:
        """Delete their rejected rows, and give SQL for whether a usable row is somebody else's."""
        rejected = rows.rejected()
        theirs = rejected.row[
            forgotten_users.in_rejected_rows(self._work, rejected, self._forgotten)
        ]
        rows.delete(theirs.tolist())
        spellings = forgotten_users.matching_ids(self._work, rows.parsed, self._forgotten)
        is_theirs = forgotten_users.is_one_of(spellings)
        if left_out := len(theirs) + rows.count(is_theirs):
            rows.notes.append(f"{left_out:,} check-ins of deleted users were not stored.")
        return f"NOT {is_theirs}"


def take_back(store: Store, import_id: int) -> None:
    """Undo an import. Rows that later imports set aside as its duplicates count again."""
    with staging.changing_imports(store) as (work, _):
        log = imports.live_imports(store, "checkins")
        keys = VenueKeys(store)
        folders, row_counts, copied = [], {}, []
        for entry in log[log.id != import_id].itertuples():
            folder = entry.path
            if entry.id > import_id and entry.known:
                folder, rows = staging.new_folder(store), all_rows([entry.path])
                counts = tally(work, rows)
                row_counts[folder] = _write(work, rows, counts, keys.look_up(counts), folder)
                copied.append((entry, folder))
            folders.append(folder)

        matches, rewritten = _set_duplicates_aside(work, folders, row_counts), []
        for entry, folder in copied:
            finish_copy(entry.path, folder)
            known = matches[folder].duplicates
            rewritten.append((folder.name, row_counts[folder] - known, known, entry.id))
        remaining = tally_imports(work, folders) if folders else None
        with store.write() as db:
            imports.mark_taken_back(db, import_id)
            imports.replace_folders(db, rewritten)
            venues.replace_checkins(db, None, remaining, keys.by_venue())
        compact_again(store, work)


def compact_again(store: Store, work: duck.Duck) -> None:
    """Replace the compacted files that hold rows of imports which the log no longer lists."""
    files = imports.stored_files(store, "checkins")
    checkin_compaction.remove_outdated(store.root, {file.parent.name for file in files})
    checkin_compaction.compact(work, store.root, files)


def all_rows(folders: list[Path]) -> str:
    """SQL for the imports' rows with their duplicates."""
    files = [folder / name for folder in folders for name in (ROWS_FILE, KNOWN_FILE)]
    return f"(SELECT {_FIELDS} FROM {duck.parquet(files)})"


def finish_copy(stored: Path, folder: Path) -> None:
    """Bring an import's rejected rows along to its new folder, and force that onto the disk."""
    if (stored / REJECTED_FILE).exists():
        shutil.copyfile(stored / REJECTED_FILE, folder / REJECTED_FILE)
    flush(folder)


def _write(
    work: duck.Duck,
    rows: str,
    counts: pd.DataFrame,
    keys: pd.DataFrame,
    folder: Path,
    report: Callable[[float], None] = no_step_progress,
) -> int:
    """Store rows as if none were a duplicate, and count them. `keys` lines up with their tally."""
    work.register("keys", pa.table({"venue_id": counts.venue_id, "key": keys.key.to_numpy("i8")}))
    row_count = int(counts.checkins.sum())
    untimed = work.execute(f"SELECT 1 FROM {rows} WHERE time IS NULL LIMIT 1").fetchall()
    order = sort_order(has_untimed=bool(untimed))
    duck.execute_reporting(
        work,
        f"""COPY (
            SELECT key, {_FIELDS}, {ids.person_number("user_id")} AS {ids.person_column()}
            FROM {rows} LEFT JOIN keys USING (venue_id) ORDER BY {order}
        ) TO {duck.text(folder / ROWS_FILE)} ({parquet_options(row_count)})""",
        report,
    )
    with pa.OSFile(str(folder / KNOWN_FILE), "w") as file:
        pq.write_table(
            open_part(folder / ROWS_FILE).footer.schema.to_arrow_schema().empty_table(), file
        )
    return row_count


def _set_duplicates_aside(
    work: duck.Duck, folders: list[Path], row_counts: dict[Path, int]
) -> dict[Path, Matches]:
    """Move the duplicates of the imports that were just written into their second files.

    `folders` are all the imports, oldest first. `row_counts` has those that were just written.
    """
    matches = find_duplicates(work, folders, list(row_counts))
    for folder, found in matches.items():
        if not found.duplicates:
            continue
        whole = (folder / ROWS_FILE).rename(folder / "whole.parquet")
        for name, join, order, count in (
            (ROWS_FILE, "ANTI", "ORDER BY file_row_number", row_counts[folder] - found.duplicates),
            (KNOWN_FILE, "SEMI", "", found.duplicates),
        ):
            work.execute(
                f"""COPY (
                    FROM {duck.parquet([whole])} AS whole
                    {join} JOIN {found.positions} ON whole.file_row_number = position {order}
                ) TO {duck.text(folder / name)} ({parquet_options(count)})"""
            )
        whole.unlink()
    return matches


def _check_for_venue_file(rows: Rows, counts: pd.DataFrame, pins: pd.DataFrame) -> None:
    """Refuse or warn of a file of venues, which has all the columns that check-ins need."""
    if (
        len(counts) < venues.ROWS_TO_JUDGE_KIND
        or "time" in rows.columns
        or (counts.checkins > 1).any()
    ):
        return
    if np.mean(geo.distance_m(counts.lat, counts.lon, pins.lat, pins.lon) < 0.1) > 0.9:
        raise UnreadableError(
            "it has one row for each venue, at that venue's own pin, so there is nothing to "
            "cluster. Import it as venues."
        )
    rows.notes.append(
        "Warning: it has just one row for each venue. If it is a file of venues, take this import "
        "back and import it as venues."
    )
