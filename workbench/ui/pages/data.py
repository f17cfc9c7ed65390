"""Data: bring files in, see what the workspace holds, and take a wrong import back."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, get_args
from zoneinfo import available_timezones

import numpy as np
import pandas as pd
import shapely
import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from workbench import geo, palette
from workbench.data.imports import NOUNS
from workbench.data.reading.columns import fields
from workbench.data.reading.formats import EXTENSIONS
from workbench.data.reading.options import Kind, ReadOptions
from workbench.data.reading.preview import PREVIEW_ROWS, Preview, preview
from workbench.ui import text
from workbench.ui.downloads import download_table
from workbench.ui.map import scene
from workbench.ui.map.component import show_map
from workbench.workspace import Workspace

_MOST_SHAPES = 300
_NOT_USED = "(none)"


def show(workspace: Workspace) -> None:
    st.title("Data")
    with st.container(horizontal=True):
        for what, count in workspace.holdings().items():
            st.metric(what.capitalize(), f"{count:,}", border=True)
    outcome = st.empty()  # always there: the tabs would reset if they moved
    if done := st.session_state.pop("data_done", None):
        outcome.success(text.escape(done))

    adding, log, privacy = st.tabs(["Add a file", "Imports", "Delete a user"])
    with adding, text.showing_errors():
        _show_upload(workspace)
    with log, text.showing_errors():
        _show_log(workspace)
    with privacy, text.showing_errors():
        _show_forgetting(workspace)


def _finish(message: str) -> None:
    st.session_state.data_done = message
    st.rerun()


def _show_upload(workspace: Workspace) -> None:
    form, result = st.columns([2, 3])
    with form:
        kind: Kind = st.segmented_control(
            "The file holds",
            get_args(Kind),
            default="checkins",
            required=True,
            format_func=lambda kind: str(NOUNS.get(kind, kind)).capitalize(),
        )
        upload = st.file_uploader(
            "File", EXTENSIONS, key=f"upload_{st.session_state.get('uploads', 0)}"
        )
        if upload is None:
            st.caption("Start with check-ins. A venue id, a latitude and a longitude are enough.")
            return
        path, picker = _on_disk(upload), st.container()
        options = _ask_options(kind)
        plain = _preview(path, kind, options)
        with picker:
            options["columns"] = _ask_columns(kind, plain, upload.file_id)
        look = _preview(path, kind, options)
        targeted = kind == "labels" and st.checkbox("These venues were not picked at random")

    with result:
        if look.problem:
            st.error(text.escape(look.problem))
        if st.button("Import", type="primary", disabled=look.rows is None):
            with st.spinner("Importing"):
                (outcome,) = workspace.import_files(kind, path, targeted=targeted, **options)
            st.session_state.uploads = st.session_state.get("uploads", 0) + 1
            _finish(str(outcome))
        if look.rows is not None:
            _show_preview(workspace, look.rows, f"{upload.file_id} {kind} {options}")


def _on_disk(upload: UploadedFile) -> Path:
    """The folder goes when the next upload replaces it, or with the tab."""
    if st.session_state.get("upload_id") != upload.file_id:
        st.session_state.upload_folder = folder = TemporaryDirectory(prefix="workbench-upload-")
        Path(folder.name, Path(upload.name).name).write_bytes(upload.getbuffer())
        st.session_state.upload_id = upload.file_id
    return Path(st.session_state.upload_folder.name, Path(upload.name).name)


def _preview(path: Path, kind: Kind, options: dict[str, Any]) -> Preview:
    looks: dict[str, Preview] = st.session_state.setdefault("previews", {})
    reading = ReadOptions(**options)
    key = f"{path} {kind} {reading}"
    if key not in looks:
        for old in list(looks)[:-3]:
            del looks[old]
        looks[key] = preview(path, kind, reading)
    return looks[key]


def _ask_options(kind: Kind) -> dict[str, Any]:
    with st.expander("Options"):
        options: dict[str, str | None] = {
            "encoding": st.text_input("Encoding", "utf-8"),
            "crs": st.text_input("Coordinate system (crs)", placeholder="EPSG:4326"),
            "layer": st.text_input("Layer or sheet"),
        }
        if kind == "checkins":
            options["timezone"] = st.selectbox(
                "Time zone", sorted(available_timezones()), None, placeholder="UTC"
            )
            options["date_order"] = st.selectbox("Date order", ["dmy", "mdy"], None)
            options["time_format"] = st.text_input("Time format", placeholder="%d.%m.%Y %H:%M")
        if kind == "labels":
            options["venue"] = st.text_input("Venue id of every shape")
            options["role"] = st.selectbox("Role of every shape", ["venue", "block"], None)
    return {name: value for name, value in options.items() if value}


def _ask_columns(kind: Kind, look: Preview, file_id: str) -> dict[str, str]:
    """The fields for which the user overrules what was recognised."""
    choices, chosen = [_NOT_USED, *dict.fromkeys(look.columns)], {}
    slots = st.columns(3)
    for n, name in enumerate(fields(kind) if look.columns else []):
        usual = look.recognised.get(name, _NOT_USED)
        key = f"{file_id} {kind} {name} {usual}"
        column = slots[n % 3].selectbox(text.escape(name), choices, choices.index(usual), key=key)
        if column != usual:
            chosen[name] = "" if column == _NOT_USED else column
    return chosen


def _show_preview(workspace: Workspace, rows: pd.DataFrame, about: str) -> None:
    good, shapes = rows[rows.fault.isna()], np.array([])
    if "geometry" in rows:
        shapes = shapely.from_wkb([bytes(cell) for cell in good.geometry[:_MOST_SHAPES]])
        good = pd.DataFrame(shapely.get_coordinates(shapes), columns=["lon", "lat"])
    good = good[(good.lat.abs() <= 90) & good.lon.notna()]
    if len(good):
        view = scene.view_of_all(good.lat.to_numpy(), good.lon.to_numpy())
        seen = scene.Scene(
            subject={"file": about},
            view=view,
            tiles=scene.tiles(workspace.settings),
            dots=None
            if len(shapes)
            else scene.dots(good.lat.to_numpy(), good.lon.to_numpy(), view),
            shapes=[scene.shape(shape, palette.VENUE) for shape in shapes],
        )
        show_map(seen, "data_map", height="360px")
        (west, east), (south, north) = geo.wrap(view[::2]), view[1::2]
        st.caption(f"Latitude {south:.3f} to {north:.3f}, longitude {west:.3f} to {east:.3f}.")
    which = "The first" if len(rows) >= PREVIEW_ROWS else "All"
    st.caption(f"{which} {len(rows):,} rows, of which {rows.fault.count():,} cannot be used:")
    shown = rows.drop(columns=["geometry", "extra"], errors="ignore").dropna(
        axis="columns", how="all"
    )
    st.dataframe(shown, hide_index=True, height=220)


def _show_log(workspace: Workspace) -> None:
    log = workspace.imports()
    if log.empty:
        st.write("Nothing has been imported yet.")
        return
    st.dataframe(
        log[::-1], column_config={name: name.replace("_", " ").capitalize() for name in log}
    )
    live = log[log.taken_back_at.isna()]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        chosen = st.selectbox(
            "Import",
            live.index[::-1],
            None,
            lambda n: f"{n}: {live.file[n]}",
            width=400,
            key="import_id",
        )
        with st.popover("Take back", disabled=chosen is None):
            st.write("Its rows leave the workspace. Stored runs and drawn labels stay.")
            if st.button("Take it back", type="primary") and chosen is not None:
                workspace.take_back(int(chosen))
                _finish(f"Import {chosen} was taken back.")
        if chosen is not None and live.rejected[chosen]:
            st.download_button(
                "Rows left out", workspace.rejected_file(int(chosen)).read_bytes, "rejected.csv"
            )
        download_table("Export labels", "labels.geojson", workspace.labels)


def _show_forgetting(workspace: Workspace) -> None:
    with st.form("forget", clear_on_submit=True, border=False, width=500):
        user_id = st.text_input("User id").strip()
        st.caption("Their check-ins are deleted for good, and kept out of later imports.")
        if st.form_submit_button("Delete their check-ins") and user_id:
            _finish(f"Deleted {workspace.forget_user(user_id):,} check-ins.")
