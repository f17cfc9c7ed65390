"""Street names, building heights and addresses, and looking them up for many boxes."""

import json

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
import shapely

from tests import town
from workbench import WorkbenchError
from workbench.storage.basemap import BaseMap

HERE = np.array([[23.9, 59.9, 25.1, 60.3]])
POINT = {"type": "Point", "coordinates": [24.5, 60.1]}
TAGS = {"addr:housenumber": "7", "addr:street": 'The "Mall"'}
FEATURE = {"type": "Feature", "properties": {"number": "7", "street": 'The "Mall"'}}
AT = {"lat": 60.1, "lon": 24.5}
ADDRESS_FILES = {
    "plain.csv": 'housenumber,street,lat,lon\n7,"The ""Mall""",60.1,24.5',
    "openaddresses.csv": 'LON,LAT,NUMBER,STREET,UNIT\n24.5,60.1,7,"The ""Mall""",',
    "openaddresses.geojson": f"{json.dumps(FEATURE | {'geometry': POINT})}\n" * 2,
    "turbo.geojson": json.dumps({"type": "Feature", "properties": TAGS, "geometry": POINT}),
    "node.json": json.dumps({"elements": [{"type": "node", "id": 1, **AT, "tags": TAGS}]}),
    "center.json": json.dumps({"elements": [{"type": "way", "id": 1, "center": AT, "tags": TAGS}]}),
}


def layer(shapes, **columns):
    return gpd.GeoDataFrame(columns, geometry=list(shapes), crs=4326)


@pytest.mark.parametrize("name", ADDRESS_FILES)
def test_the_same_address_from_every_source(workspace, write, name):
    workspace.import_files("addresses", write(name, ADDRESS_FILES[name]))
    (found,) = BaseMap.of(workspace.store).addresses_in(HERE).to_numpy().tolist()
    assert found == ["7", 'The "Mall"', pytest.approx(60.1), pytest.approx(24.5), False]


def test_a_building_gives_a_point_inside_it_and_an_entrance_needs_no_address(workspace):
    courtyard = town.box(0, 0, 50, 50).difference(town.box(5, 5, 45, 45))
    table = layer(
        [courtyard, shapely.Point(24.5, 60.1), shapely.Point(24.6, 60.1)],
        number=[12, None, None],
        street=["To\u0308o\u0308lo\u0308n\u00a0 tie", None, None],
        entrance=[None, "main", "no"],
    )
    outcome = town.add(workspace, "addresses", table)
    assert outcome.rejected == {"no house number and street": 1}
    house, door = BaseMap.of(workspace.store).addresses_in(HERE).itertuples()
    assert (house.housenumber, house.is_entrance, door.is_entrance) == ("12", False, True)
    assert house.street == "Töölön tie"
    assert courtyard.contains(shapely.Point(house.lon, house.lat))

    workspace.take_back(outcome.id)
    assert BaseMap.of(workspace.store).addresses_in(HERE).empty


def test_a_file_without_addresses_is_refused(workspace):
    with pytest.raises(WorkbenchError, match="no column for housenumber and street"):
        town.add(workspace, "addresses", town.buildings())


def test_heights_as_maps_spell_them(workspace):
    cases = [
        ("12", None, None, 12),
        ("12,5 m", 2, None, 12.5),
        ("100 ft", None, None, 30.48),
        ("-1", 4, None, 12),
        (None, None, '"building:levels"=>"5","roof:height"=>"2"', 15),
        (None, None, '"height"=>"20"', 20),
        ("tall", None, None, np.nan),
    ]
    height, levels, tags, expected = zip(*cases, strict=True)
    shapes = town.buildings().geometry[: len(cases)]
    town.add(
        workspace, "buildings", layer(shapes, height=height, num_floors=levels, other_tags=tags)
    )
    found = dict(BaseMap.of(workspace.store).buildings_in(HERE).to_numpy())
    assert [found[shape] for shape in shapes] == pytest.approx(expected, nan_ok=True)


def test_streets_that_were_stored_without_names_are_read_beside_named_ones(workspace):
    town.add(workspace, "streets", town.streets())
    (file,) = BaseMap.of(workspace.store).street_files
    pq.write_table(pq.read_table(file).drop_columns("name"), file)
    assert BaseMap.of(workspace.store).streets_in(HERE).name.isna().tolist() == [True] * 10

    names = ["King's Road", "['Main Street', 'Side Street']", "Footpath"]
    classes = ["primary", "primary", "footway"]
    town.add(workspace, "streets", layer(town.streets().geometry[:3], name=names, highway=classes))
    found = BaseMap.of(workspace.store).streets_in(HERE)
    assert (len(found), set(found.name.dropna())) == (10, {"King's Road", "Main Street"})


@pytest.mark.parametrize("east", [180.002, -179.998])
def test_scattered_boxes_and_the_antimeridian(workspace, east):
    lon = np.array([10, 100, 179.9995, -179.9995])
    names = ["a", "between", "west", "east"]
    lines = [shapely.LineString([(x, 5), (x, 5.1)]) for x in lon]
    town.add(workspace, "streets", layer(lines, name=names))
    points = pd.DataFrame({"housenumber": 1, "street": names, "lat": 5, "lon": lon})
    town.add(workspace, "addresses", points)

    basemap = BaseMap.of(workspace.store)
    boxes = np.array([[9.999, 4.999, 10.001, 5.001], [179.998, 4.999, east, 5.001]])
    assert sorted(basemap.streets_in(boxes).name) == ["a", "east", "west"]
    assert basemap.addresses_in(boxes).set_index("street").lon.to_dict() == pytest.approx(
        {"a": 10, "west": 179.9995, "east": 180.0005}
    )
    assert basemap.streets_in(boxes[:0]).empty
    assert list(basemap.buildings_in(boxes)) == ["geometry", "height_m"]
