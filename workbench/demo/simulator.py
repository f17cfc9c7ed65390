"""Seeded check-ins for a city, with the faults that real ones have.

A check-in is made somewhere (indoors, at the door, across the street, at a car park or stop, at
one regular's home, or far away by a cheat), and a phone then reports that place with an error. The
error is heavy-tailed and follows the reported accuracy, a venue's fixes share a bias from signals
reflected by its street, and now and then the phone gives the nearest mast instead. The mixture
differs from venue to venue. The proportions are plausible guesses, not measurements.

One city takes a few hundredths of a second. For more venues, simulate `City.copy` after copy.
"""

from enum import IntEnum

import numpy as np
import pandas as pd
import shapely
from numpy.random import Generator
from scipy.spatial import KDTree

from workbench import geo
from workbench.arrays import Floats, Ints
from workbench.data.checkins import CheckIns
from workbench.demo.city import City


class _Where(IntEnum):
    INDOORS = 0
    DOOR = 1
    ACROSS = 2
    CAR_PARK = 3
    HOME = 4
    CHEAT = 5


_TYPICAL_MIX = np.array([4.5, 1.5, 1.2, 0.7, 0.25, 0.3])  # Dirichlet weights, in that order
_MAST_SHARE = 0.04
_MASTS = 12
_USERS = 40_000
_START = pd.Timestamp("2025-01-01", tz="UTC")
_BUSIEST_HOUR = {"cafe": 9, "restaurant": 16, "bar": 20, "hotel": 17, "culture": 16}
_SPOTS_INDOORS = 24
_NEIGHBOURS_LISTED = 6


def simulate_checkins(
    city: City, seed: int = 0, *, typical_count: float = 70, miscredited: float = 0.03
) -> pd.DataFrame:
    """`venue_id, user_id, lat, lon, accuracy, time`. Half the venues get over `typical_count`.

    The share `miscredited` of them names one of the nearest neighbours instead of the venue that
    it was made at, which is in `true_venue_id`.
    """
    rng = np.random.default_rng(seed)
    frame = geo.Frame.around(shapely.box(*city.labels.total_bounds))
    shapes, blocks = (frame.to_metres(city.shapes(role).to_numpy()) for role in ("venue", "block"))
    counts = np.maximum(3, rng.lognormal(np.log(typical_count), 1.1, len(shapes)).astype(int))
    venue = np.repeat(np.arange(len(shapes)), counts)

    mixes = rng.dirichlet(_TYPICAL_MIX, len(shapes)).cumsum(axis=1)
    where = (rng.random((len(venue), 1)) > mixes[venue, :-1]).sum(axis=1)
    xy, accuracy_m = _report(rng, _whereabouts(rng, shapes, blocks, venue, where), venue, where)
    lat, lon = geo.to_degrees(xy, frame.lat, frame.lon)
    checkins = pd.DataFrame(
        {
            "user_id": _users(rng, venue, where, counts),
            "lat": lat.round(6),
            "lon": lon.round(6),
            "accuracy": accuracy_m.round(),
            "time": _times(rng, city.venues.category, venue),
            "true_venue_id": city.venues.venue_id.array.take(venue),
        }
    )
    credited = _miscredit(rng, shapes, venue, miscredited)
    checkins.insert(0, "venue_id", city.venues.venue_id.array.take(credited))
    return checkins.iloc[np.argsort(credited, kind="stable")].reset_index(drop=True)


def with_current_pins(city: City, checkins: pd.DataFrame) -> pd.DataFrame:
    """The city's venues, pinned the old way: at the filtered centroids of `simulate_checkins`."""
    counts = checkins.venue_id.value_counts().reindex(city.venues.venue_id, fill_value=0).to_numpy()
    fixes = (checkins[name].to_numpy() for name in ("lat", "lon", "accuracy"))
    lat, lon = CheckIns.without_users(counts, *fixes).filtered_centroid()
    return city.venues.assign(lat=lat.round(6), lon=lon.round(6))


