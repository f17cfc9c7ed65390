"""Which pin ships. In the catalogue u00's pin is right, u01's is 100 m off, and u03's 400 m."""

import pandas as pd
import pytest
import shapely

from tests import town
from tests.catalogue import centre, distance_m, pin_at, pins, visits
from workbench import WorkbenchError
from workbench.labeling.drafts import Draft
from workbench.labeling.label import Label
from workbench.labeling.revisions import current_labels
from workbench.labeling.session import LabelingSession
from workbench.review.moves import MoveFilter


def draw(workspace, venue_id, x, y):
    """Label a venue as a 10 m square around a spot."""
    west, south = x // 100 * 100, y // 100 * 100
    block = town.box(west, south, west + 100, south + 100)
    LabelingSession(workspace).save(
        Draft(venue_id, Label(town.box(x - 5, y - 5, x + 5, y + 5), block))
    )


def shift(workspace, venue_id, east_m):
    """Add check-ins without times, which move the median but are no relocation."""
    more = visits(venue_id, centre(venue_id, east_m), count=90, day=40)
    town.add(workspace, "checkins", more.drop(columns="time"))


def test_a_corrected_pin_is_where_apply_starts_until_it_is_taken_back(catalogue):
    first, corrected = pins(catalogue), pin_at("u03", *centre("u03") + 1)
    outcome = town.add(catalogue, "venues", corrected)
    pin = pins(catalogue).loc["u03"]
    assert pin[["lat", "before_lat", "moved_m"]].tolist() == [corrected.lat[0]] * 2 + [0]
    catalogue.take_back(outcome.id)
    pd.testing.assert_frame_equal(pins(catalogue), first)


def test_a_released_pin_of_an_import_that_is_taken_back_does_not_ship_again(catalogue):
    wrong = town.add(catalogue, "venues", pin_at("u00", 900, 900))
    catalogue.release()
    catalogue.take_back(wrong.id)
    assert distance_m(pins(catalogue, only="changed").loc["u00"], centre("u00")) < 5


def test_a_labelled_venue_never_ships_an_inaccurate_pin(demo, tmp_path):
    drawn = demo.labels().sort_values("venue_id")[:12]  # six venues turn out to be 300 m north
    town.add(demo, "labels", drawn.set_geometry(drawn.translate(yoff=0.0027)))
    shipped, labels = pins(demo), current_labels(demo.store)
    points = shapely.points(shipped.loc[labels.index, ["lon", "lat"]])
    assert shapely.covers(labels.block.to_numpy(), points).all()
    from_label = (shipped.origin[labels.index] == "label").to_numpy()
    assert from_label.sum() > 5
    assert shapely.covers(labels.venue.to_numpy(), points)[from_label].all()


def test_long_moves_are_held_unless_a_label_or_a_reviewer_vouches_for_them(catalogue):
    shipped = pins(catalogue)
    assert shipped.held_because.dropna().to_dict() == {
        f"u{n:02}": "long move" for n in range(3, 32, 4)
    }
    assert shipped.moved_m[["u01", "u03", "v03"]].tolist() == pytest.approx([100, 0, 400], abs=4)
    assert catalogue.report().held == 8

    review = catalogue.review()
    assert review.accept_all(MoveFilter(least_moved_m=300)) == 8  # the labelled ones
    review.accept("u03", "Checked")
    shift(catalogue, "u03", 9)
    assert pins(catalogue).moved_m["u03"] == pytest.approx(400, abs=4)
    assert catalogue.review().accept_all(MoveFilter("held")) == 7


def test_a_rejection_holds_when_the_pin_shifts_and_a_different_move_is_held(catalogue):
    catalogue.review().reject(["u01", "u02"], "That is the car park")
    shift(catalogue, "u01", 12)
    shift(catalogue, "u02", 60)
    catalogue.train()
    columns = ["moved_m", "reason", "comment"]
    shipped = pins(catalogue)
    assert shipped.loc["u01", columns].tolist() == [
        0,
        "rejected by a reviewer",
        "That is the car park",
    ]
    assert shipped.loc["u02", columns].tolist() == [0, "held for review", "That is the car park"]

    catalogue.review().accept("u02")
    assert pins(catalogue).lon["u02"] == shipped.proposed_lon["u02"]


