"""From the chance of each node to a pin, and to what a move to it would do."""

from typing import NamedTuple

import numpy as np

from workbench.arrays import Floats, Ints
from workbench.evaluation.rule import NOTICEABLE_M
from workbench.jit import approximate, kernel
from workbench.pins.location.lattice import NODES, STEPS

_WORTH_PER_M = 0.004
"""A pin that is expected to be 1 m nearer is worth this much of the chance to be accurate."""
_NODES_TRIED = 40
_VENUE_RADIUS_M = 5.0
"""A node stands for any point of the venue, and the rule measures to the nearest."""


class Choice(NamedTuple):
    """A row per venue. All chances suppose that the venue is on its lattice."""

    node: Ints
    accurate: Floats
    before_accurate: Floats
    better: Floats
    worse: Floats


def choose(
    chances: np.ndarray,
    block: np.ndarray,
    step_m: Floats,
    before: np.ndarray,
    before_block: np.ndarray,
    radius_m: float,
) -> Choice:
    """`before` is the before pin, in metres on the lattice."""
    choice = Choice(np.zeros(len(chances), np.int64), *np.zeros((4, len(chances))))
    before, before_block = np.ascontiguousarray(before), np.ascontiguousarray(before_block)
    _choose(chances, block, step_m, before, before_block, radius_m + _VENUE_RADIUS_M, choice)
    return choice


@kernel
def _choose(
    chances: np.ndarray,
    blocks: np.ndarray,
    step_m: Floats,
    before: np.ndarray,
    before_block: np.ndarray,
    reach_m: float,
    choice: Choice,
) -> None:
    """Pick the node likeliest to be accurate, then nearest, and compare it with the before pin.

    The nodes tried lie at even steps of chance, so they are many where the venue probably is. Each
    costs one vectorised pass over the lattice.
    """
    for venue in range(len(chances)):
        chance, block, metres = chances[venue], blocks[venue], step_m[venue]
        best, passed, best_worth = 0, 0.5, -1e9
        for node in range(NODES):
            passed += chance[node] * _NODES_TRIED
            if passed >= 1:
                passed %= 1
                accurate, steps = _prospects(chance, block, node, reach_m / metres)
                worth = accurate - _WORTH_PER_M * steps * metres
                if worth > best_worth:
                    best, best_worth = node, worth
        choice.node[venue] = best
        for node in range(NODES):
            x, y = STEPS[0, node] * metres, STEPS[1, node] * metres
            now_m = np.sqrt((x - STEPS[0, best] * metres) ** 2 + (y - STEPS[1, best] * metres) ** 2)
            was_m = np.sqrt((x - before[venue, 0]) ** 2 + (y - before[venue, 1]) ** 2)
            now = (now_m <= reach_m) & (block[node] == block[best])
            was = (was_m <= reach_m) & (block[node] == before_block[venue])
            choice.accurate[venue] += chance[node] * now
            choice.before_accurate[venue] += chance[node] * was
            gain_m = was_m - now_m if now == was else (np.inf if now else -np.inf)
            choice.better[venue] += chance[node] * (gain_m > NOTICEABLE_M)
            choice.worse[venue] += chance[node] * (gain_m < -NOTICEABLE_M)


@approximate
def _prospects(
    chance: np.ndarray, block: np.ndarray, pin: int, reach_steps: float
) -> tuple[float, float]:
    """The chance that a pin at this node is accurate, and its expected distance in steps."""
    accurate, distance, reach = np.float32(0), np.float32(0), np.float32(reach_steps)
    x, y, pin_block = STEPS[0, pin], STEPS[1, pin], block[pin]
    for node in range(NODES):
        dx, dy = STEPS[0, node] - x, STEPS[1, node] - y
        steps = np.sqrt(dx * dx + dy * dy)
        accurate += chance[node] * np.float32((steps <= reach) & (block[node] == pin_block))
        distance += chance[node] * steps
    return np.float64(accurate), np.float64(distance)
