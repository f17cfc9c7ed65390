"""A venue's popularity is a hidden Markov chain over fixed levels, with one transition per step.

The level multiplies the venue's mean rate. It mostly drifts and now and then jumps, so a steady
venue is averaged over months, while an opening or a craze is followed within a step or two. A
belief is a probability for each level.

Check-ins whose venue is uncertain count through the sum of their probabilities and the sum of the
squares. If each had probability p at the rate then assumed, a rate z times that makes it (1 - p + p
z) times as likely. The two sums stand in for the whole product, and with every p at 1 this is
Poisson's likelihood.
"""

import numpy as np

from workbench.arrays import Floats, Ints
from workbench.jit import approximate, kernel

LEVELS = np.exp(0.25 * np.arange(-19, 13))
LONGEST_GAP = 64
PROBABILITY_SUM, SQUARE_SUM, ASSUMED_LEVEL = range(3)
"""These are the columns of the evidence about one venue in one step."""


def prior_belief() -> Floats:
    """Return the belief before any evidence: probably near the mean, but perhaps even closed."""
    usual = np.exp(-0.5 * (np.log(LEVELS) / 0.7) ** 2)
    belief: Floats = 0.9 * usual / usual.sum() + 0.1 / len(LEVELS)
    return belief


def transition_matrices(
    drift: float, reversion: float, jump: float, longest_gap: int = LONGEST_GAP
) -> Floats:
    """Return the chance of reaching each level from each other, for every number of steps.

    In a step the level's logarithm changes by about `drift` and loses the share `reversion` of
    itself, or with probability `jump` starts afresh.
    """
    spacing, log_level = np.log(LEVELS[1] / LEVELS[0]), np.log(LEVELS)
    # A drift smaller than the spacing of the levels is taken as a rare change by a whole level.
    up = np.clip(drift**2 / spacing**2 - reversion * log_level / spacing, 0, None)[:-1] / 2
    down = np.clip(drift**2 / spacing**2 + reversion * log_level / spacing, 0, None)[1:] / 2
    flow = np.diag(up, 1) + np.diag(down, -1)
    substep = np.eye(len(LEVELS)) + (flow - np.diag(flow.sum(axis=1))) / 64
    step = (1 - jump) * np.linalg.matrix_power(substep, 64) + jump * prior_belief()
    powers = [np.eye(len(LEVELS))]
    for _ in range(longest_gap):
        powers.append(powers[-1] @ step)
    return np.ascontiguousarray(np.swapaxes(powers, 1, 2))


def known_evidence(counts: Floats | Ints) -> Floats:
    """Return the evidence given by counts of check-ins whose venues are known."""
    return np.ascontiguousarray(np.stack([counts, counts, np.ones(counts.shape)], axis=-1))


@kernel
def likelihoods(evidence: Floats, expected: Floats) -> Floats:
    """Return the likelihood of the evidence by venue, step and level, scaled to at most 1.

    `expected` is the number of check-ins that a venue would have had in a step at level 1. The
    uncertain check-ins are treated as if they all had the same probability, so a venue and step
    cost one logarithm and one exponential per level, however many check-ins there are.
    """
    venues, steps = expected.shape
    result = np.ones((venues, steps, len(LEVELS)))
    for venue, step in np.ndindex(venues, steps):
        total = evidence[venue, step, PROBABILITY_SUM]
        scale = 1 / evidence[venue, step, ASSUMED_LEVEL]
        probability = min(evidence[venue, step, SQUARE_SUM] / total, 1.0) if total > 1e-9 else 1.0
        best = -np.inf
        for index, level in enumerate(LEVELS):
            gain = (
                np.log(np.float32(1 - probability + probability * level * scale))
                * total
                / probability
            )
            result[venue, step, index] = gain - level * expected[venue, step]
            best = max(best, result[venue, step, index])
        for index in range(len(LEVELS)):
            result[venue, step, index] = np.exp(
                np.float32(max(result[venue, step, index] - best, -60))
            )
    return result


@kernel
def forward(
    belief: Floats, likelihood: Floats, gaps: Ints, transitions: Floats
) -> tuple[Floats, float]:
    """Return each step's belief given the evidence up to it, and the total log-likelihood.

    This is the forward algorithm: carry the belief across the gap since the step before, and
    multiply it by the likelihood. A venue and step cost the square of the number of levels.
    """
    result, total = np.zeros(likelihood.shape), 0.0
    for venue, step in np.ndindex(len(likelihood), len(gaps)):
        before = result[venue, step - 1] if step else belief[venue]
        now = result[venue, step]
        _transition(before, transitions[gaps[step]], now)
        total += np.log(_multiply(now, likelihood[venue, step]))
    return result, total


@kernel
def backward(beliefs: Floats, likelihood: Floats, gaps: Ints, transitions_back: Floats) -> None:
    """Update the beliefs that `forward` returned with the evidence of the later steps too.

    This is the backward half of the forward-backward algorithm, and it costs as much as `forward`.
    """
    later, message = np.zeros(len(LEVELS)), np.zeros(len(LEVELS))
    for venue in range(len(beliefs)):
        message[:] = 1
        for step in range(len(gaps) - 1, 0, -1):
            later, message = message, later
            _multiply(later, likelihood[venue, step])
            _transition(later, transitions_back[gaps[step]], message)
            _multiply(beliefs[venue, step - 1], message)


@approximate
def _transition(belief: Floats, matrix: Floats, result: Floats) -> None:
    """Write the product of a transition matrix and a belief into `result`."""
    for new_level in range(len(result)):
        total = 0.0
        for level in range(len(belief)):
            total += matrix[new_level, level] * belief[level]
        result[new_level] = total


@approximate
def _multiply(belief: Floats, factor: Floats) -> float:
    """Multiply a belief in place, rescale it to a sum of 1, and return the sum before that."""
    total = 0.0
    for level in range(len(belief)):
        belief[level] *= factor[level]
        total += belief[level]
    for level in range(len(belief)):
        belief[level] *= 1 / total
    return total
