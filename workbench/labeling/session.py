"""One person's labeling: take a venue, keep a draft, save, and for reviewers, settle disputes.

Each action reads the label's state and the person's assignment in the transaction that writes its
revision, so what an action does never depends on what a page remembers.
"""

import sqlite3
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Literal, Protocol

import numpy as np
import pandas as pd

from workbench.checkins import CheckIns
from workbench.errors import WorkbenchError
from workbench.labeling import assignments, drafts, gold, leases, queue, revisions
from workbench.labeling.assignments import Assignment
from workbench.labeling.change import Change
from workbench.labeling.drafts import Draft
from workbench.labeling.label import InvalidLabelError, Label, distance_fault
from workbench.labeling.label_state import LabelState
from workbench.labeling.queue import QueueFilter
from workbench.labeling.second_opinions import Agreement, compare
from workbench.people import Person, Role
from workbench.settings import Settings
from workbench.storage import venues
from workbench.storage.store import Store

SKIP_REASONS = ("closed", "can't find", "duplicate", "moves around")

Outcome = Literal["saved", "unchanged", "skipped", "withdrawn and skipped", "sent to a reviewer"]
"""What a person is told of a save or a skip. It gives nothing away about a hidden label."""


@dataclass(frozen=True)
class VenueView:
    """What a person is shown of a venue."""

    venue: pd.Series
    checkins: CheckIns
    assignment: Assignment
    label_state: LabelState
    """This is empty if the assignment is blind."""
    draft: Draft
    is_unsaved: bool
    held_by: str | None
    """Somebody else who has the venue open."""
    may_have_relocated: bool


class OpenWorkspace(Protocol):
    """What a session needs of a `Workspace`, which lies above it."""

    @property
    def store(self) -> Store: ...
    @property
    def settings(self) -> Settings: ...
    @property
    def person(self) -> Person: ...


