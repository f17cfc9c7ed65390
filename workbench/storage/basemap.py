"""Streets, buildings and addresses: what is stored of them, and looking them up by area."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import shapely

from workbench import geo
from workbench.arrays import Floats, Ints, Shapes
from workbench.files import duck
from workbench.storage import imports
from workbench.storage.store import Store

BOUNDS = ["west", "south", "east", "north"]
_SHAPE_COLUMNS = {**dict.fromkeys(BOUNDS, "DOUBLE"), "geometry": "BLOB"}

# The columns of the stored files. Those of release 0.1.0 lack `name` and `height_m`.
STREET_COLUMNS = {**_SHAPE_COLUMNS, "divides": "BOOLEAN", "name": "VARCHAR"}
BUILDING_COLUMNS = {**_SHAPE_COLUMNS, "height_m": "DOUBLE"}
ADDRESS_COLUMNS = {
    "housenumber": "VARCHAR",
    "street": "VARCHAR",
    "lat": "DOUBLE",
    "lon": "DOUBLE",
    "is_entrance": "BOOLEAN",
}

_CELLS_PER_DEGREE = 200


@dataclass(frozen=True)
class Found:
    """Box i meets the shapes with the numbers `index[offsets[i]:offsets[i + 1]]`."""

    shapes: Shapes
    offsets: Ints
    index: Ints

    def of(self, box: int) -> Shapes:
        return self.shapes[self.index[self.offsets[box] : self.offsets[box + 1]]]


@dataclass(frozen=True)
class BaseMap:
    """The streets, buildings and addresses that a workspace has imported.

    `boxes` is an (n, 4) array of west, south, east and north. What a box meets across the
    antimeridian is moved to that box's side, so its longitudes may be past 180 or -180.
    """

    street_files: list[Path]
    building_files: list[Path]
    address_files: list[Path] = field(default_factory=list)

    @classmethod
    def of(cls, store: Store) -> Self:
        files = partial(imports.stored_files, store)
        return cls(files("streets"), files("buildings"), files("addresses"))

    def streets(self, bounds: geo.Bounds, *, dividing_only: bool = False) -> Shapes:
        """Every line that reaches into the bounds, or only those that divide blocks."""
        return _look_up(self._streets(dividing_only), np.array([bounds], float))[0].of(0)

    def buildings(self, bounds: geo.Bounds) -> Shapes:
        return _look_up(self._buildings(), np.array([bounds], float))[0].of(0)

    def around(self, boxes: Floats) -> tuple[Found, Found]:
        """The dividing streets and the buildings of each of many boxes."""
        return _look_up(self._streets(), boxes)[0], _look_up(self._buildings(), boxes)[0]

    def streets_in(self, boxes: Floats) -> pd.DataFrame:
        """The `geometry` and `name` of the dividing streets that reach into any of the boxes."""
        return _shapes_in(self._streets(), boxes, "name").astype({"name": "str"})

    def buildings_in(self, boxes: Floats) -> pd.DataFrame:
        """The `geometry` and `height_m` of the buildings that reach into any of the boxes."""
        return _shapes_in(self._buildings(), boxes, "height_m").astype({"height_m": float})

    def addresses_in(self, boxes: Floats) -> pd.DataFrame:
        """The address points and entrances in the boxes, and some that are near them.

        The columns are `housenumber`, `street`, `lat`, `lon` and `is_entrance`.
        """
        types = dict(zip(ADDRESS_COLUMNS, ["str", "str", float, float, bool], strict=True))
        tables = [pd.DataFrame(columns=list(types)).astype(types)]
        if self.address_files:
            points = f"""(SELECT *, lon AS west, lat AS south, lon AS east, lat AS north
                FROM {duck.parquet(self.address_files)})"""
            for turn, _, turned in _turns(boxes):
                found = _read_near(points, turned, ", ".join(types)).to_pandas()
                tables.append(found.assign(lon=found.lon + turn).astype(types))
        return pd.concat(tables, ignore_index=True)

    def _streets(self, dividing_only: bool = True) -> str | None:
        return _layer(self.street_files, STREET_COLUMNS, "divides" if dividing_only else "true")

    def _buildings(self) -> str | None:
        return _layer(self.building_files, BUILDING_COLUMNS, "true")


def _layer(files: list[Path], columns: dict[str, str], condition: str) -> str | None:
    """SQL for the rows of a layer, with NULL in columns that a file lacks. None without files."""
    if not files:
        return None
    nulls = ", ".join(f"NULL::{sql_type} AS {name}" for name, sql_type in columns.items())
    return f"""(FROM {duck.parquet(files, union_by_name=True)} WHERE {condition}
        UNION ALL BY NAME SELECT {nulls} WHERE false)"""


def _shapes_in(layer: str | None, boxes: Floats, attribute: str) -> pd.DataFrame:
    found, values = _look_up(layer, boxes, attribute)
    is_met = np.bincount(found.index, minlength=len(found.shapes)) > 0
    return pd.DataFrame({"geometry": found.shapes[is_met], attribute: values[is_met]})


def _look_up(layer: str | None, boxes: Floats, attribute: str = "NULL") -> tuple[Found, np.ndarray]:
    """The distinct shapes that meet each box, and one attribute's value for each shape."""
    shapes, values = [np.empty(0, dtype=object)], [np.empty(0)]
    box, shape = [np.empty(0, int)], [np.empty(0, int)]
    for turn, box_numbers, turned in _turns(boxes):
        if layer:
            table = _read_near(layer, turned, f"geometry, max({attribute})")
            found = shapely.from_wkb(table[0].to_numpy())
            pairs = shapely.STRtree(found).query(shapely.box(*turned.T))
            box.append(box_numbers[pairs[0]])
            shape.append(pairs[1] + sum(map(len, shapes)))
            shapes.append(shapely.transform(found, partial(np.add, [turn, 0])) if turn else found)
            values.append(table[1].to_numpy())
    box_of_match, index = np.concatenate(box), np.concatenate(shape)
    order = np.lexsort([index, box_of_match])
    offsets = np.searchsorted(box_of_match[order], np.arange(len(boxes) + 1))
    return Found(np.concatenate(shapes), offsets, index[order]), np.concatenate(values)


