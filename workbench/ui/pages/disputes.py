"""Disputes: two people drew a venue differently, and a reviewer settles it."""

from dataclasses import replace
from functools import partial

import streamlit as st

from workbench import palette
from workbench.ui import text
from workbench.ui.editing import MapEditor, finished
from workbench.ui.map import scene
from workbench.ui.map.component import Message, handle_message, show_map
from workbench.ui.map.scene import MapButton
from workbench.ui.venue_panel import show_venue
from workbench.workspace import Workspace

_ACTIONS = [
    MapButton("next", "Later", "arrowright"),
    MapButton("first", "Take the first", "1"),
    MapButton("second", "Take the second", "2"),
    MapButton("", "Comment", "k", "none", focuses="comment"),
    MapButton("return", "Return", "d", decides=True),
    MapButton("approve", "Approve", "enter", primary=True, decides=True),
]


def show(workspace: Workspace) -> None:
    editor = MapEditor(workspace, "disputes")
    editor.open_linked()
    if mistake := handle_message("disputes_map", partial(_act, editor)):
        editor.tab.notice = mistake
    waiting = editor.session.disputes()
    if editor.venue_id not in waiting:
        editor.open(next(iter(waiting), None))
    editor.link()

    venue_view = editor.tab.venue_view
    label_state = editor.session.label_state(venue_view.draft.venue_id) if venue_view else None
    if not (venue_view and label_state and label_state.current and label_state.objections):
        st.title("No disputes")
        st.write("When a second opinion disagrees with a label, the venue waits for you here.")
        return
    first, second = label_state.current, label_state.objections[0]

    on_map, beside = st.columns([7, 2])
    with on_map:
        colour = palette.SECOND_OPINION
        shapes = [
            scene.shape(second.label.venue, colour),
            scene.shape(second.label.block, colour, dashed=True),
        ]
        show_map(
            editor.scene(_ACTIONS, shapes, [scene.key("Second opinion", colour, "line")]),
            "disputes_map",
        )
    with beside:
        show_venue(venue_view.draft.venue_id, venue_view.venue, len(venue_view.checkins.lat))
        text.caption(f"First: {first.author}. Second: {second.author}. {len(waiting)} waiting.")
        agreement = editor.session.agreement(venue_view.draft.venue_id, first.label, second.label)
        with st.container(horizontal=True):
            st.metric("Venues overlap", f"{agreement.venue_overlap:.0%}")
            st.metric("Blocks overlap", f"{agreement.block_overlap:.0%}")
        verdicts = "the same" if agreement.same_verdict else "**different**"
        st.write(f"The two give the venue's pins {verdicts} verdicts.")
        st.text_input("Comment, to return the label", key="comment")
        st.caption("Approve saves the shapes on the map, with any edits of yours.")


def _act(editor: MapEditor, message: Message) -> None:
    if (draft := editor.take(message)) is None:
        return
    session = editor.session
    match message.command:
        case "approve":
            session.approve(finished(draft), message.id)
            editor.report("approved")
        case "return":
            session.send_back(draft.venue_id, st.session_state.get("comment", ""), message.id)
            st.session_state.comment = ""
            editor.report("returned")
        case "next":
            waiting = session.disputes()
            if draft.venue_id in waiting:
                editor.open(waiting[(waiting.index(draft.venue_id) + 1) % len(waiting)])
        case which:
            label_state = session.label_state(draft.venue_id)
            if taken := label_state.current if which == "first" else label_state.objections[0]:
                editor.replace_draft(replace(draft, label=taken.label))
