"""The steps of the loop, for Python, the command line and the app alike."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, get_args

import geopandas as gpd
import pandas as pd

from workbench import neighbourhood
from workbench.data import backup, basemap, checkin_store, imports, venues
from workbench.data.duck import Duck
from workbench.data.export import write_table
from workbench.data.files import explaining_disk_errors, replacing
from workbench.data.imports import Imported, Stage
from workbench.data.reading.options import Kind, ReadOptions
from workbench.data.store import Store
from workbench.errors import WorkbenchError
from workbench.evaluation.comparison import Comparison
from workbench.evaluation.report import Report
from workbench.people import Person, Role, local_user
from workbench.pins import analysis, applying, outside, pipeline, registry, runs, shipping
from workbench.pins.model import SHIPPED
from workbench.pins.runs import Run
from workbench.pins.shipping import Only
from workbench.review import html_report
from workbench.settings import Settings, read_settings
from workbench.truth import exchange, revisions
from workbench.workers import Progress, quietly

PathLike = str | os.PathLike[str]
RunId = str | int | None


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
        self,
        kind: Kind,
        *files: PathLike,
        targeted: bool = False,
        progress: Progress = quietly,
        **options: Any,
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
            store, kind, [Path(f) for f in files], reading, author, make_stage, progress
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
        return venues.snapshot(self.store, [venue_id]).checkins().table()

    def flagged_checkins(self, *, progress: Progress = quietly) -> pd.DataFrame:
        """The check-ins that more likely belong to a neighbour of their venue."""
        self.person.require(Role.REVIEWER)
        return neighbourhood.flagged_checkins(self.store, self.settings.timezone, progress)

    def labels(self) -> gpd.GeoDataFrame:
        """The labels that count, as a feature per shape."""
        return exchange.as_features(revisions.current_labels(self.store))

    # Training

    def sweep(self) -> pd.DataFrame:
        """A row per labelled venue and grid cell."""
        return pipeline.load_truth(self.store, self.settings.recipe()).sweep_table()

    def train(
        self,
        *,
        min_accuracy: float | None = None,
        max_worse: float | None = None,
        note: str = "",
        progress: Progress = quietly,
        **changes: Any,
    ) -> Report:
        """Fit and evaluate every method, and store the run. `changes` overrule settings.toml.

        A run whose shipped pins miss a target is stored too, but `apply` passes over it.
        """
        self.person.require(Role.ENGINEER)
        recipe = self.settings.recipe(**changes)
        targets = {"min_accuracy": min_accuracy, "max_worse": max_worse}
        run = pipeline.train_run(self.store, recipe, self.person.name, progress, **targets)
        registry.set_note(self.store, run, note)
        return run.record.report

    def runs(self) -> pd.DataFrame:
        """A row per run, the newest first."""
        return registry.run_table(self.store)

    def run(self, run: RunId = None) -> Run:
        """A stored run; by default, the latest."""
        return runs.find_run(self.store, run)

    def report(self, run: RunId = None) -> Report:
        """A run's report, with a note if the data has changed since."""
        stored = self.run(run)
        changed = registry.changed_since(stored, registry.fingerprints(self.store))
        notes = [f"The {what} have changed since run {stored.id}." for what in changed]
        return stored.record.report.model_copy(update={"notes": stored.record.report.notes + notes})

    def standing_notes(self) -> list[str]:
        """What must be said beside any of this workspace's figures."""
        return pipeline.standing_notes(self.store)

    def slices(self, by: str, *, method: str = SHIPPED, run: RunId = None) -> pd.DataFrame:
        """Figures for each category, chain, country and so on, the least accurate first."""
        return analysis.slices(self.run(run), by, method)

    def compare(self, first: str, second: str) -> Comparison:
        """Each is a run (`3`), a method of the latest run (`median`), or both (`3:median`)."""

        def parse(name: str) -> tuple[Run, str]:
            run, _, method = name.rpartition(":") if not name.isdigit() else (name, "", SHIPPED)
            return self.run(run or None), method

        return analysis.compare(parse(first), parse(second))

    def evaluate(self, pins_file: PathLike, **options: Any) -> Report:
        """Score anyone's `venue_id, lat, lon` against the labels."""
        truth = pipeline.load_truth(self.store, self.settings.recipe())
        reading = ReadOptions(**options)
        return outside.evaluate_file(truth, Path(pins_file), reading, self.standing_notes())

    def set_note(self, run: RunId, note: str) -> None:
        self.person.require(Role.ENGINEER)
        registry.set_note(self.store, self.run(run), note)

    def promote(self, run: RunId) -> None:
        """Have `apply` use this run, whatever is trained later."""
        self.person.require(Role.ENGINEER)
        registry.promote(self.store, self.run(run), self.person.name)

    def roll_back(self) -> Run:
        self.person.require(Role.ENGINEER)
        return registry.roll_back(self.store, self.person.name)

    def run_in_use(self) -> Run:
        return registry.run_in_use(self.store)

    # Data out

    def apply(
        self,
        *,
        method: str = SHIPPED,
        run: RunId = None,
        only: Only | None = None,
        scheduler: str | None = None,
        progress: Progress = quietly,
    ) -> pd.DataFrame:
        """A pin for every venue: those that ship, or a named method's own, unchecked."""
        self.person.require(Role.REVIEWER)
        if only and method != SHIPPED:
            raise WorkbenchError(f"Only the shipped pins can be narrowed to the {only} ones.")
        stored = self.run_in_use() if run is None else self.run(run)
        folder = applying.apply_run(self.store, stored, method, scheduler, progress)
        if method != SHIPPED:
            return shipping.own_pins(folder).reset_index()
        ships = shipping.Shipping(self.store, folder, stored.record.recipe.radius_m)
        return ships.pins(only).reset_index()

    def export_report(self, file: PathLike, run: RunId = None) -> None:
        """Write a run's report as one self-contained HTML page."""
        page = html_report.render(self.run(run), self.report(run), basemap.BaseMap.of(self.store))
        with replacing(Path(file)) as draft:
            draft.write_text(page, encoding="utf-8")

    def export_tables(self, folder: PathLike, run: RunId = None) -> None:
        """Write the synthesized `train`, `validation` and `test` tables, as Parquet."""
        tables = analysis.synthesized_tables(self.run(run))
        with explaining_disk_errors(Path(folder)):
            Path(folder).mkdir(exist_ok=True)
        for split, table in tables.items():
            write_table(table, Path(folder, f"{split}.parquet"))

    def export_labels(self, file: PathLike) -> None:
        write_table(self.labels(), Path(file))

    def backup(self, folder: PathLike) -> None:
        """Copy the workspace, consistently, while others go on working in it."""
        self.person.require(Role.ENGINEER)
        backup.copy_workspace(self.store, Path(folder).absolute())
