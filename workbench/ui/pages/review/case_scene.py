"""One venue's move, drawn."""

import numpy as np
import pandas as pd
import shapely

from workbench import geo, palette
from workbench.review.case import Case
from workbench.review.decisions import BY_HAND
from workbench.ui.map import scene
from workbench.ui.map.scene import Json, Scene
from workbench.workspace import Workspace

_FARTHEST_PIN_IN_VIEW_M = 500
_STYLES = [
    {"colour": palette.NOISE, "radius": 1.8},
    {"colour": palette.CHECKIN, "radius": 3.2},
    *({"colour": colour, "radius": 2.4} for colour in palette.OTHER_CLUSTERS),
]


def case_scene(
    workspace: Workspace,
    case: Case,
    picked: int | None,
    *,
    shows_others: bool,
) -> Scene:
    """The check-ins are clustered at the `picked` cell, or else at the forest's."""
    checkins, cells, forest = case.batch.checkins, case.cells(), case.forest_cell()
    picked = picked if picked is not None and picked < len(cells) else None
    cell = next(n for n in (picked, forest, len(cells) // 2) if n is not None)
    view = _view(case)

    rank = case.clusters(cell)
    group = np.where(rank < 2, rank, 2 + (rank - 2) % len(palette.OTHER_CLUSTERS))
    move, shapes = case.move, []
    if len(case.label):
        shapes = [
            scene.shape(case.zone(), palette.VENUE, dashed=True, fill=0.05),
            scene.shape(case.label.block.iloc[0], palette.BLOCK, dashed=True),
            scene.shape(case.label.venue.iloc[0], palette.VENUE, fill=0.25),
        ]

    is_by_hand = move.get("decision") in BY_HAND
    after = (move.proposed_lat, move.proposed_lon) if is_by_hand else (move.lat, move.lon)
    minor = {"This cell": cells.iloc[cell]} if picked is not None else {}
    if shows_others and case.moves.model.run:
        minor |= {name: case.pin_of(name) for name in case.moves.run.record.choices.gates}
    pins = scene.pins(view, [(name, pin.lat, pin.lon, "minor") for name, pin in minor.items()])
    pins += scene.pins(
        view,
        [
            ("Before", move.before_lat, move.before_lon, "before"),
            ("After", *after, "after"),
        ],
    )
    if is_by_hand:
        pins += scene.pins(view, [("Placed", move.lat, move.lon, "placed")])

    name = move["name"] if isinstance(move["name"], str) else case.venue_id
    return Scene(
        subject={"venue_id": case.venue_id, "view": case.view, "name": name},
        view=view,
        tiles=scene.tiles(workspace.settings),
        ground=scene.ground(case.batch.basemap, view),
        dots=scene.dots(checkins.lat, checkins.lon, view, group, _STYLES),
        shapes=shapes,
        pins=pins,
        moves=[scene.move(move, view, move.verdict)] if move.moved_m > 0 else [],
        grid=_grid(case, cells, cell, forest),
        legend=_legend(case),
    )


def _view(case: Case) -> geo.Bounds:
    """The bulk of the check-ins and the venue, and both pins unless one is far off."""
    move, checkins = case.move, case.batch.checkins
    lat, lon = np.array([move.lat, move.before_lat]), np.array([move.lon, move.before_lon])
    is_near = ~(geo.distance_m(lat, lon, *checkins.median) > _FARTHEST_PIN_IN_VIEW_M) & np.isfinite(
        lat
    )
    pins = shapely.points(geo.wrap(lon, near=lon[0]), lat)[is_near]
    also = [case.zone()] if len(case.label) else []
    if len(checkins.lat):
        lat, lon = checkins.lat, checkins.lon
    return scene.view_of_venue(lat, lon, [*also, *pins])


def _grid(case: Case, cells: pd.DataFrame, shown: int, forest: int | None) -> Json:
    settings = case.batch.settings
    return {
        "rows": settings.eps_m,
        "columns": settings.min_pts,
        "sizes": cells["size"].tolist(),
        "accurate": cells.accurate.tolist() if len(case.label) else None,
        "shown": shown,
        "forest": forest,
    }


def _legend(case: Case) -> list[Json]:
    of_label = [
        scene.key("Venue", palette.VENUE, "line"),
        scene.key(f"Within {case.batch.settings.radius_m:g} m", palette.VENUE, "dashes"),
        scene.key("Block", palette.BLOCK, "dashes"),
    ]
    return [
        scene.key("Dominant cluster", palette.CHECKIN, "dot"),
        scene.key("Other clusters", palette.OTHER_CLUSTERS[0], "dot"),
        scene.key("Noise", palette.NOISE, "dot"),
        *of_label * len(case.label),
    ]
