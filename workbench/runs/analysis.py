"""Questions to ask of stored runs."""

import numpy as np
import pandas as pd

from workbench.errors import WorkbenchError
from workbench.evaluation.comparison import Comparison
from workbench.evaluation.rule import score
from workbench.evaluation.slices import dimensions, slice_figures
from workbench.evaluation.splits import SHARES
from workbench.pins.batch import grid
from workbench.pins.methods.forest import Forest
from workbench.pins.methods.forest_cells import ForestCells
from workbench.pins.model import fit_method
from workbench.runs.run import Run


def compare(first: tuple[Run, str], second: tuple[Run, str]) -> Comparison:
    """Two runs' methods, on the venues held out in both, by the later run's labels and radius."""
    pins = [run.held_out(method) for run, method in (first, second)]
    shared = pins[0].index.intersection(pins[1].index)
    if shared.empty:
        raise WorkbenchError(f"Runs {first[0].id} and {second[0].id} held out no venue in common.")
    later = max(first[0], second[0], key=lambda run: int(run.id))
    labels, radius_m = later.labels.loc[shared], later.record.settings.radius_m
    verdicts = [
        score(labels, table, table, radius_m).accurate for table in (p.loc[shared] for p in pins)
    ]
    names = [f"{method} of run {run.id}" for run, method in (first, second)]
    paired = Comparison.of(pd.concat(verdicts, axis="columns", keys=names), labels.group)
    for run, _ in (first, second):
        if (other_m := run.record.settings.radius_m) != radius_m:
            paired.notes.append(
                f"Both are judged at run {later.id}'s radius of {radius_m:g} m, although run "
                f"{run.id} was trained and reported at {other_m:g} m."
            )
    return paired


def slices(run: Run, by: str, method: str) -> pd.DataFrame:
    ways = dimensions(run.labels)
    if by not in ways:
        raise WorkbenchError(f"Cannot slice by {by!r}. Use one of: {', '.join(ways)}.")
    return slice_figures(run.held_out(method), ways[by], run.labels.group)


def importances(run: Run) -> dict[str, dict[str, float]]:
    """For each method that can say, the share that each feature or kind of evidence has in it.

    A run stores no forests, so they are fitted from their tables, which takes about a second.
    """
    shares = dict(run.record.importances)
    for kind in (Forest, ForestCells):
        if kind.name not in shares:
            examples = run.examples(kind.name)
            shares[kind.name] = fit_method(kind, examples, run.record.settings).importances(
                examples
            )
    return {name: shares[name] for name in run.record.choices.gates if shares.get(name)}


def cell_accuracy(run: Run, category: str | None = None) -> pd.DataFrame:
    """Each cell's share of accurate pins. It may guide a choice of grid, so test is left out."""
    accurate = run.examples("dbscan")
    labels = run.labels.loc[accurate.index]
    rows = (labels.split != "test") | bool(run.record.settings.folds)
    rows &= labels.category == category if category else True
    return grid(run.record.settings).assign(accuracy=accurate[rows].mean().to_numpy())


def synthesized_tables(run: Run) -> dict[str, pd.DataFrame]:
    """For each split, a row per accurate cell, with its venue's features and its weight."""
    examples = run.examples("forest-cells")
    accurate = examples.filter(regex="^accurate_")
    venue, cell = np.nonzero(accurate.to_numpy())
    cells = grid(run.record.settings).iloc[cell]
    rows = (
        examples.drop(columns=accurate.columns)
        .iloc[venue]
        .assign(
            eps_m=cells.eps_m.to_numpy(),
            min_pts=cells.min_pts.to_numpy(),
            weight=1 / accurate.sum(axis="columns").to_numpy()[venue],
        )
    )
    split = run.labels.split.loc[rows.index].to_numpy()
    return {name: rows[split == name].reset_index() for name in SHARES}
