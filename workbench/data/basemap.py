"""Streets and buildings: stored in map order with their bounds, and looked up by area."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal, Self

import numpy as np
import pandas as pd
import shapely

from workbench import geo
from workbench.arrays import Shapes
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
_NOT_STREET_SERVICES = {"driveway", "parking_aisle", "drive-through", "emergency_access"}
_AT_GROUND_LEVEL = {"no", "f", "false", "0", "building_passage"}


@dataclass(frozen=True)
class BaseMap:
    street_files: list[Path]
    building_files: list[Path]

    @classmethod
    def of(cls, store: Store) -> Self:
        return cls(imports.stored_files(store, "streets"), imports.stored_files(store, "buildings"))

    def streets(self, bounds: geo.Bounds, *, dividing_only: bool = False) -> Shapes:
        """Every way that reaches into the bounds, or only those that divide blocks."""
        return _look_up(self.street_files, bounds, "divides" if dividing_only else "true")

    def buildings(self, bounds: geo.Bounds) -> Shapes:
        return _look_up(self.building_files, bounds, "true")


def stage(kind: Literal["streets", "buildings"], rows: Rows, folder: Path) -> Staged:
    features = read_shapes(rows, "line" if kind == "streets" else "polygon")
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
    table = table.iloc[np.argsort(geo.z_order(*geo.centres(shapes)), kind="stable")]
    table.to_parquet(folder / ROWS_FILE, index=False, row_group_size=2048)
    return Staged(len(table))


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


def _look_up(files: list[Path], bounds: geo.Bounds, condition: str) -> Shapes:
    """The distinct shapes whose boxes meet the bounds, on the bounds' side of the antimeridian."""
    west, south, east, north = map(float, bounds)
    found = [np.empty(0, dtype=object)]
    turns = [0] + [360] * (east > 179) + [-360] * (west < -179)
    for turn in turns if files else []:
        with duck.cursor() as cursor:
            shapes = cursor.sql(
                f"""SELECT DISTINCT geometry FROM {duck.parquet(files)}
                WHERE east >= {west - turn} AND west <= {east - turn}
                    AND north >= {south} AND south <= {north} AND {condition}
                ORDER BY geometry"""
            ).to_arrow_table()["geometry"]
        found.append(
            shapely.transform(shapely.from_wkb(shapes.to_numpy()), partial(np.add, [turn, 0]))
        )
    return np.concatenate(found)
