"""Four people do anything in any order, from pages of any age, and the ground truth holds.

The test keeps its own account of what each person has been shown, and checks the rules against it.
"""

import random
import time
from collections import Counter, defaultdict
from dataclasses import replace

import pytest

from tests import town
from workbench import WorkbenchError, Workspace
from workbench.labeling import gold, queue, revisions
from workbench.labeling.label import Label
from workbench.labeling.queue import QueueFilter
from workbench.labeling.session import LabelingSession
from workbench.people import Person, Role

VENUES = town.IDS[:8]
ROLES = dict.fromkeys("ab", Role.ANNOTATOR) | dict.fromkeys("cd", Role.REVIEWER)
ON_A_PAGE = {"save": 9, "edit": 3, "save_as_shown": 1, "skip": 1, "restore": 1, "withdraw": 1}
ON_A_PAGE |= {"approve": 1, "send_back": 2, "undo_return": 2, "uphold": 1, "reveal": 1}
WANDERING = {"take_next": 12, "look_up": 1, "reload": 3, "visit_disputes": 2, "wait": 2}
WANDERING |= {"race": 2}
LEADING = {"make_gold": 1, "make_listed": 0.3, "import_label": 0.3}
ACTIONS = ON_A_PAGE | WANDERING | LEADING
MAY_SETTLE_A_DISPUTE = {"approve", "send_back", "uphold", "withdraw", "skip"}


