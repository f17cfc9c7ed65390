"""A venue's pin and shape say where its check-ins will fall, before it has any.

The guess is a mixture of four parts: the venue's shape, and three spots of growing width at its
pin. How much each part counts is learned from the venues that do have check-ins, so the guess is
as wide as this catalogue's pins are wrong.
"""

import numpy as np
import pandas as pd
import shapely

from workbench import geo
from workbench.arrays import Floats, Ints, Shapes
from workbench.places.model import mixtures, scatter
from workbench.places.model.fixes import Fixes
from workbench.places.model.mixtures import CENTRE, SHARE, SPREAD
from workbench.places.model.position import PositionFactor
from workbench.places.model.projection import Projection

_PIN_WIDTHS = (1, 2, 5)  # in a typical venue's spreads
_SHAPE = len(_PIN_WIDTHS)  # the number of the last part
_FIRST_WEIGHTS = {
    "pin": (0.45, 0.4, 0.15, 0),
    "building": (0.25, 0.3, 0.1, 0.35),
    "label": (0.1, 0.15, 0.05, 0.7),
}
"""These weigh the parts until check-ins say otherwise, by the best that is known of the venue."""
_PRIOR_VENUES = 5
_CHECKINS_PER_VENUE = 10
_EM_ROUNDS = 20
_LATTICE = 6


def prior_spots(
    venues: pd.DataFrame,
    projection: Projection,
    position: PositionFactor,
    fixes: Fixes,
    venue: Ints,
) -> tuple[Floats, Ints]:
    """Return the spots of every venue that has a pin or a label, and each spot's venue.

    `venues` has `lat`, `lon`, `label` and `building`. The check-ins that the parts are weighed by
    are `fixes`, in `Fixes.order_by(venue)`, and `position` is the factor that was fitted on them.
    """
    label, building = (venues[name].to_numpy(object) for name in ("label", "building"))
    has_label = shapely.is_geometry(label)
    # A label was drawn by a person, so its middle takes the place of the pin.
    lat, lon = np.where(has_label, geo.centres(label), [venues.lat, venues.lon])
    pinned = np.flatnonzero(~np.isnan(lat))
    pins = np.column_stack([np.ones(len(pinned)), projection.to_metres(lat[pinned], lon[pinned])])
    parts = [
        (np.hstack([pins, np.tile(width * position.spread_m, (len(pins), 1))]), pinned)
        for width in _PIN_WIDTHS
    ]
    parts.append(_shape_spots(np.where(has_label, label, building), projection, position.spread_m))
    has_shape = np.isin(np.arange(len(venues)), parts[_SHAPE][1])
    evidence = np.select([~has_shape, has_label], ["pin", "label"], "building")

    is_sampled = np.arange(len(venue)) - np.searchsorted(venue, venue) < _CHECKINS_PER_VENUE
    rows = np.flatnonzero(is_sampled & ~np.isnan(lat[venue]))
    densities = np.column_stack(
        [_density(*part, len(venues), position, fixes[rows], venue[rows]) for part in parts]
    )
    weights = np.zeros((len(venues), len(parts)))
    for kind, first_weights in _FIRST_WEIGHTS.items():
        of_kind = evidence[venue[rows]] == kind
        weights[evidence == kind] = _fit_weights(densities[of_kind], np.array(first_weights))
    for part, (spots, spot_venue) in enumerate(parts):
        spots[:, SHARE] *= weights[spot_venue, part]
    return np.vstack([part[0] for part in parts]), np.concatenate([part[1] for part in parts])


def _shape_spots(shapes: Shapes, projection: Projection, spread_m: Floats) -> tuple[Floats, Ints]:
    """Cover each shape with a spot or, if it is much wider than fixes scatter, one per quarter."""
    steps = (np.indices((_LATTICE, _LATTICE)).reshape(2, -1) + 0.5) / _LATTICE
    west, south, east, north = shapely.bounds(shapes).T[..., None]
    lon, lat = west + (east - west) * steps[0], south + (north - south) * steps[1]
    venue, point = np.nonzero(shapely.contains_xy(shapes[:, None], lon, lat))
    points = pd.DataFrame(projection.to_metres(lat[venue, point], lon[venue, point]))
    is_wide = (points.groupby(venue).transform("std") > spread_m).any(axis=1)
    quarter = np.where(is_wide, [1, 2] @ (steps[:, point] > 0.5), 0)
    by_spot = points.groupby([venue, quarter])
    counts = by_spot.size()
    spot_venue = counts.index.get_level_values(0).to_numpy(np.int64)
    spots = np.empty((len(counts), 5))
    spots[:, SHARE] = counts / np.bincount(venue)[spot_venue]
    spots[:, CENTRE:SPREAD] = by_spot.mean()
    spots[:, SPREAD:] = np.sqrt(by_spot.var(ddof=0).to_numpy() + spread_m**2)
    return spots, spot_venue


def _density(
    spots: Floats,
    spot_venue: Ints,
    venue_count: int,
    position: PositionFactor,
    fixes: Fixes,
    venue: Ints,
) -> Floats:
    """Return each fix's density under those of the spots that belong to its venue."""
    return mixtures.densities(
        fixes.xy,
        position.accuracy_bins.index_of(fixes.accuracy_m),
        np.arange(len(fixes)),
        venue,
        spots,
        np.searchsorted(spot_venue, np.arange(venue_count + 1)),
        scatter.tabulate(position.scatter_weights),
    )


def _fit_weights(densities: Floats, first_weights: Floats) -> Floats:
    """Fit a mixture's weights by expectation-maximisation, shrunk towards `first_weights`."""
    weights = first_weights
    for _ in range(_EM_ROUNDS):
        members = densities * weights / (densities @ weights)[:, None]
        weights = members.sum(axis=0) + _PRIOR_VENUES * _CHECKINS_PER_VENUE * first_weights
        weights /= weights.sum()
    return weights
