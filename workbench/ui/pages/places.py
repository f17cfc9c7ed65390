"""Places: click the map to ask which venue a check-in there would be at, and look into a venue."""

from datetime import datetime
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import shapely
import streamlit as st
from streamlit.column_config import NumberColumn, ProgressColumn, TextColumn

from workbench import geo, palette
from workbench.data import venues
from workbench.data.basemap import BaseMap
from workbench.data.store import Store
from workbench.neighbourhood import Neighbourhood, Tile, tile_at
from workbench.places import FACTORS, Profile, explain, profile
from workbench.ui import charts, text
from workbench.ui.downloads import download_table
from workbench.ui.map import scene
from workbench.ui.map.component import receive, show_map
from workbench.workspace import Workspace

_VIEW_REACH_M = 130
_CONTOURS = (0.9, 0.5)


def show(workspace: Workspace) -> None:
    start = workspace.store.query(
        "SELECT centre_lat, centre_lon FROM venues WHERE checkins > 0 ORDER BY lot LIMIT 1"
    )
    if start.empty:
        st.title("Places")
        st.write("There are no check-ins to learn from. Import some on the Data page.")
        return
    state = st.session_state
    state.setdefault("places_middle", tuple(start.iloc[0]))
    state.setdefault("places_at", state.places_middle)
    if message := receive("places_map"):
        state.places_view, state.places_at = message.bounds, message.at or state.places_at

    on_map, beside = st.columns([9, 11])
    with beside:
        _show_search(workspace)
        source = venues.snapshot(workspace.store, []).source
        near = _neighbourhood(
            workspace.path,
            source.fingerprint,
            tile_at(*state.places_at),
            workspace.settings.timezone,
        )
        ranked = _show_ranking(near) if len(near.checkins) else None
        if ranked is None:
            st.write("No venue with check-ins is near that spot.")
        marks = _show_venue(workspace, near, ranked) if ranked is not None else {}

    view = geo.Frame(*state.places_middle).bounds(_VIEW_REACH_M)
    lat, lon = state.places_at
    likely = [] if ranked is None else enumerate(ranked.itertuples(), 1)
    pins = scene.pins(view, [(str(n), venue.lat, venue.lon, "after") for n, venue in likely])
    with on_map:
        seen = scene.Scene(
            subject={"middle": state.places_middle},
            view=view,
            tiles=scene.tiles(workspace.settings),
            ground=scene.ground(BaseMap.of(workspace.store), state.get("places_view", view)),
            pins=pins + scene.pins(view, [("Check-in", lat, lon, "before")]),
            notice=scene.Notice("Click where the check-in was made."),
            reports=("click", "view"),
            **marks,
        )
        show_map(seen, "places_map")


@st.cache_resource(max_entries=4, show_spinner=False)
def _neighbourhood(
    workspace: Path, checkins_fingerprint: str, tile: Tile, timezone: str
) -> Neighbourhood:
    return Neighbourhood(Store(workspace), tile, timezone)


def _show_search(workspace: Workspace) -> None:
    def go() -> None:
        found = venues.search(workspace.store, st.session_state.places_search.strip())
        known = (
            venues.snapshot(workspace.store, found.index)
            .venues.loc[found.index]
            .query("checkins > 0")
        )
        if known.empty:
            st.toast("No venue with check-ins has that in its name or id.")
            return
        st.session_state.pop("places_view", None)
        st.session_state.places_middle = st.session_state.places_at = tuple(
            known[["centre_lat", "centre_lon"]].iloc[0]
        )
        st.session_state.places_venue = known.index[0]

    st.text_input(
        "Go to a venue",
        key="places_search",
        placeholder="Go to a venue, by name or id",
        on_change=go,
        label_visibility="collapsed",
    )


