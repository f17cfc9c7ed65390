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
from workbench.files import duck
from workbench.files.reading.rows import Rows
from workbench.files.reading.shapes import read_shapes
from workbench.storage import imports
from workbench.storage.imports import ROWS_FILE, Staged
from workbench.storage.road_classes import StreetClassifier
from workbench.storage.store import Store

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
    """The streets and buildings that a workspace has imported."""

    street_files: list[Path]
    building_files: list[Path]

    @classmethod
    def of(cls, store: Store) -> Self:
        return cls(imports.stored_files(store, "streets"), imports.stored_files(store, "buildings"))

    def streets(self, bounds: geo.Bounds, *, dividing_only: bool = False) -> Shapes:
        """Every line that reaches into the bounds, or only those that divide blocks."""
        condition = "divides" if dividing_only else "true"
        return _look_up(self.street_files, np.array([bounds], float), condition).of(0)

    def buildings(self, bounds: geo.Bounds) -> Shapes:
        return _look_up(self.building_files, np.array([bounds], float), "true").of(0)

    def around(self, boxes: Floats) -> tuple[Found, Found]:
        """The dividing streets and the buildings of many boxes, an (n, 4) array, at once."""
        streets = _look_up(self.street_files, boxes, "divides")
        return streets, _look_up(self.building_files, boxes, "true")


def stage(kind: Literal["streets", "buildings"], rows: Rows, folder: Path) -> Staged:
    """Write a file's streets or buildings into an import's folder, with neighbours together."""
    rows.duck.execute(
        """CREATE OR REPLACE TABLE placed (row BIGINT, z_order BIGINT, west DOUBLE, south DOUBLE,
            east DOUBLE, north DOUBLE, geometry BLOB, divides BOOLEAN)"""
    )
    classifier = _street_classifier(rows) if kind == "streets" else None
    for piece in rows.pieces():
        table = (
            _read_streets(rows, piece, classifier) if classifier else _read_buildings(rows, piece)
        )
        rows.duck.register("piece", table)
        rows.duck.execute("INSERT INTO placed BY NAME FROM piece")
    rows.duck.execute(
        f"""COPY (SELECT * EXCLUDE (row, z_order) FROM placed ORDER BY z_order, row, divides)
        TO {duck.text(folder / ROWS_FILE)} (ROW_GROUP_SIZE 2048)"""
    )
    if classifier:
        rows.notes.extend(classifier.summary())
    return Staged(rows.count("fault IS NULL"))


def _street_classifier(rows: Rows) -> StreetClassifier:
    lines_by_class = rows.duck.sql(
        "SELECT highway, count(*) FROM parsed WHERE highway IS NOT NULL GROUP BY highway"
    ).fetchall()
    return StreetClassifier.for_file(rows.columns.get("highway", ""), dict(lines_by_class))


def _read_streets(rows: Rows, piece: str, classifier: StreetClassifier) -> pd.DataFrame:
    """Every line, for the map. Of a line that is a street in part, that part is added as well."""
    lines = read_shapes(rows, "line", piece)
    streets = classifier.street_parts(lines)
    is_whole = shapely.equals_exact(streets.to_numpy(), lines.geometry.to_numpy())
    return pd.concat(
        [
            _with_bounds(lines.geometry).assign(divides=is_whole),
            _with_bounds(streets[~is_whole].dropna()).assign(divides=True),
        ]
    )


def _read_buildings(rows: Rows, piece: str) -> pd.DataFrame:
    buildings = read_shapes(rows, "polygon", piece).geometry
    shapes = buildings.to_numpy(copy=True)
    invalid = ~shapely.is_valid(shapes)
    shapes[invalid] = shapely.make_valid(shapes[invalid], method="structure", keep_collapsed=False)
    is_empty = shapely.is_empty(shapes)
    rows.reject(pd.Series("the shape has no area", buildings.index[is_empty]))
    return _with_bounds(pd.Series(shapes, buildings.index)[~is_empty])


def _with_bounds(shapes_by_row: pd.Series) -> pd.DataFrame:
    shapes = shapes_by_row.to_numpy()
    return pd.DataFrame(shapely.bounds(shapes), columns=["west", "south", "east", "north"]).assign(
        geometry=shapely.to_wkb(shapes),
        row=shapes_by_row.index,
        z_order=geo.z_order(*geo.centres(shapes)),
    )


def take_back(store: Store, import_id: int) -> None:
    with imports.changing_imports(store), store.write() as db:
        imports.mark_taken_back(db, import_id)


def _look_up(files: list[Path], boxes: Floats, condition: str) -> Found:
    """The shapes that meet each box. Those across the antimeridian are moved to the box's side."""
    shapes, box, shape = [np.empty(0, dtype=object)], [np.empty(0, int)], [np.empty(0, int)]
    boxes_by_turn = {0: boxes[:, 0] < 360, 360: boxes[:, 2] > 179, -360: boxes[:, 0] < -179}
    for turn, wanted in boxes_by_turn.items():
        if files and wanted.any():
            found = _read_around(files, boxes[wanted] - [turn, 0, turn, 0], condition)
            found = shapely.transform(found, partial(np.add, [turn, 0])) if turn else found
            pairs = shapely.STRtree(found).query(shapely.box(*boxes[wanted].T))
            box.append(np.flatnonzero(wanted)[pairs[0]])
            shape.append(pairs[1] + sum(map(len, shapes)))
            shapes.append(found)
    box_of_match, index = np.concatenate(box), np.concatenate(shape)
    order = np.lexsort([index, box_of_match])
    offsets = np.searchsorted(box_of_match[order], np.arange(len(boxes) + 1))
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
