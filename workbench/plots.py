"""The app's maps and charts, for a notebook or a file. They need no running app.

The charts are Altair's, so they can be changed, combined and saved as any other. Wherever a
function takes `run`, it is a run's number, and by default the latest.
"""

import altair as alt
import pandas as pd

from workbench import geo, palette
from workbench.errors import WorkbenchError
from workbench.evaluation import slices as slicing
from workbench.evaluation.report import Report
from workbench.pins.methods.ranker import Ranker
from workbench.review.case import Case
from workbench.review.moves import MoveFilter
from workbench.runs import analysis
from workbench.runs.learning_curve import learning_curve
from workbench.settings import SHIPPED, Settings
from workbench.storage.basemap import BaseMap
from workbench.ui import charts
from workbench.ui.map import move_arrows, scene
from workbench.ui.map.case_scene import case_scene
from workbench.ui.map.standalone import Map, standalone_map
from workbench.workspace import Workspace
from workbench.workspace.folder import RunId

__all__ = [  # noqa: RUF022 - this is the order of the reference
    "venue_map",
    "moves_map",
    "Map",
    "accuracy_chart",
    "slices_chart",
    "distance_chart",
    "calibration_chart",
    "trade_off_chart",
    "learning_curve_chart",
    "importance_chart",
    "grid_chart",
]

_MOST_ARROWS = 1000
_SHORTEST_MOVE_M = 0.01
_CELL_WIDTH_PX = 40  # room for "100%"; in the app, the page gives a chart its width
_AUDIT_AS_MOVES = {
    "lat": "before_lat",
    "lon": "before_lon",
    "suggested_lat": "lat",
    "suggested_lon": "lon",
}


def venue_map(workspace: Workspace, venue_id: str, *, held_out: bool = False) -> Map:
    """Draw one venue as Review does: its check-ins, its label, its pins and the model's reasons.

    Parameters
    ----------
    held_out
        Show its move in the evaluation of the run in use, and not the one that ships.
    """
    case = Case.of(workspace.moves(), "evaluation" if held_out else "shipping", str(venue_id))
    drawn, legend = case_scene(workspace.settings, case, None, shows_others=False, is_close=False)
    name = case.move["name"] if isinstance(case.move["name"], str) else case.venue_id
    return standalone_map(drawn, name, legend, [case.sentence(), *workspace.data_caveats()])


def moves_map(workspace: Workspace | None, pins: pd.DataFrame | None = None) -> Map:
    """Draw moves as arrows. Past the first thousand, they are dots at their new pins.

    Parameters
    ----------
    workspace
        It gives the streets, buildings and base maps. It may be None if there are `pins`.
    pins
        Any rows of `apply`, `audit`, `released_pins` or `predict`. By default, the map is Review's:
        the pins that change or are held, the worst first, in the colours of their verdicts.
    """
    if pins is not None:
        moves = _as_moves(pins)
    elif isinstance(workspace, Workspace):
        table = workspace.moves().table("shipping")
        moves = MoveFilter().first(table, len(table))[0].dropna(subset="lat")
    else:
        raise WorkbenchError("Give `moves_map` a workspace, or None and a table of pins.")
    first, lat, lon = moves[:_MOST_ARROWS], moves.lat.to_numpy(float), moves.lon.to_numpy(float)
    starts = first.dropna(subset="before_lat")
    view = scene.view_of_most(
        pd.concat([moves.lat, starts.before_lat]).to_numpy(float),
        pd.concat([moves.lon, starts.before_lon]).to_numpy(float),
    )
    drawn = scene.Scene(
        subject={},
        view=view,
        tiles=scene.tiles(workspace.settings if workspace else Settings()),
        dots=scene.dots(lat, lon, view, styles=[{"colour": palette.NOISE, "radius": 2}]),
        ground=scene.ground(BaseMap.of(workspace.store), view) if workspace else None,
        moves=move_arrows.arrows(first, view),
    )
    notes = [f"The first {len(first):,} are arrows."] * (len(moves) > len(first))
    notes += workspace.data_caveats() if workspace else []
    title = f"{len(moves):,} move{'s' * (len(moves) != 1)}"
    return standalone_map(drawn, title, move_arrows.legend(first), notes)


