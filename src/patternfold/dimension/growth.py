"""Local growth curves and the line fitted to each, and the angles among the same neighbours."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from patternfold.core.errors import InputError, check_integer
from patternfold.core.jit import float_kernel
from patternfold.core.workers import Workers
from patternfold.dimension.neighbours.search import NeighbourSearch

GRAPH_DEGREE = 10  # The neighbours that a local feature is averaged over.
_ANGLE_NEIGHBOURS = 30  # With 20, eight dimensions blur into nine. More take in other structures' points.
_LEAST_SQUARED_COSINE = 1e-6  # Ties can make every chord perpendicular to the others.


class FitInterval(NamedTuple):
    """The fitting interval: neighbours k_min to k_max, both included."""

    k_min: int
    k_max: int


class GrowthFits(NamedTuple):
    """Each point's least-squares line of log(k / n) against log r_k. NaN if it has no neighbour."""

    dimension: np.ndarray  # The slope. NaN if the whole interval is at one distance.
    log_radius: np.ndarray  # The line passes through (log_radius, log_fraction).
    log_fraction: np.ndarray
    log_spacing: np.ndarray  # Of the mean distance to the k_min nearest.
    # The mean squared cosine between chords of the neighbourhood, which is 1 / d. 1 if there are no angles.
    squared_cosine: np.ndarray

    def density(self, log_radius: float) -> np.ndarray:
        return self.log_fraction + self.dimension * (log_radius - self.log_radius)

    def take(self, index: np.ndarray | slice) -> GrowthFits:
        return GrowthFits(*(values[index] for values in self))


def choose_interval(n_points: int, available: int, k_min: int | None, k_max: int | None) -> FitInterval:
    """The interval for `n_points` distinct points that have `available` neighbours each."""
    low = None if k_min is None else check_integer("k_min", k_min, 1)
    if k_max is None:
        k_max = min(max(min(100, max(5, n_points // 4)), 2 * (low or 0)), available)
    high = check_integer("k_max", k_max, 2)
    if high > available:
        raise InputError(f"k_max is {high:,}, but a point has only {available:,} distinct neighbours")
    low = low or min(max(2, high // 10), high - 1)
    if low >= high:
        raise InputError(f"k_min must be less than k_max; got {low:,} and {high:,}")
    return FitInterval(low, high)


def fit_growth(
    search: NeighbourSearch,
    interval: FitInterval,
    n_points: int,
    coordinates: np.ndarray | None,
    n_jobs: int | None,
    client: Any = None,
    show: Callable[[float], None] = lambda _: None,
) -> tuple[GrowthFits, np.ndarray]:
    """Each query's fit, and its few nearest points. A block at a time, so that no more is ever kept."""
    sums = np.empty((len(GrowthFits._fields), search.size))
    graph = np.empty((search.size, min(GRAPH_DEGREE, interval.k_max)), np.uint32)
    blocks = search.blocks(interval.k_max)
    with Workers((search, interval, coordinates), n_jobs, client) as workers:
        for done, part in enumerate(workers.map(_fit_block, blocks)):
            sums[:, blocks[done]], graph[blocks[done]] = part
            show((done + 1) / len(blocks))
    fits = GrowthFits(*sums)
    return fits._replace(log_fraction=fits.log_fraction - np.log(n_points)), graph


def _fit_block(
    shared: tuple[NeighbourSearch, FitInterval, np.ndarray | None], block: slice
) -> tuple[np.ndarray, np.ndarray]:
    search, (k_min, k_max), coordinates = shared
    radii, neighbours = search.neighbours(block, k_max)
    sums = np.full((len(GrowthFits._fields), len(radii)), np.nan)
    if np.isfinite(radii[:, -1]).all():
        sums[:-1] = _fit_radii(radii, k_min)
    else:  # A neighbour graph's rows may differ in length.
        counts = np.isfinite(radii).sum(axis=1)
        for count in np.unique(counts[counts > 0]):
            own = counts == count
            sums[:-1, own] = _fit_radii(radii[own, :count], min(k_min, (count + 1) // 2))
    if coordinates is None:
        sums[-1] = 1
    else:
        sums[-1] = _squared_cosines(coordinates, neighbours[:, :_ANGLE_NEIGHBOURS].astype(np.uint32))
    return sums, neighbours[:, :GRAPH_DEGREE]


@float_kernel
def _squared_cosines(points: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """The mean between the chords that join each point's neighbours in pairs."""
    n_chords = neighbours.shape[1] // 2
    found, chords, squares = (
        np.ones(len(neighbours)),
        np.empty((n_chords, points.shape[1])),
        np.empty(n_chords),
    )
    for row in range(len(neighbours)):
        products = 0.0
        for i in range(n_chords):
            a, b, square = neighbours[row, i], neighbours[row, i + n_chords], 0.0
            for axis in range(points.shape[1]):
                chords[i, axis] = points[a, axis] - points[b, axis]
                square += chords[i, axis] ** 2
            squares[i] = square
            for j in range(i):
                product = 0.0
                for axis in range(points.shape[1]):
                    product += chords[i, axis] * chords[j, axis]
                products += product / square * (product / squares[j])
        found[row] = max(products / max(n_chords * (n_chords - 1) // 2, 1), _LEAST_SQUARED_COSINE)
    return found


def average_over(graph: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The mean of the values at the points that each row of the graph leads to."""
    return sum((values[column] for column in graph.T), np.zeros(len(graph))) / graph.shape[1]


def _fit_radii(radii: np.ndarray, k_min: int) -> np.ndarray:
    x = np.log(radii[:, k_min - 1 :])
    y = np.log(np.arange(k_min, radii.shape[1] + 1))
    centre = x.mean(axis=1)
    tied = x[:, -1] - x[:, 0] <= 1e-12
    x -= centre[:, None]
    slope = np.einsum("ij,j->i", x, y - y.mean()) / np.where(tied, np.nan, np.einsum("ij,ij->i", x, x))
    return np.array([slope, centre, np.full(len(x), y.mean()), np.log(radii[:, :k_min].mean(axis=1))])


def uncorrelated_log_radius(fits: GrowthFits) -> float:
    """The log r* at which dimension and density are uncorrelated (Lemma 1 of Gionis et al.)."""
    middle = float(fits.log_radius.mean())
    spread = fits.dimension - fits.dimension.mean()
    if spread.std() <= 1e-6 * fits.dimension.mean():
        return middle
    return middle - float(spread @ fits.density(middle) / (spread @ spread))
