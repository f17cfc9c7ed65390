"""Where each venue's check-ins fell, on one sparse grid. It also proposes the candidates."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from workbench.arrays import Floats, Ints
from workbench.jit import kernel

_COLUMN = 1 << 27  # keys per column of cells: with cells of 0.3 m, enough to reach the antipode


@dataclass(frozen=True)
class Pairs:
    """Rows and their candidate venues, in order of row."""

    row: Ints
    venue: Ints
    nearby: Floats
    """The venue's smoothed count of check-ins per square metre, at the row's position."""


@dataclass(frozen=True)
class Histogram:
    cell_m: Floats
    keys: Ints
    """The cell of every training check-in, sorted, with its venue in `owners`."""
    owners: Ints

    @classmethod
    def fit(cls, xy: Floats, venue: Ints, cell_m: Floats) -> Self:
        keys = cell_keys(xy, cell_m)
        order = np.argsort(keys, kind="stable")
        return cls(cell_m, keys[order], venue.astype(np.int32)[order])  # type: ignore[arg-type]

    def cells(self, xy: Floats) -> tuple[Ints, Floats]:
        """Where each run of rows in one cell begins, with the end, and those cells' middles."""
        starts = np.flatnonzero(np.diff(cell_keys(xy, self.cell_m), prepend=np.iinfo(int).min))
        return np.append(starts, len(xy)), (np.floor(xy[starts] / self.cell_m) + 0.5) * self.cell_m

    def pairs(self, xy: Floats, starts: Ints, invited: Ints, venues: int) -> Pairs:
        """Pair the rows of each run with the venues seen around its cell, and those `invited`."""
        columns = cell_keys(xy[starts[:-1]], self.cell_m)[:, None] + np.arange(-1, 2) * _COLUMN
        bounds = np.searchsorted(self.keys, columns[:, :, None] + np.arange(-1, 3))
        offsets, venue, counts = _gather(bounds, self.owners, invited, venues)
        within = xy / self.cell_m % 1
        shares = np.stack([(1 - within) ** 2, 1 + 2 * within * (1 - within), within**2], axis=2)
        return Pairs(*_smooth(shares / 2, starts, offsets, venue, counts, self.cell_m.prod()))


def cell_keys(xy: Floats, cell_m: Floats) -> Ints:
    column, row = (np.floor(xy[:, axis] / cell_m[axis]).astype(np.int64) for axis in range(2))
    keys: Ints = column * _COLUMN + row
    return keys


@kernel
def _gather(bounds: Ints, owners: Ints, invited: Ints, venues: int) -> tuple[Ints, Ints, Floats]:
    """List each run's candidates once, with their counts in the three by three cells around it.

    It costs a step for each training check-in in those cells, however many rows the run has.
    """
    most = invited.size
    for run, i in np.ndindex(len(bounds), 3):
        most += min(bounds[run, i, 3] - bounds[run, i, 0], venues)
    offsets, slot = np.zeros(len(bounds) + 1, np.int64), np.full(venues, -1)
    listed, counts, used = np.zeros(most, np.int64), np.zeros((most, 3, 3), np.float32), 0
    for run in range(len(bounds)):
        for venue in invited[run]:
            if slot[venue] < offsets[run]:
                slot[venue], listed[used], used = used, venue, used + 1
        for i, j in np.ndindex(3, 3):
            for venue in owners[bounds[run, i, j] : bounds[run, i, j + 1]]:
                if slot[venue] < offsets[run]:
                    slot[venue], listed[used], used = used, venue, used + 1
                counts[slot[venue], i, j] += 1
        offsets[run + 1] = used
    return offsets, listed, counts  # type: ignore[return-value]


@kernel
def _smooth(
    shares: Floats, starts: Ints, offsets: Ints, listed: Ints, counts: Floats, cell_m2: float
) -> tuple[Ints, Ints, Floats]:
    """Weigh the nine counts by each row's quadratic spline, so that no cell's edge shows."""
    total = 0
    for run in range(len(starts) - 1):
        total += (starts[run + 1] - starts[run]) * (offsets[run + 1] - offsets[run])
    rows, venue, nearby = np.zeros(total, np.int64), np.zeros(total, np.int64), np.zeros(total)
    pair = 0
    for run in range(len(starts) - 1):
        for row in range(starts[run], starts[run + 1]):
            for slot in range(offsets[run], offsets[run + 1]):
                count = 0.0
                for i in range(3):
                    for j in range(3):
                        count += counts[slot, i, j] * shares[row, 0, i] * shares[row, 1, j]
                rows[pair], venue[pair], nearby[pair] = row, listed[slot], count / cell_m2
                pair += 1
    return rows, venue, nearby
