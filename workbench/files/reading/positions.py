"""Checking that positions are in degrees and the right way round, and choosing between two."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyproj
from duckdb.func import PythonUDFType
from numpy.typing import ArrayLike

from workbench import geo
from workbench.files.duck import Duck, Relation
from workbench.files.reading.table import UnreadableError
from workbench.files.reading.wording import column_option, option

FAULTS = {
    "NOT coalesce(isfinite(typed.lat) AND isfinite(typed.lon), false)": "no readable position",
    "abs(typed.lat) > 90 OR abs(typed.lon) > 180": "position out of range",
    "abs(typed.lat) < 1e-6 AND abs(typed.lon) < 1e-6": "position at (0, 0)",
}
"""SQL conditions, and the fault of a row that meets them."""

_ELSEWHERE_M = 50_000
_LONGEST_DEGREE_M = 112_000
# pyproj 3.7 crashes the process on threads that Python did not start, such as DuckDB's.
_PYTHON_THREADS = ThreadPoolExecutor()
_LARGEST_PROJECTED = 2.1e7  # Web Mercator's edge, in metres

_HAS_POINT = "abs(point_lat) <= 90 AND abs(point_lon) <= 180 AND (point_lat <> 0 OR point_lon <> 0)"
"""SQL for whether a raw row has a point geometry in degrees, as well as `lat` and `lon`."""


def refuse_if_not_degrees(points: Relation) -> None:
    """Refuse points, as `row`, `lat` and `lon`, that look projected or swapped."""
    if not points.filter("abs(lat) > 90 OR abs(lon) > 360").select("1").limit(1).fetchall():
        return
    points = points.filter("isfinite(lat) AND isfinite(lon) AND (lat <> 0 OR lon <> 0)")
    given, projected, only_swapped, only_unswapped = points.aggregate(
        """count(*),
            count_if(greatest(abs(lat), abs(lon)) > 360),
            count_if(abs(lat) > 90 AND abs(lat) <= 180 AND abs(lon) <= 90),
            count_if(abs(lon) > 90 AND abs(lon) <= 180 AND abs(lat) <= 90)"""
    ).fetchall()[0]
    if not projected and not only_swapped:
        return
    ((example,),) = (
        points.filter("abs(lat) > 90 OR abs(lon) > 360")
        .aggregate("arg_min(format('row {}: lat {}, lon {}', row, lat, lon), row)")
        .fetchall()
    )
    if projected > given / 2:
        _refuse_if_scaled(points, example)
        raise UnreadableError(
            f"its coordinates are not degrees ({example}); they look like projected metres or "
            f"feet. Name their coordinate system, for example with {option('crs', 'EPSG:3067')}."
        )
    # A worldwide file has some rows that work either way round, but none that work only this way.
    if only_swapped > given / 2 or (only_swapped > max(10, given / 20) and not only_unswapped):
        raise UnreadableError(
            f"latitude and longitude look swapped ({example}). {_how_to_swap_back()}"
        )


def _refuse_if_scaled(points: Relation, example: str) -> None:
    """Refuse degrees that are stored as whole numbers, as phones and Google's exports do."""
    whole_share, lat, lon = points.aggregate(
        "avg((lat = round(lat) AND lon = round(lon))::INT), median(abs(lat)), median(abs(lon))"
    ).fetchall()[0]
    if whole_share > 0.9 and max(lat, lon) > _LARGEST_PROJECTED and max(2 * lat, lon) <= 180e7:
        or_millionths = " (or by 1,000,000, if they are millionths)" * (max(2 * lat, lon) <= 180e6)
        raise UnreadableError(
            f"its coordinates are whole numbers that look like degrees times 1e7 ({example}). "
            f"Divide both columns by 10,000,000{or_millionths}, and import the file again."
        )


def note_stale_columns(
    cells: Relation, values: dict[str, str], columns: dict[str, str]
) -> list[str]:
    """A note if `lat` and `lon`, whose SQL is in `values`, are a metre or more from the points."""
    ((differing, first),) = (
        cells.select(f"row, point_lat, point_lon, {values['lat']} AS lat, {values['lon']} AS lon")
        .filter(f"{_HAS_POINT} AND abs(lat) <= 360 AND abs(lon) <= 360")
        .filter("greatest(abs(lat - point_lat), abs(lon - point_lon)) > 1e-5")
        .aggregate("count(*), min(row)")
        .fetchall()
    )
    if not differing:
        return []
    lat, lon = columns["lat"], columns["lon"]
    return [
        f"The columns {lat} and {lon} disagree with the geometry in {differing:,} of the rows, "
        f"from row {first}. The geometry was used. To use the columns, take the import back and "
        f"import it again with {column_option('lat', lat)} and {column_option('lon', lon)}."
    ]


def refuse_if_swapped(lat: ArrayLike, lon: ArrayLike, known: pd.DataFrame) -> None:
    """Refuse positions if most are near their venues' `known` positions only once swapped."""
    known_lat, known_lon = (known[axis].to_numpy(float, na_value=np.nan) for axis in ("lat", "lon"))
    degrees_apart = np.abs(np.asarray(lat, float) - known_lat) + np.abs(
        np.asarray(lon, float) - known_lon
    )
    may_be_elsewhere = degrees_apart > _ELSEWHERE_M / _LONGEST_DEGREE_M
    if may_be_elsewhere.sum() <= np.isfinite(degrees_apart).sum() / 2:
        return  # without the cost of true distances
    as_given = geo.distance_m(lat, lon, known.lat, known.lon)
    swapped = geo.distance_m(lon, lat, known.lat, known.lon)
    fits_swapped = (as_given > _ELSEWHERE_M) & (swapped < as_given / 10)
    if fits_swapped.sum() > np.isfinite(as_given).sum() / 2:
        raise UnreadableError(
            f"its positions are typically {np.nanmedian(as_given) / 1000:,.0f} km from where the "
            "workspace has those venues, and beside them with latitude and longitude swapped. "
            "Either this file or an earlier import has them the wrong way round. "
            f"{_how_to_swap_back()}"
        )


def _how_to_swap_back() -> str:
    choices = f"{column_option('lat')} and {column_option('lon')}"
    return f"If so, swap them back. In a table, you can do that with {choices}."


def point_first(values: dict[str, str]) -> dict[str, str]:
    """SQL for `lon` and `lat` from a row's point geometry, or without one, as in `values`."""
    return {axis: f"if({_HAS_POINT}, point_{axis}, {values[axis]})" for axis in ("lon", "lat")}


def reprojected(duck: Duck, values: dict[str, str], crs: str) -> dict[str, str]:
    """SQL for `lon` and `lat`, given their SQL in `values` for another system."""
    pyproj.CRS(crs)  # an unknown one fails here, not in the middle of a query

    def to_degrees(x: pa.ChunkedArray, y: pa.ChunkedArray) -> pa.Array:
        lon, lat = _PYTHON_THREADS.submit(geo.from_crs, x.to_numpy(), y.to_numpy(), crs).result()
        return pa.StructArray.from_arrays([lon, lat], ["lon", "lat"])

    with suppress(duckdb.InvalidInputException):
        duck.remove_function("to_degrees")
    point = duckdb.struct_type({"lon": "DOUBLE", "lat": "DOUBLE"})
    duck.create_function(
        "to_degrees", to_degrees, ["DOUBLE", "DOUBLE"], point, type=PythonUDFType.ARROW
    )
    x, y = values["lon"], values["lat"]
    return {axis: f"to_degrees({x}, {y}).{axis}" for axis in ("lon", "lat")}
