"""Ratings as a sparse table, with their scale and their biases."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from patternfold.core.errors import InputError
from patternfold.core.matrix import Matrix

MOST_STEPS = 20  # of a scale; tables of counts grow with them
_BIAS_ROUNDS = 15  # of users and items in turn


class Scale(NamedTuple):
    """Ratings run from `low` to `high` in `steps` equal steps. Finer ones are compared after rounding."""

    low: float
    high: float
    steps: int

    @property
    def step(self) -> float:
        return (self.high - self.low) / self.steps or 1.0

    def levels(self, ratings: np.ndarray) -> np.ndarray:
        return np.rint((ratings - self.low) / self.step).astype(np.int8)


class Biases(NamedTuple):
    """Each array ends in a spare 0, which position -1, an unknown user or item, picks."""

    mean: float
    users: np.ndarray
    items: np.ndarray

    def predict(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        return self.mean + self.users[users] + self.items[items]


def stored_ratings(matrix: Matrix) -> Any:
    """A CSR array that stores exactly the ratings that were given, zeros among them."""
    if matrix.absent == "zero":
        raise InputError('unrated is not zero: read ratings with absent="missing" (--absent missing)')
    if matrix.is_sparse:
        table = matrix.values
        missing = np.isnan(table.data)
        table = keep_cells(table, ~missing) if missing.any() else table
    else:
        rated = ~np.isnan(matrix.values)
        if rated.all() and 2 * np.count_nonzero(matrix.values) < rated.size:
            raise InputError("most cells are 0 and none is unrated; mark unrated cells missing (--missing 0)")
        table = csr_array((matrix.values[rated], np.nonzero(rated)), matrix.shape)
    if not table.nnz:
        raise InputError("there are no ratings")
    return table


def keep_cells(table: Any, kept: np.ndarray) -> Any:
    """The table with only the stored cells that a mask picks."""
    positions = np.flatnonzero(kept)
    starts = np.searchsorted(positions, table.indptr).astype(table.indptr.dtype)
    return csr_array((table.data[positions], table.indices[positions], starts), table.shape)


def hold_out(table: Any, count: int, random_state: int) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray]:
    """The table less `count` random ratings, and those ratings' users, items and values."""
    held = np.sort(np.random.default_rng(random_state).choice(table.nnz, count, replace=False))
    kept = np.ones(table.nnz, bool)
    kept[held] = False
    users = np.searchsorted(table.indptr, held, side="right") - 1
    return keep_cells(table, kept), users, table.indices[held], table.data[held]


def find_scale(ratings: np.ndarray) -> Scale:
    values = np.unique(ratings).astype(float)
    low, high = values[0], values[-1]
    for steps in range(len(values) - 1, MOST_STEPS):
        levels = (values - low) * steps / (high - low or 1)
        if np.allclose(levels, np.rint(levels), atol=1e-4):
            return Scale(float(low), float(high), max(steps, 1))
    return Scale(float(low), float(high), MOST_STEPS)


def fit_biases(table: Any, user_damping: float = 5, item_damping: float = 3) -> Biases:
    """By least squares. Each bias is shrunk as if its owner had `damping` more ratings, all average."""
    mean = float(table.data.mean(dtype=float))
    rated, centred = (
        csr_array((cells, table.indices, table.indptr), table.shape)
        for cells in (np.ones(table.nnz), table.data.astype(float) - mean)
    )
    user_sums, user_counts = centred.sum(axis=1), rated.sum(axis=1)
    item_sums, item_counts = centred.sum(axis=0), rated.sum(axis=0)
    items = np.zeros(table.shape[1])
    for _ in range(_BIAS_ROUNDS):
        users = (user_sums - rated @ items) / (user_counts + user_damping)
        items = (item_sums - users @ rated) / (item_counts + item_damping)
    return Biases(mean, np.append(users, 0), np.append(items, 0))
