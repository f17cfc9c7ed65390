"""Copying a file's cells into DuckDB, under the names of their fields."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.files.duck import Duck
from workbench.files.reading.buffers import text_buffers
from workbench.files.reading.cells import Raw
from workbench.files.reading.geometry_column import geometry_cells, point_cells
from workbench.files.reading.raw_cells import RawCells
from workbench.files.reading.table import BROKEN, ROW, Table, UnreadableError


def load_table(
    duck: Duck,
    table: Table,
    columns: dict[str, str],
    *,
    crs: str | None,
    as_points: bool,
    limit: int | None,
    report: Callable[[float], None],
) -> Raw:
    """Copy at most `limit` rows. With `as_points`, a geometry becomes a `lat` and a `lon`."""
    stored = RawCells(duck)
    loaded, trimmed, filled = 0, set(columns), set(columns)
    for batch in filter(len, table.batches()):
        cells = _cells_by_field(batch.slice(0, limit), columns)
        if "geometry" in cells:
            geometry = cells.pop("geometry")
            if "lat" in columns:
                cells |= point_cells(geometry, crs)
            else:
                cells |= geometry_cells(geometry, crs, as_points=as_points)
        trimmed = {field for field in trimmed if field not in cells or _is_trimmed(cells[field])}
        filled = {f for f in filled & trimmed if f not in cells or _is_filled(cells[f])}
        stored.add(pa.table(cells))
        loaded += len(cells["row"])
        report(loaded / max(table.about_rows, loaded))
        if limit and loaded >= limit:
            break
    if not loaded:
        raise UnreadableError("it has no rows.")
    raw = Raw.of(stored.relation(), trimmed, filled)
    if not raw.types:
        row, line = raw.cells.limit(1).fetchall()[0]
        raise UnreadableError(
            f"no row has the header's {len(table.columns)} columns (row {row}: {line[:200]})."
        )
    return raw


def view_batch(duck: Duck, batch: pa.Table, columns: dict[str, str]) -> Raw:
    """One batch's cells, without a copy. The fields that a batch of broken lines lacks are NULL."""
    cells = _cells_by_field(batch, columns)
    missing = {field: pa.nulls(len(batch), pa.string()) for field in columns if field not in cells}
    return Raw.of(duck.from_arrow(pa.table(cells | missing)))


def _cells_by_field(batch: pa.Table, columns: dict[str, str]) -> dict[str, pa.ChunkedArray]:
    cells = {"row": batch[ROW], "broken": pa.nulls(len(batch), pa.string())}
    wanted = {"broken": BROKEN, **columns}
    return cells | {
        field: _decoded(batch[column])
        for field, column in wanted.items()
        if column in batch.column_names
    }


def _is_trimmed(cells: pa.ChunkedArray | pa.Array) -> bool:
    """Whether cells are text, and each that is not empty starts and ends with visible ASCII."""
    if cells.type not in (pa.string(), pa.large_string()):
        return False
    for chunk in getattr(cells, "chunks", [cells]):
        offsets, content = text_buffers(chunk)
        is_filled = offsets[1:] > offsets[:-1]
        for ends in (content[offsets[:-1][is_filled]], content[offsets[1:][is_filled] - 1]):
            if np.any((ends < ord("!")) | (ends > ord("~"))):
                return False
    return True


def _is_filled(cells: pa.ChunkedArray | pa.Array) -> bool:
    return bool(pc.min(pc.binary_length(cells)).as_py() != 0)


def _decoded(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """The cells in a type that DuckDB takes at face value."""
    if pa.types.is_dictionary(cells.type):
        return cells.cast(cells.type.value_type)
    return cells.cast(pa.string()) if pa.types.is_null(cells.type) else cells
