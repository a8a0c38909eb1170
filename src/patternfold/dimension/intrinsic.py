"""One dimension for a whole cloud, from the distances and the angles among each point's nearest neighbours.

angles     Two chords between four different neighbours are independent directions in the tangent space, so
           their mean squared cosine is 1 / d (after Thordsen and Schubert, 2020). Edges and slopes in density
           hardly change that, so it holds in high dimension. Curvature and noise add directions to it.
distances  The maximum-likelihood dimension (Levina and Bickel, 2004, pooled as by MacKay and Ghahramani),
           less its bias at edges, which is taken from uniform cubes as in DANCo (Ceruti et al., 2014).

On a flat cloud the angles are right, and the distances give as much or more. Where the angles give more, the
excess is curvature, which has raised the other estimate too, and is taken out.

Noise raises both at small scales. So they are taken again on random halves, quarters and so on of the points
(Facco et al., 2017), and the answer is read where that curve first levels off.
"""

from itertools import combinations
from typing import Any

import numpy as np

from patternfold.core.blas import one_blas_thread
from patternfold.core.errors import InputError
from patternfold.core.randomness import RandomState, as_generator
from patternfold.core.workers import Workers
from patternfold.dimension.columns import take_coordinates
from patternfold.dimension.neighbours.choice import make_space
from patternfold.dimension.neighbours.space import Metric, MetricSpace
from patternfold.dimension.result import IntrinsicDimension

# More neighbours lower the variance, and take in more curvature.
_ANGLE_NEIGHBOURS, _DISTANCE_NEIGHBOURS = 6, 4
_QUERIES = 2500  # At each scale. Time is in proportion, and the standard error is about 1.5%.
_MOST_POINTS, _FEWEST_POINTS = 100_000, 40  # At the finest scale, and at the coarsest.
# Among n points of a cube, distances give d / (1 + a t / (1 - t)^b), where t = (2 / n)^(1 / d) is about the
# side of a neighbourhood. Fitted on 100 to 4,000 points in 1 to 120 dimensions.
_EDGE_BIAS, _EDGE_POWER = 0.196, 0.64
_CURVATURE_SHARE = 1 / 3  # Of the angles' excess, that the distances have too. Set on tori and other curves.
_LEVEL = 0.05  # Of the log dimension over two halvings: about two standard errors with that many queries.
_DIMENSIONS = np.geomspace(0.01, 1e5, 2000)
# Each pair of chords (a, b) and (c, d) that share no end.
_CHORDS = np.transpose(
    [
        (*ours, *theirs)
        for ours, theirs in combinations(combinations(range(_ANGLE_NEIGHBOURS), 2), 2)
        if not set(ours) & set(theirs)
    ]
)


def intrinsic_dimension(
    points: Any,
    *,
    metric: Metric | None = None,
    coordinates: str = "auto",
    n_jobs: int | None = -1,
    random_state: RandomState = 0,
) -> IntrinsicDimension:
    """The number of dimensions that a cloud varies in, with an interval and its curve against scale.

    Parameters
    ----------
    points : array-like, DataFrame, sparse array or Matrix of shape (n_points, n_features)
    metric, coordinates, n_jobs
        As for `DIC`. Where distances give no angles, as under Jaccard's metric or in a neighbour graph, the
        estimate rests on distances alone and is less accurate.
    random_state : int, RandomState or None
        Seeds the samples.

    Returns
    -------
    IntrinsicDimension
        `float()` of it is the dimension. `pf.plot.intrinsic_dimension` draws its curve.

    Examples
    --------
    >>> import numpy as np
    >>> import patternfold as pf
    >>> found = pf.intrinsic_dimension(np.random.default_rng(0).normal(size=(2000, 20)))
    >>> round(found.dimension)
    20
    """
    rng = as_generator(random_state)
    with one_blas_thread():
        space = make_space(*take_coordinates(points, metric, coordinates), rng)
        found = measure_dimension(space, np.arange(space.n_points), n_jobs, rng)
    if found is None:
        raise InputError(
            f"a dimension needs over {_ANGLE_NEIGHBOURS} points with neighbours at unequal distances"
        )
    return found


