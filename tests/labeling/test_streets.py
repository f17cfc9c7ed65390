"""Which lines divide a block. Each test puts a line across a 100 m square of streets."""

import geopandas as gpd
import pytest
import shapely

from tests import town
from workbench import WorkbenchError
from workbench.geo import Frame
from workbench.labeling.street_network import faces_under
from workbench.labeling.suggestions import block_around
from workbench.storage.basemap import BaseMap

SQUARE = town.box(0, 0, 100, 100).exterior
WHOLE, HALF = pytest.approx(10_000, abs=3), pytest.approx(5_000, abs=3)


def line(*points):
    return town.degrees(shapely.LineString(points))


MIDDLE = line((50, -100), (50, 100))


def layer(shapes, rows=None):
    return gpd.GeoDataFrame(rows, geometry=shapes, crs=4326)


def area_m2(shape):
    return Frame.around(shape).to_metres(shape).area


def block_m2(workspace):
    return area_m2(block_around(BaseMap.of(workspace.store), town.box(10, 10, 30, 30)))


OSM, CENSUS = {"highway": "residential"}, {"MTFCC": "S1400"}
GEOFABRIK = {"fclass": "residential", "bridge": "F"}
OVERTURE = {"subtype": "road", "class": "residential"}


def flagged(flag, between=None):
    rules = [{"values": ["is_link"], "between": None}, {"values": [flag], "between": between}]
    return OVERTURE | {"road_flags": rules}


@pytest.mark.parametrize(
    ("street", "other", "block"),
    [
        (OSM, {"highway": "tertiary", "railway": "tram", "boundary": "administrative"}, HALF),
        (OSM, {"highway": "residential", "tunnel": "building_passage"}, HALF),
        (OSM, {"highway": "pedestrian", "name": "Arcade", "tunnel": "building_passage"}, WHOLE),
        (OSM, {"highway": "pedestrian", "name": "Square", "area": "yes"}, WHOLE),
        (OSM, {"highway": "razed"}, WHOLE),
        (OSM, {"highway": "ladder"}, WHOLE),
        (OSM, {"name": "A fence that has lost its tag"}, WHOLE),
        (OSM, {"highway": "['residential', 'tertiary']", "bridge": "nan"}, HALF),
        (OSM, {"highway": "['footway', 'steps']"}, WHOLE),
        ({"highway": ["primary"]}, {"highway": ["residential", "steps"]}, WHOLE),
        (OSM, {"highway": "primary", "other_tags": '"lanes"=>"2","tunnel"=>"yes"'}, WHOLE),
        (GEOFABRIK, {"fclass": "track_grade2"}, WHOLE),
        (GEOFABRIK, {"fclass": "primary", "bridge": "T"}, WHOLE),
        (CENSUS, {"MTFCC": "S1200"}, HALF),
        (CENSUS, {"MTFCC": "S1730", "FULLNAME": "Tin Pan Aly"}, WHOLE),
        (CENSUS, {"MTFCC": "R1011"}, WHOLE),
        (OVERTURE, {"subtype": "rail", "class": "unknown"}, WHOLE),
        (OVERTURE, {"subtype": "water"}, WHOLE),
        (OVERTURE, {"class": "pedestrian", "names": {"primary": "Mall"}}, HALF),
        (OVERTURE, {"class": "service", "subclass": "alley", "names": {"primary": "A"}}, WHOLE),
        (OVERTURE, flagged("is_under_construction"), WHOLE),
        (OVERTURE, flagged("is_bridge", [0.1, 0.3]), HALF),
        (OVERTURE, flagged("is_tunnel", [0.6, 0.9]), WHOLE),
        ({"class": "Primary"}, {"class": "Collector"}, HALF),
        ({"HIGHWAY": "US 101"}, {}, HALF),
        ({}, {"waterway": "canal"}, WHOLE),
    ],
    ids=str,
)
def test_road_classes(workspace, street, other, block):
    town.add(workspace, "streets", layer([shapely.LineString(SQUARE), MIDDLE], [street, other]))
    assert block_m2(workspace) == block


