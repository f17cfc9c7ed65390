"""A model's pins for every venue, a partition at a time, here or on a cluster.

Each partition is written as a file of its own, whole or not at all, in a folder that is named after
the data and the code. So a job that was cut short resumes where it stopped, and a finished one is
reused. If nothing but new check-ins has come since, only the venues that got some are placed
again. These pins know nothing of labels or decisions: `workbench.review` adds those.
"""

import hashlib
import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

import pandas as pd
from pydantic import BaseModel

from workbench.errors import WorkbenchError
from workbench.files import duck
from workbench.files.atomic import atomic_write
from workbench.files.chunks import Chunks, small_database
from workbench.pins.methods.ranker import Ranker
from workbench.pins.placing import audit_pins, model_pins
from workbench.runs.batches import BatchLoader
from workbench.runs.feature_version import feature_version
from workbench.runs.fitted_methods import StoredMethod
from workbench.runs.model_in_use import ModelInUse, PlainMethods
from workbench.runs.venue_stats import EngagementFiles, with_stats
from workbench.storage import holdings, imports, releases, venues
from workbench.storage.checkin_files import partitions
from workbench.storage.store import Store
from workbench.storage.venue_pins import live_pins
from workbench.workers import Executor, Progress, executor_for, require_shared, subprogress

AUDIT = "_audit"
"""In place of a method's name, this asks how likely each live pin is to be wrong."""

_FINISHED = "_finished"
_LAYOUT = 2
"""Raise it when the files in a folder of pins change their form."""


@dataclass(frozen=True)
class ApplyTask:
    """All that a worker needs to be told, which is mostly paths."""

    fitted: StoredMethod | PlainMethods
    method: str
    """A method's name, `shipped` for the default method's gated pins, or `AUDIT`."""
    loader: BatchLoader
    engagement: EngagementFiles | None
    """Only for a method that compares a venue with its neighbours."""


class _Basis(BaseModel):
    """What may grow without changing the pins of the venues that it does not name."""

    has_user_ids: bool
    """Whether the few-people rule applies."""
    checkin_folders: list[str]
    known_only_by_labels: list[str]

    @classmethod
    def of(cls, store: Store, loader: BatchLoader) -> Self:
        return cls(
            has_user_ids=loader.has_user_ids,
            checkin_folders=[file.parent.name for file in loader.checkins.files],
            known_only_by_labels=venues.known_only_by_labels(store),
        )

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls.model_validate_json((folder / _FINISHED).read_bytes())

    def extends(self, earlier: Self) -> bool:
        same_start = self.checkin_folders[: len(earlier.checkin_folders)] == earlier.checkin_folders
        return same_start and self.has_user_ids == earlier.has_user_ids


def cached_pins(store: Store, model: ModelInUse, method: str) -> Path | None:
    """The folder of a method's pins, if they have been computed for the data as it is now."""
    folder = _cache_folder(store, model, method)
    return folder if (folder / _FINISHED).exists() else None


def pin_files(folder: Path) -> list[Path]:
    """The files that `apply_model` has written. Each holds venues that are near each other."""
    return sorted(folder.glob("*.parquet"))


def apply_model(
    store: Store, model: ModelInUse, method: str, scheduler: str | None, progress: Progress
) -> Path:
    """Compute and store a method's pins, unless they are stored, and return their folder.

    The folder stays until the job "apply" is next done, so hold that lock to read it slowly.
    """
    name = Ranker.name if method == AUDIT else model.resolve(method)
    if not holdings.count_venues(store):
        raise WorkbenchError("The workspace has no venues yet. Import venues or check-ins first.")
    with store.exclusive("apply") as scratch:
        folder = _cache_folder(store, model, method)
        if (folder / _FINISHED).exists():
            return folder
        folder.mkdir(parents=True, exist_ok=True)

        fitted, loader = model.find_method(store, name), BatchLoader.of(store, model.settings)
        basis, uses_stats = _Basis.of(store, loader), fitted.load().methods[name].uses_venue_stats
        # Without statistics of its neighbours, a venue's pin needs no other venue's check-ins.
        earlier = None if uses_stats else _earlier_pins(folder, basis)
        with executor_for(scheduler) as execute:
            engagement = None
            if uses_stats:
                counting = subprogress(progress, "Counting check-ins")
                engagement = EngagementFiles.write(
                    scratch, store, loader.checkins, execute, counting
                )
            wanted: Chunks = venues.nearby_together(store)
            if earlier:
                wanted = _with_news(wanted, loader, basis, _Basis.read(earlier))
            if method == AUDIT:
                wanted = map(partial(_from_live_pins, store), wanted)
            task = ApplyTask(fitted, method, loader, engagement)
            _place(store, task, wanted, folder, execute, subprogress(progress, "Placing pins"))
        if earlier:
            _carry_over(earlier, folder, scratch)

        if folder != _cache_folder(store, model, method):
            shutil.rmtree(folder)  # some of its pins may be of the newer data
            raise WorkbenchError("An import landed while the pins were computed. Apply again.")
        with atomic_write(folder / _FINISHED) as draft:
            draft.write_text(basis.model_dump_json(), encoding="utf-8")
        for outdated in set(folder.parent.glob("*")) - {folder}:
            shutil.rmtree(outdated)
    return folder


