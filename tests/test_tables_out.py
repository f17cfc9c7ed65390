"""What a program gets from a workspace or a model, and what happens when it hands that back."""

import pickle
import re

import geopandas as gpd
import pandas as pd
import pyarrow as pa
import pytest
from typer.testing import CliRunner

from tests import town
from workbench import PinModel, WorkbenchError, Workspace
from workbench.cli import app

HOSTILE = "<img src=x onerror=alert(1)>"


def test_pins_have_points_and_their_files_do_not(catalogue, tmp_path):
    catalogue.import_table("venues", pd.DataFrame({"venue_id": ["without a pin"]}))
    plain = catalogue.apply(geometry=False)
    catalogue.release()
    for table in (catalogue.apply(), catalogue.audit(), catalogue.released_pins(1)):
        assert (table.crs, table.columns[-1]) == ("EPSG:4326", "geometry")
        assert table.geometry.isna().tolist() == table.lat.isna().tolist() != [False] * len(table)
        assert table.geometry.x.dropna().tolist() == table.lon.dropna().tolist()
    assert type(plain) is pd.DataFrame
    assert list(catalogue.released_pins(1)) == [*plain, "geometry"]
    line = ["apply", "--output", tmp_path / "pins.csv", "--workspace", catalogue.path]
    CliRunner().invoke(app, list(map(str, line)), catch_exceptions=False)
    assert list(pd.read_csv(tmp_path / "pins.csv")) == list(plain)


def test_pins_that_come_back_are_known_and_their_edits_count(catalogue, tmp_path):
    pins, imported = catalogue.apply(), catalogue.venues()
    pins.to_parquet(tmp_path / "pins.parquet")
    report = catalogue.evaluate(pins.to_crs(3067), tmp_path / "pins.parquet")
    assert report.methods["table 1"] == report.methods["pins"]
    assert sum("this workspace's own output" in note for note in report.notes) == 2

    first, second = pins.index[pins.before_lat.notna()][:2]
    pins.loc[first, "lat"] += 0.01
    pins.loc[[second], "geometry"] = pins.geometry[[second]].translate(0, 0.02)
    pins.to_csv(tmp_path / "pins.csv", index=False)
    catalogue.import_files("venues", tmp_path / "pins.csv")
    now = catalogue.venues()
    edited = pins.venue_id[[first, second]]
    assert now.lat[edited].tolist() == pytest.approx(pins.lat[[first, second]] + [0, 0.02])
    pd.testing.assert_frame_equal(now.drop(edited), imported.drop(edited))


def test_results_show_as_tables_and_give_flat_figures(trained):
    pins = town.checkins().drop_duplicates("venue_id")
    scored = trained.evaluate({HOSTILE: pins, "2 gis": pa.table(pins), "2-gis": pins[:9]})
    report = trained.report()
    for shown in (report, scored, scored.comparisons[0], trained, PinModel()):
        assert len(repr(shown)) < 250
        assert "<table>" in shown._repr_html_()
        assert "<img" not in shown._repr_html_()
    assert "&lt;img" in scored._repr_html_()
    assert "no workspace" in Workspace(trained.path / "missing")._repr_html_()

    figures = report.metrics() | scored.metrics()
    assert all(re.fullmatch(r"[_a-zA-Z]\w{0,249}", name, re.ASCII) for name in figures)
    assert {type(value) for value in figures.values()} == {float}
    assert figures["forest_cells_worse"] == report.methods["forest-cells"].worse
    assert figures["shipped_accuracy_low"] == report.methods["shipped"].intervals["accuracy"][0]
    assert (figures["_2_gis_venues"], figures["_2_gis_2_venues"]) == (30, 9)
    assert figures["_2_gis_vs_before_difference"] == scored.comparisons[1].difference


def test_the_built_in_model_predicts_what_apply_gives(unlabelled, caplog):
    checkins = town.checkins()
    checkins.loc[len(checkins)] = checkins.loc[0].mask(checkins.columns == "venue_id")
    points = gpd.GeoDataFrame(
        checkins.drop(columns=["lat", "lon"]).rename(columns={"venue_id": "shop"}),
        geometry=gpd.points_from_xy(checkins.lon, checkins.lat, crs=4326),
    )
    untouched, model = points.copy(), pickle.loads(pickle.dumps(PinModel()))
    with pytest.raises(WorkbenchError, match=r"read_options=\{'checkins': \{'columns'"):
        model.predict(checkins=points)
    predicted = model.predict(
        pa.table(town.venues().rename(columns={"venue_id": "Place ID"})),
        points,
        streets=town.streets(),
        buildings=town.buildings(),
        read_options={"checkins": {"columns": {"venue_id": "shop"}}},
    )
    pd.testing.assert_frame_equal(predicted, unlabelled.apply())
    pd.testing.assert_frame_equal(points, untouched)
    assert "checkins: 1 rows were left out (no venue_id)" in caplog.text


def test_predict_takes_providers_pins_and_passes_over_empty_tables(workspace, caplog):
    checkins = town.checkins()
    provider = checkins.drop_duplicates("venue_id")
    workspace.import_table("checkins", checkins)
    workspace.import_table("pins", provider, source="geocoder")
    predicted = PinModel().predict(
        town.venues()[:0], checkins, provider_pins={"geocoder": provider}, addresses=iter([])
    )
    pd.testing.assert_frame_equal(predicted, workspace.apply())
    assert "addresses: it has no rows" in caplog.text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"venues": pd.DataFrame()}, "some rows of venues"),
        ({"venues": "venues.csv"}, "takes tables, not paths"),
        ({"venues": town.venues(), "read_options": {"venues": {"tz": "UTC"}}}, "'tz' is no read"),
    ],
)
def test_predict_explains_what_it_cannot_use(arguments, message):
    with pytest.raises(WorkbenchError, match=message):
        PinModel().predict(**arguments)


def test_a_model_file_is_loaded_and_not_passed():
    with pytest.raises(WorkbenchError, match=r"PinModel\.load"):
        PinModel("model.json")
