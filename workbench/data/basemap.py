"""Streets and buildings: stored in map order with their bounds, and looked up by area."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal, Self

import numpy as np
import pandas as pd
import shapely

from workbench import geo
from workbench.arrays import Floats, Ints, Shapes
from workbench.data import duck, imports
from workbench.data.imports import ROWS_FILE, Staged
from workbench.data.reading.rows import Rows
from workbench.data.reading.shapes import read_shapes
from workbench.data.store import Store

# OpenStreetMap's values of `highway` for ways that nobody would call the other side of the street.
_NOT_STREETS = {
    *("footway", "path", "steps", "cycleway", "bridleway", "corridor", "elevator", "platform"),
    *("track", "construction", "proposed", "services", "rest_area", "raceway", "bus_stop"),
}
_STREETS_IF_NAMED = {"service", "pedestrian"}
_NOT_STREET_SERVICES = {"alley", "driveway", "parking_aisle", "drive-through", "emergency_access"}
_AT_GROUND_LEVEL = {"no", "f", "false", "0", "building_passage"}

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
    street_files: list[Path]
    building_files: list[Path]

    @classmethod
    def of(cls, store: Store) -> Self:
        return cls(imports.stored_files(store, "streets"), imports.stored_files(store, "buildings"))

    def streets(self, bounds: geo.Bounds, *, dividing_only: bool = False) -> Shapes:
        """Every way that reaches into the bounds, or only those that divide blocks."""
        condition = "divides" if dividing_only else "true"
        return _look_up(self.street_files, np.array([bounds], float), condition).of(0)

    def buildings(self, bounds: geo.Bounds) -> Shapes:
        return _look_up(self.building_files, np.array([bounds], float), "true").of(0)

    def around(self, boxes: Floats) -> tuple[Found, Found]:
        """The dividing streets and the buildings of many boxes, an (n, 4) array, at once."""
        streets = _look_up(self.street_files, boxes, "divides")
        return streets, _look_up(self.building_files, boxes, "true")


def stage(kind: Literal["streets", "buildings"], rows: Rows, folder: Path) -> Staged:
    rows.duck.execute(
        """CREATE OR REPLACE TABLE placed (row BIGINT, z_order BIGINT, west DOUBLE, south DOUBLE,
            east DOUBLE, north DOUBLE, geometry BLOB, divides BOOLEAN)"""
    )
    for piece in rows.pieces():
        rows.duck.register("piece", _place(kind, rows, piece))
        rows.duck.execute("INSERT INTO placed BY NAME FROM piece")
    ((count,),) = rows.duck.execute(
        f"""COPY (SELECT * EXCLUDE (row, z_order) FROM placed ORDER BY z_order, row)
        TO {duck.text(folder / ROWS_FILE)} (ROW_GROUP_SIZE 2048)"""
    ).fetchall()
    return Staged(count)


def _place(kind: str, rows: Rows, piece: str) -> pd.DataFrame:
    features = read_shapes(rows, "line" if kind == "streets" else "polygon", piece)
    shapes = features.geometry.to_numpy()
    if kind == "buildings":
        broken = ~shapely.is_valid(shapes)
        shapes = shapes.copy()
        shapes[broken] = shapely.make_valid(
            shapes[broken], method="structure", keep_collapsed=False
        )
        flat = shapely.is_empty(shapes)
        rows.reject(pd.Series("the shape has no area", features.index[flat]))
        features, shapes = features[~flat], shapes[~flat]
    table = pd.DataFrame(shapely.bounds(shapes), columns=["west", "south", "east", "north"])
    table["geometry"] = shapely.to_wkb(shapes)
    if kind == "streets":
        table["divides"] = _divides_blocks(features).to_numpy()
    return table.assign(row=features.index, z_order=geo.z_order(*geo.centres(shapes)))


def take_back(store: Store, import_id: int) -> None:
    with imports.changing_imports(store), store.write() as db:
        imports.mark_taken_back(db, import_id)


def _divides_blocks(ways: pd.DataFrame) -> pd.Series:
    """Whether each way is a street at ground level. A way without tags is one."""

    def tag(name: str) -> pd.Series:
        packed = ways.other_tags.astype("str").str.extract(f'"{name}"=>"([^"]*)"', expand=False)
        return ways[name].astype("str").fillna(packed).str.lower()

    highway, off_ground = tag("highway"), pd.Series(False, ways.index)
    for level in (tag("tunnel"), tag("bridge")):
        off_ground |= level.notna() & ~level.isin(_AT_GROUND_LEVEL)
    is_minor = highway.isin(_STREETS_IF_NAMED) & ways.name.isna()
    is_minor |= highway.isin(_NOT_STREETS) | tag("service").isin(_NOT_STREET_SERVICES)
    return ~is_minor & ~off_ground


def _look_up(files: list[Path], boxes: Floats, condition: str) -> Found:
    """A box that crosses the antimeridian finds shapes on both sides, moved to its own."""
    shapes, box, shape = [np.empty(0, dtype=object)], [np.empty(0, int)], [np.empty(0, int)]
    for turn, own in ((0, boxes[:, 0] < 360), (360, boxes[:, 2] > 179), (-360, boxes[:, 0] < -179)):
        if files and own.any():
            found = _read_around(files, boxes[own] - [turn, 0, turn, 0], condition)
            found = shapely.transform(found, partial(np.add, [turn, 0])) if turn else found
            pairs = shapely.STRtree(found).query(shapely.box(*boxes[own].T))
            box.append(np.flatnonzero(own)[pairs[0]])
            shape.append(pairs[1] + sum(map(len, shapes)))
            shapes.append(found)
    owner, index = np.concatenate(box), np.concatenate(shape)
    order = np.lexsort([index, owner])
    offsets = np.searchsorted(owner[order], np.arange(len(boxes) + 1))
    return Found(np.concatenate(shapes), offsets, index[order])


def _read_around(files: list[Path], boxes: Floats, condition: str) -> Shapes:
    """The distinct shapes that may meet the boxes, without all those that lie between them."""
    (west, south), (east, north) = boxes.min(axis=0)[:2], boxes.max(axis=0)[2:]
    with duck.cursor() as cursor:
        if len(boxes) > 1:
            # A shape that is smaller than a cell starts at most one cell before a box it meets.
            ranges = np.unique(np.floor(boxes * _CELLS_PER_DEGREE).astype(int), axis=0)
            cursor.register("ranges", pd.DataFrame(ranges, columns=["x0", "y0", "x1", "y1"]))
            condition += f""" AND (
                greatest(east - west, north - south) * {_CELLS_PER_DEGREE} >= 1
                OR floor(west * {_CELLS_PER_DEGREE}) * 1e6 + floor(south * {_CELLS_PER_DEGREE}) IN (
                    SELECT x * 1e6 + y
                    FROM ranges, generate_series(x0 - 1, x1) AS a(x),
                        generate_series(y0 - 1, y1) AS b(y)
                )
            )"""
        shapes = cursor.sql(
            f"""SELECT DISTINCT geometry FROM {duck.parquet(files)}
            WHERE east >= {west} AND west <= {east} AND north >= {south} AND south <= {north}
                AND {condition}
            ORDER BY geometry"""
        ).to_arrow_table()["geometry"]
    return np.asarray(shapely.from_wkb(shapes.to_numpy()))
