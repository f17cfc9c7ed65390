"""Deleting one user's check-ins from the files of every import."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from workbench.files import duck
from workbench.storage import forgotten_users, ids, imports, staging, uploads, venues
from workbench.storage.checkin_imports import all_rows, compact_again, finish_copy
from workbench.storage.checkin_parts import KNOWN_FILE, open_part, parquet_options
from workbench.storage.checkin_tally import tally_imports
from workbench.storage.imports import REJECTED_FILE, ROWS_FILE
from workbench.storage.store import Store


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
            if work.sql(f"FROM {all_rows([folder])} WHERE {is_theirs} LIMIT 1").fetchall():
                folder = staging.new_folder(store)
                added, known = _copy_rows(work, entry.path, folder, f"NOT {is_theirs}")
                rewritten.append((folder.name, added, known, entry.id))
                deleted += entry.added - added
            folders.append(folder)

        tally = None
        if venue_ids:
            work.register("visited", pd.DataFrame({"venue_id": venue_ids}))
            tally = tally_imports(work, folders, "venue_id IN (FROM visited)")
        keys = venues.keys_and_pins(store).key
        with store.write() as db:
            imports.replace_folders(db, rewritten)
            imports.subtract_rejected(db, rejected_counts)
            venues.replace_checkins(db, venue_ids, tally, keys)
            forgotten_users.add(db, digest)
        compact_again(store, work)
    forgotten_users.erase_freed_pages(store)
    return int(deleted)


def _find_user(work: duck.Duck, folders: list[Path], user_id: str) -> tuple[str, list[str]]:
    """SQL for whether a stored row is the user's, and the ids of the venues of those rows."""
    if not folders:
        return "false", []
    found = work.execute(
        f"""SELECT DISTINCT user_id, venue_id FROM {all_rows(folders)}
        WHERE {ids.canonical("user_id")} = ?""",
        [ids.canonical_id(user_id)],
    ).df()
    return forgotten_users.is_one_of(found.user_id.unique()), sorted(found.venue_id.unique())


def _copy_rows(work: duck.Duck, stored: Path, folder: Path, where: str) -> tuple[int, int]:
    """Copy the rows of an import that meet a condition, and count new ones and duplicates."""
    added, known = (
        duck.count(
            work,
            f"""COPY (FROM {duck.parquet([stored / name])} WHERE {where})
            TO {duck.text(folder / name)}
            ({parquet_options(open_part(stored / name).footer.num_rows)})""",
        )
        for name in (ROWS_FILE, KNOWN_FILE)
    )
    finish_copy(stored, folder)
    return added, known
