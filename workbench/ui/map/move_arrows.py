"""Many venues' moves, as arrows in the colours of their verdicts."""

import pandas as pd

from workbench import geo, palette
from workbench.evaluation.explanations import metres
from workbench.ui.map import scene


def arrows(moves: pd.DataFrame, view: geo.Bounds) -> list[scene.Json]:
    """An arrow for each row, which is indexed by venue id. The first is drawn last, on top.

    In a table without verdicts, an arrow's label gives its length instead.
    """
    drawn = []
    for move in moves[::-1].itertuples():
        name = move.name if isinstance(move.name, str) else move.Index
        if verdict := getattr(move, "verdict", None):
            label = f"{palette.SIGNS[verdict]} {name}: {verdict}"
        else:
            label = f"{name}: {metres(move.moved_m) if move.moved_m >= 0 else 'first pin'}"
        # Without a pin to start from, an arrow is only its head.
        start = {} if move.moved_m > 0 else {"before_lat": move.lat, "before_lon": move.lon}
        arrow = move._replace(**start)
        drawn.append(scene.move(arrow, view, verdict, label=label, value=move.Index))
    return drawn


def legend(moves: pd.DataFrame) -> list[scene.LegendEntry]:
    """The sign, the colour and the name of each verdict that the moves have."""
    return [
        scene.LegendEntry(palette.SIGNS[verdict], colour, verdict.capitalize())
        for verdict, colour in palette.VERDICTS.items()
        if verdict in set(moves.get("verdict", []))
    ]
