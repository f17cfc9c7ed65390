"""The pins of the run in use, read once and shared by every page and person."""

from pathlib import Path

import streamlit as st

from workbench.pins.holding import HoldRule
from workbench.review.moves import Moves, View
from workbench.review.shipping import Shipping
from workbench.review.worklist import Claims
from workbench.runs.applying import cached_pins
from workbench.runs.model_in_use import ModelInUse
from workbench.runs.registry import fingerprints
from workbench.settings import SHIPPED
from workbench.storage import holdings
from workbench.storage.store import Store
from workbench.ui.background_jobs import BackgroundJob
from workbench.ui.job_panel import show_job
from workbench.workspace import Workspace


def current_moves(workspace: Workspace, title: str) -> Moves | None:
    """The moves of the model in use. Without venues, the page gets its title and the next step."""
    store = workspace.store
    if not holdings.count_venues(store):
        st.title(title)
        st.write("There are no venues yet. Import venues or check-ins on the Data page.")
        return None
    model = ModelInUse.of(store, workspace.settings.for_training())
    folder, hold_rule = cached_pins(store, model, SHIPPED), HoldRule.of(workspace.settings)
    checkins = fingerprints(store)["check-ins"]
    return _shared_moves(
        workspace.path, model, folder, hold_rule, (model.name, model.version, checkins)
    )


def offer_to_compute(workspace: Workspace, model: ModelInUse) -> None:
    job = BackgroundJob(workspace, "apply")
    st.write(f"The pins of {model.title} have not been computed for all the data as it is now.")
    if not show_job(job) and st.button("Compute the pins", type="primary"):
        job.start()
        st.rerun()


@st.cache_resource(show_spinner=False)
def shared_claims(root: Path, view: View) -> Claims:
    """Which venues the reviewers of a workspace have open in a view."""
    return Claims()


@st.cache_resource(max_entries=1, show_spinner="Reading the pins")
def _shared_moves(
    root: Path,
    _model: ModelInUse,
    folder: Path | None,
    hold_rule: HoldRule,
    version: tuple[str, ...],
) -> Moves:
    """`version` is the cache's key for the model, and for the check-ins that a user may leave."""
    store = Store(root)
    return Moves(store, _model, Shipping(store, _model, folder, hold_rule) if folder else None)
