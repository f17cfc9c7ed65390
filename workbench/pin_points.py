"""Tables of pins as GeoDataFrames, and back."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import geopandas as gpd
    import pandas as pd


def with_points(pins: "pd.DataFrame") -> "gpd.GeoDataFrame":
    """Add `geometry` as the last column: the point at `lat` and `lon`, or None without a pin."""
    import geopandas as gpd

    from workbench.geo import WGS84

    points = gpd.points_from_xy(pins.lon, pins.lat, crs=WGS84)
    points[pins.lat.isna().to_numpy()] = None
    return gpd.GeoDataFrame(pins, geometry=points)


def without_points(table: "pd.DataFrame") -> "pd.DataFrame":
    """Undo `with_points`, for a file. A table of other shapes, such as labels, stays as it is."""
    return table.drop(columns="geometry") if {"lat", "lon", "geometry"} <= set(table) else table
