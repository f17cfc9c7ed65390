"""The audit's map: pins by their chance of being wrong and, from close up, their better places."""

from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from workbench import geo, palette
from workbench.review import auditing
from workbench.storage.basemap import BaseMap
from workbench.ui.map import scene
from workbench.ui.map.component import mark_answered, receive, show_map
from workbench.ui.page_links import go_to
from workbench.workspace import Workspace

_KEY = "audit_map"
_MOST_ARROWS = 300
_WIDEST_WITH_ARROWS_M = 2500
"""In a wider view an arrow is no more than its head, which hides the dot."""
_MOST_DOTS = 20_000
_BANDS = [
    ("Probably right", 0, palette.NOISE, 2),
    ("Doubtful", auditing.DOUBTFUL, palette.CHECKIN, 3),
    ("Probably wrong", auditing.PROBABLY_WRONG, palette.VERDICTS["worse"], 4.5),
]
"""Each band of the chance of being wrong: its name, where it starts, and its dots' look."""


def show_audit_map(
    workspace: Workspace, pins: pd.DataFrame, listed: pd.DataFrame, ticked: pd.DataFrame
) -> None:
    """Show rows of an audit. The map opens on the `ticked` ones, or else on the `listed` ones."""
    view = _view_of(ticked, whole=True) if len(ticked) else _view_of(listed, whole=False)
    subject = {"view": repr(view)}
    in_view = _answer_map(subject) or view
    pins = _with_positions(pins)
    west, south, east, north = in_view
    if geo.distance_m(south, west, north, east) < _WIDEST_WITH_ARROWS_M:
        is_seen = pins.lat.between(south, north) & ((pins.lon - west) % 360 <= east - west)
        close_up = pins[is_seen][:_MOST_ARROWS]
    else:
        close_up = pins[:0]
    sample = pins[:: len(pins) // _MOST_DOTS + 1]
    points = pd.concat([_with_positions(listed), close_up, sample])
    points = points[~points.index.duplicated()]

    band = np.searchsorted([start for _, start, *_ in _BANDS], points.chance_wrong, "right") - 1
    styles = [{"colour": colour, "radius": radius} for *_, colour, radius in _BANDS]
    arrows = _arrows(ticked if len(ticked) else close_up, view)
    legend = [scene.key(name, colour, "dot") for name, _, colour, _ in reversed(_BANDS)]
    on_map = scene.Scene(
        subject=subject,
        view=view,
        tiles=scene.tiles(workspace.settings),
        ground=scene.ground(BaseMap.of(workspace.store), in_view),
        dots=scene.dots(points.lat.to_numpy(), points.lon.to_numpy(), view, band, styles),
        pins=_named_pins(ticked.iloc[0], view) if len(ticked) == 1 else [],
        moves=arrows,
        legend=legend + [scene.key("Suggested move", palette.AFTER, "line")] * bool(arrows),
        reports=("view",),
    )
    show_map(on_map, _KEY, height="calc(100vh - 18rem)")


def _answer_map(subject: dict[str, Any]) -> geo.Bounds | None:
    """Open a clicked arrow in Review. Return the bounds that the person has moved the map to."""
    message = receive(_KEY)
    if message and message.command == "pick":
        mark_answered(_KEY)
        go_to("Review", venues=[message.value])
    last = st.session_state.get(_KEY) or {}
    return tuple(last["bounds"]) if last.get("subject") == subject else None


def _arrows(rows: pd.DataFrame, view: geo.Bounds) -> list[scene.Json]:
    moves = rows.assign(
        before_lat=rows.lat,
        before_lon=rows.lon,
        lat=rows.suggested_lat,
        lon=rows.suggested_lon,
        name=rows.name.fillna(rows.index.to_series()),
    )
    return [
        scene.move(pin, view, "no label", label=f"{pin.name}: {pin.problem}", value=pin.Index)
        | {"weight": 3}  # wide enough to click
        for pin in moves[auditing.suggested_move_m(rows) > 0].itertuples()
    ]


def _named_pins(row: pd.Series, view: geo.Bounds) -> list[scene.Json]:
    named: list[tuple[str, float, float, scene.PinKind]] = [("Live", row.lat, row.lon, "before")]
    if (row.suggested_lat, row.suggested_lon) != (row.lat, row.lon):
        named.append(("Suggested", row.suggested_lat, row.suggested_lon, "after"))
    return scene.pins(view, named)


def _with_positions(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows that can be put on a map: at the live pin or, without one, at the suggested pin."""
    return rows.fillna({"lat": rows.suggested_lat, "lon": rows.suggested_lon}).dropna(subset="lat")


def _view_of(rows: pd.DataFrame, *, whole: bool) -> geo.Bounds:
    """A view of the rows' live and suggested pins. Unless it is `whole`, it leaves out strays."""
    rows = _with_positions(rows)
    lat, lon = (np.append(rows[axis], rows[f"suggested_{axis}"]) for axis in ("lat", "lon"))
    if not (whole and len(rows)):
        return scene.view_of_most(lat, lon)
    west, south, east, north = scene.view_of_all(lat, lon)
    margin = 0.0005  # degrees, which is about 50 m
    return west - margin, south - margin, east + margin, north + margin
