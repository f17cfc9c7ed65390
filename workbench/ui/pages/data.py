"""The Data page: import files, take an import back, and delete a user's check-ins."""

import shutil
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd
import shapely
import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from workbench import geo, palette
from workbench.files.reading.formats import EXTENSIONS
from workbench.files.reading.options import Kind, ReadOptions
from workbench.files.reading.preview import PREVIEW_ROWS, Preview, preview
from workbench.files.reading.wording import worded_as
from workbench.storage import uploads
from workbench.storage.forgotten_users import explain_miss
from workbench.ui import import_controls, text
from workbench.ui.downloads import download_file, download_table
from workbench.ui.map import scene
from workbench.ui.map.component import show_map
from workbench.workspace import Workspace

_MOST_SHAPES = 300
_KIND_NAMES = {"checkins": "Check-ins", "pins": "A provider's pins"}
_WHAT_IS_NEEDED: dict[Kind, str] = {
    "checkins": "Each check-in needs a venue id, a latitude and a longitude.",
    "venues": "Each venue needs an id. Its current pin, address, name and category all help.",
    "labels": "Each label needs a venue id and the venue's true shape.",
    "streets": "Streets are lines, such as those of an OpenStreetMap extract.",
    "buildings": "Buildings are polygons, with their heights if the file has them.",
    "addresses": "Each point or building needs a house number and a street, or an entrance tag.",
    "pins": "Another provider's pins need your venue ids, a latitude and a longitude.",
}


@dataclass(frozen=True)
class _Outcome:
    """What the last action did, to be shown once."""

    message: str
    succeeded: bool
    rejected_from: int | None
    """The import whose rejected rows the message mentions."""


def show(workspace: Workspace) -> None:
    st.title("Data")
    with st.container(horizontal=True):
        for what, count in workspace.holdings().items():
            st.metric(what.capitalize(), f"{count:,}", border=True)
    with st.container():  # always there: the tabs would reset if they moved
        if "data_outcome" in st.session_state:
            _show_outcome(workspace, st.session_state.pop("data_outcome"))

    adding, log, privacy = st.tabs(["Add a file", "Imports", "Delete a user"])
    with adding, text.showing_errors(), worded_as(import_controls.ControlWording()):
        _show_upload(workspace)
    with log, text.showing_errors():
        _show_log(workspace)
    with privacy, text.showing_errors():
        _show_forgetting(workspace)


def _finish(message: str, *, succeeded: bool = True, rejected_from: int | None = None) -> None:
    """Draw the page again with the new counts, and the message above its tabs."""
    st.session_state.data_outcome = _Outcome(message, succeeded, rejected_from)
    st.rerun()


def _show_outcome(workspace: Workspace, outcome: _Outcome) -> None:
    (st.success if outcome.succeeded else st.error)(text.escape(outcome.message))
    if outcome.rejected_from is not None:
        _offer_rejected_rows(workspace, outcome.rejected_from, "Download the rows left out")


def _offer_rejected_rows(workspace: Workspace, import_id: int, label: str) -> None:
    def write(path: Path) -> None:
        shutil.copyfile(workspace.rejected_file(import_id), path)

    download_file(label, f"rejected-{import_id}.csv", write)


def _show_upload(workspace: Workspace) -> None:
    kind: Kind = st.segmented_control(
        "The file holds",
        get_args(Kind),
        default="checkins",
        required=True,
        format_func=lambda kind: _KIND_NAMES.get(kind, str(kind).capitalize()),
    )
    form, result = st.columns([2, 3])
    with form:
        upload = st.file_uploader(
            "File", EXTENSIONS, key=f"upload_{st.session_state.get('uploads', 0)}"
        )
        if upload is None:
            st.caption(_WHAT_IS_NEEDED[kind])
            return
        source = import_controls.ask_provider() if kind == "pins" else None
        picker = st.container()
        options = import_controls.ask_options(kind)
        unmapped = _preview(workspace, upload, kind, options)
        with picker:
            options["columns"] = import_controls.ask_columns(kind, unmapped, upload.file_id)
        mapped = _preview(workspace, upload, kind, options)
        targeted = kind == "labels" and st.checkbox("These venues were not picked at random")

    with result:
        if mapped.problem:
            st.error(text.escape(mapped.problem))
        if st.button("Import", type="primary", disabled=mapped.rows is None):
            with st.spinner("Importing"), _on_disk(workspace, upload) as path:
                (outcome,) = workspace.import_files(
                    kind, path, source=source, targeted=targeted, **options
                )
            _clear_upload()
            summary = str(replace(outcome, rejected_file=None))  # a path on the server is no help
            _finish(summary, rejected_from=outcome.id if outcome.rejected else None)
        if mapped.rows is not None:
            _show_preview(workspace, mapped.rows, f"{upload.file_id} {kind} {options}")


