"""Verdicts and failures in plain words."""

import numpy as np
import pandas as pd

FEW_CHECKINS = 10
_NEXT_BLOCK_M = 150


def verdict_words(scored: pd.DataFrame) -> pd.Series:
    words = np.select([scored.better, scored.worse], ["better", "worse"], "unchanged")
    return pd.Series(words, scored.index, dtype="str")


def causes(scored: pd.DataFrame, labels: pd.DataFrame, *, uses_grid: bool) -> pd.Series:
    """Why each pin that is not accurate failed. The first cause that applies is given.

    Clusters and cells are blamed only if the method that placed the pins `uses_grid`.
    """
    labels = labels.loc[scored.index]
    reasons = {
        "too few check-ins": labels.checkins < FEW_CHECKINS,
        "no cluster": (scored.reason == "no cluster") & uses_grid,
        "no cell could have been right": ~labels.has_accurate_cell & uses_grid,
        "too far": ~scored.within_radius,
        "wrong side of the street": ~scored.same_block,
    }
    cause = np.select(list(reasons.values()), list(reasons), "")
    return pd.Series(cause, scored.index, dtype="str").mask(scored.accurate)


def sentence(before: pd.Series, after: pd.Series) -> str:
    """Compare two scored pins of one venue.

    >>> was = pd.Series({"lat": 1, "lon": 1, "distance_m": 74.2, "same_block": False})
    >>> sentence(was, pd.Series({"lat": 2, "lon": 2, "distance_m": 0, "same_block": True}))
    'Was 74 m away and across the street; now inside the venue.'
    """
    if np.isnan(after.lat):
        return "Has no pin."
    if np.isnan(before.lat):
        return f"Had no pin; now {_whereabouts(after)}."
    if (before.lat, before.lon) == (after.lat, after.lon):
        return f"Stays {_whereabouts(after)}."
    return f"Was {_whereabouts(before)}; now {_whereabouts(after)}."


def metres(distance_m: float) -> str:
    return f"{distance_m / 1000:,.1f} km" if distance_m >= 1000 else f"{max(distance_m, 1):.0f} m"


def percent(chance: float) -> str:
    """A chance in words that never claim certainty.

    >>> percent(0.999), percent(0.5), percent(0)
    ('over 99%', '50%', 'under 1%')
    """
    return "over 99%" if chance > 0.99 else "under 1%" if chance < 0.01 else f"{chance:.0%}"


def _whereabouts(pin: pd.Series) -> str:
    if pin.distance_m == 0 and pin.same_block:
        return "inside the venue"
    if pin.same_block:
        return f"{metres(pin.distance_m)} away, on the right block"
    where = "across the street" if pin.distance_m < _NEXT_BLOCK_M else "on another block"
    return f"{metres(pin.distance_m)} away and {where}"
