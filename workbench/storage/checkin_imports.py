"""Writing check-ins: a Parquet file per import, sorted by venue.

A venue gets a key when its first check-ins arrive, and keys that are close belong to venues that
are close. So any run of keys is a partition that Parquet's row-group statistics can pick out, and
a new day's file never touches the old ones. Duplicates are set aside in a second file, from which
they return if the import that had them first is taken back.
"""

import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from workbench import geo
from workbench.files import duck
from workbench.files.atomic import flush
from workbench.files.reading.positions import refuse_if_swapped
from workbench.files.reading.rows import PARSED, Rows
from workbench.files.reading.table import UnreadableError
from workbench.storage import forgotten_users, ids, imports, staging, uploads, venues
from workbench.storage.checkin_matching import Matches, StoredImport, find_duplicates
from workbench.storage.checkin_parts import CHECKIN_COLUMNS, parquet_options, sort_order
from workbench.storage.guessed_credits import reject_guesses
from workbench.storage.imports import REJECTED_FILE, ROWS_FILE
from workbench.storage.shared_user_ids import mark_shared_id
from workbench.storage.staging import Staged
from workbench.storage.store import Store
from workbench.workers import no_step_progress, subprogress

NOTHING_TO_CLUSTER = (
    "each venue's check-ins all have the same coordinates. That is the venue's own position, "
    "copied to every row as in most public check-in sets, so there is nothing to cluster. Pins "
    "need the position that each user's device reported."
)

_KNOWN_FILE = "known.parquet"
_FIELDS = ", ".join(CHECKIN_COLUMNS)
_PARQUET_OPTIONS = f"({parquet_options(1 << 21)})"
_HAS_ACCURACY = "accuracy > 0 AND isfinite(accuracy)"
_SERIAL_BITS = 32
"""A key is a position on a Z-order curve, followed by a serial number of this many bits."""


def has_nothing_to_cluster(at_one_point: int, with_several_checkins: int) -> bool:
    """Whether nearly all the venues that have several check-ins have them all at one point."""
    return at_one_point > 0.9 * with_several_checkins


