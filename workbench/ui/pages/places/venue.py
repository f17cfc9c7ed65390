"""One venue is shown with its habits, its check-ins, and those that look like a neighbour's."""

from typing import Any

import pandas as pd
import shapely
import streamlit as st
from streamlit.column_config import DatetimeColumn, NumberColumn, TextColumn

from workbench import geo, palette
from workbench.places import Profile, profile
from workbench.places.areas import positions_of
from workbench.storage import venues
from workbench.ui import charts, text
from workbench.ui.downloads import download_table
from workbench.ui.map import scene
from workbench.ui.pages.places.fitted import flagged_at, model_at
from workbench.ui.pages.places.names import distinct_names
from workbench.workspace import Workspace

_CONTOUR_SHARES = (0.9, 0.5)
_DOT_STYLES = [{"colour": palette.CHECKIN, "radius": 2.5}, {"colour": palette.FLAGGED, "radius": 5}]


def show_venue(workspace: Workspace, venue_id: str, view: geo.Bounds) -> dict[str, Any]:
    """Show a venue, and return the layers that the map should draw for it.

    All of it comes from the square that the venue lies in, wherever the map was clicked.
    """
    snapshot = venues.snapshot(workspace.store, [venue_id])
    home = next(positions_of(snapshot.venues).itertuples(index=False, name=None), None)
    model = model_at(workspace, *home) if home else None
    if home is None or model is None or venue_id not in model.venue_ids:
        st.write("That venue is closed or has no pin, and it has no check-ins. It is never ranked.")
        return {}

    checkins, venue_profile = snapshot.checkins().table(), profile(model, venue_id)
    with st.container(horizontal=True, vertical_alignment="center"):
        text.heading(snapshot.venues.name.dropna().get(venue_id, venue_id))
        with_flags = st.toggle("Show flagged check-ins", width="content")
    facts = f"Venue {venue_id} has {len(checkins):,} check-ins."
    if checkins.empty:
        facts += " It is ranked by its pin, its shape and its category's habits."
    flagged = checkins[:0]
    if with_flags and len(checkins):
        around = flagged_at(workspace, *home)
        flagged = around[around.venue_id == venue_id]
        facts += f" {len(flagged):,} more likely belong to a neighbour."
    text.caption(" ".join([facts, *workspace.data_caveats()]))

    if len(flagged):
        _show_flagged(workspace, flagged)
        download_table("Flagged around here", "flagged.csv", lambda: around)
    if len(venue_profile.hours):
        for column, chart in zip(st.columns(3), charts.habits(venue_profile), strict=True):
            column.altair_chart(chart)
        st.caption("The grey lines are all venues' hours and weekdays, and this venue's trend.")
    return _layers(checkins, flagged, venue_profile, view)


def _show_flagged(workspace: Workspace, flagged: pd.DataFrame) -> None:
    flagged = flagged.sort_values("other_probability", ascending=False, kind="stable")
    names = distinct_names(workspace, {*flagged.other_venue_id, *flagged.venue_id})
    zone = workspace.settings.timezone
    table = {
        "neighbour": flagged.other_venue_id.map(names),
        "other_chance": 100 * flagged.other_probability,
        "own_chance": 100 * flagged.own_probability,
        "time": flagged.time,
        "accuracy": flagged.accuracy,
    }
    st.dataframe(
        pd.DataFrame(table),
        hide_index=True,
        column_config={
            "neighbour": TextColumn("Likelier at"),
            "other_chance": NumberColumn("Chance there", format="%.0f%%"),
            "own_chance": NumberColumn("Chance here", format="%.1f%%"),
            "time": DatetimeColumn(f"Time, {zone}", format="YYYY-MM-DD HH:mm", timezone=zone),
            "accuracy": NumberColumn("Accuracy", format="%,.0f m"),
        },
        height="content" if len(flagged) <= 5 else 180,
        row_height=28,
        placeholder="",
    )


def _layers(
    checkins: pd.DataFrame, flagged: pd.DataFrame, venue_profile: Profile, view: geo.Bounds
) -> dict[str, Any]:
    # The flagged check-ins are drawn again, on top.
    dots = pd.concat([checkins.assign(style=0), flagged.assign(style=1)])
    lat, lon, style = (dots[name].to_numpy() for name in ("lat", "lon", "style"))
    return {
        "dots": scene.dots(lat, lon, view, style, _DOT_STYLES),
        "shapes": [
            scene.shape(_densest_region(venue_profile, share), palette.VENUE, fill=0.15)
            for share in _CONTOUR_SHARES
        ],
        "legend": [
            *[scene.key("Its check-ins", palette.CHECKIN, "dot")] * bool(len(checkins)),
            *[scene.key("Flagged", palette.FLAGGED, "dot")] * bool(len(flagged)),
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
