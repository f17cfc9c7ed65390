"""Noticing a venue that has moved house, and finding the check-ins of its new site."""

from dataclasses import dataclass, fields, replace

import numpy as np

from workbench import geo
from workbench.arrays import Bools, Floats, Ints
from workbench.checkins import CheckIns
from workbench.pins.batch import Batch
from workbench.pins.few_people import MIN_USERS
from workbench.quantiles import quantiles_between

_LEAST_CHECKINS = 8
_RECENT_SHARE = 0.15
_LEAST_MOVE_M = 80

_Rows = tuple[Ints, Ints]
"""Where a run of each venue's check-ins starts, and where it ends."""


@dataclass(frozen=True)
class _Sites:
    """Where each venue's earliest and latest check-ins gather. The first four are per check-in."""

    is_early: Bools
    is_late: Bools
    at_old: Bools
    at_new: Bools
    apart_m: Floats


def possibly_relocated(checkins: CheckIns) -> Bools:
    """Whether the latest check-ins, by several users, gather where the earliest seldom were."""
    early, late = (
        [_median_of(axis, *rows) for axis in (checkins.lat, checkins.lon)]
        for rows in _early_and_late_rows(checkins)
    )
    # These medians are of degrees, which spares projecting the check-ins of nearly every venue.
    rows = np.flatnonzero(geo.distance_m(*early, *late) > 0.8 * _LEAST_MOVE_M)
    flagged = np.zeros(len(checkins), bool)
    flagged[rows] = _has_relocated(checkins.take(rows))
    return flagged


def _has_relocated(checkins: CheckIns) -> Bools:
    sites, share = _find_sites(checkins), checkins.mean
    early, late = sites.is_early, sites.is_late
    has_left = (share(sites.at_old, early) >= 0.5) & (share(sites.at_old, late) <= 0.15)
    has_arrived = (share(sites.at_new, late) >= 0.6) & (share(sites.at_new, early) <= 0.1)
    is_a_crowd = ~(checkins.users(late & sites.at_new) < MIN_USERS)
    flagged: Bools = (sites.apart_m > _LEAST_MOVE_M) & has_left & has_arrived & is_a_crowd
    return flagged


def since_relocation(batch: Batch) -> Batch:
    """Venues that have relocated, each with just the check-ins that were made after its move.

    The move is at the moment that leaves the most check-ins at the old site before it, and the
    most at the new site after it.
    """
    checkins = batch.checkins
    sites, is_recent = _find_sites(checkins), ~np.isnan(checkins.time_s)
    lead_of_old_site = (sites.at_old.astype(int) - sites.at_new) * is_recent
    for start, end in zip(checkins.offsets[:-1], checkins.offsets[1:], strict=True):
        is_recent[start : start + 1 + np.cumsum(lead_of_old_site[start:end]).argmax()] = False
    is_recent &= ~sites.at_old
    offsets = np.append(0, np.cumsum(checkins.total(is_recent))).astype(np.int64)
    columns = {f.name: getattr(checkins, f.name)[is_recent] for f in fields(checkins)[1:]}
    return batch.with_checkins(replace(checkins, offsets=offsets, **columns))


def _early_and_late_rows(checkins: CheckIns) -> tuple[_Rows, _Rows]:
    """Both are empty for a venue with too few check-ins that have a time. Those come first."""
    timed = checkins.total(~np.isnan(checkins.time_s))
    recent = np.maximum(_LEAST_CHECKINS, _RECENT_SHARE * timed)
    positions = 0 * timed, np.minimum(2 * recent, timed - recent), timed - recent, timed
    rows = checkins.offsets[:-1] + np.ceil(positions).astype(int) * (timed >= 2 * _LEAST_CHECKINS)
    return (rows[0], rows[1]), (rows[2], rows[3])


def _median_of(values: Floats, starts: Ints, ends: Ints) -> Floats:
    return quantiles_between(np.ascontiguousarray(values), starts, ends, np.array([0.5]))[:, 0]


def _find_sites(checkins: CheckIns) -> _Sites:
    windows, row = _early_and_late_rows(checkins), np.arange(len(checkins.lat))
    is_early, is_late = (
        (row >= starts[checkins.owner]) & (row < ends[checkins.owner]) for starts, ends in windows
    )
    old_site, new_site = (
        np.column_stack([_median_of(axis, *rows) for axis in checkins.xy.T]) for rows in windows
    )
    apart_m = np.linalg.norm(new_site - old_site, axis=1)
    at_old, at_new = (
        checkins.distance_m(site) < apart_m[checkins.owner] / 3 for site in (old_site, new_site)
    )
    return _Sites(is_early, is_late, at_old, at_new, apart_m)
