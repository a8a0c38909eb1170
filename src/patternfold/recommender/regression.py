"""Regress each item on its nearest items: min |x_j - X w|² + λ |w|² with w ≥ 0, from the Gram matrix X'X."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csc_array

from patternfold.core.jit import bare_helper, bare_kernel
from patternfold.core.workers import Workers
from patternfold.recommender.selection import keep_largest

# These were chosen with the constants of the affinity model. First λ, in ratings:
_RIDGE = 150
# An item has this many neighbours for each of its ratings, within these numbers. More are slower, no better.
_NEIGHBOURS_PER_RATING, _FEWEST_NEIGHBOURS, _MOST_NEIGHBOURS = 3, 30, 100
# Nearness of i to j is (G_ij - _CHANCE * what independent items would have) / (G_ii + _DAMPING)^_POWER.
_CHANCE, _DAMPING, _POWER = 0.5, 10, 0.7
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
    gram: np.ndarray
    totals: np.ndarray  # of the Gram matrix's rows
    chance: np.ndarray  # times j's total, this is what is taken off G_ij
    scales: np.ndarray
    n_neighbours: np.ndarray
    neighbours: np.ndarray  # a row for each item, which the fit fills, as it does `weights`
    weights: np.ndarray


def regress_on_neighbours(table: Any, n_jobs: int | None) -> Any:
    """The weights as a CSR array of inputs x outputs. `table` is a float32 CSR array of users x items."""
    n_items, by_item = table.shape[1], table.T.tocsr()
    gram = np.empty((n_items, n_items), np.float32)
    lists = CompressedRows.of(by_item), CompressedRows.of(table)
    spans = [(first, min(first + _ITEMS_PER_TASK, n_items)) for first in range(0, n_items, _ITEMS_PER_TASK)]
    with Workers(None, n_jobs) as workers:
        list(workers.map(lambda _, span: _fill_gram(*lists, gram, *span), spans))
        totals = by_item @ table.sum(axis=1)
        problem = Problem(
            gram,
            totals,
            _CHANCE * totals / (totals.sum() or 1),
            (gram.diagonal() + _DAMPING) ** -_POWER,
            np.clip(_NEIGHBOURS_PER_RATING * np.diff(lists[0].starts), _FEWEST_NEIGHBOURS, _MOST_NEIGHBOURS),
            np.zeros((n_items, _MOST_NEIGHBOURS), np.uint32),
            np.zeros((n_items, _MOST_NEIGHBOURS), np.float32),
        )
        list(workers.map(lambda _, span: _regress_task(problem, *span), spans))
    used = problem.weights > 0
    starts = np.r_[0, np.cumsum(used.sum(axis=1))]
    return csc_array((problem.weights[used], problem.neighbours[used], starts), gram.shape).tocsr()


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


def _regress_task(problem: Problem, first: int, stop: int) -> None:
    nearness = np.empty(len(problem.gram), np.float32)
    block = np.empty((_MOST_NEIGHBOURS + 1, _MOST_NEIGHBOURS), np.float32)
    _regress(problem, first, stop, nearness, block[1:], block[0])


@bare_kernel
def _regress(
    problem: Problem, first: int, stop: int, nearness: np.ndarray, block: np.ndarray, residuals: np.ndarray
) -> None:
    """Choose some items' neighbours, and fit their weights. The last three arrays are work space."""
    for item in range(first, stop):
        row, total, neighbours = problem.gram[item], problem.totals[item], problem.neighbours[item]
        for other in range(len(row)):
            nearness[other] = (row[other] - total * problem.chance[other]) * problem.scales[other]
        nearness[item] = 0
        size = keep_largest(nearness, 0.0, neighbours[: problem.n_neighbours[item]], residuals)
        for a in range(size):
            residuals[a], theirs = row[neighbours[a]], problem.gram[neighbours[a]]
            for b in range(a + 1):
                block[a, b] = block[b, a] = theirs[neighbours[b]]
            block[a, a] += _RIDGE
        _descend(block, residuals[:size], problem.weights[item])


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
