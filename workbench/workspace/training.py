"""The steps of `Workspace` that train runs, and read and choose among them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path
from types import EllipsisType
from typing import TYPE_CHECKING

from workbench.files.atomic import atomic_write, explaining_disk_errors
from workbench.files.reading.options import ReadOptions
from workbench.people import Role
from workbench.settings import SHIPPED
from workbench.workers import Progress, no_progress
from workbench.workspace.contents import ContentSteps
from workbench.workspace.folder import PathLike, RunId

if TYPE_CHECKING:
    import pandas as pd

    from workbench.evaluation.comparison import Comparison
    from workbench.evaluation.report import Report
    from workbench.runs.run import Run


class TrainSteps(ContentSteps):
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
