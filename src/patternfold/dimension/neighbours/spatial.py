"""Exact nearest neighbours in up to three dimensions, with their positions.

Queries that follow each other in space have nearly the same k-th distance. So each begins with a limit a
little above the last one's, meets few more than k points, and is repeated without it if it met too few.
"""

from typing import NamedTuple

import numpy as np

from patternfold.core.jit import bare_helper, kernel
from patternfold.dimension.neighbours.distance import axis_term, root, sort_row

MOST_AXES = 3
_LEAF_SIZE = 32  # At most. Larger leaves mean more distances, smaller ones more boxes.
_LIMIT_MARGIN = 1.2  # On the last query's radius: more points to sort, against more repeated queries.


class SpatialTree(NamedTuple):
    """A balanced k-d tree. The root is node 1, and node i gives half of its points to 2i and 2i + 1."""

    points: np.ndarray  # In leaf order, always with three coordinates.
    order: np.ndarray  # Where each point was before.
    boxes: np.ndarray  # Each node's lowest and highest coordinates.
    power: int

    def nearest(self, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Sorted distances to the k nearest points, and their positions in `points`. Infinite if too few."""
        return _nearest(self.points, self.boxes, self.power, _in_three_axes(queries), k)


def build_spatial_tree(points: np.ndarray, power: int = 2) -> SpatialTree:
    depth = ((len(points) - 1) // _LEAF_SIZE).bit_length()
    tree = SpatialTree(
        _in_three_axes(points).copy(), np.arange(len(points)), np.empty((2 << depth, 2, MOST_AXES)), power
    )
    _build(tree.points, tree.order, tree.boxes)
    return tree


def _in_three_axes(points: np.ndarray) -> np.ndarray:
    lacking = MOST_AXES - points.shape[1]
    return np.ascontiguousarray(np.pad(points, ((0, 0), (0, lacking))) if lacking else points)


@kernel
def _build(points: np.ndarray, order: np.ndarray, boxes: np.ndarray) -> None:
    """Fill in the boxes, splitting each node's points at the median of its longest side."""
    stack = [(1, 0, len(points))]
    while stack:
        node, start, stop = stack.pop()
        longest, length = 0, 0.0
        for axis in range(MOST_AXES):
            low = high = points[start, axis]
            for i in range(start, stop):
                low, high = min(low, points[i, axis]), max(high, points[i, axis])
            boxes[node, 0, axis], boxes[node, 1, axis] = low, high
            if high - low > length:
                longest, length = axis, high - low
        if 2 * node < len(boxes):
            middle = (start + stop) // 2
            _select(points, order, longest, start, middle, stop - 1)
            stack.append((2 * node + 1, middle, stop))
            stack.append((2 * node, start, middle))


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
                for a in range(MOST_AXES):
                    points[i, a], points[j, a] = points[j, a], points[i, a]
                order[i], order[j] = order[j], order[i]
                i, j = i + 1, j - 1
        if j < middle:
            low = i
        if middle < i:
            high = j


class _Scratch(NamedTuple):
    """Row 0 of `distances` and `positions` holds the points met so far, and row 1 is for sorting them."""

    distances: np.ndarray
    positions: np.ndarray
    buckets: np.ndarray
    stack: np.ndarray  # Of (node, start, stop).


@kernel
def _nearest(
    points: np.ndarray, boxes: np.ndarray, power: int, queries: np.ndarray, k: int
) -> tuple[np.ndarray, np.ndarray]:
    distances, positions = np.full((len(queries), k), np.inf), np.zeros((len(queries), k), np.uint32)
    room = 2 * k + _LEAF_SIZE
    scratch = _Scratch(
        np.empty((2, room)),
        np.empty((2, room), np.uint32),
        np.empty(2 * room + 2, np.uint32),
        np.empty((64, 3), np.int64),
    )
    limit = np.inf
    for q in range(len(queries)):
        query = (queries[q, 0], queries[q, 1], queries[q, 2])
        count = _gather(points, boxes, power, query, k, limit, scratch)
        while count < k and limit < np.inf:
            limit = np.inf
            count = _gather(points, boxes, power, query, k, limit, scratch)
        sort_row(scratch.distances, scratch.positions, scratch.buckets, 0, count)
        for i in range(min(k, count)):
            distances[q, i], positions[q, i] = root(scratch.distances[0, i], power), scratch.positions[0, i]
        limit = axis_term(_LIMIT_MARGIN * distances[q, k - 1], power)
    return distances, positions


@bare_helper
def _gather(
    points: np.ndarray,
    boxes: np.ndarray,
    power: int,
    query: tuple[float, float, float],
    k: int,
    limit: float,
    scratch: _Scratch,
) -> int:
    """Collect points within the powered distance `limit`, the k nearest of them included, and count them."""
    distances, positions, buckets, stack = scratch
    stack[0, 0], stack[0, 1], stack[0, 2] = 1, 0, len(points)
    count, depth = np.uint32(0), 1
    while depth:
        depth -= 1
        node, start, stop = stack[depth, 0], stack[depth, 1], stack[depth, 2]
        gap = _gap(boxes, node, query, power)
        while gap <= limit and 2 * node < len(boxes):
            middle = (start + stop) // 2
            left, right = _gap(boxes, 2 * node, query, power), _gap(boxes, 2 * node + 1, query, power)
            if left <= right:
                stack[depth, 0], stack[depth, 1], stack[depth, 2] = 2 * node + 1, middle, stop
                node, stop, gap = 2 * node, middle, left
            else:
                stack[depth, 0], stack[depth, 1], stack[depth, 2] = 2 * node, start, middle
                node, start, gap = 2 * node + 1, middle, right
            depth += max(left, right) <= limit
        if gap > limit:
            continue
        for i in range(np.uint32(start), np.uint32(stop)):
            total = 0.0
            for axis in range(MOST_AXES):
                total += axis_term(points[i, axis] - query[axis], power)
            distances[0, count], positions[0, count] = total, i
            count = np.uint32(count + (total <= limit))
        if count >= 2 * k:
            sort_row(distances, positions, buckets, 0, int(count))
            count, limit = np.uint32(k), distances[0, k - 1]
    return int(count)


@bare_helper
def _gap(boxes: np.ndarray, node: int, query: tuple[float, float, float], power: int) -> float:
    """The powered distance from a query to a node's box."""
    total, row = 0.0, np.uint32(node)
    for axis in range(MOST_AXES):
        nearest = min(max(query[axis], boxes[row, 0, axis]), boxes[row, 1, axis])
        total += axis_term(query[axis] - nearest, power)
    return total
