"""These functions say where points lie among the streets and buildings around one venue.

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
from workbench.jit import approximate
from workbench.storage.basemap import Found

REACH_M = 160.0
"""Candidates and blocks reach this far from a venue's largest mode, along each axis."""
MAX_DISTANCE_M = 30.0
"""Distances to streets and walls are capped at this."""

_STEP_M = 10.0
_NODES = int(2 * REACH_M / _STEP_M) + 1


class Paths(NamedTuple):
    """These arrays hold streets, or the rings of buildings, flattened for the kernels.

    Venue v has the shapes `shapes[offsets[v]:offsets[v + 1]]`. Shape s has the rows
    `starts[s]:starts[s + 1]` of `segments`, each two ends in degrees.
    """

    offsets: Ints
    shapes: Ints
    starts: Ints
    segments: Floats


class Blocks(NamedTuple):
    """This is the lattice around one venue, with the block that each of its nodes is in."""

    streets: Floats
    west: float
    south: float
    cut: Bools
    """This marks the edges that a street crosses.

    Northward edges come first, by column and row, and then eastward edges, by row and column.
    """
    node_block: Ints


def flatten(found: Found) -> Paths:
    """Break the shapes that a base map found into straight segments."""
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
    """Return a venue's segments as rows of x0, y0, x1, y1, and where each shape's rows start.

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
    """Return each point's distance to the nearest segment, up to `MAX_DISTANCE_M`."""
    x, y = xy[:, 0].copy(), xy[:, 1].copy()
    west = x.min() - MAX_DISTANCE_M
    east = x.max() + MAX_DISTANCE_M
    south = y.min() - MAX_DISTANCE_M
    north = y.max() + MAX_DISTANCE_M
    nearest = np.full(len(xy), MAX_DISTANCE_M**2)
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
    """Say whether each point is in a building, by counting the walls that lie east of it."""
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
    """Lay the lattice around `centre`, cut it along the streets, and number the parts."""
    west, south = centre[0] - REACH_M, centre[1] - REACH_M
    cut = np.zeros((2, _NODES, _NODES), np.bool_)
    for row in range(len(streets)):
        x0, y0 = (streets[row, 0] - west) / _STEP_M, (streets[row, 1] - south) / _STEP_M
        x1, y1 = (streets[row, 2] - west) / _STEP_M, (streets[row, 3] - south) / _STEP_M
        _cut_edges(cut[0], x0, y0, x1, y1)
        _cut_edges(cut[1], y0, x0, y1, x1)
    return Blocks(streets, west, south, cut, _number_blocks(cut))


@approximate
def blocks_of(blocks: Blocks, xy: Floats) -> Ints:
    """Return each point's block number, or -1 if it is out of reach or on a traffic island."""
    numbers, cut = np.full(len(xy), -1), blocks.cut
    for i in range(len(xy)):
        x, y = (xy[i, 0] - blocks.west) / _STEP_M, (xy[i, 1] - blocks.south) / _STEP_M
        if not (0 <= x < _NODES - 1 and 0 <= y < _NODES - 1):
            continue
        cell_column, cell_row = int(x), int(y)
        is_clear = not (
            cut[0, cell_column, cell_row]
            or cut[0, cell_column + 1, cell_row]
            or cut[1, cell_row, cell_column]
            or cut[1, cell_row + 1, cell_column]
        )
        for corner in range(4):
            column, row = cell_column + corner % 2, cell_row + corner // 2
            node_x, node_y = blocks.west + column * _STEP_M, blocks.south + row * _STEP_M
            if is_clear or not _crosses_any(blocks.streets, xy[i, 0], xy[i, 1], node_x, node_y):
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
def _number_blocks(cut: Bools) -> Ints:
    """Number the lattice's connected parts, by flooding each in turn."""
    block, stack, count = np.full((_NODES, _NODES), -1), np.empty(_NODES**2, np.int64), 0
    for seed in range(_NODES**2):
        if block[seed // _NODES, seed % _NODES] >= 0:
            continue
        block[seed // _NODES, seed % _NODES], stack[0], size = count, seed, 1
        while size:
            size -= 1
            x, y = stack[size] // _NODES, stack[size] % _NODES
            for next_x, next_y in ((x, y + 1), (x, y - 1), (x + 1, y), (x - 1, y)):
                if 0 <= next_x < _NODES and 0 <= next_y < _NODES and block[next_x, next_y] < 0:
                    is_cut = cut[0, x, min(y, next_y)] if next_x == x else cut[1, y, min(x, next_x)]
                    if not is_cut:
                        block[next_x, next_y], stack[size] = count, next_x * _NODES + next_y
                        size += 1
        count += 1
    return block


@approximate
def _crosses_any(lines: Floats, x0: float, y0: float, x1: float, y1: float) -> bool:
    """Say whether the straight path from (x0, y0) to (x1, y1) crosses any of the lines."""
    crossings = 0
    for row in range(len(lines)):
        ax, ay = lines[row, 0] - x0, lines[row, 1] - y0
        bx, by = lines[row, 2] - x0, lines[row, 3] - y0
        dx, dy = x1 - x0, y1 - y0
        separates_line_ends = (dx * ay - dy * ax > 0) != (dx * by - dy * bx > 0)
        start_side = ax * by - ay * bx
        separates_path_ends = (start_side > 0) != (start_side + (bx - ax) * dy - (by - ay) * dx > 0)
        crossings += separates_line_ends & separates_path_ends
    return crossings > 0
