"""Train: from the labels as they are now to a stored run; the runs so far; and model files."""

from typing import Any, get_args

import pandas as pd
import streamlit as st
from streamlit.column_config import CheckboxColumn, NumberColumn

from workbench.errors import WorkbenchError
from workbench.labeling.revisions import labels_without_block
from workbench.runs.registry import uses_imported_model
from workbench.runs.training import with_default_folds
from workbench.settings import FeatureGroup, TrainSettings
from workbench.storage import uploads
from workbench.ui import text
from workbench.ui.background_jobs import BackgroundJob
from workbench.ui.downloads import download_file
from workbench.ui.figures import show_conclusion, what_is_in_use
from workbench.ui.job_panel import show_job
from workbench.ui.page_links import link_to
from workbench.workspace import Workspace

_AUTOMATIC = "From validation"


def show(workspace: Workspace) -> None:
    st.title("Train")
    in_use = st.container()  # filled last, because the buttons below can change it
    job = BackgroundJob(workspace, "train")
    with st.container():
        if labels := workspace.holdings()["labels"]:
            _offer_to_train(workspace, job, labels)
        else:
            _ask_for_labels(workspace)
    with st.container():
        show_job(job)

    if len(runs := workspace.runs()):
        st.subheader(f"Run {runs.index[0]}, the latest")
        show_conclusion(workspace, runs.index[0])
        _show_runs(workspace, runs.note)
    _show_model_file(workspace)
    in_use.markdown(f"**{what_is_in_use(workspace)}**")


def _ask_for_labels(workspace: Workspace) -> None:
    if points := len(labels_without_block(workspace.store)):
        st.write(
            f"Training needs labels with a street block, and those here have none ({points:,}). "
            "Draw their blocks on the Label page, or import streets on the Data page."
        )
    else:
        st.write(
            "There are no labels to train on yet. Draw some on the Label page, or import them on "
            "the Data page. One is enough to start, and a few hundred give figures to rely on."
        )
    link_to("Label", "Go to Label")


def _offer_to_train(workspace: Workspace, job: BackgroundJob, labels: int) -> None:
    usual = with_default_folds(workspace.store, workspace.settings.for_training())
    with st.form("train", border=False):
        with st.container(horizontal=True, vertical_alignment="center"):
            wanted = st.form_submit_button("Train", type="primary")
            note = st.text_input(
                "Note", placeholder="A note on this run", label_visibility="collapsed", width=320
            )
            st.caption(f"Labels to learn from: {labels:,}. Labeling can go on meanwhile.")
        with st.expander("Settings of this run"):
            changes = _ask_settings(usual)
    if wanted and job.is_running():
        st.caption("A run is being trained already, so no second one was started.")
    elif wanted:
        with text.showing_errors():
            changes |= {name: _numbers(changes[name]) for name in ("eps_m", "min_pts")}
            settings = workspace.settings.for_training(**changes)
            job.start(note=note, **settings.model_dump(mode="json"))
    job.prepare()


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
    run = actions.selectbox("Run", notes.index, width=120)
    promotes = actions.button("Promote", help="Put this run in use, whatever is trained later.")
    rolls_back = actions.button("Roll back", help="Go back to the run that was in use before.")
    note = actions.text_input("Its note", notes[run], key=f"note_{run}", width=320)
    saves_note = actions.button("Save note")
    with st.container(), text.showing_errors():
        if promotes:
            workspace.promote(run)
        if rolls_back:
            workspace.roll_back()
        if saves_note:
            workspace.set_note(run, note)
    with st.expander(f"All the settings of run {run}"):
        st.text(_spell_out(workspace.run(run).record.settings))

    runs = workspace.runs()
    shown = runs.round(3).assign(
        at=runs["at"].map(text.when), settings=runs.settings.replace("", "the defaults")
    )
    headings: dict[str, Any] = {name: name.replace("_", " ").capitalize() for name in runs}
    headings |= {
        name: NumberColumn(name.capitalize(), format="percent")
        for name in ("accuracy", "better", "worse")
    }
    headings |= {"_index": "Run", "at": "When", "in_use": CheckboxColumn("In use")}
    table.dataframe(shown, column_config=headings)


def _spell_out(settings: TrainSettings) -> str:
    """A line for each setting, under its name in settings.toml."""
    lines = []
    for name, value in settings.model_dump(mode="json").items():
        words = " ".join(map(str, value)) if isinstance(value, list) else value
        lines.append(f"{name}: {'not set' if words in (None, '') else words}")
    return "\n".join(lines)


def _show_model_file(workspace: Workspace) -> None:
    st.subheader("Model file")
    exporting, importing = st.columns(2)
    with importing, text.showing_errors():
        upload = st.file_uploader("Import a model, to use until a run is trained or promoted")
        if upload and st.button("Use this model"):
            with uploads.temporary_copy(workspace.store, upload.name, upload.getbuffer()) as path:
                try:
                    workspace.import_model(path)
                except WorkbenchError as error:  # it names the copy, which the person never saw
                    raise WorkbenchError(str(error).replace(str(path), path.name)) from error
            st.success("The model is imported, and in use.")
        if uses_imported_model(workspace.store) and st.button("Stop using the imported model"):
            workspace.roll_back()
            st.rerun()
    with exporting, text.showing_errors():
        st.write(
            "Take the model to another workspace, or to a production job. The file holds the "
            "ranker's weights, and no check-ins."
        )
        download_file(
            f"Export {workspace.model_in_use()}", "pin-model.json", workspace.export_model
        )
