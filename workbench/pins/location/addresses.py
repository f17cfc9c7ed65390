"""Finding each venue's address among the address points near it."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from workbench import geo
from workbench.arrays import Bools, Floats, Ints
from workbench.jit import kernel
from workbench.pins.location.address_text import house_numbers, readings, street_key
from workbench.pins.location.inputs import ADDRESS_REACH_M

_NEAR_NUMBERS = 20
_OTHER_NAME_REACH_M = 50.0


class Matches(NamedTuple):
    """A row per venue."""

    position: Floats
    """Latitude and longitude, NaN where the address was not found."""
    is_exact: Bools
    """False where the position is guessed from the numbers beside it, or from the number alone."""
    street: np.ndarray
    """The key of the venue's street, or an empty text."""


def match_addresses(texts: pd.Series, near: Floats, points: pd.DataFrame | None) -> Matches:
    """`near` has, for each venue, some latitudes and longitudes to search around, or NaNs."""
    count = len(texts)
    matches = Matches(np.full((count, 2), np.nan), np.zeros(count, bool), np.full(count, "", "O"))
    known = texts.reset_index(drop=True).dropna()
    rows = [(venue, *found) for venue, text in known.items() for found in readings(str(text))]
    if not rows:
        return matches
    wanted = pd.DataFrame(rows, columns=["venue", "street", "low", "high"])
    wanted = wanted.assign(lat=np.nan, lon=np.nan, quality=0)
    if points is not None and len(listed := _list_numbers(points)):
        around = geo.on_globe(near[..., 0], near[..., 1])[wanted.venue]
        wanted[["lat", "lon"]], wanted["quality"] = _search(wanted, around, listed)
    best = wanted.sort_values("quality", ascending=False, kind="stable").drop_duplicates("venue")
    matches.position[best.venue] = best[["lat", "lon"]]
    matches.is_exact[best.venue] = best.quality == 3
    matches.street[best.venue] = best.street
    return matches


def _list_numbers(points: pd.DataFrame) -> pd.DataFrame:
    """A row per range of numbers, in an order that does not depend on how the points came."""
    columns = ["street", "housenumber", "lat", "lon"]
    complete = points[columns].dropna()
    rows = [
        (street_key(str(street)), *numbers, lat, lon)
        for street, text, lat, lon in zip(*(complete[c].tolist() for c in columns), strict=True)
        for numbers in house_numbers(str(text).removesuffix(".0"))
    ]
    return pd.DataFrame(sorted(rows), columns=["street", "low", "high", "lat", "lon"])


def _search(wanted: pd.DataFrame, around: Floats, listed: pd.DataFrame) -> tuple[Floats, Ints]:
    """Each reading's position and quality: 3 exact, 2 from nearby numbers, 1 by number alone."""
    from scipy.spatial import KDTree  # slow to load, and most workspaces have no addresses

    streets, names = listed.street.to_numpy(object), wanted.street.to_numpy(object)
    spans = np.column_stack([streets.searchsorted(names, side) for side in ("left", "right")])
    numbers, listed_numbers = (t[["low", "high"]].to_numpy().copy() for t in (wanted, listed))
    globe = geo.on_globe(listed.lat, listed.lon)
    between, share, quality = _search_streets(numbers, spans, around, listed_numbers, globe)

    # Streets have second names. The same number right beside the pin is most likely the house.
    lost = np.flatnonzero((quality == 0) & ~np.isnan(around[:, 0, 0]))
    fourth_axis = 2 * _OTHER_NAME_REACH_M
    tree = KDTree(np.column_stack([globe, listed_numbers[:, 0] * fourth_axis]))
    query = np.column_stack([around[lost, 0], numbers[lost, 0] * fourth_axis])
    metres, nearest = tree.query(query, distance_upper_bound=_OTHER_NAME_REACH_M)
    found = np.isfinite(metres)
    between[lost[found]], quality[lost[found]] = nearest[found, None], 1

    start, end = listed[["lat", "lon"]].to_numpy()[between.T]
    position = start + share[:, None] * geo.wrap(end - start)
    return np.where(quality[:, None] > 0, position, np.nan), quality


@kernel
def _search_streets(
    numbers: Ints, spans: Ints, around: Floats, listed: Ints, globe: Floats
) -> tuple[Ints, Floats, Ints]:
    """Find the two points that each number lies between, and how far from the first to the second.

    Only numbers of the same parity count, because those are on the same side of the street. Of
    equal numbers the nearest wins. The cost is one pass over the points of the named street.
    """
    between = np.zeros((len(numbers), 2), np.int64)
    share, quality = np.zeros(len(numbers)), np.zeros(len(numbers), np.int64)
    for n in range(len(numbers)):
        low, high = numbers[n, 0], numbers[n, 1]
        below, above, below_gap, above_gap = -1, -1, np.inf, np.inf
        for row in range(spans[n, 0], spans[n, 1]):
            gap = max(listed[row, 0] - high, low - listed[row, 1], 0)
            same_side = (low - listed[row, 0]) % 2 == 0 or (high - listed[row, 1]) % 2 == 0
            if low < 0 or gap > _NEAR_NUMBERS or not same_side:
                continue
            metres = np.inf
            for place in around[n]:
                x, y, z = globe[row, 0], globe[row, 1], globe[row, 2]
                apart = np.sqrt((place[0] - x) ** 2 + (place[1] - y) ** 2 + (place[2] - z) ** 2)
                metres = apart if apart < metres else metres
            if metres > ADDRESS_REACH_M:
                continue
            rank = gap + metres / (2 * ADDRESS_REACH_M)
            if listed[row, 0] <= high and rank < below_gap:
                below, below_gap = row, rank
            if listed[row, 1] >= low and rank < above_gap:
                above, above_gap = row, rank
        if max(below, above) >= 0:
            quality[n] = 3 if below_gap < 1 else 2
            between[n, 0] = below if below >= 0 else above
            between[n, 1] = above if above >= 0 else below
            if quality[n] == 2 and min(below, above) >= 0:
                share[n] = int(below_gap) / (int(below_gap) + int(above_gap))
    return between, share, quality
