"""Tables that a program hands over: DataFrames, Arrow tables and streams.

A stream can be read only once, and an import needs a digest of its rows before it reads them. So a
table is written to Parquet a batch at a time, and from there it takes the same way as a file.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from tempfile import mkdtemp

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from workbench.errors import WorkbenchError
from workbench.files.reading import dataframes
from workbench.files.reading.arrow_columns import as_geoparquet
from workbench.files.reading.datasets import Dataset, Part
from workbench.files.reading.options import Kind, ReadOptions
from workbench.files.reading.parquet import BATCH_ROWS
from workbench.files.reading.table import UnreadableError, in_batches


class EmptyTableError(WorkbenchError):
    """A table has no rows. Of a stream, that is known only once it has been read."""


class PythonWording:
    """Names an import's options as keyword arguments."""

    def option(self, name: str, value: str) -> str:
        return f'{name}="{value}"' if value else f"{name}=..."

    def column(self, field: str, column: str | None) -> str:
        return f'columns={{"{field}": "{"NAME" if column is None else column}"}}'


def require_table(table: object) -> None:
    """Refuse what is neither a table nor an iterator over tables."""
    if isinstance(table, str | os.PathLike):
        raise WorkbenchError(f"{str(table)[:200]!r} is no table. `import_files` reads files.")
    if not (isinstance(table, Iterator) or hasattr(table, "__arrow_c_stream__")):
        raise WorkbenchError(
            f"Cannot read a {type(table).__name__} as a table. Give a DataFrame, a GeoDataFrame, "
            "an Arrow table or stream, or an iterator over these."
        )


def write_dataset(
    table: object, name: str, kind: Kind, options: ReadOptions, scratch: Path
) -> Dataset:
    """Write a table into the folder `scratch`. The same rows always give the same files."""
    folder, parts = Path(mkdtemp(dir=scratch)), []
    try:
        for n, batch in enumerate(filter(len, _batches(table, options))):
            parts.append(Part(folder / f"{n}.parquet"))
            rows = as_geoparquet(batch, kind, options).combine_chunks()
            # It is read once and deleted, so only speed counts.
            pq.write_table(
                rows,
                parts[-1].path,
                compression="lz4",
                use_dictionary=False,
                write_statistics=False,
            )
    except (UnreadableError, pa.ArrowException) as error:
        raise WorkbenchError(f"{name}: {error}") from error
    if not parts:
        raise EmptyTableError(f"{name}: it has no rows.")
    return Dataset(name, parts)


def _batches(table: object, options: ReadOptions) -> Iterator[pa.Table]:
    require_table(table)
    if isinstance(table, pd.Series | pd.DataFrame):
        frame = table.to_frame() if isinstance(table, pd.Series) else table
        yield from dataframes.as_arrow(frame, options)
    elif isinstance(table, Iterator) and not hasattr(table, "__arrow_c_stream__"):
        for piece in table:
            yield from _batches(piece, options)
    else:
        yield from in_batches(_read_stream(table), BATCH_ROWS)


def _read_stream(table: object) -> Iterator[pa.Table]:
    try:
        with pa.RecordBatchReader.from_stream(table) as reader:
            yield from map(pa.table, reader)
    except (OSError, pa.ArrowException) as error:
        cause = str(error).partition("\n")[0][:200]
        raise UnreadableError(f"its rows could not be read to the end ({cause}).") from error
