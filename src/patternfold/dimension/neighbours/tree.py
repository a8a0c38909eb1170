"""The k-d tree that both exact searches walk. Every leaf but the last is full."""

from typing import NamedTuple

import numpy as np

from patternfold.core.jit import bare_helper, kernel


class KdTree(NamedTuple):
    """Nodes are in depth-first order, and each holds a run of `points`."""

    points: np.ndarray
    order: np.ndarray  # Where each point was before.
    boxes: np.ndarray  # Each node's lowest and highest coordinates.
    power: int


def build_tree(points: np.ndarray, leaf_size: int, power: int) -> KdTree:
    n_nodes = 2 * -(-len(points) // leaf_size) - 1
    tree = KdTree(points.copy(), np.arange(len(points)), np.empty((n_nodes, 2, points.shape[1])), power)
    _build(tree.points, tree.order, tree.boxes, leaf_size)
    return tree


@bare_helper
def split(node: int, start: int, stop: int, leaf_size: int) -> tuple[int, int]:
    """A node's right child, and the first point there. The left child is the next node."""
    half = (stop - start + leaf_size - 1) // leaf_size // 2
    return node + 2 * half, start + half * leaf_size


@kernel
def _build(points: np.ndarray, order: np.ndarray, boxes: np.ndarray, leaf_size: int) -> None:
    """Fill in the boxes, splitting each node's points on the axis along which they vary most."""
    stack, n_axes = [(0, 0, len(points))], points.shape[1]
    while stack:
        node, start, stop = stack.pop()
        low, high, mean, spread = boxes[node, 0], boxes[node, 1], np.zeros(n_axes), np.zeros(n_axes)
        low[:], high[:] = np.inf, -np.inf
        for i in range(start, stop):
            for axis in range(n_axes):
                low[axis], high[axis] = min(low[axis], points[i, axis]), max(high[axis], points[i, axis])
                mean[axis] += points[i, axis] * (1 / (stop - start))
        if stop - start > leaf_size:
            for i in range(start, stop):
                for axis in range(n_axes):
                    spread[axis] += abs(points[i, axis] - mean[axis])
            right, middle = split(node, start, stop, leaf_size)
            _select(points, order, int(spread.argmax()), start, middle, stop - 1)
            stack.append((right, middle, stop))
            stack.append((node + 1, start, middle))


@bare_helper
def _select(points: np.ndarray, order: np.ndarray, axis: int, low: int, middle: int, high: int) -> None:
    """Hoare's selection: put the point that belongs at `middle` there, with the lesser ones before it."""
    while low < high:
        pivot, i, j = points[middle, axis], low, high
        while i <= j:
            while points[i, axis] < pivot:
                i += 1
            while points[j, axis] > pivot:
                j -= 1
            if i <= j:
                for a in range(points.shape[1]):
                    points[i, a], points[j, a] = points[j, a], points[i, a]
                order[i], order[j] = order[j], order[i]
                i, j = i + 1, j - 1
        if j < middle:
            low = i
        if middle < i:
            high = j
