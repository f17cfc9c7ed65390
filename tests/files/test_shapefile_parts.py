"""A Shapefile is "already imported" only if all of its parts are the same."""

import hashlib

import geopandas as gpd

from tests import town


def save(path, venue_id):
    rows = town.checkins()[:5]
    points = gpd.points_from_xy(rows.lon, rows.lat)
    gpd.GeoDataFrame({"venue_id": [venue_id] * 5}, geometry=points, crs=4326).to_file(path)
    return path


def test_the_same_points_with_another_table_are_new(workspace, tmp_path):
    first, second = save(tmp_path / "a.shp", "a"), save(tmp_path / "b.shp", "b")
    assert first.read_bytes() == second.read_bytes()
    second.with_suffix(".dbf").rename(second.with_suffix(".DBF"))
    assert [file.added for file in workspace.import_files("checkins", first, second)] == [5, 5]
    assert [file.id for file in workspace.import_files("checkins", first, second)] == [None, None]


def test_one_that_release_0_1_0_imported_is_not_imported_again(workspace, tmp_path):
    file = tmp_path / "buildings.shp"
    town.buildings().to_file(file)
    workspace.import_files("buildings", file)
    with workspace.store.write() as db:
        digest_of_the_shp = hashlib.sha256(b"None" + file.read_bytes()).hexdigest()
        db.execute("UPDATE imports SET digest = ?", [digest_of_the_shp])
    assert workspace.import_files("buildings", file)[0].id is None
