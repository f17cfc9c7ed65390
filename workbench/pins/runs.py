"""A run: a folder that freezes what was trained, on what, and how well it did."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import geopandas as gpd
import pandas as pd
from pydantic import BaseModel

from workbench.data.files import replacing
from workbench.data.store import Store
from workbench.errors import WorkbenchError
from workbench.evaluation.report import Report
from workbench.pins.model import Model
from workbench.pins.training import Trained
from workbench.settings import Settings


class Record(BaseModel):
    """A run's `run.json`."""

    at: str
    author: str
    seed: int
    folds: int | None
    settings: Settings
    checkins_fingerprint: str
    labels_fingerprint: str
    scikit_learn: str
    report: Report


@dataclass(frozen=True)
class Run:
    folder: Path

    @property
    def id(self) -> str:
        return self.folder.name

    @cached_property
    def record(self) -> Record:
        return Record.model_validate_json((self.folder / "run.json").read_bytes())

    def model(self) -> Model:
        return Model.load(self.folder / "model.skops")

    def labels(self) -> gpd.GeoDataFrame:
        """The labels as they were, each with its `revision`, `group` and `split`."""
        return gpd.read_parquet(self.folder / "labels.parquet")

    def scored(self) -> pd.DataFrame:
        """A row per held-out venue and method, with the pin and its verdict."""
        return pd.read_parquet(self.folder / "scored.parquet")

    def before_pins(self) -> pd.DataFrame:
        """`before_lat` and `before_lon` of every venue that had a pin."""
        return pd.read_parquet(self.folder / "before.parquet")


def list_runs(store: Store) -> list[Run]:
    """Oldest first."""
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


def store_run(
    store: Store, record: Record, trained: Trained, labels: gpd.GeoDataFrame, venues: pd.DataFrame
) -> Run:
    with store.exclusive("store-run"):
        run_id = str(max((int(run.id) for run in list_runs(store)), default=0) + 1)
        record.report.run = run_id
        (store.root / "runs").mkdir(exist_ok=True)
        with replacing(store.root / "runs" / run_id) as folder:
            (folder / "examples").mkdir(parents=True)
            (folder / "run.json").write_text(record.model_dump_json(indent=2), encoding="utf-8")
            trained.model.save(folder / "model.skops")
            trained.scored.to_parquet(folder / "scored.parquet")
            for method, examples in trained.examples.items():
                examples.to_parquet(folder / "examples" / f"{method}.parquet")
            labels.to_parquet(folder / "labels.parquet")
            venues[["before_lat", "before_lon"]].dropna().to_parquet(folder / "before.parquet")
    return Run(store.root / "runs" / run_id)
