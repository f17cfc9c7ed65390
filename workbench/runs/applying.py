"""A model's pins for every venue, a partition at a time, here or on a cluster.

Each partition is written as a file of its own, whole or not at all, in a folder that is named after
the data and the code. So a job that was cut short resumes where it stopped, and a finished one is
reused. These pins know nothing of live pins, labels or decisions: `workbench.review` adds those.
"""

import hashlib
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd

from workbench.errors import WorkbenchError
from workbench.files.atomic import atomic_write
from workbench.files.reading.options import Kind
from workbench.pins.batch import Batch
from workbench.pins.few_people import FEW_USERS, is_withheld
from workbench.pins.model import SHIPPED, Model
from workbench.pins.relocation import possibly_relocated, since_relocation
from workbench.runs import fitted_methods
from workbench.runs.batches import BatchLoader
from workbench.runs.feature_version import feature_version
from workbench.runs.fitted_methods import StoredMethod
from workbench.runs.run import Run
from workbench.runs.venue_stats import venue_stats
from workbench.storage import imports, venues
from workbench.storage.checkin_files import partitions
from workbench.storage.store import Store
from workbench.workers import Progress, executor_for, subprogress

_FINISHED = "_finished"


@dataclass(frozen=True)
class ApplyTask:
    """All that a worker needs to be told, which is mostly paths."""

    stored: StoredMethod
    method: str
    """The stored method's name, or `shipped` for its gated pins."""
    loader: BatchLoader


def cached_pins(store: Store, run: Run, method: str) -> Path | None:
    """The folder of a method's pins, if they have been computed for the data as it is now."""
    folder = _cache_folder(store, run, method)
    return folder if (folder / _FINISHED).exists() else None


def apply_run(
    store: Store, run: Run, method: str, scheduler: str | None, progress: Progress
) -> Path:
    """Compute and store a method's pins, unless they are stored, and return their folder."""
    run.resolve(method)
    with executor_for(scheduler) as execute, store.exclusive("apply"):
        folder = _cache_folder(store, run, method)
        if (folder / _FINISHED).exists():
            return folder
        for outdated in set(folder.parent.glob("*")) - {folder}:
            shutil.rmtree(outdated)
        folder.mkdir(parents=True, exist_ok=True)

        stored = fitted_methods.stored_method(store, run, method)
        task = ApplyTask(stored, method, BatchLoader.of(store, run.record.settings))
        all_venues = venues.snapshot(store).venues
        if stored.load().methods[stored.name].uses_venue_stats:
            counting = subprogress(progress, "Counting check-ins")
            all_venues = all_venues.join(
                venue_stats(store, task.loader.checkins, execute, counting)
            )
        calls = [
            (task, part, folder / f"{n:06}.parquet")
            for n, part in enumerate(partitions(all_venues))
        ]
        execute(
            place_partition,
            [call for call in calls if not call[2].exists()],
            subprogress(progress, "Placing pins"),
        )

        if folder != _cache_folder(store, run, method):
            raise WorkbenchError("An import landed while the pins were computed. Apply again.")
        if not all(path.exists() for *_, path in calls):
            raise WorkbenchError(f"The workers did not write to this machine's {folder}.")
        (folder / _FINISHED).touch()
    return folder


def place_partition(task: ApplyTask, partition: pd.DataFrame, path: Path) -> None:
    """Write the `model_pins` of some venues, with their `name`, `category` and `country`."""
    if not task.stored.folder.exists():
        raise WorkbenchError(
            f"A worker cannot see {task.stored.folder}. Mount the workspace there too."
        )
    pins = model_pins(task.stored.load(), task.loader.load(partition), task.method)
    with atomic_write(path) as draft:
        pins.join(partition[["name", "category", "country"]]).to_parquet(draft)


def model_pins(model: Model, batch: Batch, method: str) -> pd.DataFrame:
    """Each venue's `lat`, `lon`, `origin`, `reason`, `method`, confidences and `relocated`.

    A pin that rests on too few people is left empty. Among the shipped pins, a venue that has
    relocated gets its new site.
    """
    pins, before = model.pins(batch, method), batch.before
    is_relocated = possibly_relocated(batch.checkins)
    if method == SHIPPED and is_relocated.any():
        recent = since_relocation(batch.take(np.flatnonzero(is_relocated)))
        pins.loc[is_relocated] = model.pins(recent, model.resolve(method))

    # To a centimetre, except that an imported pin that stays must stay exactly.
    stays = (pins.lat == before.lat) & (pins.lon == before.lon)
    is_imported = stays & batch.venues.lat.notna()
    withheld = is_withheld(batch, pins) | (pins.reason == FEW_USERS)
    lat, lon = (pins[x].where(is_imported, pins[x].round(7)).mask(withheld) for x in ("lat", "lon"))
    origin = np.select([is_imported, stays], ["imported", "centroid"], "model")
    return batch.pins(
        lat,
        lon,
        origin=pd.Series(origin, pins.index, dtype="str").where(lat.notna()),
        reason=pins.reason.mask(withheld, FEW_USERS),
        confidence=pins.confidence.mask(withheld),
        before_confidence=pins.before_confidence,
        method=model.resolve(method),
        relocated=is_relocated,
    )


def _cache_folder(store: Store, run: Run, method: str) -> Path:
    kinds = [kind for kind in get_args(Kind) if kind != "labels"]
    folders = [imports.live_imports(store, kind).folder.tolist() for kind in kinds]
    depends_on = folders, venues.count(store), run.record.at, feature_version()
    digest = hashlib.sha256(str(depends_on).encode()).hexdigest()
    return store.root / "cache" / "pins" / run.id / method / digest[:16]
