"""One person's decisions on the pins that ship."""

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from workbench import geo
from workbench.errors import WorkbenchError
from workbench.evaluation.rule import score
from workbench.labeling.drafts import Draft
from workbench.labeling.revisions import current_labels
from workbench.labeling.session import LabelingSession, OpenWorkspace
from workbench.people import Role
from workbench.review import decisions, duplicates, releasing
from workbench.review.decisions import Decision
from workbench.review.moves import MoveFilter, shipping_moves
from workbench.review.shipping import Shipping
from workbench.storage import venues
from workbench.storage.venue_pins import is_changed

_WORSE = (
    "The label of venue {!r} says that this is worse than its live pin, so it cannot ship. If the "
    "shapes are wrong, return the label."
)


class ReviewSession:
    """Decides the pins of the model in use. `Workspace.review` makes one.

    Every method takes a `comment`, which exports carry, and a `request`: calls with the same one
    count once, so that a message that is sent twice decides nothing twice.
    """

    def __init__(self, workspace: OpenWorkspace, shipping: Callable[[], Shipping]) -> None:
        workspace.person.require(Role.REVIEWER)
        self._workspace, self._store, self._shipping = workspace, workspace.store, shipping

    def accept(
        self, venue_ids: str | Iterable[str], comment: str = "", request: str | None = None
    ) -> None:
        """Let the proposed pins ship, even if they were held."""
        settled = self._settled(venue_ids)
        for venue_id in settled.index[settled.is_vetoed]:
            raise WorkbenchError(_WORSE.format(venue_id))
        self._record("accepted", _proposed_moves(settled), comment, request)

    def reject(
        self, venue_ids: str | Iterable[str], comment: str = "", request: str | None = None
    ) -> None:
        """Keep the live pins. Where the move has shipped already, go back to the pin before it."""
        settled = self._settled(venue_ids)
        moves = _proposed_moves(settled)
        has_shipped = ~settled.is_move & (settled.origin != "imported") & ~is_changed(settled)
        for venue_id, live in settled[has_shipped].iterrows():
            earlier = releasing.pin_before_live(self._store, str(venue_id))
            moves.loc[venue_id] = (live.lat, live.lon, *earlier)
        # Saying it twice must not lose the way back.
        is_repeated = (settled.decision == "rejected") & is_changed(settled)
        earlier = decisions.read(self._store, ["rejected"], settled.index[is_repeated])
        moves.loc[is_repeated] = decisions.latest_per_venue(earlier)[decisions.POSITIONS]
        self._record("rejected", moves, comment, request)

    def place(
        self, venue_id: str, lat: float, lon: float, comment: str = "", request: str | None = None
    ) -> None:
        """Ship this pin, whatever is trained or imported later."""
        if not (abs(lat) <= 90 and abs(lon) < np.inf):
            raise WorkbenchError(f"Latitude {lat} and longitude {lon} are not on the map.")
        settled = self._settled(venue_id)
        pin = settled.assign(lat=round(lat, 7), lon=round(float(geo.wrap(lon)), 7))
        label = current_labels(self._store, [venue_id])
        if len(label) and not settled.relocated.any():
            live = settled.assign(lat=settled.before_lat, lon=settled.before_lon)
            radius_m = self._shipping().model.settings.radius_m
            if score(label, live, pin, radius_m).worse.any():
                raise WorkbenchError(_WORSE.format(venue_id))
        self._record("placed", pin, comment, request)

    def revert(
        self, venue_id: str, release: int, comment: str = "", request: str | None = None
    ) -> None:
        """Ship the pin that a venue had in a release again. It holds as a placed pin does."""
        pin = releasing.released_pin(self._store, release, venue_id)
        self._require_venues(venue_id)
        self._record("reverted", pin, f"Back to release {release}. {comment}".strip(), request)

    def acceptable(self, wanted: MoveFilter) -> pd.DataFrame:
        """The undecided moves that pass a filter: the held ones only if it shows just those."""
        settled, _ = self._shipping().current()
        is_open = settled.is_move & settled.decision.isna() & ~settled.is_vetoed
        is_open &= ~settled.closed & settled.duplicate_of.isna()
        is_open &= settled.held_because.isna() | (wanted.show == "held")
        return _proposed_moves(settled[is_open & wanted.passes(shipping_moves(settled))])

    def accept_all(self, wanted: MoveFilter, comment: str = "") -> int:
        """Accept the `acceptable` moves as one act, and count them."""
        moves = self.acceptable(wanted)
        if len(moves):
            self._record("accepted", moves, comment, None)
        return len(moves)

    def mark_duplicate(
        self, venue_id: str, of: str, comment: str = "", request: str | None = None
    ) -> None:
        """Say that a venue is another one listed again. Its pin is no longer moved."""
        self._require_venues(venue_id, of)
        others = duplicates.marked(self._store)
        originals = [of]
        while (original := others.get(originals[-1])) and original not in originals:
            originals.append(original)
        if venue_id in originals:
            raise WorkbenchError(f"That would make venue {venue_id!r} a duplicate of itself.")
        self._record(
            "duplicate", pd.DataFrame({"other_venue_id": of}, [venue_id]), comment, request
        )

    def mark_distinct(
        self, venue_id: str, other: str, comment: str = "", request: str | None = None
    ) -> None:
        """Say that two venues are not one. They are no longer flagged, or marked, as duplicates."""
        self._require_venues(venue_id, other)
        pair = pd.DataFrame({"other_venue_id": other}, [venue_id])
        self._record("distinct", pair, comment, request)

    def return_label(self, venue_id: str, comment: str = "", request: str | None = None) -> None:
        """Send a wrong label back to the labeling queue. A move that it stopped is then held."""
        LabelingSession(self._workspace).send_back(
            venue_id, comment or "The shapes are wrong.", request
        )
        self._record("returned", pd.DataFrame(index=[venue_id]), comment, request)

    def undo(self, request: str | None = None) -> list[str]:
        """Undo this person's latest decision, and name its venues."""
        self._workspace.person.require(Role.REVIEWER)
        decision, venue_ids = decisions.undo(self._store, self._workspace.person.name, request)
        labeling = LabelingSession(self._workspace)
        for venue_id in venue_ids if decision == "returned" else ():
            label_state = labeling.label_state(venue_id)
            if (
                label_state.state == "returned" and label_state.to_edit
            ):  # and nobody has redrawn it since
                labeling.approve(Draft(venue_id, label_state.to_edit.label))
        return venue_ids

    def _settled(self, venue_ids: str | Iterable[str]) -> pd.DataFrame:
        return self._shipping().venues([venue_ids] if isinstance(venue_ids, str) else [*venue_ids])

    def _require_venues(self, *venue_ids: str) -> None:
        for venue_id in set(venue_ids) - set(venues.file_pins(self._store, venue_ids).index):
            raise WorkbenchError(f"There is no venue {venue_id!r}.")

    def _record(
        self, decision: Decision, rows: pd.DataFrame, comment: str, request: str | None
    ) -> None:
        person = self._workspace.person
        person.require(Role.REVIEWER)
        decisions.record(self._store, decision, rows, person.name, comment, request)


def _proposed_moves(settled: pd.DataFrame) -> pd.DataFrame:
    return settled.assign(lat=settled.proposed_lat, lon=settled.proposed_lon)[decisions.POSITIONS]
