"""A reviewer decides what they saw, or nothing. Undo and redo take exactly one step."""

import pytest

from tests import town
from tests.catalogue import centre, moves_of, pin_at, pins, visits
from workbench import WorkbenchError, Workspace
from workbench.labeling.drafts import Draft
from workbench.labeling.label import Label
from workbench.labeling.session import LabelingSession
from workbench.people import Person, Role
from workbench.review import decisions, shipping
from workbench.review.case import Case
from workbench.review.moves import MoveFilter
from workbench.review.seen import ChangedError, Seen
from workbench.review.session import ReviewSession, open_moves

SPOT = town.at(*centre("u01", 6))[::-1]


def as_person(workspace, name, role=Role.REVIEWER):
    return Workspace(workspace.path, person=Person(name, role))


def shown(workspace, venue_id, view="shipping"):
    return Case.of(moves_of(workspace), view, venue_id).seen


def test_nothing_is_decided_once_another_model_is_in_use(catalogue):
    review, seen = catalogue.review(), shown(catalogue, "v01")
    catalogue.promote(catalogue.train().run)
    for session in (review, catalogue.review()):
        for decide in (session.accept, session.reject, session.return_label):
            with pytest.raises(ChangedError, match="now come from run 2"):
                decide("v01", seen=seen)
    assert pins(catalogue).decision.count() == 0
    catalogue.review().accept("v01", seen=shown(catalogue, "v01"))
    assert pins(catalogue).decision["v01"] == "accepted"


def test_a_pin_that_new_data_has_moved_is_not_decided_unseen(catalogue):
    seen = {venue_id: shown(catalogue, venue_id) for venue_id in ("u01", "u02", "u05")}
    town.add(catalogue, "checkins", visits("u01", centre("u01", 15), count=90, day=9))
    town.add(catalogue, "venues", pin_at("u02", *centre("u02", 40)))
    review = catalogue.review()
    for venue_id in ("u01", "u02"):
        with pytest.raises(ChangedError, match="changed this venue's pin"):
            review.reject(venue_id, seen=seen[venue_id])
    review.reject("u05", seen=seen["u05"])


def test_an_older_screen_cannot_discard_a_placed_pin_and_a_resent_key_counts_once(catalogue):
    seen, review = shown(catalogue, "u01"), catalogue.review()
    first = as_person(catalogue, "first").review()
    for _ in range(2):
        first.place("u01", *SPOT, request="one click", seen=seen)
    with pytest.raises(ChangedError, match="first has placed this pin"):
        review.accept("u01", seen=seen)
    assert pins(catalogue).loc["u01", ["decision", "decided_by"]].tolist() == ["placed", "first"]

    seen = shown(catalogue, "u01")
    first.undo()
    with pytest.raises(ChangedError, match="no longer stands"):
        review.keep("u01", seen=seen)


def test_keeping_a_placed_pin_stores_the_comment_that_was_typed_since(catalogue):
    review = catalogue.review()
    review.place("u01", *SPOT)
    placed = pins(catalogue).loc["u01"]
    for comment in ("The side door", "The side door", ""):
        review.keep("u01", comment)
    kept = pins(catalogue).loc["u01"]
    assert (kept.comment, kept.lat, kept.lon) == ("The side door", placed.lat, placed.lon)
    assert len(decisions.read(catalogue.store, ["placed"])) == 2


def test_deciding_all_takes_only_the_moves_that_were_counted(catalogue):
    current, review, wanted = moves_of(catalogue).shipping, catalogue.review(), MoveFilter()
    seen = Seen.of(current.model, open_moves(current, wanted))
    review.accept("u01")
    with pytest.raises(ChangedError, match="since they were counted"):
        review.reject_all(wanted, seen=seen)
    review.undo()
    assert review.reject_all(wanted, "Not this month", seen=seen) == 40
    assert pins(catalogue).decision.value_counts().to_dict() == {"rejected": 40}


def test_undo_and_redo_go_step_by_step_and_overrule_nobody(catalogue):
    review = catalogue.review()
    review.accept("u01")
    review.reject("u02", "A car park")
    with catalogue.store.read() as db:
        rejection = decisions.undoable(db, catalogue.person.name).id
    assert review.undo(seen=rejection) == ["u02"]
    with pytest.raises(ChangedError):
        review.undo(seen=rejection)
    assert [review.undo(), review.redo(), review.redo()] == [["u01"], ["u01"], ["u02"]]
    assert pins(catalogue).comment.dropna().to_dict() == {"u01": "", "u02": "A car park"}
    with pytest.raises(WorkbenchError, match="no decision to redo"):
        review.redo()

    review.undo()
    as_person(catalogue, "second").review().accept("u02")
    with pytest.raises(ChangedError, match="second has decided"):
        review.redo()
    review.accept("u05")
    with pytest.raises(WorkbenchError, match="no decision to redo"):
        review.redo()


def test_undoing_a_return_gives_the_label_back_with_its_author_and_dispute(catalogue):
    label, labeling = town.label_of("v01"), LabelingSession(catalogue)
    objector = as_person(catalogue, "objector", Role.ANNOTATOR)
    LabelingSession(objector).save(Draft("v01", Label(label.venue.buffer(-2e-5), label.block)))
    before, review = labeling.label_state("v01"), as_person(catalogue, "reviewer").review()
    assert before.state == "disputed"

    review.return_label("v01", seen=shown(catalogue, "v01"))
    review.undo()
    after = labeling.label_state("v01")
    assert (after.state, after.current) == ("disputed", before.current)
    review.redo()
    assert labeling.label_state("v01").state == "returned"


def test_the_evaluation_does_not_return_a_label_that_was_redrawn_since_the_run(catalogue):
    label = town.label_of("v01")
    LabelingSession(catalogue).save(Draft("v01", Label(label.venue.buffer(-2e-5), label.block)))
    with pytest.raises(ChangedError, match="newer label"):
        catalogue.review().return_label("v01", seen=shown(catalogue, "v01", "evaluation"))


def test_going_from_venue_to_venue_settles_no_pins_again(catalogue, monkeypatch):
    moves = moves_of(catalogue)
    moves.table("shipping")
    review = ReviewSession(catalogue, moves.require_shipping)
    with monkeypatch.context() as patched:
        patched.delattr(shipping, "pins_that_ship")
        for venue_id in ("u01", "u02"):
            review.accept(venue_id, seen=Case.of(moves, "shipping", venue_id).seen)
    assert Case.of(moves, "shipping", "u01").ships.decision == "accepted"
