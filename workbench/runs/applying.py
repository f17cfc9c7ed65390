"""A model's pins for every venue, a partition at a time, here or on a cluster.

Each partition is written as a file of its own, whole or not at all, in a folder that is named after
the data and the code. So a job that was cut short resumes where it stopped, and a finished one is
reused. If nothing but new check-ins has come since, only the venues that got some are placed
again. These pins know nothing of labels or decisions: `workbench.review` adds those.
"""

import hashlib
import json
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
from workbench.storage import holdings, imports, releases, venues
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
    if not holdings.count_venues(store):
        raise WorkbenchError("The workspace has no venues yet. Import venues or check-ins first.")
    with executor_for(scheduler) as execute, store.exclusive("apply"):
        folder = _cache_folder(store, model, method)
        if (folder / _FINISHED).exists():
            return folder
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
        else:
            all_venues = _carry_over(folder, task.loader, all_venues)
        calls = [
            (task, part, folder / f"{n:06}.parquet")
            for n, part in enumerate(partitions(all_venues) if len(all_venues) else [])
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
        with atomic_write(folder / _FINISHED) as draft:
            draft.write_text(json.dumps(_checkins_record(task.loader)), encoding="utf-8")
        for outdated in set(folder.parent.glob("*")) - {folder}:
            shutil.rmtree(outdated)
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


def _carry_over(folder: Path, loader: BatchLoader, all_venues: pd.DataFrame) -> pd.DataFrame:
    """Copy the pins that newer check-ins cannot have changed, and return the other venues.

    A venue's pin depends on no other venue's check-ins, unless its method uses venue statistics.
    """
    now = _checkins_record(loader)
    for finished in folder.parent.glob(f"{folder.name.partition('-')[0]}-*/{_FINISHED}"):
        then = json.loads(finished.read_bytes())
        if now[: len(then)] == then:
            visited = all_venues.index[
                all_venues.key.isin(loader.checkins.keys_after(len(then) - 1))
            ]
            pins = pd.read_parquet(finished.parent)
            pins = pins[pins.index.isin(all_venues.index.difference(visited))]
            with atomic_write(folder / "carried-over.parquet") as draft:
                pins.to_parquet(draft)
            return all_venues.drop(pins.index)
    return all_venues


def _checkins_record(loader: BatchLoader) -> list[bool | str]:
    """Whether the few-people rule applies, and then the folder of each import of check-ins."""
    return [loader.has_user_ids, *(file.parent.name for file in loader.checkins.files)]


def _nearby_together(table: pd.DataFrame) -> pd.DataFrame:
    """Partitions follow the check-ins' keys. Venues without any keep this order, by their pins."""
    order = geo.z_order(table.lat.fillna(0), table.lon.fillna(0))
    return table.iloc[np.argsort(order, kind="stable")]


def _cache_folder(store: Store, model: ModelInUse, method: str) -> Path:
    """Its name is a digest of all that the pins depend on but the check-ins, and then of those."""
    kinds = [kind for kind in get_args(Kind) if kind != "labels"]
    folders = {kind: imports.live_imports(store, kind).folder.tolist() for kind in kinds}
    checkins = folders.pop("checkins"), holdings.count_venues(store)
    release = releases.latest(store) if method == AUDIT else None
    digests = (
        hashlib.sha256(str(depends_on).encode()).hexdigest()[:16]
        for depends_on in ((folders, model.version, feature_version(), release), checkins)
    )
    return store.root / "cache" / "pins" / model.name / method / "-".join(digests)
