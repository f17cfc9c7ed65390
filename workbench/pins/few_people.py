"""The rule that keeps a pin off somebody's home.

Where a workspace's check-ins have user ids, a position that rests on fewer than three users ships
only near a position that is public already.
"""

import numpy as np
import pandas as pd

from workbench import geo
from workbench.arrays import Bools, Floats
from workbench.checkins import CheckIns
from workbench.pins.batch import Batch

MIN_USERS = 3
FEW_USERS = f"fewer than {MIN_USERS} users"
"""The `reason` of a pin that this rule withholds."""

_USERS_WITHIN_M = 50
_NEAR_PUBLIC_PIN_M = 100


def is_withheld(batch: Batch, pins: pd.DataFrame, min_users: int = MIN_USERS) -> Bools:
    """Whether each pin rests on too few people, and is not near the venue's imported pin.

    A pin rests on the users who checked in near it, so that one regular's home cannot outvote the
    rest. A pin with nobody near it is an average, and rests on all the venue's users.
    """
    checkins, venues = batch.checkins, batch.venues
    if not batch.has_user_ids:
        return np.zeros(len(batch), bool)
    to_pin_m = checkins.distance_m(geo.to_metres(pins.lat, pins.lon, *checkins.median))
    nearby = count_people(checkins, to_pin_m <= _USERS_WITHIN_M)
    people = np.where(nearby > 0, nearby, count_people(checkins, np.ones(len(to_pin_m), bool)))
    is_public = geo.distance_m(venues.lat, venues.lon, pins.lat, pins.lon) <= _NEAR_PUBLIC_PIN_M
    withheld: Bools = pins.lat.notna().to_numpy() & (people < min_users) & ~is_public
    return withheld


def count_people(checkins: CheckIns, rows: Bools) -> Floats:
    """Each venue's distinct users among some check-ins. Those without a user count as one."""
    has_unnamed = checkins.total(rows & (checkins.user == 0)) > 0
    people: Floats = np.nan_to_num(checkins.users(rows)) + has_unnamed
    return people
