"""A matrix's rows as distinct points with a distance between them."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from patternfold.core.errors import InputError, check_choice
from patternfold.core.matrix import Matrix, as_matrix
from patternfold.core.words import counted
from patternfold.dimension.neighbours.distance import squared_distances_within
from patternfold.dimension.neighbours.search import Neighbours, NeighbourSearch, nearest_known

Metric = str | Callable[[np.ndarray, np.ndarray], float]

# Those that are Euclidean or Manhattan distances after rescaling, with the power that each takes.
POWERS = {"euclidean": 2, "manhattan": 1, "cosine": 2, "correlation": 2}
ANGULAR = ("cosine", "correlation")
_SCIPY_METRICS = ("braycurtis", "canberra", "chebyshev", "hamming", "jaccard")
_ALIASES = {"l1": "manhattan", "cityblock": "manhattan", "l2": "euclidean"}

COPY_DISTANCE = 1e-5  # Of the typical radius.
_FEWEST_POINTS = 6
_ROUNDING = 1e-3  # Of the largest variance, for a negative one. City-block distances give 0.05 and more.


class Queries(NamedTuple):
    """New rows, of which the `usable` ones are searched for."""

    usable: np.ndarray
    search: NeighbourSearch
    coordinates: np.ndarray | None


class MetricSpace(ABC):
    """
    Attributes
    ----------
    index : ndarray of shape (n_rows,)
        The distinct point that each row is, or -1 for a row that has no distance to the others.
    coordinates : ndarray of shape (n_points, n_features) or None
        Where the metric is the straight-line or city-block distance between them.
    available : int
        The neighbours that a point has.
    """

    index: np.ndarray
    n_points: int
    available: int
    coordinates: np.ndarray | None = None
    has_all_distances = is_exact = True
    most_dimensions = np.inf
    _groups_per_call = 8  # More waste distances between groups, and fewer waste calls.
    _tolerance: float  # Points that are closer are one.
    notes: tuple[str, ...] = ()

    @abstractmethod
    def search(self, points: np.ndarray | None = None) -> NeighbourSearch:
        """For the neighbours of these points, or of all."""

    @abstractmethod
    def query(self, matrix: Matrix) -> Queries:
        """For the neighbours of new rows."""

    @abstractmethod
    def distances(self, points: np.ndarray, others: np.ndarray) -> np.ndarray:
        """From each of `points` to each of `others`."""

    def nearest_among(self, points: np.ndarray, others: np.ndarray, k: int) -> Neighbours:
        """Each of `points`' k nearest among `others`, of which it is one."""
        blocks = np.array_split(points, len(points) * len(others) // 2**20 + 1)
        found = [
            nearest_known(self.distances(block, others), k, self._tolerance) for block in blocks if len(block)
        ]
        radii, positions = (np.vstack(parts) for parts in zip(*found, strict=True))
        return radii, others[positions]

    def has_angles(self) -> bool:
        """Whether `squares_among` could be those of points in a Euclidean space (Schoenberg, 1935)."""
        if self.coordinates is not None or not self.has_all_distances:
            return self.has_all_distances
        squares = self.squares_among(np.arange(0, self.n_points, self.n_points // 100 + 1)[None])[0]
        squares -= squares.mean(axis=0)
        variances = np.linalg.eigvalsh(np.nan_to_num(squares.mean(axis=1, keepdims=True) - squares))
        return bool(np.isfinite(squares).all() and -variances[0] < _ROUNDING * variances[-1])

    def squares_among(self, groups: np.ndarray) -> np.ndarray:
        """The squared distances between the points in each row of `groups`."""
        if self.coordinates is None:
            found = []
            for block in np.array_split(groups, -(-len(groups) // self._groups_per_call)):
                own = np.arange(block.size).reshape(block.shape)
                found.append(self.distances(block.ravel(), block.ravel())[own[:, :, None], own[:, None]] ** 2)
            return np.vstack(found)
        return squared_distances_within(self.coordinates, groups)

    def _set_index(self, usable: np.ndarray, index: np.ndarray) -> None:
        self.index = np.full(len(usable), -1)
        self.index[usable] = index
        self.n_points = int(index.max()) + 1
        self.available = self.n_points - 1
        check_enough(self.n_points, len(usable))
        if self.n_points < len(index):
            self.notes += (f"{len(index) - self.n_points:,} rows repeat another row, and count once.",)


def check_enough(n_points: int, n_rows: int) -> None:
    if n_points < _FEWEST_POINTS:
        raise InputError(
            f"a dimension needs at least {_FEWEST_POINTS} distinct points; "
            f"got {n_points} in {counted(n_rows, 'sample')}"
        )


def as_points(data: Any) -> Matrix:
    """As in scikit-learn, the unstored cells of a bare sparse array are zeros."""
    return as_matrix(data, absent=None if isinstance(data, Matrix) else "zero")


def check_metric(metric: Metric) -> Metric:
    if callable(metric):
        return metric
    name = _ALIASES.get(str(metric).lower(), str(metric).lower())
    check_choice("metric", name, [*POWERS, *_SCIPY_METRICS, "precomputed"])
    return name
