"""One person's decisions on the pins that ship."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd

from workbench import geo
from workbench.errors import WorkbenchError
from workbench.evaluation.rule import score
from workbench.labeling.revisions import current_labels
from workbench.labeling.session import LabelingSession, OpenWorkspace
from workbench.people import Role
from workbench.review import decisions, duplicates, releasing
from workbench.review.decisions import Decision
from workbench.review.moves import MoveFilter, shipping_moves
from workbench.review.seen import ChangedError, Seen
from workbench.review.shipping import Shipping
from workbench.runs.model_in_use import ModelInUse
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

    A page also passes what it has shown as `seen`. The call is then refused, with the news, if the
    model in use, the pin or the decision on it is no longer that.
    """

    def __init__(self, workspace: OpenWorkspace, shipping: Callable[[], Shipping]) -> None:
        workspace.person.require(Role.REVIEWER)
        self._workspace, self._store, self._shipping = workspace, workspace.store, shipping

    def accept(
        self,
        venue_ids: str | Iterable[str],
        comment: str = "",
        request: str | None = None,
        *,
        seen: Seen | None = None,
    ) -> None:
        """Let the proposed pins ship, even if they were held."""
        self._decide("accepted", self._finder(venue_ids), _acceptances, comment, request, seen)

    def reject(
        self,
        venue_ids: str | Iterable[str],
        comment: str = "",
        request: str | None = None,
        *,
        seen: Seen | None = None,
    ) -> None:
        """Keep the live pins. Where the move has shipped already, go back to the pin before it."""
        self._decide("rejected", self._finder(venue_ids), self._rejections, comment, request, seen)

    def place(
        self,
        venue_id: str,
        lat: float,
        lon: float,
        comment: str = "",
        request: str | None = None,
        *,
        seen: Seen | None = None,
    ) -> None:
        """Ship this pin, whatever is trained or imported later."""
        if not (abs(lat) <= 90 and abs(lon) < np.inf):
            raise WorkbenchError(f"Latitude {lat} and longitude {lon} are not on the map.")
        placed = partial(self._placed_pin, lat=round(lat, 7), lon=round(float(geo.wrap(lon)), 7))
        self._decide("placed", self._finder(venue_id), placed, comment, request, seen)

    def keep(
        self,
        venue_id: str,
        comment: str = "",
        request: str | None = None,
        *,
        seen: Seen | None = None,
    ) -> None:
        """Confirm a pin that was placed by hand. That records nothing but a new comment."""

        def with_new_comment(settled: pd.DataFrame) -> pd.DataFrame:
            if not settled.decision.isin(decisions.BY_HAND).all():
                raise WorkbenchError(f"Venue {venue_id!r} has no pin that was placed by hand.")
            return settled[(settled.comment != comment) & bool(comment)]

        self._decide("placed", self._finder(venue_id), with_new_comment, comment, request, seen)

    def revert(
        self, venue_id: str, release: int, comment: str = "", request: str | None = None
    ) -> None:
        """Ship the pin that a venue had in a release again. It holds as a placed pin does."""
        pin = releasing.released_pin(self._store, release, venue_id)
        self._require_venues(venue_id)
        self._record("reverted", pin, f"Back to release {release}. {comment}".strip(), request)

    def acceptable(self, wanted: MoveFilter) -> pd.DataFrame:
        """List the undecided moves that pass a filter: held ones only if it shows just those."""
        return _proposed_moves(open_moves(self._shipping(), wanted))

    def accept_all(self, wanted: MoveFilter, comment: str = "", *, seen: Seen | None = None) -> int:
        """Accept the `acceptable` moves as one act, and count them."""
        return self._decide_all("accepted", wanted, comment, seen)

    def reject_all(self, wanted: MoveFilter, comment: str = "", *, seen: Seen | None = None) -> int:
        """Reject the `acceptable` moves as one act, and count them."""
        return self._decide_all("rejected", wanted, comment, seen)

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

    def return_label(
        self,
        venue_id: str,
        comment: str = "",
        request: str | None = None,
        *,
        seen: Seen | None = None,
    ) -> None:
        """Send a wrong label back to the labeling queue. A move that it stopped is then held."""
        with self._store.read() as db:
            if decisions.was_received(db, request):
                return
        if seen:
            settled = self._finder(venue_id)() if seen.pins else None
            seen.require_unchanged(self._model_in_use(), settled)
        self._send_back(venue_id, comment, request, seen.label if seen else None)
        self._record("returned", pd.DataFrame(index=[venue_id]), comment, request)

    def undo(self, request: str | None = None, *, seen: int | None = None) -> list[str]:
        """Undo this person's latest decision, and name its venues. `seen` is that act's id."""
        author = self._author()
        with self._store.write() as db:
            if repeated := decisions.undone_by(db, request):
                return decisions.venues_of(db, repeated)
            act = _require_act(decisions.undoable(db, author), "undo", seen)
            decisions.undo(db, act, author, request)
            venue_ids = decisions.venues_of(db, act)
        if act.decision == "returned":
            LabelingSession(self._workspace).undo_return(act.venue_id)
        return venue_ids

    def redo(self, *, seen: int | None = None) -> list[str]:
        """Make the decision again that was undone last, unless somebody else has decided since."""
        author = self._author()
        with self._store.read() as db:
            act = _require_act(decisions.redoable(db, author), "redo", seen)
        if act.decision == "returned":
            self._send_back(act.venue_id, act.comment, None, act.last_revision)
        with self._store.write() as db:
            _require_act(decisions.redoable(db, author), "redo", act.id)
            venue_ids = decisions.venues_of(db, act)
            others = decisions.decided_by_others(self._store, author, act.id, venue_ids)
            if act.decision != "returned":
                for venue_id, other in others.items():
                    raise ChangedError(f"{other} has decided venue {venue_id!r} meanwhile")
            decisions.redo(db, act)
        return venue_ids

    def _decide(
        self,
        decision: Decision,
        find_venues: Callable[[], pd.DataFrame],
        to_rows: Callable[[pd.DataFrame], pd.DataFrame],
        comment: str,
        request: str | None,
        seen: Seen | None,
    ) -> int:
        """Record a decision on some rows of `pins_that_ship`, and count them.

        The rows are found and compared with `seen` under the database's write lock, so nobody can
        change them before the decision is stored.
        """
        author = self._author()
        with self._store.write() as db:
            if decisions.was_received(db, request):
                return 0
            settled = find_venues()
            if seen:
                seen.require_unchanged(self._model_in_use(), settled)
            rows = to_rows(settled)
            if len(rows):
                decisions.record(db, decision, rows, author, comment, request)
        return len(rows)

    def _decide_all(
        self, decision: Decision, wanted: MoveFilter, comment: str, seen: Seen | None
    ) -> int:
        shipping = self._shipping()
        shipping.current()  # the slow first reading, which must not keep other writers waiting
        find_venues = partial(open_moves, shipping, wanted)
        return self._decide(decision, find_venues, _proposed_moves, comment, None, seen)

    def _finder(self, venue_ids: str | Iterable[str]) -> Callable[[], pd.DataFrame]:
        """A function that gives the venues' rows. The model's pins are computed now, if need be."""
        wanted = [venue_ids] if isinstance(venue_ids, str) else [*venue_ids]
        return partial(self._shipping().venues, wanted)

    def _rejections(self, settled: pd.DataFrame) -> pd.DataFrame:
        moves = _proposed_moves(settled)
        has_shipped = ~settled.is_move & (settled.origin != "imported") & ~is_changed(settled)
        for venue_id, live in settled[has_shipped].iterrows():
            earlier = releasing.pin_before_live(self._store, str(venue_id))
            moves.loc[venue_id] = (live.lat, live.lon, *earlier)
        # Saying it twice must not lose the way back.
        is_repeated = (settled.decision == "rejected") & is_changed(settled)
        earlier = decisions.read(self._store, ["rejected"], settled.index[is_repeated])
        moves.loc[is_repeated] = decisions.latest_per_venue(earlier)[decisions.POSITIONS]
        return moves

    def _placed_pin(self, settled: pd.DataFrame, lat: float, lon: float) -> pd.DataFrame:
        pin = settled.assign(lat=lat, lon=lon)
        label = current_labels(self._store, list(settled.index))
        if len(label) and not settled.relocated.any():
            live = settled.assign(lat=settled.before_lat, lon=settled.before_lon)
            radius_m = self._shipping().model.settings.radius_m
            if score(label, live, pin, radius_m).worse.any():
                raise WorkbenchError(_WORSE.format(settled.index[0]))
        return pin

    def _send_back(
        self, venue_id: str, comment: str, request: str | None, newest_seen: int | None
    ) -> None:
        """Return a venue's label, unless it is newer than the revision `newest_seen`."""
        labeling = LabelingSession(self._workspace)
        label_state = labeling.label_state(venue_id)
        if newest_seen and (label := label_state.current) and label.id > newest_seen:
            raise ChangedError(f"{label.author} has drawn a newer label than the one shown")
        reason = comment or "The shapes are wrong."
        labeling.send_back(venue_id, reason, request, seen=label_state.latest_id)

    def _model_in_use(self) -> ModelInUse:
        return ModelInUse.of(self._store, self._workspace.settings.for_training())

    def _author(self) -> str:
        self._workspace.person.require(Role.REVIEWER)
        return self._workspace.person.name

    def _require_venues(self, *venue_ids: str) -> None:
        for venue_id in set(venue_ids) - set(venues.file_pins(self._store, venue_ids).index):
            raise WorkbenchError(f"There is no venue {venue_id!r}.")

    def _record(
        self, decision: Decision, rows: pd.DataFrame, comment: str, request: str | None
    ) -> None:
        author = self._author()
        with self._store.write() as db:
            decisions.record(db, decision, rows, author, comment, request)


def open_moves(shipping: Shipping, wanted: MoveFilter) -> pd.DataFrame:
    """The rows of `pins_that_ship` that Accept all and Reject all decide."""
    settled, _ = shipping.current()
    is_open = settled.is_move & settled.decision.isna() & ~settled.is_vetoed
    is_open &= ~settled.closed & settled.duplicate_of.isna()
    is_open &= settled.held_because.isna() | (wanted.show == "held")
    return settled[is_open & wanted.passes(shipping_moves(settled))]


def _require_act(
    act: decisions.Act | None, verb: Literal["undo", "redo"], seen: int | None
) -> decisions.Act:
    if act is None:
        raise WorkbenchError(f"You have no decision to {verb}.")
    if seen not in (None, act.id):
        raise ChangedError(f"the decision to {verb} is no longer the one that this tab knew of")
    return act


def _acceptances(settled: pd.DataFrame) -> pd.DataFrame:
    for venue_id in settled.index[settled.is_vetoed]:
        raise WorkbenchError(_WORSE.format(venue_id))
    return _proposed_moves(settled)


def _proposed_moves(settled: pd.DataFrame) -> pd.DataFrame:
    return settled.assign(lat=settled.proposed_lat, lon=settled.proposed_lon)[decisions.POSITIONS]
