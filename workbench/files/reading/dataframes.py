"""Turning a DataFrame into Arrow, whatever pandas has let into its columns."""

import json
from collections.abc import Iterator
from contextlib import suppress

import pandas as pd
import pyarrow as pa
import shapely

from workbench.files.reading.options import ReadOptions
from workbench.files.reading.parquet import BATCH_ROWS
from workbench.workers import slices

_TYPED_OBJECTS = ("string", "bytes", "boolean", "integer", "floating", "date", "empty")
"""What `infer_dtype` calls the columns of objects that Arrow converts faithfully.

It does not convert others so: beside a time with a zone, it takes one without for UTC.
"""


def as_arrow(frame: pd.DataFrame, options: ReadOptions) -> Iterator[pa.Table]:
    """Convert a piece at a time. Shapes are declared as GeoParquet declares them."""
    for piece in slices(len(frame), BATCH_ROWS):
        rows = frame.iloc[piece]
        names, arrays, shapes = [], [], {}
        for name, column in [*_index_columns(rows, options), *rows.items()]:
            names.append(str(name))
            if _holds_shapes(column):
                crs = getattr(column.array, "crs", None)
                shapes[str(name)] = {"crs": crs and crs.to_json_dict()}
                arrays.append(_as_wkb(column))
            else:
                arrays.append(_as_array(column))
        table = pa.table(arrays, names)
        if shapes:
            usual = "geometry" if "geometry" in shapes else next(iter(shapes))
            primary = getattr(frame, "active_geometry_name", None) or usual
            declared = {"primary_column": str(primary), "columns": shapes}
            table = table.replace_schema_metadata({"geo": json.dumps(declared)})
        yield table


def _index_columns(frame: pd.DataFrame, options: ReadOptions) -> Iterator[tuple[str, pd.Series]]:
    """The levels of the index. One without a name is `index`, unless it only numbers the rows."""
    for level, name in enumerate(frame.index.names):
        values = frame.index.get_level_values(level)
        is_wanted = name is not None or "index" in options.columns.values()
        column = "index" if name is None else name
        if column not in frame.columns and (is_wanted or values.dtype.kind not in "iu"):
            yield column, pd.Series(values)


def _holds_shapes(column: pd.Series) -> bool:
    if column.dtype == object:
        return any(isinstance(cell, shapely.Geometry) for cell in column.dropna().iloc[:1])
    return bool(column.dtype.name == "geometry")


def _as_wkb(column: pd.Series) -> pa.Array:
    """A cell that holds something other than a shape becomes one that cannot be read."""
    cells = column.to_numpy(object, copy=True)
    is_shape = shapely.is_geometry(cells)
    cells[is_shape], cells[~is_shape] = shapely.to_wkb(cells[is_shape]), b""
    return pa.array(cells, pa.binary(), mask=column.isna().to_numpy())


def _as_array(column: pd.Series) -> pa.Array | pa.ChunkedArray:
    """The column in its own type if Arrow has that, and otherwise as a CSV file would spell it."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.cat.codes.to_numpy()
        return _as_array(pd.Series(column.cat.categories)).take(pa.array(codes, mask=codes < 0))
    if isinstance(column.dtype, pd.SparseDtype):
        return _as_array(column.sparse.to_dense())
    if _has_arrow_type(column):
        with suppress(pa.ArrowException, OverflowError):
            return pa.array(column, from_pandas=True)
    cells = zip(column, column.isna(), strict=True)
    return pa.array([None if missing else _as_text(cell) for cell, missing in cells], pa.string())


def _has_arrow_type(column: pd.Series) -> bool:
    if column.dtype != object:
        return not isinstance(column.dtype, pd.PeriodDtype | pd.IntervalDtype)
    present = column.dropna()
    if pd.api.types.infer_dtype(present) == "date":  # pandas says so of dates and times together
        return len(set(map(type, present))) == 1
    is_typed = pd.api.types.infer_dtype(present) in _TYPED_OBJECTS
    return is_typed or all(map(pd.api.types.is_list_like, present))


def _as_text(cell: object) -> str:
    """The id 7 must be the same id where pandas has made it 7.0. A rounded one must show it."""
    if isinstance(cell, float) and cell.is_integer():
        return f"{cell:.0f}" if abs(cell) < 2**53 else f"{cell:.16e}"
    return str(cell)
