"""The steps of the loop, for Python, the command line and the app alike."""

import os
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, get_args

import geopandas as gpd
import pandas as pd

from workbench import neighbourhood
from workbench.data import (
    backup,
    basemap,
    checkin_store,
    imports,
    releases,
    venue_files,
    venue_pins,
    venues,
)
from workbench.data.duck import Duck
from workbench.data.export import check_output, write_table
from workbench.data.files import explaining_disk_errors, replacing
from workbench.data.imports import Imported, Stage
from workbench.data.reading.options import Kind, ReadOptions
from workbench.data.releases import Release
from workbench.data.store import Store
from workbench.errors import WorkbenchError
from workbench.evaluation.comparison import Comparison
from workbench.evaluation.report import Report
from workbench.forgetting import forget_user
from workbench.people import Person, Role, local_user
from workbench.pins.holding import HoldRule
from workbench.pins.model import SHIPPED
from workbench.review import decisions, duplicates, html_report, releasing, shipping
from workbench.review.releasing import ReleasePreview
from workbench.review.session import ReviewSession
from workbench.review.shipping import Only, Shipping
from workbench.runs import analysis, applying, external_pins, registry, training
from workbench.runs.batches import load_truth
from workbench.runs.fitted_methods import refit_note
from workbench.runs.run import Run, find_run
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

    @property
    def hold_rule(self) -> HoldRule:
        return HoldRule()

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
                    placed = decisions.read(store, decisions.BY_HAND, undone_too=True)
                    return partial(venue_files.stage, store, placed)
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
            "venues": venue_files.take_back,
            "labels": exchange.take_back,
        }
        undo.get(imports.kind_of(self.store, import_id), basemap.take_back)(self.store, import_id)

    def forget_user(self, user_id: str) -> int:
        """Delete a user's check-ins for good, keep them out of later imports, and count them."""
        self.person.require(Role.ENGINEER)
        return forget_user(self.store, user_id.strip())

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
        return load_truth(self.store, self.settings.recipe()).sweep_table()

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
        run = training.train_run(
            self.store, recipe, self.person.name, progress, hold_rule=self.hold_rule, **targets
        )
        registry.set_note(self.store, run, note)
        return run.record.report

    def runs(self) -> pd.DataFrame:
        """A row per run, the newest first."""
        return registry.run_table(self.store)

    def run(self, run: RunId = None) -> Run:
        """A stored run; by default, the latest."""
        return find_run(self.store, run)

    def report(self, run: RunId = None) -> Report:
        """A run's report, with a note if the data has changed since."""
        stored = self.run(run)
        changed = registry.changed_since(stored, registry.fingerprints(self.store))
        notes = [f"The {what} have changed since run {stored.id}." for what in changed]
        return stored.record.report.model_copy(update={"notes": stored.record.report.notes + notes})

    def standing_notes(self) -> list[str]:
        """What must be said beside any of this workspace's figures."""
        return training.standing_notes(self.store)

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
        truth = load_truth(self.store, self.settings.recipe())
        reading = ReadOptions(**options)
        return external_pins.evaluate_file(
            self.store, truth, Path(pins_file), reading, self.standing_notes()
        )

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
        if method == SHIPPED:
            return self._shipping(stored, scheduler, progress).export(only).reset_index()
        folder = applying.apply_run(self.store, stored, method, scheduler, progress)
        return shipping.export_method(self.store, stored, method, folder).reset_index()

    def notes_on_pins(self, run: RunId = None) -> list[str]:
        """What to know about the pins that `apply` gives with a run."""
        stored = self.run_in_use() if run is None else self.run(run)
        return [*self.report(stored.id).notes, *filter(None, [refit_note(stored)])]

    def review(self) -> ReviewSession:
        """Start deciding the pins of the run in use."""
        return ReviewSession(self, cache(lambda: self._shipping(self.run_in_use())))

    def duplicates(self) -> pd.DataFrame:
        """The pairs of venues with like names on the same spot that nobody has decided yet."""
        self.person.require(Role.REVIEWER)
        settled, _ = self._shipping(self.run_in_use()).current()
        return duplicates.likely_duplicates(self.store, settled)

    # Releases

    def preview_release(
        self, *, scheduler: str | None = None, progress: Progress = quietly
    ) -> ReleasePreview:
        """Say what a release would change, without making one."""
        self.person.require(Role.REVIEWER)
        return releasing.preview(self.store, self._shipping(self.run_in_use(), scheduler, progress))

    def release(
        self,
        output: PathLike | None = None,
        *,
        delta: PathLike | None = None,
        note: str = "",
        as_previewed: ReleasePreview | None = None,
        scheduler: str | None = None,
        progress: Progress = quietly,
    ) -> Release:
        """Freeze the pins that ship, and make them the live pins."""
        self.person.require(Role.REVIEWER)
        output, delta = (Path(file) if file else None for file in (output, delta))
        for file in filter(None, [output, delta]):
            check_output(file)
            if file.is_dir():
                raise WorkbenchError(f"Cannot write {file}: it is a folder.")
        if output and delta and output.resolve() == delta.resolve():
            raise WorkbenchError(f"The release and its delta cannot both be written to {output}.")
        ships = self._shipping(self.run_in_use(), scheduler, progress)
        return releasing.release(
            self.store,
            ships,
            self.person.name,
            note,
            output=output,
            delta=delta,
            as_previewed=as_previewed,
        )

    def releases(self) -> pd.DataFrame:
        """A row per release, the newest first."""
        return releasing.release_table(self.store)

    def released_pins(self, release: int, *, only_delta: bool = False) -> pd.DataFrame:
        """A release's pins, the same for ever, in the columns of `apply`."""
        self.person.require(Role.REVIEWER)
        pins = releases.read(self.store, releases.find(self.store, int(release)).number)
        return (pins[venue_pins.is_changed(pins)] if only_delta else pins).reset_index()

    def export_release(
        self, release: int, file: PathLike, *, delta: PathLike | None = None
    ) -> None:
        """Write a release again, and its delta too if a file is named for it."""
        write_table(self.released_pins(release), Path(file))
        if delta:
            write_table(self.released_pins(release, only_delta=True), Path(delta))

    def history(self, venue_id: str) -> pd.DataFrame:
        """Each pin that a venue has had, oldest first, with why, who and when."""
        self.person.require(Role.REVIEWER)
        history = venue_pins.history(self.store, venue_id)
        if history.empty and venues.file_pins(self.store, [venue_id]).empty:
            raise WorkbenchError(f"There is no venue {venue_id!r}.")
        return history

    def revert(self, venue_id: str, to: int, *, comment: str = "") -> None:
        """Have the next release ship the pin that a venue had in the release `to`."""
        self.review().revert(venue_id, int(to), comment)

    def _shipping(
        self, run: Run, scheduler: str | None = None, progress: Progress = quietly
    ) -> Shipping:
        folder = applying.apply_run(self.store, run, SHIPPED, scheduler, progress)
        return Shipping(self.store, run, folder, self.hold_rule)

    # Files out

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
