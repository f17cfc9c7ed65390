import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from tests import town
from workbench import WorkbenchError, Workspace
from workbench.labeling import progress
from workbench.labeling.drafts import Draft
from workbench.labeling.label import InvalidLabelError, Label
from workbench.labeling.queue import QueueFilter
from workbench.labeling.second_opinions import second_opinions
from workbench.labeling.session import LabelingSession
from workbench.people import Person, Role
from workbench.storage.venues import queue_order

IN_ORDER = sorted(town.IDS, key=queue_order)


def sessions(workspace, settings="second_opinion_share = 0"):
    (workspace.path / "settings.toml").write_text(settings)
    people = (
        Person("first", Role.ANNOTATOR),
        Person("second", Role.ANNOTATOR),
        Person("third", Role.REVIEWER),
    )
    return [LabelingSession(Workspace(workspace.path, person=person)) for person in people]


def drawn(session, venue_id, *, shifted_m=0):
    x, y = town.corner_of(venue_id)
    venue = town.box(x, y + shifted_m, x + 30, y + 30 + shifted_m)
    return replace(
        session.open(venue_id).draft, label=Label(venue, town.label_of(venue_id).block), seconds=9
    )


def test_the_queue_is_a_fixed_shuffle_that_gives_each_person_their_own_venue(unlabelled):
    first, second, _ = sessions(unlabelled)
    assert IN_ORDER != town.IDS
    assert [first.next_venue(), second.next_venue(), first.next_venue()] == [
        *IN_ORDER[:2],
        IN_ORDER[0],
    ]
    assert second.open(IN_ORDER[0]).held_by == "first"


def test_a_lease_is_renewed_by_work_and_expires_without(unlabelled, monkeypatch):
    first, second, _ = sessions(unlabelled)
    start, venue_id = time.time(), first.next_venue()

    def taken_after(minutes):
        monkeypatch.setattr(time, "time", lambda: start + 60 * minutes)
        return second.next_venue() == venue_id

    assert not taken_after(14)
    first.keep(Draft(venue_id))
    assert not taken_after(28)
    assert taken_after(30)


def test_a_label_records_how_its_venue_was_picked(unlabelled):
    session, *_ = sessions(unlabelled)
    random = session.next_venue()
    session.save(drawn(session, random))
    cafe = session.next_venue(QueueFilter(category="cafe"))
    session.save(drawn(session, cafe))
    session.save(drawn(session, IN_ORDER[-1]))
    session.save(drawn(session, random, shifted_m=3))
    picked = unlabelled.labels().set_index("venue_id").picked.to_dict()
    assert picked == {random: "random", cafe: "filtered", IN_ORDER[-1]: "searched"}
    assert unlabelled.venues().category[cafe] == "cafe"


def test_the_queue_narrows_to_an_area(unlabelled):
    session, *_ = sessions(unlabelled)
    area = QueueFilter(area=town.box(0, 0, 100, 100).bounds)
    assert session.next_venue(area, passed=["v00"]) == "v01"
    assert session.next_venue(area, passed=["v00", "v01"]) is None


def test_a_draft_comes_back_first_even_if_it_could_not_be_saved(unlabelled):
    session, other, _ = sessions(unlabelled)
    draft = replace(
        drawn(session, IN_ORDER[9], shifted_m=150), sketch={"role": "block", "points": [[1, 2]]}
    )
    session.keep(draft)
    with pytest.raises(InvalidLabelError):
        session.save(draft)
    assert session.open(session.next_venue()).draft == draft
    assert other.open(IN_ORDER[9]).draft.label == Label()


def test_a_shape_far_from_the_venue_is_refused(unlabelled):
    far = Label(town.box(9010, 10, 9040, 40), town.box(9000, 0, 9100, 100))
    with pytest.raises(InvalidLabelError, match="Is it the right venue"):
        LabelingSession(unlabelled).save(Draft("v00", far))


def test_the_later_of_two_saves_goes_to_a_reviewer(unlabelled):
    first, _, reviewer = sessions(unlabelled)
    one, other = drawn(first, "v00"), drawn(reviewer, "v00", shifted_m=5)
    assert [first.save(one), reviewer.save(other)] == ["saved", "sent to a reviewer"]
    label_state = first.label_state("v00")
    assert (label_state.current.label, label_state.objections[0].label) == (one.label, other.label)
    assert reviewer.disputes() == ["v00"]


def test_a_save_that_is_sent_again_counts_once(unlabelled):
    first, second, _ = sessions(unlabelled)
    draft = drawn(first, "v00")
    first.save(draft, request="a")
    second.save(drawn(second, "v00", shifted_m=5))
    first.save(draft, request="a")
    assert [revision.author for revision in first.label_state("v00").history] == ["first", "second"]


@pytest.mark.parametrize(
    "statement", ["UPDATE revisions SET author = 'x'", "DELETE FROM revisions"]
)
def test_revisions_are_append_only(labelled, statement):
    with pytest.raises(sqlite3.IntegrityError, match="append-only"), labelled.store.write() as db:
        db.execute(statement)


def test_a_skipped_venue_leaves_the_queue_and_a_withdrawn_label_returns_to_it(unlabelled):
    session, other, _ = sessions(unlabelled)
    session.skip(session.open(session.next_venue()).draft, "closed")
    session.save(drawn(session, session.next_venue()))
    with pytest.raises(WorkbenchError, match="reviewer role"):
        other.withdraw(IN_ORDER[1])
    session.withdraw(IN_ORDER[1])
    assert unlabelled.labels().empty
    assert session.next_venue() == IN_ORDER[1]


