"""The steps of `Workspace` that show what it holds."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from workbench.files.reading.options import ReadOptions
from workbench.people import Role
from workbench.storage import holdings, imports
from workbench.workers import Progress, no_progress
from workbench.workspace.folder import PathLike, WorkspaceFolder

if TYPE_CHECKING:
    import geopandas as gpd
    import pandas as pd


class ContentSteps(WorkspaceFolder):
    def holdings(self) -> dict[str, int]:
        """Count the venues, check-ins, labels and map shapes, and any further evidence.

        Examples
        --------
        >>> workspace.holdings()["labels"]
        30
        """
        return holdings.counts(self.store)

    def imports(self) -> pd.DataFrame:
        """List the imports, oldest first.

        Returns
        -------
        A table indexed by the import's `id`, with `kind`, `file`, `author`, `at`, `taken_back_at`,
        and how many rows were `added`, `known` already and `rejected`.
        """
        return imports.whole_log(self.store)[imports.SHOWN].set_index("id")

    def rejected_file(self, import_id: int) -> Path:
        """Find the CSV file of an import's unusable rows. It exists only if there were any."""
        log = imports.live_imports(self.store, imports.kind_of(self.store, import_id))
        return Path(log.set_index("id").path[import_id], imports.REJECTED_FILE)

    def venues(self) -> pd.DataFrame:
        """List the venues.

        Returns
        -------
        A table indexed by `venue_id`, with `name`, `category`, `chain`, `country`, `address`, the
        imported pin's `lat` and `lon`, the number of `checkins`, and the files' other columns.

        Examples
        --------
        >>> workspace.venues().loc["v00", "name"]
        'Place v00'
        """
        from workbench.storage import venues

        stored = venues.snapshot(self.store).venues
        return venues.with_extra_columns(stored.drop(columns=["key", "centre_lat", "centre_lon"]))

    def checkins(self, venue_id: str) -> pd.DataFrame:
        """List one venue's check-ins, in the order in which they are clustered.

        Returns
        -------
        A table with `lat`, `lon`, `accuracy` in metres and `time`. It has no user ids.
        """
        from workbench.storage import venues

        return venues.snapshot(self.store, [venue_id]).checkins().table()

    def flagged_checkins(self, *, progress: Progress = no_progress) -> pd.DataFrame:
        """List the check-ins that more likely belong to a neighbour of their venue.

        Returns
        -------
        The columns of `checkins`, with `venue_id` and its `own_probability`, and the likelier
        `other_venue_id` and its `other_probability`.
        """
        from workbench.places import areas

        self.person.require(Role.REVIEWER)
        return areas.flagged_checkins(self.store, self.settings.timezone, progress)

    def rank(
        self,
        pings: object,
        *,
        mode: Literal["multipass", "online", "static"] = "multipass",
        passes: int = 20,
        columns: Mapping[str, str] | None = None,
        encoding: str = "utf-8",
        crs: str | None = None,
        timezone: str | None = None,
        date_order: Literal["dmy", "mdy"] | None = None,
        time_format: str | None = None,
        progress: Progress = no_progress,
    ) -> pd.DataFrame:
        """Say which of the workspace's venues each ping is likely to be at.

        The workspace remembers these guesses, and will not import them as check-ins. The other
        options are those of `PlaceModel.probabilities` and of `import_files`.

        Parameters
        ----------
        pings
            A file, or a table that `import_table` reads. It needs positions, and may have times
            and accuracies.

        Returns
        -------
        A table with `row_id`, `rank`, `venue_id` and `probability`. A missing `venue_id` is "none
        of them". `row_id` is the ping's `row_id` or `checkin_id`, or else its label in a
        DataFrame's index, or its number from 0.

        Examples
        --------
        >>> pings = workspace.checkins("v00")[["lat", "lon"]]
        >>> workspace.rank(pings).columns.tolist()
        ['row_id', 'rank', 'venue_id', 'probability']
        """
        from workbench.places.pings import PingRanker

        self.person.require(Role.REVIEWER)
        options = ReadOptions(
            columns=columns or {},
            encoding=encoding,
            crs=crs,
            timezone=timezone,
            date_order=date_order,
            time_format=time_format,
        )
        known = self.store, self.labels(), self.settings.timezone
        return PingRanker(*known, options, mode, passes, progress).rank(pings)

    def labels(self) -> gpd.GeoDataFrame:
        """List the current labels, as one feature per shape.

        Returns
        -------
        A table with `venue_id`, `role`, `geometry`, `shape_source`, `picked`, `labelled_by` and
        `labelled_at`.
        """
        from workbench.labeling import label_files, revisions

        return label_files.as_features(revisions.current_labels(self.store))

    def export_labels(self, file: PathLike) -> None:
        """Write `labels` to a file, in the format that the ending of its name stands for."""
        from workbench.files.writing import write_table

        write_table(self.labels(), Path(file))

    def data_caveats(self) -> list[str]:
        """List what must be said beside any of the figures, such as that the data is simulated."""
        return holdings.data_caveats(self.store)
