"""One venue: why its pin moved, and one key to decide it."""

from dataclasses import asdict, dataclass, field, replace
from functools import partial
from uuid import uuid4

import streamlit as st

from workbench.errors import WorkbenchError
from workbench.review.case import Case
from workbench.review.decisions import BY_HAND
from workbench.review.moves import MoveFilter, Moves, View
from workbench.review.reasoning import FAR_MOVE_M
from workbench.review.seen import Seen
from workbench.review.session import ReviewSession
from workbench.review.worklist import Worklist
from workbench.ui import text
from workbench.ui.current_pins import shared_claims
from workbench.ui.map.case_scene import alternatives, case_scene
from workbench.ui.map.component import Message, handle_message, mark_answered, show_map
from workbench.ui.map.scene import MapButton, Notice
from workbench.ui.pages.review import filters
from workbench.ui.pages.review.case_panel import show_case
from workbench.ui.pages.review.legend import show_legend
from workbench.ui.pages.review.undoing import History, undo_or_redo
from workbench.workspace import Workspace

MAP = "venue_map"

_WORKLIST_LENGTH = 2000
_NAVIGATION = [
    MapButton("close", "All moves", "escape", "top"),
    MapButton("back", "Back", "arrowleft", "top"),
    MapButton("next", "Next", "arrowright", "top"),
    MapButton("", "Comment", "k", "none", focuses="comment"),
]
_WRONG_SHAPES = MapButton("return", "Shapes are wrong", "w", decides=True)
_OVERRULING = [MapButton("place", "Place", "l"), MapButton("reject", "Reject", "x", decides=True)]
_ACCEPT = MapButton("accept", "Accept", "a", primary=True, decides=True)
# After placing a pin, the accepting key reads as "confirm". It must not discard that pin.
_ONCE_PLACED = [
    MapButton("accept", "Use the model's", "d", decides=True),
    MapButton("keep", "Keep", "a", primary=True),
]
_DONE = {
    "accept": "Accepted",
    "reject": "Rejected",
    "keep": "Kept the placed pin of",
    "return": "Returned the label of",
}


@dataclass
class ReviewTab:
    """What one browser tab remembers while it goes from venue to venue."""

    view: View
    wanted: MoveFilter
    worklist: Worklist
    notice: Notice | None = None
    is_placing: bool = False
    shows_others: bool = False
    is_close: bool = False
    comment_key: str = field(default_factory=lambda: uuid4().hex)

    def clear_comment(self) -> None:
        """Replace the box. Emptying it can be lost with a run that Streamlit cuts short."""
        self.comment_key = uuid4().hex


def start_tab(workspace: Workspace, moves: Moves, view: View, wanted: MoveFilter) -> ReviewTab:
    first, _ = wanted.first(moves.table(view), _WORKLIST_LENGTH)
    claims = shared_claims(workspace.path, view)
    worklist = Worklist(workspace.store, workspace.person.name, first.index, claims)
    st.session_state.review_tab = tab = ReviewTab(view, wanted, worklist)
    return tab


def show(workspace: Workspace, moves: Moves, view: View) -> bool:
    """Show the venue in the address. If this view lacks it, say so and return False."""
    tab: ReviewTab | None = st.session_state.get("review_tab")
    wanted = filters.from_address()
    if tab is None or (tab.view, tab.wanted) != (view, wanted):
        tab = start_tab(workspace, moves, view, wanted)
    if mistake := handle_message(MAP, partial(_act, workspace, moves, tab)):
        tab.notice = mistake
    try:
        case = Case.of(moves, view, st.query_params["venue"])
    except WorkbenchError as error:
        st.warning(text.escape(error))
        _go_to(tab, None)
        return False

    on_map, beside = st.columns([7, 3])
    with on_map:
        _show_map(workspace, case, tab)
    with beside:
        _show_panel(workspace, case, tab)
    return True


def _show_map(workspace: Workspace, case: Case, tab: ReviewTab) -> None:
    cell, history = st.query_params.get("cell", ""), History.of(workspace, case.view)
    drawn, legend = case_scene(
        workspace.settings,
        case,
        int(cell) if cell.isdecimal() else None,
        shows_others=tab.shows_others,
        is_close=tab.is_close,
    )
    name = case.move["name"]
    # The map sends this back with every key, so each key says what it was pressed on.
    subject = {
        "venue_id": case.venue_id,
        "name": name if isinstance(name, str) else case.venue_id,
        "seen": asdict(case.seen),
        "alternatives": alternatives(case),
        "is_close": tab.is_close,
        **history.subject,
    }
    drawn = replace(
        drawn,
        subject=subject,
        actions=[*_NAVIGATION, *history.buttons, *_buttons(case, tab)],
        notice=tab.notice,
        reports=("click",) if tab.is_placing else (),
    )
    show_map(drawn, MAP, height="calc(100vh - 8rem)")
    show_legend(legend)


