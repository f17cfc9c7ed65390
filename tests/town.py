"""A small square town for tests, laid out in metres so that answers can be worked out by hand.

Streets run every 100 m. Each block has two buildings, each building has a venue in it.
"""

import geopandas as gpd
import numpy as np
import pandas as pd
import pyproj
import shapely

from workbench.labeling.label import Label

LAT, LON = 60.17, 24.94
BLOCKS = 4


def degrees(shape, lat=LAT, lon=LON):
    """From metres around the town's corner, by PROJ and not by the code under test."""
    projection = pyproj.Proj(proj="aeqd", lat_0=lat, lon_0=lon, ellps="WGS84")
    return shapely.transform(shape, lambda x, y: projection(x, y, inverse=True), interleaved=False)


def box(west, south, east, north, **origin):
    return degrees(shapely.box(west, south, east, north), **origin)


def at(x, y, **origin):
    """Longitude and latitude."""
    return degrees(shapely.Point(x, y), **origin).coords[0]


def corner_of(venue_id):
    """Of a venue's building, which is 30 m square."""
    block, side = divmod(int(venue_id[1:]), 2)
    row, column = divmod(block, BLOCKS)
    return 100 * column + 10 + 50 * side, 100 * row + 10


def label_of(venue_id):
    x, y = corner_of(venue_id)
    west, south = x // 100 * 100, y // 100 * 100
    return Label(box(x, y, x + 30, y + 30), box(west, south, west + 100, south + 100))


IDS = [f"v{n:02}" for n in range(2 * BLOCKS**2)]


def checkins(seed=0):
    """Two thirds are made indoors, and the rest 250 m away, which ruins a centroid."""
    rng, tables = np.random.default_rng(seed), []
    for venue_id in IDS:
        xy = np.add(corner_of(venue_id), 15) + rng.normal(0, 5, (30, 2))
        xy[20:] += 250 + rng.normal(0, 60, (10, 2))
        lon, lat = shapely.get_coordinates(degrees(shapely.points(xy))).T
        tables.append(pd.DataFrame({"venue_id": venue_id, "lat": lat, "lon": lon}))
    table = pd.concat(tables, ignore_index=True).round(7)
    return table.assign(
        accuracy=rng.integers(5, 60, len(table)),
        user_id=[f"person-{n}" for n in rng.integers(0, 300, len(table))],
        time=pd.Timestamp("2025-03-01", tz="UTC")
        + pd.to_timedelta(rng.permutation(len(table)), "h"),
    )


def venues():
    categories = ["cafe", "shop"] * (len(IDS) // 2)
    names = [f"Place {venue_id}" for venue_id in IDS]
    return pd.DataFrame({"venue_id": IDS, "name": names, "category": categories, "country": "FI"})


def features(labels):
    rows = [
        {"venue_id": venue_id, "role": role, "geometry": getattr(label, role)}
        for venue_id, label in labels.items()
        for role in ("venue", "block")
        if getattr(label, role) is not None
    ]
    return gpd.GeoDataFrame(rows, crs=4326)


def labels(ids=IDS):
    return features({venue_id: label_of(venue_id) for venue_id in ids})


def streets():
    steps = range(0, 100 * BLOCKS + 1, 100)
    lines = [[(x, y) for y in steps] for x in steps] + [[(x, y) for x in steps] for y in steps]
    return gpd.GeoDataFrame(geometry=degrees(shapely.linestrings(lines)), crs=4326)


def buildings():
    return gpd.GeoDataFrame(geometry=[label_of(venue_id).venue for venue_id in IDS], crs=4326)


def add(workspace, kind, table, **options):
    """Import a table, by way of a Parquet file."""
    workspace.path.parent.mkdir(parents=True, exist_ok=True)
    file = workspace.path.parent / f"{kind}.parquet"
    table.to_parquet(file, index=False)
    return workspace.import_files(kind, file, **options)[0]
