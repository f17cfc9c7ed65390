"""Reading a column of WKB, WKT or GeoJSON into columns that DuckDB can hold, in degrees."""

import numpy as np
import pandas as pd
import pyarrow as pa
import shapely

from workbench import geo
from workbench.arrays import Shapes


@np.errstate(invalid="ignore")
def geometry_cells(
    cells: pa.ChunkedArray, crs: str | None, *, as_points: bool
) -> dict[str, pa.Array]:
    """`geometry` as WKB, or `lat` and `lon`. A cell that cannot be read never comes out as null."""
    shapes = geo.shapes_from_crs(*_parse(cells, crs))
    vertices, owner = shapely.get_coordinates(shapes, return_index=True)
    shapes[owner[~np.isfinite(vertices).all(axis=1)]] = None
    shapes[shapely.is_empty(shapes)] = None
    is_blank = cells.to_pandas().isin(["", " "]).to_numpy()
    if not as_points:
        wkb = np.where(shapely.is_missing(shapes), b"", shapely.to_wkb(shapes))
        return {"geometry": pa.array(wkb, pa.binary(), mask=is_blank)}
    points, is_blank = shapely.point_on_surface(shapes), is_blank | cells.is_null().to_numpy()
    axes = {"lat": shapely.get_y, "lon": shapely.get_x}
    return {name: pa.array(axis(points), mask=is_blank) for name, axis in axes.items()}


def point_cells(cells: pa.ChunkedArray, crs: str | None) -> dict[str, pa.Array]:
    """`point_lat` and `point_lon`, which are null unless the shape is one point."""
    shapes, crs = _parse(cells, crs)
    is_point = shapely.get_num_coordinates(shapes) == 1
    x, y = shapely.bounds(shapes).T[:2]
    lon, lat = geo.from_crs(x, y, crs)
    return {"point_lat": pa.array(lat, mask=~is_point), "point_lon": pa.array(lon, mask=~is_point)}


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
