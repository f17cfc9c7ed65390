"""Writing a table in the format that its file name asks for."""

import re
from collections.abc import Iterable
from io import BytesIO
from itertools import chain
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from workbench.errors import WorkbenchError
from workbench.files.atomic import atomic_write
from workbench.pin_points import with_points

TABLES = (".csv", ".csv.gz", ".tsv", ".parquet")
_LAYER_OPTIONS: dict[str, dict[str, object]] = {
    # By default GDAL's RFC 7946 mode rounds to 7 decimals, and labels would not import back equal.
    ".geojson": {"driver": "GeoJSON", "RFC7946": "YES", "COORDINATE_PRECISION": 15},
    ".gpkg": {"driver": "GPKG"},
}
_GEOGRAPHIC = tuple(_LAYER_OPTIONS)


def check_output(path: Path, endings: tuple[str, ...] = TABLES + _GEOGRAPHIC) -> None:
    """Refuse a file name that cannot be written, before the work that would fill it."""
    if not path.name.lower().endswith(endings):
        raise WorkbenchError(f"Cannot write {path}: end the name with one of {', '.join(endings)}.")
    if path.is_dir():
        raise WorkbenchError(f"Cannot write {path}: it is a folder.")
    if not path.parent.is_dir():
        raise WorkbenchError(f"Cannot write {path}: there is no folder {path.parent}.")


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Write `table` whole or not at all, in the format of the name's ending.

    In GeoJSON and GeoPackage, a table without a geometry gets points from its `lat` and `lon`.
    """
    _write([table], path)


def write_chunks(chunks: Iterable[pd.DataFrame], path: Path) -> int:
    """Write tables that are indexed by venue id as one, like `write_table`, and count the rows.

    Only GeoJSON and GeoPackage need all the chunks in memory at once.
    """
    return _write((chunk.reset_index() for chunk in chunks), path)


def write_parquet(parts: Iterable[pd.DataFrame], path: Path, *, index: bool = False) -> int:
    """Write parts as one file, in row groups that are small enough to find one venue quickly."""
    first = next(rest := iter(parts))
    if _has_shapes(first):
        whole = pd.concat([first, *rest])
        whole.to_parquet(path, index=index)
        return len(whole)
    rows, schema = 0, pa.Schema.from_pandas(first, preserve_index=index)
    with pq.ParquetWriter(path, schema, compression="zstd") as file:
        for part in chain([first], rest):
            file.write_table(pa.Table.from_pandas(part, schema), row_group_size=20_000)
            rows += len(part)
    return rows


def as_plain_text(table: pd.DataFrame) -> pd.DataFrame:
    """Put an apostrophe before text that a spreadsheet would run as a formula.

    Numbers keep their minus sign, and so do ids such as `-Ab3_x`, which must still join.

    >>> as_plain_text(pd.DataFrame({"venue_id": ["-a1"], "name": ["=1+1"], "lon": ["-7.5"]}))
      venue_id   name   lon
    0      -a1  '=1+1  -7.5
    """
    table = table.copy()
    for column in table.select_dtypes("str"):
        cells = table[column]
        harmless = r"[-+@][\w.:+/=-]*" if column.endswith("_id") else r"[-+][\d.,]+"
        is_formula = cells.str.match(r"[-=+@\t\r]") & ~cells.str.fullmatch(harmless)
        table.loc[is_formula, column] = "'" + cells[is_formula]
    return table


def _write(parts: Iterable[pd.DataFrame], path: Path) -> int:
    check_output(path)
    name = path.name.lower()
    write = _write_layer if name.endswith(_GEOGRAPHIC) else _write_text
    with atomic_write(path) as draft:
        return (write_parquet if name.endswith(".parquet") else write)(parts, draft)


def _has_shapes(table: pd.DataFrame) -> bool:
    return any(dtype.name == "geometry" for dtype in table.dtypes)


def _write_text(parts: Iterable[pd.DataFrame], path: Path) -> int:
    rows, separator = 0, "\t" if path.name.lower().endswith(".tsv") else ","
    for number, part in enumerate(parts):
        cells = as_plain_text(part.to_wkt(rounding_precision=-1) if _has_shapes(part) else part)
        cells.to_csv(path, mode="a", header=not number, index=False, sep=separator)
        rows += len(part)
    return rows


def _write_layer(parts: Iterable[pd.DataFrame], path: Path) -> int:
    """GDAL writes to memory, because it overlooks a full disk and misreads some paths."""
    table = pd.concat(parts)
    name, ending = path.name.rsplit(".", 1)
    content = BytesIO()
    (table if _has_shapes(table) else with_points(table)).to_file(
        content,
        layer=re.sub(r"^(\W|gpkg|sqlite_)+", "", name)
        or "layer",  # GeoPackage forbids these starts
        index=False,
        promote_to_multi=False,  # or one MultiPolygon in a GeoPackage makes every Polygon one
        **_LAYER_OPTIONS[f".{ending.lower()}"],
    )
    path.write_bytes(content.getbuffer())
    return len(table)
