"""The rule that keeps a pin off somebody's home.

Where a workspace's check-ins have user ids, a position that rests on fewer than three users ships
only near a position that is public already.
"""

import numpy as np
import pandas as pd

from workbench import geo
from workbench.arrays import Bools, Floats
from workbench.checkins import CheckIns
from workbench.pins.batch import Batch, derive_rows
from workbench.pins.evidence import gather_evidence
from workbench.pins.location.witnesses import public_positions

MIN_USERS = 3
FEW_USERS = f"fewer than {MIN_USERS} users"
"""The `reason` of a pin that this rule withholds."""

_USERS_WITHIN_M = 50
_NEAR_PUBLIC_PIN_M = 100


def rests_on_few_people(
    checkins: CheckIns, pins: pd.DataFrame, min_users: int = MIN_USERS
) -> Bools:
    """Whether each venue's pin rests on some people, but on fewer than `min_users`.

    A pin rests on the users who checked in near it, so that one regular's home cannot outvote the
    rest. A pin with nobody near it is an average, and rests on all the venue's users.
    """
    to_pin_m = checkins.distance_m(geo.to_metres(pins.lat, pins.lon, *checkins.median))
    nearby = count_people(checkins, to_pin_m <= _USERS_WITHIN_M)
    people = np.where(nearby > 0, nearby, count_people(checkins, np.ones(len(to_pin_m), bool)))
    is_few: Bools = pins.lat.notna().to_numpy() & (people > 0) & (people < min_users)
    return is_few


def is_withheld(batch: Batch, pins: pd.DataFrame) -> Bools:
    """Whether each pin rests on too few people, and is near no public position of its venue."""
    venues = batch.venues
    if not batch.has_user_ids:
        return np.zeros(len(batch), bool)
    from_imported_m = geo.distance_m(venues.lat, venues.lon, pins.lat, pins.lon)
    withheld: Bools = ~(from_imported_m <= _NEAR_PUBLIC_PIN_M)
    rows = np.flatnonzero(withheld)
    withheld[rows] = rests_on_few_people(batch.checkins.take(rows), pins.iloc[rows])
    has_other_positions = batch.provider_pins.files or batch.basemap.address_files
    if has_other_positions and (rows := np.flatnonzero(withheld)).size:
        public = derive_rows(batch, _public_positions, rows)
        lat, lon = (pins[axis].to_numpy()[rows, None] for axis in ("lat", "lon"))
        apart_m = geo.distance_m(public[..., 0], public[..., 1], lat, lon)
        withheld[rows] = ~(apart_m <= _NEAR_PUBLIC_PIN_M).any(axis=1)
    return withheld


def _public_positions(batch: Batch) -> Floats:
    return public_positions(gather_evidence(batch))


def count_people(checkins: CheckIns, rows: Bools) -> Floats:
    """Each venue's distinct users among some check-ins. Those without a user count as one."""
    has_unnamed = checkins.total(rows & (checkins.user == 0)) > 0
    people: Floats = np.nan_to_num(checkins.users(rows)) + has_unnamed
    return people
