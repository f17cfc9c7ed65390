"""A small crowded market: venues that overlap, each with its own hours, devices and fortunes."""

import numpy as np
import pandas as pd

from workbench import geo

START = pd.Timestamp("2024-01-01")
VENUES, WEEKS, TRAINING_WEEKS = 30, 52, 40


def checkins(seed=0, lat=60.17, lon=24.94, prefix="v", spread_m=(12, 12), side_m=120):
    """In time order. Every third venue booms or fades once the training weeks are over."""
    rng = np.random.default_rng(seed)
    rates = np.tile(rng.uniform(1.5, 5, (VENUES, 1)), WEEKS)
    rates[::6, TRAINING_WEEKS:] *= 5
    rates[3::6, TRAINING_WEEKS:] *= 0.05
    venue, week = np.divmod(np.repeat(np.arange(rates.size), rng.poisson(rates).ravel()), WEEKS)
    centres = rng.uniform(0, side_m, (VENUES, 2))
    xy = centres[venue] + rng.standard_t(4, (len(venue), 2)) * spread_m
    hour = rng.normal(rng.uniform(0, 24, VENUES)[venue], 3) % 24
    day = (rng.integers(7, size=VENUES)[venue] + rng.binomial(6, 0.5, len(venue))) % 7
    lats, lons = geo.to_degrees(xy, lat, lon)
    table = {
        "venue_id": [f"{prefix}{n:02}" for n in venue],
        "lat": lats,
        "lon": lons,
        "accuracy": np.ceil(rng.lognormal(rng.normal(3, 0.6, VENUES)[venue], 0.5)),
        "time": START + pd.to_timedelta((((week * 7 + day) * 24 + hour) * 60).astype(int), "min"),
    }
    return pd.DataFrame(table).sort_values("time", ignore_index=True)


def split(table):
    is_early = table.time < START + pd.Timedelta(weeks=TRAINING_WEEKS)
    return table[is_early], table[~is_early]


def as_kaggle(table):
    x, y = geo.to_metres(table.lat, table.lon, 60.17, 24.94).T / 1000
    columns = {
        "row_id": table.index,
        "x": x.round(4),
        "y": y.round(4),
        "accuracy": table.accuracy.astype(int),
        "time": (table.time - START) // pd.Timedelta(minutes=1),
        "place_id": table.venue_id,
    }
    return pd.DataFrame(columns)


def map3(ranked, truth):
    is_right = ranked.venue_id.to_numpy() == truth.venue_id[ranked.index].to_numpy()
    return (is_right / ranked["rank"]).sum() / len(truth)
