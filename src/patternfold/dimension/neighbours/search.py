"""The nearest points to some queries, a block at a time."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from patternfold.core.jit import kernel
from patternfold.dimension.neighbours.distance import sort_row

# The sorted distances from each query to its k nearest points, and their positions. Infinite if it has fewer.
type Neighbours = tuple[np.ndarray, np.ndarray]
type Nearest = Callable[[Any, int], Neighbours]  # Of some queries and k.

# Of a block: enough for large matrix products, and few enough that progress shows and Ctrl-C is heard.
_MOST_NEIGHBOURS, _MOST_DISTANCES = 2**19, 2**22


class NeighbourSearch(NamedTuple):
    """All that a worker needs. A point within `tolerance` of a query is the query itself."""

    nearest: Nearest
    queries: Any
    tolerance: float
    width: int = 1  # A query's cost, in distances that are held at once.

    @property
    def size(self) -> int:
        return self.queries.shape[0]

    def blocks(self, k: int) -> list[slice]:
        """The queries of each task."""
        # A power of two, so that a block is made of a tree's whole leaves.
        step = 1 << max(1, min(_MOST_NEIGHBOURS // k, _MOST_DISTANCES // max(self.width, 1))).bit_length() - 1
        return [slice(start, start + step) for start in range(0, self.size, step)]

    def neighbours(self, block: slice, k: int) -> Neighbours:
        """Without the query itself."""
        radii, positions = self.nearest(self.queries[block], k + 1)
        itself = radii[:, :1] <= self.tolerance
        if itself.all():
            return radii[:, 1:], positions[:, 1:]
        return np.where(itself, radii[:, 1:], radii[:, :-1]), np.where(
            itself, positions[:, 1:], positions[:, :-1]
        )


def nearest_known(distances: np.ndarray, k: int, tolerance: float) -> Neighbours:
    """The nearest of all the distances in each row that are known and above `tolerance`."""
    others = np.where(distances > tolerance, distances, np.inf).astype(np.float64, copy=False)
    if others.shape[1] < k:
        others = np.pad(others, ((0, 0), (0, k - others.shape[1])), constant_values=np.inf)
    return smallest(others, k)


def smallest(values: np.ndarray, k: int) -> Neighbours:
    """Each row's k smallest in order, and their positions. `np.argpartition` takes three times as long."""
    return _up_to(np.ascontiguousarray(values), np.partition(values, k - 1, axis=1)[:, k - 1].copy(), k)


@kernel
def _up_to(values: np.ndarray, limits: np.ndarray, k: int) -> Neighbours:
    """The k values of each row that are under its limit, or else at it."""
    found, positions = np.empty((len(values) + 1, k)), np.empty((len(values) + 1, k), np.uint32)
    buckets = np.empty(2 * k + 2, np.uint32)
    for row in range(len(values)):
        count, last, limit = 0, k, limits[row]
        for j in range(np.uint32(values.shape[1])):
            value = values[row, j]
            if value > limit:
                continue
            if value < limit:
                found[row, count], positions[row, count] = value, j
                count += 1
            elif last > count:
                last -= 1
                found[row, last], positions[row, last] = value, j
        sort_row(found, positions, buckets, row, count)
    return found[:-1], positions[:-1]
