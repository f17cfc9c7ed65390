"""A whole workspace is searched for check-ins that more likely belong to a neighbouring venue."""

import pandas as pd

from workbench.data import venues
from workbench.data.store import Store
from workbench.places.areas import FLAGGED_COLUMNS, Area, square_at
from workbench.workers import Progress


def flagged_checkins(store: Store, timezone: str, progress: Progress) -> pd.DataFrame:
    """Return every flagged check-in, by venue. Each venue is judged in the area that it lies in."""
    all_venues = venues.snapshot(store).venues
    by_square = _squares_of(all_venues[all_venues.checkins > 0]).reset_index().groupby("square")
    tables = []
    for done, (square, in_square) in enumerate(by_square):
        progress(done / len(by_square), "Judging check-ins")
        flagged = Area(store, square, timezone).flagged
        tables.append(flagged[flagged.venue_id.isin(in_square.venue_id)])
    table = pd.concat(tables) if tables else pd.DataFrame(columns=FLAGGED_COLUMNS)
    return table.sort_values("venue_id", kind="stable", ignore_index=True)


def _squares_of(visited: pd.DataFrame) -> pd.Series:
    """Return each venue's square, going by where its check-ins are."""
    squares = list(map(square_at, visited.centre_lat, visited.centre_lon))
    return pd.Series(squares, visited.index, dtype=object, name="square")
