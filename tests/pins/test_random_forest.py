import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor

from workbench import TrainSettings
from workbench.pins.random_forest import RandomForest
from workbench.pins.regression_trees import bin_edges, grow_trees, mean_outputs, to_bins


def venues(count, seed):
    """Features, and thirty noisy targets that depend on two of them."""
    rng = np.random.default_rng(seed)
    size, is_bar = rng.random(count), rng.random(count) < 0.5
    kind = np.where(is_bar, "bar", "shop")
    features = pd.DataFrame({"size": size, "kind": kind, "noise": rng.random(count)})
    truth = np.sin(3 * size[:, None] + np.arange(30) / 10) + is_bar[:, None]
    return features, truth + rng.normal(0, 0.5, truth.shape), truth


def test_it_is_as_accurate_as_scikit_learns_forest_on_all_the_targets():
    (features, targets, _), (unseen, _, truth) = venues(400, 0), venues(400, 1)
    ours = RandomForest.fit(features, targets, TrainSettings(trees=50))
    theirs = RandomForestRegressor(50, min_samples_leaf=5, max_features=1 / 3, random_state=0)
    theirs.fit(pd.get_dummies(features), targets)
    our_error = np.abs(ours.predict(unseen) - truth).mean()
    assert our_error < 1.1 * np.abs(theirs.predict(pd.get_dummies(unseen)) - truth).mean()
    shares = ours.importances()
    assert shares["noise"] < 0.1 < min(shares["size"], shares["kind"])


def test_missing_numbers_are_learned_from_and_unseen_categories_count_as_rare():
    kinds = ["bar"] * 40 + [f"rare {n}" for n in range(40)]
    features = pd.DataFrame({"kind": kinds, "users": [np.nan, 3.0] * 40})
    targets = np.column_stack([features.kind != "bar", features.users.isna()]).astype(float)
    forest = RandomForest.fit(features, targets, TrainSettings(trees=10))
    unseen = pd.DataFrame({"kind": ["zoo", "bar"], "users": [np.nan, 1.0]})
    assert forest.predict(unseen) == pytest.approx(np.array([[1, 1], [0, 0]]), abs=0.2)


@pytest.mark.parametrize("min_leaf", [1, 5, 200])
def test_a_tree_on_one_column_of_few_values_is_scikit_learns(min_leaf):
    rng = np.random.default_rng(0)
    inputs, drawn = rng.integers(64, size=(300, 1)).astype(float), rng.integers(300, size=(1, 300))
    outputs = np.sin(inputs / [3, 7, 20]) + rng.normal(0, 0.3, (300, 3))
    bins = to_bins(inputs, [bin_edges(inputs[:, 0])])
    ours = grow_trees(bins, outputs, drawn, min_leaf, rng)
    rows, times = np.unique(drawn, return_counts=True)
    theirs = DecisionTreeRegressor(min_samples_leaf=min_leaf)
    theirs.fit(inputs[rows], outputs[rows], times)
    assert len(ours.column) == theirs.tree_.node_count
    assert mean_outputs(ours, bins)[rows] == pytest.approx(theirs.predict(inputs[rows]))


def test_the_lowest_value_has_a_bin_of_its_own_however_rare_it_is():
    values = np.append(np.arange(5000.0), -1e30)
    bins = to_bins(values[:, None], [bin_edges(values)])[0]
    assert (bins.max(), np.flatnonzero(bins == 0).tolist()) == (63, [5000])


@pytest.mark.parametrize("count", [1, 40])
def test_targets_that_are_all_the_same_are_predicted_and_give_no_importance(count):
    features = venues(count, 0)[0]
    forest = RandomForest.fit(features, np.full((count, 2), 0.3), TrainSettings(trees=3))
    assert forest.predict(features) == pytest.approx(0.3)
    assert forest.predict(features[:0]).shape == (0, 2)
    assert not any(forest.importances().values())
