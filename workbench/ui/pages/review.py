"""Review: the held-out venues' before and after pins, on the map."""

import streamlit as st

from workbench import palette
from workbench.data.basemap import BaseMap
from workbench.ui.map import scene
from workbench.ui.map.component import show_map
from workbench.workspace import Workspace


def show(workspace: Workspace) -> None:
    if not workspace.runs():
        st.title("Review")
        st.write("Nothing has been trained yet. Start a run on the Train page.")
        return
    run = workspace.run()
    scored = run.scored()
    after = scored[scored.method == "shipped"].sort_values(["worse", "distance_m"], ascending=False)
    on_map, beside = st.columns([7, 2])
    venue_id = beside.selectbox(
        "Venue, worst first",
        after.index,
        after.index.get_loc(st.query_params.get("venue", after.index[0])),
    )
    label, checkins = run.labels().loc[venue_id], workspace.checkins(venue_id)
    was, now = scored[scored.method == "before"].loc[venue_id], after.loc[venue_id]
    lat, lon = checkins.lat.to_numpy(), checkins.lon.to_numpy()
    view = scene.view_of_venue(lat, lon, [label.block])
    with on_map:
        seen = scene.Scene(
            subject={"venue_id": venue_id},
            view=view,
            tiles=scene.tiles(workspace.settings),
            ground=scene.ground(BaseMap.of(workspace.store), view),
            dots=scene.dots(lat, lon, view),
            shapes=[
                scene.shape(label.venue, palette.VENUE, fill=0.25),
                scene.shape(label.block, palette.BLOCK, dashed=True),
            ],
            pins=[
                scene.pin(was.lat, was.lon, "Before", palette.BEFORE, hollow=True),
                scene.pin(now.lat, now.lon, "After", palette.AFTER),
            ],
        )
        show_map(seen, "review_map")
    for name, pin in (("Before", was), ("After", now)):
        beside.metric(
            name, f"{pin.distance_m:.0f} m, {'accurate' if pin.accurate else 'not accurate'}"
        )
    for note in workspace.report().notes:
        beside.caption(note)
