"""Handing a batch to the location model: its venues' evidence, and the map around them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from workbench import geo
from workbench.arrays import Floats
from workbench.pins.batch import Batch
from workbench.pins.location import ADDRESS_REACH_M, Evidence, Surroundings


def gather_evidence(batch: Batch) -> Evidence:
    """All that speaks for the venues' places. It holds no label, decision or live pin."""
    venues, checkins = batch.venues, batch.checkins
    if "accuracy" not in batch.settings.features:
        checkins = replace(checkins, accuracy_m=np.full(len(checkins.lat), np.nan))
    provided = batch.provider_pins.read(venues.index)
    addresses = None
    if batch.basemap.address_files and venues.address.notna().any():
        median_lat, median_lon = checkins.median
        lat = np.concatenate([venues.lat, provided.lat, median_lat])
        lon = np.concatenate([venues.lon, provided.lon, median_lon])
        boxes = geo.boxes_around(lat, lon, ADDRESS_REACH_M)[~np.isnan(lat)]
        addresses = batch.basemap.addresses_in(boxes) if len(boxes) else None
    venues = venues.assign(venues_at_pin=batch.catalogue.venues_at(venues))
    return Evidence(venues, checkins, provided, addresses)


def surroundings_of(batch: Batch, boxes: Floats) -> Surroundings:
    """Read the streets, buildings, entrances and neighbouring pins that meet some boxes."""
    if "map" not in batch.settings.features or not len(boxes):
        return Surroundings()
    basemap, entrances = batch.basemap, None
    if basemap.address_files:
        addresses: pd.DataFrame = basemap.addresses_in(boxes)
        entrances = addresses[addresses.is_entrance]
    return Surroundings(
        basemap.streets_in(boxes),
        basemap.buildings_in(boxes),
        entrances,
        batch.catalogue.pins_in(boxes),
    )
