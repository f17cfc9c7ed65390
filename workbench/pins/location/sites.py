"""The coarse question: around which spot on Earth is it worth looking for each venue?"""

from dataclasses import dataclass

import numpy as np

from workbench import geo
from workbench.arrays import Bools, Floats, Ints
from workbench.jit import approximate, kernel
from workbench.pins.location.fixes import Fixes
from workbench.pins.location.witnesses import BEFORE, IMPORTED, Witnesses

SHORT_MOVE_M = 100.0
"""A move up to this long needs no minimum of witnesses. Spots farther apart are different sites."""

_PIN_VOTES = 3.5
_PIN_SCALE_M = 25.0
_STRAY_SHARE = 0.01
_FIXES_TRIED = 12
_FINEST_STEP_M, _COARSEST_STEP_M = 3.0, 7.0


@dataclass(frozen=True)
class Sites:
    """A row per venue."""

    position: Floats
    """Latitude and longitude. Without any evidence it is the before pin, which may be NaN."""
    rival: Floats
    """The best other site, or NaN."""
    lead: Floats
    """The log-likelihood of the site less that of its rival. It is infinite without a rival."""
    votes: Floats
    """The independent evidence near the site, counted in users."""
    step_m: Floats
    """How fine a lattice the evidence deserves."""
    lacks_witnesses: Bools
    """Whether the rival is likelier, but has too few witnesses for so long a move."""


def find_sites(fixes: Fixes, witnesses: Witnesses) -> Sites:
    position, trust = witnesses.position, witnesses.trust
    origin = position[np.arange(len(trust)), trust.argmax(axis=1)]
    has_fixes = np.diff(fixes.offsets) > 0
    from_fix = has_fixes & ~trust.any(axis=1)
    first = fixes.offsets[:-1][from_fix]
    origin[from_fix] = np.column_stack([fixes.lat[first], fixes.lon[first]])

    lat0, lon0 = origin.T
    fix_xy = geo.to_metres(fixes.lat, fixes.lon, lat0, lon0, owner=fixes.owner)
    pin_xy = geo.to_metres(position[..., 0], position[..., 1], lat0[:, None], lon0[:, None])
    scale_m = np.hypot(fixes.accuracy_m, _PIN_SCALE_M)
    rows = np.column_stack([fix_xy, scale_m, fixes.weight, fixes.vote])
    xy, lead, votes, spread_m = _find_sites(fixes.offsets, rows, pin_xy, trust)

    site, rival = (np.column_stack(geo.to_degrees(xy[:, n], lat0, lon0)) for n in range(2))
    site = np.where(np.isnan(site), position[:, BEFORE], site)
    step_m = np.maximum(9 / np.sqrt(1 + votes / 3), spread_m / 5)
    return Sites(site, rival, lead, votes, step_m.clip(_FINEST_STEP_M, _COARSEST_STEP_M), lead < 0)


