"""Parquet and GeoParquet."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pyarrow as pa
import pyarrow.parquet as pq

from workbench.files.reading.nested import flatten
from workbench.files.reading.options import Kind, ReadOptions
from workbench.files.reading.table import Table, UnreadableError, numbered

EXTENSIONS = (".parquet", ".geoparquet", ".pq")
BATCH_ROWS = 1 << 18

_GEOARROW_ENCODINGS = [
    multi + name for multi in ("", "multi") for name in ("point", "linestring", "polygon")
]


@dataclass(frozen=True)
class ParquetFile:
    """A file in plain columns: nested ones are flattened, and shapes are WKB."""

    schema: pa.Schema
    batches: Callable[[], Iterator[pa.Table]]
    rows: int
    has_geometry: bool
    crs: str | None

    @classmethod
    def open(cls, path: Path, kind: Kind, options: ReadOptions) -> Self:
        """Unless the user names another, the file's declared geometry becomes `geometry`."""
        with pq.ParquetFile(path) as file:
            schema, rows = file.schema_arrow, file.metadata.num_rows
        metadata = json.loads((schema.metadata or {}).get(b"geo", "{}"))
        declared = {
            n: about for n, about in metadata.get("columns", {}).items() if n in schema.names
        }
        chosen, primary = options.columns.get("geometry"), metadata.get("primary_column")
        new_names = {}
        if chosen in (None, "geometry") and primary in declared and primary != "geometry":
            new_names = {primary: "geometry", "geometry": "other_geometry"}

        def plain_columns(table: pa.Table) -> pa.Table:
            for name, about in declared.items():
                wkb = as_wkb(table[name], about.get("encoding", "WKB").lower())
                table = table.set_column(table.column_names.index(name), name, wkb)
            table = table.rename_columns([new_names.get(name, name) for name in table.column_names])
            return flatten(table, keep_lists=kind == "streets")

        def batches() -> Iterator[pa.Table]:
            # Buffering ahead would keep all of the file that has been read.
            with pq.ParquetFile(path, pre_buffer=False) as file:
                yield from (plain_columns(pa.table(b)) for b in file.iter_batches(BATCH_ROWS))

        used = chosen if chosen in declared and not new_names else primary
        crs = declared.get(used, {}).get("crs")
        return cls(
            plain_columns(schema.empty_table()).schema,
            batches,
            rows,
            used in declared,
            json.dumps(crs) if isinstance(crs, dict) else crs,
        )


def open_parquet(path: Path, kind: Kind, options: ReadOptions) -> Table:
    file = ParquetFile.open(path, kind, options)
    return Table(file.schema.names, lambda: numbered(file.batches()), file.crs, file.rows)


def as_wkb(shapes: pa.ChunkedArray, encoding: str) -> pa.ChunkedArray | pa.Array:
    """Shapes that are in one of GeoArrow's encodings, such as `point`, as WKB."""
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
