import zipfile

import geopandas as gpd
import pytest
import shapely
from geopandas.testing import assert_geodataframe_equal

from tests import town
from workbench import WorkbenchError, Workspace
from workbench.labeling import revisions
from workbench.labeling.drafts import Draft
from workbench.labeling.label import Label, overlap
from workbench.labeling.session import LabelingSession

V00 = town.label_of("v00")


def assert_has_v00(workspace):
    venue, block = workspace.labels().query("venue_id == 'v00'").geometry
    assert (overlap(venue, V00.venue), overlap(block, V00.block)) == pytest.approx((1, 1), abs=1e-3)
    assert not venue.has_z


@pytest.mark.parametrize(
    "name", ["l.geojson", "l.gpkg", "l.shp.zip", "l.kml", "l.kmz", "l.csv", "l.parquet"]
)
def test_formats_in_a_projected_system_with_heights(workspace, tmp_path, name):
    layer = town.labels(["v00"]).to_crs(3067)
    layer.geometry = layer.force_3d(12)
    file = tmp_path / name
    if name.endswith("csv"):
        layer.drop(columns="geometry").assign(WKT="SRID=3067;" + layer.geometry.to_wkt()).to_csv(
            file
        )
    elif name.endswith("parquet"):
        layer.to_parquet(file)
    elif name.endswith("kmz"):
        layer.to_file(tmp_path / "doc.kml", driver="LIBKML")
        with zipfile.ZipFile(file, "w") as archive:
            archive.write(tmp_path / "doc.kml", "doc.kml")
    else:
        layer.to_file(file, driver="LIBKML" if name.endswith("kml") else None)
    workspace.import_files("labels", file)
    assert_has_v00(workspace)


def test_shapes_that_say_nothing_of_themselves(workspace, write):
    venue, block = (
        write(f"{n}.geojson", shapely.to_geojson(s)) for n, s in enumerate([V00.venue, V00.block])
    )
    with pytest.raises(WorkbenchError, match="--venue ID"):
        workspace.import_files("labels", venue)
    with pytest.raises(WorkbenchError, match="--role"):
        workspace.import_files("labels", venue, venue="v00")
    workspace.import_files("labels", venue, venue="v00", role="venue")
    assert workspace.labels().empty
    workspace.import_files("labels", block, venue="v00", role="block")
    assert_has_v00(workspace)


def test_a_missing_block_comes_from_the_streets(unlabelled):
    shapes = gpd.GeoDataFrame({"Shop": ["v00"]}, geometry=[V00.venue], crs=4326)
    town.add(unlabelled, "labels", shapes, columns={"venue_id": "Shop"}, role="venue")
    assert_has_v00(unlabelled)
    assert unlabelled.labels().shape_source.tolist() == ["imported", "adopted"]


def test_a_file_imported_again_gets_its_blocks_from_streets_that_came_since(workspace):
    shapes = town.labels(["v00"])[:1]
    assert [town.add(workspace, "labels", shapes).added for _ in range(2)] == [1, 0]
    town.add(workspace, "streets", town.streets())
    assert [town.add(workspace, "labels", shapes).added for _ in range(2)] == [1, 0]
    assert_has_v00(workspace)


def test_a_missing_block_goes_to_the_head_of_the_queue(workspace):
    town.add(workspace, "checkins", town.checkins())
    town.add(workspace, "labels", town.labels(["v07"])[:1])
    session = LabelingSession(workspace)
    assert session.next_venue() == "v07"
    assert session.open("v07").draft.label.venue == town.label_of("v07").venue


def surveyed(venue_id):
    return town.label_of(venue_id).venue.centroid


def test_a_point_is_a_small_square_with_its_block_from_the_streets(unlabelled):
    points = gpd.GeoDataFrame(
        {
            "venue_id": ["v00", "v01", "v02", "v03", "v03"],
            "role": ["venue", None, "block"] + ["venue"] * 2,
        },
        geometry=[*map(surveyed, ["v00", "v01", "v02", "v03"]), town.label_of("v03").venue],
        crs=4326,
    )
    outcome = town.add(unlabelled, "labels", points)
    assert outcome.rejected == {"a block cannot be a point": 1}
    assert outcome.notes[0] == "2 are points, and each is taken as a 6 m square."
    labels = revisions.current_labels(unlabelled.store)
    assert labels.venue_source.to_dict() == {"v00": "point", "v01": "point", "v03": "imported"}
    assert overlap(labels.venue["v00"], town.box(22, 22, 28, 28)) == pytest.approx(1, abs=1e-3)
    assert overlap(labels.block["v00"], V00.block) == pytest.approx(1, abs=1e-3)
    assert town.add(unlabelled, "labels", points).added == 0


def test_a_table_of_surveyed_points_needs_no_geometry(unlabelled, write):
    point = surveyed("v00")
    table = f"venue_id;Latitude;Longitude\nv00;{point.y};{point.x}\nv01;;\n".replace(".", ",")
    outcome = unlabelled.import_files("labels", write("survey.csv", table))[0]
    assert (outcome.added, outcome.rejected) == (1, {"no readable position": 1})
    assert revisions.current_labels(unlabelled.store).venue["v00"].contains(point)
    with pytest.raises(WorkbenchError, match="no column for lon"):
        unlabelled.import_files("labels", write("half.csv", "venue_id,lat\nv02,60.17"))


def test_a_shape_wins_over_the_position_beside_it(unlabelled):
    town.add(unlabelled, "labels", town.features({"v00": V00}).assign(lat=1.0, lon=2.0))
    assert overlap(revisions.current_labels(unlabelled.store).venue["v00"], V00.venue) > 0.999


