"""The Parquet files that check-ins are read from, which are called parts.

Each import has a file of its own, and those files are the record. A compacted file is a copy of
several imports' check-ins in one sorted run, without their ids. Readers prefer it, and lose only
time if it is missing. No file ever changes, and every file is sorted by the venues' keys.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from workbench.arrays import Ints
from workbench.storage import ids

KNOWN_FILE = "known.parquet"
"""The file, beside an import's own, of the rows that were set aside as duplicates, unsorted."""
COMPACTED_FOLDER = "compacted"
"""The folder of the compacted files, in the workspace."""
IMPORTS_ENTRY = "imports"
"""The entry in a compacted file's metadata that lists the folders of its imports."""
IMPORT_NUMBER = "import_number"
"""The column of a compacted file that gives each row's import, as a position in that list."""

CHECKIN_COLUMNS = ("venue_id", "time", "lat", "lon", "accuracy", "user_id", "checkin_id")
"""The columns of an import's file, besides the venue's `key` and `ids.person_column()`.

`time` is in UTC and `accuracy` is in metres. They and the last two ids may be NULL. The ids are
text, as their files spelled them.
"""

_ROW_GROUPS = 32
"""A reader of a few venues decodes whole row groups, so even a small file gets about this many."""
_FEWEST_GROUP_ROWS, _MOST_GROUP_ROWS = 8192, 65536


@dataclass(frozen=True)
class Part:
    """One file, and what its footer says."""

    path: Path
    footer: pq.FileMetaData

    @cached_property
    def imports(self) -> list[str]:
        """The names of the folders of the imports whose check-ins it holds."""
        listed = (self.footer.metadata or {}).get(IMPORTS_ENTRY.encode())
        return listed.decode().split() if listed else [self.path.parent.name]

    @property
    def is_compacted(self) -> bool:
        return IMPORT_NUMBER in self.footer.schema.names

    @property
    def has_person_numbers(self) -> bool:
        """False if an earlier release wrote it, or one that numbers people in another way."""
        return ids.person_column() in self.footer.schema.names

    @property
    def has_untimed(self) -> bool:
        return any(statistics.null_count for statistics in self._statistics("time"))

    @cached_property
    def key_ranges(self) -> Ints:
        """The lowest and the highest key of each row group."""
        return self.ranges("key")

    def ranges(self, column: str) -> Ints:
        """The lowest and the highest value of a column of integers, for each row group."""
        return np.array([(s.min, s.max) for s in self._statistics(column)], np.int64).reshape(-1, 2)

    def _statistics(self, column: str) -> list[pq.Statistics]:
        position = self.footer.schema.names.index(column)
        groups = map(self.footer.row_group, range(self.footer.num_row_groups))
        return [group.column(position).statistics for group in groups]


def open_part(path: Path) -> Part:
    """A file's footer is read once in a process. A file that is gone raises FileNotFoundError."""
    status = path.stat()
    return _open_part(path, status.st_mtime_ns, status.st_size)


def compacted_parts(root: Path) -> list[Part]:
    """The compacted files of the workspace at `root`, those with the most imports first."""
    parts = []
    for path in sorted(root.glob(f"{COMPACTED_FOLDER}/*.parquet")):
        # A compaction may have just replaced it. A damaged copy is as good as a missing one.
        with suppress(FileNotFoundError, pa.ArrowInvalid):
            parts.append(open_part(path))
    usable = [part for part in parts if part.has_person_numbers]
    return sorted(usable, key=lambda part: -len(part.imports))


def parts_for(files: list[Path]) -> list[tuple[Part, list[int]]]:
    """The fewest parts that hold these imports' files, oldest first.

    Each comes with the positions in its `imports` of those that are to be read from it.
    """
    if not files:
        return []
    age = {file.parent.name: n for n, file in enumerate(files)}
    left, chosen = set(age), []
    for part in compacted_parts(files[0].parents[2]):
        wanted = [n for n, name in enumerate(part.imports) if name in left]
        if len(wanted) > 1:
            chosen.append((part, wanted))
            left -= set(part.imports)
    chosen += [(open_part(files[age[name]]), [0]) for name in left]
    return sorted(chosen, key=lambda choice: age[choice[0].imports[choice[1][0]]])


def sort_order(*, has_untimed: bool) -> str:
    """SQL for the order of a part's rows, which is nearly the order of `CheckIns`.

    Few rows share a venue and a time, and a reader sorts those. Leaving them saves a third of the
    time of writing.
    """
    return "key, time" + f", lat, lon, accuracy NULLS FIRST, {ids.person_column()}" * has_untimed


def parquet_options(rows: int) -> str:
    """The options of the SQL statement that writes a part of about this many rows."""
    group_rows = min(max(rows // _ROW_GROUPS, _FEWEST_GROUP_ROWS), _MOST_GROUP_ROWS)
    # Positions and times hardly repeat, so the attempt at a dictionary is given up early.
    return f"""ROW_GROUP_SIZE {group_rows}, COMPRESSION zstd, COMPRESSION_LEVEL 1,
        PARQUET_VERSION v2, DICTIONARY_SIZE_LIMIT {group_rows // 16}, WRITE_BLOOM_FILTER false"""


@lru_cache(maxsize=512)
def _open_part(path: Path, modified_ns: int, size: int) -> Part:
    with pa.OSFile(str(path)) as file:
        return Part(path, pq.read_metadata(file))
