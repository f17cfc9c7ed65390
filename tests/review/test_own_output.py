"""The workspace's own pins never pass for evidence, however they come back."""

import pandas as pd
import pytest

from tests import town
from tests.catalogue import centre, pin_at, pins, venues
from workbench.files.writing import write_table


def imported(workspace):
    return workspace.venues()[["lat", "lon"]]


@pytest.mark.parametrize("form", ["as written", "three columns, rounded", "another method"])
def test_output_that_comes_back_is_live_but_changes_no_figure(catalogue, tmp_path, form):
    report, before = catalogue.report(), imported(catalogue)
    output = catalogue.apply(method="dbscan" if form == "another method" else "shipped")
    if form == "three columns, rounded":
        output = output[["venue_id", "lat", "lon"]].round(5)
    write_table(output, tmp_path / "pins.csv")
    (outcome,) = catalogue.import_files("venues", tmp_path / "pins.csv")

    assert "own output" in str(outcome)
    pd.testing.assert_frame_equal(imported(catalogue), before)
    assert "confidence" not in catalogue.venues()
    assert catalogue.train().methods == report.methods
    assert catalogue.apply().before_lat.tolist() == output.lat.tolist()


def test_a_pin_corrected_inside_an_export_is_imported(catalogue):
    output = pins(catalogue)
    output.loc["u01", ["lat", "lon"]] = pin_at("u01", 900, 900)[["lat", "lon"]].iloc[0]
    town.add(catalogue, "venues", output.reset_index())
    changed = imported(catalogue).compare(
        venues().set_index("venue_id").sort_index()[["lat", "lon"]]
    )
    assert changed.index.tolist() == ["u01"]


def test_an_old_export_does_not_undo_a_correction_but_the_old_venue_file_does(catalogue):
    old_export, correction = catalogue.apply(), pin_at("u00", 500, 500)
    town.add(catalogue, "venues", correction)
    town.add(catalogue, "venues", old_export)
    assert imported(catalogue).lat["u00"] == correction.lat[0]
    town.add(catalogue, "venues", venues())
    assert imported(catalogue).lat["u00"] == pin_at("u00", *centre("u00")).lat[0]


def test_taking_back_an_import_does_not_promote_own_output(catalogue):
    before = imported(catalogue)
    town.add(catalogue, "venues", catalogue.apply())
    catalogue.take_back(town.add(catalogue, "venues", pin_at("u01", 500, 500)).id)
    pd.testing.assert_frame_equal(imported(catalogue), before)


def test_a_placed_pin_is_own_output_even_if_it_was_never_exported(catalogue):
    before, placed = imported(catalogue), pin_at("v01", *centre("v01") + 7)
    catalogue.review().place("v01", placed.lat[0], placed.lon[0])
    town.add(catalogue, "venues", placed)
    pd.testing.assert_frame_equal(imported(catalogue), before)


@pytest.mark.parametrize("file", ["all.csv", "delta.csv", "bare.csv"])
def test_evaluating_own_output_gives_the_held_out_figures(demo, tmp_path, file):
    demo.release(tmp_path / "all.csv", delta=tmp_path / "delta.csv")
    demo.released_pins(1)[["venue_id", "lat", "lon"]].round(6).to_csv(tmp_path / "bare.csv")
    scored = demo.evaluate(tmp_path / file)
    assert scored.methods["pins"] == demo.report().methods["shipped"]
    assert "held-out pins (shipped) of run 1" in scored.notes[-1]


def test_a_stranger_that_lands_on_a_few_of_our_pins_is_scored_as_it_is(catalogue, tmp_path):
    ours = catalogue.apply()[["venue_id", "lat", "lon"]].query("venue_id >= 'v'")
    ours.assign(lat=ours.lat + 0.01 * (ours.venue_id > "v03")).to_csv(tmp_path / "theirs.csv")
    scored = catalogue.evaluate(tmp_path / "theirs.csv")
    assert (scored.methods["pins"].accuracy, scored.notes) == (4 / 32, [])
