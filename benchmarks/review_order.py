"""How many of the harmful moves a reviewer meets in the first tenth of Review's list.

The data sets are folders, as in accuracy.py. Each pin comes from a model that never saw its block's
labels, and the order uses no label. The labels then stand in for the reviewer: a move is harmful if
its label calls it worse.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.accuracy import data_sets, ground_truth, held_out
from workbench import GroundTruth
from workbench.cli.terminal import print_table
from workbench.evaluation.intervals import share_interval
from workbench.review.moves import expected_harm
from workbench.storage.venue_pins import pin_distance_m


def measure(truth: GroundTruth) -> dict[str, str]:
    batch, pins = truth.batch, held_out(truth.batch, truth.labels)
    # As on the page, a venue without an imported pin gets a first pin, which has no length.
    moves = pins.assign(moved_m=pin_distance_m(batch.venues, pins))
    moves = moves[pin_distance_m(batch.before, pins) > 0]
    first_tenth = expected_harm(moves).nlargest(len(moves) // 10).index

    def caught(is_harmful: pd.Series) -> str:
        harmful = moves.index[is_harmful]
        if harmful.empty:
            return "none"
        is_caught = pd.Series(harmful.isin(first_tenth), harmful)
        low, high = share_interval(is_caught, truth.labels.group[harmful])
        return (
            f"{is_caught.sum()} of {len(harmful)}: {is_caught.mean():.0%} ({low:.0%} to {high:.0%})"
        )

    return {
        "Moves": f"{len(moves):,}",
        "Harmful moves caught": caught(moves.worse),
        "Broken pins caught": caught(moves.broken),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "sets", nargs="+", help="folders; join them with + to fill one from the next"
    )
    figures = {}
    with TemporaryDirectory() as scratch:
        for name, workspace, labels_file in data_sets(parser.parse_args().sets, Path(scratch)):
            workspace.import_files("labels", labels_file)
            figures[name] = measure(ground_truth(workspace))
    print("In the first tenth of the list, with 95% intervals\n")
    print_table(pd.DataFrame(figures).T.reset_index(names="Set"))


if __name__ == "__main__":
    main()
