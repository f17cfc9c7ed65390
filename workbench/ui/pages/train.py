"""Train: one button, from the labels as they are now to a stored run; and the runs so far."""

from typing import Any, get_args

import pandas as pd
import streamlit as st
from streamlit.column_config import CheckboxColumn, NumberColumn

from workbench.errors import WorkbenchError
from workbench.runs.training import with_default_folds
from workbench.settings import FeatureGroup, TrainSettings
from workbench.ui import text
from workbench.ui.background_jobs import BackgroundJob
from workbench.ui.figures import show_headline
from workbench.ui.job_panel import show_job
from workbench.workspace import Workspace

_AUTOMATIC = "From validation"


def show(workspace: Workspace) -> None:
    st.title("Train")
    labels, job, runs = (
        workspace.holdings()["labels"],
        BackgroundJob(workspace, "train"),
        workspace.runs(),
    )
    usual = with_default_folds(workspace.store, workspace.settings.for_training())

    with st.form("train", border=False):
        with st.container(horizontal=True, vertical_alignment="center"):
            wanted = st.form_submit_button("Train", type="primary")
            note = st.text_input(
                "Note", placeholder="A note on this run", label_visibility="collapsed", width=320
            )
            st.caption(
                f"Fits every method on {labels:,} labelled venues. Labeling can go on meanwhile."
            )
        with st.expander("Settings of this run"):
            changes = _ask_settings(usual)
    with st.container(), text.showing_errors():
        if wanted:
            changes |= {name: _numbers(changes[name]) for name in ("eps_m", "min_pts")}
            job.start(
                note=note, **workspace.settings.for_training(**changes).model_dump(mode="json")
            )
        show_job(job)

    if len(runs):
        st.subheader(f"Run {runs.index[0]}")
        show_headline(workspace.report())
        _show_runs(workspace, runs.note)


def _ask_settings(usual: TrainSettings) -> dict[str, Any]:
    grid, forests, window = st.columns(3)
    thresholds: list[Any] = [
        _AUTOMATIC,
        *sorted({usual.threshold or 0, *(n / 20 for n in range(20))}),
    ]
    threshold = window.select_slider(
        "Threshold for moving a pin",
        thresholds,
        _AUTOMATIC if usual.threshold is None else usual.threshold,
        help="A pin moves only if better is likelier than worse by this much.",
    )
    columns = forests.text_input("Further venue columns", ", ".join(usual.feature_columns))
    return {
        "eps_m": grid.text_input("Eps, in metres", " ".join(f"{eps:g}" for eps in usual.eps_m)),
        "min_pts": grid.text_input("MinPts", " ".join(map(str, usual.min_pts))),
        "radius_m": grid.number_input("Radius, in metres", value=float(usual.radius_m)),
        "folds": grid.number_input(
            "Folds", value=usual.folds, step=1, placeholder="By the number of labels"
        ),
        "features": forests.multiselect("Features", get_args(FeatureGroup), usual.features),
        "feature_columns": [name.strip() for name in columns.split(",") if name.strip()],
        "trees": forests.number_input("Trees", value=usual.trees),
        "min_leaf": forests.number_input("Fewest venues in a leaf", value=usual.min_leaf),
        "since": window.date_input("Check-ins since", usual.since, "2000-01-01"),
        "until": window.date_input("Check-ins until", usual.until, "2000-01-01"),
        "seed": window.number_input("Seed", value=usual.seed),
        "threshold": None if threshold == _AUTOMATIC else threshold,
    }


def _numbers(spelled: str) -> list[float]:
    try:
        return [float(word.rstrip(",")) for word in spelled.split()]
    except ValueError as error:
        raise WorkbenchError(
            f"Write the grid as numbers between spaces, not as {spelled!r}."
        ) from error


def _show_runs(workspace: Workspace, notes: pd.Series) -> None:
    st.subheader("Runs")
    table, actions = st.container(), st.container(horizontal=True, vertical_alignment="bottom")
    with text.showing_errors():
        run = actions.selectbox("Run", notes.index, width=120)
        if actions.button("Promote", help="`apply` and Review use it, whatever is trained later."):
            workspace.promote(run)
        if actions.button("Roll back", help="Go back to the run that was in use before."):
            workspace.roll_back()
        note = actions.text_input("Its note", notes[run], key=f"note_{run}", width=320)
        if actions.button("Save note"):
            workspace.set_note(run, note)

    runs = workspace.runs()
    headings: dict[str, Any] = {name: name.replace("_", " ").capitalize() for name in runs}
    headings |= {
        name: NumberColumn(name.capitalize(), format="percent")
        for name in ("accuracy", "better", "worse")
    }
    headings |= {"_index": "Run", "in_use": CheckboxColumn("In use")}
    table.dataframe(runs.round(3).assign(at=runs["at"].map(text.when)), column_config=headings)
