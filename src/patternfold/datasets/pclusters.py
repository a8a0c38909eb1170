"""The pCluster paper's synthetic data."""

import numpy as np

from patternfold.core.errors import check_integer
from patternfold.core.randomness import RandomState, as_generator

_HIGHEST = 500


def make_pclusters(
    n_rows: int = 3000,
    n_cols: int = 30,
    *,
    n_clusters: int = 30,
    cluster_rows: int = 30,
    cluster_cols: int = 5,
    random_state: RandomState = 0,
) -> tuple[np.ndarray, list[tuple[np.ndarray, np.ndarray]]]:
    """Random whole numbers from 0 to 500, with perfect shifting blocks on disjoint rows.

    Returns
    -------
    X : ndarray of shape (n_rows, n_cols)
    planted : list of (rows, cols)
        Each block's sorted positions.
    """
    check_integer("n_clusters", n_clusters, 0)
    check_integer("n_rows", n_rows, max(1, n_clusters * check_integer("cluster_rows", cluster_rows, 2)))
    check_integer("n_cols", n_cols, check_integer("cluster_cols", cluster_cols, 2))
    rng = as_generator(random_state)
    values = rng.integers(_HIGHEST, size=(n_rows, n_cols), endpoint=True, dtype=np.int16).astype(float)
    planted = []
    for rows in rng.permutation(n_rows)[: n_clusters * cluster_rows].reshape(n_clusters, cluster_rows):
        cols = rng.choice(n_cols, cluster_cols, replace=False)
        offsets = rng.integers(_HIGHEST // 2, size=(cluster_rows, 1), endpoint=True)
        values[np.ix_(rows, cols)] = offsets + rng.integers(_HIGHEST // 2, size=cluster_cols, endpoint=True)
        planted.append((np.sort(rows), np.sort(cols)))
    return values, planted
