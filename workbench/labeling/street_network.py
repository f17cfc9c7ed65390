"""The faces that streets enclose, even where the lines do not quite meet."""

import numpy as np
import shapely
from numpy.typing import ArrayLike

from workbench import geo
from workbench.arrays import Shapes

MAX_GAP_M = 2
"""A line that ends this near another street's centre line is already on that street."""

_GRID_DEGREES = 1e-9  # a tenth of a millimetre
_SPECK_M2 = 25
_ANGLES = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_UNIT_CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])


def faces_under(shape: shapely.Geometry, streets: Shapes) -> Shapes:
    """The polygons between the streets that meet a shape, all in degrees."""
    edges = shapely.get_parts(shapely.union_all(streets))
    faces = _faces_meeting(shape, edges)
    # Closing a gap can only divide a face. So if the shape is enclosed, the rest need no work.
    region = shapely.union_all(faces)
    if region.covers(shape):
        edges = edges[shapely.STRtree(edges).query(region, predicate="intersects")]
    else:
        region = shapely.envelope(shapely.multilinestrings(edges)) if len(edges) else region
    links = _links_across_gaps(edges, region)
    if not len(links):
        return faces
    # A link ends on a street only to within rounding. On a grid, the two share a vertex.
    network = shapely.multilinestrings(np.concatenate([edges, links]))
    faces = _faces_meeting(shape, [shapely.union_all([network], grid_size=_GRID_DEGREES)])
    return np.array([_without_specks(face) for face in faces], dtype=object)


def _faces_meeting(shape: shapely.Geometry, edges: ArrayLike) -> Shapes:
    faces = shapely.get_parts(shapely.polygonize(edges))
    return np.asarray(faces[shapely.intersects(faces, shape)])


def _without_specks(face: shapely.Polygon) -> shapely.Polygon:
    """Fill the holes that links leave where they join lines that run side by side."""
    m2_per_square_degree = geo.metres_per_degree(np.array(face.bounds[1])).prod()
    holes = [
        ring
        for ring in face.interiors
        if shapely.Polygon(ring).area * m2_per_square_degree > _SPECK_M2
    ]
    return shapely.Polygon(face.exterior, holes)


def _links_across_gaps(edges: Shapes, region: shapely.Geometry) -> Shapes:
    """Lines from each loose end in a region to the streets that pass near without meeting it."""
    ends, own_edge = _loose_ends(edges)
    in_region = shapely.intersects_xy(region, *ends.T)
    ends, own_edge = ends[in_region], own_edge[in_region]
    radii = MAX_GAP_M / geo.metres_per_degree(ends[:, 1])
    discs = shapely.polygons(ends[:, None] + radii[:, None] * _UNIT_CIRCLE)
    end, edge = shapely.STRtree(edges).query(discs, predicate="intersects")

    # An edge can pass through a disc twice, as when a loop stops just short of its own stem.
    in_disc = shapely.intersection(edges[edge], discs[end])
    pieces, pair = shapely.get_parts(in_disc, return_index=True)
    end, edge = end[pair], edge[pair]
    points = shapely.points(ends)[end]
    is_tip = (edge == own_edge[end]) & shapely.intersects(pieces, points)
    tips = np.empty(len(ends), dtype=object)
    tips[end[is_tip]] = pieces[is_tip]

    # A tip that overshoots a junction has met its neighbours already, and not at its end.
    has_met = shapely.intersects(pieces, tips[end]) & ~shapely.dwithin(pieces, points, 1e-12)
    is_gap = ~is_tip & ~has_met & ~shapely.is_empty(pieces)
    links: Shapes = shapely.shortest_line(points[is_gap], pieces[is_gap])
    return links


def _loose_ends(edges: Shapes) -> tuple[np.ndarray, np.ndarray]:
    """The positions where only one edge ends, and the number of that edge."""
    ends = shapely.get_coordinates(shapely.get_point(edges[:, None], [0, -1]))
    _, first, count = np.unique(ends @ [1, 1j], return_index=True, return_counts=True)
    return ends[first[count == 1]], first[count == 1] // 2
