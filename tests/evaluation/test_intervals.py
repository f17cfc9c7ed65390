import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from workbench.evaluation.intervals import difference_interval, share_interval
from workbench.evaluation.slices import slice_figures


def test_for_independent_venues_it_is_wilsons_interval():
    hits = pd.Series(np.arange(1000) < 900)
    reference = binomtest(900, 1000).proportion_ci(method="wilson")
    assert share_interval(hits, pd.Series(range(1000))) == pytest.approx(tuple(reference), abs=2e-4)


def test_intervals_cover_the_truth_when_venues_fail_by_the_block():
    rng, groups, covered = np.random.default_rng(0), pd.Series(np.arange(400) // 10), []
    for _ in range(200):
        hits = pd.Series(rng.random(400) < rng.beta(2.4, 0.6, 40)[groups])  # 80% on average
        change = pd.Series(rng.normal(0.05, 0.2, 40)[groups] + rng.normal(0, 0.1, 400))
        (low, high), (least, most) = (
            share_interval(hits, groups),
            difference_interval(change, groups),
        )
        covered.append([low < 0.8 < high, least < 0.05 < most])
    assert np.mean(covered, axis=0) == pytest.approx([0.95, 0.95], abs=0.04)


@pytest.mark.parametrize(
    ("venues", "gain", "loss"), [(50, 0.03, 0), (50, 0.04, 0.02), (200, 0.01, 0)]
)
def test_paired_intervals_cover_the_truth_when_few_venues_differ(venues, gain, loss):
    rng, groups = np.random.default_rng(0), pd.Series(np.arange(venues) // 2)
    samples = rng.choice([1.0, -1.0, 0.0], (200, venues), p=[gain, loss, 1 - gain - loss])
    low, high = np.transpose([difference_interval(pd.Series(row), groups) for row in samples])
    assert np.mean((low <= gain - loss) & (gain - loss <= high)) >= 0.93
    assert (high - low).min() > 0


def test_slices_come_worst_first_with_their_counts():
    scored = pd.DataFrame(
        {"accurate": [True, True, False, True, False], "better": False, "worse": False}
    )
    table = slice_figures(scored, pd.Series(["a", "a", "b", "b", None]), pd.Series(range(5)))
    assert table[["slice", "venues", "accuracy"]].to_numpy().tolist() == [
        ["(none)", 1, 0],
        ["b", 2, 0.5],
        ["a", 2, 1],
    ]
