"""Copying a workspace that is in use."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from workbench.data.files import replacing
from workbench.data.store import Store
from workbench.errors import WorkbenchError


def copy_workspace(store: Store, target: Path) -> None:
    """Imports and stored runs wait for the copy. Labeling goes on."""
    if target.exists():
        raise WorkbenchError(f"{target} exists. Name a new folder for the backup.")
    if target.resolve().is_relative_to(store.root.resolve()):
        raise WorkbenchError(f"{target} is inside the workspace. Name a folder outside it.")
    left_out = shutil.ignore_patterns(f"{store.database.name}*", "scratch", "cache", ".writing-*")
    with (
        store.exclusive("import"),
        store.exclusive("apply"),
        store.exclusive("store-run"),
        replacing(target) as copy,
    ):
        shutil.copytree(store.root, copy, ignore=left_out)
        with store.read() as db, closing(sqlite3.connect(copy / store.database.name)) as copied:
            db.backup(copied)
