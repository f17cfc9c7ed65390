"""How fixes scatter around a spot, learned from all venues together.

One venue has too few check-ins to show the shape of its tails, so the shape is shared: a mixture of
concentric Gaussians, on a ladder of widths along each axis, with its own weights for each accuracy
grade. That covers round and stretched errors, and light and heavy tails.
"""

import numpy as np

from workbench.arrays import Floats
from workbench.places.mixtures import BINS_PER_E_FOLD, FAINT_TAIL, TABLE_BINS

_WIDTHS = 2.0 ** np.r_[-1.5:2:0.5, 2:9]  # in a spot's spreads
_MIDDLES = np.expm1((np.arange(TABLE_BINS) + 0.5) / BINS_PER_E_FOLD)
_BELLS = np.exp(-0.5 * np.minimum(_MIDDLES[:, None] / _WIDTHS, 20) ** 2) / _WIDTHS
_BELLS /= np.sqrt(2 * np.pi)
_TAIL = FAINT_TAIL * (1 + np.add.outer(_MIDDLES**2, _MIDDLES**2)) ** -1.5
_PRIOR_CHECKINS = 30
_EM_ROUNDS = 12


def first_weights(grades: int) -> Floats:
    """By grade, x width and y width. Mostly round, with tails about as heavy as Cauchy's."""
    along = np.minimum(_WIDTHS**3, 1 / _WIDTHS)
    roundness = np.exp(-2 * np.log(np.divide.outer(_WIDTHS, _WIDTHS)) ** 2)
    weights = np.sqrt(np.outer(along, along)) * roundness + np.outer(along, along) / 2
    return np.repeat([weights / weights.sum()], grades, axis=0)


def refit_weights(weights: Floats, counts: Floats) -> Floats:
    """Run EM on the tally of fixes. The last grade, unknown accuracy, learns from all of them."""
    counts = np.concatenate([counts[:-1], counts.sum(axis=0, keepdims=True)])
    prior = _PRIOR_CHECKINS * first_weights(1)
    for _ in range(_EM_ROUNDS):
        weights = weights * (_BELLS.T @ (counts / _density(weights)) @ _BELLS) + prior
        weights /= weights.sum(axis=(1, 2), keepdims=True)
    return weights


def tabulate(weights: Floats) -> Floats:
    """By grade, x bin and y bin: the density, and a fix's pull on its spot along x and along y.

    The pull is the expected precision of the Gaussian that a fix came from: strays pull little.
    """
    density, sharp = _density(weights), _BELLS / _WIDTHS**2
    pulls = (sharp @ weights @ _BELLS.T / density, _BELLS @ weights @ sharp.T / density)
    return np.stack([density, *pulls], axis=-1)


def _density(weights: Floats) -> Floats:
    density: Floats = _BELLS @ weights @ _BELLS.T + _TAIL
    return density
