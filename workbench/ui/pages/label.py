"""Label: the next venue, two shapes, the next venue."""

from functools import partial

import streamlit as st

from workbench.bundled import DRAWING_GUIDE
from workbench.errors import WorkbenchError
from workbench.labeling.label_state import Revision
from workbench.labeling.queue import QueueFilter
from workbench.labeling.session import SKIP_REASONS, VenueView
from workbench.people import Role
from workbench.storage import venues
from workbench.ui import text
from workbench.ui.editing import MapEditor, finished
from workbench.ui.map.component import Message, handle_message, show_map
from workbench.ui.map.scene import MapButton
from workbench.ui.venue_panel import show_venue
from workbench.workspace import Workspace

_ACTIONS = [
    MapButton("back", "Back", "arrowleft"),
    MapButton("next", "Later", "arrowright"),
    MapButton("skip", "Skip", "s", choices=SKIP_REASONS, decides=True),
    MapButton("save", "Save", "enter", primary=True, decides=True),
    MapButton("", "Find a venue", "/", "none", focuses="search"),
    MapButton("", "History of this venue", "y", "none", focuses="history"),
    MapButton("", "Narrow the queue", "u", "none", focuses="narrow"),
    MapButton("", "How to draw", "i", "none", focuses="guide"),
]


def show(workspace: Workspace) -> None:
    editor = MapEditor(workspace, "label")
    editor.open_linked()
    if mistake := handle_message("label_map", partial(_act, editor)):
        editor.tab.notice = mistake
    if editor.venue_id is None:
        _open_next(editor)
    editor.link()

    on_map, beside = st.columns([7, 2])
    with on_map:
        if editor.tab.venue_view:
            show_map(editor.scene(_ACTIONS, [], []), "label_map")
        else:
            _show_empty_queue(editor)
    with beside:
        if venue_view := editor.tab.venue_view:
            show_venue(venue_view.draft.venue_id, venue_view.venue, len(venue_view.checkins.lat))
            _show_situation(editor, venue_view)
        _show_search(editor)
        with st.container(horizontal=True):
            _show_queue_filter(editor)
            _show_history(editor)
            if st.button("How to draw", key="guide"):
                _show_guide()
        text.caption(" ".join(workspace.data_caveats()))


def _act(editor: MapEditor, message: Message) -> None:
    tab, session = editor.tab, editor.session
    if (draft := editor.take(message)) is None:
        return
    match message.command:
        case "save":
            editor.report(session.save(finished(draft), message.id))
        case "skip":
            editor.report(session.skip(draft, message.value, message.id))
        case "next":
            tab.passed.add(draft.venue_id)
        case "back":
            if not tab.trail:
                raise WorkbenchError("This is the first venue in this tab.")
            editor.open(tab.trail.pop(), going_back=True)
            return
    _open_next(editor)


def _open_next(editor: MapEditor) -> None:
    state = st.session_state
    queue_filter = QueueFilter(
        state.get("category"),
        state.get("country"),
        state.get("area"),
        state.get("least_sure", False),
    )
    editor.open(editor.session.next_venue(queue_filter, editor.tab.passed))


def _go_to(editor: MapEditor, venue_id: str | None) -> None:
    editor.tab.notice = None
    editor.open(venue_id)
    editor.link()


def _show_empty_queue(editor: MapEditor) -> None:
    if editor.tab.notice:
        text.notes([editor.tab.notice.text])
    if not editor.workspace.holdings()["venues"]:
        st.subheader("Nothing to label yet")
        st.write("Import check-ins on the Data page, and their venues will appear here.")
        return
    st.subheader("The queue is empty")
    st.write("No free venue needs a label. Widen the queue, find a venue to edit, or train.")
    if editor.tab.passed:
        st.button("Return to those left for later", on_click=editor.tab.passed.clear)


def _show_situation(editor: MapEditor, venue_view: VenueView) -> None:
    label_state = venue_view.label_state
    if venue_view.held_by:
        st.warning(text.escape(f"{venue_view.held_by} has this venue open."))
    if venue_view.may_have_relocated:
        st.warning("Its recent check-ins lie away from the older ones. Has it relocated?")
    if label_state.state == "returned":
        last = next(r for r in reversed(label_state.history) if r.action == "return")
        st.warning(text.escape(f"Returned by {last.author}: {last.note}"))
    elif label_state.current:
        text.caption(f"Labelled by {label_state.current.author}, {label_state.current.at[:10]}.")
    elif label_state.state:
        text.caption(f"{label_state.history[-1].describe()}.")
    if venue_view.draft.task == "second":
        text.caption("A second opinion: the first person's shapes are hidden.")
    if not editor.basemap.street_files or not editor.basemap.building_files:
        missing = "streets" if not editor.basemap.street_files else "buildings"
        text.caption(
            f"No {missing} were imported, so there are no suggestions from them: draw by hand."
        )
    if venue_view.is_unsaved:

        def discard() -> None:
            editor.session.discard(venue_view.draft.venue_id)
            _go_to(editor, venue_view.draft.venue_id)

        st.button(
            "Draft kept. Discard it", on_click=discard, type="tertiary", icon=":material/delete:"
        )


def _show_search(editor: MapEditor) -> None:
    def go(venue_id: str) -> None:
        st.session_state.search = ""
        _go_to(editor, venue_id)

    words = st.text_input("Find a venue", key="search", placeholder="Name or id").strip()
    if not words:
        return
    found = venues.search(editor.workspace.store, words, limit=6)
    for n, (venue_id, name) in enumerate(found.name.fillna("").items()):
        label = text.escape(f"{name} ({venue_id})".strip())
        st.button(label, key=f"found_{n}", on_click=go, args=[venue_id], type="tertiary")
    if found.empty:
        st.caption("No venue has that in its name or id.")


def _show_queue_filter(editor: MapEditor) -> None:
    def requeue() -> None:
        st.session_state.area = editor.tab.looking_at if st.session_state.in_view else None
        _go_to(editor, None)

    with st.popover("Queue", key="narrow"):
        for column in ("category", "country"):
            values = venues.distinct(editor.workspace.store, column)
            st.selectbox(
                column.capitalize(), values, None, key=column, placeholder="Any", on_change=requeue
            )
        st.toggle("Only the area now on the map", key="in_view", on_change=requeue)
        st.toggle("Those the model is least sure of first", key="least_sure", on_change=requeue)
        st.caption(
            "These labels train the model, but only the default queue's count in its figures."
        )


def _show_history(editor: MapEditor) -> None:
    venue_view, session, person = editor.tab.venue_view, editor.session, editor.workspace.person
    if venue_view is None:
        return
    venue_id, current = venue_view.draft.venue_id, venue_view.label_state.current

    def change(revision: Revision | None) -> None:
        with text.showing_errors():
            session.restore(venue_id, revision.id) if revision else session.withdraw(venue_id)
            _go_to(editor, venue_id)

    with st.popover("History", key="history", disabled=not venue_view.label_state.history):
        for revision in reversed(venue_view.label_state.history[-20:]):
            with st.container(horizontal=True, vertical_alignment="center"):
                st.text(revision.describe() + (" (counts)" if revision == current else ""))
                if revision.has_shapes and revision != current:
                    st.button(
                        "Restore", key=f"restore_{revision.id}", on_click=change, args=[revision]
                    )
        if current and (current.author == person.name or person.role >= Role.REVIEWER):
            st.button("Withdraw the label", on_click=change, args=[None])


@st.dialog("How to draw", width="large")
def _show_guide() -> None:
    st.markdown(DRAWING_GUIDE.read_text(encoding="utf-8").split("\n", 1)[1])
