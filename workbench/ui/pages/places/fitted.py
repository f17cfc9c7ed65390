"""Models and flags are kept between runs of the page, until what they were made from changes."""

from pathlib import Path

import pandas as pd
import streamlit as st

from workbench.places import PlaceModel, areas
from workbench.places.areas import Square
from workbench.runs import registry
from workbench.storage import imports, releases
from workbench.workspace import Workspace


def model_at(workspace: Workspace, lat: float, lon: float) -> PlaceModel | None:
    """Return the model of the venues around a point, if there are any."""
    store, release = workspace.store, releases.latest(workspace.store)
    version = (
        *registry.fingerprints(store).values(),
        *(imports.fingerprint(imports.stored_files(store, k)) for k in ("venues", "buildings")),
        str(release and release.number),
    )
    return _model(workspace.path, version, areas.square_at(lat, lon), workspace.settings.timezone)


def flagged_at(workspace: Workspace, lat: float, lon: float) -> pd.DataFrame:
    """Return the flagged check-ins of the venues in the square that a point lies in."""
    version = imports.fingerprint(imports.stored_files(workspace.store, "checkins"))
    return _flagged(workspace.path, version, areas.square_at(lat, lon), workspace.settings.timezone)


@st.cache_resource(max_entries=6, show_spinner="Learning the venues here")
def _model(path: Path, version: tuple[str, ...], square: Square, zone: str) -> PlaceModel | None:
    workspace = Workspace(path)
    return areas.fit_in_square(workspace.store, workspace.labels(), square, zone)


@st.cache_resource(max_entries=16, show_spinner="Judging the check-ins here")
def _flagged(path: Path, version: str, square: Square, zone: str) -> pd.DataFrame:
    return areas.flagged_in_square(Workspace(path).store, square, zone)
