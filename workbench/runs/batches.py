"""Loading venues, with all that is known of them, as the batches that pin methods work on."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import pandas as pd

from workbench.errors import WorkbenchError
from workbench.labeling.revisions import current_labels
from workbench.pins.batch import Batch, GroundTruth
from workbench.settings import TrainSettings
from workbench.storage.basemap import BaseMap
from workbench.storage.catalogue_pins import CataloguePins
from workbench.storage.checkin_files import CheckInFiles
from workbench.storage.provider_pins import ProviderPins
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
    provider_pins: ProviderPins
    catalogue: CataloguePins

    @classmethod
    def of(cls, store: Store, settings: TrainSettings, *, with_neighbours: bool = True) -> Self:
        """Make it before reading the venues, so that no stored check-in lacks its venue.

        Only the ranker needs the neighbours, which take a pass over all venues the first time.
        """
        checkins = CheckInFiles.of(store, settings.since, settings.until)
        catalogue = CataloguePins.of(store) if with_neighbours else CataloguePins()
        basemap, provider_pins = BaseMap.of(store), ProviderPins.of(store)
        return cls(checkins, basemap, settings, checkins.has_user_ids(), provider_pins, catalogue)

    def only_from(self, folders: set[Path]) -> Self:
        """The same, with just the evidence and map layers in these imports' folders."""

        def kept(files: list[Path]) -> list[Path]:
            return [file for file in files if file.parent in folders]

        return replace(
            self,
            checkins=self.checkins.only_from(folders),
            basemap=BaseMap(**{name: kept(files) for name, files in vars(self.basemap).items()}),
            provider_pins=ProviderPins(kept(self.provider_pins.files)),
        )

    def load(self, venues: pd.DataFrame) -> Batch:
        """Read the venues' check-ins. Before pins that the table has are kept, and others added."""
        checkins = self.checkins.read(venues)
        table = with_before_pins(venues, checkins)
        table.update(venues.filter(["before_lat", "before_lon"]))
        return Batch(
            table,
            checkins,
            self.basemap,
            self.settings,
            self.has_user_ids,
            self.provider_pins,
            self.catalogue,
        )


def load_truth(store: Store, settings: TrainSettings) -> GroundTruth:
    """The labelled venues with their check-ins and before pins, but no venue statistics."""
    labels, loader = current_labels(store), BatchLoader.of(store, settings, with_neighbours=False)
    if labels.empty:
        raise WorkbenchError("No venue is labelled yet. Draw some in the app, or import labels.")
    return GroundTruth(loader.load(snapshot(store, labels.index).venues), labels)


def has_no_evidence(batch: Batch) -> pd.Series:
    """Whether each venue lacks check-ins, an imported pin and a provider's pin alike."""
    venues = batch.venues
    is_provided = venues.index.isin(batch.provider_pins.read(venues.index).venue_id)
    return (venues.checkins == 0) & venues.lat.isna() & ~is_provided


def unmatched_labels_note(labelled: Batch) -> list[str]:
    """Labels under the wrong ids would otherwise pass for venues whose pins are all wrong."""
    unmatched = labelled.venues.index[has_no_evidence(labelled)]
    if unmatched.empty:
        return []
    note = (
        f"There is no check-in and no pin for {len(unmatched):,} of the {len(labelled):,} labels, "
        f"such as {unmatched[0]!r}. Such a venue counts as inaccurate."
    )
    are_many = len(unmatched) > len(labelled) / 100
    return [note + " Do the labels use the same venue ids as the other files?" * are_many]
