"""OpenStreetMap files as JOSM and Overpass save them."""

import json

import pytest

from workbench import WorkbenchError
from workbench.storage.basemap import BaseMap

CORNERS = [{"lat": 60 + y / 1000, "lon": 24 + x / 1000} for x, y in [(0, 0), (1, 0), (1, 1)]]
STREET = '<tag k="highway" v="residential"/>'
EVERYWHERE = (23, 59, 25, 61)


def nodes(*ids):
    return "".join(
        f'<node id="{n}" lat="{at["lat"]}" lon="{at["lon"]}"/>'
        for n, at in zip(ids, CORNERS, strict=True)
    )


def way(way_id, *refs, more=""):
    vertices = "".join(f'<nd ref="{ref}"/>' for ref in refs)
    return f'<way id="{way_id}" {more}>{vertices}{STREET}</way>'


def inline(corners):
    return "".join(f'<nd lat="{at["lat"]}" lon="{at["lon"]}"/>' for at in corners)


def osm(body):
    return f'<?xml version="1.0"?>\n<osm version="0.6">{body}</osm>'


OVERPASS_WAY = {"type": "way", "id": 1, "geometry": CORNERS, "tags": {"highway": "residential"}}
FILES = {
    "josm.osm": osm(nodes(-1, -2, 7) + way(-1, -1, -2, 7) + way(5, -1, 7, more="action='delete'")),
    "unsorted.osm": osm(nodes(9, 3, 5) + way(1, 9, 3, 5)),
    "ways_first.osm": osm("<note>ODbL</note>" + way(1, 9, 3, 5) + nodes(9, 3, 5)),
    "out_geom.osm": osm(f'<way id="1">{inline(CORNERS)}{STREET}</way>'),
    "out_geom.json": json.dumps({"version": 0.6, "elements": [OVERPASS_WAY]}),
}


@pytest.mark.parametrize("name", FILES)
def test_the_same_street_from_every_tool(workspace, write, name):
    workspace.import_files("streets", write(name, FILES[name]))
    (street,) = BaseMap.of(workspace.store).streets(EVERYWHERE, dividing_only=True)
    assert list(street.coords) == [pytest.approx((at["lon"], at["lat"])) for at in CORNERS]


def test_a_building_that_is_a_relation(workspace, write):
    member = f'<member type="way" ref="4" role="outer">{inline([*CORNERS, CORNERS[0]])}</member>'
    tags = '<tag k="type" v="multipolygon"/><tag k="building" v="yes"/>'
    file = write("b.osm", osm(f'<relation id="2">{member}{tags}</relation>'))
    workspace.import_files("buildings", file)
    (building,) = BaseMap.of(workspace.store).buildings(EVERYWHERE)
    assert building.area == pytest.approx(0.5e-6)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (osm(way(1, 9, 3, 5)), "out geom"),
        (osm(nodes(1, 2, 3) + way(1, 1, 2) + "<remark>runtime error</remark>"), "did not finish"),
        (FILES["josm.osm"][:-30], "damaged"),
    ],
    ids=["no positions", "timed out", "cut short"],
)
def test_an_incomplete_file_is_refused(workspace, write, content, cause):
    with pytest.raises(WorkbenchError, match=cause):
        workspace.import_files("streets", write("s.osm", content))
