import numpy as np
import pyproj
import pytest
import shapely

from tests import town
from workbench import geo

GEOD = pyproj.Geod(ellps="WGS84")
PLACES = [
    (0.0, 0.0),
    (60.17, 24.94),
    (-33.9, 151.2),
    (80.0, -70.0),
    (-16.8, 179.9999),
    (80.0, -180.0),
]


@pytest.mark.parametrize(("lat0", "lon0"), PLACES)
def test_distances_in_a_frame_agree_with_geodesics(lat0, lon0):
    rng = np.random.default_rng(0)
    ones = np.ones(200)
    lon, lat, _ = GEOD.fwd(
        lon0 * ones, lat0 * ones, rng.uniform(0, 360, 200), rng.uniform(0, 2000, 200)
    )
    lon2, lat2, _ = GEOD.fwd(lon, lat, rng.uniform(0, 360, 200), 50 * ones)
    apart = geo.to_metres(lat, lon, lat0, lon0) - geo.to_metres(lat2, lon2, lat0, lon0)
    assert np.hypot(*apart.T) == pytest.approx(50, abs=0.001)


@pytest.mark.parametrize(("lat0", "lon0"), PLACES)
def test_any_point_on_earth_comes_back_from_a_frame(lat0, lon0):
    rng = np.random.default_rng(1)
    lat, lon = rng.uniform(-89, 89, 500), rng.uniform(-180, 180, 500)
    back = geo.to_degrees(geo.to_metres(lat, lon, lat0, lon0), lat0, lon0)
    assert np.array(back) == pytest.approx(np.array([lat, lon]), abs=1e-9)


@pytest.mark.parametrize(("lat0", "lon0"), PLACES)
def test_distance_to_a_shape(lat0, lon0):
    origin = {"lat": lat0, "lon": lon0}
    shape = geo.wrap_shapes(np.array([town.box(-20, -20, 20, 20, **origin)]))
    lon, lat = np.array(
        [town.at(*xy, **origin) for xy in [(0, 0), (70, 0), (-50, -60), (0, 3e5)]]
    ).T
    metres = geo.distance_to_shapes_m(shape, lat[None], lon[None])[0]
    assert metres == pytest.approx([0, 50, 50, 3e5 - 20], abs=0.01)


def test_a_hole_is_outside_and_a_missing_point_has_no_distance():
    ring = town.box(-50, -50, 50, 50).difference(town.box(-10, -10, 10, 10))
    metres = geo.distance_to_shapes_m(
        np.array([ring]), np.array([[town.LAT, np.nan]]), np.array([[town.LON, np.nan]])
    )
    assert metres[0] == pytest.approx([10, np.nan], abs=0.01, nan_ok=True)


@pytest.mark.parametrize(("drawn", "stored"), [(225, -135), (-300, 60), (24, 24)])
def test_a_shape_drawn_on_another_copy_of_the_world_is_brought_back(drawn, stored):
    (shape,) = geo.wrap_shapes(np.array([shapely.box(drawn, 10, drawn + 0.5, 11)]))
    assert shape.bounds == (stored, 10, stored + 0.5, 11)
