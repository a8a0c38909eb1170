"""The correlation integral of a whole cloud, and its slope."""

from functools import reduce
from typing import Any

import numpy as np

from patternfold.core.errors import InputError, check_integer, check_number
from patternfold.core.randomness import RandomState, as_generator
from patternfold.core.workers import Workers
from patternfold.dimension.columns import take_coordinates
from patternfold.dimension.neighbours.choice import make_space
from patternfold.dimension.neighbours.space import Metric, MetricSpace
from patternfold.dimension.result import CorrelationIntegral

# A positive float's leading bits grow with it: these are its exponent and 64ths of an octave.
_SHIFT = 46
_BINS = 1 << (63 - _SHIFT)


def correlation_integral(
    points: Any,
    *,
    metric: Metric = "euclidean",
    coordinates: str = "auto",
    r_min: float | None = None,
    r_max: float | None = None,
    max_pairs: int = 30_000_000,
    n_jobs: int | None = -1,
    random_state: RandomState = 0,
) -> CorrelationIntegral:
    """The fraction of pairs of distinct points that lie within each radius, with a line fitted on log axes.

    Parameters
    ----------
    points : array-like, DataFrame, sparse array or Matrix of shape (n_points, n_features)
    metric, coordinates
        As for `DIC`, but not a neighbour graph.
    r_min, r_max : float, optional
        The range to fit. By default, above the radii that too few pairs reach, and
        below those that the edge of the cloud bends.
    max_pairs : int
        With more pairs than this, a random sample of them is counted. None is ever stored.
    """
    limits = [None if r is None else check_number(n, r) for n, r in (("r_min", r_min), ("r_max", r_max))]
    rng = as_generator(random_state)
    space = make_space(*take_coordinates(points, metric, coordinates), rng)
    if not space.has_all_distances:
        raise InputError("the correlation integral needs far pairs too, which a neighbour graph lacks")
    integral = measure_integral(space, check_integer("max_pairs", max_pairs, 100), n_jobs, rng, *limits)
    if integral is None:
        where = "" if r_min is None and r_max is None else " from r_min to r_max"
        raise InputError(f"there are too few different distances{where} to fit a slope")
    return integral


def correlation_dimension(
    points: Any,
    *,
    metric: Metric = "euclidean",
    coordinates: str = "auto",
    r_min: float | None = None,
    r_max: float | None = None,
    max_pairs: int = 30_000_000,
    n_jobs: int | None = -1,
    random_state: RandomState = 0,
) -> float:
    """The slope of `correlation_integral`, which lists the options.

    Examples
    --------
    >>> import patternfold as pf
    >>> round(pf.correlation_dimension(pf.datasets.make_fractal("sierpinski")), 1)
    1.6
    """
    return correlation_integral(**locals()).dimension


def measure_integral(
    space: MetricSpace,
    max_pairs: int,
    n_jobs: int | None,
    rng: np.random.Generator,
    r_min: float | None = None,
    r_max: float | None = None,
) -> CorrelationIntegral | None:
    """None if there are too few different distances."""
    # Each block of shuffled points is paired with the points that follow it, so no pair counts twice.
    order = rng.permutation(space.n_points)[: max_pairs // 256 + 256]
    reach = max(1, max_pairs // len(order))
    blocks = [
        (order[start : start + 256], order[start : start + 256 + reach])
        for start in range(0, len(order), 256)
    ]
    with Workers(space, n_jobs) as workers:
        counts = reduce(np.add, workers.map(_count_pairs, blocks))
    # Only radii at which C grows: on a lattice or a fractal it is flat in between.
    bins = np.flatnonzero(counts)
    radii, pairs = ((bins + 1) << _SHIFT).view(np.float64), np.cumsum(counts[bins])
    allowed = np.flatnonzero((radii >= (r_min or 0)) & (radii <= (np.inf if r_max is None else r_max)))
    if len(allowed) < 2:
        return None
    # Leave out the noisy start and the saturated end, as far as that leaves something to fit.
    first, last, fewest = allowed[0], allowed[-1], min(500, 0.01 * pairs[-1])
    if r_min is None:
        first = max(min(pairs.searchsorted(fewest), last - 2), first)
    if r_max is None:
        last = min(max(pairs.searchsorted(max(0.01 * pairs[-1], 20 * fewest)), first + 2), last)
    fitted = (radii >= radii[first]) & (radii <= radii[last])
    slope, intercept = np.polyfit(np.log(radii[fitted]), np.log(pairs[fitted] / pairs[-1]), 1)
    return CorrelationIntegral(radii, pairs / pairs[-1], fitted, float(slope), float(intercept))


def _count_pairs(space: MetricSpace, block: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    distances = space.distances(*block)
    distances[np.tril_indices(len(distances))] = 0
    counts = np.bincount((np.abs(distances, order="C").view(np.int64) >> _SHIFT).ravel(), minlength=_BINS)
    counts[0] = counts[np.float64(np.inf).view(np.int64) >> _SHIFT :] = 0
    return counts
