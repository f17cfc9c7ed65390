"""Off the straight path: wandering, stale pages, other people's labels, and a lead's tools."""

import time
from dataclasses import replace

import pandas as pd
import pytest
from typer.testing import CliRunner

from tests import town
from tests.labeling.test_session import IN_ORDER, drawn, sessions
from workbench import WorkbenchError, Workspace
from workbench.cli import app
from workbench.labeling import gold, progress, queue, revisions
from workbench.labeling.change import LabelChangedError
from workbench.labeling.contradictions import contradicted_labels
from workbench.labeling.drafts import Draft
from workbench.labeling.label import Label
from workbench.labeling.session import LabelingSession
from workbench.people import Person, Role


@pytest.fixture
def team(unlabelled):
    """The first person has labelled v00, and the second has it for a second opinion."""
    first, second, reviewer = sessions(unlabelled, "second_opinion_share = 1")
    first.save(drawn(first, "v00"))
    assert second.next_venue() == "v00"
    return first, second, reviewer


def joining(workspace, name, role=Role.REVIEWER):
    return LabelingSession(Workspace(workspace.path, person=Person(name, role)))


def picks(workspace):
    return revisions.current_labels(workspace.store).picked.to_dict()


def test_a_second_opinion_stays_blind_and_cannot_replace_the_label(team):
    first, second, reviewer = team
    label = first.label_state("v00").current
    second.next_venue(passed=["v00"])
    second.open("v09")
    assert (second.open("v00").draft.label, second.open("v00").label_state.history) == (Label(), ())
    for shifted_m in (20, 25):
        opinion = drawn(second, "v00", shifted_m=shifted_m)
        second.save(opinion)
        assert second.open("v00").draft.label == opinion.label
    state = reviewer.label_state("v00")
    assert state.current == label
    assert [(r.author, r.label) for r in state.objections] == [("second", opinion.label)]


def test_a_second_opinion_on_a_label_that_has_gone_does_not_become_the_label(team, unlabelled):
    _, second, reviewer = team
    opinion = drawn(second, "v00")
    reviewer.send_back("v00", "Wrong shop")
    with pytest.raises(LabelChangedError, match="Returned by third"):
        second.save(opinion)
    assert unlabelled.labels().empty


def test_whoever_has_seen_a_label_is_not_asked_for_a_second_opinion(team):
    first, _, reviewer = team
    first.save(drawn(first, "v01"))
    reviewer.open("v01")
    assert reviewer.next_venue() not in ("v00", "v01")


def test_how_a_venue_was_picked_never_changes(unlabelled):
    first, second, _ = sessions(unlabelled)
    random, searched = first.next_venue(), IN_ORDER[-1]
    first.save(drawn(first, searched))
    second.save(drawn(second, random))
    town.add(
        unlabelled, "labels", town.features({searched: drawn(first, searched, shifted_m=2).label})
    )
    assert picks(unlabelled) == {random: "random", searched: "searched"}


def test_a_late_opinion_that_agrees_leaves_the_dispute_open(team, unlabelled, monkeypatch):
    _, second, reviewer = team
    late, an_hour_on = joining(unlabelled, "late"), time.time() + 3600
    monkeypatch.setattr(time, "time", lambda: an_hour_on)
    assert late.next_venue() == "v00"
    second.save(drawn(second, "v00", shifted_m=20))
    assert late.disputes() == []  # it would show them the first label
    late.save(drawn(late, "v00", shifted_m=1))
    assert reviewer.disputes() == late.disputes() == ["v00"]


def test_a_stale_page_cannot_undo_an_approval(team, unlabelled):
    first, second, reviewer = team
    second.save(drawn(second, "v00", shifted_m=20))
    other = joining(unlabelled, "fourth")
    stale = other.open("v00").draft
    reviewer.approve(drawn(reviewer, "v00", shifted_m=10))
    approved = reviewer.label_state("v00")
    for action in (
        lambda: other.send_back("v00", "No", seen=stale.seen),
        lambda: other.approve(stale),
        lambda: other.withdraw("v00", seen=stale.seen),
        lambda: other.restore("v00", approved.history[0].id, seen=stale.seen),
    ):
        with pytest.raises(LabelChangedError, match="Approved by third"):
            action()
    assert first.restore("v00", approved.history[0].id) == "sent to a reviewer"
    assert reviewer.label_state("v00").current == approved.current


def test_undoing_a_return_puts_the_label_and_its_dispute_back(team, unlabelled):
    first, second, reviewer = team
    second.save(drawn(second, "v00", shifted_m=20))
    state, labels = reviewer.label_state("v00"), revisions.current_labels(unlabelled.store)
    reviewer.send_back("v00", "Look again")
    assert not joining(unlabelled, "fourth").undo_return("v00")
    assert reviewer.undo_return("v00")
    assert replace(reviewer.label_state("v00"), history=state.history) == state
    assert revisions.current_labels(unlabelled.store).equals(labels)
    assert revisions.retracted_labels(unlabelled.store).empty

    reviewer.send_back("v00", "Look again")
    first.save(redrawn := drawn(first, "v00", shifted_m=5))
    assert not reviewer.undo_return("v00")
    assert reviewer.label_state("v00").current.label == redrawn.label


def test_a_glance_at_another_venue_keeps_a_half_drawn_one(unlabelled):
    first, second, _ = sessions(unlabelled)
    first.keep(drawn(first, first.next_venue()))
    first.open(IN_ORDER[-1])
    assert second.next_venue() == IN_ORDER[1]