def accuracy_chart(report: Report | Workspace) -> alt.LayerChart:
    """Chart each accuracy in a report, or in a workspace's latest, with its interval."""
    report = report.report() if isinstance(report, Workspace) else report
    if not report.methods:
        raise WorkbenchError(
            "The report has no accuracies, because none of its labels has a block."
        )
    return charts.accuracies(report.table().reset_index(), "method")


def slices_chart(
    workspace: Workspace, by: str, *, method: str = SHIPPED, run: RunId = None
) -> alt.LayerChart:
    """Chart the accuracies of `Workspace.slices`, with their intervals."""
    return charts.accuracies(_checked(workspace).slices(by, method=method, run=run), "slice")


def distance_chart(workspace: Workspace, run: RunId = None) -> alt.Chart:
    """Chart the share of the before pins and of the shipped pins within each distance."""
    stored = _checked(workspace).run(run)
    both = {"Before": stored.held_out("before"), "Shipped": stored.held_out(SHIPPED)}
    shares = (slicing.within_distance(pins).assign(pins=name) for name, pins in both.items())
    return charts.distances(pd.concat(shares))


def calibration_chart(workspace: Workspace, run: RunId = None) -> alt.LayerChart:
    """Chart the held-out pins' accuracy against their confidence."""
    rated = _checked(workspace).run(run).held_out(SHIPPED).dropna(subset="confidence")
    return charts.calibration(slicing.calibration(rated))


def trade_off_chart(workspace: Workspace, run: RunId = None) -> alt.LayerChart:
    """Chart how many validation pins each threshold makes better and worse. The run's is ringed."""
    record = _checked(workspace).run(run).record
    return charts.trade_off(pd.DataFrame(record.trade_off), record.choices.threshold)


def learning_curve_chart(workspace: Workspace, run: RunId = None) -> alt.LayerChart:
    """Chart accuracy against the number of training labels. The first call trains again."""
    return charts.learning_curve(learning_curve(_checked(workspace).run(run)).table())


def importance_chart(
    workspace: Workspace, run: RunId = None, *, method: str = Ranker.name
) -> alt.Chart:
    """Chart the features, or the kinds of evidence, that a method relies on most."""
    shares = analysis.importances(_checked(workspace).run(run))
    if method not in shares:
        raise WorkbenchError(f"{method!r} has no importances. Use one of: {', '.join(shares)}.")
    return charts.importances(shares[method])


def grid_chart(
    workspace: Workspace, run: RunId = None, *, category: str | None = None
) -> alt.LayerChart:
    """Chart the share of accurate pins in each cell of DBSCAN's grid, for all venues or some."""
    stored = _checked(workspace).run(run)
    if category and not (stored.labels.category == category).any():
        raise WorkbenchError(f"No labelled venue of run {stored.id} has the category {category!r}.")
    chart = charts.cells(analysis.cell_accuracy(stored, category))
    return chart.properties(width=alt.Step(_CELL_WIDTH_PX))


def _checked(workspace: Workspace) -> Workspace:
    if not isinstance(workspace, Workspace):
        raise WorkbenchError(
            "This chart needs the workspace. Only `accuracy_chart` takes a report."
        )
    return workspace


def _as_moves(pins: pd.DataFrame) -> pd.DataFrame:
    """The rows of an export or an audit that move a pin or give a first one, by venue id."""
    moves = pins.rename(columns=_AUDIT_AS_MOVES) if "suggested_lat" in pins else pins
    ends = ["before_lat", "before_lon", "lat", "lon"]
    if missing := [name for name in ends if name not in moves]:
        raise WorkbenchError(f"The table has no {missing[0]}. Give rows of `apply` or `audit`.")
    moves = moves.set_index("venue_id") if "venue_id" in moves else moves
    moves = pd.DataFrame(moves).reindex(columns=[*ends, "name"]).dropna(subset=["lat", "lon"])
    moves = moves.astype(dict.fromkeys(ends, float)).set_axis(moves.index.astype(str))
    moves["moved_m"] = geo.distance_m(*(moves[name] for name in ends))
    return moves[~(moves.moved_m < _SHORTEST_MOVE_M)]