def place_partition(task: ApplyTask, partition: pd.DataFrame, path: Path) -> tuple[Path, int]:
    """Write some venues' pins, `name`, `category` and `country`, unless the file is there."""
    require_shared(task.fitted.folder)
    if not path.exists():
        model, batch = task.fitted.load(), task.loader.load(partition)
        if task.engagement:
            batch = with_stats(batch, task.engagement.around)
        is_audit = task.method == AUDIT
        pins = audit_pins(model, batch) if is_audit else model_pins(model, batch, task.method)
        with atomic_write(path) as draft:
            pins.assign(**partition[["name", "category", "country"]]).reset_index().to_parquet(
                draft
            )
    return path, len(partition)


def _place(
    store: Store,
    task: ApplyTask,
    wanted: Chunks,
    folder: Path,
    execute: Executor,
    report: Callable[[float], None],
) -> None:
    parts = (part for chunk in wanted if len(chunk) for part in partitions(chunk))
    calls = ((task, part, folder / f"{n:06}.parquet") for n, part in enumerate(parts))
    placed, total = 0, holdings.count_venues(store)
    for path, count in execute(place_partition, calls):
        if not path.exists():
            raise WorkbenchError(f"The workers did not write to this machine's {folder}.")
        placed += count
        report(min(placed / total, 1))


def _from_live_pins(store: Store, chunk: pd.DataFrame) -> pd.DataFrame:
    return chunk.join(live_pins(store, chunk.index)[["lat", "lon"]].add_prefix("before_"))


def _earlier_pins(folder: Path, basis: _Basis) -> Path | None:
    """A folder of pins that are outdated only by the venues and check-ins added since."""
    same_but_checkins = f"{folder.name.partition('-')[0]}-*/{_FINISHED}"
    earlier = (finished.parent for finished in folder.parent.glob(same_but_checkins))
    return next((other for other in earlier if basis.extends(_Basis.read(other))), None)


def _with_news(wanted: Chunks, loader: BatchLoader, now: _Basis, then: _Basis) -> Chunks:
    keys = loader.checkins.keys_after(len(then.checkin_folders))
    for chunk in wanted:
        yield chunk[chunk.key.isin(keys) | chunk.index.isin(now.known_only_by_labels)]


def _carry_over(earlier: Path, folder: Path, scratch: Path) -> None:
    """Copy the earlier pins of the venues that were not placed again."""
    file = folder / "carried-over.parquet"
    placed = [other for other in pin_files(folder) if other != file]
    not_placed = f"ANTI JOIN {duck.parquet(placed)} AS new USING (venue_id)" if placed else ""
    maybe_gone = duck.text(json.dumps(_Basis.read(earlier).known_only_by_labels))
    kept = f"""(SELECT * FROM {duck.parquet(pin_files(earlier))}
        WHERE venue_id NOT IN (SELECT unnest({maybe_gone}::JSON::VARCHAR[])))"""
    with small_database(scratch) as work, atomic_write(file) as draft:
        work.execute(f"COPY (SELECT * FROM {kept} AS old {not_placed}) TO {duck.text(draft)}")


def _cache_folder(store: Store, model: ModelInUse, method: str) -> Path:
    """Its name is a digest of all that the pins depend on but a `_Basis`, and then of that."""
    log = [entry for entry in imports.entries(store) if not entry["taken_back_at"]]
    checkins = [entry["folder"] for entry in log if entry["kind"] == "checkins"]
    others = [entry["folder"] for entry in log if entry["kind"] not in ("checkins", "labels")]
    release = releases.latest(store) if method == AUDIT else None
    digests = (
        hashlib.sha256(str(depends_on).encode()).hexdigest()[:16]
        for depends_on in (
            (others, model.version, feature_version(), _LAYOUT, release),
            (checkins, venues.known_only_by_labels(store)),
        )
    )
    return store.root / "cache" / "pins" / model.name / method / "-".join(digests)
