"""The simulated parts of a catalogue: addresses, a geocoder's pins and another provider's.

All are made up from the city's shapes. No house number is real, and the shares of each kind of
error are plausible guesses, not measurements.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely
from numpy.random import Generator
from scipy.spatial import KDTree

from workbench import geo
from workbench.arrays import Floats
from workbench.demo.city import City
from workbench.demo.simulator import random_offsets

_DOOR_SPACING_M = 25
_DOOR_DEPTH_M = 2
_FARTHEST_STREET_M = 25
_ENTRANCE_SHARE = 0.3
_WITHOUT_ADDRESS_SHARE = 0.5
_POSTCODES = 3
_PROVIDER_COVERAGE = 0.6


@dataclass(frozen=True)
class Catalogue:
    """Three tables, as the imports of venues, addresses and pins take them."""

    venues: pd.DataFrame
    """The city's venues, with an `address` and a geocoder's `lat` and `lon`."""
    addresses: pd.DataFrame
    provider_pins: pd.DataFrame


def simulate_catalogue(city: City, seed: int = 0) -> Catalogue:
    """Number the city's doors, give each venue the nearest, and pin it twice with errors."""
    rng = np.random.default_rng(seed)
    frame = geo.Frame.around(shapely.box(*city.labels.total_bounds))
    shapes = frame.to_metres(city.shapes("venue").to_numpy())
    doors = _numbered_doors(city, frame)
    door_xy = doors[["x", "y"]].to_numpy()
    centres = shapely.get_coordinates(shapely.point_on_surface(shapes))
    venue_doors = doors.iloc[KDTree(door_xy).query(centres)[1]].reset_index(drop=True)
    geocoded = _geocode(rng, venue_doors, doors)

    def in_degrees(xy: Floats) -> dict[str, Floats]:
        lat, lon = geo.to_degrees(xy, frame.lat, frame.lon)
        return {"lat": lat.round(6), "lon": lon.round(6)}

    address = venue_doors.street + " " + venue_doors.housenumber
    address = address.mask(rng.random(len(address)) < _WITHOUT_ADDRESS_SHARE)
    is_entrance = rng.random(len(doors)) < _ENTRANCE_SHARE
    pins = city.venues[["venue_id"]].assign(**in_degrees(_provider_pins(rng, centres, geocoded)))
    return Catalogue(
        city.venues.assign(address=address.to_numpy(), **in_degrees(geocoded)),
        doors[["housenumber", "street"]].assign(entrance=is_entrance, **in_degrees(door_xy)),
        pins[rng.random(len(pins)) < _PROVIDER_COVERAGE].dropna(),
    )


def _numbered_doors(city: City, frame: geo.Frame) -> pd.DataFrame:
    """Points just inside the walls that face a named street, with `street` and `housenumber`.

    In metres, each is at `x` and `y`, and the middle of its street at `street_x` and `street_y`.
    """
    buildings = frame.to_metres(city.buildings.geometry.to_numpy())
    walls = shapely.get_exterior_ring(shapely.get_parts(shapely.buffer(buildings, -_DOOR_DEPTH_M)))
    points = np.concatenate(
        [
            shapely.line_interpolate_point(wall, np.arange(0, wall.length, _DOOR_SPACING_M))
            for wall in walls
        ]
    )
    named = city.streets[city.streets["name"].notna()]
    lines = frame.to_metres(named.geometry.to_numpy())
    door, line = shapely.STRtree(lines).query_nearest(points, _FARTHEST_STREET_M, all_matches=False)
    ends = shapely.get_coordinates(shapely.shortest_line(points[door], lines[line]))
    doors = pd.DataFrame(ends.reshape(-1, 4), columns=["x", "y", "street_x", "street_y"])
    doors["street"] = named["name"].to_numpy()[line]
    numbers = pd.concat(_house_numbers(street) for _, street in doors.groupby("street"))
    return doors.assign(housenumber=numbers.astype("str"))


def _house_numbers(doors: pd.DataFrame) -> pd.Series:
    """Count one street's doors along it, with the odd numbers on one side."""
    xy, on_street = doors[["x", "y"]].to_numpy(), doors[["street_x", "street_y"]].to_numpy()
    along = np.linalg.svd(on_street - on_street.mean(axis=0))[2][0]
    along *= np.sign(along.sum())  # the decomposition may give either direction
    is_left = (xy - on_street) @ [-along[1], along[0]] > 0
    place_in_row = pd.Series(xy @ along, doors.index).groupby(is_left).rank(method="first")
    return 2 * place_in_row.astype(int) - is_left


def _geocode(rng: Generator, venue_doors: pd.DataFrame, doors: pd.DataFrame) -> Floats:
    """Where a geocoder puts each venue, in metres. It is NaN where the geocoder gives up."""
    xy, count = venue_doors[["x", "y"]].to_numpy(), len(venue_doors)
    on_street = venue_doors[["street_x", "street_y"]].to_numpy()
    doors_of_street = doors.groupby("street").indices
    wrong_door = [rng.choice(doors_of_street[street]) for street in venue_doors.street]
    postcodes = xy[rng.choice(count, _POSTCODES, replace=False)] + rng.normal(
        0, 40, (_POSTCODES, 2)
    )
    return _mix(
        rng,
        (0.60, xy + rng.normal(0, 3, xy.shape)),  # at the address
        (0.26, on_street + rng.normal(0, 8, xy.shape)),  # estimated along the street
        (0.08, doors[["x", "y"]].to_numpy()[wrong_door]),  # at another number
        (0.04, postcodes[KDTree(postcodes).query(xy)[1]]),  # in the middle of the postcode
        (0.02, np.full_like(xy, np.nan)),
    )


def _provider_pins(rng: Generator, centres: Floats, geocoded: Floats) -> Floats:
    return _mix(
        rng,
        (0.75, centres + rng.normal(0, 8, centres.shape)),
        (0.15, geocoded),  # providers buy from each other, so their errors are not independent
        (0.10, centres + random_offsets(rng, len(centres), 30, 400)),
    )


def _mix(rng: Generator, *outcomes: tuple[float, Floats]) -> Floats:
    """Give each venue one of its possible positions, each of which comes with its chance."""
    chances, positions = zip(*outcomes, strict=True)
    count = len(positions[0])
    chosen: Floats = np.stack(positions)[rng.choice(len(chances), count, p=chances), range(count)]
    return chosen
