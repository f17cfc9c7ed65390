"""Metre frames and distances: the only module that projects.

A frame is an azimuthal equidistant plane around an origin, with x east and y north, scaled by the
WGS 84 ellipsoid's two radii of curvature there. It is true to a millimetre within a kilometre of
the origin, at any latitude and across the antimeridian, and far points stay far.

Shapes are kept in degrees, in one piece: one that straddles the antimeridian has longitudes a
little past 180 or -180.
"""

from dataclasses import dataclass

import numpy as np
import pyproj
import shapely
from numpy.typing import ArrayLike

from workbench.arrays import Bools, Floats, Ints, Shapes

WGS84 = "EPSG:4326"
_GEOD = pyproj.Geod(ellps="WGS84")

Bounds = tuple[float, float, float, float]
"""West, south, east and north, in degrees."""


def _radii_m(lat_rad: Floats) -> tuple[Floats, Floats]:
    flattened = 1 - _GEOD.es * np.sin(lat_rad) ** 2
    east = _GEOD.a / np.sqrt(flattened)
    return east, east * (1 - _GEOD.es) / flattened


def to_metres(
    lat: ArrayLike, lon: ArrayLike, lat0: ArrayLike, lon0: ArrayLike, *, owner: Ints | None = None
) -> Floats:
    """Project points into the frame at (`lat0`, `lon0`), which may differ from point to point.

    Where many points share each origin, give the origins once and each point's `owner` among them.

    >>> to_metres([0.0], [-179.9995], 0.0, 179.9995).round(2)
    array([[111.32,   0.  ]])
    """
    frames = frames_at(lat0, lon0)
    if owner is not None:
        frames = tuple(part[owner] for part in frames)
    return np.stack(project(np.asarray(lat), np.asarray(lon), *frames), axis=-1)


def frames_at(lat0: ArrayLike, lon0: ArrayLike) -> tuple[Floats, ...]:
    """What `project` needs to know of each origin."""
    phi0 = np.radians(lat0)
    return phi0, np.asarray(lon0, float), np.sin(phi0), np.cos(phi0), *_radii_m(phi0)


def project(
    lat: Floats,
    lon: Floats,
    phi0: Floats,
    lon0: Floats,
    sin0: Floats,
    cos0: Floats,
    east_radius: Floats,
    north_radius: Floats,
) -> tuple[Floats, Floats]:
    """Metres east and north. It takes single numbers too, so that Numba can compile it."""
    rise, turn = np.radians(lat) - phi0, np.radians(lon - lon0)
    sin_rise, cos_rise = np.sin(rise), np.cos(rise)
    cos_phi, versine = cos0 * cos_rise - sin0 * sin_rise, 2 * np.sin(turn / 2) ** 2
    east = cos_phi * np.sin(turn)
    north = sin_rise + sin0 * cos_phi * versine
    across = np.sqrt(east * east + north * north)
    stretch = np.arctan2(across, cos_rise - cos0 * cos_phi * versine) / np.maximum(across, 1e-300)
    return east * stretch * east_radius, north * stretch * north_radius


def to_degrees(xy: Floats, lat0: ArrayLike, lon0: ArrayLike) -> tuple[Floats, Floats]:
    """Undo `to_metres`, giving latitudes and longitudes. NaN stays NaN."""
    phi0 = np.radians(lat0)
    east_radius, north_radius = _radii_m(phi0)
    east, north = xy[..., 0] / east_radius, xy[..., 1] / north_radius
    angle = np.hypot(east, north)
    shrink, up = np.sinc(angle / np.pi), np.cos(angle)
    east, north = east * shrink, north * shrink
    outward = up * np.cos(phi0) - north * np.sin(phi0)
    polar = up * np.sin(phi0) + north * np.cos(phi0)
    lat = np.degrees(np.arctan2(polar, np.hypot(outward, east)))
    return lat, wrap(np.add(lon0, np.degrees(np.arctan2(east, outward))))


def metres_per_degree(lat: Floats) -> Floats:
    """Eastward and northward. Within a few hundred metres, these are true to centimetres."""
    east_radius, north_radius = _radii_m(np.radians(lat))
    per_radian = east_radius * np.cos(np.radians(lat)), north_radius
    return np.stack([np.radians(metres) for metres in per_radian], axis=-1)


def boxes_around(lat: Floats, lon: Floats, reach_m: ArrayLike) -> Floats:
    """A row of west, south, east and north for each point, reaching `reach_m` each way."""
    degrees = np.minimum(np.reshape(reach_m, (-1, 1)) / metres_per_degree(lat), 1)
    middles = np.column_stack([lon, lat])
    return np.hstack([middles - degrees, middles + degrees])


def wrap(lon: ArrayLike, near: ArrayLike = 0.0) -> Floats:
    """Shift longitudes by whole turns to within 180 degrees of `near`. Others are left exact.

    >>> wrap([225.0, -300.0, 24.9])
    array([-135. ,   60. ,   24.9])
    """
    wrapped: Floats = np.subtract(lon, 360.0 * np.round(np.subtract(lon, near) / 360.0))
    return wrapped


