"""Loading venues, with all that is known of them, as the batches that pin methods work on."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import pandas as pd

from workbench.errors import WorkbenchError
from workbench.labeling.revisions import current_labels
from workbench.pins.batch import Batch, GroundTruth
from workbench.settings import TrainSettings
from workbench.storage import imports
from workbench.storage.basemap import BaseMap
from workbench.storage.checkin_files import CheckInFiles
from workbench.storage.store import Store
from workbench.storage.venue_pins import with_before_pins
from workbench.storage.venues import snapshot


@dataclass(frozen=True)
class BatchLoader:
    """Where the data for a batch lies. It holds only paths, so it can be sent to a worker."""

    checkins: CheckInFiles
    basemap: BaseMap
    settings: TrainSettings
    has_user_ids: bool

    @classmethod
    def of(cls, store: Store, settings: TrainSettings) -> Self:
        """Make it before reading the venues, so that no stored check-in lacks its venue."""
        files = imports.stored_files(store, "checkins")
        checkins = CheckInFiles(files, settings.since, settings.until)
        return cls(checkins, BaseMap.of(store), settings, checkins.has_user_ids())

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
        return Batch(table, checkins, self.basemap, self.settings, self.has_user_ids)


def load_truth(store: Store, settings: TrainSettings) -> GroundTruth:
    """The labelled venues with their check-ins and before pins, but no venue statistics."""
    labels, loader = current_labels(store), BatchLoader.of(store, settings)
    if labels.empty:
        raise WorkbenchError("No venue is labelled yet. Draw some in the app, or import labels.")
    return GroundTruth(loader.load(snapshot(store, labels.index).venues), labels)
