"""From what a workspace holds to a stored run."""

from importlib.metadata import version

import numpy as np
import pandas as pd
import shapely

from workbench import geo
from workbench.errors import WorkbenchError
from workbench.evaluation import splits
from workbench.evaluation.comparison import Comparison
from workbench.evaluation.report import DistanceFigures, Report, fair_sample, figures_by_method
from workbench.evaluation.rule import score
from workbench.files.atomic import atomic_write
from workbench.labeling import queue
from workbench.labeling.revisions import current_labels, labels_without_block
from workbench.pins import cross_validation
from workbench.pins.batch import Batch, GroundTruth
from workbench.pins.cross_validation import Trained
from workbench.pins.few_people import FEW_USERS, is_withheld
from workbench.pins.holding import HoldRule
from workbench.pins.methods import known_methods
from workbench.pins.methods.ranker import Ranker
from workbench.pins.selection import SIMPLE
from workbench.runs import run as run_files
from workbench.runs.batches import BatchLoader, has_no_evidence, unmatched_labels_note
from workbench.runs.feature_version import feature_version
from workbench.runs.fitted_methods import save_examples, save_method
from workbench.runs.nearby_stats import load_venues
from workbench.runs.registry import labels_fingerprint
from workbench.runs.run import Run, RunRecord, list_runs
from workbench.runs.stored_splits import store_splits, stored_splits
from workbench.settings import SHIPPED, TrainSettings
from workbench.storage import imports, venues
from workbench.storage.checkin_imports import NOTHING_TO_CLUSTER, has_nothing_to_cluster
from workbench.storage.holdings import current_revisions, data_caveats
from workbench.storage.store import Store, now
from workbench.workers import Progress, no_progress, subprogress

FEW_LABELS = 2000
"""With fewer labels than this, the test split is too small, and five folds are the default."""

_LABELS_TO_REHEARSE = 30
_FROZEN_PINS = ["before_lat", "before_lon", "lat", "lon"]


def train_run(
    store: Store,
    settings: TrainSettings,
    author: str,
    progress: Progress,
    *,
    hold_rule: HoldRule,
    min_accuracy: float | None,
    max_worse: float | None,
) -> Run:
    """Train on the current labels, and store the run. Without folds, hold out the test split."""
    labels = current_labels(store)
    if labels.empty:
        raise WorkbenchError(
            "No venue has a label with a block yet. Draw some in the app, or import labels and "
            "streets. Until then, `apply` and `audit` use the built-in model."
        )
    labels["group"] = splits.find_groups(labels.block)
    labels["split"] = splits.assign_splits(labels.group, stored_splits(store))
    fair = fair_sample(labels if settings.folds else labels[labels.split == "test"])

    with store.read() as db:
        last_import = imports.last_import(db)
    loader = BatchLoader.of(store, settings)

    reading = subprogress(progress, "Reading check-ins", 0, 0.1)
    labelled = load_venues(store, loader, labels.index, with_stats=True, report=reading)
    truth = GroundTruth(labelled, labels)
    _check_data(truth.batch)
    trained = cross_validation.train(truth, progress)
    default = trained.model.methods[trained.model.choices.default]

    progress(0.95, "Storing the run")
    report = _report(truth, trained, fair, hold_rule, data_caveats(store))
    if len(points := labels_without_block(store)):
        batch = load_venues(store, loader, points.index, with_stats=default.uses_venue_stats)
        shipped = trained.model.pins(batch)
        report.without_block = {
            name: DistanceFigures.of(score(points, batch.before, pins, settings.radius_m))
            for name, pins in (("before", batch.before), (SHIPPED, shipped))
        }
    record = RunRecord(
        at=now(),
        author=author,
        settings=settings,
        checkins_fingerprint=loader.checkins.fingerprint,
        labels_fingerprint=labels_fingerprint(labels.revision.tolist()),
        last_import=last_import,
        feature_version=feature_version(),
        scikit_learn=version("scikit-learn"),
        missed_targets=report.misses(min_accuracy, max_worse),
        report=report,
        choices=trained.model.choices,
        trade_off=trained.trade_off.to_dict("records"),
        curve_method=default.name if len(trained.examples[default.name]) else Ranker.name,
        importances={
            n: m.importances(trained.examples[n]) for n, m in trained.model.methods.items()
        },
    )

    progress(1, "Storing the run")  # the last chance to cancel
    with store.exclusive("store-run"):
        if not all(file.exists() for file in loader.checkins.files):
            raise WorkbenchError("Check-ins were deleted while the run was trained. Train again.")
        run = _store_run(store, record, trained, truth)
    with store.write() as db:
        store_splits(db, labels.split)
        queue.add_rechecks(db, labels.index[truth.batch.venues.relocated > 0])
    return run


def _store_run(store: Store, record: RunRecord, trained: Trained, truth: GroundTruth) -> Run:
    record.report.run = str(max((int(run.id) for run in list_runs(store)), default=0) + 1)
    run = Run(store.root / "runs" / record.report.run)
    run.folder.parent.mkdir(exist_ok=True)
    with atomic_write(run.folder) as folder:
        for name, kind in known_methods().items():
            save_examples(folder / run_files.METHODS_FOLDER, kind, trained.examples[name])
        for method in trained.model.methods.values():
            save_method(folder / run_files.METHODS_FOLDER, method)
        (folder / run_files.RECORD_FILE).write_text(record.model_dump_json(indent=2), "utf-8")
        trained.scored.to_parquet(folder / run_files.SCORED_FILE)
        _with_venue_columns(truth).to_parquet(folder / run_files.LABELS_FILE)
        truth.batch.venues[_FROZEN_PINS].to_parquet(folder / run_files.BEFORE_FILE)
    return run