def test_a_move_under_5_m_ships_only_if_it_crosses_a_street(catalogue):
    for venue_id, x in (("across", 98), ("along", 104)):
        town.add(catalogue, "checkins", visits(venue_id, (x, 50), count=2000))
    town.add(catalogue, "venues", pd.concat([pin_at("across", 98, 150), pin_at("along", 104, 150)]))
    catalogue.release()
    review = catalogue.review()
    for venue_id, x in (("across", 101), ("along", 107)):
        review.place(venue_id, *town.at(x, 50)[::-1])
    catalogue.release()
    review.undo(), review.undo()
    assert pins(catalogue, only="changed").index.tolist() == ["across"]


@pytest.mark.parametrize("retract", ["return", "withdraw"])
def test_a_move_that_a_label_stopped_is_held_when_the_label_goes(catalogue, retract):
    review = catalogue.review()
    review.accept("u01")
    draw(catalogue, "u01", *centre("u01") - [0, 100])
    assert pins(catalogue).loc["u01", ["moved_m", "reason"]].tolist() == [0, "worse by its label"]
    with pytest.raises(WorkbenchError, match="cannot ship"):
        review.accept("u01")

    review.return_label("u01") if retract == "return" else LabelingSession(catalogue).withdraw(
        "u01"
    )
    assert pins(catalogue).loc["u01", ["moved_m", "held_because"]].tolist() == [0, "label returned"]
    assert pins(catalogue, only="accepted").empty
    review.accept("u01")
    assert pins(catalogue).moved_m["u01"] > 90


@pytest.mark.parametrize(
    ("column", "closed", "reopened"),
    [
        ("operating_status", "permanently_closed", "open"),
        ("date_closed", "2025-06-01", None),
        ("Status", "Closed", "not closed"),
    ],
)
def test_a_venue_that_its_file_calls_closed_is_not_moved(catalogue, column, closed, reopened):
    town.add(catalogue, "venues", pd.DataFrame({"venue_id": ["u01", "v01"], column: closed}))
    shipped = pins(catalogue).query("closed")
    assert shipped.reason.to_dict() == {"u01": "closed", "v01": "closed"}
    assert shipped.moved_m.tolist() == [0, 0]

    town.add(catalogue, "venues", catalogue.apply())
    town.add(catalogue, "venues", pd.DataFrame({"venue_id": ["u01"], column: [reopened]}))
    assert pins(catalogue).query("closed").index.tolist() == ["v01"]


def test_a_venue_that_an_annotator_calls_closed_is_not_moved_until_it_is_labelled(catalogue):
    LabelingSession(catalogue).skip(Draft("u01"), "closed")
    assert pins(catalogue).loc["u01", ["closed", "moved_m"]].tolist() == [True, 0]
    draw(catalogue, "u01", *centre("u01"))
    assert pins(catalogue).moved_m["u01"] > 90


@pytest.mark.parametrize("venue_id", ["u00", "v00"])
def test_a_relocated_venue_is_held_at_its_new_site_and_stays_there(catalogue, venue_id):
    town.add(catalogue, "checkins", visits(venue_id, (150, 150), count=12, day=90))
    pin = pins(catalogue).loc[venue_id]
    assert pin[["moved_m", "held_because"]].tolist() == [0, "relocated"]
    assert pd.isna(pin.confidence)
    proposed = pd.Series({"lat": pin.proposed_lat, "lon": pin.proposed_lon})
    assert distance_m(proposed, (150, 150)) < 5

    catalogue.review().accept(venue_id)
    catalogue.release()
    town.add(catalogue, "checkins", visits(venue_id, (150, 150), count=400, day=120))
    assert distance_m(pins(catalogue).loc[venue_id], (150, 150)) < 5


def test_likely_duplicates_are_flagged_until_a_reviewer_decides(catalogue):
    names = {"u01": "Café Aalto", "v01": "AALTO CAFE", "u02": "Gate 11", "v02": "Gate 12"}
    names |= {"u04": "The Corner", "v04": "Corner Coffee", "u05": "Café Aalto"}
    town.add(catalogue, "venues", pd.DataFrame({"venue_id": list(names), "name": names.values()}))
    assert sorted(catalogue.duplicates().venue_id) == ["u01", "u04"]

    review = catalogue.review()
    review.mark_duplicate("u01", of="v01")
    review.mark_distinct("v04", "u04")
    assert catalogue.duplicates().empty
    assert pins(catalogue).loc["u01", ["duplicate_of", "moved_m"]].tolist() == ["v01", 0]
    with pytest.raises(WorkbenchError, match="duplicate of itself"):
        review.mark_duplicate("v01", of="u01")
    review.undo(), review.undo()
    assert len(catalogue.duplicates()) == 2
