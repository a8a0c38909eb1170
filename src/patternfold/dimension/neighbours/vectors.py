"""Spaces whose points are rows of values.

Cosine and correlation distances are taken as the chord between unit vectors, sqrt(2 (1 - similarity)).
It ranks neighbours as 1 - similarity does, but that is a squared length and would halve every dimension.
"""

from abc import abstractmethod
from functools import partial
from typing import Any

import numpy as np

from patternfold.core.errors import InputError
from patternfold.core.matrix import Matrix
from patternfold.dimension.neighbours.distance import all_distances
from patternfold.dimension.neighbours.duplicates import merge_copies, typical_radius
from patternfold.dimension.neighbours.inverted import InvertedFile
from patternfold.dimension.neighbours.missing import NeighbourImputer
from patternfold.dimension.neighbours.nearest import nearest
from patternfold.dimension.neighbours.search import Nearest, Neighbours, NeighbourSearch, nearest_known
from patternfold.dimension.neighbours.space import (
    ANGULAR,
    COPY_DISTANCE,
    POWERS,
    MetricSpace,
    Queries,
    check_enough,
)
from patternfold.dimension.neighbours.spatial import MOST_AXES, SpatialTree, build_spatial_tree
from patternfold.dimension.neighbours.tree import LEAF, KdTree, build_tree

_LARGEST = 1e100  # Squares of much more would overflow.

# With more points, axes and products (points² x axes) than these, the exact search takes over five seconds
# of a core, and an inverted file a third of that.
_EXACT_POINTS, _EXACT_AXES, _EXACT_PRODUCTS = 16_000, 20, 2.5e11


class _Rows(MetricSpace):
    def __init__(self, matrix: Matrix, metric: Any, rng: np.random.Generator) -> None:
        self._metric, self._rng = metric, rng
        self._imputer: NeighbourImputer | None = None
        points, usable = self._prepare(matrix)
        check_enough(points.shape[0], len(usable))
        index = np.arange(points.shape[0])
        while True:
            before = points.shape[0]
            radius = typical_radius(partial(self._among, points), before, rng)
            self._tolerance = COPY_DISTANCE * radius
            kept, merged = self._merge(points)
            points, index = points[kept], merged[index]
            # Many copies make the radius, and so the tolerance, too small.
            if 2 * len(kept) > before:
                break
        self._set_index(usable, index)
        self._points = points

    def search(self, points: np.ndarray | None = None) -> NeighbourSearch:
        return self._search_for(self._points if points is None else self._points[points])

    def query(self, matrix: Matrix) -> Queries:
        points, usable = self._prepare(matrix)
        search = self._search_for(points if usable.any() else self._points[:1])
        return Queries(usable, search, None if self.coordinates is None else points)

    def distances(self, points: np.ndarray, others: np.ndarray) -> np.ndarray:
        return self._among(self._points, points, others)

    def _among(self, rows: Any, points: np.ndarray, others: np.ndarray) -> np.ndarray:
        return self._between(rows[points], rows[others])

    def _prepare(self, matrix: Matrix) -> tuple[Any, np.ndarray]:
        """The usable rows as points, and which rows those are."""
        values = matrix.block()
        gaps = np.isnan(values)
        usable = ~gaps.all(axis=1)
        if self._metric in ANGULAR:
            # A row of zeros has no direction, and a constant row no correlation.
            low, high = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
            usable &= (low < high) | ((self._metric == "cosine") & (high != 0))
        if self._imputer is None:
            check_enough(int(usable.sum()), len(usable))
            self._imputer = NeighbourImputer(values, self._rng)
            filled = gaps[usable][:, ~gaps.all(axis=0)]
            if filled.any():
                self.notes += (
                    f"{filled.sum():,} missing cells ({filled.mean():.1%}) were filled from similar rows.",
                )
        points = self._imputer.fill(values if usable.all() else values[usable])
        if max(points.max(initial=0), -points.min(initial=0)) > _LARGEST:
            raise InputError(
                f"values over {_LARGEST:g} are too large to measure; rescale them or mark them missing"
            )
        return points, usable

    def _search_for(self, queries: Any) -> NeighbourSearch:
        return NeighbourSearch(self._nearest, queries, self._tolerance, self.n_points)

    def _nearest(self, queries: Any, k: int) -> Neighbours:
        return nearest_known(self._between(queries, self._points), k, self._tolerance)

    @abstractmethod
    def _between(self, points: Any, others: Any) -> np.ndarray: ...

    @abstractmethod
    def _merge(self, points: Any) -> tuple[np.ndarray, np.ndarray]: ...


