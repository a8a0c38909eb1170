"""Merge copies of a point. Left in, they make every growth curve near them a staircase."""

from collections.abc import Callable

import numpy as np

from patternfold.core.jit import kernel
from patternfold.dimension.neighbours.distance import axis_term, powered_distance

# The distances from some points to others, both given by position.
Measure = Callable[[np.ndarray, np.ndarray], np.ndarray]


def typical_radius(measure: Measure, n_points: int, rng: np.random.Generator) -> float:
    """About the distance to a typical point's 100th neighbour, from a sample. Zero if no two points differ.

    The spread of the whole cloud would not do: two clouds far apart would each merge into a point.
    """
    others = rng.choice(n_points, min(n_points, max(1024, n_points // 64)), replace=False)
    distances = measure(others[:48], others)
    rank = max(3, min(100, n_points // 4) * len(others) // n_points)
    rows = [np.sort(row[(row > 0) & (row < np.inf)]) for row in distances]
    return float(np.median([row[: rank + 1][-1] for row in rows if len(row)] or [0]))


def merge_copies(points: np.ndarray, tolerance: float, power: int) -> tuple[np.ndarray, np.ndarray]:
    """The positions of points that are over `tolerance` apart, and which of those stands for each point."""
    direction = np.random.default_rng(0).normal(size=points.shape[1])
    # Not a matrix product, which may round identical rows differently.
    projection = np.einsum("ij,j->i", points, direction / np.linalg.norm(direction))
    return _sweep(points, projection, np.argsort(projection), tolerance, power)


@kernel
def _sweep(
    points: np.ndarray, projection: np.ndarray, order: np.ndarray, tolerance: float, power: int
) -> tuple[np.ndarray, np.ndarray]:
    """Sweep along a random projection: copies have projections that are as close as they are."""
    kept, index = np.empty(len(order), np.int64), np.empty(len(order), np.int64)
    count, limit = 0, axis_term(tolerance, power)
    for point in order:
        index[point] = count
        for earlier in range(count - 1, -1, -1):
            if projection[point] - projection[kept[earlier]] > tolerance:
                break
            if powered_distance(points, point, points, kept[earlier], power) <= limit:
                index[point] = earlier
                break
        if index[point] == count:
            kept[count] = point
            count += 1
    return kept[:count], index
