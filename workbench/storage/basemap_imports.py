"""Importing streets, buildings and addresses. They are stored with neighbours together."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd
import shapely

from workbench import geo
from workbench.files import duck
from workbench.files.reading.rows import Rows
from workbench.files.reading.shapes import read_shapes
from workbench.storage.basemap import ADDRESS_COLUMNS, BOUNDS, BUILDING_COLUMNS, STREET_COLUMNS
from workbench.storage.imports import ROWS_FILE
from workbench.storage.road_classes import StreetClassifier
from workbench.storage.staging import Staged


def stage_streets(rows: Rows, folder: Path) -> Staged:
    classified = rows.parsed.filter("highway IS NOT NULL")
    lines_by_class = classified.aggregate("highway, count(*)", "highway").fetchall()
    classifier = StreetClassifier.for_file(rows.columns.get("highway", ""), dict(lines_by_class))
    staged = _write(rows, partial(_read_streets, classifier), STREET_COLUMNS, folder)
    rows.notes.extend(classifier.summary())
    return staged


def stage_buildings(rows: Rows, folder: Path) -> Staged:
    return _write(rows, _read_buildings, BUILDING_COLUMNS, folder)


def stage_addresses(rows: Rows, folder: Path) -> Staged:
    if entrances := rows.count("fault IS NULL AND is_entrance"):
        rows.notes.append(f"{entrances:,} of them are entrances.")
    return _write(rows, _read_addresses, ADDRESS_COLUMNS, folder)


def _write(
    rows: Rows,
    read_piece: Callable[[Rows, str], pd.DataFrame],
    columns: dict[str, str],
    folder: Path,
) -> Staged:
    """Write a layer's `columns` in map order. Each piece has them, and `row` and `z_order`."""
    typed = ", ".join(f"{name} {sql_type}" for name, sql_type in columns.items())
    rows.duck.execute(f"CREATE OR REPLACE TABLE features (row BIGINT, z_order BIGINT, {typed})")
    for piece in rows.pieces():
        rows.duck.register("piece", read_piece(rows, piece))
        rows.duck.execute("INSERT INTO features BY NAME FROM piece")
    rows.duck.execute(
        f"""COPY (SELECT * EXCLUDE (row, z_order) FROM features ORDER BY z_order, row, rowid)
        TO {duck.text(folder / ROWS_FILE)} (ROW_GROUP_SIZE 2048)"""
    )
    return Staged(rows.count("fault IS NULL"))


def _read_streets(classifier: StreetClassifier, rows: Rows, piece: str) -> pd.DataFrame:
    """Every line, for the map. Of a line that is a street in part, that part is added as well."""
    lines = read_shapes(rows, "line", piece)
    streets = classifier.street_parts(lines)
    is_whole = shapely.equals_exact(streets.to_numpy(), lines.geometry.to_numpy())
    whole = _with_bounds(lines.geometry).assign(divides=is_whole)
    parts = _with_bounds(streets[~is_whole].dropna()).assign(divides=True)
    return pd.concat([whole, parts]).join(lines["name"], on="row")


def _read_buildings(rows: Rows, piece: str) -> pd.DataFrame:
    buildings = read_shapes(rows, "polygon", piece)
    shapes = buildings.geometry.to_numpy(copy=True)
    invalid = ~shapely.is_valid(shapes)
    shapes[invalid] = shapely.make_valid(shapes[invalid], method="structure", keep_collapsed=False)
    is_empty = shapely.is_empty(shapes)
    rows.reject(pd.Series("the shape has no area", buildings.index[is_empty]))
    outlines = _with_bounds(pd.Series(shapes, buildings.index)[~is_empty])
    return outlines.join(buildings.height_m, on="row")


def _read_addresses(rows: Rows, piece: str) -> pd.DataFrame:
    points = rows.usable(", ".join(["row", *ADDRESS_COLUMNS]), piece)
    return points.assign(z_order=geo.z_order(points.lat.to_numpy(), points.lon.to_numpy()))


def _with_bounds(shapes_by_row: pd.Series) -> pd.DataFrame:
    shapes = shapes_by_row.to_numpy()
    return pd.DataFrame(shapely.bounds(shapes), columns=BOUNDS).assign(
        geometry=shapely.to_wkb(shapes),
        row=shapes_by_row.index,
        z_order=geo.z_order(*geo.centres(shapes)),
    )
