"""Lines, surfaces and volumes in a 3-D cloud, from the principal axes of each point's neighbourhoods.

A laser scan's density falls with range, and its scan lines bend every growth curve. The shape of a
neighbourhood depends on neither. With standard deviations s1 >= s2 >= s3 along its principal axes, its
planarity is (s2 - s3) / s1 and its scatter is s3 / s1 (Demantké et al., 2011). A point has three features:

width      s2 / s1 of the mean of its neighbourhoods' covariances, each scaled to trace 1. Parallel wires
           agree on a direction and stay narrow; twigs do not.
planarity  the highest over the larger scales, at which scan lines merge into a sheet.
scatter    the lowest over the scales, since only a volume is thick at all of them.

Each is averaged over the neighbour graph. The boundaries between shapes are fixed, not fitted to the cloud,
so they hold whatever share of it each shape has.
"""

from typing import NamedTuple

import numpy as np

from patternfold.core.jit import bare_helper, float_kernel, kernel
from patternfold.core.workers import Workers
from patternfold.dimension.growth import GRAPH_DEGREE
from patternfold.dimension.neighbours.space import MetricSpace
from patternfold.dimension.neighbours.spatial import SpatialTree, build_spatial_tree
from patternfold.dimension.neighbours.vectors import Coordinates

SHAPES = ("lines", "surfaces", "volumes")
_LEAST_NEIGHBOURS = 100  # In the largest neighbourhood. Each of the others has half of the next one's.
_N_SCALES = 5
_N_FEATURES = 9  # Those of `_features`, and the log spacing.

# Each shape's logit from (width, planarity, scatter, 1): a multinomial logistic regression, with equal
# classes, on pushbroom (Oakland), spinning (SemanticKITTI) and simulated scans.
_LOGITS = np.array([[-2.7, -4.8, -21.3, 9.5], [6.3, 7.7, -22.3, -5.3], [0, 0, 0, 0]])

# More averaging removes more speckle, and erodes more of a pole at its foot. Half or twice as much moved
# the error on those scans by under 0.01.
_AVERAGING_STEPS = 12
_BORROWED = np.log(1.5)  # A point that is so much sparser than the points it averages has only their shape.

_FLAT = 0.2  # The s3 / s2 under which a neighbourhood is plainly a surface.
_LEAST_HIDDEN = 0.1  # Of the points. Sparse real scans hid up to 0.01.
_VOXEL_IN_NOISE = 4  # Surfaces then read as thin. Larger voxels would blur poles and wires.
_BLOCK = 2048


