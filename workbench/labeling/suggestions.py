"""Shapes that need not be drawn: building footprints, street blocks and neighbours' blocks."""

import shapely

from workbench import geo
from workbench.labeling import revisions
from workbench.labeling.street_network import faces_under
from workbench.storage.basemap import BaseMap
from workbench.storage.store import Store

_SEARCH_REACH_M = (400, 1600, 4000)
_NEIGHBOUR_REACH_M = 600
# A median is the strip between two carriageways.
_MEDIAN_WIDTH_M = 25
_WIDE_MEDIAN_WIDTH_M = 40
_SMALLEST_PART_M2 = 1


def footprint_at(basemap: BaseMap, lat: float, lon: float) -> shapely.Geometry | None:
    """The smallest building that covers a point."""
    point = shapely.Point(lon, lat)
    buildings = basemap.buildings(point.bounds)
    return min(buildings[shapely.covers(buildings, point)], key=shapely.area, default=None)


def cut_footprint(basemap: BaseMap, outline: shapely.Geometry) -> shapely.Geometry | None:
    """The part inside `outline` of the building that it covers most of."""
    buildings = basemap.buildings(outline.bounds)
    shares = shapely.area(shapely.intersection(buildings, outline))
    if not shares.any():
        return None
    building = buildings[shares.argmax()]
    parts = shapely.get_parts(building.intersection(outline))
    parts = parts[shapely.area(geo.Frame.around(outline).to_metres(parts)) >= _SMALLEST_PART_M2]
    return shapely.union_all(parts) if len(parts) else None


def block_around(basemap: BaseMap, venue: shapely.Geometry) -> shapely.Geometry | None:
    """The face of the street network that holds most of a venue, unless it is a sliver."""
    frame = geo.Frame.around(venue)
    for reach_m in _SEARCH_REACH_M if basemap.street_files else ():
        window = frame.bounds(reach_m)
        faces = faces_under(venue, basemap.streets(window, dividing_only=True))
        # A face that leaves the window may be cut by a street that was not loaded.
        faces = faces[shapely.within(faces, shapely.box(*window))]
        shares = shapely.area(shapely.intersection(faces, venue)) / venue.area
        if shares.sum() > 0.5:
            face = faces[shares.argmax()]
            return None if is_sliver(basemap, face) else face
    return None


def is_sliver(basemap: BaseMap, face: shapely.Geometry) -> bool:
    """Whether a face is the strip between two carriageways, or a traffic island.

    Those are narrow, or fairly narrow and long. A narrow face that is built on is still a block.
    """
    flat = geo.Frame.around(face).to_metres(face)
    width_m = 2 * shapely.maximum_inscribed_circle(flat, 0.5).length
    is_strip = width_m < _WIDE_MEDIAN_WIDTH_M and flat.area > 3 * width_m**2
    if width_m >= _MEDIAN_WIDTH_M and not is_strip:
        return False
    buildings = basemap.buildings(face.bounds)
    built = shapely.area(shapely.intersection(buildings[shapely.within(buildings, face)], face))
    return bool(built.sum() < 0.2 * face.area)


def neighbours_block(
    store: Store, venue_id: str, near: shapely.Geometry
) -> shapely.Geometry | None:
    """The latest block, drawn for another venue, that holds `near`."""
    bounds = geo.Frame.around(near).bounds(_NEIGHBOUR_REACH_M)
    blocks = revisions.blocks_near(store, bounds, except_venue=venue_id)
    return next(iter(blocks[shapely.covers(blocks, near.point_on_surface())]), None)


def others_in(store: Store, venue_id: str, building: shapely.Geometry) -> int:
    """How many other venues the workspace knows in a building, by label, check-ins or pin."""
    others = revisions.venue_positions(store, building.bounds).drop(venue_id, errors="ignore")
    return int(geo.covers(building, others.lat.to_numpy(float), others.lon.to_numpy(float)).sum())