@kernel
def _find_sites(
    offsets: Ints, fixes: Floats, pins: Floats, trust: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    """Try every witness and a dozen fixes as the site, and climb from the likeliest that may be.

    A fix that is far off costs a fixed amount, since people check in from anywhere, whereas a
    pin's cost keeps growing with the distance. Rows of `fixes` are x, y, scale, weight and vote.
    The cost is about twenty passes over a venue's fixes.
    """
    count = len(trust)
    xy, lead = np.full((count, 2, 2), np.nan), np.full(count, np.inf)
    votes, spread_m = np.zeros(count), np.zeros(count)
    for venue in range(count):
        venue_fixes, venue_pins = fixes[offsets[venue] : offsets[venue + 1]], pins[venue]
        tried = _spots_to_try(venue_fixes, venue_pins, trust[venue])
        if not len(tried):
            continue
        scores, best = np.empty(len(tried)), -1
        for n in range(len(tried)):
            x, y = tried[n, 0], tried[n, 1]
            scores[n], near, _ = _support(x, y, venue_fixes, venue_pins, trust[venue])
            moved_m = np.hypot(x - venue_pins[IMPORTED, 0], y - venue_pins[IMPORTED, 1])
            is_allowed = near + 1e-6 >= trust[venue, IMPORTED] * _votes_needed(moved_m)
            if is_allowed and (best < 0 or scores[n] > scores[best]):
                best = n
        x, y = _climb(tried[best, 0], tried[best, 1], venue_fixes, venue_pins, trust[venue])
        _, votes[venue], spread_m[venue] = _support(x, y, venue_fixes, venue_pins, trust[venue])
        xy[venue, 0, 0], xy[venue, 0, 1] = x, y
        for n in range(len(tried)):
            is_elsewhere = np.hypot(tried[n, 0] - x, tried[n, 1] - y) > SHORT_MOVE_M
            if is_elsewhere and scores[best] - scores[n] < lead[venue]:
                lead[venue] = scores[best] - scores[n]
                xy[venue, 1, 0], xy[venue, 1, 1] = tried[n, 0], tried[n, 1]
    return xy, lead, votes, spread_m


@approximate
def _votes_needed(moved_m: float) -> float:
    """Three users for a move of up to 500 m, and two more for each tenfold of that."""
    return 3 + 2 * np.log10(max(moved_m / 500, 1.0)) if moved_m > SHORT_MOVE_M else 0.0


@approximate
def _spots_to_try(fixes: Floats, pins: Floats, trust: Floats) -> Floats:
    """The witnesses, and fixes at even steps of weight, so that one keen user cannot fill them."""
    spots, count = np.empty((len(pins) + _FIXES_TRIED + 1, 2)), 0
    for n in range(len(pins)):
        if trust[n] > 0:
            spots[count, 0], spots[count, 1] = pins[n, 0], pins[n, 1]
            count += 1
    stride, passed = fixes[:, 3].sum() / _FIXES_TRIED, 0.0
    for n in range(len(fixes)):
        passed += fixes[n, 3]
        if passed >= stride / 2 and count < len(spots):
            spots[count, 0], spots[count, 1] = fixes[n, 0], fixes[n, 1]
            count, passed = count + 1, passed - stride
    return spots[:count]


@approximate
def _support(
    x: float, y: float, fixes: Floats, pins: Floats, trust: Floats
) -> tuple[float, float, float]:
    """A spot's log-likelihood, the votes near it, and the mean distance of the fixes near it."""
    score, votes, metres, weight = 0.0, 0.0, 0.0, 1e-9
    for n in range(len(fixes)):
        squared = (fixes[n, 0] - x) ** 2 + (fixes[n, 1] - y) ** 2
        closeness = 1 / (1 + squared / (2 * fixes[n, 2] ** 2))
        score += fixes[n, 3] * np.log(np.float32(closeness**3 + _STRAY_SHARE))
        if squared < SHORT_MOVE_M**2:
            votes, weight = votes + fixes[n, 4], weight + fixes[n, 3]
            metres += fixes[n, 3] * np.sqrt(squared)
    for n in range(len(pins)):
        if trust[n] > 0:
            squared = (pins[n, 0] - x) ** 2 + (pins[n, 1] - y) ** 2
            score -= 1.5 * trust[n] * np.log1p(squared / _PIN_SCALE_M**2)
            votes += _PIN_VOTES * trust[n] * (squared < SHORT_MOVE_M**2)
    return score, votes, metres / weight


@approximate
def _climb(x: float, y: float, fixes: Floats, pins: Floats, trust: Floats) -> tuple[float, float]:
    """Move towards the nearest peak of the likelihood, by reweighted means."""
    for _ in range(4):
        east, north, total = 0.0, 0.0, 0.0
        for n in range(len(fixes)):
            dx, dy, width = fixes[n, 0] - x, fixes[n, 1] - y, 2 * fixes[n, 2] ** 2
            closeness = 1 / (1 + (dx * dx + dy * dy) / width)
            pull = 2 * fixes[n, 3] * closeness**4 / (closeness**3 + _STRAY_SHARE) / width
            east, north, total = east + pull * dx, north + pull * dy, total + pull
        for n in range(len(pins)):
            if trust[n] > 0:
                dx, dy = pins[n, 0] - x, pins[n, 1] - y
                pull = trust[n] / (_PIN_SCALE_M**2 + dx * dx + dy * dy)
                east, north, total = east + pull * dx, north + pull * dy, total + pull
        x, y = x + east / total, y + north / total
    return x, y
