"""One venue: why its pin moved, and one key to decide it."""

from dataclasses import dataclass, field, replace
from functools import partial

import pandas as pd
import streamlit as st

from workbench.review.case import Case
from workbench.review.decisions import BY_HAND
from workbench.review.moves import Moves, View
from workbench.review.precedence import REJECTED, VETOED
from workbench.review.session import ReviewSession
from workbench.ui import text
from workbench.ui.map.component import Message, handle_message, mark_answered, show_map
from workbench.ui.map.scene import MapButton, Notice
from workbench.ui.pages.review import filters
from workbench.ui.pages.review.case_scene import case_scene
from workbench.ui.venue_panel import show_venue
from workbench.workspace import Workspace

_QUEUE_LENGTH = 2000
_NAVIGATION = [
    MapButton("close", "All moves", "escape", "top"),
    MapButton("back", "Back", "arrowleft", "top"),
    MapButton("next", "Next", "arrowright", "top"),
    MapButton("undo", "Undo", "u", "top"),
    MapButton("others", "Other methods", "o", "top"),
    MapButton("", "Comment", "k", "none", focuses="comment"),
]
_WRONG_SHAPES = MapButton("return", "Shapes are wrong", "w", decides=True)
_OVERRULING = [MapButton("place", "Place", "l"), MapButton("reject", "Reject", "x", decides=True)]
_ACCEPT = MapButton("accept", "Accept", "a", primary=True, decides=True)
# After placing a pin, the accepting key reads as "confirm". It must not discard that pin.
_ONCE_PLACED = [
    MapButton("accept", "Use the model's", "d", decides=True),
    MapButton("next", "Keep", "a", primary=True),
]


@dataclass
class _ReviewTab:
    queue: list[str] = field(default_factory=list)
    """Fixed when the list was left, so that deciding a venue does not reshuffle those ahead."""
    notice: Notice | None = None
    is_placing: bool = False
    shows_others: bool = False


def show(workspace: Workspace, moves: Moves, view: View) -> None:
    if "review_tab" not in st.session_state:
        first, _ = filters.from_address().first(moves.table(view), _QUEUE_LENGTH)
        st.session_state.review_tab = _ReviewTab(list(first.index))
    tab: _ReviewTab = st.session_state.review_tab
    if mistake := handle_message(
        "venue_map", partial(_act, tab, ReviewSession(workspace, moves.require_shipping))
    ):
        tab.notice = mistake

    case = Case.of(moves, view, st.query_params["venue"])
    ships = case.ships
    actions = [*_NAVIGATION, *[_WRONG_SHAPES] * len(case.label)]
    if ships is None:
        actions.append(MapButton("ship", "The pin that ships", "s", primary=True))
    else:
        actions += _OVERRULING + (_ONCE_PLACED if ships.decision in BY_HAND else [_ACCEPT])
    cell = st.query_params.get("cell", "")

    on_map, beside = st.columns([7, 2])
    with on_map:
        seen = case_scene(
            workspace,
            case,
            int(cell) if cell.isdecimal() else None,
            shows_others=tab.shows_others,
        )
        show_map(
            replace(
                seen,
                actions=actions,
                notice=tab.notice,
                reports=("click",) if tab.is_placing else (),
            ),
            "venue_map",
        )
    with beside:
        _show_panel(workspace, case, tab)


