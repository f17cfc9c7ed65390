"""Parquet and GeoParquet."""

import json
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from workbench.files.reading.nested import flatten
from workbench.files.reading.options import Kind, ReadOptions
from workbench.files.reading.table import Table, UnreadableError, numbered

_GEOARROW_ENCODINGS = [
    multi + name for multi in ("", "multi") for name in ("point", "linestring", "polygon")
]


def open_parquet(path: Path, kind: Kind, options: ReadOptions) -> Table:
    """Open a file. Unless the user names another, its declared geometry becomes `geometry`."""
    schema = pq.read_schema(path)
    metadata = json.loads((schema.metadata or {}).get(b"geo", "{}"))
    declared = {
        name: about for name, about in metadata.get("columns", {}).items() if name in schema.names
    }
    chosen, primary = options.columns.get("geometry"), metadata.get("primary_column")
    new_names = {}
    if chosen in (None, "geometry") and primary in declared and primary != "geometry":
        new_names = {primary: "geometry", "geometry": "other_geometry"}

    def plain_columns(table: pa.Table) -> pa.Table:
        for name, about in declared.items():
            wkb = _as_wkb(table[name], about.get("encoding", "WKB").lower())
            table = table.set_column(table.column_names.index(name), name, wkb)
        table = table.rename_columns([new_names.get(name, name) for name in table.column_names])
        return flatten(table, keep_lists=kind == "streets")

    def batches() -> Iterator[pa.Table]:
        # Buffering ahead would keep all of the file that has been read.
        with pq.ParquetFile(path, pre_buffer=False) as file:
            yield from numbered(plain_columns(pa.table(b)) for b in file.iter_batches(1 << 18))

    crs = declared.get(chosen if chosen in declared and not new_names else primary, {}).get("crs")
    return Table(
        plain_columns(schema.empty_table()).column_names,
        batches,
        json.dumps(crs) if isinstance(crs, dict) else crs,
        pq.read_metadata(path).num_rows,
    )


def _as_wkb(shapes: pa.ChunkedArray, encoding: str) -> pa.ChunkedArray | pa.Array:
    if encoding == "wkb":
        return shapes
    if encoding not in _GEOARROW_ENCODINGS:
        raise UnreadableError(
            f"its geometry has the unknown encoding {encoding!r}. Save it as WKB."
        )
    if not len(shapes):
        return pa.array([], pa.binary())
    import geopandas as gpd

    field = pa.field(
        "shape", shapes.type, metadata={"ARROW:extension:name": f"geoarrow.{encoding}"}
    )
    decoded = gpd.GeoDataFrame.from_arrow(pa.table([shapes], schema=pa.schema([field])))
    return pa.array(decoded.geometry.to_wkb(), pa.binary(), mask=shapes.is_null().to_numpy())
