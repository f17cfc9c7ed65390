"""The default method on several data sets, with and without labels, and what each evidence adds.

A data set is a folder of files named after their kind, such as checkins.parquet and labels.geojson.
Files named pins_NAME.* are other providers' pins. Join folders with + to fill one from the next.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from workbench import Batch, CheckIns, GroundTruth, Workspace
from workbench.cli.terminal import print_report, print_table
from workbench.demo.city import helsinki
from workbench.demo.simulator import simulate_checkins, with_current_pins
from workbench.evaluation.comparison import Comparison
from workbench.evaluation.report import Figures
from workbench.evaluation.rule import score
from workbench.evaluation.splits import find_groups
from workbench.labeling.revisions import current_labels
from workbench.pins.folds import plan_folds
from workbench.pins.methods.ranker import Ranker
from workbench.pins.model import Proposal, fit_method
from workbench.runs.batches import BatchLoader
from workbench.storage.catalogue_pins import CataloguePins
from workbench.storage.provider_pins import ProviderPins
from workbench.storage.venues import snapshot

FOLDS = 5
_EVIDENCE = ("checkins", "venues", "streets", "buildings", "addresses")


def _without_layer(name: str) -> Callable[[Batch], Batch]:
    return lambda batch: replace(batch, basemap=replace(batch.basemap, **{name: []}))


def _without_columns(*names: str) -> Callable[[Batch], Batch]:
    return lambda batch: replace(batch, venues=batch.venues.assign(**dict.fromkeys(names, np.nan)))


def _without_checkins(batch: Batch) -> Batch:
    return batch.with_checkins(CheckIns.without_users(np.zeros(len(batch), int), *np.empty((3, 0))))


def _without_accuracies(batch: Batch) -> Batch:
    return batch.with_checkins(replace(batch.checkins, accuracy_m=batch.checkins.lat * np.nan))


# For each kind of evidence: whether a batch has it, and the batch without it.
_ABLATIONS: dict[str, tuple[Callable[[Batch], object], Callable[[Batch], Batch]]] = {
    "check-ins": (lambda b: b.checkins.counts.any(), _without_checkins),
    "their accuracy": (lambda b: np.isfinite(b.checkins.accuracy_m).any(), _without_accuracies),
    "imported pin": (lambda b: b.venues.lat.count(), _without_columns("lat", "lon")),
    "providers": (
        lambda b: b.provider_pins.files,
        lambda b: replace(b, provider_pins=ProviderPins([])),
    ),
    "address": (lambda b: b.basemap.address_files, _without_columns("address")),
    "streets": (lambda b: b.basemap.street_files, _without_layer("street_files")),
    "buildings": (lambda b: b.basemap.building_files, _without_layer("building_files")),
    "category": (lambda b: b.venues.category.count(), _without_columns("category")),
    "neighbours": (lambda b: b.venues.lat.count(), lambda b: replace(b, catalogue=CataloguePins())),
}


def ground_truth(workspace: Workspace) -> GroundTruth:
    labels = current_labels(workspace.store)
    loader = BatchLoader.of(workspace.store, workspace.settings.for_training())
    batch = loader.load(snapshot(workspace.store, labels.index).venues)
    return GroundTruth(batch, labels.assign(group=find_groups(labels.block)))


def held_out(batch: Batch, labels: pd.DataFrame) -> pd.DataFrame:
    """The ranker's shipped pins, each from a fit on the other folds, with their verdicts."""
    batch = batch.with_checkins(batch.checkins)  # which forgets what was derived from it
    examples, plan = (
        Ranker.examples(batch, GroundTruth(batch, labels)),
        plan_folds(labels, FOLDS, 0),
    )
    tables = []
    for test in plan.test_rounds:
        training = examples[examples.index.isin(plan.venues_in(test.training))]
        fold = batch.take(np.flatnonzero(plan.fold_of_venue.isin(test.held_out)))
        ranker = fit_method(Ranker, training, batch.settings)
        tables.append(Proposal.by(ranker, fold).gated(None, 0))
    return score(labels, batch.before, pd.concat(tables).loc[labels.index], 50)


def evidence_gains(truth: GroundTruth) -> dict[str, str]:
    """The points of accuracy that each kind of evidence adds to all the others."""
    with_all, gains = held_out(truth.batch, truth.labels).accurate, {}
    for name, (is_present, remove) in _ABLATIONS.items():
        if is_present(truth.batch):
            without = held_out(remove(truth.batch), truth.labels).accurate
            both = pd.DataFrame({"without": without, "with": with_all})
            gains[name] = _points(Comparison.of(both, truth.labels.group))
    return gains


