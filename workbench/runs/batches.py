"""Loading venues, with all that is known of them, as the batches that pin methods work on."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import pandas as pd

from workbench.data import duck, imports
from workbench.data.basemap import BaseMap
from workbench.data.checkins import Source
from workbench.data.store import Store
from workbench.data.venue_pins import with_before_pins
from workbench.data.venues import snapshot
from workbench.errors import WorkbenchError
from workbench.pins.batch import Batch, Truth
from workbench.settings import Recipe
from workbench.truth.revisions import current_labels


@dataclass(frozen=True)
class BatchLoader:
    """Where the data for a batch lies. It holds only paths, so it can be sent to a worker."""

    checkins: Source
    basemap: BaseMap
    recipe: Recipe
    has_user_ids: bool

    @classmethod
    def of(cls, store: Store, recipe: Recipe) -> Self:
        """Make it before reading the venues, so that no stored check-in lacks its venue."""
        files = imports.stored_files(store, "checkins")
        checkins = Source(files, recipe.since, recipe.until)
        return cls(checkins, BaseMap.of(store), recipe, _has_user_ids(files))

    def only_from(self, folders: set[Path]) -> Self:
        """The same, with just the check-ins and map layers in these imports' folders."""

        def kept(files: list[Path]) -> list[Path]:
            return [file for file in files if file.parent in folders]

        basemap = BaseMap(kept(self.basemap.street_files), kept(self.basemap.building_files))
        checkins = replace(self.checkins, files=kept(self.checkins.files))
        return replace(self, checkins=checkins, basemap=basemap)

    def load(self, venues: pd.DataFrame) -> Batch:
        """Read the venues' check-ins. Before pins that the table has are kept, and others added."""
        checkins = self.checkins.read(venues)
        table = with_before_pins(venues, *checkins.filtered_centroid())
        table.update(venues.filter(["before_lat", "before_lon"]))
        return Batch(table, checkins, self.basemap, self.recipe, self.has_user_ids)


def load_truth(store: Store, recipe: Recipe) -> Truth:
    """The labelled venues with their check-ins and before pins, but without the census."""
    labels, loader = current_labels(store), BatchLoader.of(store, recipe)
    if labels.empty:
        raise WorkbenchError("No venue is labelled yet. Draw some in the app, or import labels.")
    return Truth(loader.load(snapshot(store, labels.index).venues), labels)


def _has_user_ids(files: list[Path]) -> bool:
    if not files:
        return False
    with duck.cursor() as cursor:
        query = f"SELECT 1 FROM {duck.parquet(files)} WHERE user_id IS NOT NULL LIMIT 1"
        return bool(cursor.sql(query).fetchall())
