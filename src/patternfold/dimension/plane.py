"""Cluster the few numbers that describe each point's neighbourhood."""

from typing import NamedTuple

import numpy as np

from patternfold.dimension.growth import GrowthFits
from patternfold.dimension.mixture import MixtureFit, one_hot, run_em

RIDGE = 1e-4  # The least variance of a standardised feature within a cluster.


def refined_features(fits: GrowthFits) -> np.ndarray:
    """The logs of spacing, slope and dimension by angles. Unlike the density, spacing is not extrapolated."""
    return np.array([fits.log_spacing, np.log(fits.dimension), -np.log(fits.squared_cosine)])


class Standardiser(NamedTuple):
    """Standardises features, one to a row, and holds outliers and unknown values to the fitted range."""

    low: np.ndarray
    high: np.ndarray
    mean: np.ndarray
    weight: np.ndarray

    @classmethod
    def fit(cls, features: np.ndarray) -> Standardiser:
        mean, spread = features.mean(axis=1, keepdims=True), features.std(axis=1, keepdims=True)
        # A feature that varies only by rounding or ties, as on a lattice, must not be blown up into clusters.
        weight = 1 / np.where(spread > 1e-3, spread, np.inf)
        return cls(features.min(axis=1, keepdims=True), features.max(axis=1, keepdims=True), mean, weight)

    def scale(self, features: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(
            (np.fmax(np.fmin(features, self.high), self.low) - self.mean) * self.weight
        )


def fit_plane(features: np.ndarray, n_clusters: int) -> MixtureFit:
    """The best Gaussian mixture from a few fixed starts.

    The likeliest mixture often spends a component on the tail of another, so the criterion is the
    log-likelihood less the entropy of the posteriors, as in ICL.
    """
    starts = [_slices(values, n_clusters) for values in (features.sum(axis=0), *features)]
    if len(features) > 2:
        # A small cluster is often plain only without the third feature, whose averaging blurs it.
        starts.append(fit_plane(features[:2], n_clusters).posteriors)
    fits = [run_em(features, start, RIDGE, steps=200, gain=1e-4) for start in starts]
    return max(fits, key=lambda fit: fit.log_likelihood - _entropy(fit.posteriors))


def _entropy(posteriors: np.ndarray) -> float:
    return -float((posteriors * np.log(posteriors)).sum())


def _slices(values: np.ndarray, count: int) -> np.ndarray:
    """Posteriors of equal parts, by rank."""
    return one_hot(np.argsort(np.argsort(values, kind="stable")) * count // len(values), count)
