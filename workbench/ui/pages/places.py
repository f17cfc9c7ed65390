"""On the Places page, a click on the map asks which venue a check-in there would be at."""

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
from workbench.places import FACTORS, Profile, explain, profile
from workbench.places.areas import Area, Square, square_at
from workbench.storage import venues
from workbench.storage.basemap import BaseMap
from workbench.storage.store import Store
from workbench.ui import charts, text
from workbench.ui.downloads import download_table
from workbench.ui.map import scene
from workbench.ui.map.component import receive, show_map
from workbench.workspace import Workspace

_VIEW_REACH_M = 130
_CONTOUR_SHARES = (0.9, 0.5)


def show(workspace: Workspace) -> None:
    start = venues.first_with_checkins(workspace.store)
    if start is None:
        st.title("Places")
        st.write("There are no check-ins to learn from. Import some on the Data page.")
        return
    state = st.session_state
    state.setdefault("places_centre", start)
    state.setdefault("places_clicked", state.places_centre)
    if message := receive("places_map"):
        state.places_view, state.places_clicked = message.bounds, message.at or state.places_clicked

    map_column, side_column = st.columns([9, 11])
    with side_column:
        _show_search(workspace)
        source = venues.snapshot(workspace.store, []).checkin_files
        area = _cached_area(
            workspace.path,
            source.fingerprint,
            square_at(*state.places_clicked),
            workspace.settings.timezone,
        )
        ranked = _show_ranking(area) if len(area.checkins) else None
        if ranked is None:
            st.write("No venue with check-ins is near that spot.")
        venue_layers = _show_venue(workspace, area, ranked) if ranked is not None else {}

    view = geo.Frame(*state.places_centre).bounds(_VIEW_REACH_M)
    lat, lon = state.places_clicked
    likely = [] if ranked is None else enumerate(ranked.itertuples(), 1)
    pins = scene.pins(view, [(str(n), venue.lat, venue.lon, "after") for n, venue in likely])
    with map_column:
        map_scene = scene.Scene(
            subject={"centre": state.places_centre},
            view=view,
            tiles=scene.tiles(workspace.settings),
            ground=scene.ground(BaseMap.of(workspace.store), state.get("places_view", view)),
            pins=pins + scene.pins(view, [("Check-in", lat, lon, "before")]),
            notice=scene.Notice("Click where the check-in was made."),
            reports=("click", "view"),
            **venue_layers,
        )
        show_map(map_scene, "places_map")


@st.cache_resource(max_entries=4, show_spinner=False)
def _cached_area(workspace: Path, checkins_fingerprint: str, square: Square, timezone: str) -> Area:
    """Keep an area and its fitted model between runs of the page, until the check-ins change."""
    return Area(Store(workspace), square, timezone)


def _show_search(workspace: Workspace) -> None:
    def go_to_venue() -> None:
        found = venues.search(workspace.store, st.session_state.places_search.strip())
        with_checkins = (
            venues.snapshot(workspace.store, found.index)
            .venues.loc[found.index]
            .query("checkins > 0")
        )
        if with_checkins.empty:
            st.toast("No venue with check-ins has that in its name or id.")
            return
        st.session_state.pop("places_view", None)
        st.session_state.places_centre = st.session_state.places_clicked = tuple(
            with_checkins[["centre_lat", "centre_lon"]].iloc[0]
        )
        st.session_state.places_venue = with_checkins.index[0]

    st.text_input(
        "Go to a venue",
        key="places_search",
        placeholder="Go to a venue, by name or id",
        on_change=go_to_venue,
        label_visibility="collapsed",
    )