def _on_disk(workspace: Workspace, upload: UploadedFile) -> AbstractContextManager[Path]:
    return uploads.temporary_copy(workspace.store, upload.name, upload.getbuffer())


def _clear_upload() -> None:
    """Empty the file picker, and drop the rows that were read from its file."""
    st.session_state.uploads = st.session_state.get("uploads", 0) + 1
    st.session_state.pop("previews", None)


def _preview(
    workspace: Workspace, upload: UploadedFile, kind: Kind, options: dict[str, Any]
) -> Preview:
    """The last few previews are kept, so that a click does not read the file again."""
    previews: dict[str, Preview] = st.session_state.setdefault("previews", {})
    reading = ReadOptions(**options)
    key = f"{upload.file_id} {kind} {reading}"
    if key not in previews:
        for old in list(previews)[:-3]:
            del previews[old]
        with _on_disk(workspace, upload) as path:
            previews[key] = preview(path, kind, reading, scratch=path.parent)
    return previews[key]


def _show_preview(workspace: Workspace, rows: pd.DataFrame, subject: str) -> None:
    """Show the first rows on a map and in a table. The map is redrawn when `subject` changes."""
    good, shapes = rows[rows.fault.isna()], np.array([])
    if "geometry" in rows:
        shapes = shapely.from_wkb([bytes(cell) for cell in good.geometry[:_MOST_SHAPES]])
        good = pd.DataFrame(shapely.get_coordinates(shapes), columns=["lon", "lat"])
    good = good[(good.lat.abs() <= 90) & good.lon.notna()]
    if len(good):
        view = scene.view_of_all(good.lat.to_numpy(), good.lon.to_numpy())
        on_map = scene.Scene(
            subject={"file": subject},
            view=view,
            tiles=scene.tiles(workspace.settings),
            dots=None
            if len(shapes)
            else scene.dots(good.lat.to_numpy(), good.lon.to_numpy(), view),
            shapes=[scene.shape(shape, palette.VENUE) for shape in shapes],
        )
        show_map(on_map, "data_map", height="360px")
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
            _offer_rejected_rows(workspace, int(chosen), "Rows left out")
        download_table("Export labels", "labels.geojson", workspace.labels)


def _show_forgetting(workspace: Workspace) -> None:
    """Deleting cannot be undone, so it takes a second button that names the user."""
    if user_id := st.session_state.get("user_to_forget"):
        _confirm_forgetting(workspace, user_id)
        return
    with st.form("forget", clear_on_submit=True, border=False, width=500):
        user_id = st.text_input("User id").strip()
        st.caption("Their check-ins are deleted for good, and kept out of later imports.")
        if st.form_submit_button("Delete their check-ins") and user_id:
            st.session_state.user_to_forget = user_id
            st.rerun()


def _confirm_forgetting(workspace: Workspace, user_id: str) -> None:
    question = f"Delete every check-in of the user {user_id}? This cannot be undone."
    st.warning(text.escape(question), icon=":material/warning:", width=500)
    with st.container(horizontal=True):
        confirmed = st.button("Yes, delete for good", type="primary")
        cancelled = st.button("Cancel")
    if confirmed or cancelled:
        del st.session_state.user_to_forget
    if cancelled:
        st.rerun()
    if confirmed:
        with st.spinner("Deleting"):
            deleted = workspace.forget_user(user_id)
        _clear_upload()
        if deleted:
            _finish(f"Deleted {deleted:,} check-ins.")
        _finish(explain_miss(user_id), succeeded=False)
