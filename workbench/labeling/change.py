"""One person's change to one venue's label, inside the transaction that stores it."""

import sqlite3
from dataclasses import dataclass

from workbench.errors import WorkbenchError
from workbench.labeling import assignments, drafts, leases, queue, revisions
from workbench.labeling.assignments import Assignment
from workbench.labeling.drafts import Draft
from workbench.labeling.label import Label
from workbench.labeling.label_state import LabelState, Revision, RevisionAction


class LabelChangedError(WorkbenchError):
    """The label is no longer as the person saw it, so their action was refused."""

    def __init__(self, label_state: LabelState) -> None:
        history = label_state.history
        news = history[-1].describe().rstrip(".") if history else "Its label was taken back"
        super().__init__(
            f"Nothing was done, because the venue changed while you had it open. {news}."
        )
        self.latest_id = label_state.latest_id


@dataclass(frozen=True)
class Change:
    """The state that the transaction found, and the steps that actions are made of."""

    db: sqlite3.Connection
    venue_id: str
    author: str
    label_state: LabelState
    assignment: Assignment
    seen: int | None
    request: str | None

    @property
    def is_repeated(self) -> bool:
        return revisions.was_received(self.db, self.request)

    def has_missed(self, *actions: RevisionAction) -> bool:
        """Whether one of these actions came after what the person has seen."""
        latest = self.label_state.latest(*actions)
        return latest is not None and self.seen is not None and latest.id > self.seen

    def stale(self) -> LabelChangedError:
        return LabelChangedError(self.label_state)

    def require_up_to_date(self) -> None:
        if self.seen is not None and self.label_state.latest_id > self.seen:
            raise self.stale()

    def require_label(self) -> Revision:
        if self.label_state.current is None:
            raise WorkbenchError("The venue has no label that counts.")
        return self.label_state.current

    def hidden_label(self) -> Label:
        """The label that a blind answer is about. Without it, the answer must not become one."""
        current = self.label_state.current
        if current is None or current.author == self.author:
            raise self.stale()
        return current.label

    def append(self, action: RevisionAction, draft: Draft | None = None, note: str = "") -> None:
        picked = self.label_state.picked or assignments.how_picked(
            self.db, self.venue_id, self.author
        )
        label, seconds = (draft.label, draft.seconds or None) if draft else (Label(), None)
        revision = Revision(self.venue_id, action, self.author, label, picked, note, seconds)
        request = None if self.is_repeated else self.request  # a change may append two revisions
        revisions.append(self.db, revision, request=request)

    def finish(self) -> None:
        """End the person's work on the venue."""
        drafts.discard(self.db, self.venue_id, self.author)
        leases.release(self.db, self.venue_id, self.author)
        assignments.finish(self.db, self.venue_id, self.author)
        if not self.assignment.is_blind:
            queue.finish_recheck(self.db, self.venue_id)
