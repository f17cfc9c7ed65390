"""What the map has at each node: its block, its building, and how far streets and doors are."""

from typing import NamedTuple

import numpy as np

from workbench import geo
from workbench.arrays import Bools, Floats, Ints
from workbench.jit import approximate, inline_step, kernel, step
from workbench.pins.location.lattice import HALF, NODES, SIDE, STEPS, Lattices
from workbench.pins.location.layers import STREET_REACH_M, Layer, Layers, segments_near
from workbench.pins.location.witnesses import IMPORTED

DOOR_REACH_M = 15.0
_STREET_GAP_M = 0.5
"""A street that stops this short of another still divides blocks."""


class Ground(NamedTuple):
    """Arrays by venue and node, unless they say otherwise."""

    street_m: np.ndarray
    """By venue, axis and node: how far along the axis the node is past the nearest street that
    lies across that axis. It is negative before the street."""
    named_street_m: np.ndarray
    door_m: np.ndarray
    block: np.ndarray
    """A number from 0, which is equal for nodes that no street divides."""
    building: np.ndarray
    """Equal for the nodes in one building, and -1 outdoors."""
    height_m: np.ndarray
    neighbours: np.ndarray
    """How many other venues have their pin nearest to the node."""
    point_block: np.ndarray
    """By venue and witness: the block that the witness is in, or is nearest to."""


def lay_lattices(layers: Layers, first: int, position: Floats, step_m: Floats) -> Lattices:
    """Turn each lattice along the nearest street, with the centre line midway between two rows.

    Here and in `survey_ground`, the venues are those of `layers` from number `first` on.
    """
    upright = Lattices(position, np.tile([1.0, 0.0], (len(position), 1)), np.ones(len(position)))
    heading, left_m = _nearest_streets(layers.streets, first, _frames(upright))
    shift_m = left_m % step_m - step_m / 2
    shift = shift_m[:, None] * np.column_stack([-heading[:, 1], heading[:, 0]])
    centre = geo.to_degrees(np.nan_to_num(shift), position[:, 0], position[:, 1])
    return Lattices(np.column_stack(centre), heading, step_m)


def survey_ground(layers: Layers, first: int, lattices: Lattices, points: Floats) -> Ground:
    """`points` are the witnesses, in metres on the lattices."""
    count = len(points)
    ground = Ground(
        np.full((count, 2, NODES), STREET_REACH_M, np.float32),
        np.full((count, NODES), STREET_REACH_M, np.float32),
        np.full((count, NODES), DOOR_REACH_M, np.float32),
        np.zeros((count, NODES), np.int32),
        np.full((count, NODES), -1, np.int32),
        np.zeros((count, NODES), np.float32),
        np.zeros((count, NODES), np.float32),
        np.full(points.shape[:2], -1, np.int32),
    )
    in_steps = points / lattices.step_m[:, None, None]
    _survey(layers, first, _frames(lattices), lattices.step_m, in_steps, ground)
    return ground


@kernel
def block_totals(values: np.ndarray, block: np.ndarray) -> np.ndarray:
    """The sum of the values on each node's block, by venue and node."""
    totals, by_block = np.empty_like(values), np.empty(NODES, values.dtype)
    for venue in range(len(values)):
        by_block[:] = 0
        for node in range(NODES):
            if values[venue, node]:
                by_block[block[venue, node]] += values[venue, node]
        for node in range(NODES):
            totals[venue, node] = by_block[block[venue, node]]
    return totals


def _frames(lattices: Lattices) -> Floats:
    """What `segments_near` needs to give segments in steps from each lattice's middle."""
    (lat, lon), (cos, sin) = lattices.centre.T, lattices.heading.T
    east, north = geo.metres_per_degree(lat).T / lattices.step_m
    return np.column_stack([lon, lat, east * cos, north * sin, -east * sin, north * cos])


@kernel
def _nearest_streets(streets: Layer, first: int, frames: Floats) -> tuple[Floats, Floats]:
    """The direction of the street nearest to each origin, and how far to the left its line is."""
    heading, left_m = np.zeros((len(frames), 2)), np.full(len(frames), np.nan)
    for venue in range(len(frames)):
        heading[venue, 0], nearest = 1.0, STREET_REACH_M**2
        segments = segments_near(streets, first + venue, frames[venue])
        for row in range(len(segments)):
            x0, y0, x1, y1 = _ends(segments, row)
            length = np.sqrt((x1 - x0) ** 2 + (y1 - y0) ** 2)
            share = min(max((x0 * (x0 - x1) + y0 * (y0 - y1)) / (length**2 + 1e-12), 0.0), 1.0)
            x, y = x0 + share * (x1 - x0), y0 + share * (y1 - y0)
            # Rounding and the tie-break keep the map's order from choosing at a junction.
            rank = round(x * x + y * y, 4) + 1e-5 / (1 + length)
            if rank < nearest and length > 0:
                sign = 1 if (x1, y1) > (x0, y0) else -1
                cos, sin = sign * (x1 - x0) / length, sign * (y1 - y0) / length
                nearest, left_m[venue] = rank, y0 * cos - x0 * sin
                heading[venue, 0], heading[venue, 1] = cos, sin
    return heading, left_m


