"""A k-d tree of tight boxes is built once for a large venue, and shared by every Eps.

A node is cut at the middle of its longer side until its points coincide, so boxes stay about square
and an outlier costs one level. A node of k points owns 2k - 1 slots, which puts its left child next
to it and lets a walk skip its subtree without a stack.

Rounding is monotonic, so the bounds that boxes give hold for the rounded distances too: whatever is
decided for a whole box is what comparing its points one by one would decide.
"""

from typing import NamedTuple

import numpy as np

from workbench.arrays import Floats, Ints
from workbench.jit import inline_step, kernel
from workbench.pins.dbscan.points import squared_length


class Tree(NamedTuple):
    """The tree holds a venue's points, reordered so that each node's are consecutive."""

    xy: Floats
    original_index: Ints
    """This is each point's position in the order given."""
    ranges: Ints
    """A row holds a node's first point, and the one after its last. Unused slots are empty."""
    boxes: Floats
    """A row holds a node's least x and y, and then its greatest."""
    leaves: Ints
    """This is the leaf that each point is in."""
    stack: Ints
    """Walks over pairs of nodes use this as working space."""


def build_tree(xy: Floats) -> Tree:
    """Build the tree of one or more points."""
    slots = 2 * len(xy) - 1
    tree = Tree(
        xy=xy.copy(),
        original_index=np.arange(len(xy)),
        ranges=np.zeros((slots, 2), np.int64),
        boxes=np.empty((slots, 4)),
        leaves=np.empty(len(xy), np.int64),
        stack=np.empty((slots + 2, 2), np.int64),
    )
    _build_nodes(tree)
    return tree


@kernel
def _build_nodes(tree: Tree) -> None:
    """Split every node until its points coincide, going through the slots in order.

    A node's children lie in later slots, so no recursion is needed. Each level of the tree costs a
    few passes over its points, which makes about n log n in all.
    """
    tree.ranges[0, 1] = len(tree.xy)
    node = 0
    while node < len(tree.ranges):
        start, stop = point_range(tree, node)
        _fit_box(tree, node)
        if longer_side_m(tree, node) == 0:
            for point in range(start, stop):
                tree.leaves[point] = node
            node = after_subtree(tree, node)
        else:
            middle = _split(tree, node)
            left, right = node + 1, node + 2 * (middle - start)
            tree.ranges[left, 0], tree.ranges[left, 1] = start, middle
            tree.ranges[right, 0], tree.ranges[right, 1] = middle, stop
            node = left


@inline_step
def _fit_box(tree: Tree, node: int) -> None:
    start, stop = point_range(tree, node)
    for axis in range(2):
        low = high = tree.xy[start, axis]
        for point in range(start + 1, stop):
            low, high = min(low, tree.xy[point, axis]), max(high, tree.xy[point, axis])
        tree.boxes[node, axis], tree.boxes[node, axis + 2] = low, high


@inline_step
def _split(tree: Tree, node: int) -> int:
    """Move the points in the lower half of a node's box to the front, and return where they end."""
    xy, indices, boxes = tree.xy, tree.original_index, tree.boxes
    axis = 0 if boxes[node, 2] - boxes[node, 0] == longer_side_m(tree, node) else 1
    low, high = boxes[node, axis], boxes[node, axis + 2]
    cut = low / 2 + high / 2
    if not low <= cut < high:  # Adjacent floats have no middle.
        cut = low
    middle, stop = point_range(tree, node)
    for point in range(middle, stop):
        # Swapping every point avoids a branch that would be mispredicted half the time.
        is_low = xy[point, axis] <= cut
        xy[point, 0], xy[middle, 0] = xy[middle, 0], xy[point, 0]
        xy[point, 1], xy[middle, 1] = xy[middle, 1], xy[point, 1]
        indices[point], indices[middle] = indices[middle], indices[point]
        middle += is_low
    return middle


@inline_step
def point_range(tree: Tree, node: int) -> tuple[int, int]:
    """Return a node's first point, and the one after its last."""
    return tree.ranges[node, 0], tree.ranges[node, 1]


@inline_step
def node_size(tree: Tree, node: int) -> int:
    """Return a node's number of points."""
    start, stop = point_range(tree, node)
    return stop - start


@inline_step
def after_subtree(tree: Tree, node: int) -> int:
    """Return the first slot after a node's subtree. After a left child, that is its sibling."""
    return node + 2 * node_size(tree, node) - 1


@inline_step
def longer_side_m(tree: Tree, node: int) -> float:
    """Return the longer side of a node's box, which is 0 for a leaf."""
    boxes = tree.boxes
    side: float = max(boxes[node, 2] - boxes[node, 0], boxes[node, 3] - boxes[node, 1])
    return side


@inline_step
def is_near(tree: Tree, point: int, other: int, eps_m2: float) -> bool:
    """Say if two points are neighbours."""
    xy = tree.xy
    return squared_length(xy[point, 0] - xy[other, 0], xy[point, 1] - xy[other, 1]) <= eps_m2


@inline_step
def min_distance_m2(tree: Tree, a: int, b: int) -> float:
    """Return the least squared distance between two nodes' boxes."""
    boxes = tree.boxes
    dx = max(boxes[a, 0] - boxes[b, 2], boxes[b, 0] - boxes[a, 2], 0.0)
    dy = max(boxes[a, 1] - boxes[b, 3], boxes[b, 1] - boxes[a, 3], 0.0)
    return squared_length(dx, dy)


@inline_step
def max_distance_m2(tree: Tree, a: int, b: int) -> float:
    """Return the greatest squared distance between two nodes' boxes."""
    boxes = tree.boxes
    dx = max(boxes[a, 2] - boxes[b, 0], boxes[b, 2] - boxes[a, 0])
    dy = max(boxes[a, 3] - boxes[b, 1], boxes[b, 3] - boxes[a, 1])
    return squared_length(dx, dy)


@inline_step
def push(tree: Tree, depth: int, a: int, b: int) -> int:
    """Put a pair of nodes on the stack, and return its new depth."""
    tree.stack[depth, 0], tree.stack[depth, 1] = a, b
    return depth + 1


@inline_step
def push_halves(tree: Tree, depth: int, a: int, b: int) -> int:
    """Pair each child of `a` with `b` on the stack, and return its new depth."""
    return push(tree, push(tree, depth, after_subtree(tree, a + 1), b), a + 1, b)
