"""Where points lie among the streets and buildings around one venue.

Blocks are found without polygons. A lattice is laid over the venue's surroundings, each street cuts
the lattice edges that it crosses, and what stays connected is a block. A point belongs with a
corner of its cell that it can reach without crossing a street, so the side of the street is exact
although the lattice is coarse. It costs some microseconds, needs no closed network, and gives a
venue the same answer whichever other venues are in the batch.
"""

from typing import NamedTuple

import numpy as np
import shapely

from workbench.arrays import Bools, Floats, Ints
from workbench.data.basemap import Found
from workbench.jit import approximate

REACH_M = 160.0
FAR_M = 30.0
"""Distances to streets and walls stop counting here."""

_STEP_M = 10.0
_NODES = int(2 * REACH_M / _STEP_M) + 1


class Paths(NamedTuple):
    """Streets, or the rings of buildings, flattened for the kernels.

    Venue v has the shapes `shapes[offsets[v]:offsets[v + 1]]`. Shape s has the rows
    `starts[s]:starts[s + 1]` of `segments`, each two ends in degrees.
    """

    offsets: Ints
    shapes: Ints
    starts: Ints
    segments: Floats


class Blocks(NamedTuple):
    """The lattice around one venue."""

    streets: Floats
    west: float
    south: float
    cut: Bools
    """Northward edges by column and row, then eastward edges by row and column."""
    node_block: Ints


def flatten(found: Found) -> Paths:
    lines, shape = shapely.get_parts(found.shapes, return_index=True)
    if len(lines) and shapely.get_dimensions(lines[0]) == 2:
        lines, part = shapely.get_rings(lines, return_index=True)
        shape = shape[part]
    points, line = shapely.get_coordinates(lines, return_index=True)
    joined = line[:-1] == line[1:]
    starts = np.searchsorted(shape[line[:-1][joined]], np.arange(len(found.shapes) + 1))
    return Paths(found.offsets, found.index, starts, np.hstack([points[:-1], points[1:]])[joined])


@approximate
def in_metres(
    paths: Paths, venue: int, origin: Floats, scale: Floats, centre: Floats
) -> tuple[Floats, Ints]:
    """A venue's segments as rows of x0, y0, x1, y1, and where each shape's rows start.

    `origin`, in degrees, is the point `centre` in metres.
    """
    shapes = paths.shapes[paths.offsets[venue] : paths.offsets[venue + 1]]
    starts = np.zeros(len(shapes) + 1, np.int64)
    for n, shape in enumerate(shapes):
        starts[n + 1] = starts[n] + paths.starts[shape + 1] - paths.starts[shape]
    segments = np.empty((starts[-1], 4))
    for n, shape in enumerate(shapes):
        for row in range(starts[n + 1] - starts[n]):
            for end in range(4):
                degrees = paths.segments[paths.starts[shape] + row, end] - origin[end % 2]
                segments[starts[n] + row, end] = centre[end % 2] + degrees * scale[end % 2]
    return segments, starts


@approximate
def distances_m(segments: Floats, xy: Floats) -> Floats:
    """From each point to the nearest segment, up to `FAR_M`."""
    x, y = xy[:, 0].copy(), xy[:, 1].copy()
    west, east, south, north = x.min() - FAR_M, x.max() + FAR_M, y.min() - FAR_M, y.max() + FAR_M
    nearest = np.full(len(xy), FAR_M**2)
    for row in range(len(segments)):
        x0, y0, x1, y1 = segments[row, 0], segments[row, 1], segments[row, 2], segments[row, 3]
        if max(x0, x1) < west or min(x0, x1) > east or max(y0, y1) < south or min(y0, y1) > north:
            continue
        dx, dy = x1 - x0, y1 - y0
        for i in range(len(x)):
            along = ((x[i] - x0) * dx + (y[i] - y0) * dy) / (dx * dx + dy * dy + 1e-9)
            along = min(max(along, 0.0), 1.0)
            nearest[i] = min(
                nearest[i], (x0 + along * dx - x[i]) ** 2 + (y0 + along * dy - y[i]) ** 2
            )
    metres: Floats = np.sqrt(nearest)
    return metres


