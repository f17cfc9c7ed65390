"""What a map shows, as plain data."""

import base64
import html
import os
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import shapely
import xyzservices.providers as providers

from workbench import geo, palette
from workbench.arrays import Floats, Ints
from workbench.settings import Settings
from workbench.storage.basemap import BaseMap

MAX_DOTS = 50_000
_GROUND_REACH_M = 450
_CLOSEST_VIEW_M = 80
_FARTHEST_VIEW_M = 400
_WIDEST_WITH_GROUND_M = 4000
_WORLD = -170, -55, 170, 70

Json = dict[str, Any]
PinKind = Literal["before", "after", "placed", "minor"]


@dataclass(frozen=True)
class MapButton:
    """A button on the map that sends a command, and its key."""

    command: str
    label: str
    key: str
    place: Literal["top", "bottom", "none"] = "bottom"
    primary: bool = False
    decides: bool = False
    """Ignored in the first moment of a new subject, so that a double press decides only one."""
    choices: tuple[str, ...] = ()
    """Offered on the number keys. The one chosen is the message's `value`."""
    focuses: str | None = None
    """Instead of sending a command, go to the Streamlit widget with this key."""


@dataclass(frozen=True)
class Notice:
    text: str
    kind: Literal["info", "success", "warning", "error"] = "info"


@dataclass(frozen=True, kw_only=True)
class Scene:
    subject: Json
    """What the scene is about. The map moves to `view` when this changes, and only then."""
    view: geo.Bounds
    tiles: list[Json]
    ground: Json | None = None
    dots: Json | None = None
    shapes: list[Json] = field(default_factory=list)
    pins: list[Json] = field(default_factory=list)
    moves: list[Json] = field(default_factory=list)
    legend: list[Json] = field(default_factory=list)
    actions: list[MapButton] = field(default_factory=list)
    notice: Notice | None = None
    editor: Json | None = None
    grid: Json | None = None
    reports: tuple[Literal["click", "view"], ...] = ()
    """What else the page wants a message about."""


def tiles(settings: Settings) -> list[Json]:
    """The base maps on offer. A team's own server replaces the public ones."""
    if not settings.tiles or os.environ.get("WORKBENCH_TILES") == "off":
        return []
    if settings.tile_url:
        credit = html.escape(settings.tile_credit)
        return [{"name": "Team map", "url": settings.tile_url, "credit": credit, "zoom": 19}]
    public = {"Street": providers.OpenStreetMap.Mapnik, "Satellite": providers.Esri.WorldImagery}
    return [
        {"name": name, "url": provider.build_url(), "credit": provider.html_attribution, "zoom": 19}
        for name, provider in public.items()
    ]


def ground(basemap: BaseMap, view: geo.Bounds) -> Json | None:
    """The imported streets and buildings in and around a view, unless it is too wide for them."""
    across_m = float(geo.distance_m(view[1], view[0], view[3], view[2]))
    if not (basemap.street_files or basemap.building_files) or not across_m < _WIDEST_WITH_GROUND_M:
        return None
    bounds = geo.Frame.around(shapely.box(*view)).bounds(max(_GROUND_REACH_M, 0.6 * across_m))
    streets = shapely.get_parts(shapely.clip_by_rect(basemap.streets(bounds), *bounds))
    rings = shapely.get_rings(shapely.get_parts(basemap.buildings(bounds)))
    return {
        "bounds": bounds,
        "streets": _paths(streets, bounds),
        "buildings": _paths(rings, bounds),
    }


def has_ground_for(view: geo.Bounds, loaded: Json | None) -> bool:
    return loaded is not None and bool(shapely.box(*loaded["bounds"]).covers(shapely.box(*view)))


def dots(
    lat: Floats,
    lon: Floats,
    view: geo.Bounds,
    group: Ints | None = None,
    styles: list[Json] | None = None,
) -> Json:
    """Check-ins, as positions alone. `group` picks a `colour` and `radius` from `styles`."""
    shown = np.linspace(0, len(lat) - 1, min(len(lat), MAX_DOTS)).astype(int)
    points = np.column_stack([geo.wrap(lon[shown], near=view[0]), lat[shown]])
    return {
        **_packed(points, view),
        "groups": None if group is None else _base64(group[shown].astype(np.uint8)),
        "styles": styles or [{"colour": palette.CHECKIN, "radius": 2.5}],
        "total": len(lat),
    }