def test_a_point_without_streets_waits_for_its_block(workspace):
    town.add(workspace, "labels", town.features({"v01": town.label_of("v01")}))
    assert revisions.labels_without_block(workspace.store).empty
    lone_shapes = town.features({"v00": Label(surveyed("v00")), "v02": Label(block=V00.block)})
    outcome = town.add(workspace, "labels", lone_shapes)
    waiting = revisions.labels_without_block(workspace.store)
    assert list(waiting) == list(revisions.current_labels(workspace.store))
    assert waiting[["block", "venue_source"]].T.to_dict("list") == {"v00": [None, "point"]}
    workspace.take_back(outcome.id)
    assert revisions.labels_without_block(workspace.store).empty


def test_ids_that_match_nothing_are_counted_if_there_is_something_to_match(unlabelled, workspace):
    labels = town.features({"v00": V00, "V01": V00, "0v2": V00})
    assert town.add(workspace, "labels", labels).notes == []
    for file in (labels, labels[2:]):  # the first import must not make the ids known
        (note,) = town.add(unlabelled, "labels", file).notes
        assert note.startswith("2 of the labels' ids match no venue and no check-in, such as '0v2'")


def test_bad_labels_are_left_out_whole_and_the_rest_go_in(unlabelled):
    bow_tie = town.degrees(shapely.Polygon([(60, 10), (90, 40), (90, 10), (60, 40)]))
    far = Label(town.box(9010, 10, 9040, 40), town.box(9000, 0, 9100, 100))
    labels = {
        "v00": V00,
        "v01": Label(bow_tie, V00.block),
        "v02": far,
        "v03": Label(shapely.LineString([(24, 60), (25, 60)])),
    }
    outcome = town.add(unlabelled, "labels", town.features(labels))
    assert set(unlabelled.labels().venue_id) == {"v00"}
    reasons = " ".join(outcome.rejected)
    assert all(
        words in reasons for words in ("crosses itself", "over 2 km", "not a point or polygon")
    )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda layer: layer.to_crs(3067).set_crs(4326, allow_override=True), "projected metres"),
        (
            lambda layer: layer.set_geometry(layer.geometry.transform(lambda p: p[:, ::-1])),
            "swapped",
        ),
    ],
)
def test_shapes_that_are_not_in_longitude_and_latitude_are_refused(unlabelled, change, cause):
    with pytest.raises(WorkbenchError, match=cause):
        town.add(unlabelled, "labels", change(town.labels()))


@pytest.mark.parametrize("turn", [360, -360])
def test_shapes_from_past_the_antimeridian(unlabelled, turn):
    layer = town.labels(["v00"])
    town.add(unlabelled, "labels", layer.set_geometry(layer.translate(turn)))
    assert unlabelled.labels().total_bounds == pytest.approx(layer.total_bounds)


def test_a_shape_with_a_vertex_that_is_no_number_is_left_out(workspace, write):
    rows = 'WKT\n"LINESTRING (24 60, NaN 61)"\n"LINESTRING (24 60, 25 61)"'
    (outcome,) = workspace.import_files("streets", write("streets.csv", rows))
    assert (outcome.added, outcome.rejected) == (1, {"no readable shape": 1})


def test_a_shape_with_too_many_vertices_is_refused(workspace):
    circle = town.degrees(shapely.Point(50, 50).buffer(20, quad_segs=13_000))
    with pytest.raises(WorkbenchError, match="over 50,000 vertices"):
        town.add(workspace, "labels", town.features({"a": Label(circle)}))


@pytest.mark.parametrize("name", ["out.geojson", "out.gpkg", "out.parquet", "out.csv"])
def test_an_export_imports_back_unchanged(labelled, tmp_path, name):
    holed = V00.venue.difference(town.box(20, 20, 25, 25)).union(town.box(50, 50, 55, 55))
    LabelingSession(labelled).save(Draft("v00", Label(holed, V00.block, "drawn", "adopted")))
    odd_ids = dict.fromkeys(["007", "7", "NA", "9007199254740993", "2025-01-01"], V00)
    town.add(labelled, "labels", town.features(odd_ids), targeted=True)
    labelled.export_labels(tmp_path / name)

    other = Workspace(tmp_path / "other")
    other.import_files("labels", tmp_path / name)
    ours, theirs = labelled.labels(), other.labels()
    assert theirs.normalize().geom_equals_exact(ours.normalize(), 1e-12).all()
    assert_geodataframe_equal(theirs.set_geometry(ours.geometry), ours)
    assert labelled.import_files("labels", tmp_path / name)[0].added == 0


def test_an_export_does_not_depend_on_the_order_of_the_work(unlabelled, tmp_path):
    for venue_id in ("v05", "v01", "v03"):
        town.add(unlabelled, "labels", town.labels([venue_id]))
    unlabelled.export_labels(tmp_path / "l.geojson")
    lines = [
        line for line in (tmp_path / "l.geojson").read_text().splitlines() if "venue_id" in line
    ]
    assert [line.split('"venue_id": "')[1][:3] for line in lines] == [
        "v01",
        "v01",
        "v03",
        "v03",
        "v05",
        "v05",
    ]


def test_importing_an_old_file_again_does_not_undo_an_edit(labelled):
    edited = Label(town.box(10, 10, 20, 20), V00.block)
    LabelingSession(labelled).save(Draft("v00", edited))
    assert town.add(labelled, "labels", town.labels(town.IDS[:-2])).added == 0
    assert LabelingSession(labelled).label_state("v00").current.label == edited


def test_taking_labels_back_brings_back_what_they_replaced(labelled):
    original = labelled.labels()
    wrong = town.features({"v00": Label(town.box(50, 50, 60, 60), V00.block), "new": V00})
    labelled.take_back(town.add(labelled, "labels", wrong).id)
    assert_geodataframe_equal(labelled.labels(), original)
    assert "new" not in labelled.venues().index