def _turns(boxes: Floats) -> Iterator[tuple[int, Ints, Floats]]:
    """The boxes as they are, and then those near the antimeridian, a whole turn away.

    Each item is the degrees that were subtracted, the boxes' numbers, and the boxes.
    """
    boxes = np.array(boxes, dtype=float).reshape(-1, 4)
    boxes[boxes[:, 2] < boxes[:, 0], 2] += 360
    boxes_by_turn = {0: boxes[:, 0] < 360, 360: boxes[:, 2] > 179, -360: boxes[:, 0] < -179}
    for turn, wanted in boxes_by_turn.items():
        if wanted.any():
            yield turn, np.flatnonzero(wanted), boxes[wanted] - [turn, 0, turn, 0]


def _read_near(layer: str, boxes: Floats, select: str) -> pa.Table:
    """The distinct rows that may meet the boxes, without all those that lie between them."""
    (west, south), (east, north) = boxes.min(axis=0)[:2], boxes.max(axis=0)[2:]
    is_near = f"east >= {west} AND west <= {east} AND north >= {south} AND south <= {north}"
    with duck.cursor() as cursor:
        if len(boxes) > 1:
            # A shape that is smaller than a cell starts at most one cell before a box it meets.
            ranges = np.unique(np.floor(boxes * _CELLS_PER_DEGREE).astype(int), axis=0)
            cursor.register("ranges", pd.DataFrame(ranges, columns=["x0", "y0", "x1", "y1"]))
            is_near += f""" AND (
                greatest(east - west, north - south) * {_CELLS_PER_DEGREE} >= 1
                OR floor(west * {_CELLS_PER_DEGREE}) * 1e6 + floor(south * {_CELLS_PER_DEGREE}) IN (
                    SELECT x * 1e6 + y
                    FROM ranges, generate_series(x0 - 1, x1) AS a(x),
                        generate_series(y0 - 1, y1) AS b(y)
                )
            )"""
        query = f"SELECT {select} FROM {layer} WHERE {is_near} GROUP BY ALL ORDER BY ALL"
        return cursor.sql(query).to_arrow_table()
