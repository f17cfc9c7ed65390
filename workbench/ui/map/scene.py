"""What a map shows, as plain data."""

import base64
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import shapely

from workbench import geo, palette
from workbench.arrays import Floats, Ints
from workbench.labeling.label import Label
from workbench.settings import Settings
from workbench.storage.basemap import BaseMap
from workbench.ui.map.tile_layers import tile_layers

MAX_DOTS = 50_000
_GROUND_REACH_M = 450
_CLOSEST_VIEW_M = 80
_FARTHEST_VIEW_M = 400
_WIDEST_WITH_GROUND_M = 4000
_WIDEST_WITH_NAMES_M = 1500
_LONGEST_NAME = 32
_WORLD = -170, -55, 170, 70

Json = dict[str, Any]
PinKind = Literal["before", "after", "placed", "minor"]


class LegendEntry(NamedTuple):
    """A sign on a map, and what it stands for."""

    sign: str
    colour: str
    meaning: str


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
    """The imported streets, buildings and addresses."""
    neighbours: Json | None = None
    """Other venues, as `named_points`."""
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
    """The base maps on offer."""
    return [vars(layer) for layer in tile_layers(settings)]


def ground(basemap: BaseMap, view: geo.Bounds) -> Json | None:
    """The imported streets, buildings and addresses around a view, unless it is too wide."""
    across_m = _across_m(view)
    has_layers = basemap.street_files or basemap.building_files or basemap.address_files
    if not has_layers or not across_m < _WIDEST_WITH_GROUND_M:
        return None
    bounds = geo.Frame.around(shapely.box(*view)).bounds(max(_GROUND_REACH_M, 0.6 * across_m))
    streets = shapely.get_parts(shapely.clip_by_rect(basemap.streets(bounds), *bounds))
    rings = shapely.get_rings(shapely.get_parts(basemap.buildings(bounds)))
    is_close = across_m < _WIDEST_WITH_NAMES_M
    return {
        "bounds": bounds,
        "streets": _paths(streets, bounds),
        "buildings": _paths(rings, bounds),
        **(_names_on_ground(basemap, bounds) if is_close else {}),
    }


def has_ground_for(view: geo.Bounds, loaded: Json | None) -> bool:
    """Whether what `ground` gave for an earlier view will do for this one."""
    needs_names = _across_m(view) < _WIDEST_WITH_NAMES_M
    return covers(loaded, view) and not (needs_names and "named_streets" not in (loaded or {}))


def covers(loaded: Json | None, view: geo.Bounds) -> bool:
    return loaded is not None and bool(shapely.box(*loaded["bounds"]).covers(shapely.box(*view)))


def close_surroundings(view: geo.Bounds) -> geo.Bounds | None:
    """The area to load names for, or None if the view is too wide to show any."""
    across_m = _across_m(view)
    if not across_m < _WIDEST_WITH_NAMES_M:
        return None
    return geo.Frame.around(shapely.box(*view)).bounds(across_m)


def named_points(points: pd.DataFrame, names: pd.Series, bounds: geo.Bounds) -> Json:
    """Names to write on the map, at the `lat` and `lon` of the points."""
    lat, lon = points.lat.to_numpy(float), points.lon.to_numpy(float)
    packed = _packed(np.column_stack([geo.wrap(lon, near=bounds[0]), lat]), bounds)
    return {**packed, "names": [name[:_LONGEST_NAME] for name in names], "bounds": bounds}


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


def label_outlines(label: Label, colour: str) -> list[Json]:
    """A label that is only shown, in one colour. Its block is dashed."""
    shapes = [(label.venue, False), (label.block, True)]
    return [shape(geometry, colour, dashed=dashed) for geometry, dashed in shapes if geometry]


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
    """A view of all points but the outermost, which may be half a world away."""
    if not len(lat):
        return _WORLD
    points = np.column_stack([geo.wrap(lon, near=lon[0]), lat])
    low, high = np.quantile(points, [0.02, 0.98], axis=0)
    return (*(low - 0.0005), *(high + 0.0005))


def _across_m(view: geo.Bounds) -> float:
    return float(geo.distance_m(view[1], view[0], view[3], view[2]))


def _names_on_ground(basemap: BaseMap, bounds: geo.Bounds) -> Json:
    streets = basemap.streets_in(np.array([bounds])).dropna(subset="name")
    clipped = shapely.clip_by_rect(streets.geometry.to_numpy(), *bounds)
    lines, street = shapely.get_parts(clipped, return_index=True)
    addresses = basemap.addresses_in(np.array([bounds])).dropna(subset="housenumber")
    return {
        "named_streets": {**_paths(lines, bounds), "names": streets["name"].iloc[street].tolist()},
        "house_numbers": named_points(addresses, addresses.housenumber, bounds),
    }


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
