"""Turn the caller's array-likes into what the kernels take, or say what is wrong with them.

The kernels check no bounds, and are compiled for one type of array: contiguous and writable.
"""

import numpy as np
from numpy.typing import ArrayLike

from workbench.arrays import Floats, Ints
from workbench.jit import kernel

LARGEST = float(np.finfo(np.float64).max)
SMALLEST = float(np.finfo(np.float64).smallest_subnormal)
MIN_PTS_CAP = 2.0**62
"""No venue reaches this MinPts, and it still fits an integer."""


def check_points(xy: ArrayLike) -> Floats:
    """Return the points as an (n, 2) array."""
    points = _as_floats("xy", xy)
    if points.shape == (0,):
        return points.reshape(0, 2)
    if points.ndim != 2 or points.shape[1] != 2:
        raise ValueError(f"xy must have shape (n, 2), not {points.shape}.")
    _require("xy", points, "finite", -LARGEST)
    return points


def check_offsets(offsets: ArrayLike, points: int) -> Ints:
    """Return where each venue's points start, and where the last one's end."""
    bounds = _as_floats("offsets", offsets)
    if bounds.ndim != 1 or len(bounds) == 0:
        raise ValueError(f"offsets must have shape (venues + 1,), not {bounds.shape}.")
    _require("offsets", bounds, "a whole number of at least 0", 0.0, whole=True)
    if bounds[0] != 0 or bounds[-1] != points or (bounds[1:] < bounds[:-1]).any():
        raise ValueError(f"offsets must rise from 0 to the number of points, {points}.")
    return bounds.astype(np.int64)


def check_eps(eps_m: ArrayLike, venues: int | None = None) -> Floats:
    """Return Eps as rows: one for all venues or, if `venues` is given, perhaps one each."""
    values = _as_floats("eps_m", eps_m)
    rows = _as_rows("eps_m", values, venues)
    _require("eps_m", values, "finite and above 0", SMALLEST)
    return rows


def check_min_pts(min_pts: ArrayLike, venues: int | None = None) -> Ints:
    """Return MinPts as rows: one for all venues or, if `venues` is given, perhaps one each."""
    values = _as_floats("min_pts", min_pts)
    rows = _as_rows("min_pts", values, venues)
    _require("min_pts", values, "a whole number of at least 1", 1.0, whole=True)
    return np.minimum(rows, MIN_PTS_CAP).astype(np.int64)


def _as_floats(name: str, values: ArrayLike) -> Floats:
    try:
        array = np.asarray(values, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of numbers: {error}") from error
    return array if array.flags.behaved else array.copy()


def _as_rows(name: str, values: Floats, venues: int | None) -> Floats:
    if values.ndim == 1:
        return values[np.newaxis]
    if values.ndim == 2 and len(values) == venues:
        return values
    or_rows = "" if venues is None else f", or a row for each of the {venues} venues"
    raise ValueError(f"{name} must be a list of values{or_rows}, not of shape {values.shape}.")


def _require(name: str, values: Floats, rule: str, minimum: float, *, whole: bool = False) -> None:
    """Raise an error that names the first value that breaks the rule, if any does."""
    index = _first_invalid(values.ravel(), minimum, whole)
    if index >= 0:
        where = ", ".join(map(str, np.unravel_index(index, values.shape)))
        raise ValueError(f"{name}[{where}] is {values.flat[index]}, but must be {rule}.")


@kernel
def _first_invalid(values: Floats, minimum: float, whole: bool) -> int:
    """Return the index of the first value that is too small, not finite or not whole, or -1.

    It is one pass with no temporary arrays. NumPy would take as long to check a typical venue as
    the sweep takes for a small one.
    """
    for index in range(len(values)):
        value = values[index]
        if not minimum <= value <= LARGEST or (whole and value != np.floor(value)):
            return index
    return -1
