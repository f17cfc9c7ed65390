"""Revisions, and the rule that says what a venue's revisions add up to.

The latest label that was saved, imported or approved counts, unless it was returned or withdrawn
afterwards. Nothing else ever counts, or unseats a label that does. Somebody who disagrees with a
label opens a dispute, which stays open until a reviewer settles it or the label is withdrawn.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

from workbench.labeling.label import Label
from workbench.storage.store import now

RevisionAction = Literal[
    "label",
    "begin",  # an import brought one shape of the two
    "skip",
    "agree",  # a blind second opinion, as is "dispute"
    "dispute",
    "propose",  # other shapes for a label that the person may not replace
    "report",  # a reason to skip a venue that has somebody else's label
    "approve",
    "return",
    "reinstate",  # a return was undone
    "withdraw",
]
State = Literal[
    "labelled", "agreed", "disputed", "approved", "incomplete", "returned", "withdrawn", "skipped"
]
Picked = Literal["random", "filtered", "searched", "uncertain", "listed", "imported", "targeted"]
"""How a venue came to be labelled. Only a random pick is a fair sample of all venues."""

_DESCRIPTIONS: dict[RevisionAction, str] = {
    "label": "Saved",
    "begin": "Begun",
    "skip": "Skipped",
    "agree": "Second opinion (agrees)",
    "dispute": "Second opinion (disagrees)",
    "propose": "Change proposed",
    "report": "Reported",
    "approve": "Approved",
    "return": "Returned",
    "reinstate": "Return undone",
    "withdraw": "Withdrawn",
}


@dataclass(frozen=True)
class Revision:
    """One thing that somebody did to a venue's label."""

    venue_id: str
    action: RevisionAction
    author: str
    label: Label = field(default_factory=Label)
    picked: Picked | None = None
    note: str = ""
    seconds: float | None = None
    at: str = field(default_factory=now)
    id: int = 0
    """The database gives the id when the revision is stored."""

    @property
    def has_shapes(self) -> bool:
        return self.label.venue is not None or self.label.block is not None

    def describe(self) -> str:
        """Say what was done, by whom and when."""
        when, note = self.at[:16].replace("T", " "), f": {self.note}" if self.note else ""
        return f"{_DESCRIPTIONS[self.action]} by {self.author}, {when} UTC{note}"


@dataclass(frozen=True)
class LabelState:
    """What a venue's revisions add up to."""

    history: tuple[Revision, ...] = ()
    state: State | None = None
    current: Revision | None = None
    """The label that counts."""
    objections: tuple[Revision, ...] = ()
    """In a dispute, the latest word of each person who has disagreed with the label."""

    @classmethod
    def of(cls, revisions: Iterable[Revision]) -> "LabelState":
        """Add up a venue's revisions, given the oldest first."""
        history = tuple(revisions)
        so_far = before_return = cls()
        for revision in history:
            if revision.action == "return" and so_far.current:
                before_return = so_far
            is_reinstated = revision.action == "reinstate" and so_far.state == "returned"
            so_far = before_return if is_reinstated else so_far._after(revision)
        return replace(so_far, history=history)

    @property
    def latest_id(self) -> int:
        return self.history[-1].id if self.history else 0

    @property
    def picked(self) -> Picked | None:
        """A venue is picked once. Editing or importing its label later does not change how."""
        return next((revision.picked for revision in self.history if revision.picked), None)

    @property
    def to_edit(self) -> Revision | None:
        """The shapes to go on from: those that count, or those that were returned or begun."""
        if self.state in ("returned", "incomplete"):
            return self.latest("label", "approve", "begin")
        return self.current

    def latest(self, *actions: RevisionAction, by: str | None = None) -> Revision | None:
        """Find the newest revision with one of these actions, by anybody or by one person."""
        matches = (r for r in self.history[::-1] if r.action in actions and by in (None, r.author))
        return next(matches, None)

    def _after(self, revision: Revision) -> "LabelState":
        others = tuple(r for r in self.objections if r.author != revision.author)
        match revision.action:
            case "label" if self.state == "disputed":
                return replace(self, current=revision)
            case "label":
                return LabelState(state="labelled", current=revision)
            case "approve":
                return LabelState(state="approved", current=revision)
            case "agree" if self.state == "labelled":
                return replace(self, state="agreed")
            case "agree" if len(others) < len(self.objections):
                return replace(self, objections=(*others, revision))
            case "dispute" | "propose" | "report" if self.current:
                return replace(self, state="disputed", objections=(*others, revision))
            case "return" if self.current:
                return LabelState(state="returned")
            case "withdraw" if self.current:
                return LabelState(state="withdrawn")
            case "begin" if not self.current:
                return LabelState(state="incomplete")
            case "skip" if not self.current:
                return LabelState(state="skipped")
        return self
