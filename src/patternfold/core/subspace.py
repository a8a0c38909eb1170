"""The leading eigenvectors of a scatter matrix that is too large to form."""

from collections.abc import Callable

import numpy as np


def leading_subspace(
    times_scatter: Callable[[np.ndarray], np.ndarray], start: np.ndarray, steps: int
) -> np.ndarray:
    """An orthonormal basis, by subspace iteration (Halko et al. 2011) from the columns of `start`."""
    for _ in range(steps):
        start = np.linalg.qr(times_scatter(start)).Q
    return start
