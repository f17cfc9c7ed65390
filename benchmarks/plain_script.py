"""The script that a user would write: pandas group-by, scikit-learn's DBSCAN and shapely."""

from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from sklearn.cluster import DBSCAN
from sklearn.ensemble import RandomForestRegressor

from workbench.settings import TrainSettings

METRES_PER_DEGREE = 111_320


def dominant_centroid(checkins: pd.DataFrame, eps_m: float, min_pts: int) -> shapely.Point | None:
    degrees = checkins[["lon", "lat"]].to_numpy()
    metres = degrees * METRES_PER_DEGREE * [np.cos(np.radians(degrees[0, 1])), 1]
    clusters = DBSCAN(eps=eps_m, min_samples=min_pts).fit_predict(metres)
    if clusters.max() < 0:
        return None
    largest = np.bincount(clusters[clusters >= 0]).argmax()
    return shapely.Point(degrees[clusters == largest].mean(axis=0))


def features(checkins: pd.DataFrame) -> pd.DataFrame:
    return checkins.groupby("venue_id").agg(
        checkins=("lat", "size"),
        users=("user_id", "nunique"),
        lat=("lat", "median"),
        lon=("lon", "median"),
        spread=("lat", "std"),
        accuracy=("accuracy", "median"),
    )


def sweep(checkins: pd.DataFrame, labels: gpd.GeoDataFrame) -> pd.DataFrame:
    """The accurate cells."""
    shapes, settings, rows = labels.set_index(["venue_id", "role"]).geometry, TrainSettings(), []
    for venue_id, own in checkins.groupby("venue_id"):
        scale = METRES_PER_DEGREE * np.array([np.cos(np.radians(own.lat.iloc[0])), 1])
        venue = shapely.transform(shapes[venue_id, "venue"], scale.__mul__)
        block = shapes[venue_id, "block"]
        for eps_m in settings.eps_m:
            for min_pts in settings.min_pts:
                pin = dominant_centroid(own, eps_m, min_pts)
                if (
                    pin
                    and block.covers(pin)
                    and venue.distance(shapely.transform(pin, scale.__mul__)) <= 50
                ):
                    rows.append((venue_id, eps_m, min_pts))
    return pd.DataFrame(rows, columns=["venue_id", "eps_m", "min_pts"]).set_index("venue_id")


def fit(checkins: pd.DataFrame, cells: pd.DataFrame) -> RandomForestRegressor:
    return RandomForestRegressor(min_samples_leaf=5).fit(
        features(checkins).loc[cells.index], np.log(cells)
    )


def apply(forest: RandomForestRegressor, checkins_file: Path, output: Path) -> None:
    checkins = pd.read_parquet(checkins_file)
    parameters = np.exp(forest.predict(features(checkins)))
    pins = {
        venue_id: dominant_centroid(own, eps_m, round(min_pts))
        for (venue_id, own), (eps_m, min_pts) in zip(
            checkins.groupby("venue_id"), parameters, strict=True
        )
    }
    gpd.GeoDataFrame(geometry=gpd.GeoSeries(pins)).to_parquet(output)
