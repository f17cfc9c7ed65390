"""Writing a table in the format that its file name asks for."""

import re
from io import BytesIO
from pathlib import Path

import geopandas as gpd
import pandas as pd

from workbench.errors import WorkbenchError
from workbench.files.atomic import atomic_write
from workbench.geo import WGS84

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
    check_output(path)
    name = path.name.lower()
    has_shapes = isinstance(table, gpd.GeoDataFrame)
    with atomic_write(path) as draft:
        if name.endswith(".parquet"):
            table.to_parquet(draft, index=False)
        elif name.endswith(_GEOGRAPHIC):
            _write_layer(table if has_shapes else _as_points(table), draft)
        else:
            cells = table.to_wkt(rounding_precision=-1) if has_shapes else table
            separator = "\t" if name.endswith(".tsv") else ","
            as_plain_text(cells).to_csv(draft, index=False, sep=separator)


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


def _as_points(table: pd.DataFrame) -> gpd.GeoDataFrame:
    points = gpd.points_from_xy(table.lon, table.lat, crs=WGS84)
    points[table.lat.isna().to_numpy()] = None
    return gpd.GeoDataFrame(table, geometry=points)


def _write_layer(layer: gpd.GeoDataFrame, path: Path) -> None:
    """GDAL writes to memory, because it overlooks a full disk and misreads some paths."""
    name, ending = path.name.rsplit(".", 1)
    content = BytesIO()
    layer.to_file(
        content,
        layer=re.sub(r"^(\W|gpkg|sqlite_)+", "", name)
        or "layer",  # GeoPackage forbids these starts
        index=False,
        promote_to_multi=False,  # or one MultiPolygon in a GeoPackage makes every Polygon one
        **_LAYER_OPTIONS[f".{ending.lower()}"],
    )
    path.write_bytes(content.getbuffer())
