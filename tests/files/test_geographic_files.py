"""Venues from GIS tools and from Overture, and files that go out to them."""

import json
import subprocess
import sys

import geopandas as gpd
import pandas as pd
import pytest
import shapely

from tests import town
from workbench import WorkbenchError, Workspace
from workbench.files.writing import write_table
from workbench.labeling.label import Label

POINTS = [shapely.Point(24.94, 60.17), shapely.Point(24.95, 60.18)]
PINS = {"a": [60.17, 24.94], "b": [60.18, 24.95]}


def two_venues(**columns):
    return gpd.GeoDataFrame({"venue_id": ["a", "b"], **columns}, geometry=POINTS, crs=4326)


def pins(workspace):
    return workspace.venues()[["lat", "lon"]].round(7).T.to_dict("list")


def geojson(*features):
    point = {"type": "Feature", "geometry": POINTS[0].__geo_interface__, "properties": {}}
    return json.dumps({"type": "FeatureCollection", "features": [point | f for f in features]})


@pytest.mark.parametrize("name", ["p.parquet", "p.geojson", "p.jsonl"])
def test_overtures_current_places(workspace, write, name):
    place = {
        "names": {"primary": "Cafe"},
        "basic_category": "cafe",
        "taxonomy": {"primary": "coffee_shop", "hierarchy": ["food_and_drink", "cafe"]},
        "brand": {"names": {"primary": "Beans"}},
        "addresses": [{"freeform": "1 A St", "country": "FI"}],
        "operating_status": "open",
    }
    places = {"a": place, "b": dict.fromkeys(place)}
    table = pd.DataFrame(places.values()).assign(id=list(places))
    content = {
        "p.parquet": table.to_parquet(),
        "p.geojson": geojson(*({"id": key, "properties": p} for key, p in places.items())),
        "p.jsonl": table.to_json(orient="records", lines=True),
    }
    workspace.import_files("venues", write(name, content[name]))
    columns = ["name", "category", "chain", "country", "address", "operating_status"]
    expected = ["Cafe", "cafe", "Beans", "FI", "1 A St", "open"]
    assert workspace.venues().loc["a", columns].tolist() == expected


@pytest.mark.parametrize("encoding", ["WKB", "geoarrow"])
def test_geoparquets_declared_geometry_and_encoding(workspace, tmp_path, encoding):
    venues = two_venues().to_crs(3067).rename_geometry("entrance")
    venues["geometry"] = gpd.GeoSeries([shapely.box(0, 0, 1, 1)] * 2, crs=4326)
    venues.loc[2, "venue_id"] = "no pin"
    venues.to_parquet(tmp_path / "v.parquet", geometry_encoding=encoding)
    town.labels().to_parquet(tmp_path / "l.parquet", geometry_encoding=encoding)
    workspace.import_files("venues", tmp_path / "v.parquet")
    found = pins(workspace)
    assert pd.isna(found.pop("no pin")).all()
    assert found == PINS
    assert workspace.import_files("labels", tmp_path / "l.parquet")[0].added == len(town.IDS)


def test_a_moved_point_wins_over_its_stale_columns(workspace, tmp_path):
    venues = two_venues(lat=[60.1, 60.18], lon=[24.94, 24.95])
    venues.loc[1, "geometry"] = None
    venues.to_crs(3067).to_file(tmp_path / "v.gpkg")
    (outcome,) = workspace.import_files("venues", tmp_path / "v.gpkg")
    assert pins(workspace) == PINS
    assert "disagree with the geometry in 1 of the rows" in outcome.notes[0]

    workspace.take_back(outcome.id)
    workspace.import_files("venues", tmp_path / "v.gpkg", columns={"lat": "lat", "lon": "lon"})
    assert pins(workspace)["a"] == [60.1, 24.94]


def test_columns_in_the_geometrys_own_system_do_not_disagree_with_it(workspace):
    venues = two_venues().to_crs(3067)
    outcome = town.add(workspace, "venues", venues.assign(x=venues.geometry.x, y=venues.geometry.y))
    assert (pins(workspace), outcome.notes) == (PINS, [])


def test_feature_ids_are_venue_ids_and_none_is_made_up(workspace, write):
    features = [{"id": 501}, {"id": 0}, {"id": "x"}, {}, {"id": 501}]
    (outcome,) = workspace.import_files("venues", write("v.geojson", geojson(*features)))
    assert set(workspace.venues().index) == {"501", "0", "x"}
    assert outcome.rejected["no venue_id"] == 1
    with pytest.raises(WorkbenchError, match="no column for venue_id"):
        workspace.import_files("venues", write("none.geojson", geojson({}, {})))


def test_nothing_drops_out_of_geojson_without_a_word(workspace, write):
    as_text = {"type": "Point", "coordinates": ["24.9", "60.1"]}
    features = [{"id": "a"}, {"id": "b", "geometry": as_text}, {"id": "c", "geometry": None}]
    (outcome,) = workspace.import_files("venues", write("v.geojson", geojson(*features)))
    assert outcome.added == 3
    assert "1 pins" in outcome.notes[0]
    misspelled = geojson({"id": "a"}, {"id": "b", "type": "feature"})
    with pytest.raises(WorkbenchError, match="feature 2 has the type 'feature'"):
        workspace.import_files("venues", write("w.geojson", misspelled))


@pytest.mark.parametrize(("key", "ids"), [("fid", [77, 501]), ("store_id", [1, 2])])
def test_a_geopackages_key_is_the_venue_id(workspace, tmp_path, key, ids):
    two_venues(**{key: ids}).drop(columns="venue_id").to_file(tmp_path / "v.gpkg", FID=key)
    workspace.import_files("venues", tmp_path / "v.gpkg")
    assert set(workspace.venues().index) == set(map(str, ids))