def _whereabouts(
    rng: Generator, shapes: np.ndarray, blocks: np.ndarray, venue: Ints, where: Ints
) -> Floats:
    """Where each user really is, in metres."""
    door, street = np.moveaxis(
        shapely.get_coordinates(shapely.shortest_line(shapes, shapely.boundary(blocks))).reshape(
            -1, 2, 2
        ),
        1,
        0,
    )
    middle = shapely.get_coordinates(shapely.point_on_surface(shapes))
    outward = (street - middle) / np.linalg.norm(street - middle, axis=1, keepdims=True)
    n = len(shapes)
    places = {
        _Where.DOOR: (door + 1.5 * outward, 2.0),
        _Where.ACROSS: (street + outward * rng.uniform(5, 14, (n, 1)), 4.0),
        _Where.CAR_PARK: (middle + _somewhere(rng, n, 40, 160), 7.0),
        _Where.HOME: (middle + _somewhere(rng, n, 300, 6000), 4.0),
    }
    xy = _spots_indoors(rng, shapes, middle)[venue, rng.integers(_SPOTS_INDOORS, size=len(venue))]
    for kind, (centre, spread_m) in places.items():
        there = where == kind
        xy[there] = centre[venue[there]] + rng.normal(0, spread_m, (there.sum(), 2))
    xy[where == _Where.CHEAT] += _somewhere(rng, (where == _Where.CHEAT).sum(), 150, 4000)
    return xy


def _spots_indoors(rng: Generator, shapes: np.ndarray, middle: Floats) -> Floats:
    bounds = shapely.bounds(shapes)[:, None]
    spots = np.repeat(middle[:, None], _SPOTS_INDOORS, axis=1)
    for _ in range(4):
        tries = rng.uniform(bounds[..., :2], bounds[..., 2:], spots.shape)
        inside = shapely.contains_xy(shapes[:, None], tries[..., 0], tries[..., 1])
        spots[inside] = tries[inside]
    return spots


def _report(rng: Generator, xy: Floats, venue: Ints, where: Ints) -> tuple[Floats, Floats]:
    """The position and the horizontal accuracy that a phone gives."""
    venues, indoors = venue[-1] + 1, where == _Where.INDOORS
    reception = rng.lognormal(0, 0.35, venues)[venue]
    accuracy_m = np.maximum(
        3, np.where(indoors, 24, 10) * reception * rng.lognormal(0, 0.6, len(xy))
    )
    heavy_tail = np.sqrt(3 / rng.chisquare(3, len(xy)))
    error = rng.normal(size=xy.shape) * (0.55 * accuracy_m * heavy_tail)[:, None]
    reported = xy + error + rng.normal(0, 7, (venues, 2))[venue]

    low, high = np.quantile(xy, [0.05, 0.95], axis=0)
    masts = rng.uniform(low, high, (_MASTS, 2))
    snapped = rng.random(len(xy)) < _MAST_SHARE * rng.exponential(1, venues)[venue]
    reported[snapped] = masts[KDTree(masts).query(xy[snapped])[1]]
    accuracy_m[snapped] = rng.uniform(300, 1500, snapped.sum())
    return reported, accuracy_m


def _somewhere(rng: Generator, count: int, nearest_m: float, farthest_m: float) -> Floats:
    """Offsets in any direction, the short ones likelier."""
    angle = rng.uniform(0, 2 * np.pi, count)
    length_m = np.exp(rng.uniform(np.log(nearest_m), np.log(farthest_m), count))
    return np.column_stack([np.cos(angle) * length_m, np.sin(angle) * length_m])


def _miscredit(rng: Generator, shapes: np.ndarray, venue: Ints, share: float) -> Ints:
    """A user who picks from a list of nearby venues sometimes picks the wrong one."""
    middles = shapely.get_coordinates(shapely.centroid(shapes))
    neighbours = KDTree(middles).query(middles, list(range(2, 2 + _NEIGHBOURS_LISTED)))[1]
    wrong = neighbours[venue, rng.integers(_NEIGHBOURS_LISTED, size=len(venue))]
    return np.where(rng.random(len(venue)) < share, wrong, venue)


def _users(rng: Generator, venue: Ints, where: Ints, counts: Ints) -> Ints:
    """Most come once and a few often. Everything from a venue's "home" is its keenest regular's."""
    rank = (rng.random(len(venue)) ** 2 * 2 * counts[venue]).astype(np.int64)
    rank[where == _Where.HOME] = 0
    return (rng.integers(_USERS, size=len(counts))[venue] + rank * 7919) % _USERS


def _times(rng: Generator, categories: pd.Series, venue: Ints) -> pd.DatetimeIndex:
    """Over a year, with each venue's own busy hours and its own rise or fall."""
    busiest = categories.map(_BUSIEST_HOUR).fillna(12).to_numpy() + rng.normal(
        0, 1.5, len(categories)
    )
    hour = rng.normal(busiest[venue], 2.5) % 24
    day = np.floor(365 * rng.random(len(venue)) ** rng.lognormal(0, 0.3, len(categories))[venue])
    return _START + pd.to_timedelta((3600 * (24 * day + hour)).astype(np.int64), unit="s")
