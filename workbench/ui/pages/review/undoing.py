"""Undo and redo. They are buttons of the map, which never take the focus from the keys."""

from dataclasses import dataclass
from typing import Self

from workbench.errors import WorkbenchError
from workbench.labeling.revisions import current_labels
from workbench.review import decisions
from workbench.review.decisions import BY_HAND, Act, Decision
from workbench.review.moves import View
from workbench.review.session import ReviewSession
from workbench.storage import venues
from workbench.ui.map.component import Message
from workbench.ui.map.scene import MapButton, Notice
from workbench.workspace import Workspace

_NOUNS: dict[Decision, str] = {
    "accepted": "acceptance of",
    "rejected": "rejection of",
    "placed": "placing of",
    "reverted": "revert of",
    "duplicate": "duplicate mark on",
    "distinct": "mark as no duplicate on",
    "returned": "return of the label of",
}


@dataclass(frozen=True)
class History:
    """The acts that a person can undo and redo in a view."""

    acts: dict[str, Act]
    """By command."""

    @classmethod
    def of(cls, workspace: Workspace, view: View) -> Self:
        """An evaluation shows no decisions on pins, so it takes none back."""
        name = workspace.person.name
        with workspace.store.read() as db:
            found = {"undo": decisions.undoable(db, name), "redo": decisions.redoable(db, name)}
        return cls(
            {
                command: act
                for command, act in found.items()
                if act and (view == "shipping" or act.decision == "returned")
            }
        )

    @property
    def subject(self) -> dict[str, int]:
        """What the scene must say, so that a key names the act that it was meant for."""
        return {command: act.id for command, act in self.acts.items()}

    @property
    def buttons(self) -> list[MapButton]:
        redo = [MapButton("redo", "Redo", "y", "top")] if "redo" in self.acts else []
        return [MapButton("undo", "Undo", "u", "top"), *redo]


def undo_or_redo(
    workspace: Workspace, reviewer: ReviewSession, view: View, message: Message
) -> tuple[Act, Notice]:
    """Carry out an `undo` or `redo` message. Return its act, and a notice that names it."""
    command, history = message.command, History.of(workspace, view)
    if command not in message.subject or command not in history.acts:
        where = " in the evaluation" if view == "evaluation" else ""
        raise WorkbenchError(f"You have no decision to {command}{where}.")
    act, seen = history.acts[command], message.subject[command]
    if command == "redo":
        reviewer.redo(seen=seen)
        return act, Notice(f"Redid your {_describe(workspace, act)}.", "success")
    reviewer.undo(message.id, seen=seen)
    said = f"Undid your {_describe(workspace, act)}."
    if act.decision == "returned" and current_labels(workspace.store, [act.venue_id]).empty:
        said += " The label stays returned, because somebody has worked on the venue since."
    if act.decision == "placed":
        standing = decisions.read(workspace.store, decisions.ON_PINS, [act.venue_id])
        if decisions.latest_per_venue(standing).decision.isin(BY_HAND).any():
            said += " It is still placed by hand, by the decision before that one."
    return act, Notice(said)


def _describe(workspace: Workspace, act: Act) -> str:
    if act.venues > 1:
        return f"{_NOUNS[act.decision]} {act.venues:,} moves"
    names = venues.snapshot(workspace.store, [act.venue_id]).venues.name.dropna()
    return f"{_NOUNS[act.decision]} {names.get(act.venue_id, act.venue_id)}"
