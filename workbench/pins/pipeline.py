"""From what a workspace holds to a stored run."""

import hashlib

import pandas as pd
import sklearn

from workbench.data import venues
from workbench.data.basemap import BaseMap
from workbench.data.store import Store, now
from workbench.errors import WorkbenchError
from workbench.evaluation import splits
from workbench.evaluation.report import Report, figures_by_method
from workbench.pins import training
from workbench.pins.batch import Batch, Truth
from workbench.pins.census import with_census
from workbench.pins.runs import Record, Run, store_run
from workbench.pins.training import Progress
from workbench.settings import Settings
from workbench.truth.revisions import current_labels

SIMULATED = "simulated"
"""The name of the fact that marks a demo workspace. Its value is the note for its reports."""


def load_truth(store: Store, settings: Settings) -> Truth:
    """The labelled venues with their check-ins and before pins, but without the census."""
    labels = current_labels(store)
    if labels.empty:
        raise WorkbenchError("No venue is labelled yet. Draw some in the app, or import labels.")
    snapshot = venues.snapshot(store, labels.index)
    checkins = snapshot.checkins()
    own = venues.with_before_pins(snapshot.venues, *checkins.filtered_centroid())
    return Truth(Batch(own, checkins, BaseMap.of(store), settings), labels)


def train_run(
    store: Store, settings: Settings, author: str, folds: int | None, seed: int, progress: Progress
) -> Run:
    progress(0, "Reading labels and check-ins")
    labels = current_labels(store)
    labels["group"] = splits.find_groups(labels.block)
    training.check_enough(len(labels), labels.group.nunique(), folds)
    labels["split"] = splits.assign_splits(labels.group, splits.stored_splits(store))

    snapshot = venues.snapshot(store)
    everyone = with_census(store, snapshot)
    own = everyone.loc[labels.index]
    truth = Truth(Batch(own, snapshot.checkins(own), BaseMap.of(store), settings), labels)
    trained = training.train(truth, folds, seed, progress)

    held_out = labels.index.isin(trained.scored.index)
    scope = f"{held_out.sum():,} venues in {labels.group[held_out].nunique():,} held-out blocks"
    report = Report(
        scope=f"{scope} ({f'{folds} folds' if folds else 'the test split'})",
        radius_m=settings.radius_m,
        methods=figures_by_method(trained.scored),
        default_method=trained.model.default,
        ceiling=truth.accurate_cells[held_out].any(axis=1).mean(),
        notes=standing_notes(store),
    )
    record = Record(
        at=now(),
        author=author,
        seed=seed,
        folds=folds,
        settings=settings,
        checkins_fingerprint=snapshot.fingerprint,
        labels_fingerprint=_fingerprint(labels.revision),
        scikit_learn=sklearn.__version__,
        report=report,
    )
    progress(0.95, "Storing the run")
    run = store_run(store, record, trained, labels, everyone)
    splits.store_splits(store, labels.split)
    return run


def standing_notes(store: Store) -> list[str]:
    """What must be said wherever this workspace's figures appear."""
    return list(filter(None, [store.fact(SIMULATED)]))


def changes_since(store: Store, run: Run) -> list[str]:
    """Sentences on what is no longer as the run found it."""
    counting = store.query("SELECT revision_id FROM standings WHERE revision_id IS NOT NULL")
    changed = {
        "check-ins": venues.snapshot(store, []).fingerprint != run.record.checkins_fingerprint,
        "labels": _fingerprint(counting.revision_id) != run.record.labels_fingerprint,
    }
    return [f"The {what} have changed since run {run.id}." for what in changed if changed[what]]


def _fingerprint(revision_ids: pd.Series) -> str:
    return hashlib.sha256(str(sorted(revision_ids.tolist())).encode()).hexdigest()