def _show_ranking(near: Neighbourhood) -> pd.DataFrame:
    zone, latest = ZoneInfo(near.timezone), near.checkins.time.max()
    with st.container(horizontal=True):
        day = st.date_input(
            "Day", None if pd.isna(latest) else latest.date(), "2000-01-01", key="places_day"
        )
        hour = st.time_input(f"Time, {text.escape(near.timezone)}", "12:00")
        accuracy_m = st.number_input("Accuracy, m", 1, 5000, 20, 5)
    lat, lon = st.session_state.places_at
    time = datetime.combine(day, hour, zone) if day else None
    ranked = explain(near.model, lat, lon, time, accuracy_m)
    ranked["name"] = (
        near.snapshot.venues.name.loc[ranked.venue_id]
        .fillna(ranked.venue_id.set_axis(ranked.venue_id))
        .to_numpy()
    )

    parts = {name: NumberColumn(name.capitalize(), format="%.2f", width=76) for name in FACTORS}
    st.dataframe(
        ranked[["name", "probability", *FACTORS]].set_axis(range(1, len(ranked) + 1)).round(2),
        column_config={
            "name": TextColumn("Venue", width=160),
            "probability": ProgressColumn(
                "Chance", format="percent", min_value=0, max_value=1, width=110
            ),
            **parts,
        },
    )
    st.caption(
        "Each factor says how many times more it favours a venue than it does the others listed."
    )
    return ranked


def _show_venue(workspace: Workspace, near: Neighbourhood, ranked: pd.DataFrame) -> dict[str, Any]:
    """Show one venue's habits, and give what the map should show of it."""
    names = ranked.set_index("venue_id").name
    if (sought := st.session_state.get("places_venue")) in near.snapshot.venues.index:
        names[sought] = near.snapshot.venues.name.dropna().get(sought, sought)
    with st.container(horizontal=True, vertical_alignment="center"):
        usual = names.index.get_loc(sought) if sought in names else 0
        venue_id = st.selectbox(
            "Venue", names.index, usual, names.get, label_visibility="collapsed"
        )
        with_flags = st.toggle("Flag a neighbour's check-ins")
    habits, own = profile(near.model, venue_id), near.checkins[near.checkins.venue_id == venue_id]
    if len(habits.hours):
        for column, chart in zip(st.columns(3), charts.habits(habits), strict=True):
            column.altair_chart(chart)

    is_flagged = own.index.isin(near.flagged.index if with_flags else [])
    with st.container(horizontal=True, vertical_alignment="center"):
        flags = f" {is_flagged.sum():,} more likely belong to a neighbour." if with_flags else ""
        text.caption(" ".join([f"{len(own):,} check-ins.{flags}", *workspace.standing_notes()]))
        if with_flags:
            download_table("Flagged around here", "flagged.csv", lambda: near.flagged)

    view = geo.Frame(*st.session_state.places_middle).bounds(_VIEW_REACH_M)
    styles = [{"colour": palette.CHECKIN, "radius": 2.5}, {"colour": palette.FLAGGED, "radius": 5}]
    return {
        "dots": scene.dots(
            own.lat.to_numpy(), own.lon.to_numpy(), view, is_flagged.astype(np.int64), styles
        ),
        "shapes": [
            scene.shape(_densest(habits, share), palette.VENUE, fill=0.15) for share in _CONTOURS
        ],
        "legend": [
            scene.key("Its check-ins", palette.CHECKIN, "dot"),
            *[scene.key("Flagged", palette.FLAGGED, "dot")] * with_flags,
            scene.key("Half and 90% of its main spot", palette.VENUE, "line"),
        ],
    }


def _densest(habits: Profile, share: float) -> shapely.Geometry:
    """The smallest area that holds this share of a venue's density around its main spot."""
    cells = habits.density.sort_values("share", ascending=False)
    cells = cells[cells.share.cumsum().shift(fill_value=0) < share * cells.share.sum()]
    frame = geo.Frame(cells.lat.iloc[0], cells.lon.iloc[0])
    points = shapely.multipoints(geo.to_metres(cells.lat, cells.lon, frame.lat, frame.lon))
    return frame.to_degrees(
        points.buffer(2 * habits.cell_m, quad_segs=3).buffer(-1.5 * habits.cell_m)
    )
