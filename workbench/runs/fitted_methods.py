"""Storing a run's fitted methods, loading them, and refitting them when they no longer apply.

A fitted method only makes sense with the code that computed its features. So a run records a
digest of that code, and under any other its methods are fitted again from its frozen labels.

Every method's table is stored. The ranker's weights are stored as JSON, and what a user's own
method has learned in skops. The other built-in methods are fitted from their tables when they are
needed, which is quicker than loading skops.
"""

from dataclasses import dataclass
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import get_args

import pandas as pd

from workbench.errors import WorkbenchError
from workbench.files.atomic import atomic_write
from workbench.files.reading.options import Kind
from workbench.pins.batch import GroundTruth
from workbench.pins.location import LocationModel
from workbench.pins.methods import PinMethod, is_built_in, known_methods
from workbench.pins.methods.ranker import Ranker
from workbench.pins.model import Model, fit_method
from workbench.runs.batches import BatchLoader
from workbench.runs.feature_version import feature_version
from workbench.runs.nearby_stats import with_venue_stats
from workbench.runs.run import METHODS_FOLDER, RANKER_FILE, Run
from workbench.storage import imports, venues
from workbench.storage.store import Store

# What a method may store, beyond the types that skops trusts by itself.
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
    if run.record.feature_version != feature_version():
        cause = "The code behind the features has changed"
    elif not (run.folder / METHODS_FOLDER / RANKER_FILE).exists():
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
    code = f"{feature_version()}-{version('scikit-learn')}"
    folder = store.root / "cache" / "refitted" / run.id / code / name
    with store.exclusive("refit"):
        if not folder.exists():
            kind = method_class(run, name)
            truth = frozen_truth(store, run, kind)
            examples = kind.examples(truth.batch, truth)
            folder.parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(folder) as draft:
                save_examples(draft, kind, examples)
                save_method(draft, fit_method(kind, examples, run.record.settings))
    return StoredMethod(run, name, folder)


def save_examples(folder: Path, kind: type[PinMethod], examples: pd.DataFrame) -> None:
    """Write the table that a method learns from."""
    folder.mkdir(parents=True, exist_ok=True)
    kept = examples if kind.needs_examples_to_load else examples[[]]
    kept.to_parquet(folder / f"{kind.name}.parquet")


def save_method(folder: Path, method: PinMethod) -> None:
    """Write what a method has learned, without pickle, unless its table is enough."""
    if isinstance(method, Ranker):
        (folder / RANKER_FILE).write_text(method.model.model_dump_json(), encoding="utf-8")
    elif not is_built_in(method.name):
        import skops.io  # it loads all of scikit-learn, which takes seconds

        skops.io.dump(vars(method), folder / f"{method.name}.skops")


@lru_cache(maxsize=16)
def _load(stored: StoredMethod, stored_at: int) -> PinMethod:
    """The time is for the cache: a folder may be written anew under the same name."""
    kind, record = method_class(stored.run, stored.name), stored.run.record
    if kind is Ranker:
        return Ranker(LocationModel.model_validate_json((stored.folder / RANKER_FILE).read_bytes()))
    if not is_built_in(kind.name) and (method := _load_users_method(stored, kind)):
        return method
    examples = pd.read_parquet(stored.folder / f"{stored.name}.parquet")
    return fit_method(kind, examples, record.settings)


def _load_users_method(stored: StoredMethod, kind: type[PinMethod]) -> PinMethod | None:
    """None if it has to be fitted from its table instead."""
    import skops.io

    if stored.run.record.scikit_learn != version("scikit-learn") and kind.needs_examples_to_load:
        return None
    method = kind()
    try:
        vars(method).update(skops.io.load(stored.folder / f"{stored.name}.skops", _TRUSTED))
    except skops.io.exceptions.UntrustedTypesFoundException:
        return None
    return method


def method_class(run: Run, name: str) -> type[PinMethod]:
    """The class of one of a run's methods."""
    if (kind := known_methods().get(name)) is None:
        raise WorkbenchError(f"Run {run.id} has the method {name!r}. Register or install it first.")
    return kind


def frozen_truth(store: Store, run: Run, kind: type[PinMethod]) -> GroundTruth:
    """The run's labels and before pins, with what is left of its imports, for one method."""
    record, labels = run.record, run.labels
    log = pd.concat(imports.live_imports(store, k) for k in get_args(Kind))
    is_old = log["at"] <= record.at if record.last_import is None else log.id <= record.last_import
    loader = BatchLoader.of(store, record.settings).only_from(set(log.path[is_old]))

    table = venues.snapshot(store, labels.index).venues.reindex(labels.index)
    table = table.fillna({"key": 0, "checkins": 0}).astype({"key": "int64", "checkins": "int64"})
    table = table.assign(**labels[[*venues.ATTRIBUTES, "extra"]], **run.before_pins())
    batch = loader.load(table)
    if kind.uses_venue_stats:
        batch = with_venue_stats(store, loader.checkins, batch)
    return GroundTruth(batch, labels)
