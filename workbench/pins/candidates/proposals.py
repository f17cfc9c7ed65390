"""Candidate points are proposed for every venue in a batch, and then described."""

import numpy as np

from workbench import geo
from workbench.arrays import Floats, Ints
from workbench.jit import approximate, kernel
from workbench.pins.batch import Batch
from workbench.pins.candidates import surroundings
from workbench.pins.candidates.density_modes import (
    MAX_MODES,
    SHARE,
    find_modes,
    user_votes,
    weigh_fixes,
)
from workbench.pins.candidates.features import FEATURES, MapContext, describe
from workbench.pins.candidates.surroundings import MAX_DISTANCE_M, REACH_M, Paths
from workbench.pins.dbscan import sweep_venues
from workbench.storage.basemap import BaseMap

BEFORE = 0
"""This slot holds the before pin. It is described for the gate's sake, but is no candidate."""

_ANGLES = np.arange(6) * np.pi / 3
_RING = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_LATTICE = np.vstack([[0, 0], 6 * _RING, 13 * _RING[:, ::-1]])
_MIN_SHARE_FOR_LATTICE = 0.08
_DISTINCT_M = 3.0
_CELLS_PER_GROUP = 200  # a cell is about a square kilometre
_EPS_M, _MIN_PTS = (7, 14, 28), (3, 8)  # a coarse sweep: the full grid's centroids repeat


def find_candidates(batch: Batch) -> np.ndarray:
    """Return an array with a row per venue, a column per slot, and fields `xy` and `features`.

    A slot holds one point, in metres in its venue's frame. An empty slot has NaN in `xy`.
    """
    checkins, feature_groups = batch.checkins, batch.settings.features
    accuracy_m = (
        checkins.accuracy_m if "accuracy" in feature_groups else np.full(len(checkins.lat), np.nan)
    )
    fixes = checkins.xy, accuracy_m, user_votes(checkins.user, checkins.offsets), checkins.offsets
    modes = _find_all_modes(*fixes)
    xy = _propose(batch, modes)

    # The map is looked up around each venue's largest mode.
    lat, lon = checkins.to_degrees(modes[:, 0, :2])
    origin, scale = np.column_stack([lon, lat]), geo.metres_per_degree(lat)
    reach = np.minimum((REACH_M + MAX_DISTANCE_M) / scale, 0.1)
    basemap = batch.basemap if "map" in feature_groups else BaseMap([], [])
    boxes = np.hstack([origin - reach, origin + reach])

    table = np.zeros(xy.shape[:2], [("xy", float, 2), ("features", np.float32, len(FEATURES))])
    table["xy"] = xy
    for rows in _group_by_area(lat, lon):
        streets, buildings = map(surroundings.flatten, basemap.around(boxes[rows]))
        _describe_all(rows, *fixes, modes, xy, streets, buildings, origin, scale, table["features"])
    return table


def _group_by_area(lat: Floats, lon: Floats) -> list[Ints]:
    """Split the venues with a position into groups, each with a small enough map to load."""
    rows = np.flatnonzero(~np.isnan(lat))
    _, cell = np.unique(geo.z_order(lat[rows], lon[rows]), return_inverse=True)
    group = cell // _CELLS_PER_GROUP
    return [rows[group == n] for n in np.unique(group)]


def _propose(batch: Batch, modes: Floats) -> Floats:
    """Return the before pin, a lattice around each mode, the median, and the sweep's centroids.

    A centroid within 3 m of the median or of an earlier centroid is left out.
    """
    checkins, venues = batch.checkins, batch.venues
    median = 0 * modes[:, :1, :2]  # the frame's origin, or NaN without check-ins
    before = geo.to_metres(venues.before_lat, venues.before_lon, *checkins.median)[:, None]

    lattice = modes[:, :, None, :2] + _LATTICE
    lattice[:, 1:, 1:][modes[:, 1:, SHARE] < _MIN_SHARE_FOR_LATTICE] = np.nan
    sweep_centroids, _ = sweep_venues(checkins.xy, checkins.offsets, _EPS_M, _MIN_PTS)
    others = np.concatenate([median, *np.moveaxis(sweep_centroids, 1, 0)], axis=1)
    distances_m = np.linalg.norm(others[:, :, None] - others[:, None], axis=-1)
    others[np.tril(distances_m < _DISTINCT_M, -1).any(axis=2)] = np.nan

    xy = np.concatenate([*np.moveaxis(lattice, 1, 0), others], axis=1)
    xy[(np.abs(xy - modes[:, :1, :2]) >= REACH_M).any(axis=2)] = np.nan
    return np.concatenate([np.nan_to_num(before) + median, xy], axis=1)


@kernel
def _find_all_modes(xy: Floats, accuracy_m: Floats, vote: Floats, offsets: Ints) -> Floats:
    """Return every venue's modes, with NaN in the rows that it has no mode for.

    Each venue is handled alone by `find_modes`, so the cost is linear in the check-ins.
    """
    modes = np.full((len(offsets) - 1, MAX_MODES, 5), np.nan)
    for venue in range(len(offsets) - 1):
        if offsets[venue] == offsets[venue + 1]:
            continue
        rows = slice(offsets[venue], offsets[venue + 1])
        find_modes(weigh_fixes(xy[rows], accuracy_m[rows], vote[rows]), modes[venue])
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
    """Fill in the features of some `venues`, which are the ones that the paths were found for.

    For each venue, the nearby streets and walls are put in metres, the blocks are found, and the
    candidates are described. A venue costs its number of candidates times its number of check-ins
    and map segments.
    """
    for box, venue in enumerate(venues):
        rows = slice(offsets[venue], offsets[venue + 1])
        slots = np.flatnonzero(~np.isnan(points[venue, :, 0]))
        modes = all_modes[venue, : (~np.isnan(all_modes[venue, :, 0])).sum()]
        centre = modes[0, :2]
        street_segments, _ = surroundings.in_metres(
            streets, box, origin[venue], scale[venue], centre
        )
        walls = surroundings.in_metres(buildings, box, origin[venue], scale[venue], centre)
        blocks = surroundings.find_blocks(street_segments, centre)

        context = _map_context(points[venue][slots], blocks, *walls)
        mode_context = _map_context(modes[:, :2].copy(), blocks, *walls)
        fixes = weigh_fixes(xy[rows], accuracy_m[rows], vote[rows])
        fix_blocks = surroundings.blocks_of(blocks, xy[rows])
        table = describe(points[venue][slots], context, modes, mode_context, fixes, fix_blocks)
        for point, slot in enumerate(slots):
            for column in range(table.shape[1]):
                features[venue, slot, column] = table[point, column]


@approximate
def _map_context(
    xy: Floats, blocks: surroundings.Blocks, walls: Floats, starts: Ints
) -> MapContext:
    """Find each point's block, and its distances to the nearest street and wall."""
    side = np.where(surroundings.indoors(walls, starts, xy), 1.0, -1.0)
    street_m = surroundings.distances_m(blocks.streets, xy)
    wall_m = surroundings.distances_m(walls, xy)
    return MapContext(surroundings.blocks_of(blocks, xy), street_m, side * wall_m)
