"""Regress each item on its nearest items: min |x_j - X w|² + λ |w|² with w ≥ 0, from the Gram matrix X'X."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csc_array

from patternfold.core.jit import bare_helper, bare_kernel
from patternfold.core.workers import Workers
from patternfold.recommender.selection import keep_largest

# These were chosen with the constants of the affinity model. First λ, in ratings:
_RIDGE = 150
_NEIGHBOURS = 100  # of an item. More are slower, and no better.
# Nearness of i to j is G_ij / (G_ii + _DAMPING)^_POWER.
_DAMPING, _POWER = 10, 0.7
# Coordinate descent stops when no weight moves by this share of the largest, or after this many sweeps.
_TOLERANCE, _MOST_SWEEPS = 0.01, 50
_ITEMS_PER_TASK = 128


class CompressedRows(NamedTuple):
    """A CSR array's parts, in the types that the kernels are compiled for."""

    starts: np.ndarray
    indices: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, table: Any) -> CompressedRows:
        return cls(table.indptr.astype(np.int64), table.indices.astype(np.uint32), table.data)


def regress_on_neighbours(table: Any, n_jobs: int | None) -> Any:
    """The weights as a CSR array of inputs x outputs. `table` is a float32 CSR array of users x items."""
    n_items = table.shape[1]
    gram = np.empty((n_items, n_items), np.float32)
    lists = CompressedRows.of(table.T.tocsr()), CompressedRows.of(table)
    spans = [(first, min(first + _ITEMS_PER_TASK, n_items)) for first in range(0, n_items, _ITEMS_PER_TASK)]
    neighbours = np.zeros((n_items, _NEIGHBOURS), np.uint32)
    weights = np.zeros((n_items, _NEIGHBOURS), np.float32)

    def regress(_: None, span: tuple[int, int]) -> None:
        nearness, block = np.empty(n_items, np.float32), np.empty((_NEIGHBOURS + 1, _NEIGHBOURS), np.float32)
        _regress(gram, scales, *span, neighbours, weights, nearness, block[1:], block[0])

    with Workers(None, n_jobs) as workers:
        list(workers.map(lambda _, span: _fill_gram(*lists, gram, *span), spans))
        scales = (gram.diagonal() + _DAMPING) ** -_POWER
        list(workers.map(regress, spans))
    used = weights > 0
    starts = np.r_[0, np.cumsum(used.sum(axis=1))]
    return csc_array((weights[used], neighbours[used], starts), gram.shape).tocsr()


@bare_kernel
def _fill_gram(
    by_item: CompressedRows, by_user: CompressedRows, gram: np.ndarray, first: int, stop: int
) -> None:
    """Some rows of X'X."""
    (item_starts, raters, ratings), (user_starts, items, values) = by_item, by_user
    for item in range(first, stop):
        row = gram[item]
        for other in range(len(row)):
            row[other] = 0
        for cell in range(item_starts[item], item_starts[item + 1]):
            start, end, rating = user_starts[raters[cell]], user_starts[raters[cell] + 1], ratings[cell]
            others, their_ratings = items[start:end], values[start:end]
            for other in range(len(others)):
                row[others[other]] += rating * their_ratings[other]


@bare_kernel
def _regress(
    gram: np.ndarray,
    scales: np.ndarray,
    first: int,
    stop: int,
    chosen: np.ndarray,
    weights: np.ndarray,
    nearness: np.ndarray,
    block: np.ndarray,
    residuals: np.ndarray,
) -> None:
    """Fill some items' rows of `chosen` neighbours and `weights`. The last three arrays are work space."""
    for item in range(first, stop):
        row, neighbours = gram[item], chosen[item]
        for other in range(len(row)):
            nearness[other] = row[other] * scales[other]
        nearness[item] = 0
        size = keep_largest(nearness, 0.0, neighbours, residuals)
        for a in range(size):
            residuals[a], theirs = row[neighbours[a]], gram[neighbours[a]]
            for b in range(a + 1):
                block[a, b] = block[b, a] = theirs[neighbours[b]]
            block[a, a] += _RIDGE
        _descend(block, residuals[:size], weights[item])


@bare_helper
def _descend(block: np.ndarray, residuals: np.ndarray, weights: np.ndarray) -> None:
    """Solve block @ weights = residuals for weights ≥ 0, from 0, by cyclic coordinate descent."""
    for _ in range(_MOST_SWEEPS):
        largest = largest_change = 0.0
        for a in range(len(residuals)):
            change = max(residuals[a] / block[a, a], -weights[a])
            if change != 0:
                weights[a] += change
                row = block[a]
                for b in range(len(residuals)):
                    residuals[b] -= change * row[b]
                largest, largest_change = max(largest, weights[a]), max(largest_change, abs(change))
        if largest_change <= _TOLERANCE * largest:
            break
