"""Turning one gesture on the map into a whole label."""

from dataclasses import dataclass, replace

import shapely
from shapely.affinity import translate

from workbench import geo
from workbench.errors import WorkbenchError
from workbench.labeling import suggestions
from workbench.labeling.label import Label, shape_fault, tidy
from workbench.storage.basemap import BaseMap
from workbench.storage.store import Store


@dataclass(frozen=True)
class Suggested:
    label: Label
    warning: str = ""


@dataclass(frozen=True)
class Assistant:
    """Changes one venue's label. A block that somebody drew by hand is never replaced unasked."""

    store: Store
    basemap: BaseMap
    venue_id: str
    label: Label

    def adopt_building(self, lat: float, lon: float) -> Suggested:
        building = suggestions.footprint_at(self.basemap, lat, lon)
        if building is None:
            raise WorkbenchError("There is no building there. Press V to draw the venue.")
        suggested = self._with_block(replace(self.label, venue=building, venue_source="adopted"))
        if others := suggestions.others_in(self.store, self.venue_id, building):
            shared = (
                f"{others} other {'venue is' if others == 1 else 'venues are'} known in this "
                "building. Unless the venue fills it, Shift-drag over the venue's own part."
            )
            return replace(suggested, warning=f"{shared} {suggested.warning}".strip())
        return suggested

    def cut_building(self, outline: shapely.Geometry) -> Suggested:
        part = suggestions.cut_footprint(self.basemap, outline)
        if part is None:
            raise WorkbenchError("There is no building there to cut. Press V to draw the venue.")
        return self._with_block(replace(self.label, venue=part, venue_source="drawn"))

    def add_part(self, outline: shapely.Geometry) -> Suggested:
        """Join an outline to the venue. One that lies inside it can only be meant as a hole."""
        venue = self._venue()
        outline = _beside(venue, outline)
        if outline.intersection(venue).area > 0.99 * outline.area:
            return self.cut_hole(outline)
        return Suggested(replace(self.label, venue=venue.union(outline), venue_source="drawn"))

    def cut_hole(self, outline: shapely.Geometry) -> Suggested:
        venue = self._venue()
        outline = _beside(venue, outline)
        if not outline.intersection(venue).area:
            raise WorkbenchError("Draw the hole inside the venue, or press Esc.")
        remainder = venue.difference(outline)
        if remainder.is_empty:
            raise WorkbenchError("That hole would leave nothing of the venue.")
        return Suggested(replace(self.label, venue=remainder, venue_source="drawn"))

    def block_from_streets(self) -> Suggested:
        block = suggestions.block_around(self.basemap, self._venue())
        return self._adopt_block(block, "The streets close no block around the venue.")

    def block_from_neighbour(self) -> Suggested:
        block = suggestions.neighbours_block(self.store, self.venue_id, self._venue())
        return self._adopt_block(block, "No neighbour's block holds the venue.")

    def _with_block(self, label: Label) -> Suggested:
        if label.block is not None and label.block_source != "adopted":
            return Suggested(label)
        block = suggestions.neighbours_block(self.store, self.venue_id, label.venue)
        if block is None:
            block = suggestions.block_around(self.basemap, label.venue)
        warning = "No block to suggest here. Press B to draw it." if block is None else ""
        return Suggested(replace(label, block=block, block_source="adopted"), warning)

    def _adopt_block(self, block: shapely.Geometry | None, otherwise: str) -> Suggested:
        if block is None:
            raise WorkbenchError(f"{otherwise} Press B to draw the block.")
        return Suggested(replace(self.label, block=block, block_source="adopted"))

    def _venue(self) -> shapely.Geometry:
        venue = None if self.label.venue is None else tidy(self.label.venue)
        if fault := shape_fault("venue", venue):
            raise WorkbenchError(fault)
        return venue


def _beside(venue: shapely.Geometry, outline: shapely.Geometry) -> shapely.Geometry:
    """Check an outline, and bring it to the venue's side of the antimeridian."""
    if not outline.is_valid:
        raise WorkbenchError("The outline crosses itself. Take corners back with Backspace.")
    west = outline.bounds[0]
    return translate(outline, float(geo.wrap(west, near=venue.bounds[0])) - west)
