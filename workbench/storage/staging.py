"""The steps that make each import all or nothing.

An import writes its files into a folder of its own, which counts for nothing until one short
transaction lists it in the log. Folders that the log does not list, whether from a failure, a kill
or a take-back, are deleted. So readers never wait, and never see half an import.
"""

import shutil
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from uuid import uuid4

from workbench.errors import WorkbenchError
from workbench.files import duck
from workbench.files.atomic import flush
from workbench.files.reading.columns import ABOUT_PINGS
from workbench.files.reading.formats import explaining_read_errors, open_table
from workbench.files.reading.options import Kind, ReadOptions
from workbench.files.reading.rows import Rows, parse_rows
from workbench.files.reading.table import UnreadableError
from workbench.files.reading.wording import column_option
from workbench.storage import checkin_compaction, imports
from workbench.storage.import_digests import identify
from workbench.storage.imports import REJECTED_FILE, Imported
from workbench.storage.store import IMPORT_FOLDERS, Store
from workbench.workers import Progress

_INVENTORY = "import-folders.txt"
"""The folders that the log listed when the last change ended. It is absent during a change."""
_READ_AGAIN = ("venues", "labels", "pins")
"""The same file of these kinds can bring news a second time, if the workspace has changed."""


def commit_nothing(db: sqlite3.Connection, import_id: int) -> None:
    """The `commit` of an import that needs only its entry in the log."""


@dataclass(frozen=True)
class Staged:
    """A file that has been read and written out, and waits for the transaction."""

    added: int
    known: int = 0
    commit: Callable[[sqlite3.Connection, int], None] = commit_nothing
    notes: list[str] = field(default_factory=list)
    """What `finish` has to tell the user."""
    finish: "Callable[[], Staged] | None" = None
    """Is called once all the files of a command are staged, and gives the final outcome."""


Stage = Callable[[Rows, Path], Staged]
"""Takes a file's parsed rows, and the folder to write them to. Each kind of data has one."""


@contextmanager
def changing_imports(store: Store) -> Iterator[tuple[duck.Duck, Path]]:
    """Take the import lock, and lend a DuckDB database and a scratch folder."""
    store.require_writable()
    with store.exclusive("import") as scratch:
        _refuse_if_log_is_outdated(store)
        (store.root / _INVENTORY).unlink(missing_ok=True)
        try:
            with duck.connect(scratch) as work:
                yield work, scratch
        finally:
            _delete_unlisted_folders(store)


def new_folder(store: Store) -> Path:
    """A folder for one import's files, which is deleted again unless the log comes to list it."""
    folder = store.root / "imports" / uuid4().hex
    folder.mkdir(parents=True)
    return folder


def import_files(
    store: Store,
    kind: Kind,
    paths: Sequence[Path],
    options: ReadOptions,
    author: str,
    make_stage: Callable[[duck.Duck], Stage],
    progress: Progress,
) -> list[Imported]:
    """Import every file, or none of them."""
    store.create()
    with changing_imports(store) as (work, scratch):
        stage = make_stage(work)
        seen = set(imports.live_imports(store, kind).digest)
        outcomes, waiting = [], {}
        for n, path in enumerate(paths):
            with explaining_read_errors(path, options):
                table = open_table(path, kind, options, scratch)
                digest = identify(path, kind, options, seen)
                outcomes.append(Imported(kind, path.name))
                if digest in seen and kind not in _READ_AGAIN:
                    continue
                file_progress = partial(_progress_in_file, progress, n, len(paths))
                rows = parse_rows(work, table, kind, options, progress=file_progress)
                folder = new_folder(store)
                staged = stage(rows, folder)
                _refuse_if_all_bad(rows)
            if staged.added or digest not in seen:
                outcomes[n] = _describe(outcomes[n], rows, staged, folder)
                waiting[n] = staged, digest, folder
            seen.add(digest)

        for n, (staged, digest, folder) in waiting.items():
            if staged.finish:
                final = staged.finish()
                notes = outcomes[n].notes + final.notes
                outcomes[n] = replace(
                    outcomes[n], added=final.added, known=final.known, notes=notes
                )
                waiting[n] = final, digest, folder
            flush(folder)

        with store.write() as db:
            for n, (staged, digest, folder) in waiting.items():
                import_id = imports.add(db, outcomes[n], digest, folder, author)
                staged.commit(db, import_id)
                outcomes[n] = replace(outcomes[n], id=import_id)
    return outcomes


def take_back(store: Store, import_id: int) -> None:
    """Undo an import that left nothing but its folder."""
    with changing_imports(store), store.write() as db:
        imports.mark_taken_back(db, import_id)


def _refuse_if_log_is_outdated(store: Store) -> None:
    """With an older or a foreign database in its place, good imports would look like leftovers."""
    inventory = store.root / _INVENTORY
    expected = set(inventory.read_text(encoding="ascii").split()) if inventory.exists() else set()
    present = {folder.name for folder in store.root.glob(IMPORT_FOLDERS)}
    if unknown := (expected & present) - {entry["folder"] for entry in imports.entries(store)}:
        raise WorkbenchError(
            f"{store.database} is older than the files beside it, or from another workspace: it "
            f"does not list {', '.join(sorted(unknown))} in imports/. Put the right "
            "database back, or move those folders out of the workspace. Nothing was changed."
        )


def _delete_unlisted_folders(store: Store) -> None:
    listed = {entry["folder"] for entry in imports.entries(store) if not entry["taken_back_at"]}
    checkin_compaction.remove_outdated(store.root, listed)
    for folder in store.root.glob(IMPORT_FOLDERS):
        if folder.name not in listed:
            shutil.rmtree(folder)
    with suppress(OSError):  # the change is committed by now, so a full disk must not fail it
        (store.root / _INVENTORY).write_text("\n".join(sorted(listed)), encoding="ascii")


def _progress_in_file(progress: Progress, n: int, files: int, done: float, step: str) -> None:
    progress((n + done) / files, step)


def _refuse_if_all_bad(rows: Rows) -> None:
    if rows.count("fault IS NULL"):
        return
    if not rows.count("true"):
        raise UnreadableError("it has no rows.")
    first = rows.rejected(limit=1).iloc[0]
    cells = first.drop(["row", "reason"]).dropna()
    quoted = ", ".join(f"{name} {value[:60]!r}" for name, value in cells.items())
    advice = f" Name its column with {column_option('venue_id')}." * (first.reason == "no venue_id")
    advice += ABOUT_PINGS * (first.reason == "no venue_id" and "accuracy" in rows.parsed.columns)
    raise UnreadableError(
        f"none of its rows can be used. Row {first.row}{f' ({quoted})' if quoted else ''}: "
        f"{first.reason.rstrip('.')}.{advice}"
    )


def _describe(outcome: Imported, rows: Rows, staged: Staged, folder: Path) -> Imported:
    rejected = rows.write_rejected(folder / REJECTED_FILE)
    return replace(
        outcome,
        added=staged.added,
        known=staged.known,
        rejected=rejected,
        rejected_file=folder / REJECTED_FILE if rejected else None,
        columns=rows.columns,
        notes=rows.notes,
    )
