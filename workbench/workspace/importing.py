"""The steps of `Workspace` that bring data in, or take it out again."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from workbench.errors import WorkbenchError
from workbench.files.reading.options import Kind, ReadOptions
from workbench.people import Role
from workbench.storage.imports import Imported
from workbench.workers import Progress, no_progress
from workbench.workspace.folder import PathLike, WorkspaceFolder

if TYPE_CHECKING:
    pass


class ImportSteps(WorkspaceFolder):
    def import_files(
        self,
        kind: Kind,
        *files: PathLike,
        columns: Mapping[str, str] | None = None,
        encoding: str = "utf-8",
        crs: str | None = None,
        layer: str | None = None,
        timezone: str | None = None,
        date_order: Literal["dmy", "mdy"] | None = None,
        time_format: str | None = None,
        venue: str | None = None,
        role: Literal["venue", "block"] | None = None,
        source: str | None = None,
        targeted: bool = False,
        progress: Progress = no_progress,
    ) -> list[Imported]:
        """Import all the files or, if one cannot be used, none.

        Parameters
        ----------
        kind
            `checkins`, `venues`, `labels`, `streets`, `buildings`, `addresses`, or another
            provider's `pins`.
        files
            Each is a file, a folder of Parquet files, or a pattern such as `exports/*.csv`.
        columns
            The file's column for a field, as in `{"lat": "Breite"}`. An empty name leaves it out.
        encoding
            The encoding of a text file.
        crs
            The coordinate system of a file that declares none.
        layer
            The layer, sheet or archive member to read.
        timezone
            The zone of times that carry no offset. By default it is UTC.
        date_order
            Whether the day or the month comes first in a date such as 01/02/2025.
        time_format
            A `strptime` pattern for the times.
        venue
            The id of the venue that every shape or check-in in the file belongs to.
        role
            The role of every shape in a file of labels.
        source
            The name of the provider whose `pins` these are.
        targeted
            Whether these labels' venues were chosen for a reason, and not at random.

        Returns
        -------
        An `Imported` for each file or folder.

        Examples
        --------
        >>> (outcome,) = workspace.import_files("checkins", "new-checkins.csv")
        >>> outcome.added
        960
        """
        from workbench import importing

        self.person.require(Role.ENGINEER)
        for file in files:
            if not isinstance(file, str | os.PathLike):
                raise WorkbenchError(
                    f"`import_files` takes paths, each as an argument of its own, and not a "
                    f"{type(file).__name__}. For a table in memory, use `import_table`."
                )
        options = ReadOptions(
            columns=columns or {},
            encoding=encoding,
            crs=crs,
            layer=layer,
            timezone=timezone,
            date_order=date_order,
            time_format=time_format,
            venue=venue,
            role=role,
            source=source,
            targeted=targeted,
        )
        paths = [Path(file) for file in files]
        return importing.import_files(self.store, kind, paths, options, self.person.name, progress)

    def import_table(
        self,
        kind: Kind,
        table: object,
        *,
        name: str = "table",
        columns: Mapping[str, str] | None = None,
        crs: str | None = None,
        timezone: str | None = None,
        date_order: Literal["dmy", "mdy"] | None = None,
        time_format: str | None = None,
        venue: str | None = None,
        role: Literal["venue", "block"] | None = None,
        source: str | None = None,
        targeted: bool = False,
        progress: Progress = no_progress,
    ) -> Imported:
        """Import a table from memory or from a database, as a file with its rows would be.

        The other options are those of `import_files`.

        Parameters
        ----------
        table
            A DataFrame, a GeoDataFrame, an Arrow table or reader, anything else that has
            `__arrow_c_stream__`, or an iterator over these. A stream is never held whole.
        name
            What messages and the list of imports call it.

        Examples
        --------
        >>> import pandas as pd
        >>> chains = pd.DataFrame({"venue_id": ["v00", "v02"], "chain": "Corner Café"})
        >>> workspace.import_table("venues", chains).added
        2
        """
        from workbench import importing
        from workbench.files.reading.in_memory import PythonWording
        from workbench.files.reading.wording import worded_as

        self.person.require(Role.ENGINEER)
        options = ReadOptions(
            columns=columns or {},
            crs=crs,
            timezone=timezone,
            date_order=date_order,
            time_format=time_format,
            venue=venue,
            role=role,
            source=source,
            targeted=targeted,
        )
        with worded_as(PythonWording()):
            author = self.person.name
            return importing.import_table(self.store, kind, table, name, options, author, progress)

    def take_back(self, import_id: int) -> None:
        """Leave the workspace as if an import had never happened. Runs and releases stay.

        Examples
        --------
        >>> workspace.take_back(outcome.id)
        """
        from workbench import importing

        self.person.require(Role.ENGINEER)
        importing.take_back(self.store, import_id)

    def forget_user(self, user_id: str) -> int:
        """Delete a user's check-ins and what was derived from them, and keep them out for good.

        Returns
        -------
        The number of check-ins that were deleted.

        Examples
        --------
        >>> workspace.forget_user("somebody-else")
        0
        """
        from workbench.forgetting import forget_user

        self.person.require(Role.ENGINEER)
        return forget_user(self.store, user_id.strip())

    def backup(self, folder: PathLike) -> None:
        """Copy the workspace to a new folder, consistently, while others go on working in it."""
        from workbench.storage import backup

        self.person.require(Role.ENGINEER)
        backup.copy_workspace(self.store, Path(folder).absolute())
