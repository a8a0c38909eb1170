"""Euclidean (power 2) and Manhattan (power 1) distances. A powered distance is one before its root."""

import numpy as np

from patternfold.core.jit import float_kernel, helper

_BLOCK = 128


@helper
def axis_term(difference: float, power: int) -> float:
    return difference * difference if power == 2 else abs(difference)


@helper
def root(powered: float, power: int) -> float:
    return np.sqrt(powered) if power == 2 else powered


@float_kernel
def all_distances(points: np.ndarray, others: np.ndarray, power: int) -> np.ndarray:
    """From each of `points` to each of `others`."""
    found = np.zeros((len(points), len(others)))
    columns = np.empty((points.shape[1], _BLOCK))
    for start in range(0, len(others), _BLOCK):
        size = min(_BLOCK, len(others) - start)
        for j in range(size):
            for axis in range(points.shape[1]):
                columns[axis, j] = others[start + j, axis]
        for i in range(len(points)):
            row = found[i, start:]
            for axis in range(points.shape[1]):
                value = points[i, axis]
                for j in range(size):
                    row[j] += axis_term(value - columns[axis, j], power)
            for j in range(size):
                row[j] = root(row[j], power)
    return found