def _buttons(case: Case, tab: ReviewTab) -> list[MapButton]:
    buttons = [_WRONG_SHAPES] * len(case.label)
    if case.moves.model.run:
        buttons.append(MapButton("others", "Other methods", "o", "top"))
    if case.move.moved_m > FAR_MOVE_M or tab.is_close:
        buttons.append(MapButton("zoom", "Both pins" if tab.is_close else "New pin", "z", "top"))
    if case.ships is None:
        return [*buttons, MapButton("ship", "The pin that ships", "s", primary=True)]
    for number in range(1, 1 + len(alternatives(case))):
        buttons.append(MapButton(str(number), "Runner-up", str(number), decides=True))
    return buttons + _OVERRULING + (_ONCE_PLACED if case.ships.decision in BY_HAND else [_ACCEPT])


def _show_panel(workspace: Workspace, case: Case, tab: ReviewTab) -> None:
    claims, person = shared_claims(workspace.path, case.view), workspace.person.name
    claims.claim(person, case.venue_id)
    show_case(case, workspace.settings.links)
    st.container(key="comment").text_input("Comment, for the next decision", key=tab.comment_key)
    listed, title = tab.worklist.venue_ids, case.moves.model.title
    about = [
        f"{listed.index(case.venue_id) + 1:,} of {len(listed):,}."
        if case.venue_id in listed
        else "",
        f"A held-out pin of {title}, against its label."
        if case.ships is None
        else f"The pin that ships, from {title}.",
    ]
    if other := claims.of_others(person).get(case.venue_id):
        about.append(f"{other} has this venue open too.")
    text.caption(" ".join([*about, *workspace.data_caveats()]))


def _act(workspace: Workspace, moves: Moves, tab: ReviewTab, message: Message) -> None:
    reviewer, subject = ReviewSession(workspace, moves.require_shipping), message.subject
    venue_id, comment = subject["venue_id"], st.session_state.get(tab.comment_key, "").strip()
    seen, was_placing = Seen(**subject["seen"]), tab.is_placing
    tab.is_placing, tab.notice = False, None
    match message.command:
        case "accept" | "reject" | "keep" | "return":
            decide = {
                "accept": reviewer.accept,
                "reject": reviewer.reject,
                "keep": reviewer.keep,
                "return": reviewer.return_label,
            }
            decide[message.command](venue_id, comment, message.id, seen=seen)
            tab.clear_comment()
            end = _step(tab, venue_id, forward=True)
            tab.notice = Notice(f"{_DONE[message.command]} {subject['name']}. {end}", "success")
        case "place":
            tab.is_placing = not was_placing
            tab.notice = Notice("Click where the pin belongs.") if tab.is_placing else None
        case "click" | "1" | "2" | "3":
            lat, lon = message.at or subject["alternatives"][int(message.command) - 1]
            reviewer.place(venue_id, lat, lon, comment, message.id, seen=seen)
            tab.notice = Notice("Placed. This pin ships, whatever is trained later.", "success")
        case "undo" | "redo":
            act, tab.notice = undo_or_redo(workspace, reviewer, tab.view, message)
            if act.venues == 1 and (
                tab.view == "shipping" or act.venue_id in moves.evaluation.index
            ):
                _go_to(tab, act.venue_id)
        case "next" | "back":
            end = _step(tab, venue_id, forward=message.command == "next")
            tab.notice = Notice(end) if end else None
        case "cell":
            st.query_params["cell"] = message.value
        case "others":
            tab.shows_others = not tab.shows_others
        case "zoom":
            tab.is_close = not tab.is_close
        case "ship":
            st.query_params["view"] = "shipping"
            _leave()
        case "close" if not was_placing:
            _go_to(tab, None)
            _leave()


def _step(tab: ReviewTab, venue_id: str, *, forward: bool) -> str:
    """Go to the next venue that is free. If there is none, return the words to say so."""
    if (other := tab.worklist.step(venue_id, forward=forward)) is None:
        return f"That is the {'end' if forward else 'start'} of the list."
    _go_to(tab, other)
    return ""


def _go_to(tab: ReviewTab, venue_id: str | None) -> None:
    tab.clear_comment()
    tab.is_close = False
    kept = {
        name: st.query_params.get_all(name)
        for name in st.query_params
        if name not in ("venue", "cell")
    }
    st.query_params.from_dict(kept | ({"venue": [venue_id]} if venue_id else {}))


def _leave() -> None:
    mark_answered(MAP)
    st.rerun()
