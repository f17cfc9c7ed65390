"""Copying many small imports of check-ins into one file, so that reading them stays fast.

Files of about the same size are merged once there are several, so a year of daily imports is read
from about a dozen files, and each row is copied two or three times. The imports' own files stay
as they are. Both functions here need the import lock.
"""

import logging
import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from workbench.errors import WorkbenchError
from workbench.files import duck
from workbench.files.atomic import atomic_write, explaining_disk_errors
from workbench.storage import ids
from workbench.storage.checkin_parts import (
    COMPACTED_FOLDER,
    IMPORT_NUMBER,
    IMPORTS_ENTRY,
    Part,
    compacted_parts,
    parquet_options,
    parts_for,
    sort_order,
)

_FEWEST_PARTS = 8
_GROWTH = 4
"""A compacted file has at least this many times the rows of the largest part that went into it."""

_log = logging.getLogger(__name__)


def compact(work: duck.Duck, root: Path, files: list[Path]) -> None:
    """Merge the small parts that these imports' files are read from, if there are enough of them.

    Nothing depends on the result, so a full disk is only logged.
    """
    whole = [part for part, wanted in parts_for(files) if len(wanted) == len(part.imports)]
    if not (parts := _worth_merging(whole)):
        return
    try:
        with explaining_disk_errors(root):
            (root / COMPACTED_FOLDER).mkdir(exist_ok=True)
        with atomic_write(root / COMPACTED_FOLDER / f"{uuid4().hex}.parquet") as draft:
            _merge(work, parts, draft)
    except WorkbenchError as error:
        _log.warning("The check-ins were not compacted: %s", error.__cause__)


def remove_outdated(root: Path, listed: Collection[str]) -> None:
    """Keep only the compacted files that readers use, and whose imports are all `listed`."""
    kept, covered = set(), set[str]()
    for part in compacted_parts(root):
        if all(name in listed and name not in covered for name in part.imports):
            kept.add(part.path)
            covered.update(part.imports)
        elif all(name in listed for name in part.imports):
            with suppress(PermissionError):  # on Windows, while a reader has it open
                part.path.unlink()
            kept.add(part.path)
    for path in set(root.glob(f"{COMPACTED_FOLDER}/*")) - kept:
        if path.is_dir():  # what a killed compaction left
            shutil.rmtree(path)
        else:
            path.unlink()


def _worth_merging(parts: list[Part]) -> list[Part]:
    """As many of the smallest parts as can be merged without copying a large one for little."""
    parts = sorted(parts, key=lambda part: part.footer.num_rows)
    rows = sum(part.footer.num_rows for part in parts)
    while parts and parts[-1].footer.num_rows * _GROWTH > rows:
        rows -= parts.pop().footer.num_rows
    return parts if len(parts) >= _FEWEST_PARTS else []


def _merge(work: duck.Duck, parts: list[Part], target: Path) -> None:
    names: list[str] = []
    selects = []
    for part in parts:
        person = ids.person_column() if part.has_person_numbers else ids.person_number("user_id")
        number = f"{len(names)} + {IMPORT_NUMBER if part.is_compacted else 0}"
        selects.append(
            f"""SELECT key, time, lat, lon, accuracy, {person} AS {ids.person_column()},
                ({number})::INTEGER AS {IMPORT_NUMBER}
            FROM {duck.parquet([part.path])}"""
        )
        names += part.imports
    order = sort_order(has_untimed=any(part.has_untimed for part in parts))
    options = parquet_options(sum(part.footer.num_rows for part in parts))
    work.execute(
        f"""COPY (FROM {duck.union(selects)} ORDER BY {order}) TO {duck.text(target)}
        ({options}, KV_METADATA {{{IMPORTS_ENTRY}: {duck.text(" ".join(names))}}})"""
    )
