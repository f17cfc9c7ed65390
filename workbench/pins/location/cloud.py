"""What a venue's fixes say about each node, and the shape of their cloud against the street."""

from typing import NamedTuple

import numpy as np

from workbench.arrays import Floats, Ints
from workbench.jit import approximate, kernel
from workbench.pins.location.lattice import HALF, NODES, SIDE, STEPS

QUANTILES = (0.1, 0.25, 0.5, 0.75, 0.9)
MEDIAN = QUANTILES.index(0.5)

_NEAR_M = 80
_BINS_PER_M = 2
_STRAY_SHARE = np.float32(0.003)
_LOG_PER_BIT = np.float32(np.log(2) / 2**23)


class Cloud(NamedTuple):
    """Arrays by venue and node, unless they say otherwise."""

    likelihood: np.ndarray
    """The mean log-likelihood of the nearby fixes if the venue is at the node, plus a constant."""
    vague_likelihood: np.ndarray
    """The same, where a fix counts for more the worse its accuracy is, as it is indoors."""
    share: np.ndarray
    """The share of the nearby fixes that is at the node."""
    vague_share: np.ndarray
    quantiles_m: np.ndarray
    """By venue, axis and quantile."""
    weight: np.ndarray
    """By venue: the weight of the nearby fixes."""

    @property
    def spread_m(self) -> np.ndarray:
        """By venue: the distance between the quartiles, as a mean over the two axes."""
        low, high = self.quantiles_m[:, :, MEDIAN - 1], self.quantiles_m[:, :, MEDIAN + 1]
        spread_m: np.ndarray = (high - low).mean(axis=1)
        return spread_m


def describe_cloud(
    offsets: Ints, xy: Floats, accuracy_m: Floats, weight: Floats, step_m: Floats
) -> Cloud:
    """`xy` are the fixes in metres on the lattices."""
    count = len(step_m)
    by_node = np.zeros((4, count, NODES), np.float32)
    quantiles_m = np.zeros((count, 2, len(QUANTILES)), np.float32)
    cloud = Cloud(
        by_node[0], by_node[1], by_node[2], by_node[3], quantiles_m, np.zeros(count, np.float32)
    )
    _describe(offsets, xy, accuracy_m, weight, step_m, cloud)
    return cloud


@kernel
def _describe(
    offsets: Ints, xy: Floats, accuracy_m: Floats, weight: Floats, step_m: Floats, cloud: Cloud
) -> None:
    """Add each nearby fix to the likelihood, to its four nearest nodes and to a histogram per axis.

    The likelihood costs fixes times nodes, at under a nanosecond each. The rest is linear.
    """
    for venue in range(len(step_m)):
        histogram = np.zeros((2, 2 * _NEAR_M * _BINS_PER_M))
        total, vague_total, metres = 0.0, 0.0, step_m[venue]
        plain, by_vagueness = cloud.likelihood[venue], cloud.vague_likelihood[venue]
        for n in range(offsets[venue], offsets[venue + 1]):
            x, y = xy[n, 0] / metres, xy[n, 1] / metres
            if max(abs(x), abs(y)) * metres > HALF * metres + _NEAR_M / 2:
                continue
            # Even a perfect fix is made at the door or at a table, not at the venue's middle.
            variance = (0.6 * accuracy_m[n]) ** 2 + 7**2
            vague = weight[n] * min(accuracy_m[n], 30.0) ** 2
            _add_likelihood(plain, by_vagueness, x, y, metres**2 / (3 * variance), weight[n], vague)
            _spread(cloud.share[venue], x, y, weight[n])
            _spread(cloud.vague_share[venue], x, y, vague)
            total, vague_total = total + weight[n], vague_total + vague
            for axis in range(2):
                column = int((xy[n, axis] + _NEAR_M) * _BINS_PER_M)
                histogram[axis, min(max(column, 0), histogram.shape[1] - 1)] += weight[n]
        if total > 0:
            cloud.weight[venue] = total
            for node in range(NODES):
                plain[node] /= total
                by_vagueness[node] /= vague_total
                cloud.share[venue, node] /= total
                cloud.vague_share[venue, node] /= vague_total
            for axis in range(2):
                _read_quantiles(histogram[axis], total, cloud.quantiles_m[venue, axis])


@approximate
def _add_likelihood(
    plain: np.ndarray,
    by_vagueness: np.ndarray,
    x: float,
    y: float,
    sharpness: float,
    weight: float,
    vague: float,
) -> None:
    """A Student's t error with a floor, for the fixes that were made somewhere else."""
    x32, y32, sharp32 = np.float32(x), np.float32(y), np.float32(sharpness)
    one, weight32, vague32 = np.float32(1), np.float32(weight), np.float32(vague)
    for node in range(NODES):
        dx, dy = STEPS[0, node] - x32, STEPS[1, node] - y32
        closeness = one / (one + (dx * dx + dy * dy) * sharp32)
        likelihood = _quick_log(closeness * closeness + _STRAY_SHARE)
        plain[node] += weight32 * likelihood
        by_vagueness[node] += vague32 * likelihood


@approximate
def _quick_log(value: np.float32) -> np.float32:
    """The logarithm to within 0.006, from a float's bits. Unlike `np.log` it is vectorised."""
    bits = np.float32(value).view(np.int32)
    fraction = np.float32(np.int32(bits & 0x7FFFFF)) * np.float32(2**-23)
    bend = np.float32(0.24) * fraction * (np.float32(1) - fraction)
    return np.float32(np.float32(np.int32(bits - 0x3F800000)) * _LOG_PER_BIT + bend)


@approximate
def _spread(share: np.ndarray, x: float, y: float, weight: float) -> None:
    if max(abs(x), abs(y)) < HALF:
        column, row = int(x + HALF), int(y + HALF)
        right, up, node = x + HALF - column, y + HALF - row, row * SIDE + column
        share[node] += weight * (1 - right) * (1 - up)
        share[node + 1] += weight * right * (1 - up)
        share[node + SIDE] += weight * (1 - right) * up
        share[node + SIDE + 1] += weight * right * up


@approximate
def _read_quantiles(histogram: Floats, total: float, quantiles_m: np.ndarray) -> None:
    column, below = 0, 0.0
    for n, share in enumerate(QUANTILES):
        while below + histogram[column] < share * total:
            column, below = column + 1, below + histogram[column]
        inside = (share * total - below) / histogram[column]
        quantiles_m[n] = (column + inside) / _BINS_PER_M - _NEAR_M
