"""Reading a database that cannot be written, through a temporary copy of it.

SQLite needs to write beside a database with a write-ahead log even to read it, and a database of
an older format has to be migrated. A copy allows both.
"""

import shutil
import weakref
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from tempfile import mkdtemp

from workbench.errors import WorkbenchError

_ATTEMPTS = 20

_FileStates = tuple[tuple[Path, int, int], ...]
"""The path, size and modification time of a database and, if it has one, of its log."""


class PrivateCopy:
    """The copy is deleted when nothing refers to this object any more, or when Python exits."""

    def __init__(self, name: str) -> None:
        self.database = Path(mkdtemp(prefix="workbench-"), name)
        weakref.finalize(self, shutil.rmtree, self.database.parent, ignore_errors=True)


def private_copy(database: Path) -> PrivateCopy:
    """A copy of the database as it is now. It is reused until the database changes."""
    # Somebody with more rights may be writing, and a copy that they changed halfway is worthless.
    for _ in range(_ATTEMPTS):
        states = _file_states(database)
        with suppress(FileNotFoundError):  # the last writer to leave deletes the log
            copy = _copy_files(database.name, states)
            if _file_states(database) == states:
                return copy
    raise WorkbenchError(f"{database} kept changing while it was being read. Try again.")


def log_of(database: Path) -> Path:
    """The write-ahead log, which holds commits that are not in the database's own file yet."""
    return database.with_name(f"{database.name}-wal")


def _file_states(database: Path) -> _FileStates:
    states = []
    for path in (database, log_of(database)):
        with suppress(FileNotFoundError):
            # Every reader that may write leaves an empty log for a moment, which changes nothing.
            if (stat := path.stat()).st_size:
                states.append((path, stat.st_size, stat.st_mtime_ns))
    return tuple(states)


@lru_cache(maxsize=2)
def _copy_files(name: str, states: _FileStates) -> PrivateCopy:
    copy = PrivateCopy(name)
    for path, *_ in states:
        shutil.copyfile(path, copy.database.with_name(path.name))
    return copy
