"""The null model for dense values: rows that are like the real ones, and independent of one another.

A surrogate holds a real row's own values, and so its spread, tails, ties and floor, in the order of a
Gaussian draw with the columns' covariance. This is the amplitude adjustment of Theiler et al. (1992).
"""

from typing import NamedTuple

import numpy as np

from patternfold.core.adjustment import without_covariates
from patternfold.core.chunks import present_means
from patternfold.discovery.dense.values import WorkingValues
from patternfold.discovery.dense.views import View, impute, principal_axes, specific_view
from patternfold.stats.background import row_quantiles

# So many cells of surrogates, in rows between these bounds. More reach further into the tail, but slowly.
_CELLS, _FEWEST, _MOST = 1_000_000, 1000, 30_000
# Near a floor the noise, and with it the covariance, depends on a row's level. So rows are split by level
# into strata, as long as each keeps this many rows for each column.
_MOST_STRATA, _STRATUM_ROWS = 6, 20


class Surrogates(NamedTuple):
    """`residuals[s]` was made from the real row `sources[s]`."""

    residuals: np.ndarray
    sources: np.ndarray


def draw_surrogates(values: WorkingValues, view: View) -> Surrogates:
    """From the rows that vary, taken in an order that does not depend on the file's.

    The draws are always the same, so that a cluster's p-value does not depend on the seed of the search.
    """
    rng = np.random.default_rng(0)
    if values.covariates is not None:  # Drawn like the rows as they were, and then adjusted like them.
        values = values._replace(residuals=values.shapes)
        view = specific_view(values.shapes, principal_axes(values.shapes))
    n_cols, spreads = values.residuals.shape[1], values.scaled.col_spread
    live = np.lexsort((view.lengths, values.levels * bool(values.censored_share)))
    live = live[view.lengths[live] > 0] if view.lengths.any() else live
    n_strata = int(
        np.clip(len(live) // (_STRATUM_ROWS * n_cols), 1, _MOST_STRATA if values.censored_share else 1)
    )
    count = int(np.clip(_CELLS // n_cols, _FEWEST, _MOST)) // n_strata
    parts = []
    for stratum in np.array_split(live, n_strata):
        sources = stratum[np.arange(count) * len(stratum) // count]
        distinct, which = np.unique(sources, return_inverse=True)
        own = _own_values(values, distinct)[which]
        draws = _standardised(_gaussian_draws(values.residuals, view, stratum, count, rng), spreads)
        np.put_along_axis(draws, np.argsort(draws, axis=1), own, axis=1)
        draws *= spreads
        if values.covariates is not None:
            draws = without_covariates(draws, values.covariates)
        parts.append((draws, sources))
    return Surrogates(*map(np.concatenate, zip(*parts, strict=True)))


def with_holes(surrogates: Surrogates, values: WorkingValues) -> np.ndarray:
    """The residuals with their sources' holes, filled as those were. Rows with the same holes grow alike."""
    is_missing = np.isnan(values.given[surrogates.sources])
    if not is_missing.any():
        return surrogates.residuals
    holed = np.where(is_missing, np.nan, surrogates.residuals)
    filled = np.nan_to_num(holed - present_means(holed, axis=1)[:, None]).astype(np.float32)
    impute(filled, is_missing, principal_axes(filled))
    return filled if values.covariates is None else without_covariates(filled, values.covariates)


def _own_values(values: WorkingValues, rows: np.ndarray) -> np.ndarray:
    """Each row's values, sorted. Those present stand in for its holes, which were filled too tidily."""
    own = _standardised(values.residuals[rows], values.scaled.col_spread)
    own[np.isnan(values.given[rows])] = np.nan
    own.sort(axis=1)
    counts = np.maximum(np.count_nonzero(own == own, axis=1), 1)
    places = (2 * np.arange(own.shape[1]) + 1) * counts[:, None] // (2 * own.shape[1])
    return np.nan_to_num(np.take_along_axis(own, places, axis=1))


def _standardised(rows: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    """About the median, so that cells on a floor stay tied."""
    return (rows - row_quantiles(rows, 0.5)[:, None]) / spreads


def _gaussian_draws(
    residuals: np.ndarray, view: View, rows: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """With the mean and covariance of the rows' directions, so that a few strong rows do not set them."""
    directions = view.directions[rows]
    mean = directions.mean(axis=0)
    directions = directions - mean
    scatter = (directions.T @ directions).astype(np.float64)
    root = np.linalg.cholesky(scatter + np.eye(len(scatter)) * (1e-6 * scatter.trace() + 1e-12))
    to_columns = view.axes / np.sum(view.axes**2, axis=0)
    loadings = to_columns @ root.astype(np.float32)
    draws = rng.standard_normal((count, len(root)), np.float32) @ loadings.T
    draws += to_columns @ mean * len(rows) ** 0.5
    if len(root) < min(residuals.shape) - 1:  # The view has only the leading axes.
        weights = np.zeros_like(view.lengths)
        weights[rows] = np.maximum(view.lengths[rows], 1e-9) ** -2
        rest = np.einsum("ij,ij,i->j", residuals, residuals, weights) - np.sum(loadings**2, axis=1)
        draws += rng.standard_normal(draws.shape, np.float32) * np.sqrt(np.maximum(rest, 0))
    return draws
