"""One venue's move, drawn."""

from dataclasses import dataclass, field
from itertools import cycle

import numpy as np
import pandas as pd
import shapely

from workbench import geo, palette
from workbench.review.case import Case
from workbench.review.decisions import BY_HAND
from workbench.review.moves import GRID_METHODS
from workbench.review.reasoning import FAR_MOVE_M
from workbench.settings import Settings
from workbench.storage.venue_pins import SAME_PIN_M
from workbench.ui.map import scene
from workbench.ui.map.scene import Json, LegendEntry, PinKind, Scene

_HEAT_CHANCES = (0.95, 0.8, 0.5)
_SAME_MARK_M = 2
_MARKS = {"△": (3, 0), "□": (4, 45), "◇": (4, 0), "▽": (3, 180), "○": (16, 0)}
"""The signs for other pins, each with its number of corners and the bearing of the first."""
_CLUSTER_STYLES = [
    {"colour": palette.NOISE, "radius": 1.8},
    {"colour": palette.CHECKIN, "radius": 3.2},
    *({"colour": colour, "radius": 2.4} for colour in palette.OTHER_CLUSTERS),
]

_Position = tuple[float, float]


@dataclass
class _Drawing:
    view: geo.Bounds
    shapes: list[Json] = field(default_factory=list)
    legend: list[LegendEntry] = field(default_factory=list)
    dots: Json | None = None
    grid: Json | None = None


def case_scene(
    settings: Settings, case: Case, picked_cell: int | None, *, shows_others: bool, is_close: bool
) -> tuple[Scene, list[LegendEntry]]:
    """The scene and its legend. `is_close` leaves the before pin out of the view."""
    move, pins = case.move, _main_pins(case)
    drawing = _Drawing(view := _view(case, pins[1:] if is_close else pins))
    others = _evidence(case)
    if shows_others and case.moves.model.run:
        methods = case.moves.run.record.choices.gates
        others += [(name, _position(case.pin_of(name))) for name in methods]
    if len(case.batch.checkins.lat) and (shows_others or case.method in GRID_METHODS):
        others += _draw_grid(drawing, case, picked_cell)
    else:
        _draw_checkins_by_age(drawing, case)
    _draw_heat(drawing, case)
    _draw_label(drawing, case)
    _draw_marks(drawing, others)

    numbered: list[tuple[str, float, float, PinKind]] = [
        (str(number), lat, lon, "minor") for number, (lat, lon) in enumerate(alternatives(case), 1)
    ]
    drawn = Scene(
        subject={},
        view=view,
        tiles=scene.tiles(settings),
        ground=scene.ground(case.batch.basemap, view),
        dots=drawing.dots,
        shapes=drawing.shapes,
        pins=scene.pins(view, numbered + pins),
        moves=[scene.move(move, view, move.verdict)] if move.moved_m > 0 else [],
        grid=drawing.grid,
    )
    return drawn, drawing.legend


def alternatives(case: Case) -> list[_Position]:
    """The places on the number keys. An evaluation decides no pins, so it offers none."""
    if case.ships is None or case.reasoning is None:
        return []
    return [_position(place) for _, place in case.reasoning.alternatives.iterrows()]


def _position(pin: pd.Series) -> _Position:
    return float(pin.lat), float(pin.lon)


def _main_pins(case: Case) -> list[tuple[str, float, float, PinKind]]:
    move = case.move
    before: tuple[str, float, float, PinKind] = "Before", move.before_lat, move.before_lon, "before"
    if move.get("decision") in BY_HAND:
        proposed = move.proposed_lat, move.proposed_lon
        return [before, ("Proposed", *proposed, "after"), ("Placed", move.lat, move.lon, "placed")]
    ships = case.ships is None or _position(case.ships) == _position(move)
    return [before, ("After" if ships else "Proposed", move.lat, move.lon, "after")]


def _evidence(case: Case) -> list[tuple[str, _Position]]:
    """The points that the model was given, except an imported pin that is the before pin."""
    imported, move = _position(case.batch.venues.iloc[0]), case.move
    is_before = geo.distance_m(*imported, move.before_lat, move.before_lon) <= SAME_PIN_M
    points = [] if is_before else [("Imported pin", imported)]
    if case.reasoning and case.reasoning.address:
        points.append(("Address", case.reasoning.address))
    provided = case.batch.provider_pins.read(case.batch.venues.index)
    return points + [(f"Pin of {pin.provider}", _position(pin)) for _, pin in provided.iterrows()]


def _view(case: Case, pins: list[tuple[str, float, float, PinKind]]) -> geo.Bounds:
    """The pins, the label, the alternatives, and the bulk of the check-ins that lie near."""
    lat, lon = np.array([pin[1:3] for pin in pins], float).T
    lat, lon = lat[np.isfinite(lat)], lon[np.isfinite(lat)]
    checkins, shapes = case.batch.checkins, [case.zone()] if len(case.label) else []
    if not len(lat):
        return scene.view_of_venue(checkins.lat, checkins.lon, shapes)
    newest, near_lon = (lat[-1], lon[-1]), shapes[0].bounds[0] if shapes else lon[-1]
    for place_lat, place_lon in [*zip(lat, lon, strict=True), *alternatives(case)]:
        # The margin leaves room for the pin's name, and keeps the pin from under the buttons.
        margin_m = 25 + 0.1 * float(geo.distance_m(place_lat, place_lon, *newest))
        frame = geo.Frame(place_lat, float(geo.wrap(place_lon, near=near_lon)))
        shapes.append(shapely.box(*frame.bounds(margin_m)))
    is_near = geo.distance_m(checkins.lat, checkins.lon, *newest) < FAR_MOVE_M
    lat, lon = np.append(checkins.lat[is_near], lat[-1]), np.append(checkins.lon[is_near], lon[-1])
    return scene.view_of_venue(lat, lon, shapes)