@pytest.mark.parametrize("name", ["s.geojson", "s.jsonl", "s.csv"])
def test_overtures_flags_in_other_formats(workspace, tmp_path, name):
    lines = [shapely.LineString(SQUARE), MIDDLE]
    streets = layer(lines, [OVERTURE, flagged("is_tunnel", [0.6, 0.9])])
    text = {
        "s.geojson": streets.to_json(),
        "s.jsonl": streets.to_wkt().to_json(orient="records", lines=True),
        "s.csv": streets.to_csv(),
    }
    (tmp_path / name).write_text(text[name])
    assert workspace.import_files("streets", tmp_path / name)[0].added == 2
    assert block_m2(workspace) == WHOLE


def test_the_import_says_what_it_took_and_what_it_left_out(workspace):
    rows = [OSM, OSM, {"highway": "footway"}, {"railway": "subway"}, OSM | {"tunnel": "yes"}]
    assert town.add(workspace, "streets", layer([MIDDLE] * 5, rows)).notes == [
        "Taken as streets, which divide blocks: 2 residential.",
        "Left out of the streets, and only drawn: 1 footway, 1 railway, 1 tunnel.",
    ]


def test_a_geopackages_other_layers_are_left_out(workspace, tmp_path):
    file = tmp_path / "city.gpkg"
    layer([shapely.LineString(SQUARE)]).to_file(file, layer="RoadCenterlines")
    layer([MIDDLE]).to_file(file, layer="railroads")
    layer([town.box(10, 10, 30, 30)]).to_file(file, layer="osm_buildings")
    layer([town.box(0, 0, 90, 90)]).to_file(file, layer="landuse")
    (outcome,) = workspace.import_files("streets", file)
    assert block_m2(workspace) == WHOLE
    assert "Layers read: RoadCenterlines. Left out: " in outcome.notes[0]
    assert workspace.import_files("buildings", file)[0].added == 1


def test_layers_that_cannot_be_told_apart_are_left_to_the_user(workspace, tmp_path):
    file = tmp_path / "city.gpkg"
    layer([shapely.LineString(SQUARE)]).to_file(file, layer="kadut")
    layer([MIDDLE]).to_file(file, layer="aidat")
    with pytest.raises(WorkbenchError, match=r"could be meant: .*kadut.*--layer"):
        workspace.import_files("streets", file)
    workspace.import_files("streets", file, layer="kadut")
    assert block_m2(workspace) == WHOLE


@pytest.mark.parametrize(
    ("lines", "areas"),
    [
        *(([[(50, gap), (50, 100 - gap)]], [5000, 5000]) for gap in (-0.5, 0, 1e-7, 0.001, 1.5)),
        ([[(50, 5), (50, 100)]], [10_000]),
        ([[(50, 0), (50, 49.7)], [(50, 50.3), (50, 100)]], [5000, 5000]),
        ([[(50, 0), (50, 60), (80, 60), (80, 30), (50.5, 30)]], [900, 9100]),
        ([[(50, 1), (50, 99)], [(50, 99), (50, 1)]], [5000, 5000]),
    ],
)
def test_small_gaps_are_closed_and_dead_ends_are_not(lines, areas):
    faces = faces_under(town.box(5, 5, 95, 95), [SQUARE, *(line(*points) for points in lines)])
    found = sorted(area for area in map(area_m2, faces) if area > 1)
    assert found == pytest.approx(areas, abs=3)


def test_a_block_that_is_open_at_a_corner_is_closed():
    ring = line((0, 0), (100, 0), (100, 100), (0, 100), (0, 0.3))
    assert [area_m2(face) for face in faces_under(town.box(5, 5, 9, 9), [ring])] == [WHOLE]
