"""How many labels the least-sure-first order saves, on simulated check-ins.

Both orders start from the same random labels, and add labels in rounds from a pool of three draws
of Helsinki. After each round the ranker is refitted and judged on three other draws.
"""

import argparse
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.stats import ttest_1samp

from benchmarks.accuracy import ground_truth
from workbench import Workspace
from workbench.demo.city import helsinki
from workbench.demo.setup import import_simulated
from workbench.evaluation.rule import score
from workbench.pins.batch import GroundTruth
from workbench.pins.methods.ranker import Ranker
from workbench.pins.model import Proposal, fit_method

ROUNDS = (40, 80, 160, 320)


class Experiment:
    def __init__(self, truth: GroundTruth) -> None:
        self.truth, self.examples = truth, Ranker.examples(truth.batch, truth)
        is_pool = truth.labels.index.str[0] < "3"
        self.pool, self.test = np.flatnonzero(is_pool), np.flatnonzero(~is_pool)

    def fit(self, rows: np.ndarray) -> Ranker:
        chosen = self.examples[self.examples.index.isin(self.truth.labels.index[rows])]
        return fit_method(Ranker, chosen, self.truth.batch.settings)

    def shipped(self, ranker: Ranker, rows: np.ndarray) -> pd.DataFrame:
        batch = self.truth.batch.take(rows)
        pins = Proposal.by(ranker, batch).gated(None, 0)
        return score(self.truth.labels.iloc[rows], batch.before, pins, batch.settings.radius_m)

    def least_sure(self, ranker: Ranker, labelled: np.ndarray) -> np.ndarray:
        """The rest of the pool, in the order of the shipped pins' confidence, as in the app."""
        rest = np.setdiff1d(self.pool, labelled)
        return rest[np.argsort(self.shipped(ranker, rest).confidence.array)]

    def accuracies(self, seed: int, *, least_sure_first: bool) -> list[float]:
        order = np.random.default_rng(seed).permutation(self.pool)
        results = []
        for count in ROUNDS:
            labelled = order[:count]
            ranker = self.fit(labelled)
            results.append(self.shipped(ranker, self.test).accurate.mean())
            if least_sure_first and count != ROUNDS[-1]:
                order = np.append(labelled, self.least_sure(ranker, labelled))
        return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=10)
    seeds = pd.Series(range(parser.parse_args().repeats))
    with TemporaryDirectory() as scratch:
        workspace = Workspace(scratch)
        for copy in range(6):
            import_simulated(workspace, helsinki().copy(copy), seed=200 + copy)
        experiment = Experiment(ground_truth(workspace))
        random, least_sure = (
            pd.DataFrame(
                [experiment.accuracies(seed, least_sure_first=first) for seed in seeds],
                columns=ROUNDS,
            )
            for first in (False, True)
        )
    print(f"Simulated check-ins; means of {len(seeds)} repeats.")
    print("labels   random   least sure first   difference in points (95% interval)")
    for count in ROUNDS:
        change = least_sure[count] - random[count]
        low, high = (100 * end for end in ttest_1samp(change, 0).confidence_interval())
        figures = f"{random[count].mean():8.1%} {least_sure[count].mean():18.1%}"
        print(f"{count:6} {figures}   {100 * change.mean():+.1f} ({low:+.1f} to {high:+.1f})")
    target = random[ROUNDS[-1]].mean()
    if least_sure.mean().max() >= target:
        needed = np.interp(target, least_sure.mean().cummax(), ROUNDS)
        print(f"Least sure first matches {ROUNDS[-1]} random labels with about {needed:.0f}.")
    else:
        print(f"Least sure first does not match {ROUNDS[-1]} random labels with as many.")


if __name__ == "__main__":
    main()
