import numpy as np
import pytest
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from workbench.pins.gate import logistic_regression


@pytest.mark.parametrize("count", [12, 2000])
def test_the_gates_regression_is_scikit_learns(count):
    rng = np.random.default_rng(0)
    inputs, weight = rng.normal(size=(count, 5)), rng.choice([0.25, 1], count)
    outcome = (inputs @ rng.normal(size=(5, 8)) + rng.gumbel(size=(count, 8))).argmax(axis=1)
    outcome[:8] = np.arange(8)
    slopes, intercepts = logistic_regression(inputs, outcome, weight)
    theirs = LogisticRegression(tol=1e-8, max_iter=1000).fit(inputs, outcome, weight)
    chances = softmax(inputs @ slopes.T + intercepts, axis=1)
    assert chances == pytest.approx(theirs.predict_proba(inputs), abs=0.01)