class LabelingSession:
    """What one person can do to labels.

    Calls with the same `request` count once. `seen` is the id of the venue's latest revision that
    the person was shown: an action that would undo a later one raises `LabelChangedError`.
    """

    def __init__(self, workspace: OpenWorkspace) -> None:
        self._store, self._settings = workspace.store, workspace.settings
        self._person, self._name = workspace.person, workspace.person.name

    # Taking a venue

    def next_venue(
        self, queue_filter: QueueFilter | None = None, passed: Collection[str] = ()
    ) -> str | None:
        """Take the next venue in the queue, leaving out those `passed`."""
        with self._store.write() as db:
            venue_id = queue.assign_next(
                db, self._name, self._settings, queue_filter or QueueFilter(), passed
            )
            if venue_id:
                self._lease(db, venue_id)
        return venue_id

    def open(self, venue_id: str) -> VenueView:
        """Lease a venue if it is free, and pick up the person's draft of it or its saved shapes."""
        venue, checkins = self._look_up(venue_id)
        with self._store.write() as db:
            label_state = revisions.label_state(db, venue_id)
            assignment, current = assignments.read(db, venue_id, self._name), label_state.current
            if assignment.is_blind and (current is None or current.author == self._name):
                assignment = Assignment("redo")  # there is nobody else's label left to hide
            assignments.assign(db, venue_id, self._name, assignment.task)
            held_by = self._lease(db, venue_id)
            kept = drafts.read(db, venue_id, self._name)
            label = self._label_to_edit(db, venue_id, label_state, assignment)
            may_have_relocated = queue.needs_recheck(db, venue_id) and not assignment.is_blind
        shown = LabelState() if assignment.is_blind else label_state
        draft = kept or Draft(venue_id, label, seen=shown.latest_id)
        return VenueView(
            venue,
            checkins,
            assignment,
            shown,
            replace(draft, task=assignment.task),
            kept is not None,
            held_by,
            may_have_relocated,
        )

    def reveal(self, venue_id: str) -> None:
        """Let the person see a label that they have given their blind answer on.

        The answer is final from then on. Only reviewers may see a gold venue's label.
        """
        with self._store.write() as db:
            assignment = assignments.read(db, venue_id, self._name)
            if not assignment.is_blind:
                return
            if not assignment.is_done:
                raise WorkbenchError("Label or skip this venue first.")
            if assignment.task == "gold":
                self._person.require(Role.REVIEWER)
            drafts.discard(db, venue_id, self._name)
            assignments.assign(db, venue_id, self._name, "searched")

    def keep(self, draft: Draft) -> None:
        """Store unsaved work, and renew the lease."""
        with self._store.write() as db:
            drafts.keep(db, draft, self._name)
            self._lease(db, draft.venue_id)

    def discard(self, venue_id: str) -> None:
        """Throw the person's unsaved work on a venue away."""
        with self._store.write() as db:
            drafts.discard(db, venue_id, self._name)

    # Labeling it

    def save(self, draft: Draft, request: str | None = None, note: str = "") -> Outcome:
        """Save a draft as the label, a blind answer, or a proposal for somebody else's label.

        Raises `InvalidLabelError` with all that is wrong with the shapes.
        """
        draft = self._checked(draft)
        with self._changing(draft.venue_id, draft.seen, request) as change:
            change.finish()
            if change.is_repeated:
                return "saved"
            if change.assignment.is_blind:
                self._answer_blind(change, draft)
                return "saved"
            return self._save_label(change, draft, note)

    def skip(self, draft: Draft, reason: str, request: str | None = None) -> Outcome:
        """Take a venue out of the queue. If it has somebody else's label, a reviewer decides."""
        if reason not in SKIP_REASONS:
            raise WorkbenchError(f"A reason to skip is one of: {', '.join(SKIP_REASONS)}.")
        with self._changing(draft.venue_id, draft.seen, request) as change:
            change.finish()
            current = change.label_state.current
            if change.is_repeated:
                return "skipped"
            if change.assignment.is_blind:
                change.hidden_label()
            if change.assignment.task == "gold":
                self._record_gold_answer(change, replace(draft, label=Label()), is_correct=False)
                return "skipped"
            if current is None:
                change.append("skip", draft, reason)
                return "skipped"
            if current.author != self._name:
                change.append("report", replace(draft, label=Label()), reason)
                return "sent to a reviewer"
            change.require_up_to_date()
            change.append("withdraw")
            change.append("skip", note=reason)
            return "withdrawn and skipped"

    def restore(self, venue_id: str, revision_id: int, *, seen: int | None = None) -> Outcome:
        """Save an earlier revision's shapes again."""
        history = self.open(venue_id).label_state.history
        earlier = next((revision for revision in history if revision.id == revision_id), None)
        if earlier is None:
            raise WorkbenchError(f"Venue {venue_id} has no revision {revision_id}.")
        note = f"restored {earlier.author}'s shapes of {earlier.at[:16].replace('T', ' ')}"
        return self.save(Draft(venue_id, earlier.label, seen=seen), note=note)

    def withdraw(self, venue_id: str, *, seen: int | None = None) -> None:
        """Stop a label from counting. Its author may, and a reviewer."""
        with self._changing(venue_id, seen) as change:
            change.require_up_to_date()
            if change.require_label().author != self._name:
                self._person.require(Role.REVIEWER)
            change.append("withdraw")

    # Reviewing it

    def disputes(self) -> list[str]:
        """List the venues in dispute, except those that must stay hidden from this person."""
        self._person.require(Role.REVIEWER)
        with self._store.read() as db:
            hidden = assignments.awaiting_blind_answer(db, self._name)
        disputed = revisions.venues_in_state(self._store, "disputed")
        return [venue_id for venue_id in disputed if venue_id not in hidden]

    def approve(self, draft: Draft, request: str | None = None) -> None:
        """Settle a venue's label as the draft has it."""
        self._person.require(Role.REVIEWER)
        draft = self._checked(draft)
        with self._changing(draft.venue_id, draft.seen, request) as change:
            if not change.is_repeated:
                change.require_up_to_date()
                change.append("approve", draft)
            change.finish()

    def send_back(
        self, venue_id: str, comment: str, request: str | None = None, *, seen: int | None = None
    ) -> None:
        """Return a label to the queue. It does not count until it is saved again."""
        self._person.require(Role.REVIEWER)
        with self._changing(venue_id, seen, request) as change:
            if not change.is_repeated:
                change.require_up_to_date()
                change.require_label()
                if not comment.strip():
                    raise WorkbenchError("Write a comment that says what should change.")
                change.append("return", note=comment.strip())
            change.finish()

    def undo_return(self, venue_id: str) -> bool:
        """Put back a label that this person returned, with its author, state and any dispute.

        Returns False, and changes nothing, if somebody has redrawn or skipped the venue since.
        """
        self._person.require(Role.REVIEWER)
        with self._changing(venue_id) as change:
            returned = change.label_state.latest("return")
            is_own_return = returned is not None and returned.author == self._name
            if change.label_state.state != "returned" or not is_own_return:
                return False
            change.append("reinstate")
            return True

    def uphold_report(self, draft: Draft, request: str | None = None) -> None:
        """Settle a dispute for whoever would skip the venue: its label is withdrawn."""
        self._person.require(Role.REVIEWER)
        with self._changing(draft.venue_id, draft.seen, request) as change:
            if not change.is_repeated:
                change.require_up_to_date()
                reasons = [r.note for r in change.label_state.objections if r.action == "report"]
                if not reasons:
                    raise WorkbenchError("Nobody has given a reason to skip this venue.")
                change.append("withdraw")
                change.append("skip", note=reasons[-1])
            change.finish()

    def label_state(self, venue_id: str) -> LabelState:
        """Give a venue's whole state. To show one to a person, use `open`, which keeps it blind."""
        with self._store.read() as db:
            return revisions.label_state(db, venue_id)

    def agreement(self, venue_id: str, one: Label, other: Label) -> Agreement:
        """Compare two labels, and their verdicts on the imported pin, centroid and median."""
        venue, checkins = self._look_up(venue_id)
        pins = np.hstack([[[venue.lat], [venue.lon]], checkins.centroid(), checkins.median])
        return compare(one, other, pins[0], pins[1], self._settings.radius_m)

    @contextmanager
    def _changing(
        self, venue_id: str, seen: int | None = None, request: str | None = None
    ) -> Iterator[Change]:
        self._person.require(Role.ANNOTATOR)  # their login may have ended since the page was drawn
        with self._store.write() as db:
            venues.register(db, [venue_id])
            label_state = revisions.label_state(db, venue_id)
            assignment = assignments.read(db, venue_id, self._name)
            yield Change(db, venue_id, self._name, label_state, assignment, seen, request)

    def _save_label(self, change: Change, draft: Draft, note: str) -> Outcome:
        label_state, current = change.label_state, change.label_state.current
        if current and current.label == draft.label:
            return "unchanged"
        is_stale = change.has_missed("label", "approve", "return", "reinstate", "withdraw")
        is_redrawn = all(revision.label != draft.label for revision in label_state.history)
        if is_stale and not (current and is_redrawn):
            raise change.stale()
        may_overrule = not is_stale and label_state.state != "disputed" and self._is_reviewer()
        if current is None or current.author == self._name or may_overrule:
            change.append("label", draft, note)
            return "saved"
        change.append("propose", draft, note)
        return "sent to a reviewer"

    def _answer_blind(self, change: Change, draft: Draft) -> None:
        agrees = self.agreement(draft.venue_id, change.hidden_label(), draft.label).holds
        if change.assignment.task == "gold":
            self._record_gold_answer(change, draft, is_correct=agrees)
        else:
            change.append("agree" if agrees else "dispute", draft)

    def _record_gold_answer(self, change: Change, draft: Draft, *, is_correct: bool) -> None:
        gold.record_answer(
            change.db,
            draft.venue_id,
            self._name,
            draft.label,
            is_correct=is_correct,
            seconds=draft.seconds or None,
        )

    def _label_to_edit(
        self, db: sqlite3.Connection, venue_id: str, label_state: LabelState, assignment: Assignment
    ) -> Label:
        if assignment.task == "gold":
            return gold.answer_of(db, venue_id, self._name)
        if assignment.task == "second":
            revision = label_state.latest("agree", "dispute", "report", by=self._name)
        else:
            revision = label_state.to_edit
        return revision.label if revision else Label()

    def _lease(self, db: sqlite3.Connection, venue_id: str) -> str | None:
        """Move the person's lease to this venue, or name whoever has it."""
        leases.release_untouched(db, self._name)
        if assignments.read(db, venue_id, self._name).task == "gold":
            return None  # everybody gets the same gold venues, and must not notice each other
        return leases.take(db, venue_id, self._name, self._settings.lease_minutes)

    def _is_reviewer(self) -> bool:
        try:
            self._person.require(Role.REVIEWER)
        except WorkbenchError:
            return False
        return True

    def _look_up(self, venue_id: str) -> tuple[pd.Series, CheckIns]:
        snapshot = venues.snapshot(self._store, [venue_id])
        if snapshot.venues.empty:
            raise WorkbenchError(f"There is no venue {venue_id!r}.")
        return snapshot.venues.iloc[0], snapshot.checkins()

    def _checked(self, draft: Draft) -> Draft:
        label = draft.label.tidied()
        faults = label.faults()
        if not faults and (fault := distance_fault(self._store, draft.venue_id, label.venue)):
            faults = [fault]
        if faults:
            raise InvalidLabelError(faults)
        return replace(draft, label=label)
