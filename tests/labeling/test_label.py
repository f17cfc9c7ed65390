import pytest
import shapely

from tests.town import box, degrees
from workbench.labeling.label import Label, overlap

VENUE, BLOCK = box(10, 10, 40, 40), box(0, 0, 100, 100)
BOW_TIE = degrees(shapely.Polygon([(10, 10), (40, 40), (40, 10), (10, 40)]))


@pytest.mark.parametrize(
    ("venue", "block", "fault"),
    [
        (None, BLOCK, "venue shape is missing"),
        (BOW_TIE, BLOCK, "venue outline crosses itself"),
        (box(200, 10, 230, 40), BLOCK, "outside its block"),
        (box(90, 10, 130, 40), BLOCK, "outside its block"),
        (BLOCK, VENUE, "swapped"),
        (box(10, 10, 10.5, 10.5), BLOCK, "venue shape is too small"),
        (VENUE, box(0, 0, 20_000, 20_000), "block shape is too large"),
    ],
)
def test_faults(venue, block, fault):
    (found,) = Label(venue, block).faults()
    assert fault in found


@pytest.mark.parametrize(("radius_m", "faults"), [(3995, 0), (4005, 1)])
def test_a_round_shape_with_the_most_vertices_is_measured_across(radius_m, faults):
    circle = degrees(shapely.Point(0, 0).buffer(radius_m, quad_segs=12_000))
    assert len(Label(circle, circle).faults()) == faults


def test_every_fault_is_told_at_once():
    assert len(Label(BOW_TIE, None).faults()) == 2


@pytest.mark.parametrize(
    "venue",
    [
        BLOCK,
        box(-2, -2, 102, 102),
        VENUE.difference(box(20, 20, 30, 30)),
        VENUE.union(box(60, 60, 70, 70)),
    ],
    ids=["fills its block", "overhangs a little", "has a hole", "has two parts"],
)
def test_awkward_but_right(venue):
    assert Label(venue, BLOCK).faults() == []


def test_a_shape_cut_at_the_antimeridian_becomes_one_piece():
    halves = [shapely.box(179.999, 10, 180, 10.001), shapely.box(-180, 10, -179.999, 10.001)]
    label = Label(shapely.box(-179.9995, 10.0002, -179.9992, 10.0005), shapely.MultiPolygon(halves))
    assert label.tidied().block.geom_type == "Polygon"
    assert label.tidied().faults() == []


def test_overlap_is_intersection_over_union():
    assert overlap(box(0, 0, 20, 10), box(10, 0, 30, 10)) == pytest.approx(1 / 3, abs=1e-4)
