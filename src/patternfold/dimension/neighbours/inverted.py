"""Approximate Euclidean neighbours among many points of high dimension, from an inverted file.

The points are cut into lists of one size, and a query is measured against only the lists whose centroids
are nearest. Those are found in the same way, by an index of the centroids, so the cost of a query hardly
depends on the number of points. A neighbour that is missed gives way to one that is a little farther.

In high dimension the points nearest the cloud's centre are neighbours of nearly all the others (hubs), yet
every cut runs through them. They get the first lists, which every query probes.
"""

from typing import NamedTuple

import numpy as np

from patternfold.core.jit import float_kernel
from patternfold.dimension.neighbours.distance import all_distances
from patternfold.dimension.neighbours.search import Neighbours, smallest

LIST_SIZE = 128
_HUB_LISTS = 4
# Points measured for each neighbour wanted. Time is in proportion; with 10, dimensions of 20 and more read a
# tenth lower still.
_CANDIDATES = 25
_SPLIT_SAMPLE = 256
_CANCELLED = 1e-3  # A squared distance this small beside its terms has lost its digits in float32.


class InvertedFile(NamedTuple):
    points: np.ndarray
    members: np.ndarray  # Of shape (lists, LIST_SIZE): positions in `points`, and -1 to fill the last list.
    centroids: np.ndarray
    terms: np.ndarray  # For each member's offset p from its centroid, (-2p, 1, |p|²) in float32.
    unit: float  # Of the offsets, which keeps their squares within float32's range.
    upper: InvertedFile | None  # The index of the other lists' centroids.
    n_hub_lists: int

    def nearest(self, queries: np.ndarray, k: int) -> Neighbours:
        return self.radii(queries, k, -(-_CANDIDATES * max(k, 100) // LIST_SIZE))

    def radii(self, queries: np.ndarray, k: int, n_probes: int) -> Neighbours:
        """Sorted distances to the k nearest points in each query's `n_probes` nearest lists, and which."""
        lists = self._nearest_lists(queries, n_probes)
        squares = np.empty((lists.size, LIST_SIZE), np.float32)
        probes = np.argsort(lists, axis=None, kind="stable")
        probed, starts = np.unique(lists.ravel()[probes], return_index=True)
        for chosen, slots in zip(probed, np.split(probes, starts[1:]), strict=True):
            rows = slots // lists.shape[1]
            asking = _query_terms(queries, rows, self.centroids[chosen], self.unit)
            with np.errstate(over="ignore", invalid="ignore"):
                found = asking @ self.terms[chosen].T
            _remeasure(found, asking[:, -2], queries, rows, self.points, self.members[chosen], self.unit)
            squares[slots] = found
        nearest, slots = smallest(squares.reshape(len(queries), -1), k)
        positions = self.members[np.take_along_axis(lists, slots // LIST_SIZE, 1), slots % LIST_SIZE]
        return self.unit * np.sqrt(nearest), positions

    def _nearest_lists(self, queries: np.ndarray, count: int) -> np.ndarray:
        if self.upper is None or count >= len(self.members):
            return np.tile(np.arange(len(self.members)), (len(queries), 1))
        nearest = self.upper.nearest(queries, count - self.n_hub_lists)[1] + self.n_hub_lists
        return np.hstack([np.tile(np.arange(self.n_hub_lists), (len(queries), 1)), nearest])


def build_inverted_file(
    points: np.ndarray, rng: np.random.Generator, n_hub_lists: int = _HUB_LISTS
) -> InvertedFile:
    centre = np.median(points[:: len(points) // 2000 + 1], axis=0)
    order = np.argsort(all_distances(centre[None], points, 2)[0])
    _bisect(points, order[n_hub_lists * LIST_SIZE :], rng)
    members = np.pad(order, (0, -len(order) % LIST_SIZE), constant_values=-1).reshape(-1, LIST_SIZE)
    centroids = np.array([points[rows[rows >= 0]].mean(axis=0) for rows in members])
    unit = float(np.median(np.linalg.norm(points[members[:, 0]] - centroids, axis=1))) or 1.0
    terms = np.empty((*members.shape, points.shape[1] + 2), np.float32)
    for own, rows, centroid in zip(terms, members, centroids, strict=True):
        offsets = _query_terms(points, rows, centroid, unit)
        own[:, :-2], own[:, -2], own[:, -1] = -2 * offsets[:, :-2], 1, offsets[:, -2]
    upper = build_inverted_file(centroids[n_hub_lists:], rng, 0) if len(points) > 100 * _CANDIDATES else None
    return InvertedFile(points, members, centroids, terms, unit, upper, n_hub_lists)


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
    members: np.ndarray,
    unit: float,
) -> None:
    """Take again, in float64, the squared distances that cancelled or overflowed."""
    for i, row in enumerate(rows):
        least = _CANCELLED * lengths[i]
        for j, member in enumerate(members):
            if member < 0:
                squares[i, j] = np.inf
            elif not least < squares[i, j] < 1e38:
                total = 0.0
                for axis in range(points.shape[1]):
                    total += (queries[row, axis] - points[member, axis]) ** 2
                squares[i, j] = min(total / unit / unit, 1e38)