def _show_ranking(area: Area) -> pd.DataFrame:
    """Ask for the check-in's time and accuracy, then show and return its likeliest venues."""
    zone, latest = ZoneInfo(area.timezone), area.checkins.time.max()
    with st.container(horizontal=True):
        day = st.date_input(
            "Day", None if pd.isna(latest) else latest.date(), "2000-01-01", key="places_day"
        )
        hour = st.time_input(f"Time, {text.escape(area.timezone)}", "12:00")
        accuracy_m = st.number_input("Accuracy, m", 1, 5000, 20, 5)
    lat, lon = st.session_state.places_clicked
    time = datetime.combine(day, hour, zone) if day else None
    ranked = explain(area.model, lat, lon, time, accuracy_m)
    ranked["name"] = (
        area.snapshot.venues.name.loc[ranked.venue_id]
        .fillna(ranked.venue_id.set_axis(ranked.venue_id))
        .to_numpy()
    )

    factor_columns = {
        name: NumberColumn(name.capitalize(), format="%.2f", width=76) for name in FACTORS
    }
    st.dataframe(
        ranked[["name", "probability", *FACTORS]].set_axis(range(1, len(ranked) + 1)).round(2),
        column_config={
            "name": TextColumn("Venue", width=160),
            "probability": ProgressColumn(
                "Chance", format="percent", min_value=0, max_value=1, width=110
            ),
            **factor_columns,
        },
    )
    st.caption(
        "Each factor says how many times more it favours a venue than it does the others listed."
    )
    return ranked


def _show_venue(workspace: Workspace, area: Area, ranked: pd.DataFrame) -> dict[str, Any]:
    """Show one venue's profile, and return the layers that the map should draw for it."""
    names = ranked.set_index("venue_id").name
    if (searched_id := st.session_state.get("places_venue")) in area.snapshot.venues.index:
        names[searched_id] = area.snapshot.venues.name.dropna().get(searched_id, searched_id)
    with st.container(horizontal=True, vertical_alignment="center"):
        default_index = names.index.get_loc(searched_id) if searched_id in names else 0
        venue_id = st.selectbox(
            "Venue", names.index, default_index, names.get, label_visibility="collapsed"
        )
        with_flags = st.toggle("Flag a neighbour's check-ins")
    venue_profile = profile(area.model, venue_id)
    checkins = area.checkins[area.checkins.venue_id == venue_id]
    if len(venue_profile.hours):
        for column, chart in zip(st.columns(3), charts.habits(venue_profile), strict=True):
            column.altair_chart(chart)

    is_flagged = checkins.index.isin(area.flagged.index if with_flags else [])
    with st.container(horizontal=True, vertical_alignment="center"):
        flags = f" {is_flagged.sum():,} more likely belong to a neighbour." if with_flags else ""
        text.caption(" ".join([f"{len(checkins):,} check-ins.{flags}", *workspace.data_caveats()]))
        if with_flags:
            download_table("Flagged around here", "flagged.csv", lambda: area.flagged)

    view = geo.Frame(*st.session_state.places_centre).bounds(_VIEW_REACH_M)
    styles = [{"colour": palette.CHECKIN, "radius": 2.5}, {"colour": palette.FLAGGED, "radius": 5}]
    return {
        "dots": scene.dots(
            checkins.lat.to_numpy(),
            checkins.lon.to_numpy(),
            view,
            is_flagged.astype(np.int64),
            styles,
        ),
        "shapes": [
            scene.shape(_densest_region(venue_profile, share), palette.VENUE, fill=0.15)
            for share in _CONTOUR_SHARES
        ],
        "legend": [
            scene.key("Its check-ins", palette.CHECKIN, "dot"),
            *[scene.key("Flagged", palette.FLAGGED, "dot")] * with_flags,
            scene.key("Half and 90% of its main spot", palette.VENUE, "line"),
        ],
    }


def _densest_region(venue_profile: Profile, share: float) -> shapely.Geometry:
    """Return the smallest region that holds this share of the density around the main spot."""
    cells = venue_profile.density.sort_values("share", ascending=False)
    cells = cells[cells.share.cumsum().shift(fill_value=0) < share * cells.share.sum()]
    frame = geo.Frame(cells.lat.iloc[0], cells.lon.iloc[0])
    points = shapely.multipoints(geo.to_metres(cells.lat, cells.lon, frame.lat, frame.lon))
    return frame.to_degrees(
        points.buffer(2 * venue_profile.cell_m, quad_segs=3).buffer(-1.5 * venue_profile.cell_m)
    )