@kernel
def _survey(
    layers: Layers, first: int, frames: Floats, step_m: Floats, points: Floats, ground: Ground
) -> None:
    """Draw the map onto each lattice, as a picture is drawn onto pixels.

    Each street cuts the lattice edges that it crosses, and what stays connected is a block, so no
    closed network is needed. Buildings are filled row by row. A segment touches only the nodes
    near it, so the cost grows with the outlines' length and not with segments times nodes.
    """
    crossings = np.zeros((SIDE, SIDE + 1), np.bool_)
    for venue in range(len(frames)):
        metres = step_m[venue]
        streets = segments_near(layers.streets, first + venue, frames[venue])
        cut = np.zeros((2, SIDE, SIDE), np.bool_)
        for row in range(len(streets)):
            x0, y0, x1, y1 = _ends(streets, row)
            axis = int(abs(x1 - x0) > abs(y1 - y0))
            _mark(ground.street_m[venue, axis], x0, y0, x1, y1, metres, STREET_REACH_M, axis)
            if layers.streets.value[int(streets[row, 4])] == layers.named_street[first + venue]:
                _mark(ground.named_street_m[venue], x0, y0, x1, y1, metres, STREET_REACH_M, 0)
            more = _STREET_GAP_M / metres / (np.hypot(x1 - x0, y1 - y0) + 1e-9)
            dx, dy = (x1 - x0) * more, (y1 - y0) * more
            _cut_edges(cut[0], x0 - dx, y0 - dy, x1 + dx, y1 + dy)
            _cut_edges(cut[1], y0 - dy, x0 - dx, y1 + dy, x1 + dx)
        if len(streets):
            _number_blocks(cut, ground.block[venue])
        for n in range(points.shape[1]):
            x, y = points[venue, n, 0], points[venue, n, 1]
            if np.isfinite(x):
                ground.point_block[venue, n] = _block_at(x, y, streets, ground.block[venue])

        walls = segments_near(layers.buildings, first + venue, frames[venue])
        _fill(
            walls, layers.buildings.value, crossings, ground.building[venue], ground.height_m[venue]
        )
        doors = segments_near(layers.entrances, first + venue, frames[venue])
        for row in range(len(doors)):
            x0, y0, x1, y1 = _ends(doors, row)
            _mark(ground.door_m[venue], x0, y0, x1, y1, metres, DOOR_REACH_M, 0)
        pins = segments_near(layers.neighbours, first + venue, frames[venue])
        _count_neighbours(pins, points[venue, IMPORTED], ground.neighbours[venue])


@step
def _count_neighbours(pins: Floats, own_pin: Floats, counts: Floats) -> None:
    for n in range(len(pins)):
        x, y = pins[n, 0], pins[n, 1]
        is_own = np.hypot(x - own_pin[0], y - own_pin[1]) < 0.02
        if max(abs(x), abs(y)) < HALF + 0.5 and not is_own:
            counts[int(y + HALF + 0.5) * SIDE + int(x + HALF + 0.5)] += 1


@inline_step
def _ends(segments: Floats, row: int) -> tuple[float, float, float, float]:
    return segments[row, 0], segments[row, 1], segments[row, 2], segments[row, 3]


@inline_step
def _between(one: float, other: float, margin: float) -> tuple[int, int]:
    """The range of the rows or columns between two coordinates, and a margin beyond them."""
    low, high = min(one, other) - margin + HALF, max(one, other) + margin + HALF
    return max(int(np.ceil(low)), 0), min(int(np.ceil(high)), SIDE)


