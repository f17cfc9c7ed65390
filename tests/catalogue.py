"""The town as a team's catalogue: it has pins, and most of its venues have no label.

Each building holds a labelled venue `vNN` and an unlabelled one `uNN`. Of every four buildings, one
has right pins, two have pins in the next block, and one has pins 400 m off.
"""

import numpy as np
import pandas as pd
import shapely

from tests import town
from workbench.pins.holding import HoldRule
from workbench.review.moves import Moves
from workbench.review.shipping import Shipping
from workbench.runs.applying import apply_model
from workbench.runs.model_in_use import ModelInUse
from workbench.storage.venue_pins import pin_distance_m
from workbench.workers import no_progress

LABELLED = town.IDS
UNLABELLED = [f"u{venue_id[1:]}" for venue_id in town.IDS]
_OFF_BY_M = [0, 100, 100, 400]


def centre(venue_id, east_m=0):
    return np.add(town.corner_of(venue_id), [15 + east_m, 15])


def pin_at(venue_id, x, y):
    """A row of a venue file."""
    lon, lat = town.at(x, y)
    return pd.DataFrame({"venue_id": [venue_id], "lat": round(lat, 7), "lon": round(lon, 7)})


def venues():
    pins = pd.concat(
        pin_at(venue_id, *centre(venue_id) - [0, _OFF_BY_M[int(venue_id[1:]) % 4]])
        for venue_id in LABELLED + UNLABELLED
    )
    return pins.assign(name="Place " + pins.venue_id, category="cafe")


def visits(venue_id, xy, count=30, day=0, users=None):
    """Check-ins around a spot, an hour apart, by too few people to vouch for a long move."""
    rng = np.random.default_rng([int(venue_id.encode().hex(), 16), day])
    points = shapely.points(np.add(xy, rng.normal(0, 4, (count, 2))))
    lon, lat = shapely.get_coordinates(town.degrees(points)).round(7).T
    start = pd.Timestamp("2025-03-01", tz="UTC") + pd.Timedelta(days=day)
    return pd.DataFrame(
        {
            "venue_id": venue_id,
            "lat": lat,
            "lon": lon,
            "time": pd.date_range(start, periods=count, freq="h"),
            "user_id": users or [f"visitor-{venue_id}-{day}-{n}" for n in np.arange(count) % 15],
        }
    )


def build(workspace):
    ids = LABELLED + UNLABELLED
    town.add(workspace, "checkins", pd.concat(visits(v, centre(v)) for v in ids))
    town.add(workspace, "venues", venues())
    town.add(workspace, "streets", town.streets())
    town.add(workspace, "labels", town.labels())
    (workspace.path / "settings.toml").write_text("trees = 5\nfolds = 2\neps_m = [10]")
    workspace.train()


def pins(workspace, **options):
    return workspace.apply(**options).set_index("venue_id")


def moves_of(workspace):
    """What the Review page lists."""
    model = ModelInUse.of(workspace.store, workspace.settings.for_training())
    folder = apply_model(workspace.store, model, "shipped", None, no_progress)
    return Moves(
        workspace.store,
        model,
        Shipping(workspace.store, model, folder, HoldRule.of(workspace.settings)),
    )


def distance_m(pin, xy):
    """From one venue's row to a spot in the town."""
    return pin_distance_m(pin.to_frame().T, pin_at("", *xy)).iloc[0]
