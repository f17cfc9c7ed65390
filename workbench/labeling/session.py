"""One person's labeling: take a venue, keep a draft, save, and for reviewers, settle disputes."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
import pandas as pd

from workbench.checkins import CheckIns
from workbench.errors import WorkbenchError
from workbench.labeling import drafts, queue, revisions
from workbench.labeling.drafts import Draft
from workbench.labeling.label import InvalidLabelError, Label, distance_fault
from workbench.labeling.queue import QueueFilter
from workbench.labeling.revisions import LabelState, Revision, RevisionAction
from workbench.labeling.second_opinions import Agreement, compare
from workbench.people import Person, Role
from workbench.settings import Settings
from workbench.storage import venues
from workbench.storage.store import Store

SKIP_REASONS = ("closed", "can't find", "duplicate", "moves around")


@dataclass(frozen=True)
class VenueView:
    """What a person is shown of a venue."""

    venue: pd.Series
    checkins: CheckIns
    label_state: LabelState
    """Empty for a second opinion, which must be blind."""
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
    def __init__(self, workspace: OpenWorkspace) -> None:
        self._store, self._settings = workspace.store, workspace.settings
        self._person, self._name = workspace.person, workspace.person.name

    def next_venue(
        self, queue_filter: QueueFilter | None = None, passed: Collection[str] = ()
    ) -> str | None:
        """Lease the next venue in the queue, leaving out those `passed`."""
        return queue.lease_next(
            self._store, self._name, self._settings, queue_filter or QueueFilter(), passed
        )

    def open(self, venue_id: str) -> VenueView:
        """Lease a venue if it is free, and pick up the person's draft of it or its saved shapes."""
        venue, checkins = self._look_up(venue_id)
        with self._store.write() as db:
            label_state = revisions.label_state(db, venue_id)
            kept = drafts.read(db, venue_id, self._name)
            task = kept.task if kept else queue.leased_for(db, venue_id, self._name) or "searched"
            held_by = queue.lease(db, venue_id, self._name, task, self._settings)
            relocated = queue.needs_recheck(db, venue_id)
        shown = LabelState() if task == "second" else label_state
        label = shown.to_edit.label if shown.to_edit else Label()
        draft = kept or Draft(venue_id, label, task, label_state.latest_id)
        return VenueView(venue, checkins, shown, draft, kept is not None, held_by, relocated)

    def keep(self, draft: Draft) -> None:
        """Store unsaved work, and renew the lease."""
        with self._store.write() as db:
            drafts.keep(db, draft, self._name)
            queue.lease(db, draft.venue_id, self._name, draft.task, self._settings)

    def hand_over(self, venue_id: str, name: str) -> None:
        """Give the lease and the draft of a venue to another name, as when one is corrected."""
        with self._store.write() as db:
            queue.hand_over(db, venue_id, self._name, name)
            drafts.hand_over(db, venue_id, self._name, name)

    def discard(self, venue_id: str) -> None:
        with self._store.write() as db:
            drafts.discard(db, venue_id, self._name)

    def save(self, draft: Draft, request: str | None = None) -> Revision | None:
        """Append the draft's label, and return any that somebody else saved in the meantime.

        Raises `InvalidLabelError` with all that is wrong. Saves with one `request` count once.
        """
        label = self._checked(draft)
        first = self.label_state(draft.venue_id).current
        action: RevisionAction = "label"
        if draft.task == "second" and first:
            action = (
                "agree" if self.agreement(draft.venue_id, first.label, label).holds else "dispute"
            )
        return self._append(replace(draft, label=label), action, request)

    def skip(self, draft: Draft, reason: str, request: str | None = None) -> None:
        """Take a venue out of the queue. What was drawn stays in its history."""
        if reason not in SKIP_REASONS:
            raise WorkbenchError(f"A reason to skip is one of: {', '.join(SKIP_REASONS)}.")
        self._append(draft, "skip", request, note=reason)

    def restore(self, venue_id: str, revision_id: int) -> None:
        """Save an earlier revision's shapes again."""
        label_state = self.label_state(venue_id)
        earlier = [revision for revision in label_state.history if revision.id == revision_id]
        if not earlier:
            raise WorkbenchError(f"Venue {venue_id} has no revision {revision_id}.")
        draft = Draft(venue_id, earlier[0].label, seen=label_state.latest_id)
        label = self._checked(draft)
        note = f"restored {earlier[0].author}'s shapes of {earlier[0].at[:16].replace('T', ' ')}"
        self._append(replace(draft, label=label), "label", note=note)

    def withdraw(self, venue_id: str) -> None:
        """Stop a label from counting. Its author may, and a reviewer."""
        current = self.label_state(venue_id).current
        if current and current.author != self._name:
            self._person.require(Role.REVIEWER)
        self._append(Draft(venue_id), "withdraw")

    def approve(self, draft: Draft, request: str | None = None) -> Revision | None:
        """Settle a venue's label as the draft has it."""
        self._person.require(Role.REVIEWER)
        return self._append(replace(draft, label=self._checked(draft)), "approve", request)

    def send_back(self, venue_id: str, comment: str, request: str | None = None) -> None:
        """Return a label to the queue. It does not count until it is saved again."""
        self._person.require(Role.REVIEWER)
        if not comment.strip():
            raise WorkbenchError("Write a comment that says what should change.")
        if self.label_state(venue_id).state in (None, "skipped", "withdrawn", "incomplete"):
            raise WorkbenchError("The venue has no label to return.")
        self._append(Draft(venue_id), "return", request, note=comment.strip())

    def disputes(self) -> list[str]:
        self._person.require(Role.REVIEWER)
        return revisions.disputed_venues(self._store)

    def label_state(self, venue_id: str) -> LabelState:
        with self._store.read() as db:
            return revisions.label_state(db, venue_id)

    def agreement(self, venue_id: str, one: Label, other: Label) -> Agreement:
        """The pins that both labels judge are the imported one, the centroid and the median."""
        venue, checkins = self._look_up(venue_id)
        pins = np.hstack([[[venue.lat], [venue.lon]], checkins.centroid(), checkins.median])
        return compare(one, other, pins[0], pins[1], self._settings.radius_m)

    def _look_up(self, venue_id: str) -> tuple[pd.Series, CheckIns]:
        snapshot = venues.snapshot(self._store, [venue_id])
        if snapshot.venues.empty:
            raise WorkbenchError(f"There is no venue {venue_id!r}.")
        return snapshot.venues.iloc[0], snapshot.checkins()

    def _checked(self, draft: Draft) -> Label:
        label = draft.label.tidied()
        faults = label.faults()
        if not faults and (fault := distance_fault(self._store, draft.venue_id, label.venue)):
            faults = [fault]
        if faults:
            raise InvalidLabelError(faults)
        return label

    def _append(
        self, draft: Draft, action: RevisionAction, request: str | None = None, note: str = ""
    ) -> Revision | None:
        venue_id = draft.venue_id
        with self._store.write() as db:
            venues.register(db, [venue_id])
            label_state = revisions.label_state(db, venue_id)
            unchanged = (
                action == "label"
                and label_state.current
                and label_state.current.label == draft.label
            )
            if not unchanged and not revisions.was_received(db, request):
                # A venue is picked once: editing its label later does not make it a chosen one.
                first_pick = next((r.picked for r in label_state.history if r.picked), None)
                picked = first_pick or (None if draft.task == "second" else draft.task)
                revision = Revision(
                    venue_id, action, self._name, draft.label, picked, note, draft.seconds
                )
                revisions.append(db, revision, request=request)
            drafts.discard(db, venue_id, self._name)
            queue.finish(db, venue_id, self._name)
        unseen = [r for r in label_state.history if r.id > draft.seen and r.author != self._name]
        return unseen[-1] if unseen else None
