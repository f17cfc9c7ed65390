"""Disputes: two people drew a venue differently, and a reviewer settles it."""

from dataclasses import replace
from functools import partial

import streamlit as st

from workbench import palette
from workbench.ui import text
from workbench.ui.editing import Editing, finished
from workbench.ui.map import scene
from workbench.ui.map.component import Message, act_once, show_map
from workbench.ui.map.scene import Action
from workbench.ui.venue_panel import show_venue
from workbench.workspace import Workspace

_ACTIONS = [
    Action("next", "Later", "arrowright"),
    Action("first", "Take the first", "1"),
    Action("second", "Take the second", "2"),
    Action("", "Comment", "k", "none", focuses="comment"),
    Action("return", "Return", "d", decides=True),
    Action("approve", "Approve", "enter", primary=True, decides=True),
]


def show(workspace: Workspace) -> None:
    editing = Editing(workspace, "disputes")
    editing.open_linked()
    if mistake := act_once("disputes_map", partial(_act, editing)):
        editing.tab.notice = mistake
    waiting = editing.desk.disputes()
    if editing.venue_id not in waiting:
        editing.open(next(iter(waiting), None))
    editing.link()

    sheet = editing.tab.sheet
    standing = editing.desk.standing(sheet.draft.venue_id) if sheet else None
    if not (sheet and standing and standing.counts and standing.second_opinion):
        st.title("No disputes")
        st.write("When a second opinion disagrees with a label, the venue waits for you here.")
        return
    first, second = standing.counts, standing.second_opinion

    on_map, beside = st.columns([7, 2])
    with on_map:
        colour = palette.SECOND_OPINION
        shapes = [
            scene.shape(second.label.venue, colour),
            scene.shape(second.label.block, colour, dashed=True),
        ]
        show_map(
            editing.scene(_ACTIONS, shapes, [scene.key("Second opinion", colour, "line")]),
            "disputes_map",
        )
    with beside:
        show_venue(sheet.draft.venue_id, sheet.venue, len(sheet.checkins.lat))
        text.caption(f"First: {first.author}. Second: {second.author}. {len(waiting)} waiting.")
        agreement = editing.desk.agreement(sheet.draft.venue_id, first.label, second.label)
        with st.container(horizontal=True):
            st.metric("Venues overlap", f"{agreement.venue_overlap:.0%}")
            st.metric("Blocks overlap", f"{agreement.block_overlap:.0%}")
        verdicts = "the same" if agreement.same_verdict else "**different**"
        st.write(f"The two give the venue's pins {verdicts} verdicts.")
        st.text_input("Comment, to return the label", key="comment")
        st.caption("Approve saves the shapes on the map, with any edits of yours.")


def _act(editing: Editing, message: Message) -> None:
    if (draft := editing.take(message)) is None:
        return
    desk = editing.desk
    match message.command:
        case "approve":
            editing.report_saved("Approved", desk.approve(finished(draft), message.id))
        case "return":
            desk.send_back(draft.venue_id, st.session_state.get("comment", ""), message.id)
            st.session_state.comment = ""
            editing.report_saved("Returned", None)
        case "next":
            waiting = desk.disputes()
            if draft.venue_id in waiting:
                editing.open(waiting[(waiting.index(draft.venue_id) + 1) % len(waiting)])
        case which:
            standing = desk.standing(draft.venue_id)
            if taken := standing.counts if which == "first" else standing.second_opinion:
                editing.replace_draft(replace(draft, label=taken.label))
