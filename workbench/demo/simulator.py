"""The simulator makes up a city's check-ins from a seed, with the faults that real ones have.

A check-in is made somewhere (indoors, at the door, across the street, at a car park or stop, at one
regular's home, or far away by a cheat), and a phone then reports that place with an error. The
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
from workbench.arrays import Bools, Floats, Ints
from workbench.checkins import CheckIns
from workbench.demo.city import City


class _Origin(IntEnum):
    """A check-in is really made at one of these kinds of place."""

    INDOORS = 0
    DOOR = 1
    ACROSS_STREET = 2
    CAR_PARK = 3
    HOME = 4
    CHEAT = 5


_TYPICAL_MIX = np.array([4.5, 1.5, 1.2, 0.7, 0.25, 0.3])  # Dirichlet weights, in that order
_MAST_SHARE = 0.04
_MASTS = 12
_LONG_TAIL_MEDIAN = 13
_USERS = 40_000
_START = pd.Timestamp("2025-01-01", tz="UTC")
_BUSIEST_HOUR = {"cafe": 9, "restaurant": 16, "bar": 20, "hotel": 17, "culture": 16}
_INDOOR_POINTS = 24
_NEIGHBOURS_LISTED = 6


def simulate_checkins(
    city: City,
    seed: int = 0,
    *,
    typical_count: float = 70,
    miscredited: float = 0.03,
    same_accuracy_indoors: bool = False,
) -> pd.DataFrame:
    """Return check-ins with `venue_id, user_id, lat, lon, accuracy, time, true_venue_id`.

    Half the venues get more than `typical_count` of them. The share `miscredited` of the check-ins
    names one of the nearest neighbours instead of the venue that it was made at, which is in
    `true_venue_id`.

    Phones report a worse accuracy indoors, from which a model can tell who was inside. With
    `same_accuracy_indoors`, the accuracy and the error that follows it are the outdoor ones.
    """
    rng = np.random.default_rng(seed)
    frame = geo.Frame.around(shapely.box(*city.labels.total_bounds))
    shapes, blocks = (frame.to_metres(city.shapes(role).to_numpy()) for role in ("venue", "block"))
    counts = np.maximum(3, rng.lognormal(np.log(typical_count), 1.1, len(shapes)).astype(int))
    venue = np.repeat(np.arange(len(shapes)), counts)

    mixes = rng.dirichlet(_TYPICAL_MIX, len(shapes)).cumsum(axis=1)
    origin = (rng.random((len(venue), 1)) > mixes[venue, :-1]).sum(axis=1)
    true_xy = _true_positions(rng, shapes, blocks, venue, origin)
    is_shielded = (origin == _Origin.INDOORS) & (not same_accuracy_indoors)
    xy, accuracy_m = _reported_positions(rng, true_xy, venue, is_shielded)
    lat, lon = geo.to_degrees(xy, frame.lat, frame.lon)
    checkins = pd.DataFrame(
        {
            "user_id": _draw_users(rng, venue, origin, counts),
            "lat": lat.round(6),
            "lon": lon.round(6),
            "accuracy": accuracy_m.round(),
            "time": _draw_times(rng, city.venues.category, venue),
            "true_venue_id": city.venues.venue_id.array.take(venue),
        }
    )
    credited = _miscredit(rng, shapes, venue, miscredited)
    checkins.insert(0, "venue_id", city.venues.venue_id.array.take(credited))
    return checkins.iloc[np.argsort(credited, kind="stable")].reset_index(drop=True)


def with_long_tail(checkins: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """Thin check-ins as in a real catalogue: most venues keep a few, and one in ten keeps none."""
    rng = np.random.default_rng(seed)
    venue, venue_ids = pd.factorize(checkins.venue_id)
    most = rng.lognormal(np.log(_LONG_TAIL_MEDIAN), 2.0, len(venue_ids))
    place_in_venue = pd.Series(rng.random(len(venue))).groupby(venue).rank().to_numpy()
    return checkins[place_in_venue <= most[venue]].reset_index(drop=True)


def with_current_pins(city: City, checkins: pd.DataFrame) -> pd.DataFrame:
    """Return the city's venues, pinned the old way: at their check-ins' filtered centroids."""
    counts = checkins.venue_id.value_counts().reindex(city.venues.venue_id, fill_value=0).to_numpy()
    fixes = (checkins[name].to_numpy() for name in ("lat", "lon", "accuracy"))
    lat, lon = CheckIns.without_users(counts, *fixes).filtered_centroid()
    return city.venues.assign(lat=lat.round(6), lon=lon.round(6))


def _true_positions(
    rng: Generator, shapes: np.ndarray, blocks: np.ndarray, venue: Ints, origin: Ints
) -> Floats:
    """Return where each user really is, in metres."""
    to_street = shapely.shortest_line(shapes, shapely.boundary(blocks))
    door, street = np.moveaxis(shapely.get_coordinates(to_street).reshape(-1, 2, 2), 1, 0)
    centre = shapely.get_coordinates(shapely.point_on_surface(shapes))
    outward = (street - centre) / np.linalg.norm(street - centre, axis=1, keepdims=True)
    venue_count = len(shapes)
    distributions = {
        _Origin.DOOR: (door + 1.5 * outward, 2.0),
        _Origin.ACROSS_STREET: (street + outward * rng.uniform(5, 14, (venue_count, 1)), 4.0),
        _Origin.CAR_PARK: (centre + random_offsets(rng, venue_count, 40, 160), 7.0),
        _Origin.HOME: (centre + random_offsets(rng, venue_count, 300, 6000), 4.0),
    }
    xy = _indoor_points(rng, shapes, centre)[venue, rng.integers(_INDOOR_POINTS, size=len(venue))]
    for kind, (mean, spread_m) in distributions.items():
        is_there = origin == kind
        xy[is_there] = mean[venue[is_there]] + rng.normal(0, spread_m, (is_there.sum(), 2))
    xy[origin == _Origin.CHEAT] += random_offsets(rng, (origin == _Origin.CHEAT).sum(), 150, 4000)
    return xy


def _indoor_points(rng: Generator, shapes: np.ndarray, centre: Floats) -> Floats:
    """Draw points inside each shape. A point that misses four times stays at the centre."""
    bounds = shapely.bounds(shapes)[:, None]
    points = np.repeat(centre[:, None], _INDOOR_POINTS, axis=1)
    for _ in range(4):
        tries = rng.uniform(bounds[..., :2], bounds[..., 2:], points.shape)
        inside = shapely.contains_xy(shapes[:, None], tries[..., 0], tries[..., 1])
        points[inside] = tries[inside]
    return points


def _reported_positions(
    rng: Generator, xy: Floats, venue: Ints, is_shielded: Bools
) -> tuple[Floats, Floats]:
    """Return the position and the horizontal accuracy that a phone reports.

    Both are worse where a roof shields the phone from the satellites.
    """
    venues = venue[-1] + 1
    reception = rng.lognormal(0, 0.35, venues)[venue]
    accuracy_m = np.maximum(
        3, np.where(is_shielded, 24, 10) * reception * rng.lognormal(0, 0.6, len(xy))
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


def random_offsets(rng: Generator, count: int, nearest_m: float, farthest_m: float) -> Floats:
    """Draw offsets in any direction, with the short ones likelier."""
    angle = rng.uniform(0, 2 * np.pi, count)
    length_m = np.exp(rng.uniform(np.log(nearest_m), np.log(farthest_m), count))
    return np.column_stack([np.cos(angle) * length_m, np.sin(angle) * length_m])


def _miscredit(rng: Generator, shapes: np.ndarray, venue: Ints, share: float) -> Ints:
    """Return the venues that users pick. From a list of nearby ones, some pick the wrong one."""
    centres = shapely.get_coordinates(shapely.centroid(shapes))
    neighbours = KDTree(centres).query(centres, list(range(2, 2 + _NEIGHBOURS_LISTED)))[1]
    wrong = neighbours[venue, rng.integers(_NEIGHBOURS_LISTED, size=len(venue))]
    return np.where(rng.random(len(venue)) < share, wrong, venue)


def _draw_users(rng: Generator, venue: Ints, origin: Ints, counts: Ints) -> Ints:
    """Draw each check-in's user. Most come once and a few often.

    All the check-ins from a home belong to the venue's keenest regular.
    """
    rank = (rng.random(len(venue)) ** 2 * 2 * counts[venue]).astype(np.int64)
    rank[origin == _Origin.HOME] = 0
    return (rng.integers(_USERS, size=len(counts))[venue] + rank * 7919) % _USERS


def _draw_times(rng: Generator, categories: pd.Series, venue: Ints) -> pd.DatetimeIndex:
    """Draw times over a year. Each venue has its own busy hours, and its own rise or fall."""
    busiest = categories.map(_BUSIEST_HOUR).fillna(12).to_numpy() + rng.normal(
        0, 1.5, len(categories)
    )
    hour = rng.normal(busiest[venue], 2.5) % 24
    day = np.floor(365 * rng.random(len(venue)) ** rng.lognormal(0, 0.3, len(categories))[venue])
    return _START + pd.to_timedelta((3600 * (24 * day + hour)).astype(np.int64), unit="s")
