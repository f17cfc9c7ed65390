"""The search box sends the map to a venue, and offers the others that match."""

import streamlit as st

from workbench.places.areas import positions_of
from workbench.storage import venues
from workbench.ui.pages.places.names import distinct_names
from workbench.ui.pages.places.state import PageState
from workbench.workspace import Workspace


def show_search(workspace: Workspace, state: PageState) -> None:
    search_key = f"places_search_{state.clicks}"

    def go_to_first_match() -> None:
        if matches := _find(workspace, st.session_state[search_key]):
            _go_to(workspace, state, matches[0])

    with st.container(horizontal=True):
        words = st.text_input(
            "Go to a venue",
            key=search_key,
            placeholder="Go to a venue, by name or id",
            on_change=go_to_first_match,
            label_visibility="collapsed",
        )
        matches = _find(workspace, words)
        if len(matches) > 1:
            _show_matches(workspace, state, matches, f"{search_key}_{words}")
    if words.strip() and not matches:
        st.caption("No venue with check-ins or a pin has that in its name or id.")


def _show_matches(workspace: Workspace, state: PageState, matches: list[str], key: str) -> None:
    st.selectbox(
        "Venues that match",
        matches,
        format_func=distinct_names(workspace, matches).get,
        key=key,
        on_change=lambda: _go_to(workspace, state, st.session_state[key]),
        label_visibility="collapsed",
    )


def _find(workspace: Workspace, words: str) -> list[str]:
    """Return the ids of the venues that match and are somewhere. An empty box matches none."""
    found = venues.search(workspace.store, words.strip()).index if words.strip() else []
    return list(positions_of(venues.snapshot(workspace.store, found).venues.reindex(found)).index)


def _go_to(workspace: Workspace, state: PageState, venue_id: str) -> None:
    """Go to the median of the venue's check-ins or, if it has none, to its pin."""
    snapshot = venues.snapshot(workspace.store, [venue_id])
    for venue in snapshot.venues.itertuples():
        (lat,), (lon,) = (
            snapshot.checkins().median if venue.checkins else ([venue.lat], [venue.lon])
        )
        state.go_to_venue(venue_id, lat, lon)
