import re

import geopandas as gpd
import pandas as pd
import pytest

from tests import town
from tests.catalogue import centre, moves_of, pins, visits
from workbench import WorkbenchError
from workbench.files.writing import write_table
from workbench.labeling.label import Label
from workbench.labeling.session import LabelingSession
from workbench.review.case import Case
from workbench.review.moves import MoveFilter


def test_decisions_are_honoured_undone_in_turn_and_change_no_figure(catalogue):
    proposed, report, review = pins(catalogue), catalogue.report(), catalogue.review()
    lon, lat = town.at(15, 115)
    review.accept("u01")
    review.reject("u02", "Looks wrong")
    review.place("v08", lat, lon)

    decided = pins(catalogue)
    assert decided.loc["u02", ["lat", "moved_m", "reason"]].tolist() == [
        proposed.before_lat["u02"],
        0,
        "rejected by a reviewer",
    ]
    assert decided.loc["v08", ["lat", "lon"]].tolist() == pytest.approx([lat, lon], abs=1e-7)
    assert list(pins(catalogue, only="accepted").index) == ["u01", "v08"]
    changed = pins(catalogue, only="changed").index
    assert list(proposed.index[proposed.moved_m > 0].difference(changed)) == ["u02"]
    assert catalogue.train().methods == report.methods

    assert [review.undo() for _ in range(3)] == [["v08"], ["u02"], ["u01"]]
    pd.testing.assert_frame_equal(pins(catalogue, run=1), proposed)


def test_an_acceptance_carries_over_to_the_same_pin_and_a_placed_pin_to_any(catalogue):
    review = catalogue.review()
    review.accept(["u01", "u02"])
    review.place("u05", *town.at(365, 315)[::-1])
    more = pd.concat(visits(v, centre(v, 15), count=90, day=9) for v in ("u02", "u05"))
    town.add(catalogue, "checkins", more)
    assert pins(catalogue).decision.dropna().to_dict() == {"u01": "accepted", "u05": "placed"}


def test_a_move_that_its_label_calls_worse_never_ships_even_if_accepted(catalogue):
    review, moves = catalogue.review(), moves_of(catalogue)
    review.accept("u01")
    before = pins(catalogue).loc["u01"]
    around_before = gpd.points_from_xy([before.before_lon], [before.before_lat])[0]
    assert moves.table("shipping").verdict["u01"] == "no label"
    town.add(
        catalogue,
        "labels",
        town.features({"u01": Label(around_before.buffer(1e-4), around_before.buffer(3e-4))}),
    )

    assert pins(catalogue).loc["u01", ["moved_m", "reason"]].tolist() == [0, "worse by its label"]
    assert pins(catalogue, only="accepted").empty
    stopped = MoveFilter("all", verdict=("worse",)).first(moves.table("shipping"), 9)[0]
    assert stopped.index.tolist() == ["u01"]
    with pytest.raises(WorkbenchError, match="cannot ship"):
        review.place("u01", *town.at(0, 0)[::-1])

    review.return_label("u01")
    assert LabelingSession(catalogue).next_venue() == "u01"
    review.undo()
    assert pins(catalogue).loc["u01", ["moved_m", "decision"]].tolist() == [0, "accepted"]


def test_bulk_accept_takes_the_filters_undecided_moves_and_is_one_undo(catalogue):
    review = catalogue.review()
    review.reject("u01")
    assert review.accept_all(MoveFilter(verdict=("no label",))) == 15
    assert pins(catalogue).decision.value_counts().to_dict() == {"accepted": 15, "rejected": 1}
    assert len(review.undo()) == 15
    assert review.accept_all(MoveFilter(least_moved_m=10_000)) == 0


def test_the_evaluation_lists_broken_pins_first_and_names_each_failure(demo):
    table = moves_of(demo).table("evaluation")
    first, total = MoveFilter().first(table, table.broken.sum())
    assert (total, first.broken.all()) == (418, True)
    assert table.cause.isna().equals(table.accurate)
    longest, _ = MoveFilter(verdict=("better",), confidence=(0.9, 1), order="longest move").first(
        table, 3
    )
    assert (
        longest.moved_m.tolist()
        == sorted(table.query("better and confidence >= 0.9").moved_m)[:-4:-1]
    )


@pytest.mark.parametrize("view", ["shipping", "evaluation"])
def test_a_case_shows_the_sweeps_own_cells_and_clusters(trained, view):
    case = Case.of(moves_of(trained), view, "v05")
    sweep = trained.sweep().query("venue_id == 'v05'")
    assert case.cells().accurate.tolist() == sweep.accurate.tolist()
    assert [(case.clusters(cell) == 1).sum() for cell in range(100)] == sweep.cluster_size.tolist()
    assert sweep.accurate.iloc[case.forest_cell()]
    was = "Had no pin" if view == "shipping" else r"Was \d+ m away and across the street"
    assert re.fullmatch(rf"{was}; now inside the venue\.", case.sentence())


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


def test_named_venues_are_listed_whether_or_not_their_pins_change(catalogue):
    table = moves_of(catalogue).table("shipping")
    assert table.changes[["u00", "u01"]].tolist() == [False, True]
    listed, total = MoveFilter(venues=("u00", "u01", "gone")).first(table, 9)
    assert (sorted(listed.index), total) == (["u00", "u01"], 2)
