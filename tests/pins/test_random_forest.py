import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor

from workbench import TrainSettings
from workbench.pins.random_forest import RandomForest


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
