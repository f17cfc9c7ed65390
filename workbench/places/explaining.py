"""Looking inside a model: why a check-in ranks as it does, and what is known of a venue."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd

from workbench import geo
from workbench.arrays import Floats
from workbench.errors import WorkbenchError
from workbench.places.fixes import DAY_S, WEEK_S
from workbench.places.habits import HOURS
from workbench.places.mixtures import CENTRE, SPREAD
from workbench.places.model import PlaceModel

_DAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
_REACH_SPREADS = 4


@dataclass(frozen=True)
class Profile:
    """What the model holds about one venue. Without times, the last three tables are empty."""

    checkins: int
    cell_m: float
    density: pd.DataFrame
    """A square grid around its main spot: `lat`, `lon`, and each cell's `share` of check-ins."""
    hours: pd.DataFrame
    """`hour` of the local day, the venue's `share` per hour, and the `usual` one of all venues."""
    weekdays: pd.DataFrame
    """`weekday`, `share` and `usual`."""
    popularity: pd.DataFrame
    """Each step's `start`, and check-ins a week: `counted`, and `smoothed` by the model."""


def explain(
    model: PlaceModel,
    lat: float,
    lon: float,
    time: datetime | None = None,
    accuracy_m: float | None = None,
    *,
    top: int = 5,
) -> pd.DataFrame:
    """The likeliest venues for one check-in: `venue_id, probability, lat, lon, distance_m`.

    A column for each factor says how many times more it favours the venue than the typical one
    listed (their geometric mean). The product of the five is proportional to the probability.
    """
    checkin = pd.DataFrame({"lat": [lat], "lon": [lon], "time": [time], "accuracy": [accuracy_m]})
    fix, space, popularity = model.fixes(checkin), model.factors.space, model.factors.popularity
    if not fix.is_located.all():
        raise WorkbenchError(f"Latitude {lat} and longitude {lon} are no place on Earth.")
    ranked = model.rank(checkin, top=top).drop(columns="rank").reset_index(drop=True)
    venue = model.numbers_of(ranked.venue_id)
    fixes = fix[np.zeros(len(venue), np.int64)]
    parts = pd.DataFrame(model.factors.of(fixes, space.pair_with(fixes.xy, venue)), dtype=float)
    parts["popularity"] *= popularity.levels(popularity.step_of(fix.time_s))[venue, 0]
    ranked["lat"], ranked["lon"] = _to_degrees(model, space.main_spots()[venue, CENTRE:SPREAD])
    ranked["distance_m"] = geo.distance_m(lat, lon, ranked.lat, ranked.lon)
    return ranked.join(parts / np.exp(np.log(parts).mean()))


def profile(model: PlaceModel, venue_id: str, *, cells: int = 41) -> Profile:
    """Describe a venue. Its density grid has `cells` on each side."""
    if venue_id not in model.venue_ids:
        raise WorkbenchError(f"The model has seen no check-in at venue {venue_id!r}.")
    venue, factors = model.venue_ids.get_loc(venue_id), model.factors
    hours = pd.DataFrame(
        {
            "hour": (np.arange(HOURS.count) + 0.5) * 24 / HOURS.count,
            "share": factors.hour.shares(venue) * HOURS.count / 24,
            "usual": factors.hour.pooled * HOURS.count / 24,
        }
    )
    weekdays = pd.DataFrame(
        {"weekday": _DAYS, "share": factors.weekday.shares(venue), "usual": factors.weekday.pooled}
    )
    shown = slice(None if len(factors.popularity.steps) else 0)
    return Profile(
        int(factors.space.counts[venue]),
        *_density(model, venue, cells),
        hours[shown],
        weekdays[shown],
        _popularity(model, venue),
    )


def _density(model: PlaceModel, venue: int, cells: int) -> tuple[float, pd.DataFrame]:
    space = model.factors.space
    spot = space.main_spots()[venue]
    cell_m = float(2 * _REACH_SPREADS * spot[SPREAD:].max() / cells)
    # Laid out in the venue's own frame, so that the rows of cells run due east.
    grid = (np.indices((cells, cells)).reshape(2, -1).T - (cells - 1) / 2) * cell_m
    lat, lon = geo.to_degrees(grid, *_to_degrees(model, spot[None, CENTRE:SPREAD]))
    table = pd.DataFrame({"lat": lat, "lon": lon})
    fixes = model.fixes(table)
    density = space.density(fixes, space.pair_with(fixes.xy, np.full(len(fixes), venue)))
    return cell_m, table.assign(share=density * cell_m**2)


def _popularity(model: PlaceModel, venue: int) -> pd.DataFrame:
    popularity = model.factors.popularity
    steps, per_week = popularity.steps, WEEK_S / popularity.step_s
    levels = popularity.levels(steps)[venue]
    start_s = popularity.end_s + (steps - 1) * popularity.step_s
    return pd.DataFrame(
        {
            "start": pd.to_datetime(np.round(start_s / DAY_S), unit="D"),
            "counted": popularity.counts[venue] * per_week,
            "smoothed": levels * popularity.rates[venue] * popularity.counts.sum(axis=0) * per_week,
        }
    )


def _to_degrees(model: PlaceModel, xy: Floats) -> tuple[Floats, Floats]:
    if not model.atlas:
        raise WorkbenchError("This model was fitted on a plane, so its venues are on no map.")
    return model.atlas.to_degrees(xy)