@approximate
def indoors(walls: Floats, starts: Ints, xy: Floats) -> Bools:
    """Whether each point is in a building, by counting the walls that lie east of it."""
    x, y = xy[:, 0].copy(), xy[:, 1].copy()
    inside, odd = np.zeros(len(xy), np.bool_), np.zeros(len(xy), np.bool_)
    west, south, north = x.min(), y.min(), y.max()
    for building in range(len(starts) - 1):
        for row in range(starts[building], starts[building + 1]):
            x0, y0, x1, y1 = walls[row, 0], walls[row, 1], walls[row, 2], walls[row, 3]
            if max(x0, x1) >= west and max(y0, y1) >= south and min(y0, y1) <= north and y0 != y1:
                slope = (x1 - x0) / (y1 - y0)
                for i in range(len(x)):
                    odd[i] ^= ((y0 > y[i]) != (y1 > y[i])) & (x[i] < x0 + (y[i] - y0) * slope)
        for i in range(len(x)):
            inside[i] |= odd[i]
            odd[i] = False
    return inside


@approximate
def find_blocks(streets: Floats, centre: Floats) -> Blocks:
    west, south = centre[0] - REACH_M, centre[1] - REACH_M
    cut = np.zeros((2, _NODES, _NODES), np.bool_)
    for row in range(len(streets)):
        x0, y0 = (streets[row, 0] - west) / _STEP_M, (streets[row, 1] - south) / _STEP_M
        x1, y1 = (streets[row, 2] - west) / _STEP_M, (streets[row, 3] - south) / _STEP_M
        _cut_edges(cut[0], x0, y0, x1, y1)
        _cut_edges(cut[1], y0, x0, y1, x1)
    return Blocks(streets, west, south, cut, _connect(cut))


@approximate
def blocks_of(blocks: Blocks, xy: Floats) -> Ints:
    """A number per point, equal within a block. It is -1 out of reach, and on a traffic island."""
    numbers, cut = np.full(len(xy), -1), blocks.cut
    for i in range(len(xy)):
        x, y = (xy[i, 0] - blocks.west) / _STEP_M, (xy[i, 1] - blocks.south) / _STEP_M
        if not (0 <= x < _NODES - 1 and 0 <= y < _NODES - 1):
            continue
        a, b = int(x), int(y)
        is_clear = not (cut[0, a, b] or cut[0, a + 1, b] or cut[1, b, a] or cut[1, b + 1, a])
        for corner in range(4):
            column, row = a + corner % 2, b + corner // 2
            node_x, node_y = blocks.west + column * _STEP_M, blocks.south + row * _STEP_M
            if is_clear or not _crosses(blocks.streets, xy[i, 0], xy[i, 1], node_x, node_y):
                numbers[i] = blocks.node_block[column, row]
                break
    return numbers


@approximate
def _cut_edges(cut: Bools, u0: float, v0: float, u1: float, v1: float) -> None:
    """Mark the edges from (u, v) to (u, v + 1) that a segment crosses."""
    for u in range(max(int(np.ceil(min(u0, u1))), 0), min(int(np.ceil(max(u0, u1))), _NODES)):
        v = v0 + (u - u0) * (v1 - v0) / (u1 - u0)
        if 0 <= v < _NODES:
            cut[u, int(v)] = True


@approximate
def _connect(cut: Bools) -> Ints:
    """Number the lattice's connected parts, by flooding each in turn."""
    block, waiting, count = np.full((_NODES, _NODES), -1), np.empty(_NODES**2, np.int64), 0
    for seed in range(_NODES**2):
        if block[seed // _NODES, seed % _NODES] >= 0:
            continue
        block[seed // _NODES, seed % _NODES], waiting[0], size = count, seed, 1
        while size:
            size -= 1
            x, y = waiting[size] // _NODES, waiting[size] % _NODES
            for a, b in ((x, y + 1), (x, y - 1), (x + 1, y), (x - 1, y)):
                if 0 <= a < _NODES and 0 <= b < _NODES and block[a, b] < 0:
                    is_cut = cut[0, x, min(y, b)] if a == x else cut[1, y, min(x, a)]
                    if not is_cut:
                        block[a, b], waiting[size] = count, a * _NODES + b
                        size += 1
        count += 1
    return block


@approximate
def _crosses(lines: Floats, x0: float, y0: float, x1: float, y1: float) -> bool:
    crossings = 0
    for row in range(len(lines)):
        ax, ay = lines[row, 0] - x0, lines[row, 1] - y0
        bx, by = lines[row, 2] - x0, lines[row, 3] - y0
        dx, dy = x1 - x0, y1 - y0
        parts_its_ends = (dx * ay - dy * ax > 0) != (dx * by - dy * bx > 0)
        start_side = ax * by - ay * bx
        parts_ours = (start_side > 0) != (start_side + (bx - ax) * dy - (by - ay) * dx > 0)
        crossings += parts_its_ends & parts_ours
    return crossings > 0
