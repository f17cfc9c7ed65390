"""Accept all and Reject all: the moves are counted first, and only those are decided."""

import streamlit as st

from workbench.review.moves import MoveFilter
from workbench.review.seen import ChangedError, Seen
from workbench.review.session import ReviewSession, open_moves
from workbench.review.shipping import Shipping
from workbench.ui import text
from workbench.ui.map.scene import Notice
from workbench.ui.pages.review import filters

NOTICE = "review_notice"
"""The key under which the session keeps the notice of the overview's map."""


def show_buttons(reviewer: ReviewSession, shipping: Shipping, wanted: MoveFilter) -> None:
    for verb in ("Accept", "Reject"):
        if st.button(f"{verb} all", disabled=wanted.show == "sample"):
            moves = open_moves(shipping, wanted)
            seen = Seen.of(shipping.model, moves)
            st.dialog(f"{verb} all")(_confirm)(reviewer, verb, wanted, len(moves), seen)


def _confirm(
    reviewer: ReviewSession, verb: str, wanted: MoveFilter, count: int, seen: Seen
) -> None:
    held = "" if wanted.show == "held" else " Held moves are left out."
    which = "that passes the filter" if filters.is_narrowed(wanted) else "in the list"
    st.write(f"This takes every undecided move {which}, on this page or not.{held}")
    comment = st.text_input("Comment").strip()
    if st.button(f"{verb} {_moves(count)}", type="primary", disabled=not count):
        decide = reviewer.accept_all if verb == "Accept" else reviewer.reject_all
        with text.showing_errors():
            try:
                notice = Notice(
                    f"{verb}ed {_moves(decide(wanted, comment, seen=seen))}.", "success"
                )
            except ChangedError as news:  # the dialog closes, because its count is out of date
                notice = Notice(str(news), "error")
            st.session_state[NOTICE] = notice
            st.rerun()


def _moves(count: int) -> str:
    return "1 move" if count == 1 else f"{count:,} moves"