def shape(
    geometry: shapely.Geometry, colour: str, *, dashed: bool = False, fill: float = 0
) -> Json:
    return {
        "geometry": geometry.__geo_interface__,
        "colour": colour,
        "dashed": dashed,
        "fill": fill,
    }


def pins(
    view: geo.Bounds, named: list[tuple[str, float, float, PinKind]], *, optional: bool = False
) -> list[Json]:
    """Those of the named points that exist. `optional` ones show once pins are switched on."""
    return [
        {
            "at": _near(view, lat, lon),
            "label": name,
            "colour": palette.PINS[kind],
            "kind": kind,
            "optional": optional,
        }
        for name, lat, lon, kind in named
        if np.isfinite(lat)
    ]


def move(pin: Any, view: geo.Bounds, verdict: object, **link: str) -> Json:
    """An arrow from a pin's `before_lat` and `before_lon`. Worse is also the boldest."""
    return {
        "from": _near(view, pin.before_lat, pin.before_lon),
        "to": _near(view, pin.lat, pin.lon),
        "colour": palette.VERDICTS.get(str(verdict), palette.VERDICTS["no label"]),
        "weight": 4 if verdict == "worse" else 1.3 if link else 2.5,
        "opacity": 0.7 if link and verdict != "worse" else 1,
        **link,
    }


def key(label: str, colour: str, mark: Literal["dot", "ring", "line", "dashes"]) -> Json:
    """An entry of the legend."""
    return {"label": label, "colour": colour, "mark": mark}


def view_of_venue(lat: Floats, lon: Floats, also: list[shapely.Geometry]) -> geo.Bounds:
    """A view of the bulk of some points, never dragged out by the strays, and of some shapes."""
    known = np.isfinite(lat)
    boxes = [geometry.bounds for geometry in also if geometry is not None]
    if known.any():
        lat, lon = lat[known], geo.wrap(lon[known], near=boxes[0][0] if boxes else lon[known][0])
        frame = geo.Frame(float(np.median(lat)), float(np.median(lon)))
        reach_m = 2 * np.median(np.hypot(*geo.to_metres(lat, lon, frame.lat, frame.lon).T))
        boxes.append(frame.bounds(np.clip(reach_m, _CLOSEST_VIEW_M, _FARTHEST_VIEW_M)))
    if not boxes:
        return _WORLD
    (west, south), (east, north) = np.min(boxes, axis=0)[:2], np.max(boxes, axis=0)[2:]
    return west, south, east, north


def view_of_all(lat: Floats, lon: Floats) -> geo.Bounds:
    lon = geo.wrap(lon, near=lon[0])
    return lon.min(), lat.min(), lon.max(), lat.max()


def view_of_most(lat: Floats, lon: Floats) -> geo.Bounds:
    """Leaves out the outermost points, which may be half a world away."""
    if not len(lat):
        return _WORLD
    points = np.column_stack([geo.wrap(lon, near=lon[0]), lat])
    low, high = np.quantile(points, [0.02, 0.98], axis=0)
    return (*(low - 0.0005), *(high + 0.0005))


def _near(view: geo.Bounds, lat: float, lon: float) -> list[float]:
    return [float(lat), float(geo.wrap(lon, near=view[0]))]


def _paths(lines: np.ndarray, bounds: geo.Bounds) -> Json:
    lengths = shapely.get_num_coordinates(lines).tolist()
    return {**_packed(shapely.get_coordinates(lines), bounds), "lengths": lengths}


def _packed(points: Floats, near: geo.Bounds) -> Json:
    """Offsets from a nearby origin fit 32 bits with millimetres to spare."""
    return {"origin": near[:2], "points": _base64((points - near[:2]).astype("<f4"))}


def _base64(values: np.ndarray) -> str:
    return base64.b64encode(values.tobytes()).decode()
