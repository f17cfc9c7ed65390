"""Checking that positions are in degrees and the right way round, and choosing between two."""

from contextlib import suppress

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyproj
from duckdb.func import PythonUDFType
from numpy.typing import ArrayLike

from workbench import geo
from workbench.files.duck import Duck
from workbench.files.reading.table import UnreadableError

FAULTS = {
    "NOT coalesce(isfinite(typed.lat) AND isfinite(typed.lon), false)": "no readable position",
    "abs(typed.lat) > 90 OR abs(typed.lon) > 180": "position out of range",
    "abs(typed.lat) < 1e-6 AND abs(typed.lon) < 1e-6": "position at (0, 0)",
}
"""SQL conditions, and the fault of a row that meets them."""

_SWAP_BACK = "If so, swap them back; in a table, --column lat=NAME --column lon=NAME does."
_ELSEWHERE_M = 50_000
_LARGEST_PROJECTED = 2.1e7  # Web Mercator's edge, in metres

HAS_POINT = "abs(point_lat) <= 90 AND abs(point_lon) <= 180 AND (point_lat <> 0 OR point_lon <> 0)"
"""SQL for whether a row of `raw` has a point geometry in degrees, as well as `lat` and `lon`."""


def refuse_if_not_degrees(duck: Duck, table: str) -> None:
    """Refuse `lat` and `lon` columns whose range shows them to be projected or swapped."""
    is_given = "isfinite(lat) AND isfinite(lon) AND (lat <> 0 OR lon <> 0)"
    given, projected, only_swapped, only_unswapped = duck.sql(
        f"""SELECT count(*),
            count_if(greatest(abs(lat), abs(lon)) > 360),
            count_if(abs(lat) > 90 AND abs(lat) <= 180 AND abs(lon) <= 90),
            count_if(abs(lon) > 90 AND abs(lon) <= 180 AND abs(lat) <= 90)
        FROM {table} WHERE {is_given}"""
    ).fetchall()[0]
    if not projected and not only_swapped:
        return
    (example,) = duck.sql(
        f"""SELECT format('row {{}}: lat {{}}, lon {{}}', row, lat, lon) FROM {table}
        WHERE {is_given} AND (abs(lat) > 90 OR abs(lon) > 360) ORDER BY row LIMIT 1"""
    ).fetchall()[0]
    if projected > given / 2:
        _refuse_if_scaled(duck, f"{table} WHERE {is_given}", example)
        raise UnreadableError(
            f"its coordinates are not degrees ({example}); they look like projected metres or "
            "feet. Name their coordinate system, as in --crs EPSG:3067."
        )
    # A worldwide file has some rows that work either way round, but none that work only this way.
    if only_swapped > given / 2 or (only_swapped > max(10, given / 20) and not only_unswapped):
        raise UnreadableError(f"latitude and longitude look swapped ({example}). {_SWAP_BACK}")


def _refuse_if_scaled(duck: Duck, rows: str, example: str) -> None:
    """Refuse degrees that are stored as whole numbers, as phones and Google's exports do."""
    whole_share, lat, lon = duck.sql(
        f"""SELECT avg((lat = round(lat) AND lon = round(lon))::INT),
            median(abs(lat)), median(abs(lon))
        FROM {rows}"""
    ).fetchall()[0]
    if whole_share > 0.9 and max(lat, lon) > _LARGEST_PROJECTED and max(2 * lat, lon) <= 180e7:
        or_millionths = " (or by 1,000,000, if they are millionths)" * (max(2 * lat, lon) <= 180e6)
        raise UnreadableError(
            f"its coordinates are whole numbers that look like degrees times 1e7 ({example}). "
            f"Divide both columns by 10,000,000{or_millionths}, and import the file again."
        )


def note_stale_columns(duck: Duck, values: dict[str, str], columns: dict[str, str]) -> list[str]:
    """A note if `lat` and `lon`, whose SQL is in `values`, are a metre or more from the points."""
    ((differing, first),) = duck.sql(
        f"""SELECT count(*), min(row) FROM (
            SELECT row, point_lat, point_lon, {values["lat"]} AS lat, {values["lon"]} AS lon
            FROM raw
        )
        WHERE {HAS_POINT} AND abs(lat) <= 360 AND abs(lon) <= 360
            AND greatest(abs(lat - point_lat), abs(lon - point_lon)) > 1e-5"""
    ).fetchall()
    if not differing:
        return []
    lat, lon = columns["lat"], columns["lon"]
    return [
        f"The columns {lat} and {lon} disagree with the geometry in {differing:,} of the rows, "
        f"from row {first}. The geometry was used. To use the columns, take the import back and "
        f"give --column lat={lat} --column lon={lon}."
    ]


def refuse_if_swapped(lat: ArrayLike, lon: ArrayLike, known: pd.DataFrame) -> None:
    """Refuse positions if most are near their venues' `known` positions only once swapped."""
    as_given = geo.distance_m(lat, lon, known.lat, known.lon)
    swapped = geo.distance_m(lon, lat, known.lat, known.lon)
    fits_swapped = (as_given > _ELSEWHERE_M) & (swapped < as_given / 10)
    if fits_swapped.sum() > np.isfinite(as_given).sum() / 2:
        raise UnreadableError(
            f"its positions are typically {np.nanmedian(as_given) / 1000:,.0f} km from where the "
            "workspace has those venues, and beside them with latitude and longitude swapped. "
            f"Either this file or an earlier import has them the wrong way round. {_SWAP_BACK}"
        )


def reprojected(duck: Duck, x: str, y: str, crs: str) -> dict[str, str]:
    """SQL for `lon` and `lat`, given SQL for coordinates in another system."""
    pyproj.CRS(crs)  # an unknown one fails here, not in the middle of a query

    def to_degrees(x: pa.ChunkedArray, y: pa.ChunkedArray) -> pa.Array:
        lon, lat = geo.from_crs(x.to_numpy(), y.to_numpy(), crs)
        return pa.StructArray.from_arrays([lon, lat], ["lon", "lat"])

    with suppress(duckdb.InvalidInputException):
        duck.remove_function("to_degrees")
    point = duckdb.struct_type({"lon": "DOUBLE", "lat": "DOUBLE"})
    duck.create_function(
        "to_degrees", to_degrees, ["DOUBLE", "DOUBLE"], point, type=PythonUDFType.ARROW
    )
    return {axis: f"to_degrees({x}, {y}).{axis}" for axis in ("lon", "lat")}
