"""All of a view's moves: figures, arrows on a map, and a table that opens each venue."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st
from streamlit.column_config import NumberColumn, TextColumn

from workbench import palette
from workbench.review.moves import MoveFilter, Moves, View
from workbench.review.sampling import SampleCheck
from workbench.review.session import ReviewSession
from workbench.storage.basemap import BaseMap
from workbench.ui import text
from workbench.ui.current_pins import shared_claims
from workbench.ui.downloads import download_file, download_table
from workbench.ui.figures import show_headline
from workbench.ui.map import move_arrows, scene
from workbench.ui.map.component import Message, handle_message, mark_answered, receive, show_map
from workbench.ui.map.scene import LegendEntry, MapButton, Notice
from workbench.ui.pages.review import deciding_all, filters, one_venue
from workbench.ui.pages.review.deciding_all import NOTICE
from workbench.ui.pages.review.legend import show_legend
from workbench.ui.pages.review.undoing import History, undo_or_redo
from workbench.workspace import Workspace

VIEWS: dict[View, str] = {"shipping": "Pins that ship", "evaluation": "Evaluation"}
MAP = "overview_map"

_MOST_ROWS = 600
_MOST_ARROWS = 200
_MOST_DOTS = 3000


def show(workspace: Workspace, moves: Moves, view: View) -> None:
    shared_claims(workspace.path, view).release(workspace.person.name)
    reviewer = ReviewSession(workspace, moves.require_shipping)
    current, message = filters.from_address(), receive(MAP)
    if message and message.command in ("area", "everywhere"):
        in_view = tuple(np.round(message.bounds, 5).tolist())
        current = replace(current, area=in_view if message.command == "area" else None)
    is_undoing = message and message.command in ("undo", "redo")
    undo = partial(_undo_or_redo, workspace, reviewer, view)
    if is_undoing and (mistake := handle_message(MAP, undo)):
        st.session_state[NOTICE] = mistake

    table = moves.table(view)
    with st.container(horizontal=True, vertical_alignment="center"):
        show_view_switch(view)
        wanted = filters.ask(table, current)
        if view == "shipping":
            deciding_all.show_buttons(reviewer, moves.require_shipping(), wanted)
        _show_export(workspace, moves, view)
    is_sample = view == "shipping" and wanted.show == "sample"
    sample = SampleCheck.of(workspace.store, table) if is_sample else None
    shown, total = wanted.first(table, _MOST_ROWS)
    if message and message.command in ("pick", "start") and len(shown):
        last_checked = shown.index[: sample.checked if sample else 0]
        _open(workspace, moves, view, wanted, message.value, after=[None, *last_checked][-1])

    if view == "shipping":
        _show_shipping_figures(workspace, moves, table)
    else:
        show_headline(workspace.report(moves.run.id), brief=True)
    if sample:
        text.notes([str(sample)])
    on_map, beside = st.columns([5, 6])
    with on_map:
        _show_map(workspace, table, shown, wanted, view)
    with beside:
        if picked := _show_table(shown, view):
            _open(workspace, moves, view, wanted, picked)
        text.caption(" ".join(_about_list(moves, view, wanted, len(shown), total)))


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
        st.session_state.pop(NOTICE, None)
        st.rerun()


def _undo_or_redo(
    workspace: Workspace, reviewer: ReviewSession, view: View, message: Message
) -> None:
    _, st.session_state[NOTICE] = undo_or_redo(workspace, reviewer, view, message)


def _open(
    workspace: Workspace,
    moves: Moves,
    view: View,
    wanted: MoveFilter,
    venue_id: str | None,
    after: str | None = None,
) -> None:
    """Open a venue, or else the first one `after` another that no other reviewer has open."""
    worklist = one_venue.start_tab(workspace, moves, view, wanted).worklist
    if not (venue_id := venue_id or worklist.step(after)):
        st.session_state[NOTICE] = Notice(
            "The rest of the list is done, or is with other reviewers."
        )
        return
    st.query_params.update(view=view, venue=venue_id)
    st.session_state.pop(NOTICE, None)
    mark_answered(MAP)
    st.rerun()


def _show_export(workspace: Workspace, moves: Moves, view: View) -> None:
    with st.popover("Export", icon=":material/download:"):
        if view == "shipping":
            which: Any = st.radio(
                "Pins", ["all", "changed", "accepted"], format_func=str.capitalize, horizontal=True
            )
            ending = st.radio("Format", ["csv", "parquet", "geojson", "gpkg"], horizontal=True)
            download_table(
                "Download",
                f"pins.{ending}",
                lambda: workspace.apply(only=None if which == "all" else which),
            )
        if run := moves.model.run:
            write = partial(workspace.export_report, run=run.id)
            download_file(f"Report of run {run.id}", f"report-{run.id}.html", write)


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


def _about_list(moves: Moves, view: View, wanted: MoveFilter, shown: int, total: int) -> list[str]:
    table = moves.table(view)
    said = [
        f"The first {shown:,} of {total:,} are shown; filter to see others."
        if total > shown
        else f"{total:,} venue{'s' * (total != 1)}."
    ]
    if unknown := [venue_id for venue_id in wanted.venues if venue_id not in table.index]:
        said.append(f"Not in this view: {', '.join(unknown)}.")
    if view == "evaluation":
        said.append(f"This is the evaluation of {moves.model.title}.")
        if failures := [f"{cause} ({n:,})" for cause, n in table.cause.value_counts().items()]:
            said.append(f"Still wrong: {', '.join(failures)}.")
    return said


def _show_map(
    workspace: Workspace, table: pd.DataFrame, shown: pd.DataFrame, wanted: MoveFilter, view: View
) -> None:
    """The top of the list as arrows, over dots that show where the rest of it lies."""
    rest = table.loc[wanted.passes(table), ["lat", "lon"]].dropna()
    rest = rest.sample(min(len(rest), _MOST_DOTS), random_state=0)
    lat, lon = rest.lat.to_numpy(), rest.lon.to_numpy()
    bounds = wanted.area or scene.view_of_most(lat, lon)
    top = shown[shown.lat.notna()][:_MOST_ARROWS]
    history = History.of(workspace, view)
    drawn = scene.Scene(
        subject={"view": view, "filter": repr(wanted), **history.subject},
        view=bounds,
        tiles=scene.tiles(workspace.settings),
        ground=scene.ground(BaseMap.of(workspace.store), bounds),
        dots=scene.dots(lat, lon, bounds, styles=[{"colour": palette.NOISE, "radius": 2}]),
        moves=move_arrows.arrows(top, bounds),
        notice=st.session_state.get(NOTICE),
        actions=[
            *history.buttons,
            MapButton("everywhere", "Everywhere", "z")
            if wanted.area
            else MapButton("area", "Only this area", "z"),
            MapButton("start", "Review from the top", "enter", primary=True),
        ],
    )
    show_map(drawn, MAP, height="calc(100vh - 20rem)")
    legend = move_arrows.legend(top)
    show_legend([*legend, LegendEntry("•", palette.NOISE, "Where the whole list lies")])


def _show_table(shown: pd.DataFrame, view: View) -> str | None:
    """Show the list in columns that fit half a laptop's screen. Return the venue that is picked."""
    verdict = shown.verdict.astype("str")
    table = pd.DataFrame(
        {
            "name": shown.name.fillna(shown.index.to_series()),
            "verdict": verdict.map(palette.SIGNS).astype("str") + " " + verdict,
            "moved_m": shown.moved_m,
            "chance": 100 * (shown.chance_worse if view == "shipping" else shown.confidence),
            "state": _states(shown) if view == "shipping" else shown.cause,
        }
    )
    chance = "Risk" if view == "shipping" else "Confidence"
    about_chance = "The chance that the move makes the pin worse" if view == "shipping" else None
    picked = st.dataframe(
        table,
        hide_index=True,
        column_config={
            "name": TextColumn("Name", width=160),
            "verdict": TextColumn("Verdict", width=95),
            "moved_m": NumberColumn("Move", width=75, format="%,.0f m"),
            "chance": NumberColumn(chance, width=85, format="%.0f%%", help=about_chance),
            "state": TextColumn("State" if view == "shipping" else "Cause", width=190),
        },
        height=400,
        placeholder="",
        on_select="rerun",
        selection_mode="single-cell",
    )
    cells = picked.selection.cells
    return str(shown.index[cells[0][0]]) if cells else None


def _states(shown: pd.DataFrame) -> pd.Series:
    """The decision on each venue, or why its pin is held or stays."""
    is_explained = (shown.decision != "undecided") | shown.changes
    states = shown.decision.astype("str").where(is_explained, "stays: " + shown.reason)
    return ("held: " + shown.held_because).fillna(states)
