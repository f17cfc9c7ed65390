"""A venue's revisions on the Label page. Earlier shapes are seen before they can be restored."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from workbench.labeling import gold
from workbench.labeling.drafts import Draft
from workbench.labeling.label_state import Revision
from workbench.labeling.session import VenueView
from workbench.people import Role
from workbench.ui import text
from workbench.ui.editing import MapEditor


def show_history(editor: MapEditor, venue_view: VenueView) -> None:
    label_state, tab = venue_view.label_state, editor.tab

    def preview(revision: Revision) -> None:
        tab.previewed = revision

    with st.container(key="history"), st.expander("History"):
        for revision in reversed(label_state.history):
            counts = revision == label_state.current
            text.caption(revision.describe() + (" (counts)" if counts else ""))
            if revision == tab.previewed:
                _offer_to_restore(editor, venue_view, revision)
            elif revision.has_shapes and not counts:
                st.button("View", f"view_{revision.id}", on_click=preview, args=[revision])
        if label_state.current:
            _offer_verdicts(editor, venue_view, label_state.current)


def _offer_to_restore(editor: MapEditor, venue_view: VenueView, revision: Revision) -> None:
    label_state, current = venue_view.label_state, venue_view.label_state.current

    def restore() -> None:
        seen = label_state.latest_id
        editor.report(editor.session.restore(revision.venue_id, revision.id, seen=seen))

    def cancel() -> None:
        editor.tab.previewed = None

    replaced = ["your draft"] if venue_view.is_unsaved else []
    if current:
        verb = "approved" if current.action == "approve" else "saved"
        replaced.insert(0, f"the label that {current.author} {verb}")
    question = f" They would replace {' and '.join(replaced)}." if replaced else ""
    person = editor.workspace.person
    may_overrule = person.role >= Role.REVIEWER and label_state.state != "disputed"
    if current and current.author != person.name and not may_overrule:
        question += " A reviewer would have to approve them first."
    st.warning(text.escape(f"These shapes are on the map now.{question}"))
    with st.container(horizontal=True):
        st.button("Restore", on_click=editor.apply, args=[restore])
        st.button("Cancel", on_click=cancel)


def _offer_verdicts(editor: MapEditor, venue_view: VenueView, current: Revision) -> None:
    """Offer what the label's author or a reviewer can do with it as it is."""
    session, workspace, venue_id = editor.session, editor.workspace, current.venue_id
    person, seen = workspace.person, venue_view.label_state.latest_id

    def make_gold() -> None:
        person.require(Role.REVIEWER)
        gold.add(workspace.store, [venue_id], person.name)
        editor.report("made gold")

    offers: dict[str, Callable[[], None]] = {}
    if person.role >= Role.REVIEWER:
        if venue_view.label_state.state in ("labelled", "agreed") and not venue_view.is_unsaved:
            as_it_is = Draft(venue_id, current.label, seen=seen)
            offers["Approve the label"] = partial(session.approve, as_it_is)
        offers["Make it a gold venue"] = make_gold
    if person.role >= Role.REVIEWER or current.author == person.name:
        offers["Withdraw the label"] = partial(session.withdraw, venue_id, seen=seen)
    for label, action in offers.items():
        st.button(label, on_click=editor.apply, args=[action], width="stretch")
