"""Proposing every venue's candidate points, and having them described."""

import numpy as np

from workbench import geo
from workbench.arrays import Floats, Ints
from workbench.data.basemap import BaseMap
from workbench.jit import approximate, kernel
from workbench.pins.batch import Batch
from workbench.pins.candidates import surroundings
from workbench.pins.candidates.features import FEATURES, Setting, describe
from workbench.pins.candidates.modes import MODES, SHARE, find_modes, votes, weigh
from workbench.pins.candidates.surroundings import FAR_M, REACH_M, Paths
from workbench.pins.dbscan import sweep_venues

BEFORE = 0
"""The slot of the before pin. It is described for the gate's sake, and is never a candidate."""

_ANGLES = np.arange(6) * np.pi / 3
_RING = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_LATTICE = np.vstack([[0, 0], 6 * _RING, 13 * _RING[:, ::-1]])
_LEAST_SHARE_FOR_LATTICE = 0.08
_DISTINCT_M = 3.0
_MOST_CELLS = 200  # of about a square kilometre
_EPS_M, _MIN_PTS = (7, 14, 28), (3, 8)  # a coarse sweep: the full grid's centroids repeat


def candidates(batch: Batch) -> np.ndarray:
    """A row per venue and a column per slot, with fields `xy` and `features`.

    An empty slot has NaN in `xy`.
    """
    checkins, used = batch.checkins, batch.recipe.features
    accuracy_m = checkins.accuracy_m if "accuracy" in used else np.full(len(checkins.lat), np.nan)
    fixes = checkins.xy, accuracy_m, votes(checkins.user, checkins.offsets), checkins.offsets
    modes = _find_all_modes(*fixes)
    xy = _propose(batch, modes)

    # The map is looked up around each venue's largest mode.
    lat, lon = checkins.to_degrees(modes[:, 0, :2])
    origin, scale = np.column_stack([lon, lat]), geo.metres_per_degree(lat)
    reach = np.minimum((REACH_M + FAR_M) / scale, 0.1)
    basemap = batch.basemap if "map" in used else BaseMap([], [])
    boxes = np.hstack([origin - reach, origin + reach])

    table = np.zeros(xy.shape[:2], [("xy", float, 2), ("features", np.float32, len(FEATURES))])
    table["xy"] = xy
    for rows in _by_area(lat, lon):
        streets, buildings = map(surroundings.flatten, basemap.around(boxes[rows]))
        _describe_all(rows, *fixes, modes, xy, streets, buildings, origin, scale, table["features"])
    return table


def _by_area(lat: Floats, lon: Floats) -> list[Ints]:
    """The venues that have a position, in groups whose part of the map is small enough to load."""
    rows = np.flatnonzero(~np.isnan(lat))
    _, cell = np.unique(geo.z_order(lat[rows], lon[rows]), return_inverse=True)
    group = cell // _MOST_CELLS
    return [rows[group == n] for n in np.unique(group)]


def _propose(batch: Batch, modes: Floats) -> Floats:
    """The before pin, a lattice around each mode, the median, and distinct sweep centroids."""
    checkins, venues = batch.checkins, batch.venues
    median = 0 * modes[:, :1, :2]  # the frame's origin, or NaN without check-ins
    before = geo.to_metres(venues.before_lat, venues.before_lon, *checkins.median)[:, None]

    lattice = modes[:, :, None, :2] + _LATTICE
    lattice[:, 1:, 1:][modes[:, 1:, SHARE] < _LEAST_SHARE_FOR_LATTICE] = np.nan
    swept, _ = sweep_venues(checkins.xy, checkins.offsets, _EPS_M, _MIN_PTS)
    others = np.concatenate([median, *np.moveaxis(swept, 1, 0)], axis=1)
    apart_m = np.linalg.norm(others[:, :, None] - others[:, None], axis=-1)
    others[np.tril(apart_m < _DISTINCT_M, -1).any(axis=2)] = np.nan

    xy = np.concatenate([*np.moveaxis(lattice, 1, 0), others], axis=1)
    xy[(np.abs(xy - modes[:, :1, :2]) >= REACH_M).any(axis=2)] = np.nan
    return np.concatenate([np.nan_to_num(before) + median, xy], axis=1)


@kernel
def _find_all_modes(xy: Floats, accuracy_m: Floats, vote: Floats, offsets: Ints) -> Floats:
    modes = np.full((len(offsets) - 1, MODES, 5), np.nan)
    for venue in range(len(offsets) - 1):
        if offsets[venue] == offsets[venue + 1]:
            continue
        own = slice(offsets[venue], offsets[venue + 1])
        find_modes(weigh(xy[own], accuracy_m[own], vote[own]), modes[venue])
    return modes


@kernel
def _describe_all(
    venues: Ints,
    xy: Floats,
    accuracy_m: Floats,
    vote: Floats,
    offsets: Ints,
    all_modes: Floats,
    points: Floats,
    streets: Paths,
    buildings: Paths,
    origin: Floats,
    scale: Floats,
    features: np.ndarray,
) -> None:
    """Fill in the features of some `venues`, which are the ones that the paths were found for."""
    for box, venue in enumerate(venues):
        own = slice(offsets[venue], offsets[venue + 1])
        slots = np.flatnonzero(~np.isnan(points[venue, :, 0]))
        modes = all_modes[venue, : (~np.isnan(all_modes[venue, :, 0])).sum()]
        centre = modes[0, :2]
        lines, _ = surroundings.in_metres(streets, box, origin[venue], scale[venue], centre)
        walls = surroundings.in_metres(buildings, box, origin[venue], scale[venue], centre)
        blocks = surroundings.find_blocks(lines, centre)

        at = _setting(points[venue][slots], blocks, *walls)
        modes_at = _setting(modes[:, :2].copy(), blocks, *walls)
        fixes = weigh(xy[own], accuracy_m[own], vote[own])
        fix_blocks = surroundings.blocks_of(blocks, xy[own])
        table = describe(points[venue][slots], at, modes, modes_at, fixes, fix_blocks)
        for n, slot in enumerate(slots):
            for column in range(table.shape[1]):
                features[venue, slot, column] = table[n, column]


@approximate
def _setting(xy: Floats, blocks: surroundings.Blocks, walls: Floats, starts: Ints) -> Setting:
    side = np.where(surroundings.indoors(walls, starts, xy), 1.0, -1.0)
    street_m = surroundings.distances_m(blocks.streets, xy)
    wall_m = surroundings.distances_m(walls, xy)
    return Setting(surroundings.blocks_of(blocks, xy), street_m, side * wall_m)
