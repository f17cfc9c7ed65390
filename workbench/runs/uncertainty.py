"""How sure the latest run is of unlabelled venues, for the queue's least-sure-first order.

These venues lie all over the catalogue and few teams use that order, so they are rated when
somebody first asks for it and not by training.
"""

import hashlib

import pandas as pd

from workbench.labeling import queue
from workbench.pins.placing import model_pins
from workbench.runs.batches import BatchLoader
from workbench.runs.feature_version import feature_version
from workbench.runs.fitted_methods import stored_method
from workbench.runs.nearby_stats import load_venues
from workbench.runs.run import Run, list_runs
from workbench.settings import SHIPPED
from workbench.storage import imports
from workbench.storage.store import Store

_VENUES_TO_RATE = 3000
_RATED_FOR = "uncertain venues rated for"
"""The name of the fact that holds a digest of all that the stored ratings depend on."""


def rate_unlabelled(store: Store) -> None:
    """Give the queue the confidence in a sample of venues, unless it has that for today's data."""
    if not (runs := list_runs(store)):
        return
    log = imports.whole_log(store)[["folder", "taken_back_at"]].to_csv()
    depends_on = runs[-1].record.model_dump_json(), log, feature_version()
    digest = hashlib.sha256(str(depends_on).encode()).hexdigest()
    if store.fact(_RATED_FOR) == digest:
        return
    confidence = _confidence(runs[-1], queue.first_unlabelled(store, _VENUES_TO_RATE))
    with store.write() as db:
        queue.set_confidence(db, confidence)
    store.set_fact(_RATED_FOR, digest)


def _confidence(run: Run, venue_ids: list[str]) -> pd.Series:
    if not venue_ids:
        return pd.Series()
    model, store = stored_method(run.store, run, SHIPPED).load(), run.store
    with_stats = model.methods[model.choices.default].uses_venue_stats
    loader = BatchLoader.of(store, run.record.settings)
    batch = load_venues(store, loader, venue_ids, with_stats=with_stats)
    return model_pins(model, batch, SHIPPED).confidence
