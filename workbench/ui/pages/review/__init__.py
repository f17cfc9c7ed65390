"""Review: all moves on one map, worst first; or one venue, to understand and decide."""

import streamlit as st

from workbench.review.moves import View
from workbench.review.seen import ChangedError
from workbench.ui import text
from workbench.ui.current_pins import current_moves, offer_to_compute
from workbench.ui.map.component import mark_answered, receive
from workbench.ui.pages.review import one_venue, overview
from workbench.workspace import Workspace


def show(workspace: Workspace) -> None:
    if (moves := current_moves(workspace, "Review")) is None:
        return
    has_only_evaluation = moves.model.run and not moves.shipping and "venues" not in st.query_params
    usual: View = "evaluation" if has_only_evaluation else "shipping"
    view = next((v for v in overview.VIEWS if v == st.query_params.get("view")), usual)

    if view == "shipping" and not moves.shipping:
        _refuse_late_keys()
        overview.show_view_switch(view)
        offer_to_compute(workspace, moves.model)
    elif "venue" in st.query_params:
        # A link without a view must not turn into the evaluation when new data arrives.
        st.query_params["view"] = view
        if not one_venue.show(workspace, moves, view):
            overview.show(workspace, moves, view)
    else:
        overview.show(workspace, moves, view)


def _refuse_late_keys() -> None:
    """Answer a key that was pressed on pins that a new run or new data has replaced."""
    for key in (one_venue.MAP, overview.MAP):
        if receive(key):
            mark_answered(key)
            st.warning(text.escape(ChangedError("a new model or new data has replaced these pins")))
