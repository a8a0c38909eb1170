"""A k-d tree with large leaves of one size."""

from typing import NamedTuple

import numpy as np

from patternfold.core.jit import float_kernel
from patternfold.dimension.neighbours.screen import Quantised, encode

LEAF = 128


class KdTree(NamedTuple):
    """Nodes are in depth-first order: one with m leaves has children at +1 and at +2 * (m // 2)."""

    points: np.ndarray  # In leaf order. Copies of the last point fill the last leaf.
    order: np.ndarray  # Where each point was before.
    bounds: np.ndarray  # Each node's lowest, highest and mean coordinates.
    leaves: np.ndarray  # The node of each leaf.
    codes: Quantised
    span: float
    power: int


def build_tree(points: np.ndarray, power: int, span: float | None = None) -> KdTree:
    """A tree of queries must take the `span` of the tree that it searches."""
    n_leaves = -(-len(points) // LEAF)
    order = np.arange(len(points))
    bounds = np.empty((2 * n_leaves - 1, 3, points.shape[1]))
    leaves = np.empty(n_leaves, np.int64)
    stack = [(0, 0, n_leaves)]
    while stack:
        node, first, count = stack.pop()
        members = order[first * LEAF : (first + count) * LEAF]
        axis = _enclose(points, members, bounds[node])
        if count == 1:
            leaves[first] = node
            continue
        half = count // 2
        members[:] = members[np.argpartition(points[:, axis][members], half * LEAF)]
        stack += [(node + 1, first, half), (node + 2 * half, first + half, count - half)]
    if span is None:
        # The grid covers the whole range, unless far outliers would make it too coarse.
        sides = (bounds[:, 1] - bounds[:, 0]).max(axis=1)
        span = float(min(2 * np.abs(bounds[0, :2]).max(), 64 * np.median(sides[leaves]))) or 1.0
    ordered = points[np.pad(order, (0, -len(order) % LEAF), "edge")]
    return KdTree(ordered, order, bounds, leaves, encode(ordered, span, power), span, power)


@float_kernel
def _enclose(points: np.ndarray, members: np.ndarray, bounds: np.ndarray) -> int:
    """Fill in one node's bounds. Return the axis along which it varies most."""
    n_axes = points.shape[1]
    for axis in range(n_axes):
        bounds[0, axis], bounds[1, axis], bounds[2, axis] = np.inf, -np.inf, 0.0
    for member in members:
        for axis in range(n_axes):
            value = points[member, axis]
            bounds[0, axis] = min(bounds[0, axis], value)
            bounds[1, axis] = max(bounds[1, axis], value)
            bounds[2, axis] += value * (1 / len(members))
    spread = np.zeros(n_axes)
    for member in members:
        for axis in range(n_axes):
            spread[axis] += abs(points[member, axis] - bounds[2, axis])
    widest = 0
    for axis in range(n_axes):
        if spread[axis] > spread[widest]:
            widest = axis
    return widest
