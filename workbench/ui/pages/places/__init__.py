"""On the page "Which venue?", a click on the map asks which venue a ping there would be at."""

import streamlit as st

from workbench import geo
from workbench.storage import venues
from workbench.storage.basemap import BaseMap
from workbench.ui.map import scene
from workbench.ui.map.component import handle_message, show_map
from workbench.ui.pages.places.ranking import show_ranking
from workbench.ui.pages.places.search import show_search
from workbench.ui.pages.places.state import PageState
from workbench.ui.pages.places.venue import show_venue
from workbench.workspace import Workspace

_MAP_KEY = "places_map"
_VIEW_REACH_M = 130


def show(workspace: Workspace) -> None:
    if "places" not in st.session_state:
        if (start := _starting_point(workspace)) is None:
            st.title("Which venue?")
            st.write("No venue has check-ins or a pin yet. Import some on the Data page.")
            return
        st.session_state.places = PageState(centre=start, ping=start)
    state: PageState = st.session_state.places
    handle_message(_MAP_KEY, state.follow_map)

    view = geo.Frame(*state.centre).bounds(_VIEW_REACH_M)
    map_column, side_column = st.columns([9, 11])
    with side_column:
        show_search(workspace, state)
        ranked = show_ranking(workspace, state)
        venue_id = state.venue_id or next(iter(ranked.venue_id), None)
        venue_layers = show_venue(workspace, venue_id, view) if venue_id else {}

    pins = scene.pins(view, [(str(v.rank), v.lat, v.lon, "after") for v in ranked.itertuples()])
    with map_column:
        map_scene = scene.Scene(
            subject={"centre": state.centre, "search": state.searches},
            view=view,
            tiles=scene.tiles(workspace.settings),
            ground=scene.ground(BaseMap.of(workspace.store), state.bounds or view),
            pins=pins + scene.pins(view, [("Ping", *state.ping, "before")]),
            notice=scene.Notice("Click anywhere to ask which venue a ping there is at."),
            reports=("click", "view"),
            **venue_layers,
        )
        show_map(map_scene, _MAP_KEY)


def _starting_point(workspace: Workspace) -> tuple[float, float] | None:
    if start := venues.first_with_checkins(workspace.store):
        return start
    pins = venues.keys_and_pins(workspace.store)[["lat", "lon"]].dropna()
    return next(pins.itertuples(index=False, name=None), None)
