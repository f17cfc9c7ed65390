"""Label: the next venue, two shapes, the next venue."""

from functools import partial

import streamlit as st

from workbench.bundled import DRAWING_GUIDE
from workbench.data import venues
from workbench.desk import SKIP_REASONS, Sheet
from workbench.errors import WorkbenchError
from workbench.people import Role
from workbench.truth.queue import Narrowing
from workbench.truth.revisions import Revision
from workbench.ui import identity, text
from workbench.ui.editing import Editing, finished
from workbench.ui.map.component import Message, act_once, show_map
from workbench.ui.map.scene import Action
from workbench.ui.venue_panel import show_venue
from workbench.workspace import Workspace

_ACTIONS = [
    Action("back", "Back", "arrowleft"),
    Action("next", "Later", "arrowright"),
    Action("skip", "Skip", "s", choices=SKIP_REASONS, decides=True),
    Action("save", "Save", "enter", primary=True, decides=True),
    Action("", "Find a venue", "/", "none", focuses="search"),
    Action("", "History of this venue", "y", "none", focuses="history"),
    Action("", "Narrow the queue", "u", "none", focuses="narrow"),
    Action("", "How to draw", "i", "none", focuses="guide"),
]
_DONE = {
    "label": "Saved",
    "begin": "Begun",
    "agree": "Second opinion",
    "dispute": "Second opinion (disagrees)",
    "approve": "Approved",
    "return": "Returned",
    "withdraw": "Withdrawn",
    "skip": "Skipped",
}


def show(workspace: Workspace) -> None:
    editing = Editing(workspace, "label")
    editing.open_linked()
    if mistake := act_once("label_map", partial(_act, editing)):
        editing.tab.notice = mistake
    if editing.venue_id is None:
        _open_next(editing)
    editing.link()

    on_map, beside = st.columns([7, 2])
    with on_map:
        if editing.tab.sheet:
            show_map(editing.scene(_ACTIONS, [], []), "label_map")
        else:
            _show_empty_queue(editing)
    with beside:
        if sheet := editing.tab.sheet:
            show_venue(sheet.draft.venue_id, sheet.venue, len(sheet.checkins.lat))
            _show_situation(editing, sheet)
        _show_search(editing)
        with st.container(horizontal=True):
            _show_narrowing(editing)
            _show_history(editing)
            if st.button("How to draw", key="guide"):
                _show_guide()
        hand_over = partial(editing.desk.hand_over, editing.venue_id or "")
        identity.show_person(workspace.person, workspace.settings.access, hand_over)
        text.caption(" ".join(workspace.standing_notes()))


def _act(editing: Editing, message: Message) -> None:
    tab, desk = editing.tab, editing.desk
    if (draft := editing.take(message)) is None:
        return
    match message.command:
        case "save":
            editing.report_saved("Saved", desk.save(finished(draft), message.id))
        case "skip":
            desk.skip(draft, message.value, message.id)
            editing.report_saved("Skipped", None)
        case "next":
            tab.passed.add(draft.venue_id)
        case "back":
            if not tab.trail:
                raise WorkbenchError("This is the first venue in this tab.")
            editing.open(tab.trail.pop(), going_back=True)
            return
    _open_next(editing)


def _open_next(editing: Editing) -> None:
    state = st.session_state
    narrowing = Narrowing(
        state.get("category"),
        state.get("country"),
        state.get("area"),
        state.get("least_sure", False),
    )
    editing.open(editing.desk.next_venue(narrowing, editing.tab.passed))


def _go_to(editing: Editing, venue_id: str | None) -> None:
    editing.tab.notice = None
    editing.open(venue_id)
    editing.link()


def _show_empty_queue(editing: Editing) -> None:
    if editing.tab.notice:
        text.notes([editing.tab.notice.text])
    if not editing.workspace.holdings()["venues"]:
        st.subheader("Nothing to label yet")
        st.write("Import check-ins on the Data page, and their venues will appear here.")
        return
    st.subheader("The queue is empty")
    st.write("No free venue needs a label. Widen the queue, find a venue to edit, or train.")
    if editing.tab.passed:
        st.button("Return to those left for later", on_click=editing.tab.passed.clear)


