"""Streets, buildings and entrances as flat arrays of segments that kernels can read."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely

from workbench import geo
from workbench.arrays import Floats, Ints, Shapes
from workbench.jit import approximate
from workbench.pins.location.address_text import street_key
from workbench.pins.location.inputs import MapSource, Surroundings
from workbench.pins.location.lattice import HALF

STREET_REACH_M = 40.0
"""Distances to streets stop counting here."""


class Layer(NamedTuple):
    """Venue v is near the shapes `shapes[offsets[v]:offsets[v + 1]]`.

    Shape s has the rows `starts[s]:starts[s + 1]` of `segments`, each two ends in degrees. A point
    is a segment without length.
    """

    offsets: Ints
    shapes: Ints
    starts: Ints
    segments: Floats
    value: Floats
    """A number per shape: the code of a street's name, or a building's height."""


class Layers(NamedTuple):
    streets: Layer
    buildings: Layer
    entrances: Layer
    neighbours: Layer
    named_street: Floats
    """The code of the street in each venue's address, or NaN."""


def read_layers(source: MapSource, position: Floats, step_m: Floats, street: np.ndarray) -> Layers:
    """The map around lattices that will have about these middles, whichever way they turn."""
    reach_m = (HALF + 1) * np.sqrt(2) * step_m
    wide, narrow = (
        geo.boxes_around(position[:, 0], position[:, 1], reach_m + more)
        for more in (STREET_REACH_M, 0)
    )
    found = source if isinstance(source, Surroundings) else source(wide[~np.isnan(wide[:, 0])])
    streets, buildings, entrances, neighbours = (
        (pd.DataFrame() if table is None else pd.DataFrame(table)).reindex(columns=columns)
        for table, columns in (
            (found.streets, ["geometry", "name"]),
            (found.buildings, ["geometry", "height_m"]),
            (found.entrances, ["lon", "lat"]),
            (found.neighbours, ["lon", "lat"]),
        )
    )
    codes = {key: float(code) for code, key in enumerate(set(street)) if key}
    names = np.full(len(streets), np.nan)
    if codes:
        names[:] = [codes.get(street_key(str(name)), np.nan) for name in streets["name"]]
    return Layers(
        _layer(streets.geometry.to_numpy(object), names, wide),
        _layer(buildings.geometry.to_numpy(object), buildings.height_m.to_numpy(float), narrow),
        _point_layer(entrances, narrow),
        _point_layer(neighbours, narrow),
        np.array([codes.get(key, np.nan) for key in street]),
    )


def _point_layer(table: pd.DataFrame, boxes: Floats) -> Layer:
    """Equal points count once, or a pile of pins that a geocoder parked would draw others in."""
    points = table.dropna().drop_duplicates().to_numpy(float)
    lines = np.asarray(shapely.linestrings(np.repeat(points[:, None], 2, axis=1)))
    return _layer(lines, np.zeros(len(lines)), boxes)


def _layer(shapes: Shapes, value: Floats, boxes: Floats) -> Layer:
    # A box beside the antimeridian also looks on its other side.
    beside = np.flatnonzero(np.abs(boxes[:, 0]) > 179)
    turned = boxes[beside] - np.sign(boxes[beside, :1]) * [360, 0, 360, 0]
    box, shape = shapely.STRtree(shapes).query(shapely.box(*np.vstack([boxes, turned]).T))
    venue = np.append(np.arange(len(boxes)), beside)[box]
    used, shape = np.unique(shape, return_inverse=True)
    order = np.argsort(venue, kind="stable")

    lines = shapes[used]
    is_area = shapely.get_dimensions(lines) == 2
    lines[is_area] = shapely.boundary(lines[is_area])
    lines, owner = shapely.get_parts(lines, return_index=True)
    points, line = shapely.get_coordinates(lines, return_index=True)
    joined = line[:-1] == line[1:]
    return Layer(
        np.searchsorted(venue[order], np.arange(len(boxes) + 1)),
        shape[order],
        np.searchsorted(owner[line[:-1][joined]], np.arange(len(used) + 1)),
        np.hstack([points[:-1], points[1:]])[joined],
        value[used],
    )


@approximate
def segments_near(layer: Layer, venue: int, frame: Floats) -> Floats:
    """A venue's segments as rows of x0, y0, x1, y1 and the shape's number.

    `frame` has the origin's longitude and latitude, then what a degree of each adds to x and to y.
    """
    shapes, count = layer.shapes[layer.offsets[venue] : layer.offsets[venue + 1]], 0
    for shape in shapes:
        count += layer.starts[shape + 1] - layer.starts[shape]
    segments, count = np.empty((count, 5)), 0
    for shape in shapes:
        for row in range(layer.starts[shape], layer.starts[shape + 1]):
            for end in (0, 2):
                lon, lat = layer.segments[row, end] - frame[0], layer.segments[row, end + 1]
                lon -= 360 * np.rint(lon / 360)
                segments[count, end] = lon * frame[2] + (lat - frame[1]) * frame[3]
                segments[count, end + 1] = lon * frame[4] + (lat - frame[1]) * frame[5]
            segments[count, 4] = shape
            count += 1
    return segments
