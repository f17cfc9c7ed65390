"""How fixes scatter around a spot is learned from all venues together.

One venue has too few check-ins to show the shape of its tails, so the shape is shared. It is a
mixture of concentric Gaussians, with a fixed range of widths along each axis and separate weights
for each accuracy bin. That covers round and stretched errors, and light and heavy tails.
"""

import numpy as np

from workbench.arrays import Floats
from workbench.places.model.mixtures import BINS_PER_E_FOLD, FAINT_TAIL, TABLE_BINS

_WIDTHS = 2.0 ** np.r_[-1.5:2:0.5, 2:9]  # in a spot's spreads
_BIN_CENTRES = np.expm1((np.arange(TABLE_BINS) + 0.5) / BINS_PER_E_FOLD)
_GAUSSIANS = np.exp(-0.5 * np.minimum(_BIN_CENTRES[:, None] / _WIDTHS, 20) ** 2) / _WIDTHS
_GAUSSIANS /= np.sqrt(2 * np.pi)
_TAIL = FAINT_TAIL * (1 + np.add.outer(_BIN_CENTRES**2, _BIN_CENTRES**2)) ** -1.5
_PRIOR_CHECKINS = 30
_EM_ROUNDS = 12


def initial_weights(accuracy_bins: int) -> Floats:
    """Return the weights that EM starts from, by accuracy bin, x width and y width.

    They describe a mostly round scatter, with tails about as heavy as a Cauchy distribution's.
    """
    per_axis = np.minimum(_WIDTHS**3, 1 / _WIDTHS)
    roundness = np.exp(-2 * np.log(np.divide.outer(_WIDTHS, _WIDTHS)) ** 2)
    weights = np.sqrt(np.outer(per_axis, per_axis)) * roundness + np.outer(per_axis, per_axis) / 2
    return np.repeat([weights / weights.sum()], accuracy_bins, axis=0)


def refit_weights(weights: Floats, counts: Floats) -> Floats:
    """Run EM on the counts of fixes. The last bin, for unknown accuracy, learns from them all."""
    counts = np.concatenate([counts[:-1], counts.sum(axis=0, keepdims=True)])
    prior = _PRIOR_CHECKINS * initial_weights(1)
    for _ in range(_EM_ROUNDS):
        weights = weights * (_GAUSSIANS.T @ (counts / _density(weights)) @ _GAUSSIANS) + prior
        weights /= weights.sum(axis=(1, 2), keepdims=True)
    return weights


def tabulate(weights: Floats) -> Floats:
    """Return the scatter table, which is indexed by accuracy bin, x bin and y bin.

    Each entry holds the density, and the expected precision along x and along y of the Gaussian
    that such a fix came from. EM weights fixes by that precision, so strays hardly move a spot.
    """
    density, over_variance = _density(weights), _GAUSSIANS / _WIDTHS**2
    precisions = (
        over_variance @ weights @ _GAUSSIANS.T / density,
        _GAUSSIANS @ weights @ over_variance.T / density,
    )
    return np.stack([density, *precisions], axis=-1)


def _density(weights: Floats) -> Floats:
    density: Floats = _GAUSSIANS @ weights @ _GAUSSIANS.T + _TAIL
    return density
