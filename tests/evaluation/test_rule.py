import numpy as np
import pandas as pd
import pytest
import shapely

from tests import town
from workbench import geo
from workbench.evaluation.report import Figures
from workbench.evaluation.rule import is_accurate, judge, score

VENUE, BLOCK = town.box(10, 10, 40, 40), town.box(0, 0, 100, 100)


def pins(*points):
    return pd.DataFrame(
        [town.at(*p) if p else (np.nan, np.nan) for p in points], columns=["lon", "lat"]
    )


def labels(count):
    return pd.DataFrame({"venue": [VENUE] * count, "block": [BLOCK] * count})


@pytest.mark.parametrize(
    ("point", "near", "same_block"),
    [
        ((20, 20), True, True),
        ((89.98, 20), True, True),
        ((90.02, 20), False, True),
        ((-1, 20), True, False),
        ((0, 0), True, True),
    ],
)
def test_the_two_halves_of_the_rule(point, near, same_block):
    scored = score(labels(1), pins(point), pins(point), 50).iloc[0]
    assert (scored.within_radius, scored.same_block, scored.accurate) == (
        near,
        same_block,
        near and same_block,
    )


def test_the_rule_holds_across_the_antimeridian():
    venue, block = (
        shapely.box(179.9997, 10, 179.9999, 10.0002),
        shapely.box(179.999, 9.999, 180.001, 10.001),
    )
    verdicts = judge(
        np.array([venue]), np.array([block]), np.array([10.0001]), np.array([-179.9999]), 50
    )
    assert verdicts.accurate[0]
    assert verdicts.distance_m[0] == pytest.approx(21.93, abs=0.01)


MOVES = [
    ((-1, 20), (80, 20), {"better", "fixed"}),  # farther from the venue, but on its side
    ((80, 20), (-1, 20), {"worse", "broken"}),
    ((60, 20), (54, 20), {"better"}),
    ((60, 20), (56, 20), {"unchanged"}),
    ((200, 20), (206, 20), {"worse"}),
    ((20, 20), None, {"unchanged"}),
    (None, (20, 20), {"better", "fixed"}),
    (None, None, {"unchanged"}),
]


@pytest.mark.parametrize(("before", "after", "expected"), MOVES)
def test_movement(before, after, expected):
    scored = score(labels(1), pins(before), pins(after), 50).iloc[0]
    assert {
        name for name in ("better", "worse", "unchanged", "fixed", "broken") if scored[name]
    } == expected


def test_shares_are_of_every_venue_with_or_without_a_pin():
    before, after, _ = zip(*MOVES, strict=True)
    figures = Figures.of(score(labels(8), pins(*before), pins(*after), 50), pd.Series(range(8)))
    assert (figures.venues, figures.accuracy, figures.better, figures.broken) == (
        8,
        5 / 8,
        3 / 8,
        1 / 8,
    )


@pytest.mark.parametrize("radius_m", [3, 50, 5000])
@pytest.mark.parametrize(("lat", "lon"), [(60, 25), (-17, 180), (85, 0)])
def test_the_quick_verdict_is_that_of_the_rule(lat, lon, radius_m):
    frame = geo.Frame(lat, lon)
    courtyard = shapely.box(-90, -60, 90, 60) - shapely.box(-80, -55, 80, 55)
    shapes = [courtyard, shapely.box(0, 0, 6, 6), shapely.Point(3, 4)]
    venues = np.array([frame.to_degrees(shape) for shape in shapes])
    blocks = np.array([frame.to_degrees(shapely.box(-100, -2 * radius_m, 9000, 9000))] * 3)
    xy = np.random.default_rng(0).normal(0, radius_m + 20, (3, 2000, 2))
    xy[:, 0] = np.nan
    pins = geo.to_degrees(xy, lat, lon)
    expected = judge(venues, blocks, *pins, radius_m).accurate
    assert 0 < expected.mean() < 1
    assert (is_accurate(venues, blocks, *pins, radius_m) == expected).all()
