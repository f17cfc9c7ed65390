"""One person's decisions on the pins that ship."""

import pandas as pd

from workbench import geo
from workbench.desk import Desk
from workbench.errors import WorkbenchError
from workbench.evaluation.rule import score
from workbench.people import Role
from workbench.pins.applying import stored_pins
from workbench.pins.model import SHIPPED
from workbench.review.moves import Filter, Moves
from workbench.truth import decisions
from workbench.truth.decisions import Decision
from workbench.truth.drafts import Draft
from workbench.truth.revisions import current_labels
from workbench.workspace import Workspace


class Reviewer:
    """Decides the pins of the run in use. Acts with one `request` count once."""

    def __init__(self, workspace: Workspace, moves: Moves | None = None) -> None:
        workspace.person.require(Role.REVIEWER)
        if moves is None:
            run = workspace.run_in_use()
            moves = Moves(workspace.store, run, stored_pins(workspace.store, run, SHIPPED))
        self._workspace, self._store, self._moves = workspace, workspace.store, moves

    def accept(self, venue_id: str, comment: str = "", request: str | None = None) -> None:
        pin = self._proposal(venue_id)
        self._refuse_if_worse(pin)
        self._record("accepted", pin, comment, request)

    def reject(self, venue_id: str, comment: str = "", request: str | None = None) -> None:
        """Keep the before pin."""
        self._record("rejected", self._proposal(venue_id), comment, request)

    def place(
        self, venue_id: str, lat: float, lon: float, comment: str = "", request: str | None = None
    ) -> None:
        if not (abs(lat) <= 90 and abs(lon) < float("inf")):
            raise WorkbenchError(f"Latitude {lat} and longitude {lon} are not on the map.")
        pin = self._proposal(venue_id).assign(lat=round(lat, 7), lon=round(float(geo.wrap(lon)), 7))
        self._refuse_if_worse(pin)
        self._record("placed", pin, comment, request)

    def acceptable(self, among: Filter) -> pd.DataFrame:
        """The moves that pass a filter, are undecided, and are not worse by their label."""
        self._proposals()
        moves = self._moves.table("shipping")
        is_open = (moves.decision == "undecided") & (moves.verdict != "worse") & (moves.moved_m > 0)
        return moves.loc[among.passes(moves) & is_open, decisions.POSITIONS]

    def accept_all(self, among: Filter, comment: str = "") -> int:
        pins = self.acceptable(among)
        if len(pins):
            self._record("accepted", pins, comment, None)
        return len(pins)

    def undo(self, request: str | None = None) -> list[str]:
        """Undo this person's latest decision, and name its venues."""
        decision, venue_ids = decisions.undo(self._store, self._workspace.person.name, request)
        desk = Desk(self._workspace)
        for venue_id in venue_ids if decision == "returned" else ():
            standing = desk.standing(venue_id)
            if standing.state == "returned" and standing.to_edit:  # and nobody has redrawn it since
                desk.approve(Draft(venue_id, standing.to_edit.label))
        return venue_ids

    def return_label(self, venue_id: str, comment: str = "", request: str | None = None) -> None:
        """The shapes are wrong: send the label back to the labeling queue."""
        Desk(self._workspace).send_back(venue_id, comment or "The shapes are wrong.", request)
        no_pin = pd.DataFrame(None, [venue_id], decisions.POSITIONS)
        self._record("returned", no_pin, comment, request)

    def _proposals(self) -> pd.DataFrame:
        if self._moves.shipping is None:
            raise WorkbenchError("The pins that ship have not been computed. Run `apply` first.")
        return self._moves.shipping.proposals

    def _proposal(self, venue_id: str) -> pd.DataFrame:
        if venue_id not in self._proposals().index:
            raise WorkbenchError(f"There is no pin for venue {venue_id!r}.")
        return self._proposals().loc[[venue_id]]

    def _refuse_if_worse(self, pin: pd.DataFrame) -> None:
        label = current_labels(self._store, list(pin.index))
        before = pin.assign(lat=pin.before_lat, lon=pin.before_lon)
        if (
            len(label)
            and score(label, before, pin, self._moves.run.record.recipe.radius_m).worse.any()
        ):
            raise WorkbenchError(
                "The venue's label says that this is worse than the before pin, so it cannot ship. "
                "If the shapes are wrong, return the label."
            )

    def _record(
        self, decision: Decision, pins: pd.DataFrame, comment: str, request: str | None
    ) -> None:
        decisions.record(self._store, decision, pins, self._workspace.person.name, comment, request)