def test_a_skip_on_a_labelled_venue_reaches_a_reviewer_or_withdraws_ones_own(team, unlabelled):
    first, second, reviewer = team
    assert second.skip(second.open("v00").draft, "closed") == "sent to a reviewer"
    assert (reviewer.disputes(), list(picks(unlabelled))) == (["v00"], ["v00"])
    assert revisions.skips(unlabelled.store).status.tolist() == ["waits for a reviewer"]
    reviewer.uphold_report(reviewer.open("v00").draft, request="a")

    first.save(drawn(first, "v01"))
    assert first.skip(first.open("v01").draft, "duplicate") == "withdrawn and skipped"
    assert (reviewer.disputes(), picks(unlabelled)) == ([], {})
    skips = revisions.skips(unlabelled.store).set_index("venue_id")
    assert skips.reason.to_dict() == {"v00": "closed", "v01": "duplicate"}
    assert revisions.called_closed(unlabelled.store).tolist() == ["v00"]


def test_gold_venues_look_new_change_no_label_and_measure_each_person(labelled):
    first, second, _ = sessions(labelled, "gold_share = 1")
    with pytest.raises(WorkbenchError, match="such as 'v31'"):
        gold.add(labelled.store, ["v00", "v31"], "lead")
    assert gold.add(labelled.store, ["v00", "v01"], "lead") == 2
    before = revisions.current_labels(labelled.store)
    for shifted_m in (1, 25):
        venue_id = first.next_venue()
        assert second.next_venue() == venue_id
        page = second.open(venue_id)
        assert (page.draft.label, page.label_state.history, page.held_by) == (Label(), (), None)
        assert first.save(drawn(first, venue_id, shifted_m=shifted_m)) == "saved"
        assert second.skip(page.draft, "closed") == "skipped"
    assert first.next_venue() in town.IDS[-2:]
    with pytest.raises(WorkbenchError, match="reviewer role"):
        first.reveal("v00")
    assert revisions.current_labels(labelled.store).equals(before)
    assert revisions.called_closed(labelled.store).empty
    people = progress.people(labelled.store).set_index("person")
    assert people.gold_accuracy.to_dict() == {"first": 0.5, "second": 0}


def test_peoples_figures_count_neither_restores_nor_redrawn_opinions(team, unlabelled):
    first, second, _ = team
    for shifted_m in (1, 20):
        second.save(drawn(second, "v00", shifted_m=shifted_m))
    first.save(drawn(first, "v01"))
    second.save(drawn(second, second.next_venue()))
    first.save(replace(drawn(first, "v01", shifted_m=2), seconds=1))
    first.restore("v01", first.label_state("v01").history[0].id)
    assert first.label_state("v01").current.seconds is None
    people = progress.people(unlabelled.store).set_index("person")
    columns = ["labels", "median_seconds", "compared", "agreement"]
    assert people[columns].T.to_dict("list") == {"first": [2, 9, 2, 0.5], "second": [0, 9, 2, 0.5]}
    daily = progress.daily_throughput(unlabelled.store, "Pacific/Auckland")
    assert daily.groupby("person").venues.sum()["second"] >= 2


def test_a_lead_queues_a_list_and_exports_the_work(labelled, write, tmp_path):
    def run(*arguments):
        words = ["--workspace", labelled.path, *arguments]
        return CliRunner().invoke(app, map(str, words), catch_exceptions=False).output

    last, other = sorted(town.IDS[-2:], key=IN_ORDER.index, reverse=True)
    with pytest.raises(WorkbenchError, match="such as 'nobody'"):
        run("queue", "add", last, "nobody")
    assert queue.count_listed(labelled.store) == 0
    audit = write("audit.csv", f"venue_id,lat,lon\nv00,60,24\n{last},,\n")
    assert "Queued 1 of 2" in run("queue", "add", "--file", audit)
    session, *_ = sessions(labelled)
    session.save(drawn(session, session.next_venue()))
    session.skip(session.open(session.next_venue()).draft, "can't find")
    assert picks(labelled)[last] == "listed"

    run("export", "skips", tmp_path / "skips.csv")
    run("export", "people", tmp_path / "people.csv")
    skips, people = (pd.read_csv(tmp_path / name) for name in ("skips.csv", "people.csv"))
    assert skips.loc[0, ["venue_id", "reason"]].tolist() == [other, "can't find"]
    assert people.loc[0, ["person", "labels", "skips"]].tolist() == ["first", 1, 1]


def test_a_label_is_doubtful_only_if_all_the_evidence_lies_elsewhere(unlabelled):
    assert contradicted_labels(unlabelled.store, 50).empty
    assert progress.people(unlabelled.store).empty
    wrong, (lon, lat) = town.label_of("v07"), town.at(375, 25)
    labels = dict.fromkeys(["v00", "v01", "v02", "v08"], wrong) | {"v07": wrong, "unknown": wrong}
    town.add(unlabelled, "labels", town.features(labels))
    town.add(unlabelled, "venues", pd.DataFrame({"venue_id": ["v01"], "lat": lat, "lon": lon}))
    pins = pd.DataFrame({"venue_id": ["v02"], "lat": lat, "lon": lon})
    town.add(unlabelled, "pins", pins, source="other")
    LabelingSession(unlabelled).approve(Draft("v08", wrong))
    doubtful = contradicted_labels(unlabelled.store, 50)
    assert doubtful.venue_id.tolist() == ["v00"]
    assert doubtful.checkins_m[0] > 150
