"""The steps of the loop, for Python, the command line and the app alike.

A step imports its code when it is called, so that a command loads only the libraries that it needs.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from functools import cache
from pathlib import Path
from types import EllipsisType
from typing import TYPE_CHECKING, Literal

from workbench.display import as_html
from workbench.errors import WorkbenchError
from workbench.files.atomic import atomic_write, explaining_disk_errors
from workbench.files.reading.options import Kind, ReadOptions
from workbench.people import Person, Role, local_user
from workbench.pin_points import with_points
from workbench.settings import SHIPPED, Settings, read_settings
from workbench.storage import holdings, imports
from workbench.storage.imports import Imported
from workbench.storage.store import Store
from workbench.workers import Progress, no_progress

if TYPE_CHECKING:
    import geopandas as gpd
    import pandas as pd

    from workbench.evaluation.comparison import Comparison
    from workbench.evaluation.report import Report
    from workbench.files.chunks import Chunks
    from workbench.pin_model import PinModel
    from workbench.review.exporting import Only
    from workbench.review.moves import Moves
    from workbench.review.releasing import ReleasePreview
    from workbench.review.session import ReviewSession
    from workbench.review.shipping import Shipping
    from workbench.runs.model_in_use import ModelInUse
    from workbench.runs.run import Run
    from workbench.storage.releases import Release

PathLike = str | os.PathLike[str]
RunId = str | int | None


class Workspace:
    """One folder of data, labels, runs and releases. The first import creates it.

    A mistake of the caller's raises `WorkbenchError`. Wherever a method takes `run`, it is a run's
    number. `progress` is called with the share of the work that is done and a few words on it.

    Parameters
    ----------
    path
        The workspace's folder.
    person
        Whose name changes are recorded under, and whose role must allow them. By default it is
        whoever runs the process, with every role.

    Examples
    --------
    >>> from workbench import Workspace
    >>> workspace = Workspace("workspace")
    """

    def __init__(self, path: PathLike, *, person: Person | None = None) -> None:
        self.store = Store(Path(path).expanduser().absolute())
        self.person = person or local_user()

    def __repr__(self) -> str:
        return f"Workspace({str(self.path)!r})"

    def _repr_html_(self) -> str:
        try:
            counts = {what.capitalize(): f"{n:,}" for what, n in self.holdings().items()}
        except WorkbenchError as error:
            return as_html(f"Workspace {self.path}", remarks=[str(error)])
        return as_html(f"Workspace {self.path}", {"": counts}, self.data_caveats())

    @property
    def path(self) -> Path:
        """The workspace's folder."""
        return self.store.root

    @property
    def settings(self) -> Settings:
        """What the workspace's settings.toml says now, with defaults for the rest."""
        return read_settings(self.path / "settings.toml")

    # Importing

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

    # What it holds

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

    # Training

    def sweep(self) -> pd.DataFrame:
        """Cluster every labelled venue's check-ins at every MinPts and Eps of the grid.

        Returns
        -------
        A row per venue and cell, with `venue_id`, `eps_m`, `min_pts`, the dominant cluster's `lat`,
        `lon` and `cluster_size`, and its verdict: `distance_m`, `same_block` and `accurate`.

        Examples
        --------
        >>> len(workspace.sweep())
        3000
        """
        from workbench.runs.batches import load_truth

        return load_truth(self.store, self.settings.for_training()).sweep_table()

    def train(
        self,
        *,
        folds: int | EllipsisType | None = ...,
        seed: int | EllipsisType = ...,
        radius_m: float | EllipsisType = ...,
        since: date | str | EllipsisType | None = ...,
        until: date | str | EllipsisType | None = ...,
        threshold: float | EllipsisType | None = ...,
        eps_m: Sequence[float] | EllipsisType = ...,
        min_pts: Sequence[int] | EllipsisType = ...,
        features: Sequence[str] | EllipsisType = ...,
        feature_columns: Sequence[str] | EllipsisType = ...,
        trees: int | EllipsisType = ...,
        min_leaf: int | EllipsisType = ...,
        min_accuracy: float | None = None,
        max_worse: float | None = None,
        note: str = "",
        progress: Progress = no_progress,
    ) -> Report:
        """Fit and evaluate every method, and store the run.

        A setting that is left as `...` comes from settings.toml.

        Parameters
        ----------
        folds
            Hold out each of this many folds in turn. With 0, hold out just the test split. With
            None, use five folds under 2,000 labels, and else the test split.
        seed
            The seed of the folds and of the methods.
        radius_m
            How near the venue an accurate pin is.
        since, until
            The first and last day of the check-ins to use, in UTC.
        threshold
            Move a pin only if better is likelier than worse by this much.
        eps_m, min_pts
            The grid that DBSCAN is swept over.
        features, feature_columns
            The groups of features, and further columns of the venue files, to learn from.
        trees, min_leaf
            The number of trees in a forest, and the fewest venues in a leaf.
        min_accuracy, max_worse
            Targets for the shipped pins, as shares. A run that misses one is stored, but is not
            put in use.
        note
            A note to keep with the run.

        Returns
        -------
        The run's `Report`.

        Examples
        --------
        >>> report = workspace.train(folds=2, trees=5, note="Fewer trees")
        >>> report.run, report.methods["median"].accuracy
        ('2', 1.0)
        """
        from workbench.pins.holding import HoldRule
        from workbench.runs import registry, training

        self.person.require(Role.ENGINEER)
        given = {
            "folds": folds,
            "seed": seed,
            "radius_m": radius_m,
            "since": since,
            "until": until,
            "threshold": threshold,
            "eps_m": eps_m,
            "min_pts": min_pts,
            "features": features,
            "feature_columns": feature_columns,
            "trees": trees,
            "min_leaf": min_leaf,
        }
        changes = {name: value for name, value in given.items() if value is not ...}
        settings = training.with_default_folds(self.store, self.settings.for_training(**changes))
        run = training.train_run(
            self.store,
            settings,
            self.person.name,
            progress,
            hold_rule=HoldRule.of(self.settings),
            min_accuracy=min_accuracy,
            max_worse=max_worse,
        )
        registry.set_note(self.store, run, note)
        return run.record.report

    def runs(self) -> pd.DataFrame:
        """List the runs, the newest first.

        Returns
        -------
        A table indexed by `run`, with `in_use`, `at`, `author`, `method`, `note`, `missed_targets`,
        the `settings` that are not the defaults, what has `changed_since`, and the shipped pins'
        `venues`, `accuracy`, `better` and `worse`.
        """
        import pandas as pd

        from workbench.runs import registry

        rows = {row.pop("run"): row for row in registry.run_rows(self.store)}
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("run")

    def run(self, run: RunId = None) -> Run:
        """Find a stored run; by default, the latest."""
        from workbench.runs.run import find_run

        return find_run(self.store, run)

    def report(self, run: RunId = None) -> Report:
        """Give a run's `Report`, with a note if the data has changed; by default, the latest's.

        Examples
        --------
        >>> workspace.report(1).table().loc["median", "venues"].item()
        30
        """
        from workbench.runs import registry

        stored = self.run(run)
        changed = registry.changed_since(stored, registry.fingerprints(self.store))
        notes = [f"The {what} have changed since run {stored.id}." for what in changed]
        return stored.record.report.model_copy(update={"notes": stored.record.report.notes + notes})

    def slices(self, by: str, *, method: str = SHIPPED, run: RunId = None) -> pd.DataFrame:
        """Break a run's held-out figures down, with the least accurate slice first.

        Parameters
        ----------
        by
            `category`, `chain`, `country`, `check-ins`, `venue size`, `venue shape`, or another
            column of the venue files.

        Returns
        -------
        A table with `slice`, `venues`, `accuracy`, its interval's `low` and `high`, `better` and
        `worse`.

        Examples
        --------
        >>> sorted(workspace.slices("category").slice)
        ['cafe', 'shop']
        """
        from workbench.runs import analysis

        return analysis.slices(self.run(run), by, method)

    def compare(self, first: str, second: str) -> Comparison:
        """Say whether two sets of held-out pins really differ in accuracy.

        Parameters
        ----------
        first, second
            Each is a run (`"3"`), a method of the latest run (`"median"`) or both (`"3:median"`).

        Examples
        --------
        >>> workspace.compare("before", "median").is_real
        True
        """
        from workbench.runs import analysis

        def parse(name: str) -> tuple[Run, str]:
            run, _, method = name.rpartition(":") if not name.isdigit() else (name, "", SHIPPED)
            return self.run(run or None), method

        return analysis.compare(parse(first), parse(second))

    def evaluate(
        self,
        *pins: object,
        columns: Mapping[str, str] | None = None,
        encoding: str = "utf-8",
        crs: str | None = None,
        layer: str | None = None,
    ) -> Report:
        """Score anyone's `venue_id`, `lat` and `lon` against the labels, and compare them in pairs.

        The options are those of `import_files`.

        Parameters
        ----------
        pins
            Whatever `import_files` or `import_table` takes, or one mapping from names to those.
            Without any, the providers whose pins were imported are scored.

        Returns
        -------
        A `Report` with the `before` pins, and the others under their names. A single file or table
        is `pins`, and of several, a table is `table 1` and so on by its position. Each is
        scored on the venues that it covers.

        Examples
        --------
        >>> list(workspace.evaluate("geocoded.csv").methods)
        ['before', 'pins']
        """
        from workbench.runs import external_pins

        options = ReadOptions(columns=columns or {}, encoding=encoding, crs=crs, layer=layer)
        settings = self.settings.for_training()
        return external_pins.evaluate(self.store, settings, pins, options, self.data_caveats())

    def set_note(self, run: RunId, note: str) -> None:
        """Replace the note that is kept with a run."""
        from workbench.runs import registry

        self.person.require(Role.ENGINEER)
        registry.set_note(self.store, self.run(run), note)

    def promote(self, run: RunId) -> None:
        """Put a run in use, whatever is trained later."""
        from workbench.runs import registry

        self.person.require(Role.ENGINEER)
        registry.promote(self.store, self.run(run), self.person.name)

    def roll_back(self) -> Run | None:
        """Go back to the run that was in use before the present model, and return it.

        It returns None if that was the built-in model.

        Examples
        --------
        >>> workspace.promote(1)
        >>> workspace.roll_back().id
        '2'
        """
        from workbench.runs import registry

        self.person.require(Role.ENGINEER)
        return registry.roll_back(self.store, self.person.name)

    def run_in_use(self) -> Run:
        """Find the promoted run or, without one, the latest that did not miss its targets."""
        from workbench.runs import registry

        return registry.run_in_use(self.store)

    def export_report(self, file: PathLike, run: RunId = None) -> None:
        """Write a run's report as one self-contained HTML page."""
        from workbench.review import html_report
        from workbench.storage import basemap

        page = html_report.render(self.run(run), self.report(run), basemap.BaseMap.of(self.store))
        with atomic_write(Path(file)) as draft:
            draft.write_text(page, encoding="utf-8")

    def export_tables(self, folder: PathLike, run: RunId = None) -> None:
        """Write a run's synthesized `train`, `validation` and `test` tables, as Parquet files."""
        from workbench.files.writing import write_table
        from workbench.runs import analysis

        tables = analysis.synthesized_tables(self.run(run))
        with explaining_disk_errors(Path(folder)):
            Path(folder).mkdir(exist_ok=True)
        for split, table in tables.items():
            write_table(table, Path(folder, f"{split}.parquet"))

    # Applying and reviewing

    def apply(
        self,
        *,
        method: str = SHIPPED,
        run: RunId = None,
        only: Only | None = None,
        geometry: bool = True,
        scheduler: str | None = None,
        progress: Progress = no_progress,
    ) -> pd.DataFrame:
        """Give every venue the pin that a release would ship now.

        Parameters
        ----------
        method
            Give this method's own pins instead, which no gate, label or decision has touched.
        run
            By default, the run in use. Without any run, the built-in model places the pins.
        only
            Keep just the pins that are `changed` from the live pins, or just the `accepted` ones.
        geometry
            With False, give a plain DataFrame without the points.
        scheduler
            The address of a Dask scheduler to work on.

        Returns
        -------
        A GeoDataFrame with a row per venue: `venue_id`, the
        [columns of an export](reviewing.md#exports), and the pin as a `geometry`.

        Examples
        --------
        >>> pins = workspace.apply()
        >>> list(pins)[:7]
        ['venue_id', 'lat', 'lon', 'before_lat', 'before_lon', 'moved_m', 'reason']
        """
        import pandas as pd

        with self._pins(method, run, only, scheduler, progress) as chunks:
            return _given_out(pd.concat(chunks), geometry)

    def export_pins(
        self,
        file: PathLike,
        *,
        method: str = SHIPPED,
        run: RunId = None,
        only: Only | None = None,
        scheduler: str | None = None,
        progress: Progress = no_progress,
    ) -> int:
        """Write the pins of `apply` to a file without holding them all in memory, and count them.

        Examples
        --------
        >>> workspace.export_pins("pins.parquet")
        32
        """
        from workbench.files import writing

        writing.check_output(Path(file))
        with self._pins(method, run, only, scheduler, progress) as chunks:
            return writing.write_chunks(chunks, Path(file))

    def audit(
        self,
        *,
        geometry: bool = True,
        scheduler: str | None = None,
        progress: Progress = no_progress,
    ) -> pd.DataFrame:
        """List the live pins by their chance of being wrong. It needs no labels and no run.

        Returns
        -------
        A row per venue, the most doubtful first: `venue_id`, `chance_wrong`, `problem`, the live
        pin's `lat` and `lon`, `suggested_lat`, `suggested_lon`, `name`, `category` and `run`.
        Unless `geometry` is False, it is a GeoDataFrame of the live pins.

        Examples
        --------
        >>> workspace.audit().problem[0]
        'has no pin'
        """
        import pandas as pd

        with self._audit(scheduler, progress) as chunks:
            return _given_out(pd.concat(chunks), geometry)

    def summarise_audit(
        self,
        output: PathLike | None = None,
        *,
        scheduler: str | None = None,
        progress: Progress = no_progress,
    ) -> str:
        """Sum the `audit` up in a few sentences, without holding it all in memory.

        Parameters
        ----------
        output
            A file for the audit's rows.
        """
        from workbench.files import writing
        from workbench.review import auditing

        if output:
            writing.check_output(Path(output))
        with self._audit(scheduler, progress) as chunks:
            if output:
                writing.write_chunks(chunks, Path(output))
            return auditing.summarise(chunks)

    def export_audit(self, file: PathLike) -> None:
        """Write the `audit` as one self-contained HTML page."""
        from workbench.review import html_report
        from workbench.storage import basemap

        layers = basemap.BaseMap.of(self.store)
        page = html_report.render_audit(self.audit(geometry=False), self.notes_on_pins(), layers)
        with atomic_write(Path(file)) as draft:
            draft.write_text(page, encoding="utf-8")

    def model_in_use(self) -> str:
        """Say what places the pins: "run 3", "the imported model" or "the built-in model"."""
        return self._model().title

    def notes_on_pins(self, run: RunId = None) -> list[str]:
        """List what to know about the pins that `apply` and `audit` give."""
        model = self._model(run)
        notes = self.report(model.name).notes if model.run else self.data_caveats()
        return [*notes, *model.caveats()]

    def pin_model(self, run: RunId = None) -> PinModel:
        """Give the ranker of a run, or of the model in use, as a model that needs no workspace.

        Examples
        --------
        >>> workspace.pin_model().labels
        30
        """
        from workbench.pin_model import PinModel

        self.person.require(Role.ENGINEER)
        return PinModel(self._model(run).ranker(self.store).model)

    def export_model(self, file: PathLike, run: RunId = None) -> None:
        """Write the ranker of a run, or of the model in use, as a `PinModel` file.

        Examples
        --------
        >>> workspace.export_model("model.json")
        """
        self.pin_model(run).save(file)

    def import_model(self, file: PathLike) -> None:
        """Use a `PinModel` file for `apply` and `audit`, until a run is trained or promoted."""
        from workbench.pin_model import PinModel

        self.person.require(Role.ENGINEER)
        model = PinModel.load(file)
        self.store.create()
        model.put_in_use(self.store)

    def review(self) -> ReviewSession:
        """Start deciding the pins of the model in use.

        Examples
        --------
        >>> review = workspace.review()
        >>> review.reject("v30", "That is the car park")
        >>> review.undo()
        ['v30']
        """
        from workbench.review.session import ReviewSession

        return ReviewSession(self, cache(lambda: self._shipping(self._model())))

    def duplicates(self) -> pd.DataFrame:
        """List the pairs of venues with like names on the same spot that nobody has decided yet.

        Returns
        -------
        A table with `venue_id`, `name`, `other_venue_id`, `other_name` and `apart_m`.
        """
        from workbench.review import duplicates

        self.person.require(Role.REVIEWER)
        settled, _ = self._shipping(self._model()).current()
        return duplicates.likely_duplicates(self.store, settled)

    # Releasing

    def preview_release(
        self, *, scheduler: str | None = None, progress: Progress = no_progress
    ) -> ReleasePreview:
        """Say what a release would change, without making one."""
        from workbench.review import releasing

        self.person.require(Role.REVIEWER)
        with self.store.exclusive("apply"):
            return releasing.preview(self.store, self._shipping(self._model(), scheduler, progress))

    def release(
        self,
        output: PathLike | None = None,
        *,
        delta: PathLike | None = None,
        note: str = "",
        as_previewed: ReleasePreview | None = None,
        scheduler: str | None = None,
        progress: Progress = no_progress,
    ) -> Release:
        """Freeze the pins that ship as a numbered release, and make them the live pins.

        Parameters
        ----------
        output
            A file for every venue's pin, in the columns of `apply`.
        delta
            A file for just the pins that differ from the live pins.
        as_previewed
            Refuse if what ships is no longer what this preview showed.

        Examples
        --------
        >>> workspace.release("release.csv", delta="delta.csv", note="January").number
        1
        """
        from workbench.review import releasing

        self.person.require(Role.REVIEWER)
        files = releasing.ReleaseFiles.checked(output, delta)
        with self.store.exclusive("apply"):
            ships = self._shipping(self._model(), scheduler, progress)
            return releasing.release(self.store, ships, self.person.name, note, files, as_previewed)

    def releases(self) -> pd.DataFrame:
        """List the releases, the newest first.

        Returns
        -------
        A table indexed by `release`, with `at`, `author`, `run`, `note`, and how many `venues` it
        has, how many pins `changed` and how many moves were `held`.
        """
        from workbench.review import releasing

        return releasing.release_table(self.store)

    def released_pins(
        self, release: int, *, only_delta: bool = False, geometry: bool = True
    ) -> pd.DataFrame:
        """Give a release's pins, or just its delta, in the form that `apply` gives."""
        from workbench.storage import releases, venue_pins

        self.person.require(Role.REVIEWER)
        pins = releases.read(self.store, releases.find(self.store, int(release)).number)
        return _given_out(pins[venue_pins.is_changed(pins)] if only_delta else pins, geometry)

    def export_release(
        self, release: int, file: PathLike, *, delta: PathLike | None = None
    ) -> None:
        """Write a release again, and its delta too if a file is named for it."""
        from workbench.review import releasing
        from workbench.storage import releases

        self.person.require(Role.REVIEWER)
        files = releasing.ReleaseFiles.checked(file, delta)
        files.write(releases.in_chunks(self.store, releases.find(self.store, int(release)).number))

    def history(self, venue_id: str) -> pd.DataFrame:
        """List each pin that a venue has had, oldest first.

        Returns
        -------
        A table with `at`, the import or release that was its `source`, the `release`'s number,
        `lat`, `lon`, `origin`, `reason`, `author` and `comment`.

        Examples
        --------
        >>> workspace.history("v00").source.tolist()
        ['release 1']
        """
        from workbench.storage import venue_pins, venues

        self.person.require(Role.REVIEWER)
        history = venue_pins.history(self.store, venue_id)
        if history.empty and venues.file_pins(self.store, [venue_id]).empty:
            raise WorkbenchError(f"There is no venue {venue_id!r}.")
        return history

    def revert(self, venue_id: str, to: int, *, comment: str = "") -> None:
        """Have the next release ship the pin that a venue had in the release numbered `to`.

        Examples
        --------
        >>> workspace.revert("v00", to=1)
        """
        self.review().revert(venue_id, int(to), comment)

    def moves(self) -> Moves:
        # It has no docstring, because it is for `workbench.plots` and not for the reference.
        from workbench.review.moves import Moves

        self.person.require(Role.REVIEWER)
        model = self._model()
        return Moves(self.store, model, self._shipping(model))

    def _model(self, run: RunId = None) -> ModelInUse:
        from workbench.runs.model_in_use import ModelInUse

        if run is None:
            return ModelInUse.of(self.store, self.settings.for_training())
        return ModelInUse.of_run(self.run(run))

    @contextmanager
    def _pins(
        self, method: str, run: RunId, only: Only | None, scheduler: str | None, progress: Progress
    ) -> Iterator[Chunks]:
        from workbench.review import exporting
        from workbench.runs import applying

        self.person.require(Role.REVIEWER)
        if only and method != SHIPPED:
            raise WorkbenchError(f"Only the shipped pins can be narrowed to the {only} ones.")
        with self.store.exclusive("apply") as scratch:
            model = self._model(run)
            if method == SHIPPED:
                shipping = self._shipping(model, scheduler, progress)
                yield exporting.export_shipped(self.store, shipping, only, scratch)
            else:
                folder = applying.apply_model(self.store, model, method, scheduler, progress)
                yield exporting.export_method(self.store, model, method, folder, scratch)

    @contextmanager
    def _audit(self, scheduler: str | None, progress: Progress) -> Iterator[Chunks]:
        from workbench.review import auditing
        from workbench.runs import applying

        self.person.require(Role.REVIEWER)
        with self.store.exclusive("apply") as scratch:
            model = self._model()
            folder = applying.apply_model(self.store, model, applying.AUDIT, scheduler, progress)
            yield auditing.audit_chunks(self.store, model, folder, scratch)

    def _shipping(
        self, model: ModelInUse, scheduler: str | None = None, progress: Progress = no_progress
    ) -> Shipping:
        from workbench.pins.holding import HoldRule
        from workbench.review.shipping import Shipping
        from workbench.runs import applying

        folder = applying.apply_model(self.store, model, SHIPPED, scheduler, progress)
        return Shipping(self.store, model, folder, HoldRule.of(self.settings))


def _given_out(pins: pd.DataFrame, geometry: bool) -> pd.DataFrame:
    """A table that is indexed by venue id, in the form that callers get."""
    return with_points(pins.reset_index()) if geometry else pins.reset_index()
