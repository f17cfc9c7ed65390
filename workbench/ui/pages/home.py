"""Home: what the workbench is, what the workspace holds, and what to do next."""

import numpy as np
import pandas as pd
import streamlit as st

from workbench import palette
from workbench.people import Role
from workbench.storage import releases, venues
from workbench.storage.basemap import BaseMap
from workbench.ui import data_health, text
from workbench.ui.map import scene
from workbench.ui.map.component import show_map
from workbench.ui.next_step import next_step
from workbench.ui.page_links import link_to
from workbench.workspace import Workspace

_SAMPLE_SIZE = 10_000
_STEPS = {
    "Import": "Venues, and what there is to check them against: check-ins, streets, buildings, "
    "addresses, other providers' pins.",
    "Audit": "Every pin gets its chance of being wrong, its problem and a better place.",
    "Review and release": "Check the moves that you doubt, and download the pins as a file.",
    "Label and train": "Outline some venues to measure how good the pins are, and to improve them.",
}


def show(workspace: Workspace) -> None:
    st.title("Pin workbench")
    st.write(
        "Find the venues whose map pins are wrong, and move each pin to the right building, on the "
        "right side of the street."
    )
    sample = venues.random_sample(workspace.store, _SAMPLE_SIZE)
    if sample.empty:
        _show_next_step(workspace)
        _show_how_it_works()
        return
    words, on_map = st.columns(2, gap="medium")
    with words:
        _show_next_step(workspace)
        _show_health(workspace, sample)
    with on_map:
        _show_venues(workspace, sample)


def _show_next_step(workspace: Workspace) -> None:
    step = next_step(workspace)
    with st.container(border=True):
        st.subheader(f"Next: {step.action.lower()}", anchor=False)
        st.write(step.reason)
        if workspace.person.role >= step.role:
            link_to(step.page, f"**Go to {step.page}**")
        else:
            st.write(f"Ask somebody with the {step.role.name.lower()} role to do that.")


def _show_how_it_works() -> None:
    for n, (column, title) in enumerate(zip(st.columns(len(_STEPS)), _STEPS, strict=True), 1):
        column.markdown(f"**{n}\\. {title}**\n\n{_STEPS[title]}")


def _show_health(workspace: Workspace, sample: pd.DataFrame) -> None:
    holdings = workspace.holdings()
    st.subheader(f"Venues: {holdings['venues']:,}", anchor=False)
    if workspace.person.role < Role.REVIEWER:
        st.write(f"Labelled so far: {holdings['labels']:,}.")
        return
    lines = [
        f"{':gray[:material/remove:]' if found.is_gap else ':green[:material/check:]'} "
        f"**{found.subject}:** {text.escape(found.words)}"
        for found in data_health.findings(workspace.store, sample, holdings["labels"])
    ]
    st.markdown("  \n".join(lines))
    notes = workspace.data_caveats()
    if holdings["venues"] > len(sample):
        notes.append(f"The shares and the map are of {len(sample):,} venues, picked at random.")
    text.caption(" ".join(notes))
    if workspace.person.role >= Role.ENGINEER:
        link_to("Data", "Import more")
    if latest := releases.latest(workspace.store):
        link_to("Release", f"Download release {latest.number}, from {text.when(latest.at)}")


def _show_venues(workspace: Workspace, sample: pd.DataFrame) -> None:
    layers = [
        ("Imported pin", palette.AFTER, 3, sample[["lat", "lon"]].dropna()),
        ("Area with venues that lack a pin", palette.CHECKIN, 8, data_health.rough_areas(sample)),
    ]
    points = pd.concat(table.assign(layer=n) for n, (*_, table) in enumerate(layers))
    if points.empty:
        st.caption("The map appears once some venues have pins.")
        return
    lat, lon = points.lat.to_numpy(float), points.lon.to_numpy(float)
    view = scene.view_of_most(lat, lon)
    if sample.lat.isna().all():  # closer in, an area's dot would look like an exact position
        west, south, east, north = np.add(view, [-0.01, -0.01, 0.01, 0.01]).tolist()
        view = west, south, east, north
    styles = [{"colour": colour, "radius": radius} for _, colour, radius, _ in layers]
    on_map = scene.Scene(
        subject={"view": view},
        view=view,
        tiles=scene.tiles(workspace.settings),
        ground=scene.ground(BaseMap.of(workspace.store), view),
        dots=scene.dots(lat, lon, view, points.layer.to_numpy(), styles),
        legend=[scene.key(name, colour, "dot") for name, colour, _, table in layers if len(table)],
    )
    show_map(on_map, "home_map", height="calc(100vh - 12rem)")
