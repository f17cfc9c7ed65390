import re

import geopandas as gpd
import pandas as pd
import pytest

from tests import town
from workbench import WorkbenchError
from workbench.data.export import write_table
from workbench.desk import Desk
from workbench.pins.applying import stored_pins
from workbench.review.case import Case
from workbench.review.moves import Filter, Moves
from workbench.reviewer import Reviewer
from workbench.truth.label import Label


@pytest.fixture
def reviewer(trained):
    trained.apply()
    return Reviewer(trained)


def pins(workspace, **options):
    return workspace.apply(**options).set_index("venue_id")


def moves_of(workspace):
    run = workspace.run_in_use()
    return Moves(workspace.store, run, stored_pins(workspace.store, run, "shipped"))


def test_decisions_are_honoured_undone_in_turn_and_change_no_figure(trained, reviewer):
    proposed, report = pins(trained), trained.report()
    lon, lat = town.at(15, 115)
    reviewer.accept("v00")
    reviewer.reject("v01", "Looks wrong")
    reviewer.place("v08", lat, lon)

    decided = pins(trained)
    assert decided.loc["v01", ["lat", "moved_m", "reason"]].tolist() == [
        proposed.before_lat["v01"],
        0,
        "rejected by a reviewer",
    ]
    assert decided.loc["v08", ["lat", "lon"]].tolist() == pytest.approx([lat, lon], abs=1e-7)
    assert list(pins(trained, only="accepted").index) == ["v00", "v08"]
    assert set(proposed.index) - set(pins(trained, only="changed").index) == {"v01"}
    assert trained.train(folds=3).methods == report.methods

    assert [reviewer.undo() for _ in range(3)] == [["v08"], ["v01"], ["v00"]]
    pd.testing.assert_frame_equal(pins(trained), proposed)


def test_a_decision_carries_over_to_the_same_pin_and_a_placed_pin_to_any(trained, reviewer):
    reviewer.reject("v29")
    reviewer.reject("v30")
    reviewer.place("v31", *town.at(365, 315)[::-1])
    more = town.checkins(seed=1).query("venue_id >= 'v30'")
    town.add(trained, "checkins", pd.concat([more.assign(lat=more.lat + 0.00015)] * 3))
    trained.train(folds=3)
    assert pins(trained).decision.dropna().to_dict() == {"v29": "rejected", "v31": "placed"}


def test_a_move_that_its_label_calls_worse_never_ships_even_if_accepted(trained, reviewer):
    reviewer.accept("v31")
    before = pins(trained).loc["v31"]
    around_before = gpd.points_from_xy([before.before_lon], [before.before_lat])[0]
    moves = moves_of(trained)
    assert moves.table("shipping").verdict["v31"] == "no label"
    town.add(
        trained,
        "labels",
        town.features({"v31": Label(around_before.buffer(1e-4), around_before.buffer(3e-4))}),
    )

    assert pins(trained).loc["v31", ["moved_m", "reason"]].tolist() == [0, "worse by its label"]
    assert pins(trained, only="accepted").empty
    assert Filter().first(moves.table("shipping"), 1)[0].index.tolist() == ["v31"]
    with pytest.raises(WorkbenchError, match="cannot ship"):
        reviewer.place("v31", *town.at(0, 0)[::-1])

    reviewer.return_label("v31")
    assert pins(trained).moved_m["v31"] > 0
    assert Desk(trained).next_venue() == "v31"
    reviewer.undo()
    assert pins(trained).loc["v31", ["moved_m", "decision"]].tolist() == [0, "accepted"]


def test_bulk_accept_takes_the_filters_undecided_moves_and_is_one_undo(trained, reviewer):
    reviewer.reject("v00")
    assert reviewer.accept_all(Filter(category=("cafe",))) == 15
    assert pins(trained).decision.value_counts().to_dict() == {"accepted": 15, "rejected": 1}
    assert len(reviewer.undo()) == 15
    assert reviewer.accept_all(Filter(least_moved_m=10_000)) == 0


def test_the_evaluation_lists_broken_pins_first_and_names_each_failure(demo):
    table = moves_of(demo).table("evaluation")
    first, total = Filter().first(table, table.broken.sum())
    assert (total, first.broken.all()) == (418, True)
    assert table.cause.isna().equals(table.accurate)
    longest, _ = Filter(verdict=("better",), confidence=(0.9, 1), order="longest move").first(
        table, 3
    )
    assert (
        longest.moved_m.tolist()
        == sorted(table.query("better and confidence >= 0.9").moved_m)[:-4:-1]
    )


@pytest.mark.parametrize("view", ["shipping", "evaluation"])
def test_a_case_shows_the_sweeps_own_cells_and_clusters(trained, reviewer, view):
    case = Case.of(moves_of(trained), view, "v05")
    sweep = trained.sweep().query("venue_id == 'v05'")
    assert case.cells().accurate.tolist() == sweep.accurate.tolist()
    assert [(case.clusters(cell) == 1).sum() for cell in range(100)] == sweep.cluster_size.tolist()
    assert sweep.accurate.iloc[case.forest_cell()]
    assert re.fullmatch(
        r"Was \d+ m away and across the street; now inside the venue\.", case.sentence()
    )


def test_text_stays_text_and_ids_and_signs_stay_as_they_are(trained, write, tmp_path):
    rows = "id,name,category,lat,lon\n-Ab3,=HYPERLINK(1),@x,-33.5,-70.25\n007,+1 more,<b>,1,2\n"
    trained.import_files("venues", write("v.csv", rows))
    write_table(trained.apply(), tmp_path / "pins.csv")
    written = pd.read_csv(tmp_path / "pins.csv", dtype=str).set_index("venue_id")[
        ["name", "category", "lat"]
    ]
    assert written.loc["-Ab3"].tolist() == ["'=HYPERLINK(1)", "'@x", "-33.5"]
    assert written.loc["007"].tolist() == ["'+1 more", "<b>", "1.0"]


def test_the_html_report_stands_alone_and_holds_nothing_personal(labelled, tmp_path):
    hostile = "<script>alert(1)</script>{{ 7*7 }}"
    town.add(
        labelled, "venues", town.venues().assign(name=hostile, category=[hostile, "shop"] * 16)
    )
    labelled.train(folds=3)
    labelled.export_report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "&lt;script&gt;alert(1)&lt;/script&gt;{{ 7*7 }}" in page
    assert not re.search(r"<script|src=|href=|url\(|person-|60\.17\d\d", page)
    assert page.count('class="map"') == 6
    assert f"{labelled.report().methods['shipped'].intervals['accuracy'][0]:.1%}" in page
