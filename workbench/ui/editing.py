"""The server's half of the map editor: which venue a tab has open, and what its messages do."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import shapely
import streamlit as st

from workbench import geo, palette
from workbench.errors import WorkbenchError
from workbench.labeling import revisions
from workbench.labeling.assistant import Assistant, Suggested
from workbench.labeling.change import LabelChangedError
from workbench.labeling.drafts import Draft
from workbench.labeling.label import ROLES, Label
from workbench.labeling.label_state import Revision
from workbench.labeling.queue import QueueFilter
from workbench.labeling.session import LabelingSession, Outcome, VenueView
from workbench.storage.basemap import BaseMap
from workbench.ui.map import scene
from workbench.ui.map.component import Message, handle_message
from workbench.ui.map.scene import Json, MapButton, Notice, Scene
from workbench.ui.venue_panel import show_venue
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
    "made gold": "{} is a gold venue.",
}


@dataclass
class EditorTab:
    """What a page of one browser tab remembers between its runs. None of it is unsaved work."""

    venue_view: VenueView | None = None
    reloads: int = 0
    first_view: geo.Bounds = (0, 0, 0, 0)
    looking_at: geo.Bounds = (0, 0, 0, 0)
    ground: Json | None = None
    neighbours: Json | None = None
    notice: Notice | None = None
    previewed: Revision | None = None
    """A revision from the history whose shapes are shown."""
    visited: list[str] = field(default_factory=list)
    """The venues that Back returns to, the latest last."""
    passed: set[str] = field(default_factory=set)
    """The venues that were left for later."""
    queue_filter: QueueFilter = field(default_factory=QueueFilter)


class MapEditor:
    """Keeps the map of one page, and the person's draft, in step."""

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
        tab.venue_view = self.session.open(venue_id) if venue_id else None
        tab.reloads += venue_id == leaving
        tab.visited += [leaving] if leaving and leaving != venue_id and not going_back else []
        tab.previewed = tab.ground = tab.neighbours = None
        if tab.venue_view:
            tab.first_view = _first_view(tab.venue_view)
            self._look_at(tab.first_view)

    def open_linked(self) -> None:
        """Open the venue that the address names, or reopen ours after a visit to another page."""
        linked = st.query_params.get("venue")
        if (linked or self.venue_id) and linked != self.venue_id:
            try:
                self.open(linked or self.venue_id)
            except WorkbenchError as error:
                self.tab.notice = Notice(str(error), "error")

    def link(self) -> None:
        """Make the browser's address name the venue on screen."""
        if self.venue_id is None:
            st.query_params.pop("venue", None)
        elif st.query_params.get("venue") != self.venue_id:
            st.query_params["venue"] = self.venue_id

    def go_to(self, venue_id: str | None) -> None:
        """Open a venue from a widget's callback. With None, the page takes the next one."""
        self.tab.notice = None
        self.open(venue_id)
        self.link()

    def use_filter(self, queue_filter: QueueFilter) -> None:
        self.tab.queue_filter = queue_filter
        self.go_to(None)

    def apply(self, action: Callable[[], None]) -> None:
        """Run a widget's action on the venue, and show the venue as it is afterwards."""
        self.tab.notice = None
        try:
            action()
        except WorkbenchError as error:
            self.tab.notice = Notice(str(error), "error")
        self.open(self.venue_id)

    def handle_message(self, map_key: str, act: Callable[[Message, Draft], None]) -> None:
        """Deal with the map's edits and suggestions, and pass its other commands on to `act`."""

        def handle(message: Message) -> None:
            if draft := self._take_edits(message):
                try:
                    act(message, draft)
                except LabelChangedError as error:
                    self._catch_up(draft.venue_id, error.latest_id)
                    raise

        if error_notice := handle_message(map_key, handle):
            self.tab.notice = error_notice

    def replace_draft(self, draft: Draft) -> None:
        self.session.keep(draft)
        if self.tab.venue_view and draft.venue_id == self.venue_id:
            self.tab.venue_view = replace(self.tab.venue_view, draft=draft, is_unsaved=True)

    def report(self, outcome: Outcome | Literal["approved", "returned", "made gold"]) -> None:
        """Say on the map what was done with the venue on screen."""
        name = self.tab.venue_view.venue["name"] if self.tab.venue_view else "the venue"
        words = _REPORTS[outcome].format(name if isinstance(name, str) else self.venue_id)
        self.tab.notice = Notice(words, "warning" if outcome == "sent to a reviewer" else "success")

    def show_venue(self) -> None:
        assert self.tab.venue_view
        view, links = self.tab.venue_view, self.workspace.settings.links
        show_venue(view.draft.venue_id, view.venue, len(view.checkins.lat), links)

    def scene(self, actions: list[MapButton], shapes: list[Json], legend: list[Json]) -> Scene:
        """Describe the editor, with a page's own buttons, shapes and entries in the legend."""
        tab = self.tab
        assert tab.venue_view
        checkins, draft = tab.venue_view.checkins, tab.venue_view.draft
        suggestions = [MapButton("neighbour-block", "Neighbour's block", "n", "top")]
        if self.basemap.street_files:
            suggestions.insert(0, MapButton("street-block", "Block from streets", "g", "top"))
        return Scene(
            subject={"venue_id": draft.venue_id, "seen": draft.seen, "reloads": tab.reloads},
            view=tab.first_view,
            tiles=scene.tiles(self.workspace.settings),
            ground=tab.ground,
            neighbours=tab.neighbours,
            dots=scene.dots(checkins.lat, checkins.lon, tab.first_view),
            shapes=shapes,
            pins=_pins(tab.venue_view, tab.first_view),
            legend=[
                scene.key("Check-in", palette.CHECKIN, "dot"),
                scene.key("Venue", palette.VENUE, "line"),
                scene.key("Block", palette.BLOCK, "dashes"),
                *legend,
            ],
            actions=[*suggestions, *actions],
            notice=tab.notice,
            reports=("view",),
            editor={"draft": _draft_as_json(draft), "colours": _COLOURS},
        )

    def _look_at(self, view: geo.Bounds) -> None:
        """Load the streets, buildings and neighbours of a view, unless they are there."""
        tab = self.tab
        tab.looking_at = view
        if not scene.has_ground_for(view, tab.ground):
            tab.ground = scene.ground(self.basemap, view) or tab.ground
        if not scene.covers(tab.neighbours, view) and (bounds := scene.close_surroundings(view)):
            others = revisions.named_venues(self.workspace.store, bounds, self.venue_id)
            tab.neighbours = scene.named_points(others, others["name"], bounds)

    def _take_edits(self, message: Message) -> Draft | None:
        """Keep the message's draft, and return it unless the command has been dealt with."""
        self._look_at(message.bounds)
        if message.draft is None:
            return None
        self.tab.notice = None
        # The message names its own venue, so a shape cannot land on the one that followed.
        draft = _draft_from_json(message.subject, message.draft)
        if message.command == "edit" or message.draft["isEdited"]:
            self.replace_draft(draft)
        if suggested := self._suggest(draft, message):
            self.replace_draft(replace(draft, label=suggested.label, sketch=None))
            self.tab.notice = Notice(suggested.warning, "warning") if suggested.warning else None
            return None
        return None if message.command == "edit" else draft

    def _suggest(self, draft: Draft, message: Message) -> Suggested | None:
        assistant = Assistant(self.workspace.store, self.basemap, draft.venue_id, draft.label)
        match message.command:
            case "adopt" if message.at:
                return assistant.adopt_building(*message.at)
            case "cut":
                return assistant.cut_building(shapely.Polygon(message.value))
            case "part":
                return assistant.add_part(shapely.Polygon(message.value))
            case "hole":
                return assistant.cut_hole(shapely.Polygon(message.value))
            case "street-block":
                return assistant.block_from_streets()
            case "neighbour-block":
                return assistant.block_from_neighbour()
        return None

    def _catch_up(self, venue_id: str, latest_id: int) -> None:
        """Reload a venue that somebody changed. Having been told, the person may act again."""
        self.open(venue_id)
        venue_view = self.tab.venue_view
        if venue_view and venue_view.is_unsaved and not venue_view.assignment.is_blind:
            self.replace_draft(replace(venue_view.draft, seen=latest_id))


