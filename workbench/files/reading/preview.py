"""A first look at a file, before anything is imported."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from workbench.errors import WorkbenchError
from workbench.files import duck
from workbench.files.reading.columns import find_columns
from workbench.files.reading.formats import explaining_read_errors, open_table
from workbench.files.reading.options import Kind, ReadOptions
from workbench.files.reading.rows import parse_rows

PREVIEW_ROWS = 2000


@dataclass(frozen=True)
class Preview:
    """How a file would be read, or why it cannot be."""

    columns: list[str]
    recognised: dict[str, str]
    """The column that each field would come from, if the user chose none."""
    rows: pd.DataFrame | None = None
    """The first rows as they would be read, each with its `fault` if it has one."""
    problem: str | None = None


def preview(path: Path, kind: Kind, options: ReadOptions, scratch: Path) -> Preview:
    """Read a file's first rows, with temporary files in the folder `scratch`.

    A problem is returned instead of raised, because the user needs the columns to put it right.
    """
    columns: list[str] = []
    try:
        with (
            explaining_read_errors(path, options),
            TemporaryDirectory(dir=scratch) as folder,
            duck.connect(Path(folder)) as work,
        ):
            table = open_table(path, kind, options, Path(folder))
            columns = table.columns
            parsed = parse_rows(work, table, kind, options, limit=PREVIEW_ROWS).parsed
            rows, problem = parsed.order("row").df(), None
    except WorkbenchError as error:
        rows, problem = None, str(error)
    return Preview(columns, find_columns(kind, columns, ReadOptions()), rows, problem)
