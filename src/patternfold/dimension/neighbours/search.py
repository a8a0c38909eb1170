"""The nearest points to some queries, a block at a time."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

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
    others = np.where(distances > tolerance, distances, np.inf)
    if others.shape[1] < k:
        others = np.pad(others, ((0, 0), (0, k - others.shape[1])), constant_values=np.inf)
    return smallest(others, k)


def smallest(values: np.ndarray, k: int) -> Neighbours:
    """Each row's k smallest in order, and their positions."""
    rows = np.arange(len(values))[:, None]
    positions = np.argpartition(values, k - 1)[:, :k]
    positions = positions[rows, values[rows, positions].argsort()]
    return values[rows, positions].astype(np.float64), positions