def measure_dimension(
    space: MetricSpace,
    members: np.ndarray,
    n_jobs: int | None,
    rng: np.random.Generator,
    n_queries: int = _QUERIES,
    most_points: int = _MOST_POINTS,
) -> IntrinsicDimension | None:
    """Of these points alone. None if they are too few, or all equally far apart."""
    if len(members) <= _ANGLE_NEIGHBOURS:
        return None
    has_angles = space.has_angles()
    # A neighbour graph has only its own scale: a sample of its points would lose their neighbours.
    sizes = [min(len(members), most_points) if space.has_all_distances else len(members)]
    while space.has_all_distances and sizes[-1] >= 2 * _FEWEST_POINTS:
        sizes.append(sizes[-1] // 2)
    # A small sample is drawn several times over, so that every scale has as many queries.
    samples = [
        rng.choice(members, (min(-(-n_queries // size), len(members) // size), size), replace=False)
        for size in sizes
    ]
    with Workers((space, n_queries, has_angles), n_jobs) as workers:
        scales = np.array(list(workers.map(_at_scale, samples)))
    radii, dimensions, low, high = scales[np.isfinite(scales).all(axis=1)].T
    if not len(radii):
        return None
    level = _LEVEL * np.sqrt(_QUERIES / min(n_queries, len(members)))
    return IntrinsicDimension(radii, dimensions, low, high, _level_scale(dimensions, level), has_angles)


def _level_scale(dimensions: np.ndarray, level: float) -> int:
    """The finest scale, unless the curve falls there and then levels off: then the foot of that fall.

    A fall that only steepens is no noise, but the cloud's own narrow directions closing.
    """
    falls = np.maximum(np.log(dimensions[:-2] / dimensions[2:]), 0)
    if not len(falls) or falls[0] <= falls.min() + level:
        return 0
    return int(dimensions[: np.argmax(falls <= max(falls.min(), level)) + 3].argmin())


def _at_scale(shared: tuple[MetricSpace, int, bool], samples: np.ndarray) -> np.ndarray:
    """The median radius of a neighbourhood within each row of `samples`, the dimension and its interval."""
    space, n_queries, has_angles = shared
    found = [space.nearest_among(sample[:n_queries], sample, _ANGLE_NEIGHBOURS) for sample in samples]
    radii, neighbours = (np.vstack(parts) for parts in zip(*found, strict=True))
    radii = radii[np.isfinite(radii[:, _DISTANCE_NEIGHBOURS - 1]), :_DISTANCE_NEIGHBOURS]
    log_ratios = np.log(radii[:, -1:] / radii[:, :-1]).mean(axis=1)
    if not (log_ratios > 1e-9).any():
        return np.full(4, np.nan)
    side = (2 / samples.shape[1]) ** (1 / _DIMENSIONS)
    on_cubes = _DIMENSIONS / (1 + _EDGE_BIAS * side / (1 - side) ** _EDGE_POWER)
    dimensions = np.interp(_inverse_mean(log_ratios), on_cubes, _DIMENSIONS)
    if has_angles:
        by_distances, by_angles = dimensions, _inverse_mean(_squared_cosines(space.squares_among(neighbours)))
        excess = np.maximum(by_angles[0] / by_distances[0], 1)
        flattened = by_distances / excess ** (_CURVATURE_SHARE / (1 - _CURVATURE_SHARE))
        dimensions = np.minimum(by_angles, flattened)
        dimensions[-1] = by_angles[-1]  # The interval reaches up to the value with its curvature left in.
    return np.append(np.median(radii[:, -1]), np.minimum(dimensions, space.most_dimensions))


def _squared_cosines(squares: np.ndarray) -> np.ndarray:
    """The mean for each neighbourhood, from the squared distances within it."""
    a, b, c, d = _CHORDS
    products = (squares[:, a, d] + squares[:, b, c] - squares[:, a, c] - squares[:, b, d]) / 2
    return (products / squares[:, a, b] * (products / squares[:, c, d])).mean(axis=1)


def _inverse_mean(values: np.ndarray) -> np.ndarray:
    """With its 95% interval. Neighbourhoods overlap, which about doubles the variance of the mean."""
    values = values[~np.isnan(values)]  # A table of distances may have gaps.
    error = 1.96 * np.sqrt(2 * values.var() / len(values))
    return 1 / np.maximum(values.mean() + np.array([0, error, -error]), 1 / _DIMENSIONS[-1])
