"""Gaussian mixtures with full covariances.

Points are columns here, and `posteriors[c, i]` is component c's responsibility for point i, so that every
inner loop runs along the points and vectorises.
"""

from typing import NamedTuple

import numpy as np

from patternfold.core.jit import float_kernel

_BLOCK = 256
_NEGLIGIBLE = 1e-7


class Mixture(NamedTuple):
    counts: np.ndarray  # The points in each component.
    means: np.ndarray
    whitening: np.ndarray  # The inverse of each covariance's Cholesky factor.

    def log_peaks(self) -> np.ndarray:
        """Each component's log density at its mean, up to a constant."""
        return np.log(self.counts) + np.log(np.diagonal(self.whitening, axis1=1, axis2=2)).sum(axis=1)

    def posterior(self, points: np.ndarray, own: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Each point's posteriors, and its log-likelihood up to a constant.

        `own` holds the posteriors that the mixture was estimated from. With it, each point is judged by the
        mixture that the other points give. In high dimension a point otherwise stretches whichever
        component it starts in until it fits there.
        """
        distances = _squared_distances(points, self.means, self.whitening)
        if own is not None:
            _leave_out(distances, own, self.counts, len(points))
        posteriors, top = _relative_logs(distances, self.log_peaks())
        total = np.exp(posteriors, out=posteriors).sum(axis=0)
        posteriors /= total
        return posteriors, top + np.log(total)


class MixtureFit(NamedTuple):
    mixture: Mixture
    posteriors: np.ndarray
    log_likelihood: float


def estimate(points: np.ndarray, posteriors: np.ndarray, ridge: float) -> Mixture:
    """The mixture that `posteriors` describe. `ridge` is added to every variance."""
    counts, means, covariances = _moments(points, posteriors)
    # The second term outweighs rounding, however long a component is.
    ridges = ridge + 1e-13 * np.trace(covariances, axis1=1, axis2=2)
    covariances += ridges[:, None, None] * np.eye(len(points))
    return Mixture(counts, means, np.linalg.inv(np.linalg.cholesky(covariances)))


def run_em(
    points: np.ndarray,
    posteriors: np.ndarray,
    ridge: float,
    *,
    steps: int,
    gain: float,
    leave_out: bool = False,
) -> MixtureFit:
    """Expectation-maximisation, until a step adds less than `gain` to the mean log-likelihood."""
    posteriors, before = np.ascontiguousarray(posteriors, np.float32), -np.inf
    for _ in range(steps):
        if leave_out:
            counts = posteriors.sum(axis=1)
            posteriors = posteriors[counts >= min(len(points) + 2, counts.max())]
        mixture = estimate(points, posteriors, ridge)
        posteriors, likelihoods = mixture.posterior(points, posteriors if leave_out else None)
        if abs(likelihoods.mean() - before) < gain:
            break
        before = likelihoods.mean()
    return MixtureFit(mixture, posteriors, float(likelihoods.sum()))


def one_hot(labels: np.ndarray, count: int) -> np.ndarray:
    return (labels == np.arange(count)[:, None]).astype(np.float32)


@float_kernel
def _squared_distances(points: np.ndarray, means: np.ndarray, whitening: np.ndarray) -> np.ndarray:
    """The squared Mahalanobis distance from each component to each point."""
    n_axes, n_points = points.shape
    found = np.zeros((len(means), n_points))
    offsets, white = np.empty((n_axes, _BLOCK)), np.empty(_BLOCK)
    for start in range(0, n_points, _BLOCK):
        size = min(_BLOCK, n_points - start)
        for c in range(len(means)):
            total = found[c, start:]
            for a in range(n_axes):
                values, mean, weight = points[a, start:], means[c, a], whitening[c, a, a]
                for i in range(size):
                    offsets[a, i] = values[i] - mean
                    white[i] = weight * offsets[a, i]
                for b in range(a):
                    weight = whitening[c, a, b]
                    for i in range(size):
                        white[i] += weight * offsets[b, i]
                for i in range(size):
                    total[i] += white[i] * white[i]
    return found


@float_kernel
def _leave_out(distances: np.ndarray, own: np.ndarray, counts: np.ndarray, n_axes: int) -> None:
    """Take each point's own pull out of its distances (Sherman-Morrison), with the change in volume."""
    for c in range(len(counts)):
        for i in range(distances.shape[1]):
            if own[c, i] * distances[c, i] > 1e-3 * counts[c]:
                pull = own[c, i] / max(counts[c] - own[c, i], _NEGLIGIBLE)
                left = max(1 - pull * distances[c, i], _NEGLIGIBLE)
                distances[c, i] = (1 + pull) * distances[c, i] / left + np.log(left) + (n_axes + 2) * pull


@float_kernel
def _relative_logs(distances: np.ndarray, log_peaks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each component's log density at each point, less the highest there; and that highest."""
    n_components, n_points = distances.shape
    top, logs = np.full(n_points, -np.inf), np.empty((n_components, n_points), np.float32)
    for c in range(n_components):
        for i in range(n_points):
            top[i] = max(top[i], log_peaks[c] - 0.5 * distances[c, i])
    for c in range(n_components):
        for i in range(n_points):
            logs[c, i] = max(log_peaks[c] - 0.5 * distances[c, i] - top[i], -30.0)
    return logs, top


@float_kernel
def _moments(points: np.ndarray, posteriors: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each component's count, mean, and the lower triangle of its covariance."""
    n_axes, n_points = points.shape
    counts, means = np.empty(len(posteriors)), np.empty((len(posteriors), n_axes))
    covariances = np.zeros((len(posteriors), n_axes, n_axes))
    members, weights = np.empty(n_points, np.uint32), np.empty(n_points)
    offsets, weighted = np.empty((n_axes, n_points)), np.empty(n_points)
    for c in range(len(posteriors)):
        # Most patches have a share in few points.
        size, count = 0, 0.0
        for i in range(n_points):
            members[np.uint32(size)], weights[np.uint32(size)] = i, posteriors[c, i]
            size += posteriors[c, i] > 1e-4
        for i in range(size):
            count += weights[i]
        counts[c] = count = max(count, _NEGLIGIBLE)
        for a in range(n_axes):
            mean = 0.0
            for i in range(size):
                offsets[a, i] = points[a, members[i]]
            for i in range(size):
                mean += weights[i] * offsets[a, i]
            means[c, a] = mean = mean / count
            for i in range(size):
                offsets[a, i] -= mean
                weighted[i] = weights[i] * offsets[a, i]
            for b in range(a + 1):
                total = 0.0
                for i in range(size):
                    total += weighted[i] * offsets[b, i]
                covariances[c, a, b] = total / count
    return counts, means, covariances