class CheckInWriter:
    """Writes imports one after another, each without the rows of those before it."""

    def __init__(self, store: Store, work: duck.Duck, earlier: list[Path] | None = None) -> None:
        """`earlier` are the folders of the imports that come first. By default, all do."""
        self._store, self._work = store, work
        folders = imports.live_imports(store, "checkins").path if earlier is None else earlier
        self._earlier = [_files_of(folder) for folder in folders]
        self._forgotten = forgotten_users.stored_digests(store)
        self._venues = venues.keys_and_pins(store)
        self.keys = self._venues.key[self._venues.key > 0].astype("int64")

    def stage(self, rows: Rows, folder: Path) -> Staged:
        """Check a file's parsed rows, and write them into the folder of its import."""
        reject_guesses(self._store, rows, self._venues.index)
        is_kept = self._leave_out_forgotten_users(rows) if self._forgotten else "true"
        if "user_id" in rows.columns:
            mark_shared_id(rows, is_kept)
        if unknown := rows.count(f"fault IS NULL AND accuracy < 'inf' AND NOT ({_HAS_ACCURACY})"):
            rows.notes.append(f"{unknown:,} accuracies of zero or less count as unknown.")
        arriving = (
            rows.parsed.filter(f"fault IS NULL AND {is_kept}")
            .select(f"* REPLACE (if({_HAS_ACCURACY}, accuracy, NULL) AS accuracy)")
            .select(f"row, {_FIELDS}")
        )
        tally = _tally(arriving)
        pins = self._venues.reindex(tally.venue_id)
        refuse_if_swapped(tally.lat, tally.lon, pins)
        _check_for_venue_file(rows, tally, pins)
        if has_nothing_to_cluster(tally.at_one_point.sum(), (tally.checkins > 1).sum()):
            rows.notes.append(f"Warning: {NOTHING_TO_CLUSTER}")

        self._assign_keys(tally)
        report = subprogress(rows.progress, "Sorting", PARSED + 0.05, 0.95)
        added, known, matches = self._write(arriving, folder, report)
        rows.notes.extend(matches.notes())
        if known:
            tally = _tally(_counted_rows(self._work, [folder]))
        return Staged(added, known, lambda db, _: venues.add_checkins(db, tally, self.keys))

    def keep(self, stored: Path) -> None:
        """Put a stored import, as it is, before those that are written next."""
        self._earlier.append(_files_of(stored))

    def match_again(self, stored: Path, folder: Path) -> tuple[int, int]:
        """Write a stored import into a new folder, and count its new rows and its duplicates."""
        self._work.execute(
            f"""CREATE OR REPLACE TABLE returning_rows AS
            SELECT row_number() OVER () AS row, {_FIELDS} FROM {_all_rows([stored])}"""
        )
        returning = self._work.table("returning_rows")
        self._assign_keys(_tally(returning))
        added, known, _ = self._write(returning, folder, no_step_progress)
        return added, known

    def _write(
        self, rows: duck.Relation, folder: Path, report: Callable[[float], None]
    ) -> tuple[int, int, Matches]:
        """Store a relation's rows, and count those that were new and those that were not."""
        self._work.register("keys", self.keys.rename_axis("venue_id").reset_index(name="key"))
        matches = find_duplicates(self._work, rows, self._earlier)
        counts: list[int] = []
        for name, join in ((ROWS_FILE, "ANTI"), (_KNOWN_FILE, "SEMI")):
            counts += duck.execute_reporting(
                self._work,
                f"""COPY (
                    SELECT key, {_FIELDS}, {ids.person_number("user_id")} AS {ids.person_column()}
                    FROM {duck.subquery(rows)}
                    {join} JOIN {duck.subquery(matches.duplicates)} USING (row)
                    LEFT JOIN keys USING (venue_id)
                    ORDER BY {sort_order()}
                ) TO {duck.text(folder / name)} {_PARQUET_OPTIONS}""",
                report if name == ROWS_FILE else no_step_progress,
            )[0]
        self.keep(folder)
        return counts[0], counts[1], matches

    def _leave_out_forgotten_users(self, rows: Rows) -> str:
        """Delete their rejected rows, and give SQL for whether a usable row is somebody else's."""
        rejected = rows.rejected()
        theirs = rejected.row[
            forgotten_users.in_rejected_rows(self._work, rejected, self._forgotten)
        ]
        rows.delete(theirs.tolist())
        spellings = forgotten_users.matching_ids(self._work, rows.parsed, self._forgotten)
        is_theirs = _has_user_id(spellings)
        if left_out := len(theirs) + rows.count(is_theirs):
            rows.notes.append(f"{left_out:,} check-ins of deleted users were not stored.")
        return f"NOT {is_theirs}"

    def _assign_keys(self, tally: pd.DataFrame) -> None:
        """Give a key to each venue that has none."""
        new = tally[self.keys.index.get_indexer(tally.venue_id) < 0]
        last_serial = np.max(self.keys.to_numpy() % (1 << _SERIAL_BITS), initial=0)
        keys = geo.z_order(new.lat, new.lon) << _SERIAL_BITS | last_serial + 1 + np.arange(len(new))
        self.keys = pd.concat([self.keys, pd.Series(np.asarray(keys), index=new.venue_id)])


def take_back(store: Store, import_id: int) -> None:
    """Undo an import. Rows that later imports set aside as its duplicates count again."""
    with staging.changing_imports(store) as (work, _):
        log = imports.live_imports(store, "checkins")
        writer = CheckInWriter(store, work, earlier=[])
        folders, rewritten = [], []
        for entry in log[log.id != import_id].itertuples():
            folder = entry.path
            if entry.id > import_id and entry.known:
                folder = staging.new_folder(store)
                added, known = writer.match_again(entry.path, folder)
                _finish_copy(entry.path, folder)
                rewritten.append((folder.name, added, known, entry.id))
            else:
                writer.keep(folder)
            folders.append(folder)

        tally = _tally(_counted_rows(work, folders)) if folders else None
        with store.write() as db:
            imports.mark_taken_back(db, import_id)
            imports.replace_folders(db, rewritten)
            venues.replace_checkins(db, None, tally, writer.keys)


