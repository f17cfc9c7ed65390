"""Pins for every venue, a partition at a time, here or on a cluster.

Each partition is written as a file of its own, whole or not at all, in a folder that is named after
the data. So a job that was cut short resumes where it stopped, and a finished one is reused.
"""

import hashlib
import shutil
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from workbench import geo
from workbench.data import venues
from workbench.data.basemap import BaseMap
from workbench.data.checkins import Source, partitions
from workbench.data.files import replacing
from workbench.data.store import Store
from workbench.errors import WorkbenchError
from workbench.pins.batch import Batch
from workbench.pins.census import census_of
from workbench.pins.pipeline import source_for
from workbench.pins.relocation import possibly_relocated
from workbench.pins.runs import Run
from workbench.workers import Progress, during, spread_over

_FINISHED = "_finished"


@dataclass(frozen=True)
class Job:
    """All that a worker needs to be told, which is mostly paths."""

    run: Run
    method: str
    source: Source
    basemap: BaseMap

    def batch(self, own: pd.DataFrame) -> Batch:
        """`own` has the run's `before_lat` and `before_lon`, except for venues that came later."""
        checkins = self.source.read(own)
        later = venues.with_before_pins(own, *checkins.filtered_centroid())
        own = own.fillna({name: later[name] for name in ("before_lat", "before_lon")})
        return Batch(own, checkins, self.basemap, self.run.record.recipe)


def stored_pins(store: Store, run: Run, method: str) -> Path | None:
    """The folder of a method's pins, if they have been computed for the data as it is now."""
    folder = _folder(store, run, method)
    return folder if (folder / _FINISHED).exists() else None


def apply_run(
    store: Store, run: Run, method: str, scheduler: str | None, progress: Progress
) -> Path:
    """Compute and store a method's pins, unless they are stored, and return their folder."""
    (fitted,) = run.model(method).methods.values()
    with spread_over(scheduler) as spread, store.exclusive("apply"):
        folder = _folder(store, run, method)
        if (folder / _FINISHED).exists():
            return folder
        for outdated in set(folder.parent.glob("*")) - {folder}:
            shutil.rmtree(outdated)
        folder.mkdir(parents=True, exist_ok=True)

        snapshot = venues.snapshot(store)
        job = Job(run, method, source_for(snapshot, run.record.recipe), BaseMap.of(store))
        everyone = snapshot.venues.join(run.before_pins())
        if fitted.uses_census:
            counting = during(progress, "Counting check-ins")
            everyone = everyone.join(census_of(store, job.source, spread, counting))
        calls = [
            (job, part, folder / f"{n:06}.parquet") for n, part in enumerate(partitions(everyone))
        ]
        spread(
            place_partition,
            [c for c in calls if not c[2].exists()],
            during(progress, "Placing pins"),
        )

        if folder != _folder(store, run, method):
            raise WorkbenchError("An import landed while the pins were computed. Apply again.")
        if not all(path.exists() for *_, path in calls):
            raise WorkbenchError(f"The workers did not write to this machine's {folder}.")
        (folder / _FINISHED).touch()
    return folder


def place_partition(job: Job, own: pd.DataFrame, path: Path) -> None:
    if not job.run.folder.exists():
        raise WorkbenchError(
            f"A worker cannot see {job.run.folder}. Mount the workspace there too."
        )
    model, batch = job.run.model(job.method), job.batch(own)
    pins, before = model.pins(batch, job.method), batch.before
    # To a centimetre, except that a pin that stays must stay exactly.
    stays = (pins.lat == before.lat) & (pins.lon == before.lon)
    lat, lon = (pins[axis].where(stays, pins[axis].round(7)) for axis in ("lat", "lon"))
    table = batch.pins(
        lat,
        lon,
        before_lat=before.lat,
        before_lon=before.lon,
        moved_m=geo.distance_m(before.lat, before.lon, lat, lon).round(2),
        reason=pins.reason,
        confidence=pins.confidence,
        method=model.resolve(job.method),
        relocated=possibly_relocated(batch.checkins),
        before_confidence=pins.before_confidence,
    )
    with replacing(path) as draft:
        table.join(own[["name", "category", "country"]]).to_parquet(draft)


def _folder(store: Store, run: Run, method: str) -> Path:
    data = store.query(
        """SELECT folder FROM imports WHERE taken_back_at IS NULL AND kind <> 'labels'
        UNION ALL SELECT count(*) FROM venues"""
    )
    digest = hashlib.sha256(str(data.folder.tolist()).encode()).hexdigest()
    return run.folder / "applied" / method / digest[:16]
