"""The server's half of the map editor: which venue a tab has open, and what its messages do."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import shapely
import streamlit as st

from workbench import geo, palette
from workbench.errors import WorkbenchError
from workbench.labeling.assistant import Assistant, Suggested
from workbench.labeling.drafts import Draft
from workbench.labeling.label import ROLES, Label
from workbench.labeling.session import LabelingSession, Outcome, VenueView
from workbench.storage.basemap import BaseMap
from workbench.ui.map import scene
from workbench.ui.map.component import Message
from workbench.ui.map.scene import Json, MapButton, Notice, Scene
from workbench.workspace import Workspace

_COLOURS = {"venue": palette.VENUE, "block": palette.BLOCK}
_REPORTS = {
    "saved": "Saved {}.",
    "unchanged": "Left the label of {} as it was.",
    "skipped": "Skipped {}.",
    "withdrawn and skipped": "Withdrew the label of {}, and skipped it.",
    "sent to a reviewer": "Somebody else has labelled {}, so a reviewer will decide between you.",
    "approved": "Approved {}.",
    "returned": "Returned {}.",
}


@dataclass
class EditorTab:
    """What a page of one browser tab remembers between its runs. None of it is unsaved work."""

    venue_view: VenueView | None = None
    reloads: int = 0
    view: geo.Bounds = (0, 0, 0, 0)
    looking_at: geo.Bounds = (0, 0, 0, 0)
    ground: Json | None = None
    notice: Notice | None = None
    trail: list[str] = field(default_factory=list)
    passed: set[str] = field(default_factory=set)


class MapEditor:
    def __init__(self, workspace: Workspace, page: str) -> None:
        self.workspace, self.session = workspace, LabelingSession(workspace)
        self.basemap = BaseMap.of(workspace.store)
        self.tab: EditorTab = st.session_state.setdefault(
            f"{page}_tab_{workspace.person.name}", EditorTab()
        )

    @property
    def venue_id(self) -> str | None:
        return self.tab.venue_view.draft.venue_id if self.tab.venue_view else None

    def open(self, venue_id: str | None, *, going_back: bool = False) -> None:
        """Show a venue, or none. If it is the one on screen, it is loaded afresh."""
        tab, leaving = self.tab, self.venue_id
        tab.venue_view = venue_view = self.session.open(venue_id) if venue_id else None
        tab.reloads += venue_id == leaving
        tab.trail += [leaving] if leaving and leaving != venue_id and not going_back else []
        if venue_view:
            lat, lon, label = (
                venue_view.checkins.lat,
                venue_view.checkins.lon,
                venue_view.draft.label.tidied(),
            )
            if not len(lat):
                lat, lon = np.array([venue_view.venue.lat]), np.array([venue_view.venue.lon])
            tab.view = tab.looking_at = scene.view_of_venue(lat, lon, [label.venue, label.block])
            tab.ground = scene.ground(self.basemap, tab.view)

    def open_linked(self) -> None:
        """Open the venue that the address names, or reopen ours after a visit to another page."""
        linked = st.query_params.get("venue")
        if (linked or self.venue_id) and linked != self.venue_id:
            try:
                self.open(linked or self.venue_id)
            except WorkbenchError as error:
                self.tab.notice = Notice(str(error), "error")

    def link(self) -> None:
        if self.venue_id is None:
            st.query_params.pop("venue", None)
        elif st.query_params.get("venue") != self.venue_id:
            st.query_params["venue"] = self.venue_id

    def take(self, message: Message) -> Draft | None:
        """Deal with edits and suggestions. For any other command, return the draft it is about."""
        tab = self.tab
        tab.looking_at = message.bounds
        if not scene.has_ground_for(message.bounds, tab.ground):
            tab.ground = scene.ground(self.basemap, message.bounds) or tab.ground
        if message.work is None:
            return None

        tab.notice = None
        # The message names its own venue, so a shape cannot land on the one that followed.
        draft = _to_draft(message.subject, message.work)
        if message.command == "edit" or message.work["isEdited"]:
            self.replace_draft(draft)
        if suggested := self._suggest(draft, message):
            self.replace_draft(replace(draft, label=suggested.label, sketch=None))
            tab.notice = Notice(suggested.warning, "warning") if suggested.warning else None
            return None
        return None if message.command == "edit" else draft

    def replace_draft(self, draft: Draft) -> None:
        self.session.keep(draft)
        if self.tab.venue_view and draft.venue_id == self.venue_id:
            self.tab.venue_view = replace(self.tab.venue_view, draft=draft, is_unsaved=True)

    def report(self, done: Outcome | Literal["approved", "returned"]) -> None:
        name = display_name(self.tab.venue_view) if self.tab.venue_view else "the venue"
        self.tab.notice = Notice(_REPORTS[done].format(name), "success")

    def scene(self, actions: list[MapButton], shapes: list[Json], legend: list[Json]) -> Scene:
        tab = self.tab
        assert tab.venue_view
        venue_view, draft = tab.venue_view, tab.venue_view.draft
        suggesting = [
            MapButton("street-block", "Block from streets", "g", "top")
            if self.basemap.street_files
            else None,
            MapButton("neighbour-block", "Neighbour's block", "n", "top"),
        ]
        return Scene(
            subject={
                "venue_id": draft.venue_id,
                "seen": draft.seen,
                "reloads": tab.reloads,
            },
            view=tab.view,
            tiles=scene.tiles(self.workspace.settings),
            ground=tab.ground,
            dots=scene.dots(venue_view.checkins.lat, venue_view.checkins.lon, tab.view),
            shapes=shapes,
            pins=_pins(venue_view, tab.view),
            legend=[
                scene.key("Check-in", palette.CHECKIN, "dot"),
                scene.key("Venue", palette.VENUE, "line"),
                scene.key("Block", palette.BLOCK, "dashes"),
                *legend,
            ],
            actions=[*filter(None, suggesting), *actions],
            notice=tab.notice,
            reports=("view",),
            editor={"work": _to_work(draft), "colours": _COLOURS},
        )

    def _suggest(self, draft: Draft, message: Message) -> Suggested | None:
        assistant = Assistant(self.workspace.store, self.basemap, draft.venue_id, draft.label)
        match message.command:
            case "adopt" if message.at:
                return assistant.adopt_building(*message.at)
            case "cut":
                return assistant.cut_building(shapely.Polygon(message.value))
            case "street-block":
                return assistant.block_from_streets()
            case "neighbour-block":
                return assistant.block_from_neighbour()
        return None


def display_name(venue_view: VenueView) -> str:
    name = venue_view.venue["name"]
    return name if isinstance(name, str) else venue_view.draft.venue_id


def finished(draft: Draft) -> Draft:
    if draft.sketch and draft.sketch["points"]:
        raise WorkbenchError("An outline is still open. Close it with Enter, or drop it with Esc.")
    return draft


def _pins(venue_view: VenueView, view: geo.Bounds) -> list[Json]:
    """Hidden until asked for, as they anchor whoever draws, unless they are all there is to see."""
    has_checkins = len(venue_view.checkins.lat) > 0
    (median_lat,), (median_lon,) = venue_view.checkins.median
    pins = scene.pins(
        view,
        [("Current pin", venue_view.venue.lat, venue_view.venue.lon, "before")],
        optional=has_checkins,
    )
    return pins + scene.pins(view, [("Median", median_lat, median_lon, "after")], optional=True)


def _to_work(draft: Draft) -> Json:
    def rings(shape: shapely.Geometry | None) -> list[Any] | None:
        return [
            [shapely.get_coordinates(ring)[:-1].tolist() for ring in shapely.get_rings(part)]
            for part in shapely.get_parts(shape)
        ] or None

    shapes: Json = {role: rings(getattr(draft.label, role)) for role in ROLES}
    return {**vars(draft.label), **shapes, "sketch": draft.sketch, "seconds": draft.seconds}


def _to_draft(subject: Json, work: Json) -> Draft:
    def shape(parts: list[Any] | None) -> shapely.Geometry | None:
        polygons = [shapely.Polygon(outline, holes) for outline, *holes in parts or []]
        return shapely.MultiPolygon(polygons) if len(polygons) > 1 else next(iter(polygons), None)

    label = Label(
        shape(work["venue"]), shape(work["block"]), work["venue_source"], work["block_source"]
    )
    return Draft(
        subject["venue_id"],
        label,
        seen=subject["seen"],
        seconds=work["seconds"],
        sketch=work["sketch"],
    )
