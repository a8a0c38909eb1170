"""Euclidean (power 2) and Manhattan (power 1) distances. A powered distance is one before its root."""

from typing import Any

import numpy as np

from patternfold.core.jit import bare_helper, float_kernel, helper


@helper
def axis_term(difference: float, power: int) -> float:
    return difference * difference if power == 2 else abs(difference)


@helper
def root(powered: float, power: int) -> float:
    return np.sqrt(powered) if power == 2 else powered


@bare_helper
def powered_distance(points: np.ndarray, i: Any, others: np.ndarray, j: Any, power: int) -> float:
    """From `points[i]` to `others[j]`."""
    total = 0.0
    for axis in range(points.shape[1]):
        total += axis_term(points[i, axis] - others[j, axis], power)
    return total


@float_kernel
def all_distances(points: np.ndarray, others: np.ndarray, power: int) -> np.ndarray:
    """From each of `points` to each of `others`."""
    found = np.empty((len(points), len(others)))
    for j in range(len(others)):
        for i in range(len(points)):
            found[i, j] = root(powered_distance(points, i, others, j, power), power)
    return found


@float_kernel
def squared_distances_within(points: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Euclidean, between the points in each row of `groups`."""
    n_groups, size = groups.shape
    squares = np.zeros((n_groups, size, size))
    for g, group in enumerate(groups):
        for i in range(size):
            for j in range(i):
                squares[g, i, j] = squares[g, j, i] = powered_distance(points, group[i], points, group[j], 2)
    return squares


@bare_helper
def sort_row(distances: np.ndarray, positions: np.ndarray, buckets: np.ndarray, row: int, count: int) -> None:
    """Bucket sort of a row's first `count` points, finished by insertion, which has little left to do.

    The last row is working space.
    """
    spare = np.uint32(len(distances) - 1)
    low, high = np.inf, 0.0
    for i in range(count):
        # The query itself would leave all the others in the last few buckets.
        low, high = min(low, distances[row, i] or np.inf), max(high, distances[row, i])
    per_bucket = 2 * count / max(high - low, 1e-300)
    for b in range(2 * count + 2):
        buckets[b] = 0
    for i in range(count):
        buckets[np.uint32(max(distances[row, i] - low, 0) * per_bucket) + 1] += 1
    total = 0
    for b in range(2 * count + 2):
        total += buckets[b]
        buckets[b] = total
    for i in range(count):
        bucket = np.uint32(max(distances[row, i] - low, 0) * per_bucket)
        slot = buckets[bucket]
        distances[spare, slot], positions[spare, slot] = distances[row, i], positions[row, i]
        buckets[bucket] += 1
    for i in range(count):
        distance, j = distances[spare, i], np.uint32(i)
        while j and distances[row, np.uint32(j - 1)] > distance:
            before = np.uint32(j - 1)
            distances[row, j], positions[row, j], j = distances[row, before], positions[row, before], before
        distances[row, j], positions[row, j] = distance, positions[spare, i]