def measure(workspace: Workspace, labels_file: Path, *, verbose: bool) -> dict[str, str]:
    """Apply and audit with no labels, and then train with them."""
    unlabelled = workspace.apply().set_index("venue_id")
    audit = workspace.audit().set_index("venue_id").dropna(subset="lat")
    workspace.import_files("labels", labels_file)
    report, truth = workspace.train(folds=FOLDS), ground_truth(workspace)
    if verbose:
        print_report(report)
    labels, before = truth.labels, truth.batch.before
    no_labels = Figures.of(score(labels, before, unlabelled.loc[labels.index], 50), labels.group)
    proposed = unlabelled[["proposed_lat", "proposed_lon"]].set_axis(["lat", "lon"], axis="columns")
    accepted = proposed.fillna(unlabelled[["lat", "lon"]]).loc[labels.index]
    is_wrong = ~score(labels, before, before, 50).accurate
    doubted = audit.index[audit.index.isin(labels.index)][: len(labels) // 10]
    shipped = report.methods["shipped"]
    return {
        "Venues": f"{shipped.venues:,}",
        **{
            name: f"{100 * report.methods[name].accuracy:.1f}"
            for name in ("before", "median", "forest")
        },
        "Shipped": _with_interval(shipped),
        "Worse": f"{100 * shipped.worse:.1f}",
        "Median m": f"{shipped.median_m:.1f}",
        "Confidence": f"{100 * report.confidence:.1f}",
        "Less median": _points(report.against_median) if report.against_median else "",
        "No labels": _with_interval(no_labels),
        "With held": f"{100 * score(labels, before, accepted, 50).accurate.mean():.1f}",
        "Its worse": f"{100 * no_labels.worse:.1f}",
        "Audit's tenth": f"{100 * is_wrong[doubted].mean():.0f}" if len(doubted) else "",
    }


def data_sets(names: list[str], scratch: Path) -> Iterator[tuple[str, Workspace, Path]]:
    """Each set's name, a workspace with all but its labels, and its file of labels."""
    for name in names:
        folders = [Path(folder) for folder in name.split("+")]

        def find(pattern: str, folders: list[Path] = folders) -> list[Path]:
            return next(filter(None, (sorted(folder.glob(pattern)) for folder in folders)), [])

        for providers in ([], find("pins_*")) if find("pins_*") else ([],):
            title = folders[0].name + " with providers" * bool(providers)
            workspace = Workspace(scratch / title)
            for kind in _EVIDENCE:
                workspace.import_files(kind, *find(f"{kind}.*"))
            for file in providers:
                workspace.import_files("pins", file, source=file.stem.removeprefix("pins_"))
            yield title, workspace, find("labels.*")[0]


def simulated_sets(scratch: Path) -> list[str]:
    """Two draws of the simulator as folders: as it is, and with no vaguer fixes indoors."""
    folders = {"simulator": False, "simulator, same accuracy indoors": True}
    cities = [helsinki().copy(n) for n in range(2)]
    for name, is_same in folders.items():
        drawn = [
            simulate_checkins(city, 100 + n, same_accuracy_indoors=is_same)
            for n, city in enumerate(cities)
        ]
        tables = {"checkins": drawn, "venues": list(map(with_current_pins, cities, drawn))}
        tables |= {k: [getattr(c, k) for c in cities] for k in ("streets", "buildings", "labels")}
        (scratch / name).mkdir()
        for kind, parts in tables.items():
            pd.concat(parts).to_parquet(scratch / name / f"{kind}.parquet", index=False)
    return [str(scratch / name) for name in folders]


def _with_interval(figures: Figures) -> str:
    low, high = figures.intervals["accuracy"]
    return f"{100 * figures.accuracy:.1f} ({100 * low:.1f} to {100 * high:.1f})"


def _points(paired: Comparison) -> str:
    low, high = paired.interval
    return f"{100 * paired.difference:+.1f} ({100 * low:+.1f} to {100 * high:+.1f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", help="folders; the simulator is always measured too")
    parser.add_argument("--reports", action="store_true", help="print every method's figures")
    parser.add_argument("--quick", action="store_true", help="only these sets' main figures")
    arguments = parser.parse_args()
    figures, gains = {}, {}
    with TemporaryDirectory() as files, TemporaryDirectory() as workspaces:
        names = arguments.sets + ([] if arguments.quick else simulated_sets(Path(files)))
        for name, workspace, labels_file in data_sets(names, Path(workspaces)):
            print(name, flush=True)
            figures[name] = measure(workspace, labels_file, verbose=arguments.reports)
            gains[name] = {} if arguments.quick else evidence_gains(ground_truth(workspace))
    print(f"\nPercent of pins, held out by block in {FOLDS} folds, with 95% intervals\n")
    print_table(pd.DataFrame(figures).T.reset_index(names="Set"))
    if not arguments.quick:
        print("\nPoints of accuracy that each kind of evidence adds to all the others\n")
        table = pd.DataFrame(gains).T.reindex(columns=list(_ABLATIONS))
        print_table(table.reset_index(names="Set"))


if __name__ == "__main__":
    main()
