"""What Review lists, in what order and for whom, and how it explains a pin."""

import pandas as pd
import pytest
import shapely
from scipy.stats import binomtest

from tests import town
from tests.catalogue import centre, distance_m, moves_of, pin_at, pins, visits
from workbench.evaluation.explanations import causes
from workbench.review.case import Case
from workbench.review.moves import MoveFilter
from workbench.review.sampling import SampleCheck
from workbench.review.worklist import Claims, Worklist


def listed(moves, **wanted):
    return list(MoveFilter(**wanted).first(moves.table("shipping"), 100)[0].index)


def test_the_list_shows_what_ships_and_puts_the_likeliest_harm_first(catalogue):
    moves, review = moves_of(catalogue), catalogue.review()
    review.reject(["u01", "v01"])
    review.place("u02", *town.at(*centre("u02", 30))[::-1])
    for _ in ("before a release", "and after it"):
        table, shipped = moves.table("shipping"), pins(catalogue)
        decided, columns = ["u01", "v01", "u02"], ["lat", "lon", "moved_m"]
        assert table.loc[decided, columns].equals(shipped.loc[decided, columns])
        assert (table.moved_m["u01"], table.origin["v01"]) == (0, "label")
        order = table.loc[listed(moves, show="all")]
        is_open = (order.decision == "undecided") & (order.changes | order.held_because.notna())
        assert is_open.is_monotonic_decreasing
        assert (order.verdict[is_open] == "no label").is_monotonic_decreasing
        catalogue.release()


def test_search_and_the_kinds_of_venue_find_pins_that_do_not_change(catalogue):
    town.add(catalogue, "checkins", visits("u08", centre("u08", 200), day=60))
    town.add(catalogue, "venues", pd.DataFrame({"venue_id": ["u04"], "closed": True}))
    catalogue.review().mark_duplicate("u00", "v00")
    moves = moves_of(catalogue)
    assert listed(moves, search="PLACE U00") == listed(moves, search="u00") == ["u00"]
    assert listed(moves, search="(.*") == []
    kinds = {kind: listed(moves, show=kind) for kind in ("relocated", "closed", "duplicate")}
    assert kinds == {"relocated": ["u08"], "closed": ["u04"], "duplicate": ["u00"]}

    case = Case.of(moves, "shipping", "u08")
    assert distance_m(case.move, centre("u08", 200)) < 10
    assert case.reasoning.likeliest_area(0.8).covers(shapely.Point(case.move.lon, case.move.lat))


def test_reviewers_who_start_together_get_different_venues(catalogue):
    claims, ids, me = Claims(), ["u01", "u02", "u03", "u05"], catalogue.person.name
    mine, theirs = (Worklist(catalogue.store, name, ids, claims) for name in (me, "other"))
    assert (mine.step(None), theirs.step(None), mine.step("u01")) == ("u01", "u02", "u03")
    catalogue.review().accept("u03")
    assert (mine.step("u03"), theirs.step("u02")) == ("u05", None)
    assert mine.step("u05", forward=False) == "u03"


def test_a_sample_stays_the_same_and_counts_only_what_was_checked_in_its_order(catalogue):
    moves, review = moves_of(catalogue), catalogue.review()
    sample = listed(moves, show="sample")
    assert sorted(sample) == list(pins(catalogue, only="changed").index) != sample
    review.accept_all(MoveFilter("held"))
    review.accept_all(MoveFilter())
    assert SampleCheck.of(catalogue.store, moves.table("shipping")).checked == 0

    for venue_id in sample[:2]:
        review.accept(venue_id)
    for venue_id in (sample[2], sample[-1]):
        review.reject(venue_id)
    assert listed(moves, show="sample") == sample
    assert SampleCheck.of(catalogue.store, moves.table("shipping")) == SampleCheck(40, 40, 3, 2)


@pytest.mark.parametrize("good", [0, 60, 93, 100])
def test_a_samples_interval_is_close_to_wilsons(good):
    wilson = binomtest(good, 100).proportion_ci(method="wilson")
    assert SampleCheck(5000, 100, 100, good).interval == pytest.approx(tuple(wilson), abs=0.003)


def test_the_built_in_model_explains_venues_with_any_evidence_and_points_to_no_home(workspace):
    home = centre("u20")
    at_home = [visits(v, home, users=["regular"] * 30) for v in ("alone", "pinned")]
    town.add(workspace, "checkins", pd.concat([visits("visited", centre("u01")), *at_home]))
    pinned = [pin_at("pinned", *centre("u02")), pin_at("unvisited", 100, 150)]
    town.add(workspace, "venues", pd.concat([*pinned, pd.DataFrame({"venue_id": ["bare"]})]))
    town.add(workspace, "streets", town.streets())
    moves = moves_of(workspace)
    why = {v: Case.of(moves, "shipping", v).reasoning for v in moves.table("shipping").index}

    assert why["visited"].block_chance > 0.9
    assert why["bare"].sentences == ["There is no usable evidence of where this venue is."]
    assert len(why["unvisited"].alternatives)  # its pin is in the street, between two blocks
    assert why["alone"].heat.empty
    assert why["alone"].alternatives.empty
    offered = pd.concat([why["pinned"].alternatives, why["pinned"].heat])
    assert all(distance_m(place, home) > 50 for _, place in offered[::20].iterrows())
    assert len(moves.ranker.explain(Case.of(moves, "shipping", "pinned").batch).runners_up)


def test_only_a_method_that_uses_the_grid_has_its_failures_blamed_on_it():
    scored = pd.DataFrame({"reason": ["no cluster", "proposed"], "within_radius": [False, True]})
    scored = scored.assign(accurate=False, same_block=False)
    labels = pd.DataFrame({"checkins": [50, 50], "has_accurate_cell": False})
    assert [causes(scored, labels, uses_grid=grid).tolist() for grid in (True, False)] == [
        ["no cluster", "no cell could have been right"],
        ["too far", "wrong side of the street"],
    ]


def test_a_place_that_is_off_the_screen_is_on_no_key(workspace):
    x, y = centre("u02")
    town.add(workspace, "venues", pin_at("shop", x, y))
    town.add(workspace, "pins", pin_at("shop", x + 50_000, y), source="stray")
    moves = moves_of(workspace)
    case = Case.of(moves, "shipping", "shop")
    runners_up = moves.ranker.explain(case.batch).runners_up
    assert any(distance_m(place, (x, y)) > 40_000 for _, place in runners_up.iterrows())
    assert case.reasoning.alternatives.empty
