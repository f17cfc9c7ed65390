"""Storing a run's fitted methods, loading them, and refitting them when they no longer apply.

A fitted method only makes sense with the code that computed its features. So a run records a
digest of that code, and under any other its methods are fitted again from its frozen labels.
"""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import get_args

import pandas as pd
import sklearn

from workbench.errors import WorkbenchError
from workbench.files.atomic import atomic_write
from workbench.files.reading.options import Kind
from workbench.pins.batch import GroundTruth
from workbench.pins.methods import PinMethod, known_methods
from workbench.pins.model import Model, fit_method
from workbench.runs.batches import BatchLoader
from workbench.runs.feature_version import feature_version
from workbench.runs.run import METHODS_FOLDER, Run
from workbench.runs.venue_stats import venue_stats
from workbench.storage import imports, venues
from workbench.storage.store import Store
from workbench.workers import no_step_progress, run_on_cores

# What our methods store, beyond the types that skops trusts by itself.
_TRUSTED = [
    "numpy.dtype",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.tree._tree.Tree",
]


@dataclass(frozen=True)
class StoredMethod:
    """Where one fitted method of a run lies. It is small enough to send to a worker."""

    run: Run
    name: str
    folder: Path

    def load(self) -> Model:
        """The run's model, with just this method in it."""
        stored_at = self.folder.stat().st_mtime_ns
        return Model({self.name: _load(self, stored_at)}, self.run.record.choices)


def refit_note(run: Run) -> str | None:
    """What to tell whoever applies a run whose methods are not the ones that it stored."""
    models = (run.folder / METHODS_FOLDER / f"{name}.skops" for name in run.record.choices.gates)
    if run.record.feature_version != feature_version():
        cause = "The code behind the features has changed"
    elif not all(map(Path.exists, models)):
        cause = "A user was forgotten"
    else:
        return None
    return (
        f"{cause} since run {run.id}, so its methods are refitted from its frozen labels and "
        "settings. Its report is as it was."
    )


def stored_method(store: Store, run: Run, method: str) -> StoredMethod:
    """Find one of a run's methods, refitting it first if need be."""
    name = run.resolve(method)
    if refit_note(run) is None:
        return StoredMethod(run, name, run.folder / METHODS_FOLDER)
    version = f"{feature_version()}-{sklearn.__version__}"
    folder = store.root / "cache" / "refitted" / run.id / version / name
    with store.exclusive("refit"):
        if not folder.exists():
            kind, truth = _method_class(run, name), _frozen_truth(store, run)
            examples = kind.examples(truth.batch, truth)
            folder.parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(folder) as draft:
                save_method(draft, fit_method(kind, examples, run.record.settings), examples)
    return StoredMethod(run, name, folder)


def save_method(folder: Path, method: PinMethod, examples: pd.DataFrame) -> None:
    """Write a fitted method without pickle, beside the table that it learned from."""
    import skops.io  # it loads all of scikit-learn, which most commands can do without

    folder.mkdir(parents=True, exist_ok=True)
    kept = examples if method.needs_examples_to_load else examples[[]]
    kept.to_parquet(folder / f"{method.name}.parquet")
    skops.io.dump(vars(method), folder / f"{method.name}.skops")


@lru_cache(maxsize=16)
def _load(stored: StoredMethod, stored_at: int) -> PinMethod:
    """The time is for the cache: a folder may be written anew under the same name."""
    import skops.io

    kind, record = _method_class(stored.run, stored.name), stored.run.record
    if record.scikit_learn == sklearn.__version__ or not kind.needs_examples_to_load:
        method = kind()
        try:
            vars(method).update(skops.io.load(stored.folder / f"{stored.name}.skops", _TRUSTED))
        except skops.io.exceptions.UntrustedTypesFoundException:
            pass
        else:
            return method
    return fit_method(
        kind, pd.read_parquet(stored.folder / f"{stored.name}.parquet"), record.settings
    )


def _method_class(run: Run, name: str) -> type[PinMethod]:
    if (kind := known_methods().get(name)) is None:
        raise WorkbenchError(f"Run {run.id} has the method {name!r}. Register or install it first.")
    return kind


def _frozen_truth(store: Store, run: Run) -> GroundTruth:
    """The run's labels and before pins, with what is left of the imports that it had."""
    record, labels = run.record, run.labels
    log = pd.concat(imports.live_imports(store, k) for k in get_args(Kind))
    is_old = log["at"] <= record.at if record.last_import is None else log.id <= record.last_import
    loader = BatchLoader.of(store, record.settings).only_from(set(log.path[is_old]))

    table = venues.snapshot(store, labels.index).venues.reindex(labels.index)
    table = table.fillna({"key": 0, "checkins": 0}).astype({"key": "int64", "checkins": "int64"})
    table = table.assign(**labels[[*venues.ATTRIBUTES, "extra"]], **run.before_pins())
    table = table.join(venue_stats(store, loader.checkins, run_on_cores, no_step_progress))
    return GroundTruth(loader.load(table), labels)
