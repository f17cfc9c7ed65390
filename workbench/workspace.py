"""The steps of the loop, for Python, the command line and the app alike."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, get_args

import geopandas as gpd
import pandas as pd

from workbench.data import backup, basemap, checkin_store, imports, venues
from workbench.data.duck import Duck
from workbench.data.export import write_table
from workbench.data.imports import Imported, Stage
from workbench.data.reading.options import Kind, ReadOptions
from workbench.data.store import Store
from workbench.errors import WorkbenchError
from workbench.evaluation.report import Report
from workbench.people import Person, Role, local_user
from workbench.pins import applying, outside, pipeline, runs
from workbench.pins.model import SHIPPED
from workbench.pins.runs import Run
from workbench.pins.training import Progress
from workbench.settings import Settings, read_settings
from workbench.truth import exchange, revisions

PathLike = str | os.PathLike[str]


def _quietly(done: float, step: str) -> None:
    """The progress report of a caller who wants none."""


class Workspace:
    """One folder of data, labels and runs. The first import creates it.

    `person` is who the changes are recorded under, and whose role must allow them.
    """

    def __init__(self, path: PathLike, *, person: Person | None = None) -> None:
        self.store = Store(Path(path).expanduser().absolute())
        self.person = person or local_user()

    @property
    def path(self) -> Path:
        return self.store.root

    @property
    def settings(self) -> Settings:
        return read_settings(self.path / "settings.toml")

    # Data in

    def import_files(
        self, kind: Kind, *files: PathLike, targeted: bool = False, **options: Any
    ) -> list[Imported]:
        """Import all the files or, if one cannot be used, none. `options` are `ReadOptions`.

        Labels are `targeted` if their venues were not picked at random.
        """
        self.person.require(Role.ENGINEER)
        if kind not in get_args(Kind):
            raise WorkbenchError(f"Cannot import {kind!r}. Use {', '.join(get_args(Kind))}.")
        store, author, reading = self.store, self.person.name, ReadOptions(**options)

        def make_stage(work: Duck) -> Stage:
            match kind:
                case "checkins":
                    return checkin_store.CheckInWriter(store, work).stage
                case "venues":
                    return partial(venues.stage, store)
                case "labels":
                    return exchange.LabelReader(store, reading, author, targeted).stage
                case _:
                    return partial(basemap.stage, kind)

        return imports.import_files(
            store, kind, [Path(f) for f in files], reading, author, make_stage
        )

    def take_back(self, import_id: int) -> None:
        """Leave the workspace as if an import had never happened. Stored runs stay as they are."""
        self.person.require(Role.ENGINEER)
        undo: dict[str, Callable[[Store, int], None]] = {
            "checkins": checkin_store.take_back,
            "venues": venues.take_back,
            "labels": exchange.take_back,
        }
        undo.get(imports.kind_of(self.store, import_id), basemap.take_back)(self.store, import_id)

    def forget_user(self, user_id: str) -> int:
        """Delete a user's check-ins for good, keep them out of later imports, and count them."""
        self.person.require(Role.ENGINEER)
        return checkin_store.forget_user(self.store, user_id.strip())

    # What it holds

    def holdings(self) -> dict[str, int]:
        """How many there are of each kind of data."""
        counts = self.store.query(
            """SELECT (SELECT count(*) FROM venues) AS venues,
                total(added) FILTER (WHERE kind = 'checkins') AS "check-ins",
                (SELECT count(revision_id) FROM standings) AS labels,
                total(added) FILTER (WHERE kind = 'streets') AS streets,
                total(added) FILTER (WHERE kind = 'buildings') AS buildings
            FROM imports WHERE taken_back_at IS NULL"""
        )
        return {name: int(count) for name, count in counts.iloc[0].items()}

    def imports(self) -> pd.DataFrame:
        log = self.store.query("SELECT * FROM imports ORDER BY id")
        return log.drop(columns=["digest", "folder"]).set_index("id")

    def rejected_file(self, import_id: int) -> Path:
        """Where an import's unusable rows are, if it had any."""
        log = imports.live_imports(self.store, imports.kind_of(self.store, import_id))
        return Path(log.set_index("id").path[import_id], imports.REJECTED_FILE)

    def venues(self) -> pd.DataFrame:
        """Indexed by id, with every column that the venue files had."""
        stored = venues.snapshot(self.store).venues.drop(
            columns=["key", "centre_lat", "centre_lon"]
        )
        return venues.with_extra_columns(stored)

    def checkins(self, venue_id: str) -> pd.DataFrame:
        """One venue's check-ins, in the order in which they are clustered."""
        checkins = venues.snapshot(self.store, [venue_id]).checkins()
        time = pd.to_datetime(checkins.time_s, unit="s", utc=True).round("us")
        return pd.DataFrame(
            {
                "lat": checkins.lat,
                "lon": checkins.lon,
                "accuracy": checkins.accuracy_m,
                "time": time,
            }
        )

    def labels(self) -> gpd.GeoDataFrame:
        """The labels that count, as a feature per shape."""
        return exchange.as_features(revisions.current_labels(self.store))

    # Training

    def sweep(self) -> pd.DataFrame:
        """A row per labelled venue and grid cell."""
        return pipeline.load_truth(self.store, self.settings).sweep_table()

    def train(
        self, *, folds: int | None = None, seed: int = 0, progress: Progress = _quietly
    ) -> Report:
        """Fit and evaluate every method, and store the run."""
        self.person.require(Role.ENGINEER)
        run = pipeline.train_run(self.store, self.settings, self.person.name, folds, seed, progress)
        return run.record.report

    def runs(self) -> list[Run]:
        return runs.list_runs(self.store)

    def run(self, run: str | int | None = None) -> Run:
        """A stored run; by default, the latest."""
        return runs.find_run(self.store, run)

    def report(self, run: str | int | None = None) -> Report:
        """A run's report, with a note if the data has changed since."""
        stored = self.run(run)
        notes = stored.record.report.notes + pipeline.changes_since(self.store, stored)
        return stored.record.report.model_copy(update={"notes": notes})

    def evaluate(self, pins_file: PathLike, **options: Any) -> Report:
        """Score anyone's `venue_id, lat, lon` against the labels."""
        truth = pipeline.load_truth(self.store, self.settings)
        notes = pipeline.standing_notes(self.store)
        return outside.evaluate_file(truth, Path(pins_file), ReadOptions(**options), notes)

    # Data out

    def apply(
        self, *, method: str = SHIPPED, run: str | int | None = None, progress: Progress = _quietly
    ) -> pd.DataFrame:
        """A pin for every venue."""
        self.person.require(Role.REVIEWER)
        return applying.apply_run(self.store, self.run(run), method, progress).reset_index()

    def export_labels(self, file: PathLike) -> int:
        labels = self.labels()
        write_table(labels, Path(file))
        return len(labels) // 2

    def backup(self, folder: PathLike) -> None:
        """Copy the workspace, consistently, while others go on working in it."""
        self.person.require(Role.ENGINEER)
        backup.copy_workspace(self.store, Path(folder).absolute())
