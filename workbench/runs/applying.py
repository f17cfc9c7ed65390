"""A model's pins for every venue, a partition at a time, here or on a cluster.

Each partition is written as a file of its own, whole or not at all, in a folder that is named after
the data and the code. So a job that was cut short resumes where it stopped, and a finished one is
reused. These pins know nothing of labels or decisions: `workbench.review` adds those.
"""

import hashlib
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd

from workbench import geo
from workbench.errors import WorkbenchError
from workbench.files.atomic import atomic_write
from workbench.files.reading.options import Kind
from workbench.pins.methods.ranker import Ranker
from workbench.pins.placing import audit_pins, model_pins
from workbench.runs.batches import BatchLoader
from workbench.runs.feature_version import feature_version
from workbench.runs.fitted_methods import StoredMethod
from workbench.runs.model_in_use import ModelInUse, PlainMethods
from workbench.runs.venue_stats import venue_stats
from workbench.storage import imports, releases, venues
from workbench.storage.checkin_files import partitions
from workbench.storage.store import Store
from workbench.storage.venue_pins import live_pins
from workbench.workers import Progress, executor_for, subprogress

AUDIT = "_audit"
"""In place of a method's name, this asks how likely each live pin is to be wrong."""

_FINISHED = "_finished"


@dataclass(frozen=True)
class ApplyTask:
    """All that a worker needs to be told, which is mostly paths."""

    fitted: StoredMethod | PlainMethods
    method: str
    """A method's name, `shipped` for the default method's gated pins, or `AUDIT`."""
    loader: BatchLoader


def cached_pins(store: Store, model: ModelInUse, method: str) -> Path | None:
    """The folder of a method's pins, if they have been computed for the data as it is now."""
    folder = _cache_folder(store, model, method)
    return folder if (folder / _FINISHED).exists() else None


def apply_model(
    store: Store, model: ModelInUse, method: str, scheduler: str | None, progress: Progress
) -> Path:
    """Compute and store a method's pins, unless they are stored, and return their folder."""
    name = Ranker.name if method == AUDIT else model.resolve(method)
    if not venues.count(store):
        raise WorkbenchError("The workspace has no venues yet. Import venues or check-ins first.")
    with executor_for(scheduler) as execute, store.exclusive("apply"):
        folder = _cache_folder(store, model, method)
        if (folder / _FINISHED).exists():
            return folder
        for outdated in set(folder.parent.glob("*")) - {folder}:
            shutil.rmtree(outdated)
        folder.mkdir(parents=True, exist_ok=True)

        fitted = model.find_method(store, name)
        task = ApplyTask(fitted, method, BatchLoader.of(store, model.settings))
        all_venues = _nearby_together(venues.snapshot(store).venues)
        if method == AUDIT:
            all_venues = all_venues.join(live_pins(store)[["lat", "lon"]].add_prefix("before_"))
        if fitted.load().methods[name].uses_venue_stats:
            counting = subprogress(progress, "Counting check-ins")
            stats = venue_stats(store, task.loader.checkins, execute, counting)
            all_venues = all_venues.join(stats)
        calls = [
            (task, part, folder / f"{n:06}.parquet")
            for n, part in enumerate(partitions(all_venues))
        ]
        execute(
            place_partition,
            [call for call in calls if not call[2].exists()],
            subprogress(progress, "Placing pins"),
        )

        if folder != _cache_folder(store, model, method):
            raise WorkbenchError("An import landed while the pins were computed. Apply again.")
        if not all(path.exists() for *_, path in calls):
            raise WorkbenchError(f"The workers did not write to this machine's {folder}.")
        (folder / _FINISHED).touch()
    return folder


def place_partition(task: ApplyTask, partition: pd.DataFrame, path: Path) -> None:
    """Write the pins of some venues, with their `name`, `category` and `country`."""
    if not task.fitted.folder.exists():
        raise WorkbenchError(
            f"A worker cannot see {task.fitted.folder}. Mount the workspace there too."
        )
    model, batch = task.fitted.load(), task.loader.load(partition)
    pins = (
        audit_pins(model, batch) if task.method == AUDIT else model_pins(model, batch, task.method)
    )
    with atomic_write(path) as draft:
        pins.join(partition[["name", "category", "country"]]).to_parquet(draft)


def _nearby_together(table: pd.DataFrame) -> pd.DataFrame:
    """Partitions follow the check-ins' keys. Venues without any keep this order, by their pins."""
    order = geo.z_order(table.lat.fillna(0), table.lon.fillna(0))
    return table.iloc[np.argsort(order, kind="stable")]


def _cache_folder(store: Store, model: ModelInUse, method: str) -> Path:
    kinds = [kind for kind in get_args(Kind) if kind != "labels"]
    folders = [imports.live_imports(store, kind).folder.tolist() for kind in kinds]
    release = releases.latest(store) if method == AUDIT else None
    depends_on = folders, venues.count(store), model.version, feature_version(), release
    digest = hashlib.sha256(str(depends_on).encode()).hexdigest()
    return store.root / "cache" / "pins" / model.name / method / digest[:16]
