"""Exact nearest neighbours in up to three dimensions, a query at a time.

Queries that follow each other in space have nearly the same k-th distance. So each begins with a limit a
little above the last one's, meets few more than k points, and is repeated without it if it met too few.
"""

import numpy as np

from patternfold.core.jit import bare_helper, kernel
from patternfold.dimension.neighbours.distance import axis_term, root, sort_row
from patternfold.dimension.neighbours.search import Neighbours
from patternfold.dimension.neighbours.tree import KdTree, build_tree, split

MOST_AXES = 3
_LEAF_SIZE = 32  # Larger leaves mean more distances, smaller ones more boxes.
_LIMIT_MARGIN = 1.2  # On the last query's radius: more points to sort, against more repeated queries.


class SpatialIndex:
    """Its tree always has three coordinates, so that the loops over them unroll."""

    def __init__(self, points: np.ndarray, power: int = 2) -> None:
        self._tree = build_tree(_in_three_axes(points), _LEAF_SIZE, power)
        self.points, self.order = self._tree.points, self._tree.order

    def nearest(self, queries: np.ndarray, k: int) -> Neighbours:
        """The k nearest of the tree's points, of which there must be k or more."""
        return _nearest(self._tree, _in_three_axes(queries), k)


def _in_three_axes(points: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(np.pad(points, ((0, 0), (0, MOST_AXES - points.shape[1]))))


@kernel
def _nearest(tree: KdTree, queries: np.ndarray, k: int) -> Neighbours:
    points, _, boxes, power = tree
    distances, positions = np.empty((len(queries), k)), np.empty((len(queries), k), np.uint32)
    # Row 0 holds the points met so far, and row 1 is for sorting them.
    room = 2 * k + _LEAF_SIZE
    kept, whose, buckets = np.empty((2, room)), np.zeros((2, room), np.uint32), np.empty(3 * room, np.uint32)
    q, limit, stack = 0, np.inf, [(0.0, 0, 0, 0) for _ in range(64)]
    while q < len(queries):
        query, count = (queries[q, 0], queries[q, 1], queries[q, 2]), np.uint32(0)
        stack[0], depth = (0.0, 0, 0, len(points)), 1
        while depth:
            depth -= 1
            gap, node, start, stop = stack[depth]
            while gap <= limit and stop - start > _LEAF_SIZE:
                right, middle = split(node, start, stop, _LEAF_SIZE)
                lower = (_gap(boxes, node + 1, query, power), node + 1, start, middle)
                upper = (_gap(boxes, right, query, power), right, middle, stop)
                (gap, node, start, stop), stack[depth] = (
                    (lower, upper) if lower[0] <= upper[0] else (upper, lower)
                )
                depth += stack[depth][0] <= limit
            if gap > limit:
                continue
            for i in range(np.uint32(start), np.uint32(stop)):
                total = 0.0
                for axis in range(MOST_AXES):
                    total += axis_term(points[i, axis] - query[axis], power)
                kept[0, count], whose[0, count] = total, i
                count = np.uint32(count + (total <= limit))
            if count >= 2 * k:
                sort_row(kept, whose, buckets, 0, int(count))
                count, limit = np.uint32(k), kept[0, k - 1]
        if count < k and limit < np.inf:
            limit = np.inf
            continue
        sort_row(kept, whose, buckets, 0, int(count))
        for i in range(k):
            distances[q, i], positions[q, i] = root(kept[0, i], power), whose[0, i]
        q, limit = q + 1, axis_term(_LIMIT_MARGIN, power) * kept[0, k - 1]
    return distances, positions


@bare_helper
def _gap(boxes: np.ndarray, node: int, query: tuple[float, float, float], power: int) -> float:
    """The powered distance from a query to a node's box."""
    total, row = 0.0, np.uint32(node)
    for axis in range(MOST_AXES):
        nearest = min(max(query[axis], boxes[row, 0, axis]), boxes[row, 1, axis])
        total += axis_term(query[axis] - nearest, power)
    return total
