"""A venue's popularity as a hidden Markov chain over a ladder of levels, one move per time step.

The level multiplies the venue's mean rate. It mostly drifts and now and then jumps, so a steady
venue is averaged over months, while an opening or a craze is followed within a step or two.

Check-ins whose venue is uncertain count through the sum of their probabilities and the sum of the
squares. If each had probability p at the rate then assumed, a rate z times that makes it
(1 - p + p z) times as likely; the two sums stand in for the whole product, and with every p at 1
this is Poisson's likelihood. A venue and step cost the square of the number of levels.
"""

import numpy as np

from workbench.arrays import Floats, Ints
from workbench.jit import approximate, kernel

LEVELS = np.exp(0.25 * np.arange(-19, 13))
LONGEST_GAP = 64
SUM, SQUARES, ASSUMED = range(3)


def first_belief() -> Floats:
    """Near the venue's mean, or else anywhere, closed included."""
    usual = np.exp(-0.5 * (np.log(LEVELS) / 0.7) ** 2)
    belief: Floats = 0.9 * usual / usual.sum() + 0.1 / len(LEVELS)
    return belief


def transitions(drift: float, pull: float, jump: float, longest_gap: int = LONGEST_GAP) -> Floats:
    """By number of steps, the chance of reaching each level from each other.

    In a step the level's logarithm moves by about `drift` and loses the share `pull` of itself,
    or with probability `jump` starts afresh.
    """
    rung, height = np.log(LEVELS[1] / LEVELS[0]), np.log(LEVELS)
    # Moves shorter than a rung are taken as rare moves of a whole rung.
    up = np.clip(drift**2 / rung**2 - pull * height / rung, 0, None)[:-1] / 2
    down = np.clip(drift**2 / rung**2 + pull * height / rung, 0, None)[1:] / 2
    flow = np.diag(up, 1) + np.diag(down, -1)
    moment = np.eye(len(LEVELS)) + (flow - np.diag(flow.sum(axis=1))) / 64
    step = (1 - jump) * np.linalg.matrix_power(moment, 64) + jump * first_belief()
    powers = [np.eye(len(LEVELS))]
    for _ in range(longest_gap):
        powers.append(powers[-1] @ step)
    return np.ascontiguousarray(np.swapaxes(powers, 1, 2))


def certain(counts: Floats | Ints) -> Floats:
    """The evidence of check-ins whose venues are known."""
    return np.ascontiguousarray(np.stack([counts, counts, np.ones(counts.shape)], axis=-1))


@kernel
def weigh(evidence: Floats, expected: Floats) -> Floats:
    """By venue, step and level, the likelihood of the evidence, scaled to at most 1.

    `expected` is the number of check-ins that a venue would have had in a step at level 1.
    """
    venues, steps = expected.shape
    result = np.ones((venues, steps, len(LEVELS)))
    for venue, step in np.ndindex(venues, steps):
        total, scale = evidence[venue, step, SUM], 1 / evidence[venue, step, ASSUMED]
        typical = min(evidence[venue, step, SQUARES] / total, 1.0) if total > 1e-9 else 1.0
        best = -np.inf
        for n, level in enumerate(LEVELS):
            gain = np.log(np.float32(1 - typical + typical * level * scale)) * total / typical
            result[venue, step, n] = gain - level * expected[venue, step]
            best = max(best, result[venue, step, n])
        for n in range(len(LEVELS)):
            result[venue, step, n] = np.exp(np.float32(max(result[venue, step, n] - best, -60)))
    return result


@kernel
def forward(belief: Floats, likelihood: Floats, gaps: Ints, moves: Floats) -> tuple[Floats, float]:
    """Each step's belief given the evidence up to it, and the log-likelihood of it all."""
    result, total = np.zeros(likelihood.shape), 0.0
    for venue, step in np.ndindex(len(likelihood), len(gaps)):
        before = result[venue, step - 1] if step else belief[venue]
        now = result[venue, step]
        _move(before, moves[gaps[step]], now)
        total += np.log(_multiply(now, likelihood[venue, step]))
    return result, total


@kernel
def backward(beliefs: Floats, likelihood: Floats, gaps: Ints, moves_back: Floats) -> None:
    """Bring the later evidence too into the beliefs that `forward` gave."""
    later, message = np.zeros(len(LEVELS)), np.zeros(len(LEVELS))
    for venue in range(len(beliefs)):
        message[:] = 1
        for step in range(len(gaps) - 1, 0, -1):
            later, message = message, later
            _multiply(later, likelihood[venue, step])
            _move(later, moves_back[gaps[step]], message)
            _multiply(beliefs[venue, step - 1], message)


@approximate
def _move(belief: Floats, matrix: Floats, moved: Floats) -> None:
    for to in range(len(moved)):
        total = 0.0
        for level in range(len(belief)):
            total += matrix[to, level] * belief[level]
        moved[to] = total


@approximate
def _multiply(belief: Floats, factor: Floats) -> float:
    """Multiply in place and rescale to a sum of 1. Returns the sum before."""
    total = 0.0
    for level in range(len(belief)):
        belief[level] *= factor[level]
        total += belief[level]
    for level in range(len(belief)):
        belief[level] *= 1 / total
    return total
