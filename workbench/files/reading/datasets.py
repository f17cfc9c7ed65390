"""A table that is stored as many Parquet files, as Spark, Hive, DuckDB and Arrow write one."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa
import pyproj

from workbench import geo
from workbench.files.reading.options import Kind, ReadOptions
from workbench.files.reading.parquet import BATCH_ROWS, ParquetFile
from workbench.files.reading.table import Table, UnreadableError, in_batches, numbered

_Column = tuple[str, int]
"""A column's name, and how many columns before it have the same name."""


@dataclass(frozen=True)
class Part:
    """One file of a dataset."""

    path: Path
    keys: dict[str, str | None] = field(default_factory=dict)
    """The partition keys, which hold for all of its rows. They are text, so `007` stays `007`."""


@dataclass(frozen=True)
class Dataset:
    name: str
    """What messages and the log of imports call it."""
    parts: list[Part]
    notes: list[str] = field(default_factory=list)
    folder: Path | None = None
    """Where the user has it, unless it came from memory."""


Source = Path | Dataset
"""What one import reads."""


def open_dataset(dataset: Dataset, kind: Kind, options: ReadOptions) -> Table:
    """Read the parts in turn as one table, which has every column that any of them has."""
    files = []
    for part in dataset.parts:
        with _naming_if_damaged(part):
            files.append((part, ParquetFile.open(part.path, kind, options)))
    files = [(part, file) for part, file in files if file.rows]
    if not files:
        raise UnreadableError("it has no rows.")

    found: dict[_Column, set[pa.DataType]] = {}
    for part, file in files:
        types = dict(zip(_columns(file.schema), file.schema.types, strict=True))
        keys = {(key, 0): pa.string() for key in part.keys if (key, 0) not in types}
        for column, column_type in (types | keys).items():
            found.setdefault(column, set()).add(column_type)
    common = {column: _common_type(types) for column, types in found.items()}

    def pieces() -> Iterator[pa.Table]:
        for part, file in files:
            with _naming_if_damaged(part):
                yield from (_conformed(batch, part, common) for batch in file.batches())

    return Table(
        [name for name, _ in common],
        lambda: numbered(in_batches(pieces(), BATCH_ROWS)),
        _common_crs([file for _, file in files]),
        sum(file.rows for _, file in files),
        dataset.notes,
    )


@contextmanager
def _naming_if_damaged(part: Part) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError) as error:
        cause = str(error).splitlines()[0][:200]
        raise UnreadableError(f"its part {part.path} cannot be read ({cause}).") from error


def _columns(schema: pa.Schema) -> list[_Column]:
    names = schema.names
    return [(name, names[:n].count(name)) for n, name in enumerate(names)]


def _common_type(types: set[pa.DataType]) -> pa.DataType:
    """A type that holds a column's values from every part. Text does, if nothing else will."""
    plain = {each.value_type if pa.types.is_dictionary(each) else each for each in types}
    schemas = [pa.schema([("column", each)]) for each in plain]
    try:
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        return pa.string()


def _conformed(batch: pa.Table, part: Part, types: dict[_Column, pa.DataType]) -> pa.Table:
    """A part's rows in the dataset's columns."""
    stored = dict(zip(_columns(batch.schema), batch.columns, strict=True))

    def cells(column: _Column) -> pa.Array | pa.ChunkedArray:
        if column in stored:
            return stored[column]
        return pa.repeat(pa.scalar(part.keys.get(column[0])), len(batch))

    # A long id that loses digits as a float is refused later, with a better message than Arrow's.
    columns = [cells(column).cast(wanted, safe=False) for column, wanted in types.items()]
    return pa.table(columns, [name for name, _ in types])


def _common_crs(files: list[ParquetFile]) -> str | None:
    declared = {file.crs for file in files if file.has_geometry}
    if len(declared) > 1:
        first, *others = (pyproj.CRS(crs or geo.WGS84) for crs in declared)
        for other in others:
            if not first.equals(other, ignore_axis_order=True):
                systems = " and ".join(sorted([first.name, other.name]))
                raise UnreadableError(
                    f"its parts are in different coordinate systems, {systems}. Import each "
                    "system's parts on their own."
                )
    return max(filter(None, declared), default=None)
