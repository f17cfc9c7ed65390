"""All of a view's moves: figures, arrows on a map, and a table that opens each venue."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st
from streamlit.column_config import NumberColumn

from workbench import palette
from workbench.review.moves import MoveFilter, Moves, View
from workbench.review.session import ReviewSession
from workbench.storage.basemap import BaseMap
from workbench.ui import text
from workbench.ui.downloads import download_table
from workbench.ui.figures import show_headline
from workbench.ui.map import scene
from workbench.ui.map.component import mark_answered, receive, show_map
from workbench.ui.map.scene import MapButton
from workbench.ui.pages.review import filters
from workbench.workspace import Workspace

VIEWS: dict[View, str] = {"shipping": "Pins that ship", "evaluation": "Evaluation"}
MOST_SHOWN = 600


def show(workspace: Workspace, moves: Moves, view: View) -> None:
    current, message = filters.from_address(), receive("overview_map")
    if message and message.command in ("area", "everywhere"):
        in_view = tuple(np.round(message.bounds, 5).tolist())
        current = replace(current, area=in_view if message.command == "area" else None)

    with st.container(horizontal=True, vertical_alignment="center"):
        show_view_switch(view)
        wanted = filters.ask(moves.table(view), current)
        if view == "shipping":
            _show_deciding(workspace, moves, wanted)
    table = moves.table(view)
    shown, total = wanted.first(table, MOST_SHOWN)
    if message and message.command in ("pick", "start") and len(shown):
        _open(view, message.value or shown.index[0])

    if view == "shipping":
        _show_shipping_figures(workspace, moves, table)
    else:
        show_headline(workspace.report(moves.run.id), brief=True)
    on_map, beside = st.columns([5, 5])
    with on_map:
        show_map(
            _scene(workspace, shown, wanted, view), "overview_map", height="calc(100vh - 17.5rem)"
        )
    with beside:
        _show_table(shown, view)
        listed = (
            f"The first {len(shown):,} of {total:,} are shown; filter to see others."
            if total > len(shown)
            else f"{total:,} venues."
        )
        failures = table.cause.value_counts().items() if view == "evaluation" else []
        why = ", ".join(f"{cause} ({count:,})" for cause, count in failures)
        text.caption(f"{listed} Still wrong: {why}." if why else listed)


def show_view_switch(view: View) -> None:
    chosen = st.segmented_control(
        "View",
        VIEWS,
        default=view,
        required=True,
        format_func=VIEWS.__getitem__,
        label_visibility="collapsed",
    )
    if chosen != view:
        st.query_params["view"] = chosen
        st.rerun()


def _open(view: View, venue_id: str) -> None:
    st.query_params.update(view=view, venue=venue_id)
    st.session_state.pop("review_tab", None)
    mark_answered("overview_map")
    st.rerun()


def _show_deciding(workspace: Workspace, moves: Moves, wanted: MoveFilter) -> None:
    reviewer = ReviewSession(workspace, moves.require_shipping)

    def undo() -> None:
        with text.showing_errors():
            st.toast(f"Undid the decision on {len(reviewer.undo()):,} venues.")

    with st.popover("Accept all", icon=":material/done_all:"):
        st.write(
            "Accept every undecided move that passes the filter, on this page or not. Held moves "
            "are included only while the list shows just those."
        )
        if st.button("Accept them", type="primary"):
            st.toast(f"Accepted {reviewer.accept_all(wanted):,} moves.")
    st.button("Undo", on_click=undo, icon=":material/undo:")
    with st.popover("Export", icon=":material/download:"):
        which: Any = st.radio(
            "Pins", ["all", "changed", "accepted"], format_func=str.capitalize, horizontal=True
        )
        ending = st.radio("Format", ["csv", "parquet", "geojson", "gpkg"], horizontal=True)
        download_table(
            "Download",
            f"pins.{ending}",
            lambda: workspace.apply(only=None if which == "all" else which),
        )


def _show_shipping_figures(workspace: Workspace, moves: Moves, table: pd.DataFrame) -> None:
    decisions = table.decision.value_counts()
    counts = {
        "Venues": len(table),
        "Pins that change": table.changes.sum(),
        "Held for review": table.held_because.count(),
        **{name.capitalize(): decisions[name] for name in ("accepted", "rejected", "placed")},
        "Stopped by label": table.is_vetoed.sum(),
    }
    with st.container(horizontal=True):
        for title, count in counts.items():
            st.metric(title, f"{count:,}")
    about = f"The pins are from {moves.model.title}."
    if moves.model.run:
        about += " It was fitted on all labels, so its verdicts here are no measure of accuracy."
    text.caption(" ".join([about, *workspace.notes_on_pins()]))


def _scene(
    workspace: Workspace, shown: pd.DataFrame, wanted: MoveFilter, view: View
) -> scene.Scene:
    placed = shown[shown.lat.notna()]
    bounds = wanted.area or scene.view_of_most(placed.lat.to_numpy(), placed.lon.to_numpy())
    arrows = []
    for move in placed[placed.moved_m > 0][::-1].itertuples():  # the worst are drawn last, on top
        name = move.name if isinstance(move.name, str) else move.Index
        label = f"{palette.SIGNS[move.verdict]} {name}: {move.verdict}"
        arrows.append(scene.move(move, bounds, move.verdict, label=label, value=move.Index))
    return scene.Scene(
        subject={"view": view, "filter": repr(wanted)},
        view=bounds,
        tiles=scene.tiles(workspace.settings),
        ground=scene.ground(BaseMap.of(workspace.store), bounds),
        moves=arrows,
        legend=[
            scene.key(f"{palette.SIGNS[v]} {v.capitalize()}", c, "line")
            for v, c in palette.VERDICTS.items()
            if v in set(shown.verdict)
        ],
        actions=[
            MapButton("everywhere", "Everywhere", "z")
            if wanted.area
            else MapButton("area", "Only this area", "z"),
            MapButton("start", "Review from the top", "enter", primary=True),
        ],
    )


def _show_table(shown: pd.DataFrame, view: View) -> None:
    last = "decision" if view == "shipping" else "cause"
    table = shown[["name", "verdict", "moved_m", "confidence", last, "category", "country"]].astype(
        {"verdict": "str", last: "str"}
    )
    if view == "shipping":
        table["decision"] = ("held: " + shown.held_because).fillna(table.decision)
    table["name"] = table.name.fillna(table.index.to_series())
    table["verdict"] = table.verdict.map(palette.SIGNS) + " " + table.verdict
    headings: dict[str, Any] = {name: name.capitalize() for name in table}
    headings |= {
        "moved_m": NumberColumn("Moved", format="%.0f m"),
        "confidence": NumberColumn("Confidence", format="percent"),
    }
    picked = st.dataframe(
        table.round(2),
        hide_index=True,
        column_config=headings,
        height=440,
        placeholder="",
        on_select="rerun",
        selection_mode="single-cell",
    )
    if cells := picked.selection.cells:
        _open(view, shown.index[cells[0][0]])