def rehearse(store: Store) -> None:
    """Train on a few labels and store nothing, so that libraries and kernels are loaded."""
    labels = current_labels(store)[:_LABELS_TO_REHEARSE]
    settings = TrainSettings(folds=2, trees=1, features=("spread", "accuracy", "map"))
    loader = BatchLoader.of(store, settings, with_neighbours=False)
    batch = load_venues(store, loader, labels.index, with_stats=False)
    labels = labels.assign(group=splits.find_groups(labels.block))
    cross_validation.train(GroundTruth(batch, labels), no_progress)
    feature_version()  # of the code that is loaded, even if it is upgraded before the real run


def with_default_folds(store: Store, settings: TrainSettings) -> TrainSettings:
    """Choose five folds for a small set of labels, unless the settings name a number."""
    if settings.folds is None and len(current_revisions(store)) < FEW_LABELS:
        return settings.model_copy(update={"folds": 5})
    return settings


def _check_data(batch: Batch) -> None:
    checkins, settings = batch.checkins, batch.settings
    if not checkins.counts.any() and batch.venues.checkins.any():
        raise WorkbenchError(
            "No labelled venue has check-ins in the time window. Widen it; check-ins without a "
            "time are outside any window."
        )
    if has_no_evidence(batch).all():
        raise WorkbenchError(
            "No labelled venue has check-ins or a pin. Import some, or check that the labels use "
            "the same venue ids as the other files."
        )
    if has_nothing_to_cluster(checkins.at_one_point().sum(), (checkins.counts > 1).sum()):
        raise WorkbenchError(f"Cannot train: {NOTHING_TO_CLUSTER}")
    if settings.feature_columns:
        known = list(venues.with_extra_columns(batch.venues[["extra"]]))
        if unknown := [name for name in settings.feature_columns if name not in known]:
            raise WorkbenchError(
                f"No labelled venue has {unknown[0]!r}. They have: {', '.join(known)}."
            )


def _report(
    truth: GroundTruth, trained: Trained, fair: pd.Index, hold_rule: HoldRule, notes: list[str]
) -> Report:
    labels, settings, choices = truth.labels, truth.batch.settings, trained.model.choices
    scored = trained.scored[fair.get_indexer(trained.scored.index) >= 0]
    if chosen := trained.scored.index.nunique() - len(fair):
        notes = [
            *notes,
            f"{chosen:,} held-out venues were not picked at random, and are not counted.",
        ]
    if relocated := int(truth.batch.venues.relocated.sum()):
        notes = [
            *notes,
            f"{relocated:,} labelled venues may have relocated; see the labeling queue.",
        ]
    notes = [*notes, *unmatched_labels_note(truth.batch)]
    how = f"{len(trained.round_choices)} folds" if settings.folds else "the test split"
    accurate = scored.pivot(columns="method", values="accurate")
    shipped = scored[scored.method == SHIPPED].reindex(labels.index)
    imported = truth.batch.venues
    moved_m = geo.distance_m(imported.lat, imported.lon, shipped.lat, shipped.lon)
    is_well_witnessed = shipped.is_well_witnessed.eq(True)
    has_checkins = truth.batch.checkins.counts.any()
    ceiling = truth.accurate_cells[labels.index.isin(fair)].any(axis=1).mean()
    against_median = Comparison.of(accurate[[SIMPLE, SHIPPED]], labels.group)
    return Report(
        scope=f"{len(fair):,} venues in {labels.group[fair].nunique():,} held-out blocks ({how})",
        radius_m=settings.radius_m,
        methods=figures_by_method(scored, labels.group),
        default_method=choices.default,
        threshold=choices.threshold,
        ceiling=ceiling if has_checkins else None,
        against_median=against_median if has_checkins else None,
        held=hold_rule.reasons(
            pd.Series(moved_m, labels.index), shipped.confidence, is_well_witnessed
        ).count(),
        fold_methods=[chosen.default for chosen in trained.round_choices],
        confidence=shipped.confidence.mean() if shipped.confidence.count() else None,
        withheld=(is_withheld(truth.batch, shipped) | (shipped.reason == FEW_USERS)).sum(),
        notes=notes,
    )


def _with_venue_columns(truth: GroundTruth) -> pd.DataFrame:
    """The labels, with what slices and the review need to know of their venues."""
    shapes = truth.labels.venue.to_numpy()
    area_m2 = shapely.area(shapes) * np.prod(geo.metres_per_degree(geo.centres(shapes)[0]), axis=-1)
    return truth.labels.join(truth.batch.venues[[*venues.ATTRIBUTES, "extra"]]).assign(
        checkins=truth.batch.checkins.counts,
        area_m2=area_m2,
        has_accurate_cell=truth.accurate_cells.any(axis=1),
    )
