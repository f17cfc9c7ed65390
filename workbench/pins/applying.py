"""Pins for every venue, a partition at a time."""

import hashlib
import shutil

import pandas as pd

from workbench import geo
from workbench.data import venues
from workbench.data.basemap import BaseMap
from workbench.data.checkins import partitions
from workbench.data.files import replacing
from workbench.data.store import Store
from workbench.errors import WorkbenchError
from workbench.pins.batch import Batch
from workbench.pins.census import with_census
from workbench.pins.model import SHIPPED, Model
from workbench.pins.runs import Run
from workbench.pins.training import Progress


def apply_run(store: Store, run: Run, method: str, progress: Progress) -> pd.DataFrame:
    """A row per venue, by id. Pins are stored with the run, and reused until the data changes."""
    methods = [name for name in run.record.report.methods if name != "before"]
    if method not in methods:
        raise WorkbenchError(f"Run {run.id} has no method {method!r}. Use {', '.join(methods)}.")
    with store.exclusive("apply"):
        path = run.folder / "applied" / method / f"{_data_fingerprint(store)}.parquet"
        if not path.exists():
            pins = _compute(store, run, method, progress)
            shutil.rmtree(path.parent, ignore_errors=True)
            path.parent.mkdir(parents=True)
            with replacing(path) as draft:
                pins.to_parquet(draft)
        return pd.read_parquet(path)


def _compute(store: Store, run: Run, method: str, progress: Progress) -> pd.DataFrame:
    snapshot, basemap, model = venues.snapshot(store), BaseMap.of(store), run.model()
    everyone = with_census(store, snapshot)
    everyone.update(run.before_pins())
    parts, pins = list(partitions(everyone)), []
    for n, part in enumerate(parts):
        progress(n / len(parts), "Placing pins")
        batch = Batch(part, snapshot.checkins(part), basemap, run.record.settings)
        pins.append(_place(model, batch, method))
    return pd.concat(pins).sort_index()


def _place(model: Model, batch: Batch, method: str) -> pd.DataFrame:
    pins, before = model.pins(batch, method), batch.before
    return pins[["lat", "lon"]].assign(
        before_lat=before.lat,
        before_lon=before.lon,
        moved_m=geo.distance_m(before.lat, before.lon, pins.lat, pins.lon).round(2),
        reason=pins.reason,
        method=model.default if method == SHIPPED else method,
    )


def _data_fingerprint(store: Store) -> str:
    folders = store.query("SELECT folder FROM imports WHERE taken_back_at IS NULL ORDER BY id")
    return hashlib.sha256(" ".join(folders.folder).encode()).hexdigest()[:16]
