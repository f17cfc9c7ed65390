"""What a workspace knows of its venues is read here, for the model that ranks against it."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import shapely
from scipy.spatial import KDTree

from workbench import geo
from workbench.arrays import Shapes
from workbench.storage import venue_pins, venues
from workbench.storage.basemap import BaseMap
from workbench.storage.store import Store

_MOST_ROWS_TO_LEARN_WHOLE = 500_000  # check-ins and venues together
_REACH_M = 3000
_NEAREST_VENUES = 16


def venues_to_learn(store: Store, pings: pd.DataFrame) -> pd.Index | None:
    """Return the ids of the venues around some pings, or None if the workspace is small.

    So a few pings do not cost a model of the whole world. A ping that is far from everything still
    gets its nearest venues. Those that only a label locates have no check-ins, and are all kept.
    """
    known = venues.whereabouts(store)
    if len(known) + known.checkins.sum() <= _MOST_ROWS_TO_LEARN_WHOLE:
        return None
    located, cells = known.dropna(), pings[["lat", "lon"]].dropna().round(2).drop_duplicates()
    if located.empty:
        return None
    venue_xyz, cell_xyz = (geo.on_globe(table.lat, table.lon) for table in (located, cells))
    is_near = np.isfinite(KDTree(cell_xyz).query(venue_xyz, distance_upper_bound=_REACH_M)[0])
    is_near[KDTree(venue_xyz).query(cell_xyz, min(_NEAREST_VENUES, len(located)))[1]] = True
    return known.index.difference(located.index[~is_near])


def read_catalogue(
    store: Store, labels: pd.DataFrame, venue_ids: Iterable[str] | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the named venues, or all, and their check-ins, as `CatalogueModel` takes them.

    `labels` is the table of `Workspace.labels`. A venue's pin is its live pin. A closed venue has
    no pin or shape here, so that only its own check-ins can propose it.
    """
    snapshot = venues.snapshot(store, venue_ids)
    index = snapshot.venues.index
    live = venue_pins.live_pins(store, None if venue_ids is None else index).reindex(index)
    catalogue = snapshot.venues[["name", "category", "checkins"]].join(
        live.loc[~live.closed, ["lat", "lon"]]
    )
    shapes = pd.Series(labels.geometry.to_numpy(object), labels.venue_id)
    shapes = shapes[labels.role.eq("venue").to_numpy()].reindex(index)
    catalogue["label"] = np.where(shapes.notna() & ~live.closed, shapes, None)
    catalogue["building"] = buildings_at(store, catalogue)
    return catalogue, checkins_of(snapshot)


def checkins_of(snapshot: venues.Snapshot) -> pd.DataFrame:
    """Read the check-ins of a snapshot's venues, each with its `venue_id`."""
    checkins = snapshot.checkins()
    return checkins.table().assign(venue_id=snapshot.venues.index[checkins.owner])


def buildings_at(store: Store, pins: pd.DataFrame) -> Shapes:
    """Return the smallest imported building that each `lat` and `lon` lies in, or None."""
    found = np.full(len(pins), None)
    rows = np.flatnonzero(pins.lat.notna())
    if len(rows):
        lat, lon = pins[["lat", "lon"]].to_numpy()[rows].T
        buildings = BaseMap.of(store).buildings_in(geo.boxes_around(lat, lon, 0.1)).geometry
        largest_first = buildings.to_numpy()[np.argsort(-shapely.area(buildings.to_numpy()))]
        pin, building = shapely.STRtree(largest_first).query(shapely.points(lon, lat), "intersects")
        smallest = pd.Series(building).groupby(pin).max()
        found[rows[smallest.index]] = largest_first[smallest]
    return found
