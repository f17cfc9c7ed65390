"""Copying a workspace that is in use, and removing the copies that were never finished."""

import os
import shutil
import sqlite3
import stat
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from uuid import uuid4

from workbench.errors import WorkbenchError
from workbench.files.atomic import DRAFT_PREFIX, atomic_write, explaining_disk_errors, flush
from workbench.storage.imports import whole_log
from workbench.storage.staging import changing_imports
from workbench.storage.store import Store

_FILE_WRITING_JOBS = (
    "import",
    "apply",
    "refit",
    "catalogue-pins",
    "venue-stats",
    "store-run",
    "release",
    "written",
)
"""In the order in which their locks are taken, which rules out a deadlock."""
_NOTES = "unfinished-backups"
"""A folder with a file for each backup under way, which says where it is being written."""


def copy_workspace(store: Store, target: Path) -> None:
    """Copy the workspace to a new folder. Imports and runs wait for the copy; labeling goes on."""
    if target.exists():
        raise WorkbenchError(f"{target} exists. Name a new folder for the backup.")
    if target.resolve().is_relative_to(store.root.resolve()):
        raise WorkbenchError(f"{target} is inside the workspace. Name a folder outside it.")
    left_out = shutil.ignore_patterns(
        f"{store.database.name}*", "scratch", "cache", f"{DRAFT_PREFIX}*", _NOTES
    )
    with (
        _pausing_file_writers(store),
        _noting_backup(store, target.parent) as prefix,
        atomic_write(target, prefix=prefix) as copy,
    ):
        imports_before = whole_log(store)
        shutil.copytree(store.root, copy, ignore=left_out)
        for path in [copy, *copy.rglob("*")]:  # the copy of a read-only workspace can be worked in
            path.chmod(path.stat().st_mode | stat.S_IWUSR)
        with store.read() as db, closing(sqlite3.connect(copy / store.database.name)) as copied:
            db.backup(copied)
        # Somebody who may only read the workspace cannot make its owner's imports wait.
        if not whole_log(store).equals(imports_before):
            raise WorkbenchError("The imports changed during the backup. Back up again.")


def remove_unfinished(store: Store) -> None:
    """Delete what killed backups, imports and runs left behind, in the workspace and outside it.

    It waits for those that are still running. It may be called inside `changing_imports`.
    """
    store.require_writable()
    with ExitStack() as locks:
        if not store.is_doing("import"):
            locks.enter_context(changing_imports(store))  # which deletes unfinished imports
        locks.enter_context(_pausing_file_writers(store))  # which empties their scratch folders
        for draft in list(store.root.rglob(f"{DRAFT_PREFIX}*")):
            # A running job writes its status in scratch/ without any of these locks.
            if not draft.is_relative_to(store.root / "scratch") and draft.is_dir():
                shutil.rmtree(draft)
        for note in store.root.glob(f"{_NOTES}/*"):
            _remove_noted_backup(note)


@contextmanager
def _pausing_file_writers(store: Store) -> Iterator[None]:
    with ExitStack() as locks:
        for job in _FILE_WRITING_JOBS:
            locks.enter_context(store.exclusive(job))
        yield


@contextmanager
def _noting_backup(store: Store, parent: Path) -> Iterator[str]:
    """Note that a backup is being written in `parent`, and give the prefix for its folder."""
    note = store.root / _NOTES / uuid4().hex
    if not store.is_writable():
        yield _folder_prefix(note)
        return
    try:
        note.parent.mkdir(exist_ok=True)
        note.write_bytes(os.fsencode(parent.resolve()))
        flush(note)
        yield _folder_prefix(note)
    finally:
        note.unlink(missing_ok=True)


def _remove_noted_backup(note: Path) -> None:
    parent = Path(os.fsdecode(note.read_bytes()))
    if parent.is_dir():  # or else its disk may come back, and the note is kept for then
        for folder in parent.glob(f"{_folder_prefix(note)}*"):
            with explaining_disk_errors(folder):
                shutil.rmtree(folder)
        note.unlink()


def _folder_prefix(note: Path) -> str:
    """The folder is not hidden, so that its owner sees it where no note could be left."""
    return f"unfinished-backup-{note.name}-"
