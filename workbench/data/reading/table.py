"""What every format is opened as."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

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
    """An estimate, for progress bars."""


def numbered(batches: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Add `ROW` to batches, counting from 1."""
    first = 1
    for batch in batches:
        yield batch.append_column(ROW, pa.array(np.arange(first, first + len(batch))))
        first += len(batch)