class LocalShapes(NamedTuple):
    """The probability of each shape at the points of a tree, whose axes are these columns of the cloud."""

    axes: np.ndarray
    tree: SpatialTree
    probabilities: np.ndarray
    is_own: np.ndarray  # False for dust beside a thread, whose neighbours all lie on the thread.

    def nearest(self, points: np.ndarray) -> np.ndarray:
        return self.tree.nearest(points[:, self.axes], 1)[1][:, 0]

    def at(self, points: np.ndarray) -> np.ndarray:
        return self.probabilities[self.nearest(points)]

    def members(self, probability: float) -> np.ndarray:
        """Of shape (points, shapes): whether a point's own shape is so likely to be each."""
        return (self.probabilities > probability) & self.is_own[:, None]

    def thickness(self, positions: np.ndarray) -> float:
        """The median s3 around some of the tree's points, at the middle scale."""
        sample = self.tree.points[positions[:: len(positions) // 200 + 1]]
        spreads = _covariances(self.tree.points, self.tree.nearest(sample, _LEAST_NEIGHBOURS)[1])[1]
        return float(np.median(spreads[:, _N_SCALES // 2, 2]))


def find_shapes(
    space: MetricSpace, k_max: int, n_jobs: int | None, least_ratio: int = 4
) -> LocalShapes | None:
    """None unless this Euclidean space varies in three columns, and has so many neighbourhoods' points."""
    k = max(k_max, _LEAST_NEIGHBOURS)
    if not isinstance(space, Coordinates) or space.coordinates is None or space.n_points < least_ratio * k:
        return None
    axes = np.flatnonzero(
        (space.coordinates[:: space.n_points // 10_000 + 1] != space.coordinates[0]).any(axis=0)
    )
    if len(axes) != 3:
        return None
    tree = _thinned(space.spatial_tree or build_spatial_tree(space.coordinates[:, axes]), k)
    n_points = len(tree.points)
    features, graph = (
        np.empty((n_points, _N_FEATURES), np.float32),
        np.empty((n_points, GRAPH_DEGREE), np.uint32),
    )
    blocks = [slice(start, start + _BLOCK) for start in range(0, n_points, _BLOCK)]

    def describe(_: None, block: slice) -> None:
        radii, neighbours = tree.nearest(tree.points[block], k)
        graph[block] = neighbours[:, :GRAPH_DEGREE]
        features[block, :-1] = _features(*_covariances(tree.points, neighbours))
        features[block, -1] = np.log(radii[:, GRAPH_DEGREE])

    with Workers(None, n_jobs) as workers:
        list(workers.map(describe, blocks))
    log_spacing = features[:, -1].copy()
    _average(features, graph)
    probabilities = np.empty((n_points, len(SHAPES)), np.float32)
    for block in blocks:
        probabilities[block] = _classify(features[block])
    return LocalShapes(axes, tree, probabilities, log_spacing - features[:, -1] < _BORROWED)


def _hidden_noise(tree: SpatialTree, k: int) -> float:
    """The thickness of the surfaces that only neighbourhoods of over k points show. 0 if there are few."""
    widest = k << (_N_SCALES - 1)
    if len(tree.points) < 4 * widest:
        return 0.0
    sample = tree.points[:: len(tree.points) // 500 + 1]
    _, s2, s3 = _covariances(tree.points, tree.nearest(sample, widest)[1])[1].T
    is_flat = s3 < _FLAT * s2
    thickness = s3[is_flat.argmax(axis=0), np.arange(len(sample))]
    is_hidden = is_flat.any(axis=0) & ~is_flat[0]
    return float(np.median(thickness[is_hidden])) if is_hidden.mean() > _LEAST_HIDDEN else 0.0


def _thinned(tree: SpatialTree, k: int) -> SpatialTree:
    """Where points are closer than the scanner's noise, a wall is a volume. Then take each voxel's mean."""
    side = _VOXEL_IN_NOISE * _hidden_noise(tree, k)
    if not side:
        return tree
    keys = np.zeros(len(tree.points), np.int64)
    for values in tree.points.T:
        # 21 bits an axis would not span a long scan, so the keys are hashes, which wrap around.
        keys = keys * 0x3779B97F4A7C15 + np.floor(np.clip(values / side, -1e15, 1e15)).astype(np.int64)
    _, voxels, counts = np.unique(keys, return_inverse=True, return_counts=True)
    if len(counts) < 4 * k:
        return tree
    return build_spatial_tree(np.column_stack([np.bincount(voxels, v) / counts for v in tree.points.T]))


def _features(covariances: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    """The six entries of the mean scaled covariance, then planarity and scatter."""
    s1, s2, s3 = spreads.T
    # Six points are too few to tell thickness, and twelve may all lie on two scan lines.
    planarity, scatter = ((s2 - s3) / s1)[2:].max(axis=0), (s3 / s1)[1:].min(axis=0)
    return np.column_stack([np.einsum("isc->ic", covariances) / _N_SCALES, planarity, scatter])


def _classify(features: np.ndarray) -> np.ndarray:
    s1, s2, _ = _spreads_of(features).T
    odds = np.exp(_LOGITS @ np.array([s2 / s1, features[:, 6], features[:, 7], np.ones(len(features))]))
    return (odds / odds.sum(axis=0)).T


@float_kernel
def _covariances(points: np.ndarray, neighbours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row of neighbours and each scale: (xx, yy, zz, xy, xz, yz) at trace 1, and (s1, s2, s3)."""
    n_rows, k = neighbours.shape
    covariances, spreads = np.empty((n_rows, _N_SCALES, 6)), np.empty((n_rows, _N_SCALES, 3))
    for row in range(n_rows):
        centre, count = neighbours[row, 0], 0
        x = y = z = xx = yy = zz = xy = xz = yz = 0.0
        for scale in range(_N_SCALES):
            start, count = count, k >> (_N_SCALES - 1 - scale)
            for j in range(start, count):
                other = neighbours[row, j]
                a = points[other, 0] - points[centre, 0]
                b = points[other, 1] - points[centre, 1]
                c = points[other, 2] - points[centre, 2]
                x, y, z = x + a, y + b, z + c
                xx, yy, zz = xx + a * a, yy + b * b, zz + c * c
                xy, xz, yz = xy + a * b, xz + a * c, yz + b * c
            trace = xx + yy + zz - (x * x + y * y + z * z) / count
            sums, products = (xx, yy, zz, xy, xz, yz), (x * x, y * y, z * z, x * y, x * z, y * z)
            for entry in range(6):
                covariances[row, scale, entry] = (sums[entry] - products[entry] / count) / trace
            scaled = _spreads(covariances[row], scale)
            for axis in range(3):
                spreads[row, scale, axis] = scaled[axis] * np.sqrt(trace / count)
    return covariances, spreads


@kernel
def _spreads_of(covariances: np.ndarray) -> np.ndarray:
    spreads = np.empty((len(covariances), 3))
    for row in range(len(covariances)):
        spreads[row, 0], spreads[row, 1], spreads[row, 2] = _spreads(covariances, row)
    return spreads


@bare_helper
def _spreads(covariances: np.ndarray, row: int) -> tuple[float, float, float]:
    """The roots of a covariance's eigenvalues, largest first, by the trigonometric solution of the cubic."""
    mean = (covariances[row, 0] + covariances[row, 1] + covariances[row, 2]) / 3
    xx, yy, zz = covariances[row, 0] - mean, covariances[row, 1] - mean, covariances[row, 2] - mean
    xy, xz, yz = covariances[row, 3], covariances[row, 4], covariances[row, 5]
    radius = np.sqrt((xx * xx + yy * yy + zz * zz + 2 * (xy * xy + xz * xz + yz * yz)) / 6) + 1e-30
    determinant = xx * (yy * zz - yz * yz) - xy * (xy * zz - yz * xz) + xz * (xy * yz - yy * xz)
    cosine = np.cos(np.arccos(min(max(determinant / (2 * radius**3), -1.0), 1.0)) / 3)
    middle, half_gap = mean - radius * cosine, radius * np.sqrt(3 * (1 - cosine * cosine))
    return (
        np.sqrt(mean + 2 * radius * cosine),
        np.sqrt(max(middle + half_gap, 0.0)),
        np.sqrt(max(middle - half_gap, 0.0)),
    )


@float_kernel
def _average(features: np.ndarray, graph: np.ndarray) -> None:
    """Replace each point's features by their mean over its neighbours, an even number of times."""
    before, after = features, np.empty_like(features)
    for _ in range(_AVERAGING_STEPS):
        for point in range(len(graph)):
            for feature in range(_N_FEATURES):
                total = np.float32(0)
                for j in range(GRAPH_DEGREE):
                    total += before[graph[point, j], feature]
                after[point, feature] = total * np.float32(1 / GRAPH_DEGREE)
        before, after = after, before