def test_a_key_that_only_counts_the_rows_must_be_asked_for(workspace, tmp_path):
    two_venues().rename(columns={"venue_id": "shop"}).to_file(tmp_path / "v.gpkg")
    with pytest.raises(WorkbenchError, match="Its columns are: fid, shop"):
        workspace.import_files("venues", tmp_path / "v.gpkg")
    workspace.import_files("venues", tmp_path / "v.gpkg", columns={"venue_id": "fid"})
    assert list(workspace.venues().index) == ["1", "2"]


@pytest.mark.filterwarnings("ignore:Column names longer", "ignore:Normalized/laundered")
@pytest.mark.parametrize("name", ["v.shp", "v.gpkg", "v.geojson", "v.parquet", "v.csv"])
def test_long_column_names_and_a_venues_status(workspace, tmp_path, name):
    status = {"operating_status": "closed", "date_closed": "2024-05-01", "status": "gone"}
    venues = two_venues(location_name="Inn", top_category="Lodging", **status)
    venues = venues.rename(columns={"venue_id": "fsq_place_id"})
    if name == "v.shp":
        venues.to_file(tmp_path / name)
        status = {column[:10]: value for column, value in status.items()}
    else:
        write_table(venues, tmp_path / name)
    workspace.import_files("venues", tmp_path / name)
    found = workspace.venues().loc["a", ["name", "category", *status]]
    assert found.tolist() == ["Inn", "Lodging", *status.values()]


def test_a_lone_shp_file_is_told_to_come_zipped(workspace, tmp_path, write):
    two_venues().to_file(tmp_path / "v.shp")
    with pytest.raises(WorkbenchError, match="in one zip file"):
        workspace.import_files("venues", write("upload.shp", (tmp_path / "v.shp").read_bytes()))


@pytest.mark.parametrize(
    ("position", "advice"),
    [("601700000,249400000", "Divide both columns by 10,000,000,"), ("6672000,385000", "--crs")],
)
def test_whole_number_coordinates_get_the_right_advice(workspace, write, position, advice):
    with pytest.raises(WorkbenchError, match=advice):
        workspace.import_files("venues", write("v.csv", f"id,latitudeE7,longitudeE7\na,{position}"))


@pytest.mark.parametrize("ending", [".geojson", ".gpkg", ".shp", ".parquet", ".csv"])
def test_signs_in_paths_are_only_signs(workspace, tmp_path, ending):
    folder = tmp_path / "new! a\\b? c;d"
    folder.mkdir()
    file = folder / f"!x\\y?;z{ending}"
    if ending == ".shp":
        two_venues().to_file(tmp_path / "v.shp")
        for part in tmp_path.glob("v.*"):
            part.rename(file.with_suffix(part.suffix))
    else:
        write_table(two_venues(), file)
        assert list(folder.iterdir()) == [file]
    workspace.import_files("venues", file)
    assert pins(workspace) == PINS


def test_a_workspaces_path_is_no_pattern(tmp_path, write):
    workspace = Workspace(tmp_path / "pins [new]!")
    assert workspace.import_files("venues", write("v.jsonl", '{"id": "a"}'))[0].added == 1


def test_the_format_comes_from_the_ending(tmp_path):
    write_table(pd.DataFrame({"a": [1], "b": [2]}), tmp_path / "a.tsv.b.csv")
    assert (tmp_path / "a.tsv.b.csv").read_text() == "a,b\n1,2\n"


def test_geojson_goes_out_as_rfc_7946_and_comes_back_as_no_edit(workspace, tmp_path):
    fiji = {"lat": -16.8, "lon": 180}
    label = Label(town.box(-10, 10, 20, 40, **fiji).reverse(), town.box(-50, 0, 50, 100, **fiji))
    town.add(workspace, "labels", town.features({"a": label}))
    workspace.export_labels(tmp_path / "l.geojson")

    assert "crs" not in json.loads((tmp_path / "l.geojson").read_text())
    parts = gpd.read_file(tmp_path / "l.geojson").explode()
    assert len(parts) == 4
    assert parts.exterior.is_ccw.all()
    assert parts.get_coordinates().x.abs().between(179.9, 180).all()
    assert workspace.import_files("labels", tmp_path / "l.geojson")[0].added == 0
    assert (
        Workspace(tmp_path / "other").import_files("labels", tmp_path / "l.geojson")[0].added == 1
    )


WRITE_WITH_TOO_LITTLE_ROOM = """
import resource, sys
from pathlib import Path
import pandas as pd
from workbench import WorkbenchError
from workbench.files.writing import write_table

table = pd.DataFrame({"lat": range(80), "lon": 24.0})
for ending in (".geojson", ".gpkg", ".parquet", ".csv", ".csv.gz"):
    file = Path(sys.argv[1], "pins" + ending)
    resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))
    write_table(table, file)
    resource.setrlimit(resource.RLIMIT_FSIZE, (file.stat().st_size - 10, -1))
    file.unlink()
    try:
        write_table(table, file)
    except WorkbenchError:
        print("refused")
"""


def test_an_export_that_is_cut_short_fails_and_leaves_no_file(tmp_path):
    command = [sys.executable, "-c", WRITE_WITH_TOO_LITTLE_ROOM, tmp_path]
    assert subprocess.run(command, capture_output=True, text=True).stdout.split() == ["refused"] * 5
    assert list(tmp_path.iterdir()) == []
