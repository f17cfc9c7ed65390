"""Reading the shapes of parsed rows, and rejecting those that cannot be used."""

from typing import Literal

import numpy as np
import pandas as pd
import shapely

from workbench import geo
from workbench.files.reading.positions import refuse_if_not_degrees
from workbench.files.reading.rows import Rows

MAX_VERTICES = 50_000

ShapeKind = Literal["line", "polygon", "point or polygon"]

_DIMENSIONS = {"line": [1], "polygon": [2], "point or polygon": [2, 0]}
"""The dimensions that each kind of shape can have, the preferred one first."""
_COLLECT = [shapely.multipoints, shapely.multilinestrings, shapely.multipolygons]


def read_shapes(rows: Rows, wanted: ShapeKind, where: str = "true") -> pd.DataFrame:
    """The usable rows, indexed by row number, with Shapely shapes. The others get a fault."""
    features = rows.usable(where=where).set_index("row")
    if "geometry" in features:
        shapes = shapely.from_wkb([bytes(cell) for cell in features.geometry])
    else:
        shapes = shapely.points(features[["lon", "lat"]].to_numpy())
    for n in np.flatnonzero(shapely.get_type_id(shapes) == shapely.GeometryType.GEOMETRYCOLLECTION):
        shapes[n] = _parts_of_type(wanted, shapes[n])
    shapes[~np.isin(shapely.get_dimensions(shapes), _DIMENSIONS[wanted])] = None

    lat, lon = geo.centres(shapes)
    # A map that was panned round the world gives longitudes past 180. Those are still degrees.
    lon = np.where(np.abs(lat) <= 90, geo.wrap(lon), lon)
    centres = pd.DataFrame({"row": features.index, "lat": lat, "lon": lon})
    refuse_if_not_degrees(rows.duck.from_df(centres))

    west, south, east, north = shapely.bounds(shapes).reshape(-1, 4).T
    faults = {
        f"not a {wanted}": shapely.is_missing(shapes),
        "position out of range": ~((south >= -90) & (north <= 90) & (east - west <= 360)),
        f"over {MAX_VERTICES:,} vertices": shapely.get_num_coordinates(shapes) > MAX_VERTICES,
    }
    fault = np.select(list(faults.values()), list(faults), default="")
    rows.reject(pd.Series(fault, features.index, dtype="str")[fault != ""])
    return features[fault == ""].assign(geometry=geo.wrap_shapes(shapes[fault == ""]))


def _parts_of_type(wanted: str, collection: shapely.Geometry) -> shapely.Geometry | None:
    """KML often wraps a polygon in a collection with a point for its name."""
    parts = shapely.get_parts(shapely.get_parts(collection))
    for dimension in _DIMENSIONS[wanted]:
        if len(fitting := parts[shapely.get_dimensions(parts) == dimension]):
            return _COLLECT[dimension](fitting)
    return None
