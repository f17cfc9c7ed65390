"""Audit: the live pins by their chance of being wrong, on a map and in a table."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import streamlit as st
from streamlit.column_config import NumberColumn, ProgressColumn, TextColumn

from workbench.labeling import queue
from workbench.people import Role
from workbench.review import auditing
from workbench.runs.applying import AUDIT, cached_pins
from workbench.runs.model_in_use import ModelInUse
from workbench.runs.registry import fingerprints
from workbench.storage import holdings
from workbench.ui import text
from workbench.ui.audit_map import show_audit_map
from workbench.ui.background_jobs import BackgroundJob
from workbench.ui.downloads import download_file, download_table
from workbench.ui.job_panel import show_job
from workbench.ui.page_links import link_to
from workbench.workspace import Workspace

_MOST_LISTED = 200
"""A link to Review carries the ids of all the listed venues."""


@dataclass(frozen=True)
class _Audit:
    table: pd.DataFrame
    summary: str
    problems: pd.Series
    """How many venues have each problem."""


def show(workspace: Workspace) -> None:
    heading = st.container(horizontal=True, vertical_alignment="center")
    heading.title("Audit")
    store = workspace.store
    if not holdings.count_venues(store):
        st.write("There are no venues to audit yet. Import venues or check-ins on the Data page.")
        return
    model = ModelInUse.of(store, workspace.settings.for_training())
    if (folder := cached_pins(store, model, AUDIT)) is None:
        _offer_to_audit(workspace, model)
        return
    audit = _shared_audit(workspace, folder, fingerprints(store)["labels"])

    with heading:
        download_table("Table", "audit.csv", workspace.audit)
        download_file("Report", "audit.html", workspace.export_audit)
        link_to("Release", "Release the better pins")
    st.markdown(f"**{text.escape(audit.summary)}**")
    about = f"{auditing.what_wrong_means(model.settings.radius_m)} Judged by {model.title}."
    text.caption(" ".join([about, *workspace.notes_on_pins()]))
    _show_pins(workspace, audit)


def _offer_to_audit(workspace: Workspace, model: ModelInUse) -> None:
    st.write(
        "The audit gives every pin its chance of being wrong, says what its problem is, and "
        f"suggests a better place. It uses {model.title}, needs no labels, and changes no pin."
    )
    st.write("There is no audit yet of the data and the pins as they are now.")
    job = BackgroundJob(workspace, "audit")
    if not show_job(job) and st.button("Audit the pins", type="primary"):
        job.start()
        st.rerun()


@st.cache_resource(max_entries=1, show_spinner="Reading the audit")
def _shared_audit(_workspace: Workspace, folder: Path, labels_fingerprint: str) -> _Audit:
    """The last two arguments are the cache's key: the model's part of the audit, and the labels."""
    table = _workspace.audit().set_index("venue_id")
    return _Audit(table, auditing.summarise([table]), auditing.tally_problems(table.problem))


def _show_pins(workspace: Workspace, audit: _Audit) -> None:
    controls = st.container(horizontal=True, vertical_alignment="center")
    problem = controls.selectbox(
        "Problem",
        audit.problems.index,
        None,
        lambda name: f"{name.capitalize()} ({audit.problems[name]:,})",
        placeholder="Any problem",
        label_visibility="collapsed",
        width=320,
    )
    matching = auditing.with_problem(audit.table, problem)
    listed = matching[:_MOST_LISTED]

    on_map, beside = st.columns([3, 5])
    with beside:
        ticked = _ask_for_rows(listed)
        text.caption(
            f"The {len(listed):,} most doubtful of {len(matching):,}. Tick rows to see them on the "
            "map, or to send only those. Zoom in for the suggested moves."
        )
    with controls:
        _show_sending(workspace, list((ticked if len(ticked) else listed).index))
    with on_map:
        show_audit_map(workspace, matching, listed, ticked)


def _ask_for_rows(listed: pd.DataFrame) -> pd.DataFrame:
    """Show the table, and return its ticked rows."""
    lat, lon = (
        listed[axis].map("{:.5f}".format, na_action="ignore").astype("str")
        for axis in ("suggested_lat", "suggested_lon")
    )
    table = listed.assign(
        suggested=lat + ", " + lon,
        name=listed.name.fillna(listed.index.to_series()),
        chance_wrong=100 * listed.chance_wrong,
        problem=listed.problem.str.capitalize(),
        move_m=auditing.suggested_move_m(listed).where(lambda metres: metres > 0),
    )
    columns = {
        "name": TextColumn("Venue", width=160),
        "chance_wrong": ProgressColumn(
            "Chance wrong", format="%.0f%%", min_value=0, max_value=100, width=105
        ),
        "problem": TextColumn("Problem", width=265),
        "move_m": NumberColumn("Move", format="%.0f m", width=80, help="To the suggested pin"),
        "suggested": TextColumn("Suggested pin", width=145),
    }
    picked = st.dataframe(
        table[list(columns)],
        hide_index=True,
        column_config=columns,
        height=440,
        placeholder="",
        on_select="rerun",
        # Ticks are row numbers, so they must not outlive the list that they were made in.
        key=f"audit_rows_{hash(tuple(listed.index))}",
    )
    return listed.iloc[sorted(picked.selection.rows)]


def _show_sending(workspace: Workspace, venue_ids: list[str]) -> None:
    """The buttons act on the venues that were on screen, even if the audit has changed since."""

    def add_to_queue() -> None:
        with text.showing_errors():
            workspace.person.require(Role.REVIEWER)
            added = queue.add_listed(workspace.store, venue_ids, workspace.person.name)
            others = " The others are labelled or queued already." * (added < len(venue_ids))
            st.toast(f"Put {added:,} at the front of the labeling queue.{others}")

    these = "this venue" if len(venue_ids) == 1 else f"these {len(venue_ids):,}"
    st.button(f"Queue {these} for labeling", on_click=add_to_queue, icon=":material/edit:")
    link_to("Review", f"Review {these}", venues=venue_ids)