class Coordinates(_Rows):
    """Dense rows under one of the four metrics that the indexes serve."""

    nearest: Nearest

    def __init__(self, matrix: Matrix, metric: str, rng: np.random.Generator, exact: bool) -> None:
        self._power = POWERS[metric]
        self._centre: np.ndarray | None = None
        super().__init__(matrix, metric, rng)
        n_points, n_axes = self._points.shape
        is_large = (
            n_points > _EXACT_POINTS and n_axes > _EXACT_AXES and n_points**2 * n_axes > _EXACT_PRODUCTS
        )
        index: InvertedFile | SpatialTree | KdTree
        if is_large and self._power == 2 and not exact:
            index = InvertedFile(self._points, rng)
            self.nearest, self._width, self.is_exact = index.nearest, 1000, False
            self.notes += ("Neighbours are approximate, so high dimensions read lower; --exact avoids that.",)
        else:
            index, self.nearest = _exact_search(self._points, self._power)
            self._width = 1 if n_axes <= MOST_AXES else self._points.size // 2500
        self.spatial_tree = index if isinstance(index, SpatialTree) else None
        # In the index's order, close queries follow each other, so every later pass over the points is fast.
        self._points = np.ascontiguousarray(index.points[:n_points, :n_axes])
        self.index = np.append(index.order.argsort(), -1)[self.index]
        self.coordinates, self.most_dimensions = self._points, n_axes

    def nearest_among(self, points: np.ndarray, others: np.ndarray, k: int) -> Neighbours:
        if len(others) <= 2 * LEAF:  # A tree would cost more than it saves.
            return super().nearest_among(points, others, k)
        tree, search = _exact_search(self._points[others], self._power)
        radii, positions = search(self._points[points], k + 1)
        return radii[:, 1:], others[tree.order[positions[:, 1:]]]

    def _prepare(self, matrix: Matrix) -> tuple[Any, np.ndarray]:
        points, usable = super()._prepare(matrix)
        if self._metric == "correlation":
            points -= points.mean(axis=1, keepdims=True)
        if self._metric in ANGULAR:
            points /= np.linalg.norm(points, axis=1, keepdims=True)
        if self._centre is None:
            self._centre = np.median(points[:: len(points) // 1000 + 1], axis=0)
        points -= self._centre
        return points, usable

    def _merge(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return merge_copies(points, self._tolerance, self._power)

    def _between(self, points: np.ndarray, others: np.ndarray) -> np.ndarray:
        return all_distances(points, others, self._power)

    def _search_for(self, queries: np.ndarray) -> NeighbourSearch:
        return NeighbourSearch(self.nearest, queries, self._tolerance, self._width)


def _exact_search(points: np.ndarray, power: int) -> tuple[SpatialTree | KdTree, Nearest]:
    """A tree of the points, and its search."""
    if points.shape[1] <= MOST_AXES:
        spatial = build_spatial_tree(points, power)
        return spatial, spatial.nearest
    tree = build_tree(points, power)
    return tree, partial(nearest, tree)


class MeasuredRows(_Rows):
    """Dense rows under a function, or a metric that SciPy knows."""

    _groups_per_call = 1

    def _merge(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        # Only identical rows: nothing says that rows with close values are close under this metric.
        return merge_copies(points, 0.0, 1)

    def _between(self, points: np.ndarray, others: np.ndarray) -> np.ndarray:
        from scipy.spatial.distance import cdist

        distances = cdist(points, others, self._metric)
        if distances.min() < -1e-6 * distances.max():
            raise InputError(f"the metric gave a negative distance, {distances.min():g}")
        return distances


class SparseRows(_Rows):
    """Rows that would take too much memory dense."""

    _groups_per_call = 100

    def _prepare(self, matrix: Matrix) -> tuple[Any, np.ndarray]:
        from scipy.sparse import csr_array, diags_array

        points = csr_array(matrix.values, dtype=np.float64)
        if np.isnan(points.data).any():
            raise InputError("rows with missing cells cannot be compared with a large sparse matrix")
        if self._metric not in ANGULAR:
            return points, np.ones(points.shape[0], bool)
        squares = points.power(2).sum(axis=1)
        lengths = squares - self._offsets(points) ** 2
        usable = lengths > 1e-12 * squares
        return diags_array(lengths[usable] ** -0.5).tocsr() @ points[usable], usable

    def _offsets(self, points: Any) -> np.ndarray:
        """The length of the part that centring would remove from each row."""
        return points.sum(axis=1) / np.sqrt(points.shape[1]) * (self._metric == "correlation")

    def _merge(self, points: Any) -> tuple[np.ndarray, np.ndarray]:
        # A few random projections keep copies together and other rows apart.
        sketch = np.random.default_rng(0).normal(size=(points.shape[1], 8))
        if self._metric == "correlation":
            sketch -= sketch.mean(axis=0)
        return merge_copies(points @ sketch, self._tolerance, 2)

    def _between(self, points: Any, others: Any) -> np.ndarray:
        if self._metric == "manhattan":
            from sklearn.metrics.pairwise import manhattan_distances

            return manhattan_distances(points, others)
        squared = (-2 * points @ others.T).toarray()
        squared += points.power(2).sum(axis=1)[:, None]
        squared += others.power(2).sum(axis=1)
        if self._metric == "correlation":
            squared -= np.subtract.outer(self._offsets(points), self._offsets(others)) ** 2
        return np.sqrt(np.maximum(squared, 0, out=squared), out=squared)