def _act(tab: _ReviewTab, reviewer: ReviewSession, message: Message) -> None:
    venue_id, comment = message.subject["venue_id"], st.session_state.get("comment", "").strip()
    if message.command == "view":
        return
    was_placing, tab.is_placing, tab.notice = tab.is_placing, False, None
    match message.command:
        case "accept" | "reject" | "return":
            decide = {
                "accept": reviewer.accept,
                "reject": reviewer.reject,
                "return": reviewer.return_label,
            }
            decide[message.command](venue_id, comment, message.id)
            done = (
                "Returned the label of"
                if message.command == "return"
                else f"{message.command.capitalize()}ed"
            )
            _step(tab, venue_id, 1)
            tab.notice = Notice(
                f"{done} {message.subject['name']}. {tab.notice.text if tab.notice else ''}",
                "success",
            )
        case "place":
            tab.is_placing = not was_placing
            tab.notice = Notice("Click where the pin belongs.") if tab.is_placing else None
        case "click" if message.at:
            reviewer.place(venue_id, *message.at, comment, message.id)
            tab.notice = Notice("Placed. This pin ships, whatever is trained later.", "success")
        case "undo":
            undone = reviewer.undo(message.id)
            _go_to(undone[0] if len(undone) == 1 else venue_id)
            tab.notice = Notice(
                "Undone." if len(undone) == 1 else f"Undid {len(undone):,} decisions."
            )
        case "next" | "back":
            _step(tab, venue_id, 1 if message.command == "next" else -1)
        case "cell":
            st.query_params["cell"] = message.value
        case "others":
            tab.shows_others = not tab.shows_others
        case "ship":
            st.query_params["view"] = "shipping"
            _leave()
        case "close" if not was_placing:
            _go_to(None)
            _leave()


def _step(tab: _ReviewTab, venue_id: str, step: int) -> None:
    position = tab.queue.index(venue_id) + step if venue_id in tab.queue else 0
    if 0 <= position < len(tab.queue):
        _go_to(tab.queue[position])
    else:
        tab.notice = Notice(f"That is the {'end' if step > 0 else 'start'} of the list.")


def _go_to(venue_id: str | None) -> None:
    st.session_state.comment = ""
    kept = {
        name: st.query_params.get_all(name)
        for name in st.query_params
        if name not in ("venue", "cell")
    }
    st.query_params.from_dict(kept | ({"venue": [venue_id]} if venue_id else {}))


def _leave() -> None:
    mark_answered("venue_map")
    st.rerun()


def _explain(case: Case) -> list[str]:
    """A headline, and then what else there is to know of the move."""
    move, ships = case.move, case.ships
    described = [case.sentence()]
    described += [] if pd.isna(move.confidence) else [f"Confidence {move.confidence:.0%}."]
    if ships is None:
        described += [f"The pin stays: {move.reason}."] * (move.reason != "proposed")
        return described + [f"Failed: {move.cause}."] * isinstance(move.cause, str)

    if ships.decision in BY_HAND:
        said = [f"{ships.decision.capitalize()} by hand. {case.sentence()}"]
    elif isinstance(ships.held_because, str):
        said = [f"Held for review: {ships.held_because}.", "The proposal:", *described]
    elif ships.reason == REJECTED and move.changes:
        said = ["The pin goes back to where it was.", *described]
    elif ships.reason in (REJECTED, VETOED):
        said = ["The live pin stays.", "The model's move:", *described]
    else:
        said = described + [f"Reason: {ships.reason}."] * (ships.reason != "proposed")
    said += ["It may have relocated."] * bool(ships.relocated)
    said += ["Its label calls the model's move worse."] * bool(ships.is_vetoed)
    if isinstance(ships.decided_by, str):
        what = ships.decision.capitalize() if isinstance(ships.decision, str) else "Last decided"
        said += [f"{what} by {ships.decided_by}, {text.when(ships.decided_at)}.", ships.comment]
    return said


def _show_panel(workspace: Workspace, case: Case, tab: _ReviewTab) -> None:
    show_venue(case.venue_id, case.batch.venues.iloc[0], len(case.batch.checkins.lat))
    headline, *facts = _explain(case)
    st.markdown(f"#### {headline}", anchors=False)
    st.text(" ".join(facts))
    st.text_input("Comment, for the next decision", key="comment")
    position = (
        f"{tab.queue.index(case.venue_id) + 1:,} of {len(tab.queue):,}. "
        if case.venue_id in tab.queue
        else ""
    )
    about = (
        "The pin that ships." if case.ships is not None else "A held-out pin, against its label."
    )
    text.caption(" ".join([position + about, *workspace.data_caveats()]))
