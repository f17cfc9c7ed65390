"""A run: a folder that freezes what was trained, on what, and how well it did."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import geopandas as gpd
import pandas as pd
import sklearn
from pydantic import BaseModel

from workbench.data.files import replacing
from workbench.data.store import Store
from workbench.errors import WorkbenchError
from workbench.evaluation.comparison import Comparison
from workbench.evaluation.report import Report, fair_sample
from workbench.pins.methods import PinMethod, known_methods
from workbench.pins.model import SHIPPED, Choices, Model, fit_method
from workbench.pins.training import Trained
from workbench.settings import Recipe

# What our methods store, beyond the types that skops trusts by itself.
_TRUSTED = [
    "numpy.dtype",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.tree._tree.Tree",
]


class Record(BaseModel):
    """A run's `run.json`."""

    at: str
    author: str
    recipe: Recipe
    checkins_fingerprint: str
    labels_fingerprint: str
    scikit_learn: str
    missed_targets: list[str]
    report: Report
    choices: Choices
    trade_off: list[dict[str, float]]
    learning_curve: list[dict[str, float]]
    curve_method: str
    last_doubling: Comparison | None
    """What the second half of the training labels added."""
    importances: dict[str, dict[str, float]]


@dataclass(frozen=True)
class Run:
    folder: Path

    @property
    def id(self) -> str:
        return self.folder.name

    @cached_property
    def record(self) -> Record:
        return Record.model_validate_json((self.folder / "run.json").read_bytes())

    def model(self, method: str = SHIPPED) -> Model:
        """The model that `apply` uses, with just the one method loaded."""
        choices = self.record.choices
        name = choices.default if method == SHIPPED else method
        if name not in choices.gates:
            raise WorkbenchError(
                f"Run {self.id} has no method {name!r}. Use {', '.join(choices.gates)}."
            )
        return Model({name: _load(self, self.record.at, name)}, choices)

    def examples(self, method: str) -> pd.DataFrame:
        return pd.read_parquet(self.folder / "methods" / f"{method}.parquet")

    @cached_property
    def labels(self) -> gpd.GeoDataFrame:
        """As they were, each with its `revision`, `group` and `split`, and its venue's columns."""
        return gpd.read_parquet(self.folder / "labels.parquet")

    @cached_property
    def scored(self) -> pd.DataFrame:
        """A row per held-out venue and method, with the pin and its verdict."""
        return pd.read_parquet(self.folder / "scored.parquet")

    def held_out(self, method: str, *, fair_only: bool = True) -> pd.DataFrame:
        """One method's rows of `scored`: by default, those that the report counts."""
        if method not in self.record.report.methods:
            methods = ", ".join(self.record.report.methods)
            raise WorkbenchError(f"Run {self.id} has no method {method!r}. Use one of {methods}.")
        pins = self.scored[self.scored.method == method].sort_index()
        return pins.loc[fair_sample(self.labels.loc[pins.index])] if fair_only else pins

    def before_pins(self) -> pd.DataFrame:
        """`before_lat` and `before_lon` of every venue that had a pin."""
        return pd.read_parquet(self.folder / "before.parquet")


@lru_cache(maxsize=16)
def _load(run: Run, trained_at: str, name: str) -> PinMethod:
    """The time is for the cache: a workspace that was made anew has another run 1."""
    import skops.io  # it loads all of scikit-learn, which most commands can do without

    if (kind := known_methods().get(name)) is None:
        raise WorkbenchError(f"Run {run.id} has the method {name!r}. Register or install it first.")
    if run.record.scikit_learn != sklearn.__version__:
        return fit_method(kind, run.examples(name), run.record.recipe)
    path, method = run.folder / "methods" / f"{name}.skops", kind()
    try:
        vars(method).update(skops.io.load(path, trusted=_TRUSTED))
    except skops.io.exceptions.UntrustedTypesFoundException:
        return fit_method(kind, run.examples(name), run.record.recipe)
    return method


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
    import skops.io

    with store.exclusive("store-run"):
        run_id = str(max((int(run.id) for run in list_runs(store)), default=0) + 1)
        record.report.run = run_id
        (store.root / "runs").mkdir(exist_ok=True)
        with replacing(store.root / "runs" / run_id) as folder:
            (folder / "methods").mkdir(parents=True)
            (folder / "run.json").write_text(record.model_dump_json(indent=2), encoding="utf-8")
            for name, method in trained.model.methods.items():
                trained.examples[name].to_parquet(folder / "methods" / f"{name}.parquet")
                skops.io.dump(vars(method), folder / "methods" / f"{name}.skops")
            trained.scored.to_parquet(folder / "scored.parquet")
            labels.to_parquet(folder / "labels.parquet")
            venues[["before_lat", "before_lon"]].dropna().to_parquet(folder / "before.parquet")
    return Run(store.root / "runs" / run_id)
