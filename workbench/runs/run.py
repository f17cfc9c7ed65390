"""A run: a folder that freezes what was trained, on what, and how well it did."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import AliasChoices, BaseModel, Field, ValidationError

from workbench.errors import WorkbenchError
from workbench.evaluation.comparison import Comparison
from workbench.evaluation.report import Report, fair_sample
from workbench.pins.choices import Choices
from workbench.settings import SHIPPED, TrainSettings
from workbench.storage.store import Store

if TYPE_CHECKING:
    import geopandas as gpd
    import pandas as pd

RECORD_FILE = "run.json"
LABELS_FILE = "labels.parquet"
SCORED_FILE = "scored.parquet"
BEFORE_FILE = "before.parquet"
METHODS_FOLDER = "methods"
RANKER_FILE = "ranker.json"
"""The ranker's weights, in the methods' folder. Forgetting a user removes it."""


class RunRecord(BaseModel):
    """A run's `run.json`."""

    at: str
    author: str
    settings: TrainSettings = Field(validation_alias=AliasChoices("settings", "recipe"))
    """Runs of workspace format 1 store them as `recipe`."""
    checkins_fingerprint: str
    labels_fingerprint: str
    last_import: int | None = None
    """The number of the newest import at the time. Runs of workspace format 1 lack it."""
    feature_version: str | None = None
    """Identifies the code behind its features. Runs of workspace format 1 lack it."""
    scikit_learn: str
    missed_targets: list[str]
    report: Report
    choices: Choices
    trade_off: list[dict[str, float]]
    curve_method: str
    """The method that the learning curve is about."""
    learning_curve: list[dict[str, float]] | None = None
    """Only older runs store it and `last_doubling`. `runs.learning_curve` gives any run's."""
    last_doubling: Comparison | None = None
    importances: dict[str, dict[str, float]]
    """Those of the methods that the run stores. `runs.analysis.importances` gives all."""


@dataclass(frozen=True)
class Run:
    """A stored run. Its `id` is its number as text, and `record.report` is its report."""

    folder: Path

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def store(self) -> Store:
        """The workspace that it belongs to."""
        return Store(self.folder.parents[1])

    @cached_property
    def record(self) -> RunRecord:
        file = self.folder / RECORD_FILE
        try:
            return RunRecord.model_validate_json(file.read_bytes())
        except (OSError, ValidationError) as error:
            raise WorkbenchError(
                f"Run {self.id} is damaged: {file} cannot be read. Restore the file from a backup, "
                "or move the run's folder out of the workspace."
            ) from error

    def resolve(self, method: str) -> str:
        """The name of one of the run's methods. `shipped` stands for its default method."""
        choices = self.record.choices
        name = choices.default if method == SHIPPED else method
        if name not in choices.gates:
            raise WorkbenchError(
                f"Run {self.id} has no method {name!r}. Use {', '.join(choices.gates)}."
            )
        return name

    def examples(self, method: str) -> "pd.DataFrame":
        """The table that a method learned from, indexed by venue id."""
        return self._table(f"{METHODS_FOLDER}/{method}.parquet")

    @cached_property
    def labels(self) -> "gpd.GeoDataFrame":
        """As they were, each with its `revision`, `group` and `split`, and its venue's columns."""
        import geopandas as gpd

        return gpd.read_parquet(self.folder / LABELS_FILE)

    @cached_property
    def scored(self) -> "pd.DataFrame":
        """A row per held-out venue and method, with the pin and its verdict."""
        return self._table(SCORED_FILE)

    def held_out(self, method: str, *, fair_only: bool = True) -> "pd.DataFrame":
        """One method's rows of `scored`: by default, those that the report counts."""
        if method not in self.record.report.methods:
            methods = ", ".join(self.record.report.methods)
            raise WorkbenchError(f"Run {self.id} has no method {method!r}. Use one of {methods}.")
        pins = self.scored[self.scored.method == method].sort_index()
        return pins.loc[fair_sample(self.labels.loc[pins.index])] if fair_only else pins

    def before_pins(self) -> "pd.DataFrame":
        """The labelled venues' `before_lat` and `before_lon`, and imported `lat` and `lon`.

        A run of workspace format 1 has only the before pins.
        """
        return self._table(BEFORE_FILE).reindex(self.labels.index)

    def _table(self, file: str) -> "pd.DataFrame":
        import pandas as pd

        return pd.read_parquet(self.folder / file)


def list_runs(store: Store) -> list[Run]:
    """Every run, oldest first."""
    with store.read():
        folders = [path for path in store.root.glob("runs/*") if path.name.isdigit()]
    return [Run(folder) for folder in sorted(folders, key=lambda path: int(path.name))]


def find_run(store: Store, run_id: str | int | None) -> Run:
    """The run with that id, or the latest."""
    runs = {run.id: run for run in list_runs(store)}
    if not runs:
        raise WorkbenchError("Nothing has been trained yet. Run `workbench train` first.")
    if run_id is not None and str(run_id) not in runs:
        raise WorkbenchError(f"There is no run {run_id}. The runs are {', '.join(runs)}.")
    return runs[str(run_id) if run_id is not None else list(runs)[-1]]