@step
def _mark(
    nearest_m: np.ndarray,
    x0: float,
    y0: float,
    x1: float,
    y1: float,
    step_m: float,
    reach_m: float,
    axis: int,
) -> None:
    """Keep each node's distance to this segment if it is the least yet, with its sign on `axis`."""
    left, right = _between(x0, x1, reach_m / step_m)
    bottom, top = _between(y0, y1, reach_m / step_m)
    if left >= right or bottom >= top:
        return
    # Whole rows in single precision are quicker than the exact window, because they vectorise.
    rows = slice(bottom * SIDE, top * SIDE)
    xs, ys, known_m = STEPS[0][rows], STEPS[1][rows], nearest_m[rows]
    x32, y32, dx, dy = np.float32(x0), np.float32(y0), np.float32(x1 - x0), np.float32(y1 - y0)
    inverse, metres_per_step = np.float32(1 / (dx * dx + dy * dy + 1e-12)), np.float32(step_m)
    for n in range(len(known_m)):
        x, y = xs[n] - x32, ys[n] - y32
        share = min(max((x * dx + y * dy) * inverse, np.float32(0)), np.float32(1))
        x, y = x - share * dx, y - share * dy
        metres, old = np.sqrt(x * x + y * y) * metres_per_step, known_m[n]
        signed = -metres if (y if axis else x) < 0 else metres
        known_m[n] = signed if (metres < abs(old)) | (metres == -old) else old


@step
def _cut_edges(cut: Bools, u0: float, v0: float, u1: float, v1: float) -> None:
    """Mark the edges from (u, v) to (u, v + 1) that a segment crosses."""
    start, end = _between(u0, u1, 0.0)
    for u in range(start, end):
        v = HALF + v0 + (u - HALF - u0) * (v1 - v0) / (u1 - u0)
        if 0 <= v < SIDE:
            cut[u, int(v)] = True


@approximate
def _number_blocks(cut: Bools, block: Ints) -> None:
    """Number the lattice's connected parts, by flooding each in turn."""
    block[:] = -1
    waiting, count = np.empty(NODES, np.int64), 0
    for seed in range(NODES):
        if block[seed] >= 0:
            continue
        block[seed], waiting[0], size = count, seed, 1
        while size:
            size -= 1
            node = waiting[size]
            y, x = divmod(node, SIDE)
            for is_open, other in (
                (x > 0 and not cut[1, y, x - 1], node - 1),
                (x < SIDE - 1 and not cut[1, y, x], node + 1),
                (y > 0 and not cut[0, x, y - 1], node - SIDE),
                (y < SIDE - 1 and not cut[0, x, y], node + SIDE),
            ):
                if is_open and block[other] < 0:
                    block[other], waiting[size] = count, other
                    size += 1
        count += 1


@step
def _block_at(x: float, y: float, streets: Floats, block: Ints) -> int:
    """The block of a corner of the nearest cell that a point reaches without crossing a street."""
    left = int(min(max(x + HALF, 0), SIDE - 2))
    bottom = int(min(max(y + HALF, 0), SIDE - 2))
    for corner in range(4):
        column, row = left + corner % 2, bottom + corner // 2
        dx, dy, crosses = column - HALF - x, row - HALF - y, False
        for n in range(len(streets)):
            x0, y0, x1, y1 = _ends(streets, n)
            x0, y0, x1, y1 = x0 - x, y0 - y, x1 - x, y1 - y
            side = x0 * y1 - y0 * x1
            parts_its_ends = (dx * y0 > dy * x0) != (dx * y1 > dy * x1)
            parts_ours = (side > 0) != (side + (x1 - x0) * dy - (y1 - y0) * dx > 0)
            crosses |= parts_its_ends & parts_ours
        if not crosses:
            return int(block[row * SIDE + column])
    return -1


@step
def _fill(
    walls: Floats, heights_m: Floats, crossings: Bools, building: Ints, height_m: Floats
) -> None:
    """Mark the nodes that have an odd number of one building's walls to their left.

    A building's number is a hash of its outline, so the map's order does not settle overlaps.
    """
    bottom, top, name = SIDE, 0, 0
    for n in range(len(walls)):
        x0, y0, x1, y1 = _ends(walls, n)
        start, end = _between(y0, y1, 0.0)
        for row in range(start, end):
            x = HALF + x0 + (row - HALF - y0) * (x1 - x0) / (y1 - y0)
            crossings[row, min(max(int(np.ceil(x)), 0), SIDE)] ^= True
            bottom, top = min(bottom, row), max(top, row + 1)
        name = (31 * name + int(abs(x0 * 1009 + y0 * 9973))) & 0x3FFFFFFF
        if n + 1 < len(walls) and walls[n + 1, 4] == walls[n, 4]:
            continue
        height = heights_m[int(walls[n, 4])]
        for row in range(bottom, top):
            is_inside = False
            for column in range(SIDE):
                is_inside ^= crossings[row, column]
                crossings[row, column], node = False, row * SIDE + column
                if is_inside and name > building[node]:
                    building[node], height_m[node] = name, height if height > 0 else 0
        bottom, top, name = SIDE, 0, 0
