"""Which check-ins are evidence, and how much each one counts."""

from typing import NamedTuple

import numpy as np

from workbench.arrays import Floats, Ints
from workbench.checkins import GOOD_ACCURACY_M, CheckIns
from workbench.jit import kernel, step

MOST_FIXES = 600
"""The error that a venue's fixes share is by then far larger than what more of them remove."""

_MAST_ACCURACY_M = 250.0
_NULL_ISLAND_DEGREES = 0.5
_USUAL_ACCURACY_M = 15.0
_DAY_S = 86_400


class Fixes(NamedTuple):
    """Venue i has the rows `offsets[i]:offsets[i + 1]`."""

    offsets: Ints
    lat: Floats
    lon: Floats
    accuracy_m: Floats
    weight: Floats
    """How much a fix says about the exact spot. One user's fixes add up to 1."""
    vote: Floats
    """How much of an independent witness it is. One user's, day's or position's add up to 1,
    or to less if they are vague."""

    @property
    def owner(self) -> Ints:
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))


def usable_fixes(checkins: CheckIns) -> Fixes:
    """Leave out mast snaps and fixes around (0, 0), thin the rest evenly, and weigh them."""
    at_null_island = np.maximum(np.abs(checkins.lat), np.abs(checkins.lon)) < _NULL_ISLAND_DEGREES
    usable = np.flatnonzero(~at_null_island & ~(checkins.accuracy_m >= _MAST_ACCURACY_M))
    starts = np.searchsorted(usable, checkins.offsets)
    counts = np.diff(starts)
    kept = np.minimum(counts, MOST_FIXES)
    offsets, owner = np.append(0, np.cumsum(kept)), np.repeat(np.arange(len(kept)), kept)
    turn = np.arange(offsets[-1]) - offsets[owner]
    rows = usable[starts[owner] + turn * counts[owner] // kept[owner]]

    lat, lon, stated_m = checkins.lat[rows], checkins.lon[rows], checkins.accuracy_m[rows]
    position = np.round(lat * 1e7).astype(np.int64) << 32 | np.round(lon % 360 * 1e7).astype(int)
    day = np.where(np.isnan(time_s := checkins.time_s[rows]), -1 - turn, time_s // _DAY_S)
    weight, vote = _weigh(offsets, checkins.user[rows], day.astype(np.int64), position)
    accuracy_m = np.where(stated_m > 0, stated_m, _USUAL_ACCURACY_M)
    vote *= np.minimum(GOOD_ACCURACY_M / accuracy_m, 1) ** 2
    return Fixes(offsets, lat, lon, accuracy_m, weight, vote)


@kernel
def _weigh(offsets: Ints, user: Ints, day: Ints, position: Ints) -> tuple[Floats, Floats]:
    """Share one vote among the fixes that are not independent of each other.

    Those are one user's, where fixes without a user count as one more user; one day's, if no fix
    names a user; and those with the very same coordinates, which come from a mast or a router
    and not from satellites. The cost is a hash table look-up per fix and kind.
    """
    weight, vote = np.empty(len(user)), np.empty(len(user))
    table = np.empty((4 * MOST_FIXES + 1, 2), np.int64)
    by_source, by_position = np.empty(MOST_FIXES, np.int64), np.empty(MOST_FIXES, np.int64)
    for venue in range(len(offsets) - 1):
        start, end = offsets[venue], offsets[venue + 1]
        has_users = user[start:end].any()
        _count_equals(user[start:end] if has_users else day[start:end], table, by_source)
        _count_equals(position[start:end], table, by_position)
        for n in range(end - start):
            vote[start + n] = 1 / max(by_source[n], by_position[n])
            weight[start + n] = 1 / max(by_source[n] if has_users else 1, np.sqrt(by_position[n]))
    return weight, vote


@step
def _count_equals(keys: Ints, table: Ints, counts: Ints) -> None:
    size = 4 * len(keys) + 1
    for slot in range(size):
        table[slot, 1] = 0
    for n in range(len(keys)):
        slot = keys[n] % 1_000_003 * 7919 % size
        while table[slot, 1] and table[slot, 0] != keys[n]:
            slot = (slot + 1) % size
        table[slot, 0], counts[n] = keys[n], slot
        table[slot, 1] += 1
    for n in range(len(keys)):
        counts[n] = table[counts[n], 1]