def distance_m(lat1: ArrayLike, lon1: ArrayLike, lat2: ArrayLike, lon2: ArrayLike) -> Floats:
    """Geodesic distance between points, NaN where either is."""
    x1, y1, x2, y2 = np.broadcast_arrays(*(np.asarray(v, float) for v in (lon1, lat1, lon2, lat2)))
    return np.asarray(_GEOD.inv(x1, y1, x2, y2)[2])


def on_globe(lat: ArrayLike, lon: ArrayLike) -> Floats:
    """Points on a sphere of the Earth's size, in metres, for nearest-neighbour searches."""
    phi, turn = np.radians(lat), np.radians(lon)
    unit = [np.cos(phi) * np.cos(turn), np.cos(phi) * np.sin(turn), np.sin(phi)]
    points: Floats = _GEOD.a * np.stack(unit, axis=-1)
    return points


def z_order(lat: ArrayLike, lon: ArrayLike) -> Ints:
    """A 30-bit number for each point's cell of about a kilometre; near cells mostly sort near."""
    column = np.asarray((wrap(lon) + 180) / 360 * 32767, dtype=float).astype(np.int64)
    row = np.asarray(np.add(lat, 90) / 180 * 32767, dtype=float).astype(np.int64)
    order = np.zeros_like(column)
    for bit in range(15):
        order |= (column >> bit & 1) << (2 * bit) | (row >> bit & 1) << (2 * bit + 1)
    return order


def from_crs(x: Floats, y: Floats, crs: str) -> tuple[Floats, Floats]:
    """Turn eastings and northings of any coordinate system into longitudes and latitudes."""
    lon, lat = pyproj.Transformer.from_crs(crs, WGS84, always_xy=True).transform(x, y)
    return np.asarray(lon), np.asarray(lat)


def shapes_from_crs(shapes: Shapes, crs: str) -> Shapes:
    """Turn shapes of any coordinate system into flat shapes in degrees."""
    moved: Shapes = shapely.transform(shapes, lambda x, y: from_crs(x, y, crs), interleaved=False)
    return moved


def wrap_shapes(shapes: Shapes) -> Shapes:
    """Bring each shape's first vertex into -180..180, and its other vertices beside that one."""
    points, owner = shapely.get_coordinates(shapes, return_index=True)
    first = points[np.searchsorted(owner, owner), 0]
    points[:, 0] = wrap(points[:, 0], near=wrap(first))
    wrapped: Shapes = shapely.set_coordinates(shapely.force_2d(shapes), points)
    return wrapped


def centres(shapes: Shapes | shapely.Geometry) -> tuple[Floats, Floats]:
    """Latitude and longitude of the middle of each shape's bounding box."""
    west, south, east, north = np.moveaxis(shapely.bounds(shapes), -1, 0)
    return (south + north) / 2, (west + east) / 2


def covers(shapes: Shapes, lat: Floats, lon: Floats) -> Bools:
    """Whether each point is inside its shape or on its edge."""
    inside: Bools = shapely.intersects_xy(shapes, wrap(lon, near=centres(shapes)[1]), lat)
    return inside


def distance_to_shapes_m(shapes: Shapes, lat: Floats, lon: Floats) -> Floats:
    """Ground distance from points to shapes: 0 inside, NaN for a NaN point.

    There are n shapes, and `lat` and `lon` are (n, k): k points for each shape.
    """
    lat0, lon0 = centres(shapes)
    vertices, owner = shapely.get_coordinates(shapes, return_index=True)
    flat = to_metres(vertices[:, 1], vertices[:, 0], lat0, lon0, owner=owner)
    flat_shapes = shapely.set_coordinates(shapes.copy(), flat)

    metres = np.where(np.isnan(lat), np.nan, 0.0)
    outside = ~np.isnan(lat) & ~covers(shapes[:, None], lat, lon)
    row, lat, lon = np.nonzero(outside)[0], lat[outside], lon[outside]
    points = shapely.points(to_metres(lat, lon, lat0, lon0, owner=row))
    nearest = shapely.get_coordinates(shapely.shortest_line(flat_shapes[row], points))[::2]
    metres[outside] = distance_m(lat, lon, *to_degrees(nearest, lat0[row], lon0[row]))
    return metres


@dataclass(frozen=True)
class Frame:
    """The metre frame at one origin, for working on shapes."""

    lat: float
    lon: float

    @classmethod
    def around(cls, shape: shapely.Geometry) -> "Frame":
        lat, lon = centres(shape)
        return cls(float(lat), float(lon))

    def to_metres(self, shapes: shapely.Geometry) -> shapely.Geometry:
        return shapely.transform(shapes, lambda p: to_metres(p[:, 1], p[:, 0], self.lat, self.lon))

    def to_degrees(self, shapes: shapely.Geometry) -> shapely.Geometry:
        def unproject(xy: Floats) -> Floats:
            lat, lon = to_degrees(xy, self.lat, self.lon)
            return np.column_stack([wrap(lon, near=self.lon), lat])

        return shapely.transform(shapes, unproject)

    def bounds(self, reach_m: float) -> Bounds:
        """The box that reaches `reach_m` from the origin each way."""
        box: Bounds = self.to_degrees(shapely.box(-reach_m, -reach_m, reach_m, reach_m)).bounds
        return box
