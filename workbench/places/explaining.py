"""These functions show why a check-in ranks as it does, and what a model knows of a venue."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd

from workbench import geo
from workbench.arrays import Floats
from workbench.errors import WorkbenchError
from workbench.places.model.fixes import DAY_S, WEEK_S
from workbench.places.model.habits import HOURS
from workbench.places.model.mixtures import CENTRE, SPREAD
from workbench.places.model.place_model import PlaceModel

_DAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
_REACH_SPREADS = 4


@dataclass(frozen=True)
class Profile:
    """A profile holds what a place model knows about one venue. `profile` makes it.

    If the training check-ins had no times, the last three tables are empty.

    Attributes
    ----------
    checkins : int
        The venue's number of training check-ins.
    cell_m : float
        The side of a cell of `density`, in metres.
    density : pandas.DataFrame
        A square grid around the venue's main spot. The columns are each cell's `lat` and `lon`, and
        its `share` of the venue's check-ins.
    hours : pandas.DataFrame
        The columns are the `hour` of the local day, the venue's `share` of check-ins per hour, and
        the `usual` share over all venues.
    weekdays : pandas.DataFrame
        The columns are `weekday`, `share` and `usual`.
    popularity : pandas.DataFrame
        The columns are each time step's `start`, and its check-ins per week, both as `counted` and
        as `smoothed` by the model.
    """

    checkins: int
    cell_m: float
    density: pd.DataFrame
    hours: pd.DataFrame
    weekdays: pd.DataFrame
    popularity: pd.DataFrame


def explain(
    model: PlaceModel,
    lat: float,
    lon: float,
    time: datetime | None = None,
    accuracy_m: float | None = None,
    *,
    top: int = 5,
) -> pd.DataFrame:
    """Rank the likeliest venues of one check-in, and show what each factor contributes.

    Parameters
    ----------
    model : PlaceModel
        A model that was fitted on latitudes and longitudes.
    lat, lon : float
        The check-in's position, in degrees.
    time : datetime.datetime, optional
        When the check-in was made. A time with no zone is local time.
    accuracy_m : float, optional
        The accuracy that the device reported, in metres.
    top : int, default 5
        The most venues to return.

    Returns
    -------
    pandas.DataFrame
        A row per venue, best first. The columns are `venue_id`, `probability`, the `lat` and `lon`
        of the venue's main spot, its `distance_m` from the check-in, and the factors `position`,
        `hour`, `weekday`, `accuracy` and `popularity`. A factor says how many times more it favours
        this venue than the geometric mean of those listed. The product of the five is proportional
        to the probability.

    Examples
    --------
    >>> checkins = pd.DataFrame({"venue_id": ["pub", "cafe"], "lat": [60.17, 60.18], "lon": 24.9})
    >>> explained = explain(PlaceModel.fit(checkins), lat=60.1701, lon=24.9)
    >>> explained[["venue_id", "distance_m", "popularity"]].round()
      venue_id  distance_m  popularity
    0      pub        11.0         1.0
    1     cafe      1103.0         1.0
    """
    checkin = pd.DataFrame({"lat": [lat], "lon": [lon], "time": [time], "accuracy": [accuracy_m]})
    fix = model.to_fixes(checkin)
    position = model.factors.position
    popularity = model.factors.popularity
    if not fix.is_located.all():
        raise WorkbenchError(f"Latitude {lat} and longitude {lon} are no place on Earth.")
    ranked = model.rank(checkin, top=top).drop(columns="rank").reset_index(drop=True)
    venue = model.venue_numbers(ranked.venue_id)
    fixes = fix[np.zeros(len(venue), np.int64)]
    pairs = position.pair_with(fixes.xy, venue)
    factor_values = pd.DataFrame(model.factors.evaluate(fixes, pairs), dtype=float)
    factor_values["popularity"] *= popularity.levels(popularity.step_of(fix.time_s))[venue, 0]
    ranked["lat"], ranked["lon"] = _to_degrees(model, position.main_spots()[venue, CENTRE:SPREAD])
    ranked["distance_m"] = geo.distance_m(lat, lon, ranked.lat, ranked.lon)
    return ranked.join(factor_values / np.exp(np.log(factor_values).mean()))


def profile(model: PlaceModel, venue_id: str, *, cells: int = 41) -> Profile:
    """Describe where and when a venue's check-ins are made, as the model has learned it.

    Parameters
    ----------
    model : PlaceModel
        A model that was fitted on latitudes and longitudes.
    venue_id : str
        One of the model's `venue_ids`.
    cells : int, default 41
        The number of cells on each side of the density grid.

    Returns
    -------
    Profile
        The venue's density, hours, weekdays and popularity. `Profile` lists the tables' columns.

    Examples
    --------
    >>> checkins = pd.DataFrame({"venue_id": "pub", "lat": [60.17, 60.1701], "lon": 24.9})
    >>> pub = profile(PlaceModel.fit(checkins), "pub", cells=5)
    >>> pub.checkins, len(pub.density)
    (2, 25)
    """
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
        int(factors.position.counts[venue]),
        *_density_grid(model, venue, cells),
        hours[shown],
        weekdays[shown],
        _popularity_table(model, venue),
    )


def _density_grid(model: PlaceModel, venue: int, cells: int) -> tuple[float, pd.DataFrame]:
    """Return the side of a cell, and the grid of `Profile.density`."""
    position = model.factors.position
    spot = position.main_spots()[venue]
    cell_m = float(2 * _REACH_SPREADS * spot[SPREAD:].max() / cells)
    # Laid out in the venue's own frame, so that the rows of cells run due east.
    grid = (np.indices((cells, cells)).reshape(2, -1).T - (cells - 1) / 2) * cell_m
    lat, lon = geo.to_degrees(grid, *_to_degrees(model, spot[None, CENTRE:SPREAD]))
    table = pd.DataFrame({"lat": lat, "lon": lon})
    fixes = model.to_fixes(table)
    density = position.density(fixes, position.pair_with(fixes.xy, np.full(len(fixes), venue)))
    return cell_m, table.assign(share=density * cell_m**2)


def _popularity_table(model: PlaceModel, venue: int) -> pd.DataFrame:
    popularity = model.factors.popularity
    steps, per_week = popularity.steps, WEEK_S / popularity.step_s
    levels = popularity.levels(steps)[venue]
    start_s = popularity.end_s + (steps - 1) * popularity.step_s
    return pd.DataFrame(
        {
            "start": pd.to_datetime(np.round(start_s / DAY_S), unit="D"),
            "counted": popularity.counts[venue] * per_week,
            "smoothed": levels
            * popularity.trained_rates[venue]
            * popularity.counts.sum(axis=0)
            * per_week,
        }
    )


def _to_degrees(model: PlaceModel, xy: Floats) -> tuple[Floats, Floats]:
    if not model.projection:
        raise WorkbenchError("This model was fitted on a plane, so its venues are on no map.")
    return model.projection.to_degrees(xy)
