import numpy as np
import pandas as pd
import pytest

from workbench import geo
from workbench.storage.venue_pins import is_same_pin


@pytest.mark.parametrize("within_m", [0, 1, 5])
def test_pins_are_the_same_when_the_geodesic_says_so_anywhere_on_earth(within_m):
    random = np.random.default_rng(0)
    one = pd.DataFrame(random.uniform([-89, -180], [89, 180], (20_000, 2)), columns=["lat", "lon"])
    other = one + random.normal(0, 2e-5, one.shape) * random.integers(2, size=one.shape)
    expected = geo.distance_m(one.lat, one.lon, other.lat, other.lon) <= within_m
    assert 0.1 < expected.mean() < 0.99
    assert is_same_pin(one, other, within_m).tolist() == expected.tolist()
