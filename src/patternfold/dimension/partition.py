"""From fitted lines to clusters: how many there are, and each point's share in them."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from patternfold.core.errors import InputError
from patternfold.dimension.growth import Lines, Window, uncorrelated_log_radius
from patternfold.dimension.mixture import Mixture, estimate
from patternfold.dimension.patches import Patches, can_cover, find_frame, fit_patches
from patternfold.dimension.plane import FLOOR, Scaler, fit_plane

_SAMPLE = 10_000
_MOST_CHOSEN = 8

_MOST_OVERLAP = 0.13  # Of the smaller cluster.
_NO_OVERLAP = 0.03
_LOG_DIMENSION_STEP = 0.25
_LOG_DENSITY_STEP = 1.15


class _Candidate(NamedTuple):
    plane: Mixture
    patches: Patches | None
    shares: np.ndarray
    dissolved: bool  # The patches took all of a cluster's points.


class Partition:
    """Fitted on a sample without its outliers. `shares` then serves old and new points alike."""

    def __init__(
        self,
        lines: Lines,
        coordinates: np.ndarray | None,
        window: Window,
        n_clusters: int | None,
        method: str,
        rng: np.random.Generator,
    ) -> None:
        self._refined = method == "refined"
        self._fences = _fences(_shape(lines), window)
        ordinary = np.flatnonzero(self._is_ordinary(lines))
        self.log_radius = uncorrelated_log_radius(lines.take(ordinary))
        sample = (
            ordinary if len(ordinary) <= _SAMPLE else np.sort(rng.choice(ordinary, _SAMPLE, replace=False))
        )
        lines = lines.take(sample)
        self._scaler = Scaler.fit(self._features(lines))
        self._frame = points = None
        if self._refined and coordinates is not None:
            self._frame = find_frame(coordinates[sample], np.exp(np.quantile(lines.log_spacing, 0.1)))
            points = self._frame and self._frame.project(coordinates[sample])

        features = self._scaler.scale(self._features(lines))
        best = self._fit(features, points, min(n_clusters or 1, len(sample)))
        if n_clusters is None:
            for count in range(2, _MOST_CHOSEN + 1):
                if count > max(3, len(best.shares) + 1):
                    break
                candidate = self._fit(features, points, count)
                if not candidate.dissolved and _all_distinct(candidate.shares, lines, window):
                    best = candidate
        self._plane, self._patches = best.plane, best.patches
        self._order = np.arange(len(best.shares))
        labels = self.shares(lines, None if coordinates is None else coordinates[sample]).argmax(axis=1)
        self._order = _rank(labels, lines, self.log_radius)

    def shares(self, lines: Lines, coordinates: np.ndarray | None) -> np.ndarray:
        """Of shape (points, clusters). NaN for a point that has no neighbour."""
        shares = np.empty((len(lines.dimension), len(self._order)))
        for start in range(0, len(shares), _SAMPLE):
            part = slice(start, start + _SAMPLE)
            some = lines.take(part)
            found = self._plane.posterior(self._scaler.scale(self._features(some)))[0]
            if self._patches and self._frame and coordinates is not None:
                # The plane counts half: beside a flat it misleads. Far from every patch it counts alone.
                sharper = self._patches.shares(self._frame.project(coordinates[part]))
                found = np.where(
                    self._is_ordinary(some), sharper * np.sqrt(found / self._plane.counts[:, None]), found
                )
            shares[part] = np.maximum(found[self._order].T, 1e-30)
        shares[np.isnan(lines.log_spacing)] = np.nan
        return shares / shares.sum(axis=1, keepdims=True)

    def _features(self, lines: Lines) -> np.ndarray:
        return _shape(lines) if self._refined else np.array([lines.density(self.log_radius), lines.dimension])

    def _is_ordinary(self, lines: Lines) -> np.ndarray:
        shape = _shape(lines)
        return np.all((shape >= self._fences[:, :1]) & (shape <= self._fences[:, 1:]), axis=0)

    def _fit(self, features: np.ndarray, points: np.ndarray | None, n_clusters: int) -> _Candidate:
        plane, shares, _ = fit_plane(features, n_clusters)
        if n_clusters == 1 or points is None or not can_cover(points, shares):
            return _Candidate(plane, None, shares, False)
        patches = fit_patches(points, features, shares)
        if patches is None:
            return _Candidate(plane, None, shares, True)
        shares = patches.shares(points)
        return _Candidate(estimate(features, shares, FLOOR), patches, shares, False)


def _shape(lines: Lines) -> np.ndarray:
    return np.array([lines.log_spacing, np.log(lines.dimension)])


def _fences(shape: np.ndarray, window: Window) -> np.ndarray:
    """Each feature's limits, beyond which too few points lie to make a cluster."""
    known = shape[:, ~np.isnan(shape).any(axis=0)]
    if not known.size:
        raise InputError(
            f"neighbours {window.k_min} to {window.k_max} of every point are equally far, so there is "
            "no growth to measure; raise k_max, or use another metric"
        )
    few = min(window.k_max // 4, max(1, known.shape[1] // 50), (known.shape[1] - 1) // 2)
    low, high = np.partition(known, [few, -1 - few], axis=1)[:, [few, -1 - few]].T
    margin = np.maximum(high - low, 0.1)
    return np.column_stack([low - margin, high + margin])


def _all_distinct(shares: np.ndarray, lines: Lines, window: Window) -> bool:
    labels = shares.argmax(axis=0)
    if np.bincount(labels, minlength=len(shares)).min() < max(15, window.k_max // 4):
        return False
    shape = _shape(lines)
    return all(
        _distinct(
            shape[:, labels == a],
            shape[:, labels == b],
            shares[a] @ shares[b] / shares[[a, b]].sum(axis=1).min(),
        )
        for a, b in combinations(range(len(shares)), 2)
    )


def _distinct(ours: np.ndarray, theirs: np.ndarray, overlap: float) -> bool:
    """Whether two clusters share little, and differ in dimension or by a step in density."""
    if overlap > _MOST_OVERLAP:
        return False
    spacings, log_dimensions = np.transpose([np.median(ours, axis=1), np.median(theirs, axis=1)])
    if np.ptp(log_dimensions) > _LOG_DIMENSION_STEP:
        return True
    step = np.ptp(spacings)
    # A slope, such as from a normal cloud's core to its tail, has no valley between the two levels.
    *ends, middle = (
        sum(np.count_nonzero(np.abs(shape[0] - level) < step / 6) for shape in (ours, theirs))
        for level in (*spacings, spacings.mean())
    )
    is_step = overlap < _NO_OVERLAP or middle < 0.8 * min(ends)
    return bool(is_step and step * np.exp(log_dimensions.min()) > _LOG_DENSITY_STEP)


def _rank(labels: np.ndarray, lines: Lines, log_radius: float) -> np.ndarray:
    """The clusters that have points, by ascending dimension. Within 5%, the denser comes first."""
    clusters = np.unique(labels)
    dimension, density = (
        np.array([np.median(values[labels == c]) for c in clusters])
        for values in (lines.dimension, lines.density(log_radius))
    )
    order = np.argsort(dimension)
    level = np.cumsum(np.diff(np.log(dimension[order]), prepend=0) > 0.05)
    return clusters[order[np.lexsort((-density[order], level))]]
