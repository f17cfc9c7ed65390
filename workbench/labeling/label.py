"""A label's two shapes, and what can be wrong with them."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np
import shapely

from workbench import geo
from workbench.arrays import Floats
from workbench.errors import WorkbenchError
from workbench.files.reading.shapes import MAX_VERTICES
from workbench.storage import venues
from workbench.storage.store import Store

ShapeRole = Literal["venue", "block"]
ShapeSource = Literal["drawn", "adopted", "imported", "point"]
"""A shape is "adopted" if it is a suggestion, and "point" if it stands for an imported point.

Once it is cut or edited, it is "drawn".
"""

ROLES: tuple[ShapeRole, ...] = ("venue", "block")
MAX_ACROSS_M = {"venue": 8_000, "block": 15_000}
MIN_AREA_M2 = {"venue": 1, "block": 25}
MAX_FROM_CHECKINS_M = 2_000


class InvalidLabelError(WorkbenchError):
    def __init__(self, faults: list[str]) -> None:
        super().__init__(" ".join(faults))
        self.faults = faults


@dataclass(frozen=True)
class Label:
    """Polygons or MultiPolygons in degrees. A shape is None until it has been drawn."""

    venue: shapely.Geometry | None = None
    block: shapely.Geometry | None = None
    venue_source: ShapeSource = "drawn"
    block_source: ShapeSource = "drawn"

    def tidied(self) -> "Label":
        """The label with both shapes passed through `tidy`."""
        venue, block = (None if s is None else tidy(s) for s in (self.venue, self.block))
        return Label(venue, block, self.venue_source, self.block_source)

    def faults(self) -> list[str]:
        """Everything that is wrong with the shapes, in sentences for whoever drew them."""
        shapes = dict(zip(ROLES, (self.venue, self.block), strict=True))
        found = [shape_fault(role, shape) for role, shape in shapes.items()]
        return [fault for fault in found if fault] or _pair_faults(self.venue, self.block)


def tidy(shape: shapely.Geometry) -> shapely.Geometry:
    """Bring a shape back from past the antimeridian, and join parts that touch or overlap."""
    shape = geo.wrap_shapes(np.array([shape]))[0]
    parts = shapely.get_parts(shape)
    if not shape.is_valid and shapely.is_valid(parts).all():
        return shapely.union_all(parts)
    return shape


@lru_cache(maxsize=256)  # an import checks each shape twice, and neighbours share a block
def shape_fault(role: ShapeRole, shape: shapely.Geometry | None) -> str | None:
    """The first thing that is wrong with one shape, as a sentence, or None."""
    if shape is None or shape.is_empty:
        return f"The {role} shape is missing."
    if shapely.get_dimensions(shape) != 2 or not np.all(np.abs(shape.bounds[1::2]) <= 90):
        return f"The {role} shape is not a polygon on the map."
    if shapely.get_num_coordinates(shape) > MAX_VERTICES:
        return f"The {role} shape has over {MAX_VERTICES:,} corners."
    if not shape.is_valid:
        cause = re.sub(r"\[.*", "", shapely.is_valid_reason(shape)).lower()
        if "self-intersection" in cause:
            return f"The {role} outline crosses itself. Move a corner to untangle it."
        return f"The {role} shape is not a valid polygon ({cause})."
    in_metres = geo.Frame.around(shape).to_metres(shape)
    # The time to find the bounding circle grows with the square of the hull's vertices.
    hull = shapely.simplify(in_metres.convex_hull, 0.5, preserve_topology=False)
    if 2 * shapely.minimum_bounding_radius(hull) > MAX_ACROSS_M[role]:
        return f"The {role} shape is too large: over {MAX_ACROSS_M[role] // 1000} km across."
    if in_metres.area < MIN_AREA_M2[role]:
        return f"The {role} shape is too small: under {MIN_AREA_M2[role]} m²."
    return None


def distance_fault(store: Store, venue_id: str, shape: shapely.Geometry) -> str | None:
    """A sentence if the shape is far from the venue's pin and from every one of its check-ins."""

    def is_near_any(lat: Floats, lon: Floats) -> bool:
        metres = geo.distance_m(lat, lon, *geo.centres(shape))
        nearest = np.array([[np.nanargmin(metres)]])
        apart_m = geo.distance_to_shapes_m(np.array([shape]), lat[nearest], lon[nearest])
        return bool(apart_m.item() <= MAX_FROM_CHECKINS_M)

    lat, lon = venues.rough_positions(store, venue_id)
    if np.isnan(lat).all() or is_near_any(lat, lon):
        return None
    checkins = venues.snapshot(store, [venue_id]).checkins()
    if len(checkins.lat) and is_near_any(checkins.lat, checkins.lon):
        return None
    return (
        f"The venue shape is over {MAX_FROM_CHECKINS_M // 1000} km from the venue's pin and from "
        "all its check-ins. Is it the right venue?"
    )


def overlap(one: shapely.Geometry, other: shapely.Geometry) -> float:
    """Intersection over union, from 0 for shapes apart to 1 for equal ones."""
    one, other = geo.Frame.around(one).to_metres([one, other])
    shared = shapely.intersection(*shapely.make_valid([one, other])).area
    return float(shared / (one.area + other.area - shared))


def _pair_faults(venue: shapely.Geometry, block: shapely.Geometry) -> list[str]:
    venue, block = shapely.make_valid(geo.Frame.around(venue).to_metres([venue, block]))
    shared = venue.intersection(block).area
    # A park or a mall can fill its block, and then a little overhang is only an unsteady hand.
    if venue.area > 1.25 * block.area and shared > block.area / 2:
        return ["The block lies inside the venue. Are the two shapes swapped?"]
    if shared < venue.area / 2:
        return ["The venue is outside its block. The block should surround it, out to the streets."]
    return []
