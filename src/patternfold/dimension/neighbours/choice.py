"""Choose the space that suits a matrix and a metric."""

import numpy as np

from patternfold.core.matrix import Matrix
from patternfold.dimension.neighbours import precomputed, vectors
from patternfold.dimension.neighbours.space import POWERS, Metric, MetricSpace

_MOST_DENSE_CELLS = 20_000_000  # Up to this, the tree's speed is worth a dense copy.


def make_space(matrix: Matrix, metric: Metric, rng: np.random.Generator, exact: bool = True) -> MetricSpace:
    if metric == "precomputed":
        return precomputed.DistanceTable(matrix, rng)
    if callable(metric) or metric not in POWERS:
        return vectors.MeasuredRows(matrix, metric, rng)
    n_rows, n_cols = matrix.shape
    stays_sparse = matrix.absent == "zero" and n_cols > 100 and n_rows * n_cols > _MOST_DENSE_CELLS
    if stays_sparse and not np.isnan(matrix.values.data).any():
        return vectors.SparseRows(matrix, metric, rng)
    return vectors.Coordinates(matrix, metric, rng, exact)
