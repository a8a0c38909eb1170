"""Ways to get the sorted distances from a block of queries to their nearest points.

A point within `tolerance` of a query is the query itself, and is not counted.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from patternfold.dimension.neighbours.inverted import LIST_SIZE, InvertedFile
from patternfold.dimension.neighbours.nearest import nearest_radii
from patternfold.dimension.neighbours.spatial import SpatialTree
from patternfold.dimension.neighbours.tree import LEAF, KdTree

_BLOCK_CELLS = 500_000
# Points measured for each neighbour wanted from an inverted file. Time is in proportion; with 10, dimensions
# of 20 and more read a tenth lower still.
_CANDIDATES = 25


class NeighbourSearch(ABC):
    """All that a worker needs. Queries are answered in `order`."""

    order: np.ndarray

    @abstractmethod
    def blocks(self, k: int) -> list[tuple[int, int]]:
        """The (start, stop) of each task."""

    @abstractmethod
    def radii(self, start: int, stop: int, k: int) -> np.ndarray:
        """Of shape (stop - start, k). Infinite where a query has no further neighbour."""

    def _cut(self, step: int) -> list[tuple[int, int]]:
        return [(start, min(start + step, len(self.order))) for start in range(0, len(self.order), step)]


class TreeSearch(NeighbourSearch):
    def __init__(self, tree: KdTree, queries: KdTree, tolerance: float) -> None:
        self.order = queries.order
        self._tree, self._queries, self._tolerance = tree, queries, tolerance

    def blocks(self, k: int) -> list[tuple[int, int]]:
        # A fraction of a second each, even in high dimension, so that progress shows and Ctrl-C is heard.
        queries = min(_BLOCK_CELLS // (4 * k), 10**10 // self._tree.points.size)
        return self._cut(LEAF * max(1, queries // LEAF))

    def radii(self, start: int, stop: int, k: int) -> np.ndarray:
        found = nearest_radii(self._tree, self._queries, start, stop, k + 1)
        return _without_itself(found, self._tolerance)


class SpatialSearch(NeighbourSearch):
    def __init__(self, tree: SpatialTree, queries: np.ndarray, tolerance: float) -> None:
        self.order = np.arange(len(queries))
        self._tree, self._queries, self._tolerance = tree, queries, tolerance

    def blocks(self, k: int) -> list[tuple[int, int]]:
        return self._cut(max(1, _BLOCK_CELLS // (4 * k)))

    def radii(self, start: int, stop: int, k: int) -> np.ndarray:
        return _without_itself(self._tree.nearest(self._queries[start:stop], k + 1)[0], self._tolerance)


class InvertedSearch(NeighbourSearch):
    """Approximate. Queries that are close in `order` share lists, which makes the matrix products larger."""

    def __init__(self, index: InvertedFile, queries: np.ndarray, tolerance: float) -> None:
        self.order = index.members[index.members >= 0] if queries is index.points else np.arange(len(queries))
        self._index, self._queries, self._tolerance = index, queries, tolerance

    def blocks(self, k: int) -> list[tuple[int, int]]:
        return self._cut(max(1, 32 * _BLOCK_CELLS // (LIST_SIZE * _n_probes(k))))

    def radii(self, start: int, stop: int, k: int) -> np.ndarray:
        found = self._index.radii(self._queries[self.order[start:stop]], k + 1, _n_probes(k))
        return _without_itself(found, self._tolerance)


def _n_probes(k: int) -> int:
    return -(-_CANDIDATES * max(k, 100) // LIST_SIZE)


def _without_itself(radii: np.ndarray, tolerance: float) -> np.ndarray:
    """One neighbour fewer: the query itself if it was found, or else the farthest."""
    itself = radii[:, :1] <= tolerance
    return radii[:, 1:] if itself.all() else np.where(itself, radii[:, 1:], radii[:, :-1])


class FullSearch(NeighbourSearch):
    """Looks at every distance that `measure(queries[start:stop])` gives, `width` for each query."""

    def __init__(
        self, measure: Callable[[Any], np.ndarray], queries: Any, width: int, tolerance: float
    ) -> None:
        self.order = np.arange(queries.shape[0])
        self._measure, self._queries, self._width, self._tolerance = measure, queries, width, tolerance

    def blocks(self, k: int) -> list[tuple[int, int]]:
        return self._cut(int(np.clip(8 * _BLOCK_CELLS // max(k, self._width), 1, 256)))

    def radii(self, start: int, stop: int, k: int) -> np.ndarray:
        distances = self._measure(self._queries[start:stop])
        others = np.where(distances > self._tolerance, distances, np.inf).astype(np.float64, copy=False)
        if others.shape[1] < k:
            others = np.pad(others, ((0, 0), (0, k - others.shape[1])), constant_values=np.inf)
        others.partition(k - 1, axis=1)
        return np.sort(others[:, :k], axis=1)
