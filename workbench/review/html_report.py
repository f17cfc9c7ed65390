"""One page that needs nothing else, for people without the app. It holds no check-ins."""

from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd
import shapely

from workbench import geo, palette
from workbench.evaluation.explanations import metres, sentence
from workbench.evaluation.report import Report
from workbench.evaluation.slices import calibration, dimensions, slice_figures, within_distance
from workbench.review.auditing import count_problems, summarise
from workbench.review.moves import evaluation_moves
from workbench.runs.run import Run
from workbench.settings import SHIPPED
from workbench.storage.basemap import BaseMap

_MAPS_OF_EACH = 6
_MOST_DOUBTFUL = 100
_MAP_PX = 240
_FARTHEST_SHOWN_M = 400
_SLICES = ("category", "chain", "country", "check-ins", "venue size", "venue shape")


def render(run: Run, report: Report, basemap: BaseMap) -> str:
    shipped, before, labels = run.held_out(SHIPPED), run.held_out("before"), run.labels
    moves = evaluation_moves(run).loc[shipped.index].sort_values("harm")
    ways = dimensions(labels)

    def small_maps(chosen: pd.DataFrame) -> list[dict[str, Any]]:
        ids = chosen.index[:_MAPS_OF_EACH]
        return [_small_map(labels.loc[v], before.loc[v], shipped.loc[v], basemap) for v in ids]

    return _template("report.html").render(
        report=report,
        trained_at=run.record.at[:10],
        palette=palette,
        distances={"Before": _curve(before), "Shipped": _curve(shipped)},
        calibration=calibration(shipped),
        causes=moves.cause.value_counts(),
        slices={
            by: slice_figures(shipped, ways[by], labels.group)
            for by in _SLICES
            if ways[by].nunique() > 1
        },
        galleries={
            "The worst moves": small_maps(moves[moves.worse][::-1]),
            "The best moves": small_maps(moves[moves.better & (moves.moved_m < _FARTHEST_SHOWN_M)]),
        },
    )


def render_audit(audit: pd.DataFrame, notes: list[str], basemap: BaseMap) -> str:
    """A page on an audit: its conclusion, its problems, and the most doubtful pins on maps."""
    doubtful = audit[audit.lat.notna()][:_MOST_DOUBTFUL]
    doubtful = doubtful.assign(
        name=doubtful.name.fillna(doubtful.venue_id),
        move_m=geo.distance_m(*doubtful[["lat", "lon", "suggested_lat", "suggested_lon"]].T.values),
    )
    maps = [
        _map_around(
            geo.Frame(pin.lat, pin.lon),
            [pin.lat, pin.suggested_lat],
            [pin.lon, pin.suggested_lon],
            basemap,
        )
        | {"name": pin.name, "sentence": f"{pin.problem.capitalize()}."}
        for pin in doubtful[: 2 * _MAPS_OF_EACH].itertuples()
    ]
    return _template("audit.html").render(
        summary=summarise([audit]),
        notes=notes,
        problems=count_problems(audit),
        doubtful=doubtful,
        maps=maps,
        palette=palette,
    )


def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": "{:.1%}".format, "metres": metres}
    return environment.get_template(name)


def _curve(scored: pd.DataFrame) -> list[tuple[float, float]]:
    """From 0 to 1 each way: the logarithm of a distance up to 1 km, and the share within it."""
    table = within_distance(scored)
    return list(zip(np.log10(table.distance_m) / 3, table.share, strict=True))


def _small_map(
    label: pd.Series, before: pd.Series, after: pd.Series, basemap: BaseMap
) -> dict[str, Any]:
    shapes = {"venue": label.venue.boundary, "block": label.block.boundary}
    lat, lon = [before.lat, after.lat], [before.lon, after.lon]
    return _map_around(geo.Frame.around(label.venue), lat, lon, basemap, **shapes) | {
        "name": label["name"] if isinstance(label["name"], str) else label.name,
        "sentence": sentence(before, after),
    }


def _map_around(
    frame: geo.Frame, lat: list[float], lon: list[float], basemap: BaseMap, **outlines: Any
) -> dict[str, Any]:
    """The pixels of a before and an after pin, and SVG paths of the streets and some outlines."""
    pins = np.nan_to_num(geo.to_metres(lat, lon, frame.lat, frame.lon))
    reach_m = float(np.clip(1.2 * np.abs(pins).max(), 70, _FARTHEST_SHOWN_M))

    def pixels(xy: np.ndarray) -> np.ndarray:
        return np.asarray(_MAP_PX / 2 * (1 + xy * [1, -1] / reach_m)).round(1)

    def path(shapes: Any) -> str:
        lines = shapely.get_parts(
            shapely.clip_by_rect(frame.to_metres(shapes), *np.repeat([-1.1, 1.1], 2) * reach_m)
        )
        return "".join(
            "M" + " ".join(f"{x:g},{y:g}" for x, y in pixels(shapely.get_coordinates(line)))
            for line in lines
        )

    return {
        "across": metres(2 * reach_m),
        "streets": path(basemap.streets(frame.bounds(reach_m), dividing_only=True)),
        **{role: path(outlines[role]) if role in outlines else "" for role in ("venue", "block")},
        "pins": pixels(pins).tolist(),
    }
