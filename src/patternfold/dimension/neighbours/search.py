"""Two ways to get the sorted distances from a block of queries to their nearest points.

A point within `tolerance` of a query is the query itself, and is not counted.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from patternfold.dimension.neighbours.nearest import nearest_radii
from patternfold.dimension.neighbours.tree import LEAF, Tree

_BLOCK_CELLS = 500_000


class Search(ABC):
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


class TreeSearch(Search):
    def __init__(self, tree: Tree, queries: Tree, tolerance: float) -> None:
        self.order = queries.order
        self._tree, self._queries, self._tolerance = tree, queries, tolerance

    def blocks(self, k: int) -> list[tuple[int, int]]:
        # A fraction of a second each, even in high dimension, so that progress shows and Ctrl-C is heard.
        queries = min(_BLOCK_CELLS // (4 * k), 10**10 // self._tree.points.size)
        return self._cut(LEAF * max(1, queries // LEAF))

    def radii(self, start: int, stop: int, k: int) -> np.ndarray:
        found = nearest_radii(self._tree, self._queries, start, stop, k + 1)
        itself = found[:, :1] <= self._tolerance
        return found[:, 1:] if itself.all() else np.where(itself, found[:, 1:], found[:, :-1])


class FullSearch(Search):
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
