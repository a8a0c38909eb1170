"""Least squares of many activities on one design, and t-tests of its contrasts.

Activities are often skewed or two-peaked, and then a small group's mean has heavier tails than Student's t.
So where the residuals' kurtosis is plainly above the normal's, the degrees of freedom fall, until t has the
kurtosis of the contrast. They never fall below those of the few samples that the contrast rests on.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import stdtr

from patternfold.core.adjustment import covariate_basis
from patternfold.core.chunks import sums_of_squares

_ROUNDING = 1e-9


class Tests(NamedTuple):
    """Terms x activities, and then contrasts x activities. NaN is what the design cannot tell."""

    coefficients: np.ndarray
    effects: np.ndarray
    p_values: np.ndarray


def group_means(codes: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The mean of the rows of `values` in each group. `codes` count from 0."""
    shares = 1 / np.bincount(codes)[codes]
    return csr_array((shares, (codes, np.arange(len(codes))))) @ values


def fit_contrasts(
    activities: np.ndarray,
    terms: np.ndarray,
    contrasts: np.ndarray,
    covariates: np.ndarray,
    blocks: np.ndarray,
) -> Tests:
    """Fit activity ~ terms + covariates + block. Samples are the rows of all but `contrasts`."""
    size = sums_of_squares(terms.T - terms.mean(axis=0)[:, None]).max()
    residuals, terms, covariates = (
        each - group_means(blocks, each)[blocks] for each in (activities, terms, covariates)
    )
    basis = covariate_basis(covariates.round(12))
    residuals -= basis @ (basis.T @ residuals)
    terms -= basis @ (basis.T @ terms)
    variances, axes = np.linalg.eigh(terms.T @ terms)
    axes, variances = axes[:, variances > _ROUNDING * size], variances[variances > _ROUNDING * size]
    inverse = axes / variances @ axes.T
    coefficients = inverse @ (terms.T @ residuals)
    residuals -= terms @ coefficients
    is_estimable = np.isclose(contrasts @ axes @ axes.T, contrasts, atol=1e-6).all(axis=1)
    effects = np.where(is_estimable[:, None], contrasts @ coefficients, np.nan)

    freedom = len(terms) - blocks.max() - 1 - basis.shape[1] - len(variances)
    if freedom < 1:
        return Tests(coefficients, effects, effects * np.nan)
    squares, weights = np.square(residuals, out=residuals), (terms @ inverse @ contrasts.T) ** 2
    noise = squares.sum(axis=0) / freedom + (_ROUNDING * np.abs(activities).max(axis=0)) ** 2 + 1e-100
    t = np.abs(effects) / np.sqrt(np.outer(weights.sum(axis=0), noise) + 1e-300)
    # As if each sample were left out, or an outlier in the trait would hide one in the activity.
    leverages = (
        np.sum(terms @ inverse * terms, axis=1) + sums_of_squares(basis) + 1 / np.bincount(blocks)[blocks]
    )
    squares /= np.maximum(1 - leverages, 1e-4)[:, None] ** 2
    return Tests(
        coefficients, effects, np.maximum(2 * stdtr(_freedoms(squares, weights, freedom), -t), 1e-300)
    )


def _freedoms(squares: np.ndarray, weights: np.ndarray, freedom: int) -> np.ndarray:
    """For each contrast and activity, from the squares of the residuals and of the samples' weights."""
    n = len(squares)
    kurtosis = n * sums_of_squares(squares.T) / (squares.sum(axis=0) ** 2 + 1e-300) - 3
    excess = np.clip(kurtosis - np.sqrt(24 / n), 0, None)  # beyond its standard error
    n_effective = weights.sum(axis=0) ** 2 / (sums_of_squares(weights.T) + 1e-300)
    fewest = np.clip(n_effective - 1, 1, freedom)[:, None]
    # Student's t with n degrees of freedom has an excess kurtosis of about 6 / n.
    return np.maximum(1 / (1 / freedom + excess / 6 / fewest), fewest)
