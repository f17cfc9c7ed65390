"""One sparse grid records where each venue's check-ins fell, and proposes candidate venues."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from workbench.arrays import Floats, Ints
from workbench.jit import kernel

_KEYS_PER_COLUMN = 1 << 27  # with cells of 0.3 m, enough to reach the antipode


@dataclass(frozen=True)
class Pairs:
    """Each pair is a row and one of its candidate venues. The pairs are in order of row."""

    row: Ints
    venue: Ints
    count_per_m2: Floats
    """This is the venue's smoothed count of check-ins at the row's position."""


@dataclass(frozen=True)
class Histogram:
    """The histogram lists the cell and the venue of every training check-in, sorted by cell."""

    cell_m: Floats
    keys: Ints
    """Each key stands for a cell, as `cell_keys` numbers them."""
    checkin_venues: Ints

    @classmethod
    def fit(cls, xy: Floats, venue: Ints, cell_m: Floats) -> Self:
        """Put the training check-ins on a grid whose cells have the width and height `cell_m`."""
        keys = cell_keys(xy, cell_m)
        order = np.argsort(keys, kind="stable")
        return cls(cell_m, keys[order], venue.astype(np.int32)[order])  # type: ignore[arg-type]

    def cells(self, xy: Floats) -> tuple[Ints, Floats]:
        """Split rows into runs that share a cell. Return the runs' offsets and cells' centres."""
        starts = np.flatnonzero(np.diff(cell_keys(xy, self.cell_m), prepend=np.iinfo(int).min))
        return np.append(starts, len(xy)), (np.floor(xy[starts] / self.cell_m) + 0.5) * self.cell_m

    def pairs(self, xy: Floats, starts: Ints, extra_venues: Ints, venue_count: int) -> Pairs:
        """Pair each run's rows with the venues seen around its cell, and with its extra venues."""
        columns = (
            cell_keys(xy[starts[:-1]], self.cell_m)[:, None] + np.arange(-1, 2) * _KEYS_PER_COLUMN
        )
        bounds = np.searchsorted(self.keys, columns[:, :, None] + np.arange(-1, 3))
        offsets, venue, counts = _gather_candidates(
            bounds, self.checkin_venues, extra_venues, venue_count
        )
        within_cell = xy / self.cell_m % 1
        spline = np.stack(
            [(1 - within_cell) ** 2, 1 + 2 * within_cell * (1 - within_cell), within_cell**2],
            axis=2,
        )
        return Pairs(
            *_smooth_counts(spline / 2, starts, offsets, venue, counts, self.cell_m.prod())
        )


def cell_keys(xy: Floats, cell_m: Floats) -> Ints:
    """Return a number for each point's cell. Cells are numbered column by column."""
    column, row = (np.floor(xy[:, axis] / cell_m[axis]).astype(np.int64) for axis in range(2))
    keys: Ints = column * _KEYS_PER_COLUMN + row
    return keys


@kernel
def _gather_candidates(
    bounds: Ints, checkin_venues: Ints, extra_venues: Ints, venue_count: int
) -> tuple[Ints, Ints, Floats]:
    """List each run's candidates once, with their counts in the three by three cells around it.

    `bounds` says which training check-ins lie in each of those cells. `slot` remembers where a
    venue was last listed, so nothing has to be cleared between runs. A run costs a step for each
    training check-in in its nine cells, however many rows it has.
    """
    capacity = extra_venues.size
    for run, i in np.ndindex(len(bounds), 3):
        capacity += min(bounds[run, i, 3] - bounds[run, i, 0], venue_count)
    offsets, slot = np.zeros(len(bounds) + 1, np.int64), np.full(venue_count, -1)
    candidates = np.zeros(capacity, np.int64)
    counts = np.zeros((capacity, 3, 3), np.float32)
    used = 0
    for run in range(len(bounds)):
        for venue in extra_venues[run]:
            if slot[venue] < offsets[run]:
                slot[venue], candidates[used], used = used, venue, used + 1
        for i, j in np.ndindex(3, 3):
            for venue in checkin_venues[bounds[run, i, j] : bounds[run, i, j + 1]]:
                if slot[venue] < offsets[run]:
                    slot[venue], candidates[used], used = used, venue, used + 1
                counts[slot[venue], i, j] += 1
        offsets[run + 1] = used
    return offsets, candidates, counts  # type: ignore[return-value]


@kernel
def _smooth_counts(
    spline: Floats, starts: Ints, offsets: Ints, candidates: Ints, counts: Floats, cell_m2: float
) -> tuple[Ints, Ints, Floats]:
    """Return the row, the venue and the smoothed count per square metre of every pair.

    The nine counts are weighted by a quadratic spline at the row's position, so that the result
    does not jump at the edge of a cell. A pair costs nine steps.
    """
    total = 0
    for run in range(len(starts) - 1):
        total += (starts[run + 1] - starts[run]) * (offsets[run + 1] - offsets[run])
    rows = np.zeros(total, np.int64)
    venue = np.zeros(total, np.int64)
    count_per_m2 = np.zeros(total)
    pair = 0
    for run in range(len(starts) - 1):
        for row in range(starts[run], starts[run + 1]):
            for slot in range(offsets[run], offsets[run + 1]):
                count = 0.0
                for i in range(3):
                    for j in range(3):
                        count += counts[slot, i, j] * spline[row, 0, i] * spline[row, 1, j]
                rows[pair], venue[pair], count_per_m2[pair] = row, candidates[slot], count / cell_m2
                pair += 1
    return rows, venue, count_per_m2
