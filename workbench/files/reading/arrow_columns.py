"""Turning the columns that databases and DataFrame libraries give into those of GeoParquet."""

import json
from typing import Any
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import shapely

from workbench.files.reading.columns import find_columns
from workbench.files.reading.options import Kind, ReadOptions
from workbench.files.reading.parquet import as_wkb
from workbench.files.reading.table import UnreadableError

_CELLS_TO_TELL_WKB = 20


def as_geoparquet(table: pa.Table, kind: Kind, options: ReadOptions) -> pa.Table:
    """The same rows in types that Parquet stores, with every column of shapes declared."""
    metadata = json.loads((table.schema.metadata or {}).get(b"geo", "{}"))
    names = table.column_names
    shapes = {name: about for name, about in metadata.get("columns", {}).items() if name in names}
    by_name = find_columns(kind, names, options).get("geometry")
    columns = []
    for field, stored in zip(table.schema, table.columns, strict=True):
        extension, about = _extension(field)
        column, database_type = _plain(stored), about.get("type_name")
        if extension.startswith("geoarrow."):
            if (encoding := extension.removeprefix("geoarrow.")) != "wkt":
                column = as_wkb(column, encoding)
            shapes[field.name] = {"crs": about.get("crs") or shapes.get(field.name, {}).get("crs")}
        elif extension == "arrow.uuid" or (database_type == "uuid" and _is_binary(column.type)):
            column = pa.array([cell and str(UUID(bytes=cell)) for cell in column.to_pylist()])
        is_postgis = database_type in ("geometry", "geography")
        may_have_srid = is_postgis or field.name == by_name or field.name in shapes
        if may_have_srid and not shapes.get(field.name, {}).get("crs"):
            column, crs = _from_postgis(column)
            if crs:
                shapes[field.name] = {"crs": crs}
        columns.append(column)

    table = pa.table(columns, names)
    if not shapes:
        return table
    primary = next(n for n in (metadata.get("primary_column"), by_name, *shapes) if n in shapes)
    declared = {"primary_column": primary, "columns": shapes}
    return table.replace_schema_metadata({"geo": json.dumps(declared)})


def _extension(field: pa.Field) -> tuple[str, dict[str, Any]]:
    """The name and settings of a column's extension type, whether or not Arrow knows the type."""
    if isinstance(field.type, pa.OpaqueType):
        return field.type.extension_name, {"type_name": field.type.type_name}
    metadata = field.metadata or {}
    name = metadata.get(b"ARROW:extension:name", b"").decode()
    settings = metadata.get(b"ARROW:extension:metadata")
    if isinstance(field.type, pa.BaseExtensionType):
        name = field.type.extension_name
    if isinstance(field.type, pa.ExtensionType):
        settings = field.type.__arrow_ext_serialize__()
    return name, json.loads(settings) if settings and name.startswith("geoarrow.") else {}


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if isinstance(column.type, pa.BaseExtensionType):
        column = pa.chunked_array([c.storage for c in column.chunks], column.type.storage_type)
    if pa.types.is_run_end_encoded(column.type):
        column = pc.run_end_decode(column)
    if not _fits_parquet(_storable(column.type)):
        texts = [None if cell is None else str(cell) for cell in column.to_pylist()]
        column = pa.chunked_array([texts], pa.string())
    column = column.cast(_storable(column.type))
    return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column


def _storable(stored: pa.DataType) -> pa.DataType:
    """The nearest type that Parquet, Arrow's functions and DuckDB can all work with."""
    if pa.types.is_dictionary(stored):
        return pa.dictionary(stored.index_type, _storable(stored.value_type))
    if pa.types.is_struct(stored):
        return pa.struct([field.with_type(_storable(field.type)) for field in stored])
    if pa.types.is_list(stored) or pa.types.is_large_list(stored):
        list_of = pa.list_ if pa.types.is_list(stored) else pa.large_list
        return list_of(stored.value_field.with_type(_storable(stored.value_type)))
    if stored in (pa.string(), pa.string_view()) or pa.types.is_decimal(stored):
        return pa.large_string()
    return {pa.binary_view(): pa.large_binary(), pa.float16(): pa.float32()}.get(stored, stored)


def _fits_parquet(stored: pa.DataType) -> bool:
    """An interval does not, nor a union, nor the struct that empty JSON objects make."""
    try:
        pq.ParquetWriter(pa.MockOutputStream(), pa.schema([("column", stored)])).close()
    except pa.ArrowException:
        return False
    return True


def _is_binary(stored: pa.DataType) -> bool:
    return stored in (pa.binary(), pa.large_binary(), pa.binary(16))


def _from_postgis(column: pa.ChunkedArray) -> tuple[pa.ChunkedArray, str | None]:
    """PostGIS gives WKB that names its coordinate system, as bytes or in hexadecimal digits."""
    is_text = column.type == pa.large_string()
    if not (is_text or _is_binary(column.type)):
        return column, None
    first = shapely.from_wkb(column.drop_null()[:_CELLS_TO_TELL_WKB].to_numpy(), "ignore")
    if not (shapely.is_geometry(first) if is_text else shapely.get_srid(first) > 0).any():
        return column, None
    shapes = shapely.from_wkb(column.to_numpy(), on_invalid="fix")
    systems = [f"EPSG:{srid}" for srid in np.unique(shapely.get_srid(shapes)) if srid > 0]
    if len(systems) > 1:
        raise UnreadableError(
            f"its shapes are in different coordinate systems, {' and '.join(systems)}. Bring them "
            "to one, as with ST_Transform."
        )
    wkb = np.where(shapely.is_missing(shapes), b"", shapely.to_wkb(shapes))
    is_null = column.is_null().to_numpy()
    return pa.chunked_array([pa.array(wkb, pa.binary(), mask=is_null)]), next(iter(systems), None)
