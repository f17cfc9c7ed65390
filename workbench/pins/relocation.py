"""Noticing a venue that has moved house, and finding the check-ins of its new site."""

from dataclasses import dataclass, fields, replace

import numpy as np

from workbench.arrays import Bools, Floats
from workbench.checkins import CheckIns
from workbench.pins.batch import Batch
from workbench.pins.few_people import MIN_USERS

_LEAST_CHECKINS = 8
_RECENT_SHARE = 0.15
_LEAST_MOVE_M = 80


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
    sites, share = _find_sites(checkins), checkins.mean
    early, late = sites.is_early, sites.is_late
    has_left = (share(sites.at_old, early) >= 0.5) & (share(sites.at_old, late) <= 0.15)
    has_arrived = (share(sites.at_new, late) >= 0.6) & (share(sites.at_new, early) <= 0.1)
    has_enough = checkins.total(~np.isnan(checkins.time_s)) >= 2 * _LEAST_CHECKINS
    is_a_crowd = ~(checkins.users(late & sites.at_new) < MIN_USERS) & has_enough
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


def _find_sites(checkins: CheckIns) -> _Sites:
    is_timed = ~np.isnan(checkins.time_s)
    timed = checkins.total(is_timed)[checkins.owner]
    recent_count = np.maximum(_LEAST_CHECKINS, _RECENT_SHARE * timed)
    position = np.arange(len(is_timed)) - checkins.offsets[checkins.owner]
    is_early = is_timed & (position < 2 * recent_count) & (position < timed - recent_count)
    is_late = is_timed & (position >= timed - recent_count)

    def median_xy(rows: Bools) -> Floats:
        return np.column_stack(
            [checkins.median_of(np.where(rows, axis, np.nan)) for axis in checkins.xy.T]
        )

    old_site, new_site = median_xy(is_early), median_xy(is_late)
    apart_m = np.linalg.norm(new_site - old_site, axis=1)
    at_old, at_new = (
        checkins.distance_m(site) < apart_m[checkins.owner] / 3 for site in (old_site, new_site)
    )
    return _Sites(is_early, is_late, at_old, at_new, apart_m)
