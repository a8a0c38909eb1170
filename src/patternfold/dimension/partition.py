"""Clusters of growth curves: how many there are, and each point's posterior probability of each."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from patternfold.core.errors import InputError
from patternfold.dimension.growth import FitInterval, GrowthFits, uncorrelated_log_radius
from patternfold.dimension.mixture import Mixture, estimate
from patternfold.dimension.patches import Patches, can_cover, find_axes, fit_patches
from patternfold.dimension.plane import RIDGE, Standardiser, fit_plane, refined_features

SAMPLE = 10_000  # Points that the mixtures are fitted on, so that their time does not grow with the cloud.
_MOST_CHOSEN = 8

# When two clusters count as distinct. Each trades finding the parts of the generated clouds against splitting
# one uniform, normal, skewed or curved population, and was chosen on those.
# The overlap is the sum of products of their posteriors, over the smaller one's size.
_MOST_OVERLAP, _NO_OVERLAP = 0.13, 5e-4
_LOG_DENSITY_STEP, _LOG_SLOPE_STEP, _LOG_ANGLE_STEP = 1.15, 0.25, 0.08
_EVEN_LOG_DENSITY = 1.1  # The largest standard deviation within an evenly sampled cluster.
# Between medians, over the sum of the standard deviations. The halves of a normal population give 1.1.
_STEP_SEPARATION, WIDE_SEPARATION = 1.4, 2.0


class _Candidate(NamedTuple):
    plane: Mixture
    patches: Patches | None
    posteriors: np.ndarray
    dissolved: bool  # The patches took all of a cluster's points.


class GrowthPartition:
    """Fitted on a sample without its outliers. `posteriors` then serves old and new points alike."""

    def __init__(
        self,
        fits: GrowthFits,
        coordinates: np.ndarray | None,
        interval: FitInterval,
        n_clusters: int | None,
        method: str,
        rng: np.random.Generator,
    ) -> None:
        self._refined = method == "refined"
        self._fences = _fences(refined_features(fits)[:2], interval)
        ordinary = np.flatnonzero(self._is_ordinary(fits))
        self.log_radius = uncorrelated_log_radius(fits.take(ordinary))
        sample = ordinary if len(ordinary) <= SAMPLE else np.sort(rng.choice(ordinary, SAMPLE, replace=False))
        fits = fits.take(sample)
        self._standardiser = Standardiser.fit(self._features(fits))
        self._axes = points = None
        if self._refined and coordinates is not None:
            self._axes = find_axes(coordinates[sample], np.exp(np.quantile(fits.log_spacing, 0.1)))
            points = self._axes and self._axes.project(coordinates[sample])

        features = self._standardiser.scale(self._features(fits))
        best = self._fit(features, points, min(n_clusters or 1, len(sample)))
        if n_clusters is None:
            for count in range(2, _MOST_CHOSEN + 1):
                if count > max(3, len(best.posteriors) + 1):
                    break
                candidate = self._fit(features, points, count)
                if not candidate.dissolved and _all_distinct(candidate.posteriors, fits, interval):
                    best = candidate
        self.is_distinct = n_clusters is None or _all_distinct(best.posteriors, fits, interval)
        self._plane, self._patches = best.plane, best.patches
        self._order = np.arange(len(best.posteriors))
        labels = self.posteriors(fits, None if coordinates is None else coordinates[sample]).argmax(axis=0)
        self._order = _rank(labels, fits, self.log_radius)

    def posteriors(self, fits: GrowthFits, coordinates: np.ndarray | None) -> np.ndarray:
        """Of shape (clusters, points), up to a factor for each point."""
        found = self._plane.posterior(self._standardiser.scale(self._features(fits)))[0]
        if self._patches and self._axes and coordinates is not None:
            # The plane's likelihood gets weight 0.5, since points next to a flat inherit its dimension.
            # An outlier is far from every patch, and is judged by the plane alone.
            sharper = self._patches.posteriors(self._axes.project(coordinates))
            found = np.where(
                self._is_ordinary(fits), sharper * np.sqrt(found / self._plane.counts[:, None]), found
            )
        return found[self._order]

    def _features(self, fits: GrowthFits) -> np.ndarray:
        return (
            refined_features(fits)
            if self._refined
            else np.array([fits.density(self.log_radius), fits.dimension])
        )

    def _is_ordinary(self, fits: GrowthFits) -> np.ndarray:
        features = refined_features(fits)[:2]
        return np.all((features >= self._fences[:, :1]) & (features <= self._fences[:, 1:]), axis=0)

    def _fit(self, features: np.ndarray, points: np.ndarray | None, n_clusters: int) -> _Candidate:
        plane, posteriors, _ = fit_plane(features, n_clusters)
        if n_clusters == 1 or points is None or not can_cover(points, posteriors):
            return _Candidate(plane, None, posteriors, False)
        # Averaged angles spill over from a structure to the points beside it, so they have no vote.
        patches = fit_patches(points, features[:2], posteriors)
        if patches is None:
            return _Candidate(plane, None, posteriors, True)
        posteriors = patches.posteriors(points)
        return _Candidate(estimate(features, posteriors, RIDGE), patches, posteriors, False)


def _fences(features: np.ndarray, interval: FitInterval) -> np.ndarray:
    """Each feature's limits, beyond which too few points lie to make a cluster."""
    known = features[:, ~np.isnan(features).any(axis=0)]
    if not known.size:
        raise InputError(
            f"neighbours {interval.k_min} to {interval.k_max} of every point are equally far, so there is "
            "no growth to measure; raise k_max, or use another metric"
        )
    few = min(interval.k_max // 4, max(1, known.shape[1] // 50), (known.shape[1] - 1) // 2)
    low, high = np.partition(known, [few, -1 - few], axis=1)[:, [few, -1 - few]].T
    margin = np.maximum(high - low, 0.1)
    return np.column_stack([low - margin, high + margin])


def _all_distinct(posteriors: np.ndarray, fits: GrowthFits, interval: FitInterval) -> bool:
    labels = posteriors.argmax(axis=0)
    if np.bincount(labels, minlength=len(posteriors)).min() < max(15, interval.k_max // 4):
        return False
    features = refined_features(fits)
    return all(
        _distinct(
            features[:, labels == a],
            features[:, labels == b],
            posteriors[a] @ posteriors[b] / posteriors[[a, b]].sum(axis=1).min(),
            interval.k_max,
        )
        for a, b in combinations(range(len(posteriors)), 2)
    )


def _distinct(ours: np.ndarray, theirs: np.ndarray, overlap: float, k_max: int) -> bool:
    """Whether two clusters share little, and differ in dimension or by a step in density."""
    if overlap > _MOST_OVERLAP:
        return False
    medians = np.array([np.median(ours, axis=1), np.median(theirs, axis=1)])
    spreads = np.array([ours.std(axis=1), theirs.std(axis=1)])
    (spacing_step, slope_step, angle_step), dimension = np.ptp(medians, axis=0), np.exp(medians[:, 1].min())
    spacing_spread, _, angle_spread = spreads.sum(axis=0)
    is_apart = overlap < _NO_OVERLAP
    if angle_step > _LOG_ANGLE_STEP and (is_apart or angle_step > WIDE_SEPARATION * angle_spread):
        return True
    # A skewed population thins out without end, and its parts differ in growth wherever it is cut.
    is_uneven = spreads[:, 0].max() * dimension > _EVEN_LOG_DENSITY
    if is_uneven and not (is_apart or spacing_step > WIDE_SEPARATION * spacing_spread):
        return False
    # A cluster that is smaller than the fitting interval has the slopes of its surroundings.
    if slope_step > _LOG_SLOPE_STEP and min(ours.shape[1], theirs.shape[1]) >= k_max:
        return True
    is_step = is_apart or spacing_step > _STEP_SEPARATION * spacing_spread
    return bool(is_step and spacing_step * dimension > _LOG_DENSITY_STEP)


def _rank(labels: np.ndarray, fits: GrowthFits, log_radius: float) -> np.ndarray:
    """The clusters that have points, by ascending dimension. Within 5%, the denser comes first."""
    clusters = np.unique(labels)
    dimension, density = (
        np.array([np.median(values[labels == c]) for c in clusters])
        for values in (fits.dimension, fits.density(log_radius))
    )
    order = np.argsort(dimension)
    level = np.cumsum(np.diff(np.log(dimension[order]), prepend=0) > 0.05)
    return clusters[order[np.lexsort((-density[order], level))]]
