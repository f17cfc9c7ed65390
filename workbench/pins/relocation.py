"""Noticing a venue that has moved house."""

import numpy as np

from workbench.arrays import Bools, Floats
from workbench.data.checkins import CheckIns
from workbench.pins.gate import MIN_USERS

_LEAST_CHECKINS = 8
_RECENT_SHARE = 0.15
_LEAST_MOVE_M = 80


def possibly_relocated(checkins: CheckIns) -> Bools:
    """Whether the latest check-ins, by several users, gather where the earliest seldom were."""
    is_timed = ~np.isnan(checkins.time_s)
    timed = checkins.total(is_timed)
    count = np.maximum(_LEAST_CHECKINS, _RECENT_SHARE * timed)[checkins.owner]
    position = np.arange(len(is_timed)) - checkins.offsets[checkins.owner]
    early = is_timed & (position < 2 * count) & (position < timed[checkins.owner] - count)
    late = is_timed & (position >= timed[checkins.owner] - count)

    def middle(rows: Bools) -> Floats:
        return np.column_stack(
            [checkins.median_of(np.where(rows, axis, np.nan)) for axis in checkins.xy.T]
        )

    was, now = middle(early), middle(late)
    apart_m = np.linalg.norm(now - was, axis=1)
    at_old, at_new = (
        checkins.distance_m(spot) < apart_m[checkins.owner] / 3 for spot in (was, now)
    )
    has_left = (checkins.mean(at_old, early) >= 0.5) & (checkins.mean(at_old, late) <= 0.15)
    has_arrived = (checkins.mean(at_new, late) >= 0.6) & (checkins.mean(at_new, early) <= 0.1)
    is_a_crowd = ~(checkins.users(late & at_new) < MIN_USERS) & (timed >= 2 * _LEAST_CHECKINS)
    flagged: Bools = (apart_m > _LEAST_MOVE_M) & has_left & has_arrived & is_a_crowd
    return flagged
