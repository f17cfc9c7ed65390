import geopandas as gpd
import pandas as pd

from workbench.geo import WGS84


def as_points(table: pd.DataFrame) -> gpd.GeoDataFrame:
    points = gpd.points_from_xy(table.lon, table.lat, crs=WGS84)
    points[table.lat.isna().to_numpy()] = None
    return gpd.GeoDataFrame(table, geometry=points)
