import geopandas as gpd
import pytest
import shapely

from tests import town
from workbench.labeling.assistant import Assistant
from workbench.labeling.drafts import Draft
from workbench.labeling.label import Label, overlap
from workbench.labeling.session import LabelingSession
from workbench.labeling.suggestions import block_around
from workbench.storage.basemap import BaseMap

V00 = town.label_of("v00")
BLANK = Label()


def assistant(workspace, label=BLANK):
    return Assistant(workspace.store, BaseMap.of(workspace.store), "v00", label)


def test_a_click_gives_the_footprint_and_its_block(unlabelled):
    suggested = assistant(unlabelled).adopt_building(*town.at(20, 20)[::-1])
    assert suggested.label.venue == V00.venue
    assert overlap(suggested.label.block, V00.block) == pytest.approx(1)
    assert suggested.warning == ""


def test_a_building_that_holds_another_venue_says_so(labelled):
    assert (
        "1 other venue is known"
        in assistant(labelled).adopt_building(*town.at(70, 20)[::-1]).warning
    )


def test_a_drag_cuts_the_part_inside_the_footprint(unlabelled):
    label = assistant(unlabelled).cut_building(town.box(0, 0, 20, 25)).label
    assert overlap(label.venue, town.box(10, 10, 20, 25)) == pytest.approx(1, abs=1e-3)
    assert (label.venue_source, label.block_source) == ("drawn", "adopted")


def test_a_neighbours_block_is_reused_but_a_hand_drawn_one_is_kept(unlabelled):
    theirs, ours = town.box(1, 1, 99, 99), town.box(2, 2, 98, 98)
    LabelingSession(unlabelled).save(Draft("v01", Label(town.label_of("v01").venue, theirs)))
    click = town.at(20, 20)[::-1]
    assert assistant(unlabelled).adopt_building(*click).label.block == theirs
    assert assistant(unlabelled, Label(block=ours)).adopt_building(*click).label.block == ours


def osm_with(tags):
    """A square of streets, a building in it, and a way with these tags down its middle."""
    points = [
        (0, 0),
        (50, 0),
        (100, 0),
        (100, 100),
        (50, 100),
        (0, 100),
        (10, 10),
        (30, 10),
        (30, 30),
    ]
    nodes = (
        f'<node id="{n + 1}" lon="{town.at(*p)[0]}" lat="{town.at(*p)[1]}"/>'
        for n, p in enumerate(points)
    )
    ways = [
        ([1, 2, 3, 4, 5, 6, 1], {"highway": "residential"}),
        ([2, 5], tags),
        ([7, 8, 9, 7], {"building": "yes"}),
    ]
    spelled = (
        f'<way id="{n + 1}">'
        + "".join(f'<nd ref="{ref}"/>' for ref in refs)
        + "".join(f'<tag k="{key}" v="{value}"/>' for key, value in own.items())
        + "</way>"
        for n, (refs, own) in enumerate(ways)
    )
    return f'<?xml version="1.0"?>\n<osm version="0.6">{"".join([*nodes, *spelled])}</osm>'


@pytest.mark.parametrize(
    ("tags", "block_width_m"),
    [
        ({"highway": "residential"}, 50),
        ({"highway": "pedestrian", "name": "Mall Street"}, 50),
        ({"highway": "footway"}, 100),
        ({"highway": "service", "service": "driveway", "name": "Drive"}, 100),
        ({"highway": "primary", "tunnel": "yes"}, 100),
        ({"highway": "primary", "bridge": "viaduct"}, 100),
        ({"waterway": "stream"}, 100),
    ],
)
def test_only_streets_at_ground_level_divide_a_block(workspace, write, tags, block_width_m):
    extract = write("town.osm", osm_with(tags))
    workspace.import_files("streets", extract)
    assert workspace.import_files("buildings", extract)[0].added == 1
    label = assistant(workspace).adopt_building(*town.at(25, 15)[::-1]).label
    assert overlap(label.block, town.box(0, 0, block_width_m, 100)) == pytest.approx(1, abs=0.01)


def test_the_strip_between_two_carriageways_is_never_offered(unlabelled):
    carriageway = town.degrees(shapely.LineString([(-5, 85), (105, 85)]))
    town.add(unlabelled, "streets", gpd.GeoDataFrame(geometry=[carriageway], crs=4326))
    basemap = BaseMap.of(unlabelled.store)
    assert block_around(basemap, town.box(40, 90, 45, 95)) is None
    assert overlap(block_around(basemap, V00.venue), town.box(0, 0, 100, 85)) == pytest.approx(
        1, abs=1e-3
    )


def test_a_bow_tie_building_is_repaired_whole(workspace):
    bow_tie = town.degrees(shapely.Polygon([(0, 0), (40, 40), (40, 0), (0, 40)]))
    town.add(workspace, "buildings", gpd.GeoDataFrame(geometry=[bow_tie], crs=4326))
    (stored,) = BaseMap.of(workspace.store).buildings(bow_tie.bounds)
    assert overlap(stored, town.box(0, 0, 40, 40)) == pytest.approx(0.5, abs=1e-3)
