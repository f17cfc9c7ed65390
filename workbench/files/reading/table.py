"""The `Table` that a file of any format is opened as."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from workbench.errors import WorkbenchError

ROW = "__row"
"""The column that numbers the rows as the user would: by line, or by feature."""
BROKEN = "__broken"
"""The column that holds the text of a line that could not be split into cells."""


class UnreadableError(WorkbenchError):
    """A file cannot be used. The message is a sentence that follows the file's name."""


@dataclass(frozen=True)
class Table:
    columns: list[str]
    batches: Callable[[], Iterator[pa.Table]]
    """Reads the rows. Each batch has `ROW`, and any of `columns` and `BROKEN`."""
    crs: str | None = None
    """The coordinate system that the file declares for its geometry."""
    about_rows: int = 1
    """An estimate of the number of rows, for progress bars."""
    notes: list[str] = field(default_factory=list)
    """What the user should know about how the file was read."""
    added_columns: frozenset[str] = frozenset()
    """Columns that a field can be read from, but that are not the file's and are not kept."""


def numbered(batches: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Add `ROW` to batches, counting from 1."""
    first = 1
    for batch in batches:
        yield batch.append_column(ROW, pa.array(np.arange(first, first + len(batch))))
        first += len(batch)


def in_batches(pieces: Iterable[pa.Table], rows: int) -> Iterator[pa.Table]:
    """Cut and join pieces with the same columns, so that all but the last have this many rows."""
    waiting, waiting_rows = [], 0
    for piece in pieces:
        waiting.append(piece)
        waiting_rows += len(piece)
        while waiting_rows >= rows:
            joined = pa.concat_tables(waiting)
            yield joined.slice(0, rows)
            waiting_rows -= rows
            waiting = [joined.slice(rows)] if waiting_rows else []
    if waiting_rows:
        yield pa.concat_tables(waiting)


def with_column(table: pa.Table, name: str, values: object) -> pa.Table:
    """Add a column, unless the file has one of that name."""
    return table if name in table.column_names else table.append_column(name, pa.array(values))
