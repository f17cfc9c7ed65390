import numpy as np

from workbench.quantiles import quantiles_between


def test_quantiles_equal_numpys_with_ties_gaps_and_empty_runs():
    random = np.random.default_rng(0)
    runs = [random.normal(size=n).round(random.integers(3)) for n in random.integers(1, 60, 300)]
    runs += [np.full(5000, 7.0), np.arange(5000.0), np.array([1, np.nan, 3, np.nan])]
    ends, shares = np.cumsum([len(run) for run in runs]), np.array([0.9, 0, 0.5, 0.25, 1])
    found = quantiles_between(np.concatenate(runs), np.r_[0, ends[:-1]], ends, shares)
    np.testing.assert_allclose(found, [np.nanquantile(run, shares) for run in runs], atol=1e-12)

    nothing = quantiles_between(np.array([np.nan]), np.array([0, 1]), np.array([1, 1]), shares)
    assert np.isnan(nothing).all()
