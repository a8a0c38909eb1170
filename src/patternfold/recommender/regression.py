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


class Problem(NamedTuple):
    gram: np.ndarray  # of the head
    norms: np.ndarray  # the diagonal of the whole Gram matrix
    scales: np.ndarray  # of nearness
    # For each item: how many neighbours it has, which, and their products with it until they get weights.
    sizes: np.ndarray
    neighbours: np.ndarray
    weights: np.ndarray


def regress_on_neighbours(table: Any, n_head: int, n_jobs: int | None) -> Any:
    """The weights as a CSR array of inputs x outputs. `table` is a float32 CSR array of users x items.

    The Gram matrix is kept for the first `n_head` items, the most rated. What a rarer neighbour has in
    common with the other neighbours is small beside λ, and counts as 0.
    """
    n_items = table.shape[1]
    norms = np.bincount(table.indices, table.data**2, n_items).astype(np.float32)
    problem = Problem(
        np.empty((n_head, n_head), np.float32),
        norms,
        (norms + _DAMPING) ** -_POWER,
        np.zeros(n_items, np.int64),
        np.zeros((n_items, _NEIGHBOURS), np.uint32),
        np.zeros((n_items, _NEIGHBOURS), np.float32),
    )
    lists = CompressedRows.of(table.T.tocsr()), CompressedRows.of(table)
    spans = [(first, min(first + _ITEMS_PER_TASK, n_items)) for first in range(0, n_items, _ITEMS_PER_TASK)]

    def choose(_: None, span: tuple[int, int]) -> None:
        _choose_neighbours(*lists, problem, *span, *np.empty((2, n_items), np.float32))

    def regress(_: None, span: tuple[int, int]) -> None:
        block = np.empty((_NEIGHBOURS + 1, _NEIGHBOURS), np.float32)
        _regress(problem, *span, block[1:], block[0])

    with Workers(None, n_jobs) as workers:
        list(workers.map(choose, spans))
        list(workers.map(regress, spans))
    used = problem.weights > 0
    starts = np.r_[0, np.cumsum(used.sum(axis=1))]
    return csc_array((problem.weights[used], problem.neighbours[used], starts), (n_items, n_items)).tocsr()


@bare_kernel
def _choose_neighbours(
    by_item: CompressedRows,
    by_user: CompressedRows,
    problem: Problem,
    first: int,
    stop: int,
    row: np.ndarray,
    nearness: np.ndarray,
) -> None:
    """From some rows of X'X, of which the head is kept. The last two arrays are work space."""
    (item_starts, raters, ratings), (user_starts, items, values) = by_item, by_user
    for item in range(first, stop):
        for other in range(len(row)):
            row[other] = 0
        for cell in range(item_starts[item], item_starts[item + 1]):
            start, end, rating = user_starts[raters[cell]], user_starts[raters[cell] + 1], ratings[cell]
            others, their_ratings = items[start:end], values[start:end]
            for other in range(len(others)):
                row[others[other]] += rating * their_ratings[other]
        for other in range(len(problem.gram) if item < len(problem.gram) else 0):
            problem.gram[item, other] = row[other]
        for other in range(len(row)):
            nearness[other] = row[other] * problem.scales[other]
        nearness[item] = 0
        problem.sizes[item] = keep_largest(nearness, 0.0, problem.neighbours[item], problem.weights[item])
        for slot in range(problem.sizes[item]):
            problem.weights[item, slot] = row[problem.neighbours[item, slot]]


@bare_kernel
def _regress(problem: Problem, first: int, stop: int, block: np.ndarray, residuals: np.ndarray) -> None:
    """Fit some items' weights. The last two arrays are work space."""
    gram = problem.gram
    for item in range(first, stop):
        size, neighbours, weights = problem.sizes[item], problem.neighbours[item], problem.weights[item]
        for a in range(size):
            residuals[a], weights[a], one = weights[a], 0, neighbours[a]
            for b in range(a):
                is_kept = max(one, neighbours[b]) < len(gram)
                block[a, b] = block[b, a] = gram[one, neighbours[b]] if is_kept else 0
            block[a, a] = problem.norms[one] + _RIDGE
        _descend(block, residuals[:size], weights)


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
