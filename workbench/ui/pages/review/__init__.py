"""Review: all moves on one map, worst first; or one venue, to understand and decide."""

from pathlib import Path

import streamlit as st

from workbench.data.store import Store
from workbench.jobs import Job
from workbench.pins.applying import stored_pins
from workbench.pins.model import SHIPPED
from workbench.pins.runs import Run, list_runs
from workbench.review.moves import Moves, View
from workbench.ui.job_panel import show_job
from workbench.ui.pages.review import one_venue, overview
from workbench.workspace import Workspace


def show(workspace: Workspace) -> None:
    if not list_runs(workspace.store):
        st.title("Review")
        st.write("Nothing has been trained yet. Start a run on the Train page.")
        return
    run = workspace.run_in_use()
    applied = stored_pins(workspace.store, run, SHIPPED)
    moves = _shared_moves(workspace.path, run.folder, applied)
    usual: View = "shipping" if applied else "evaluation"
    view = next((v for v in overview.VIEWS if v == st.query_params.get("view")), usual)

    if view == "shipping" and not applied:
        overview.show_view_switch(view)
        _offer_to_compute(workspace, run)
    elif "venue" in st.query_params:
        one_venue.show(workspace, moves, view)
    else:
        overview.show(workspace, moves, view)


@st.cache_resource(max_entries=1, show_spinner="Reading the pins")
def _shared_moves(workspace: Path, run: Path, applied: Path | None) -> Moves:
    return Moves(Store(workspace), Run(run), applied)


def _offer_to_compute(workspace: Workspace, run: Run) -> None:
    job = Job(workspace, "apply")
    st.write(f"Run {run.id} has not yet placed pins for all the data that the workspace holds now.")
    if not show_job(job) and st.button("Compute the pins", type="primary"):
        job.start(run=run.id)
        st.rerun()
