"""Labels that lie away from all other evidence, and so deserve a second look."""

import numpy as np
import pandas as pd

from workbench import geo
from workbench.labeling import revisions
from workbench.storage import venues
from workbench.storage.provider_pins import ProviderPins
from workbench.storage.store import Store

_SUPPORTING_SHARE = 0.1
"""Check-ins support a label if this share of them is near it. A few strays lie near anything."""


def contradicted_labels(store: Store, radius_m: float) -> pd.DataFrame:
    """The labels that are over `radius_m` from every kind of evidence, the farthest first.

    The columns are `venue_id`, `name`, `labelled_by`, and the metres from the venue shape to the
    check-ins (`checkins_m`), the imported pin (`imported_pin_m`) and the nearest provider's pin
    (`provider_pin_m`). Labels that a reviewer approved, or that have no evidence, are left out.
    """
    labels = revisions.current_labels(store)
    labels = labels.drop(revisions.venues_in_state(store, "approved"), errors="ignore")
    shapes = pd.Series(labels.venue.to_numpy(), labels.index)
    known = venues.snapshot(store, labels.index).venues
    provided = ProviderPins.of(store).read(labels.index).set_index("venue_id")
    distances = pd.DataFrame(
        {
            "imported_pin_m": _metres_to_shapes(shapes, known),
            "provider_pin_m": _metres_to_shapes(shapes, provided).groupby(level=0).min(),
        },
        index=labels.index,
    )
    # Check-ins are the slow part, so they are read only where no pin supports the label.
    distances = distances[~(distances <= radius_m).any(axis="columns")]
    snapshot = venues.snapshot(store, distances.index)
    checkins = snapshot.checkins()
    points = pd.DataFrame(
        {"lat": checkins.lat, "lon": checkins.lon}, snapshot.venues.index[checkins.owner]
    )
    to_checkins = _metres_to_shapes(shapes, points).groupby(level=0).quantile(_SUPPORTING_SHARE)
    distances.insert(0, "checkins_m", to_checkins)

    nearest_m = distances.min(axis="columns").sort_values(ascending=False)
    table = pd.DataFrame({"name": known["name"], "labelled_by": labels.author}).join(distances)
    return table.loc[nearest_m.index[nearest_m > radius_m]].reset_index(names="venue_id")


def _metres_to_shapes(shapes: pd.Series, points: pd.DataFrame) -> pd.Series:
    """The distance from each point to the shape of the venue that the point is indexed by."""
    lat, lon = (points[axis].to_numpy(float)[:, np.newaxis] for axis in ("lat", "lon"))
    metres = geo.distance_to_shapes_m(shapes[points.index].to_numpy(), lat, lon)
    return pd.Series(metres[:, 0], points.index)