def _draw_checkins_by_age(drawing: _Drawing, case: Case) -> None:
    checkins = case.batch.checkins
    third = (pd.Series(checkins.time_s).rank(pct=True) * 3).apply(np.ceil).fillna(0).to_numpy(int)
    colours = [palette.NOISE if third.any() else palette.CHECKIN, *palette.CHECKINS_BY_AGE]
    untimed = "Check-ins without a time" if third.any() else "Check-ins"
    names = [untimed, "Oldest check-ins", "Later", "Newest"]
    styles = [{"colour": colour, "radius": 2.8} for colour in colours]
    drawing.dots = scene.dots(checkins.lat, checkins.lon, drawing.view, third, styles)
    drawing.legend += [LegendEntry("●", colours[n], names[n]) for n in np.unique(third)]


def _draw_grid(drawing: _Drawing, case: Case, picked: int | None) -> list[tuple[str, _Position]]:
    """Cluster the check-ins at the picked cell or the forest's. Return a picked cell's pin."""
    checkins, settings = case.batch.checkins, case.batch.settings
    cells, forest = case.cells(), case.forest_cell()
    picked = picked if picked is not None and picked < len(cells) else None
    cell = next(n for n in (picked, forest, len(cells) // 2) if n is not None)
    rank = case.clusters(cell)
    group = np.where(rank < 2, rank, 2 + (rank - 2) % len(palette.OTHER_CLUSTERS))
    drawing.dots = scene.dots(checkins.lat, checkins.lon, drawing.view, group, _CLUSTER_STYLES)
    drawing.grid = {
        "rows": settings.eps_m,
        "columns": settings.min_pts,
        "sizes": cells["size"].tolist(),
        "accurate": cells.accurate.tolist() if len(case.label) else None,
        "shown": cell,
        "forest": forest,
    }
    drawing.legend += [
        LegendEntry("●", palette.CHECKIN, "Dominant cluster"),
        LegendEntry("●", palette.OTHER_CLUSTERS[0], "Other clusters"),
        LegendEntry("●", palette.NOISE, "Noise"),
    ]
    return [] if picked is None else [("This cell", _position(cells.iloc[cell]))]


def _draw_heat(drawing: _Drawing, case: Case) -> None:
    if case.reasoning is None or case.reasoning.heat.empty:
        return
    for chance in _HEAT_CHANCES:
        area = _near_view(case.reasoning.likeliest_area(chance), drawing.view)
        drawing.shapes.append(scene.shape(area, palette.HEAT, fill=0.5))
    chances = ", ".join(f"{chance:.0%}" for chance in reversed(_HEAT_CHANCES))
    drawing.legend.append(LegendEntry("■", palette.HEAT, f"The model's likeliest {chances}"))


def _draw_label(drawing: _Drawing, case: Case) -> None:
    if case.label.empty:
        return
    drawing.shapes += [
        scene.shape(case.zone(), palette.VENUE, dashed=True, fill=0.05),
        scene.shape(case.label.block.iloc[0], palette.BLOCK, dashed=True),
        scene.shape(case.label.venue.iloc[0], palette.VENUE, fill=0.25),
    ]
    drawing.legend += [
        LegendEntry("━", palette.VENUE, "Venue"),
        LegendEntry("╍", palette.VENUE, f"Within {case.batch.settings.radius_m:g} m"),
        LegendEntry("╍", palette.BLOCK, "Block"),
    ]


def _draw_marks(drawing: _Drawing, named: list[tuple[str, _Position]]) -> None:
    """Outline each point with a sign that the legend names. A name on the map would cover pins."""
    names_at: dict[_Position, list[str]] = {}
    for name, at in named:
        if np.isfinite(at[0]):
            same = (other for other in names_at if geo.distance_m(*other, *at) < _SAME_MARK_M)
            names_at.setdefault(next(same, at), []).append(name)
    west, south, _, north = drawing.view
    size_m = min(float(geo.distance_m(south, west, north, west)) / 45, 12)
    for (at, names), sign, colour in zip(names_at.items(), cycle(_MARKS), cycle(palette.MARKS)):
        corners, first_bearing = _MARKS[sign]
        bearings = np.radians(first_bearing + np.arange(corners) * 360 / corners)
        outline = shapely.Polygon(size_m * np.column_stack([np.sin(bearings), np.cos(bearings)]))
        mark = _near_view(geo.Frame(*at).to_degrees(outline), drawing.view)
        drawing.shapes.append(scene.shape(mark, colour))
        drawing.legend.append(LegendEntry(sign, colour, ", ".join(names)))


def _near_view(shape: shapely.Geometry, view: geo.Bounds) -> shapely.Geometry:
    """The same shape, on the view's side of the antimeridian."""
    return shapely.transform(
        shape, lambda xy: np.column_stack([geo.wrap(xy[:, 0], near=view[0]), xy[:, 1]])
    )