@pytest.fixture
def disputed(unlabelled):
    first, second, reviewer = sessions(unlabelled, "second_opinion_share = 1")
    first.save(drawn(first, "v00"))
    assert first.next_venue() != "v00"
    blind = second.open(second.next_venue())
    assert (blind.draft.venue_id, blind.draft.label, blind.label_state.history) == (
        "v00",
        Label(),
        (),
    )
    second.save(drawn(second, "v00", shifted_m=20))
    return first, second, reviewer


def test_the_first_label_counts_until_a_reviewer_settles_the_dispute(disputed, unlabelled):
    first, _, reviewer = disputed
    assert reviewer.label_state("v00").current.author == "first"
    assert second_opinions(unlabelled.store).venue_overlap.tolist() == pytest.approx(
        [0.2], abs=1e-3
    )
    first.save(drawn(first, "v00", shifted_m=1))
    assert reviewer.disputes() == ["v00"]

    reviewer.approve(drawn(reviewer, "v00", shifted_m=10))
    assert (reviewer.disputes(), reviewer.label_state("v00").current.author) == ([], "third")


def test_a_returned_label_does_not_count_and_is_first_in_the_queue(disputed, unlabelled):
    first, _, reviewer = disputed
    reviewer.send_back("v00", "Too far north")
    assert unlabelled.labels().empty
    venue_view = first.open(first.next_venue())
    assert (venue_view.draft.label, venue_view.label_state.history[-1].note) == (
        town.label_of("v00"),
        "Too far north",
    )


def test_second_opinions_go_to_the_set_share_and_mostly_need_no_reviewer(unlabelled):
    first, second, reviewer = sessions(unlabelled, "second_opinion_share = 0.3")
    for venue_id in town.IDS:
        first.save(drawn(first, venue_id))
    while venue_id := second.next_venue():
        second.save(drawn(second, venue_id, shifted_m=2))
    people = progress.people(unlabelled.store).set_index("person")
    assert 4 <= people.second_opinions["second"] <= 16
    assert (people.labels["first"], people.median_seconds["first"]) == (32, 9)
    assert reviewer.disputes() == []


def test_roles_are_checked_on_the_action(trained, write):
    annotator = Workspace(trained.path, person=Person("first", Role.ANNOTATOR))
    session = LabelingSession(annotator)
    for action in (
        lambda: session.approve(drawn(session, "v00")),
        lambda: session.send_back("v00", "no"),
        session.disputes,
        lambda: annotator.import_files("venues", write("v.csv", "id\na")),
        lambda: annotator.take_back(1),
        lambda: annotator.forget_user("person-1"),
        annotator.train,
        annotator.apply,
    ):
        with pytest.raises(WorkbenchError, match="first has the annotator role"):
            action()


WRITER = """
import sys
from tests import town
from workbench import Workspace
from workbench.labeling.session import LabelingSession
from workbench.people import Person
from workbench.labeling.drafts import Draft
from workbench.labeling.label import Label

path, name, first, last = sys.argv[1:]
session, block = LabelingSession(Workspace(path, person=Person(name))), town.label_of("v00").block
for n in range(int(first), int(last)):
    venue = town.box(10, 10, 30 + n / 100, 30 + int(name))
    session.save(Draft(town.IDS[n % 32], Label(venue, block)), request=f"{name}-{n}")
    print(n, flush=True)
"""


@pytest.mark.slow
def test_no_acknowledged_save_is_lost_among_eight_writers_that_get_killed(unlabelled, pytestconfig):
    def write_250(name):
        """Killed in full flow, then started again from the last acknowledged save."""
        acknowledged = []
        for kill_at in (40 + 20 * name, None):
            arguments = [unlabelled.path, str(name), str(len(acknowledged)), "250"]
            command = [sys.executable, "-c", WRITER, *arguments]
            with subprocess.Popen(
                command, stdout=subprocess.PIPE, cwd=pytestconfig.rootpath
            ) as writer:
                for line in writer.stdout:
                    acknowledged.append(f"{name}-{int(line)}")
                    if len(acknowledged) == kill_at:
                        time.sleep(0.004 * name)
                        writer.kill()
            assert (writer.returncode == 0) == (kill_at is None)
        return acknowledged

    with ThreadPoolExecutor(8) as pool:
        acknowledged = [request for own in pool.map(write_250, range(8)) for request in own]
    assert len(acknowledged) == 2000
    assert sorted(unlabelled.store.query("SELECT request FROM revisions").request) == sorted(
        acknowledged
    )
    assert unlabelled.store.query("PRAGMA integrity_check").iloc[0, 0] == "ok"
    assert unlabelled.holdings()["labels"] == 32


def test_nothing_is_saved_after_a_login_has_ended(unlabelled):
    def ended():
        raise WorkbenchError("Your login has ended.")

    session = LabelingSession(
        Workspace(unlabelled.path, person=Person("first", look_up_role=ended))
    )
    with pytest.raises(WorkbenchError, match="login has ended"):
        session.save(Draft("v00", town.label_of("v00")))
    assert unlabelled.holdings()["labels"] == 0
