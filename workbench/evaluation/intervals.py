"""95% intervals that allow for venues in one block being right or wrong together."""

import numpy as np
import pandas as pd


def standard_error(values: pd.Series, groups: pd.Series) -> float:
    """The standard error of the mean if whole groups were sampled. It is infinite for one."""
    numbers = values.to_numpy(float)
    totals = np.bincount(groups.factorize()[0], numbers - numbers.sum() / max(len(numbers), 1))
    if len(totals) < 2:
        return np.inf
    return float(np.sqrt(np.square(totals).sum() * len(totals) / (len(totals) - 1)) / len(values))


def share_interval(hits: pd.Series, groups: pd.Series) -> tuple[float, float]:
    """Wilson's interval, for as many independent venues as the sample is worth."""
    share, error = hits.mean(), standard_error(hits.astype(float), groups)
    sample_size = np.clip(share * (1 - share) / error**2, 1, len(hits)) if error else len(hits)
    squared = _critical(groups) ** 2
    middle = (share + squared / (2 * sample_size)) / (1 + squared / sample_size)
    reach = np.sqrt(squared * (share * (1 - share) / sample_size + squared / (4 * sample_size**2)))
    reach /= 1 + squared / sample_size
    return float(max(middle - reach, 0)), float(min(middle + reach, 1))


def difference_interval(differences: pd.Series, groups: pd.Series) -> tuple[float, float]:
    """The interval for the mean of paired differences of -1, 0 and 1.

    A few differences say little of how many there could be. So one imagined gain and one imagined
    loss are added, as Bonett and Price do for paired proportions.
    """
    padded = pd.Series([*differences, -1.0, 1.0])
    padded_groups = pd.Series([*pd.factorize(groups)[0], -1, -2])
    reach = _critical(padded_groups) * standard_error(padded, padded_groups)
    low, high = padded.mean() - reach, padded.mean() + reach
    return float(np.clip(low, -1, differences.mean())), float(np.clip(high, differences.mean(), 1))


def _critical(groups: pd.Series) -> float:
    from scipy.special import stdtrit  # slow to load, and most commands give no interval

    return float(stdtrit(max(groups.nunique() - 1, 1), 0.975))
