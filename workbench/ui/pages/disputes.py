"""Disputes: somebody disagrees with a label, and a reviewer settles it."""

from dataclasses import replace
from functools import partial

import streamlit as st

from workbench import palette
from workbench.labeling.drafts import Draft
from workbench.labeling.label_state import LabelState, Revision
from workbench.ui import text
from workbench.ui.editing import MapEditor, require_closed_outlines
from workbench.ui.map import scene
from workbench.ui.map.component import Message, show_map
from workbench.ui.map.scene import MapButton
from workbench.workspace import Workspace

_ORDINALS = ("first", "second", "third", "fourth", "fifth")


def show(workspace: Workspace) -> None:
    editor = MapEditor(workspace, "disputes")
    editor.open_linked()
    editor.handle_message("disputes_map", partial(_act, editor))
    waiting = editor.session.disputes()
    if editor.venue_id not in waiting:
        editor.open(next(iter(waiting), None))
    if editor.tab.venue_view and editor.tab.venue_view.assignment.is_blind:
        editor.session.reveal(editor.tab.venue_view.draft.venue_id)  # their own opinion is in
        editor.open(editor.venue_id)
    editor.link()

    if editor.tab.venue_view is None or editor.tab.venue_view.label_state.current is None:
        st.title("No disputes")
        text.notes([editor.tab.notice.text] if editor.tab.notice else [])
        st.write("When somebody disagrees with a label, the venue waits for you here.")
        return
    label_state = editor.tab.venue_view.label_state
    drawings = _drawings(label_state)

    on_map, beside = st.columns([7, 2])
    with on_map:
        colour, others = palette.SECOND_OPINION, list(drawings.values())[1:]
        shapes = [shape for r in others for shape in scene.label_outlines(r.label, colour)]
        legend = [scene.key("Second opinion", colour, "line")] if others else []
        show_map(editor.scene(_actions(label_state), shapes, legend), "disputes_map")
    with beside:
        with st.container():  # one element whatever it holds, so the comment keeps its focus
            editor.show_venue()
            authors = " ".join(f"{n.capitalize()}: {r.author}." for n, r in drawings.items())
            text.caption(f"{authors} {len(waiting)} waiting.")
            for report in _reports(label_state):
                st.warning(text.escape(f"{report.author} would skip it: {report.note}."))
            if "second" in drawings:
                _show_agreement(editor, drawings["first"], drawings["second"])
        st.text_input("Comment, to return the label", key="comment")
        st.caption("Approve saves the shapes on the map, with any edits of yours.")


def _drawings(label_state: LabelState) -> dict[str, Revision]:
    """The label and the shapes that others drew instead, under "first", "second" and so on."""
    drawn = [r for r in (label_state.current, *label_state.objections) if r and r.has_shapes]
    return dict(zip(_ORDINALS, drawn, strict=False))


def _reports(label_state: LabelState) -> list[Revision]:
    return [revision for revision in label_state.objections if revision.action == "report"]


def _actions(label_state: LabelState) -> list[MapButton]:
    drawings = _drawings(label_state)
    takes = [MapButton(name, f"Take the {name}", str(n)) for n, name in enumerate(drawings, 1)]
    skip = MapButton("skip", "Skip the venue", "s", decides=True)
    return [
        MapButton("next", "Later", "arrowright"),
        *(takes if len(takes) > 1 else []),
        *([skip] if _reports(label_state) else []),
        MapButton("", "Comment", "k", "none", focuses="comment"),
        MapButton("return", "Return", "d", decides=True),
        MapButton("approve", "Approve", "enter", primary=True, decides=True),
    ]


def _show_agreement(editor: MapEditor, first: Revision, second: Revision) -> None:
    agreement = editor.session.agreement(first.venue_id, first.label, second.label)
    with st.container(horizontal=True):
        st.metric("Venues overlap", f"{agreement.venue_overlap:.0%}")
        st.metric("Blocks overlap", f"{agreement.block_overlap:.0%}")
    verdicts = "the same" if agreement.same_verdict else "**different**"
    st.write(f"The two give the venue's pins {verdicts} verdicts.")
    if second.action == "propose":
        st.caption("The second is a proposed change, and not a blind opinion.")


def _act(editor: MapEditor, message: Message, draft: Draft) -> None:
    session = editor.session
    match message.command:
        case "approve":
            session.approve(require_closed_outlines(draft), message.id)
            editor.report("approved")
        case "return":
            comment = st.session_state.get("comment", "")
            session.send_back(draft.venue_id, comment, message.id, seen=draft.seen)
            editor.report("returned")
        case "skip":
            session.uphold_report(draft, message.id)
            editor.report("withdrawn and skipped")
        case "next":
            waiting = session.disputes()
            if draft.venue_id in waiting:
                editor.open(waiting[(waiting.index(draft.venue_id) + 1) % len(waiting)])
        case ordinal:
            if taken := _drawings(session.label_state(draft.venue_id)).get(ordinal):
                editor.replace_draft(replace(draft, label=taken.label))
            return
    st.session_state.comment = ""