def _show_situation(editing: Editing, sheet: Sheet) -> None:
    standing = sheet.standing
    if sheet.held_by:
        st.warning(text.escape(f"{sheet.held_by} has this venue open."))
    if sheet.may_have_relocated:
        st.warning("Its recent check-ins lie away from the older ones. Has it relocated?")
    if standing.state == "returned":
        last = next(r for r in reversed(standing.history) if r.action == "return")
        st.warning(text.escape(f"Returned by {last.author}: {last.note}"))
    elif standing.counts:
        text.caption(f"Labelled by {standing.counts.author}, {standing.counts.at[:10]}.")
    elif standing.state:
        text.caption(f"{_describe(standing.history[-1])}.")
    if sheet.draft.task == "second":
        text.caption("A second opinion: the first person's shapes are hidden.")
    if not editing.basemap.street_files or not editing.basemap.building_files:
        missing = "streets" if not editing.basemap.street_files else "buildings"
        text.caption(
            f"No {missing} were imported, so there are no suggestions from them: draw by hand."
        )
    if sheet.is_unsaved:

        def discard() -> None:
            editing.desk.discard(sheet.draft.venue_id)
            _go_to(editing, sheet.draft.venue_id)

        st.button(
            "Draft kept. Discard it", on_click=discard, type="tertiary", icon=":material/delete:"
        )


def _show_search(editing: Editing) -> None:
    def go(venue_id: str) -> None:
        st.session_state.search = ""
        _go_to(editing, venue_id)

    words = st.text_input("Find a venue", key="search", placeholder="Name or id").strip()
    if not words:
        return
    found = venues.search(editing.workspace.store, words, limit=6)
    for n, (venue_id, name) in enumerate(found.name.fillna("").items()):
        label = text.escape(f"{name} ({venue_id})".strip())
        st.button(label, key=f"found_{n}", on_click=go, args=[venue_id], type="tertiary")
    if found.empty:
        st.caption("No venue has that in its name or id.")


def _show_narrowing(editing: Editing) -> None:
    def requeue() -> None:
        st.session_state.area = editing.tab.looking_at if st.session_state.in_view else None
        _go_to(editing, None)

    with st.popover("Queue", key="narrow"):
        for column in ("category", "country"):
            values = venues.distinct(editing.workspace.store, column)
            st.selectbox(
                column.capitalize(), values, None, key=column, placeholder="Any", on_change=requeue
            )
        st.toggle("Only the area now on the map", key="in_view", on_change=requeue)
        st.toggle("Those the model is least sure of first", key="least_sure", on_change=requeue)
        st.caption(
            "These labels train the model, but only the default queue's count in its figures."
        )


def _show_history(editing: Editing) -> None:
    sheet, desk, person = editing.tab.sheet, editing.desk, editing.workspace.person
    if sheet is None:
        return
    venue_id, counts = sheet.draft.venue_id, sheet.standing.counts

    def change(revision: Revision | None) -> None:
        with text.showing_errors():
            desk.restore(venue_id, revision.id) if revision else desk.withdraw(venue_id)
            _go_to(editing, venue_id)

    with st.popover("History", key="history", disabled=not sheet.standing.history):
        for revision in reversed(sheet.standing.history[-20:]):
            with st.container(horizontal=True, vertical_alignment="center"):
                st.text(_describe(revision) + (" (counts)" if revision == counts else ""))
                if revision.has_shapes and revision != counts:
                    st.button(
                        "Restore", key=f"restore_{revision.id}", on_click=change, args=[revision]
                    )
        if counts and (counts.author == person.name or person.role >= Role.REVIEWER):
            st.button("Withdraw the label", on_click=change, args=[None])


def _describe(revision: Revision) -> str:
    note = f": {revision.note}" if revision.note else ""
    return f"{_DONE[revision.action]} by {revision.author}, {text.when(revision.at)}{note}"


@st.dialog("How to draw", width="large")
def _show_guide() -> None:
    st.markdown(DRAWING_GUIDE.read_text(encoding="utf-8").split("\n", 1)[1])
