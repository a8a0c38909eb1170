"""Approximate Euclidean neighbours among many points of high dimension, from an inverted file.

The points are cut into lists of one size, and a query is measured against only the lists whose centroids
are nearest. Those are found in the same way, by an index of the centroids, so the cost of a query hardly
depends on the number of points. A neighbour that is missed gives way to one that is a little farther.

In high dimension the points nearest the cloud's centre are neighbours of nearly all the others (hubs), yet
every cut runs through them. They get the first lists, which every query probes.
"""

import numpy as np

from patternfold.core.jit import float_kernel
from patternfold.dimension.neighbours.distance import all_distances, powered_distance
from patternfold.dimension.neighbours.search import Neighbours, smallest

LIST_SIZE = 128
_HUB_LISTS = 4
# Points measured for each neighbour wanted. Time is in proportion; with 10, dimensions of 20 and more read a
# tenth lower still.
_CANDIDATES = 25
_SPLIT_SAMPLE = 256
_CANCELLED = 1e-3  # A squared distance this small beside its terms has lost its digits in float32.


class InvertedFile:
    """Each list is a run of `points`, which were at the positions `order` before."""

    def __init__(self, points: np.ndarray, rng: np.random.Generator, n_hub_lists: int = _HUB_LISTS) -> None:
        centre = np.median(points[:: len(points) // 2000 + 1], axis=0)
        self.order, self._n_hub_lists = np.argsort(all_distances(centre[None], points, 2)[0]), n_hub_lists
        _bisect(points, self.order[n_hub_lists * LIST_SIZE :], rng)
        self.points = points = points[self.order]
        lists = np.split(np.arange(len(points)), range(LIST_SIZE, len(points), LIST_SIZE))
        self._centroids = centroids = np.array([points[rows].mean(axis=0) for rows in lists])
        # The unit of offsets from a centroid, which keeps their squares within float32's range.
        self._unit = float(np.median(np.linalg.norm(points[::LIST_SIZE] - centroids, axis=1))) or 1.0
        # For each offset p, (-2p, 1, |p|²).
        self._terms = [_query_terms(points, *own, self._unit) for own in zip(lists, centroids, strict=True)]
        for terms in self._terms:
            terms[:, :-2] *= -2
            terms[:, -2:] = terms[:, [-1, -2]]
        is_large = len(points) > 100 * _CANDIDATES
        self._upper = InvertedFile(centroids[n_hub_lists:], rng, 0) if is_large else None

    def nearest(self, queries: np.ndarray, k: int) -> Neighbours:
        """The k nearest points in the lists that are nearest to each query."""
        lists = self._nearest_lists(queries, -(-_CANDIDATES * max(k, 100) // LIST_SIZE))
        squares = np.full((lists.size, LIST_SIZE), np.inf, np.float32)
        probes = np.argsort(lists, axis=None, kind="stable")
        probed, starts = np.unique(lists.ravel()[probes], return_index=True)
        for chosen, slots in zip(probed, np.split(probes, starts[1:]), strict=True):
            rows = slots // lists.shape[1]
            asking = _query_terms(queries, rows, self._centroids[chosen], self._unit)
            with np.errstate(over="ignore", invalid="ignore"):
                found = asking @ self._terms[chosen].T
            _remeasure(found, asking[:, -2], queries, rows, self.points[chosen * LIST_SIZE :], self._unit)
            squares[slots, : found.shape[1]] = found
        nearest, slots = smallest(squares.reshape(len(queries), -1), k)
        positions = LIST_SIZE * np.take_along_axis(lists, slots // LIST_SIZE, 1) + slots % LIST_SIZE
        return self._unit * np.sqrt(nearest), positions

    def _nearest_lists(self, queries: np.ndarray, count: int) -> np.ndarray:
        if self._upper is None or count >= len(self._terms):
            return np.tile(np.arange(len(self._terms)), (len(queries), 1))
        nearest = self._upper.order[self._upper.nearest(queries, count - self._n_hub_lists)[1]]
        return np.hstack(
            [np.tile(np.arange(self._n_hub_lists), (len(queries), 1)), self._n_hub_lists + nearest]
        )


def _bisect(points: np.ndarray, order: np.ndarray, rng: np.random.Generator) -> None:
    """Rearrange `order` so that each run of LIST_SIZE is compact, by halving along first principal axes."""
    stack = [order]
    while stack:
        rows = stack.pop()
        if len(rows) <= LIST_SIZE:
            continue
        sample = points[rng.choice(rows, min(len(rows), _SPLIT_SAMPLE), replace=False)]
        sample -= sample.mean(axis=0)
        axis = sample[0]
        for _ in range(4):
            axis = sample @ (axis / (np.abs(axis).max() or 1)) @ sample
        half = -(-len(rows) // LIST_SIZE) // 2 * LIST_SIZE
        rows[:] = rows[np.argpartition(_project(points, rows, axis), half)]
        stack += [rows[:half], rows[half:]]


@float_kernel
def _project(points: np.ndarray, rows: np.ndarray, direction: np.ndarray) -> np.ndarray:
    found = np.empty(len(rows))
    for i, row in enumerate(rows):
        total = 0.0
        for axis in range(len(direction)):
            total += points[row, axis] * direction[axis]
        found[i] = total
    return found


@float_kernel
def _query_terms(queries: np.ndarray, rows: np.ndarray, centroid: np.ndarray, unit: float) -> np.ndarray:
    """(q, |q|², 1) for each offset q from the centroid. Its product with a member's terms is |q - p|²."""
    n_axes, per_unit = len(centroid), 1 / unit
    terms = np.empty((len(rows), n_axes + 2), np.float32)
    for i, row in enumerate(rows):
        total = 0.0
        for axis in range(n_axes):
            offset = (queries[row, axis] - centroid[axis]) * per_unit
            terms[i, axis] = offset
            total += offset * offset
        terms[i, n_axes], terms[i, n_axes + 1] = total, 1
    return terms


@float_kernel
def _remeasure(
    squares: np.ndarray,
    lengths: np.ndarray,
    queries: np.ndarray,
    rows: np.ndarray,
    points: np.ndarray,
    unit: float,
) -> None:
    """Take again, in float64, the squared distances that cancelled or overflowed."""
    for i, row in enumerate(rows):
        least = _CANCELLED * lengths[i]
        for j in range(squares.shape[1]):
            if not least < squares[i, j] < 1e38:
                squares[i, j] = min(powered_distance(queries, row, points, j, 2) / unit / unit, 1e38)
