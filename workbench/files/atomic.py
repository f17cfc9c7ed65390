"""Writing files so that a full disk or a kill never leaves half of one under its name."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from workbench.errors import WorkbenchError

DRAFT_PREFIX = ".writing-"
"""How the name of a folder starts while `atomic_write` writes in it."""


@contextmanager
def explaining_disk_errors(path: Path) -> Iterator[None]:
    """Turn a full, missing or read-only disk into a message, whichever library met it."""
    try:
        yield
    except _disk_errors() as error:
        cause = getattr(error, "strerror", None) or str(error).splitlines()[0]
        raise WorkbenchError(f"Could not use {path}: {cause}. Nothing was changed.") from error


@contextmanager
def atomic_write(path: Path, *, prefix: str = DRAFT_PREFIX) -> Iterator[Path]:
    """Lend a path to write a file or folder at, which becomes `path` if the block succeeds."""
    with (
        explaining_disk_errors(path),
        TemporaryDirectory(prefix=prefix, dir=path.parent) as folder,
    ):
        draft = Path(folder, path.name)
        yield draft
        flush(draft)
        draft.replace(path)


def flush(path: Path) -> None:
    """Force a file, or every file in a folder, onto the disk."""
    for file in filter(Path.is_file, [path, *path.rglob("*")]):
        with file.open("r+b") as handle:
            os.fsync(handle.fileno())


def _disk_errors() -> tuple[type[Exception], ...]:
    import duckdb
    from pyogrio.errors import DataLayerError, DataSourceError

    of_databases = sqlite3.OperationalError, duckdb.OperationalError, duckdb.FatalException
    return OSError, *of_databases, DataLayerError, DataSourceError
