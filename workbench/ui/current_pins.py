"""The pins of the run in use, read once and shared by every page and person."""

from pathlib import Path

import streamlit as st

from workbench.pins.holding import HoldRule
from workbench.pins.model import SHIPPED
from workbench.review.moves import Moves
from workbench.review.shipping import Shipping
from workbench.runs.applying import cached_pins
from workbench.runs.registry import fingerprints
from workbench.runs.run import Run, list_runs
from workbench.storage.store import Store
from workbench.ui.background_jobs import BackgroundJob
from workbench.ui.job_panel import show_job
from workbench.workspace import Workspace


def current_moves(workspace: Workspace, title: str) -> Moves | None:
    """The moves of the run in use. Without a run, the page gets its title and the next step."""
    store = workspace.store
    if not list_runs(store):
        st.title(title)
        st.write("Nothing has been trained yet. Start a run on the Train page.")
        return None
    run = workspace.run_in_use()
    checkins = fingerprints(store)["check-ins"]
    folder = cached_pins(store, run, SHIPPED)
    return _shared_moves(
        workspace.path, run.folder, folder, HoldRule.of(workspace.settings), checkins
    )


def offer_to_compute(workspace: Workspace, run: Run) -> None:
    job = BackgroundJob(workspace, "apply")
    st.write(f"Run {run.id} has not yet placed pins for all the data that the workspace holds now.")
    if not show_job(job) and st.button("Compute the pins", type="primary"):
        job.start(run=run.id)
        st.rerun()


@st.cache_resource(max_entries=1, show_spinner="Reading the pins")
def _shared_moves(
    root: Path, run_folder: Path, pins_folder: Path | None, hold_rule: HoldRule, checkins: str
) -> Moves:
    """The fingerprint of the check-ins is for the cache: a forgotten user must leave it too."""
    store, run = Store(root), Run(run_folder)
    return Moves(store, run, Shipping(store, run, pins_folder, hold_rule) if pins_folder else None)
