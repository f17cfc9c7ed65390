"""The Label page's two ways to another venue: searching for it, and narrowing the queue."""

from dataclasses import replace
from typing import Any

import pandas as pd
import streamlit as st

from workbench.storage import venues
from workbench.storage.store import Store
from workbench.ui import text
from workbench.ui.editing import MapEditor

_MOST_RESULTS = 30
_MOST_TO_NARROW = 20_000
_RESULTS_WITHOUT_SCROLLING = 4


def show_search(editor: MapEditor) -> None:
    def go_to(venue_id: str) -> None:
        st.session_state.search = ""
        editor.go_to(venue_id)

    words = st.text_input("Find a venue", key="search", placeholder="Name or id").strip()
    if not words:
        return
    found = _search(editor.workspace.store, words)
    if found.empty:
        st.caption("No venue has that in its name or id.")
        return
    if len(found) > _MOST_RESULTS:
        st.caption(f"Over {_MOST_RESULTS} match. Add a comma and a part of the address.")
    else:
        st.caption("1 venue matches." if len(found) == 1 else f"{len(found)} venues match.")
    is_long = len(found) > _RESULTS_WITHOUT_SCROLLING
    with st.container(height=260 if is_long else "content", gap=None):
        for n, (venue_id, venue) in enumerate(found[:_MOST_RESULTS].fillna("").iterrows()):
            label = f"{venue['name']} ({venue_id})\n{venue.address}".strip()
            st.button(
                text.escape(label), f"found_{n}", on_click=go_to, args=[venue_id], type="tertiary"
            )


def _search(store: Store, words: str) -> pd.DataFrame:
    """The venues whose name or id has the words, or else those that match "name, address"."""

    def look_up(name: str, limit: int) -> pd.DataFrame:
        venue_ids = venues.search(store, name, limit).index
        return venues.snapshot(store, venue_ids).venues.loc[venue_ids, ["name", "address"]]

    found = look_up(words, _MOST_RESULTS + 1)
    if found.empty and "," in words:
        name, address = map(str.strip, words.split(",", 1))
        found = look_up(name, _MOST_TO_NARROW)
        return found[
            found.address.fillna("").str.casefold().str.contains(address.casefold(), regex=False)
        ]
    return found


def show_queue_filter(editor: MapEditor) -> None:
    """The filter is kept with the tab, because Streamlit forgets the widgets of a page it left."""
    state, tab = st.session_state, editor.tab

    def change(field: str) -> None:
        value = state[f"queue_{field}"]
        if field == "area":
            value = tab.looking_at if value else None
        editor.use_filter(replace(tab.queue_filter, **{field: value}))

    def bound_to(field: str, value: object) -> dict[str, Any]:
        state[f"queue_{field}"] = value
        return {"key": f"queue_{field}", "on_change": change, "args": [field]}

    wanted = tab.queue_filter
    with st.popover("Queue", key="narrow"):
        for column in ("category", "country"):
            values = venues.distinct(editor.workspace.store, column)
            binding = bound_to(column, getattr(wanted, column))
            st.selectbox(column.capitalize(), values, None, placeholder="Any", **binding)
        st.toggle("Only the area now on the map", **bound_to("area", wanted.area is not None))
        st.toggle(
            "Those the model is least sure of first",
            **bound_to("least_sure_first", wanted.least_sure_first),
        )
        st.caption(
            "These labels train the model, but only the default queue's count in its figures."
        )


def show_filter_in_force(editor: MapEditor) -> None:
    wanted = editor.tab.queue_filter
    parts = [wanted.category, wanted.country, "an area" if wanted.area else None]
    if wanted.is_partial:
        text.caption(f"The queue is narrowed to: {', '.join(filter(None, parts))}.")
