"""The single points that speak for a venue's place, and whether each is independent."""

from dataclasses import dataclass

import numpy as np

from workbench import geo
from workbench.arrays import Bools, Floats
from workbench.checkins import CheckIns
from workbench.pins.location.addresses import match_addresses
from workbench.pins.location.inputs import Evidence

BEFORE, ADDRESS, IMPORTED, FIRST_PROVIDER = range(4)
"""The columns of `Witnesses`. The before pin is there to be judged, and is never trusted."""

_COPY_M = 1.0
_PARKED_VENUES = 10


@dataclass(frozen=True)
class Witnesses:
    """A row per venue, and a column per point."""

    position: Floats
    """Latitude and longitude, NaN where the venue has no such point."""
    trust: Floats
    """1 for an independent witness, and 0 for a missing point or a copy of other evidence."""
    providers: list[str]
    address_is_exact: Bools
    street: np.ndarray
    """The key of the street in the venue's address, or an empty text."""


def gather_witnesses(evidence: Evidence, checkins: CheckIns) -> Witnesses:
    providers, provided = _provider_pins(evidence)
    imported = evidence.numbers("lat", "lon")
    averages = [checkins.median, checkins.centroid(), checkins.filtered_centroid()]
    median, centroid, filtered = (np.column_stack(average) for average in averages)
    before = np.where(np.isnan(imported), filtered, imported)
    if "before_lat" in evidence.venues:
        before = evidence.numbers("before_lat", "before_lon")

    pins = np.concatenate([imported[:, None], provided], axis=1)
    near = np.concatenate([pins, median[:, None]], axis=1)
    address = match_addresses(evidence.column("address"), near, evidence.addresses)

    trust = _independent(pins, np.stack([median, centroid, filtered], axis=1)).astype(float)
    # A geocoder that fails parks its venues on the middle of a town or a postcode.
    trust[evidence.numbers("venues_at_pin")[:, 0] >= _PARKED_VENUES, 0] *= 0.5
    address_trust = np.where(address.is_exact, 1.0, 0.5) * ~np.isnan(address.position[:, 0])
    return Witnesses(
        np.concatenate([before[:, None], address.position[:, None], pins], axis=1),
        np.column_stack([np.zeros(len(trust)), address_trust, trust]),
        providers,
        address.is_exact,
        address.street,
    )


def public_positions(evidence: Evidence) -> Floats:
    """By venue, the latitude and longitude of its address, its imported pin and providers' pins."""
    assert evidence.checkins is not None
    return gather_witnesses(evidence, evidence.checkins).position[:, ADDRESS:]


def _provider_pins(evidence: Evidence) -> tuple[list[str], Floats]:
    table, ids = evidence.provider_pins, evidence.venues.index
    if table is None:
        return [], np.empty((len(ids), 0, 2))
    table = table[ids.get_indexer(table.venue_id) >= 0]
    names, column = np.unique(table.provider.to_numpy(str), return_inverse=True)
    pins = np.full((len(ids), len(names), 2), np.nan)
    pins[ids.get_indexer(table.venue_id), column] = table[["lat", "lon"]].to_numpy(float)
    return names.tolist(), pins


def _independent(pins: Floats, averages: Floats) -> Bools:
    """Whether each pin is there, and is neither an average of check-ins nor an earlier pin."""
    independent: Bools = (np.abs(pins).max(axis=2) > 0.01) & ~np.isnan(pins).any(axis=2)
    points = np.concatenate([averages, pins], axis=1)
    globe = geo.on_globe(points[..., 0], points[..., 1])
    for column in range(pins.shape[1]):
        earlier = averages.shape[1] + column
        apart_m = np.linalg.norm(globe[:, :earlier] - globe[:, earlier, None], axis=2)
        independent[:, column] &= ~(apart_m < _COPY_M).any(axis=1)
    return independent
