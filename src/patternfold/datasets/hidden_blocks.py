"""Shifting patterns that are no brighter than the noise around them."""

import numpy as np

from patternfold.core.errors import InputError, check_integer, check_number
from patternfold.core.randomness import RandomState, as_generator

# Row offsets and column effects of this spread give a block about the variance of its background.
_EFFECT_SPREAD = 0.7


def make_hidden_blocks(
    shape: tuple[int, int] = (2000, 100),
    n_clusters: int = 5,
    *,
    cluster_shape: tuple[int, int] = (50, 12),
    noise: float = 0.1,
    overlap: float = 0.0,
    missing: float = 0.0,
    random_state: RandomState = None,
) -> tuple[np.ndarray, list[tuple[np.ndarray, np.ndarray]]]:
    """Standard normal values with blocks that neither their mean nor their variance gives away.

    A block's cell is a row offset plus a column effect, each N(0, 0.7²), plus N(0, noise²).

    Parameters
    ----------
    shape, cluster_shape : (int, int)
        Rows and columns of the matrix, and of each block.
    n_clusters : int
    noise : float
    overlap : float
        The share of its rows and of its columns that each block has in common with the one before.
        At 0 the blocks have disjoint rows and random columns.
    missing : float
        The share of cells outside the blocks that are NaN. A pCluster can hold no missing cell.
    random_state : int or numpy.random.Generator, optional

    Returns
    -------
    X : ndarray of shape `shape`
    truth : list of (rows, cols)
        Each block's sorted positions.

    Examples
    --------
    >>> X, truth = make_hidden_blocks((500, 40), 2, cluster_shape=(30, 10), random_state=0)
    >>> X[np.ix_(*truth[0])].shape
    (30, 10)
    """
    n_rows, n_cols = (check_integer("shape", size, 1) for size in shape)
    height, width = (check_integer("cluster_shape", size, 2) for size in cluster_shape)
    n_clusters = check_integer("n_clusters", n_clusters, 0)
    noise, missing = check_number("noise", noise), check_number("missing", missing, 0, 1)
    overlap = check_number("overlap", overlap, 0, 0.5)
    stride, shared_cols = height - int(overlap * height), int(overlap * width)
    if n_clusters and (
        (n_clusters - 1) * stride + height > n_rows or width + bool(overlap) * (width - shared_cols) > n_cols
    ):
        raise InputError(f"{n_clusters} blocks of {height} x {width} do not fit in {n_rows} x {n_cols}")

    rng = as_generator(random_state)
    values = rng.standard_normal((n_rows, n_cols))
    if missing:
        values[rng.random(values.shape) < missing] = np.nan
    order = rng.permutation(n_rows)
    # Blocks that share cells must agree on them, so a row has one offset and a shared column one effect.
    offsets, effects = rng.normal(0, _EFFECT_SPREAD, n_rows), np.zeros(n_cols)
    truth: list[tuple[np.ndarray, np.ndarray]] = []
    for block in range(n_clusters):
        rows = np.sort(order[block * stride :][:height])
        before = truth[-1][1] if truth and overlap else np.empty(0, int)
        kept = rng.permutation(before)[:shared_cols]
        fresh = rng.choice(np.setdiff1d(np.arange(n_cols), before), width - len(kept), replace=False)
        effects[fresh] = rng.normal(0, _EFFECT_SPREAD, len(fresh))
        cols = np.sort(np.r_[kept, fresh])
        values[np.ix_(rows, cols)] = (
            offsets[rows, None] + effects[cols] + rng.normal(0, noise, (height, width))
        )
        truth.append((rows, cols))
    return values, truth