class Team:
    def __init__(self, workspace, seed):
        self.workspace, self.random, self.now = workspace, random.Random(seed), time.time()
        self.sessions = {
            name: LabelingSession(Workspace(workspace.path, person=Person(name, role)))
            for name, role in ROLES.items()
        }
        self.pages = defaultdict(list)  # every page that a person has opened, the latest last
        self.drawn_by = {}  # no two drawings are the same
        self.has_seen_a_label, self.blind, self.drawn_at_random = set(), set(), set()
        self.picked, self.happened = {}, Counter()

    def step(self):
        name = self.random.choice(list(ROLES))
        (action,) = self.random.choices(list(ACTIONS), ACTIONS.values())
        if action not in ON_A_PAGE:
            return getattr(self, action)(name)
        if not self.pages[name]:
            return None
        # People mostly act on their latest page, and sometimes in a tab that has long been open.
        page = self.random.choice(self.pages[name][self.random.choice([-1, -1, 0]) :])
        return self.act(name, action, page)

    def act(self, name, action, page):
        before = self.state(page.draft.venue_id)
        try:
            getattr(self, action)(name, self.sessions[name], page)
        except WorkbenchError:
            assert self.state(page.draft.venue_id) == before
            self.happened["refused"] += 1
        self.check(name, action, page, before, self.state(page.draft.venue_id))

    def check(self, name, action, page, before, after):
        venue_id = page.draft.venue_id
        self.happened[after.state] += 1
        if before.current != after.current:
            is_review = action in ("undo_return", "approve")
            assert (name, venue_id) not in self.blind or is_review, "a blind task changed a label"
        if before.current and before.current != after.current and before.current.author != name:
            assert ROLES[name] == Role.REVIEWER, "an annotator replaced another's label"
            assert page.label_state.current == before.current, "an unseen label was replaced"
        if before.state == "disputed" != after.state:
            assert action in MAY_SETTLE_A_DISPUTE
        if after.state == "disputed":
            assert after.objections
            assert after.current.author not in [r.author for r in after.objections]
        self.check_pick(venue_id)

    def check_pick(self, venue_id):
        state = self.state(venue_id)
        if state.history and venue_id not in self.picked:
            self.picked[venue_id] = picked = state.history[0].picked
            assert picked == "imported" or (picked == "random") == (
                venue_id in self.drawn_at_random
            )
        labels = revisions.current_labels(self.workspace.store, [venue_id])
        expected = [[state.current.id, self.picked[venue_id]]] if state.current else []
        assert labels[["revision", "picked"]].to_numpy().tolist() == expected

    def state(self, venue_id):
        return self.sessions["c"].label_state(venue_id)

    def show(self, name, venue_id):
        page, current = self.sessions[name].open(venue_id), self.state(venue_id).current
        if current is None or current.author == name:
            self.blind.discard((name, venue_id))
        if (name, venue_id) in self.blind:
            assert page.label_state.history == ()
            assert self.drawn_by.get(page.draft.label.venue, name) == name
            self.happened[f"shown blind: {page.assignment.task}"] += 1
        if any(revision.has_shapes for revision in page.label_state.history):
            self.has_seen_a_label.add((name, venue_id))
        self.pages[name].append(page)
        return page

    def draw(self, name, venue_id):
        x, y = town.corner_of(venue_id)
        y += self.random.choice([0, 25]) + self.random.random()
        label = Label(town.box(x, y, x + 30, y + 30), town.label_of(venue_id).block).tidied()
        self.drawn_by[label.venue] = name
        return label

    # Wandering

    def take_next(self, name):
        queue_filter = self.random.choice([QueueFilter()] * 4 + [QueueFilter(category="cafe")])
        later = [page.draft.venue_id for page in self.pages[name][-1:]]
        if venue_id := self.sessions[name].next_venue(queue_filter, later):
            assignment = self.sessions[name].open(venue_id).assignment
            if assignment.is_blind:
                assert (name, venue_id) not in self.has_seen_a_label
                self.blind.add((name, venue_id))
            if assignment.task == "random":
                self.drawn_at_random.add(venue_id)
            self.show(name, venue_id)

    def look_up(self, name):
        self.show(name, self.random.choice(VENUES))

    def reload(self, name):
        if self.pages[name]:
            self.show(name, self.random.choice(self.pages[name][-4:]).draft.venue_id)

    def visit_disputes(self, name):
        for venue_id in self.sessions[name].disputes()[:1] if ROLES[name] == Role.REVIEWER else []:
            self.reveal(name, self.sessions[name], self.show(name, venue_id))

    def race(self, name):
        """Somebody saves a venue that this person has open, and then this person saves too."""
        venue_id, other = self.random.choice(VENUES), self.random.choice(list(ROLES))
        pages = [(who, self.show(who, venue_id)) for who in (other, name)]
        for who, page in pages:
            self.act(who, "save", page)

    def wait(self, name):
        self.now += 3600  # every lease lapses

    # Leading

    def make_gold(self, name):
        labelled = revisions.current_labels(self.workspace.store).index
        gold.add(self.workspace.store, labelled[-1:], name)

    def make_listed(self, name):
        queue.add_listed(self.workspace.store, [self.random.choice(VENUES)], name)

    def import_label(self, name):
        venue_id = self.random.choice(VENUES)
        town.add(self.workspace, "labels", town.features({venue_id: self.draw("file", venue_id)}))
        self.check_pick(venue_id)

    # On a page

    def edit(self, name, session, page):
        session.keep(replace(page.draft, label=self.draw(name, page.draft.venue_id)))

    def save(self, name, session, page):
        session.save(replace(page.draft, label=self.draw(name, page.draft.venue_id)))

    def save_as_shown(self, name, session, page):
        session.save(page.draft)

    def skip(self, name, session, page):
        session.skip(page.draft, "closed")

    def restore(self, name, session, page):
        for revision in page.label_state.history[:1]:
            session.restore(revision.venue_id, revision.id, seen=page.label_state.latest_id)

    def withdraw(self, name, session, page):
        session.withdraw(page.draft.venue_id, seen=page.draft.seen)

    def approve(self, name, session, page):
        session.approve(page.draft)

    def send_back(self, name, session, page):
        session.send_back(page.draft.venue_id, "Look again", seen=page.draft.seen)

    def undo_return(self, name, session, page):
        session.undo_return(page.draft.venue_id)

    def uphold(self, name, session, page):
        session.uphold_report(page.draft)

    def reveal(self, name, session, page):
        session.reveal(page.draft.venue_id)
        self.blind.discard((name, page.draft.venue_id))
        self.show(name, page.draft.venue_id)


@pytest.mark.parametrize("seed", range(3))
def test_no_order_of_actions_corrupts_the_ground_truth(workspace, monkeypatch, seed):
    lon, lat = zip(*(town.at(*town.corner_of(venue_id)) for venue_id in VENUES), strict=True)
    town.add(workspace, "venues", town.venues()[: len(VENUES)].assign(lat=lat, lon=lon))
    (workspace.path / "settings.toml").write_text("second_opinion_share = 1\ngold_share = 0.5")
    team = Team(workspace, seed)
    monkeypatch.setattr(time, "time", lambda: team.now)
    for _ in range(200):
        team.step()
    assert {"refused", "disputed", "shown blind: second"} <= set(team.happened)