def forget_user(
    store: Store, user_id: str, *, on_found: Callable[[list[str]], None] | None = None
) -> int:
    """Delete a user's check-ins under any spelling of the id, and count them.

    Their rejected rows go too, as do copies of uploads and what the database has freed. Later
    imports leave the user out, even if nothing was found now. A placeholder such as `NULL` is
    nobody, so it changes nothing.

    If the user has check-ins, `on_found` is called with the ids of their venues. That happens
    before anything is deleted, and while the import lock is held.
    """
    with staging.changing_imports(store) as (work, _):
        if (digest := forgotten_users.digest_of(user_id)) is None:
            return 0
        log = imports.live_imports(store, "checkins")
        is_theirs, venue_ids = _find_user(work, list(log.path), user_id)
        if venue_ids and on_found:
            on_found(venue_ids)

        uploads.remove_all(store)
        folders, rewritten, rejected_counts, deleted = [], [], [], 0
        for entry in log.itertuples():
            folder = entry.path
            if removed := forgotten_users.remove_rejected(work, folder / REJECTED_FILE, digest):
                rejected_counts.append((removed, entry.id))
            if work.sql(f"FROM {_all_rows([folder])} WHERE {is_theirs} LIMIT 1").fetchall():
                folder = staging.new_folder(store)
                added, known = _copy_rows(work, entry.path, folder, f"NOT {is_theirs}")
                rewritten.append((folder.name, added, known, entry.id))
                deleted += entry.added - added
            folders.append(folder)

        tally = None
        if venue_ids:
            visited = work.from_df(pd.DataFrame({"venue_id": venue_ids}))
            tally = _tally(_counted_rows(work, folders).join(visited, "venue_id", "semi"))
        keys = venues.keys_and_pins(store).key
        with store.write() as db:
            imports.replace_folders(db, rewritten)
            imports.subtract_rejected(db, rejected_counts)
            venues.replace_checkins(db, venue_ids, tally, keys)
            forgotten_users.add(db, digest)
    forgotten_users.erase_freed_pages(store)
    return int(deleted)


def _find_user(work: duck.Duck, folders: list[Path], user_id: str) -> tuple[str, list[str]]:
    """SQL for whether a stored row is the user's, and the ids of the venues of those rows."""
    if not folders:
        return "false", []
    found = work.execute(
        f"""SELECT DISTINCT user_id, venue_id FROM {_all_rows(folders)}
        WHERE {ids.canonical("user_id")} = ?""",
        [ids.canonical_id(user_id)],
    ).df()
    return _has_user_id(found.user_id.unique()), sorted(found.venue_id.unique())


def _has_user_id(spellings: Iterable[str]) -> str:
    return f"coalesce(user_id IN ({', '.join([*map(duck.text, spellings), 'NULL'])}), false)"


def _files_of(folder: Path) -> StoredImport:
    return StoredImport(added=folder / ROWS_FILE, known=folder / _KNOWN_FILE)


def _counted_rows(work: duck.Duck, folders: list[Path]) -> duck.Relation:
    """The imports' rows without their duplicates."""
    return work.sql(f"FROM {duck.parquet([folder / ROWS_FILE for folder in folders])}")


def _all_rows(folders: list[Path]) -> str:
    """SQL for the imports' rows with their duplicates."""
    return duck.parquet([folder / name for folder in folders for name in (ROWS_FILE, _KNOWN_FILE)])


def _copy_rows(work: duck.Duck, stored: Path, folder: Path, where: str) -> tuple[int, int]:
    """Copy the rows of an import that meet a condition, and count new ones and duplicates."""
    added, known = (
        work.execute(
            f"""COPY (FROM {duck.parquet([stored / name])} WHERE {where})
            TO {duck.text(folder / name)} {_PARQUET_OPTIONS}"""
        ).fetchall()[0][0]
        for name in (ROWS_FILE, _KNOWN_FILE)
    )
    _finish_copy(stored, folder)
    return added, known


def _finish_copy(stored: Path, folder: Path) -> None:
    """Bring an import's rejected rows along to its new folder, and force that onto the disk."""
    if (stored / REJECTED_FILE).exists():
        shutil.copyfile(stored / REJECTED_FILE, folder / REJECTED_FILE)
    flush(folder)


def _check_for_venue_file(rows: Rows, tally: pd.DataFrame, pins: pd.DataFrame) -> None:
    """Refuse or warn of a file of venues, which has all the columns that check-ins need."""
    if (
        len(tally) < venues.ROWS_TO_JUDGE_KIND
        or "time" in rows.columns
        or (tally.checkins > 1).any()
    ):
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


def _tally(rows: duck.Relation) -> pd.DataFrame:
    """Each venue's number of check-ins, their rough centre, and whether all are at one point.

    The centre is the median of seven rows picked by a hash of their positions. A true median would
    keep every row in memory.
    """

    def middle(axis: str) -> str:
        picks = ", ".join(f"arg_min(rows.{axis}, hash(xor(spot, {n})))" for n in range(7))
        return f"list_sort([{picks}])[4] AS {axis}"

    aggregates = f"""venue_id, count(*) AS checkins, {middle("lat")}, {middle("lon")},
        count(*) > 1 AND min(spot) = max(spot) AS at_one_point"""
    spots = rows.select("*, hash(lat, lon) AS spot").set_alias("rows")
    return spots.aggregate(aggregates, "venue_id").order("venue_id").df()
