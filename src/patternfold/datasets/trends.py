"""Rows that rank some columns in one order, with the same values as any other row."""

import numpy as np

from patternfold.core.errors import InputError, check_integer
from patternfold.core.randomness import RandomState, as_generator


def make_trends(
    shape: tuple[int, int] = (1000, 100),
    n_clusters: int = 3,
    *,
    cluster_shape: tuple[int, int] = (50, 12),
    swaps: int = 0,
    random_state: RandomState = None,
) -> tuple[np.ndarray, list[tuple[np.ndarray, np.ndarray]]]:
    """Standard normal values, of which each trend's rows have theirs sorted on its columns.

    Parameters
    ----------
    shape, cluster_shape : (int, int)
        Rows and columns of the matrix, and of each trend. Trends have disjoint rows and random columns.
    n_clusters : int
    swaps : int
        How many adjacent pairs are then swapped in each row.
    random_state : int, RandomState, Generator or None

    Returns
    -------
    X : ndarray of shape `shape`
    truth : list of (rows, cols)
        Each trend's sorted positions.
    """
    n_rows, n_cols = (check_integer("shape", size, 1) for size in shape)
    height, width = (check_integer("cluster_shape", size, 2) for size in cluster_shape)
    if check_integer("n_clusters", n_clusters, 0) * height > n_rows or width > n_cols:
        raise InputError(f"{n_clusters} trends of {height} x {width} do not fit in {n_rows} x {n_cols}")
    rng = as_generator(random_state)
    values, truth, lines = rng.standard_normal((n_rows, n_cols)), [], np.arange(height)
    for rows in rng.permutation(n_rows)[: n_clusters * height].reshape(n_clusters, height):
        order = rng.choice(n_cols, width, replace=False)
        block = np.sort(values[np.ix_(rows, order)], axis=1)
        for at in rng.integers(width - 1, size=(check_integer("swaps", swaps, 0), height)):
            block[lines, at], block[lines, at + 1] = block[lines, at + 1], block[lines, at]
        values[np.ix_(rows, order)] = block
        truth.append((np.sort(rows), np.sort(order)))
    return values, truth