def require_closed_outlines(draft: Draft) -> Draft:
    if draft.sketch and draft.sketch["points"]:
        raise WorkbenchError("An outline is still open. Close it with Enter, or drop it with Esc.")
    return draft


def _first_view(venue_view: VenueView) -> geo.Bounds:
    lat, lon = venue_view.checkins.lat, venue_view.checkins.lon
    if not len(lat):
        lat, lon = np.array([venue_view.venue.lat]), np.array([venue_view.venue.lon])
    label = venue_view.draft.label.tidied()
    return scene.view_of_venue(lat, lon, [label.venue, label.block])


def _pins(venue_view: VenueView, view: geo.Bounds) -> list[Json]:
    """Pins sway whoever draws, so they stay hidden until asked for if there are check-ins."""
    has_checkins = len(venue_view.checkins.lat) > 0
    (median_lat,), (median_lon,) = venue_view.checkins.median
    pins = scene.pins(
        view,
        [("Current pin", venue_view.venue.lat, venue_view.venue.lon, "before")],
        optional=has_checkins,
    )
    return pins + scene.pins(view, [("Median", median_lat, median_lon, "after")], optional=True)


def _draft_as_json(draft: Draft) -> Json:
    def rings(shape: shapely.Geometry | None) -> list[Any] | None:
        return [
            [shapely.get_coordinates(ring)[:-1].tolist() for ring in shapely.get_rings(part)]
            for part in shapely.get_parts(shape)
        ] or None

    shapes: Json = {role: rings(getattr(draft.label, role)) for role in ROLES}
    return {**vars(draft.label), **shapes, "sketch": draft.sketch, "seconds": draft.seconds}


def _draft_from_json(subject: Json, sent: Json) -> Draft:
    def shape(parts: list[Any] | None) -> shapely.Geometry | None:
        polygons = [shapely.Polygon(outline, holes) for outline, *holes in parts or []]
        return shapely.MultiPolygon(polygons) if len(polygons) > 1 else next(iter(polygons), None)

    shapes = shape(sent["venue"]), shape(sent["block"])
    label = Label(*shapes, sent["venue_source"], sent["block_source"])
    return Draft(
        subject["venue_id"],
        label,
        seen=subject["seen"],
        seconds=sent["seconds"],
        sketch=sent["sketch"],
    )
