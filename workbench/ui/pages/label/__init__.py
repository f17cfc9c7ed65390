"""Label: the next venue, two shapes, the next venue."""

from functools import partial

import streamlit as st

from workbench import palette
from workbench.bundled import DRAWING_GUIDE
from workbench.errors import WorkbenchError
from workbench.labeling.drafts import Draft
from workbench.labeling.queue import QueueFilter
from workbench.labeling.session import SKIP_REASONS, VenueView
from workbench.people import Role
from workbench.ui import text
from workbench.ui.editing import MapEditor, require_closed_outlines
from workbench.ui.map import scene
from workbench.ui.map.component import Message, show_map
from workbench.ui.map.scene import MapButton, Notice
from workbench.ui.pages.label.finding import show_filter_in_force, show_queue_filter, show_search
from workbench.ui.pages.label.history import show_history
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
# The panel scrolls by itself, so that the map stays in view beside a long history.
_PANEL_STYLE = """<style>
    .st-key-panel { max-height: calc(100vh - 5.5rem); overflow-y: auto }
    .st-key-panel > * { flex-shrink: 0 }
    [class*="st-key-found_"] button { text-align: left; margin-bottom: 0.4rem }
</style>"""


def show(workspace: Workspace) -> None:
    editor = MapEditor(workspace, "label")
    editor.open_linked()
    editor.handle_message("label_map", partial(_act, editor))
    if editor.venue_id is None:
        _open_next(editor)
    editor.link()

    venue_view = editor.tab.venue_view
    on_map, beside = st.columns([7, 2])
    with on_map:
        if venue_view:
            _show_editor(editor)
        else:
            _show_empty_queue(editor)
    st.html(_PANEL_STYLE)
    with beside, st.container(key="panel"):
        with st.container():  # one element whatever it holds, so the search box keeps its focus
            if venue_view:
                editor.show_venue()
                _show_situation(editor, venue_view)
        show_search(editor)
        with st.container(horizontal=True):
            show_queue_filter(editor)
            if st.button("How to draw", key="guide"):
                _show_guide()
        show_filter_in_force(editor)
        if venue_view and venue_view.label_state.history:
            show_history(editor, venue_view)
        text.caption(" ".join(workspace.data_caveats()))


def _act(editor: MapEditor, message: Message, draft: Draft) -> None:
    tab, session = editor.tab, editor.session
    match message.command:
        case "save":
            editor.report(session.save(require_closed_outlines(draft), message.id))
        case "skip":
            editor.report(session.skip(draft, message.value, message.id))
        case "next":
            tab.passed.add(draft.venue_id)
        case "back":
            if not tab.visited:
                raise WorkbenchError("This is the first venue in this tab.")
            editor.open(tab.visited.pop(), going_back=True)
            return
    _open_next(editor)


def _open_next(editor: MapEditor) -> None:
    if editor.tab.queue_filter.least_sure_first:
        from workbench.runs.uncertainty import rate_unlabelled  # it loads the whole model

        try:
            rate_unlabelled(editor.workspace.store)
        except WorkbenchError as error:  # labeling goes on, in the order that the queue has
            editor.tab.notice = Notice(f"The model could not rate the venues. {error}", "warning")
    editor.open(editor.session.next_venue(editor.tab.queue_filter, editor.tab.passed))


def _show_editor(editor: MapEditor) -> None:
    shapes, legend = [], []
    if earlier := editor.tab.previewed:
        shapes = scene.label_outlines(earlier.label, palette.SECOND_OPINION)
        legend = [scene.key("From the history", palette.SECOND_OPINION, "line")]
    show_map(editor.scene(_ACTIONS, shapes, legend), "label_map")


def _show_empty_queue(editor: MapEditor) -> None:
    if editor.tab.notice:
        text.notes([editor.tab.notice.text])
    if not editor.workspace.holdings()["venues"]:
        st.subheader("Nothing to label yet")
        st.write("Import check-ins on the Data page, and their venues will appear here.")
        return
    if editor.tab.queue_filter.is_partial:
        st.subheader("This part of the queue is empty")
        st.button("Use the whole queue", on_click=editor.use_filter, args=[QueueFilter()])
    else:
        st.subheader("The queue is empty")
        st.write("No free venue needs a label. Find a venue to edit, or train.")
    if editor.tab.passed:
        st.button("Return to those left for later", on_click=editor.tab.passed.clear)


def _show_situation(editor: MapEditor, venue_view: VenueView) -> None:
    label_state, venue_id = venue_view.label_state, venue_view.draft.venue_id
    if venue_view.held_by:
        st.warning(text.escape(f"{venue_view.held_by} has this venue open."))
    if venue_view.may_have_relocated:
        st.warning("Its recent check-ins lie away from the older ones. Has it relocated?")
    if label_state.state == "returned" and (returned := label_state.latest("return")):
        st.warning(text.escape(f"Returned by {returned.author}: {returned.note}"))
    elif current := label_state.current:
        disputed = " It waits for a reviewer." if label_state.state == "disputed" else ""
        verb = "Approved" if current.action == "approve" else "Labelled"
        text.caption(f"{verb} by {current.author}, {current.at[:10]}.{disputed}")
    elif label_state.state:
        text.caption(f"{label_state.history[-1].describe()}.")
    _show_blind_task(editor, venue_view)
    if not editor.basemap.street_files or not editor.basemap.building_files:
        missing = "streets" if not editor.basemap.street_files else "buildings"
        text.caption(
            f"No {missing} were imported, so there are no suggestions from them: draw by hand."
        )
    if venue_view.is_unsaved:
        st.button(
            "Draft kept. Discard it",
            on_click=editor.apply,
            args=[partial(editor.session.discard, venue_id)],
            type="tertiary",
            icon=":material/delete:",
        )


def _show_blind_task(editor: MapEditor, venue_view: VenueView) -> None:
    """A gold venue must look like any other, except to a reviewer who has answered it."""
    assignment = venue_view.assignment
    if assignment.task == "second":
        text.caption("A second opinion: the first person's shapes are hidden.")
    may_see = assignment.task == "second" or editor.workspace.person.role >= Role.REVIEWER
    if assignment.is_blind and assignment.is_done and may_see:
        st.button(
            "Show the first label",
            on_click=editor.apply,
            args=[partial(editor.session.reveal, venue_view.draft.venue_id)],
            help="Your own answer is final from then on.",
        )


@st.dialog("How to draw", width="large")
def _show_guide() -> None:
    st.markdown(DRAWING_GUIDE.read_text(encoding="utf-8").split("\n", 1)[1])
