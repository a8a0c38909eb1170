"""The space that a distance matrix or a neighbour graph describes. NaN or unstored means unknown."""

from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from patternfold.core.errors import InputError
from patternfold.core.matrix import Matrix
from patternfold.dimension.neighbours.duplicates import typical_radius
from patternfold.dimension.neighbours.search import Neighbours, NeighbourSearch, nearest_known
from patternfold.dimension.neighbours.space import COPY_DISTANCE, MetricSpace, Queries


class DistanceTable(MetricSpace):
    def __init__(self, matrix: Matrix, rng: np.random.Generator) -> None:
        n_rows, n_cols = matrix.shape
        if n_rows != n_cols:
            raise InputError(f"precomputed distances must be square; got {n_rows:,} x {n_cols:,}")
        self._table = table = matrix.values
        self._is_graph = matrix.is_sparse
        everyone = np.arange(n_rows)
        radius = typical_radius(lambda rows, _: _known_distances(table[rows], everyone)[0], n_rows, rng)
        # Rounding leaves a little on the diagonal of many distance matrices, and as much between copies.
        rounding = np.nan_to_num(np.abs(table.diagonal())).max()
        if rounding > 0.01 * radius:
            raise InputError(
                "precomputed distances must be 0 from each point to itself; are these similarities?"
            )
        self._tolerance = float(max(COPY_DISTANCE * radius, 2 * rounding))
        self._refuse_negatives(table)

        index = connected_components(self._copies(), directed=False)[1]
        self._set_index(np.ones(n_rows, bool), index)
        self._kept = np.unique(index, return_index=True)[1]
        if self._is_graph:
            self.has_all_distances = False
            counts = (table[self._kept][:, self._kept] > self._tolerance).sum(axis=1)
            self.available = int(np.median(counts))
            if self.available < 3:
                raise InputError(
                    f"the graph gives a point only {self.available} distinct neighbours; give 10 or more"
                )

    def search(self, points: np.ndarray | None = None) -> NeighbourSearch:
        return self._search_in(self._table, self._kept if points is None else self._kept[points])

    def query(self, matrix: Matrix) -> Queries:
        self._refuse_negatives(matrix.values)
        rows = np.arange(matrix.shape[0])
        return Queries(np.ones(len(rows), bool), self._search_in(matrix.values, rows), None)

    def distances(self, points: np.ndarray, others: np.ndarray) -> np.ndarray:
        return self._table[np.ix_(self._kept[points], self._kept[others])].astype(np.float64)

    def nearest_among(self, points: np.ndarray, others: np.ndarray, k: int) -> Neighbours:
        if not self._is_graph:
            return super().nearest_among(points, others, k)
        radii, positions = _nearest(self._table, self._kept[others], self._tolerance, self._kept[points], k)
        return radii, others[positions]

    def _search_in(self, table: Any, rows: np.ndarray) -> NeighbourSearch:
        width = self.n_points if isinstance(table, np.ndarray) else int(np.diff(table.indptr).max())
        nearest = partial(_nearest, table, self._kept, self._tolerance)
        return NeighbourSearch(nearest, rows, self._tolerance, width)

    def _copies(self) -> csr_array:
        """A graph that joins the points within tolerance of each other."""
        table = self._table
        if not self._is_graph:
            return csr_array(table <= self._tolerance)
        close = csr_array(
            (table.data <= self._tolerance, table.indices, table.indptr), table.shape, copy=True
        )
        close.eliminate_zeros()
        return close

    def _refuse_negatives(self, table: Any) -> None:
        least = np.fmin.reduce(table if isinstance(table, np.ndarray) else table.data, axis=None, initial=0)
        if least < -self._tolerance:
            raise InputError(f"precomputed distances cannot be negative; got {least:g}")


def _nearest(table: Any, columns: np.ndarray, tolerance: float, rows: np.ndarray, k: int) -> Neighbours:
    distances, points = _known_distances(table[rows], columns)
    radii, slots = nearest_known(distances, k, tolerance)
    return radii, np.take_along_axis(points, np.minimum(slots, points.shape[1] - 1), 1)


def _known_distances(rows: Any, columns: np.ndarray) -> Neighbours:
    """With the points that they lead to. A graph's rows are packed to the left, and padded with infinity."""
    if not np.array_equal(columns, np.arange(rows.shape[1])):
        rows = rows[:, columns]
    if isinstance(rows, np.ndarray):
        return rows, np.arange(len(columns))[None]
    counts = np.diff(rows.indptr)
    is_stored = np.arange(counts.max() + 1) < counts[:, None]
    distances, points = np.full(is_stored.shape, np.inf), np.zeros(is_stored.shape, int)
    distances[is_stored], points[is_stored] = rows.data, rows.indices
    return distances, points
