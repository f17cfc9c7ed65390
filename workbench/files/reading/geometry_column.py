"""Reading a column of WKB, WKT or GeoJSON into columns that DuckDB can hold, in degrees."""

import numpy as np
import pandas as pd
import pyarrow as pa
import shapely

from workbench import geo
from workbench.arrays import Floats, Shapes
from workbench.files.reading.buffers import text_buffers

_WKB_POINT = np.dtype([("byte_order", "u1"), ("type", "<u4"), ("x", "<f8"), ("y", "<f8")])


@np.errstate(invalid="ignore")
def geometry_cells(
    cells: pa.ChunkedArray, crs: str | None, *, as_points: bool
) -> dict[str, pa.Array]:
    """`geometry` as WKB, or `lat` and `lon`. A cell that cannot be read never comes out as null."""
    if as_points and (axes := _plain_points(cells, crs)):
        return {"lat": pa.array(axes[1]), "lon": pa.array(axes[0])}
    shapes = geo.shapes_from_crs(*_parse(cells, crs))
    vertices, owner = shapely.get_coordinates(shapes, return_index=True)
    shapes[owner[~np.isfinite(vertices).all(axis=1)]] = None
    shapes[shapely.is_empty(shapes)] = None
    is_blank = cells.to_pandas().isin(["", " "]).to_numpy()
    if not as_points:
        wkb = np.where(shapely.is_missing(shapes), b"", shapely.to_wkb(shapes))
        return {"geometry": pa.array(wkb, pa.binary(), mask=is_blank)}
    points, is_blank = shapely.point_on_surface(shapes), is_blank | cells.is_null().to_numpy()
    getters = {"lat": shapely.get_y, "lon": shapely.get_x}
    return {name: pa.array(get(points), mask=is_blank) for name, get in getters.items()}


def point_cells(cells: pa.ChunkedArray, crs: str | None) -> dict[str, pa.Array]:
    """`point_lat` and `point_lon`, which are null unless the shape is one point."""
    if axes := _plain_points(cells, crs):
        return {"point_lat": pa.array(axes[1]), "point_lon": pa.array(axes[0])}
    shapes, crs = _parse(cells, crs)
    is_point = shapely.get_num_coordinates(shapes) == 1
    x, y = shapely.bounds(shapes).T[:2]
    lon, lat = geo.from_crs(x, y, crs)
    return {"point_lat": pa.array(lat, mask=~is_point), "point_lon": pa.array(lon, mask=~is_point)}


def _plain_points(cells: pa.ChunkedArray, crs: str | None) -> tuple[Floats, Floats] | None:
    """Longitudes and latitudes, without making shapes, if every cell is a flat point in WKB."""
    if cells.type not in (pa.binary(), pa.large_binary()) or cells.null_count:
        return None
    offsets, content = text_buffers(cells.combine_chunks())
    if (np.diff(offsets) != _WKB_POINT.itemsize).any():
        return None
    points = content[offsets[0] :].view(_WKB_POINT)
    if ((points["byte_order"] != 1) | (points["type"] != 1)).any():
        return None
    lon, lat = geo.from_crs(points["x"].copy(), points["y"].copy(), crs or geo.WGS84)
    return (lon, lat) if np.isfinite(lon + lat).all() else None


@np.errstate(invalid="ignore")
def _parse(cells: pa.ChunkedArray, crs: str | None) -> tuple[Shapes, str]:
    """The shapes, with None for a cell that holds none, and their coordinate system."""
    values = cells.to_pandas()
    if pd.api.types.infer_dtype(values) == "bytes":
        return shapely.from_wkb(values.to_numpy(na_value=None), on_invalid="fix"), crs or geo.WGS84
    parts = values.astype("str").str.extract(r"(?s)^\s*(?:SRID=(?P<srid>\d+);)?(?P<text>.*)")
    if parts.srid.notna().any():
        crs = f"EPSG:{parts.srid.dropna().iloc[0]}"
    texts = parts.text.to_numpy(na_value=None)
    is_json = parts.text.str.startswith("{").to_numpy()
    shapes = shapely.from_wkt(np.where(is_json, None, texts), on_invalid="fix")
    shapes[is_json] = shapely.from_geojson(texts[is_json], on_invalid="ignore")
    return shapes, crs or geo.WGS84
