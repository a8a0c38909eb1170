"""What is left of each row once its level, and what each column does to all rows of that level, are gone.

Depth and detection limits act on a row by its level: a low row shows the columns' floors, and a high one
their depths. So column effects are taken out within bands of level, much as loess normalisation does.
"""

from typing import NamedTuple

import numpy as np

from patternfold.core.adjustment import without_covariates
from patternfold.core.chunks import present_means, row_chunks, sample_rows, sums_of_squares
from patternfold.core.column_effects import CENTRING_STEPS, centring_weights, column_effects

_MOST_BANDS, _BAND_ROWS = 20, 150  # Narrower bands follow a floor better, and are noisier.
_LOW_BANDS = (0, 0.1, 0.2, 0.4)  # A small matrix with floors has bands at these quantiles too.
_LEVELS_APART = 3  # Bands are used from this interquartile range of the levels, in usual spreads.
_LONE_OUTLIER = 2  # An entry may lie this many times as far out as the next one in its row.


class Residuals(NamedTuple):
    """`values` are centred float32, and 0 where missing. `noise` is the usual variance at a row's level."""

    values: np.ndarray
    is_missing: np.ndarray
    noise: np.ndarray
    levels: np.ndarray
    shared: float  # the share of a usual row's variance that was column effects


def residuals_of(
    centred: np.ndarray, levels: np.ndarray, covariates: np.ndarray | None, has_floors: bool
) -> Residuals:
    """Of float32 rows less their `levels`, which are changed in place. NaN is missing."""
    is_missing = np.isnan(centred)
    counts = np.maximum(centred.shape[1] - is_missing.sum(axis=1), 1)
    varies = np.fmax.reduce(centred, axis=1) > np.fmin.reduce(centred, axis=1)
    by_level = np.flatnonzero(varies)[np.argsort(levels[varies], kind="stable")]
    if not len(by_level):
        centred[:] = 0
        return Residuals(centred, is_missing, np.ones(len(centred), np.float32), levels, 0)
    sample = centred[by_level[sample_rows((len(by_level), centred.shape[1]))]].astype(np.float64)
    effects, are_commonest = column_effects(sample)
    values, is_present = centred, ~is_missing & varies[:, None]
    values[~is_present] = 0

    def subtract(shares: np.ndarray, patterns: np.ndarray) -> np.ndarray:
        """Take each row's `shares` of some `patterns` from it. Return the variances that are left."""
        for rows in row_chunks(values.shape):
            chunk, has = values[rows], is_present[rows]
            chunk -= shares[rows] @ patterns * has
            chunk -= (chunk.sum(axis=1) / counts[rows]).astype(np.float32)[:, None] * has
        return sums_of_squares(values) / counts

    variances = subtract(np.ones((len(values), 1), np.float32), effects[None].astype(np.float32))
    spread = np.sqrt(np.median(variances[varies])) + 1e-30
    shared = effects.var() / (effects.var() + spread**2)
    bands = _bands(levels, levels[by_level], has_floors)
    # Where levels differ little more than a row's own values do, patterns set them, and not floors.
    levels_apart = np.ptp(np.quantile(levels[varies], [0.25, 0.75])) / spread
    trust = are_commonest * np.clip(levels_apart - _LEVELS_APART, 0, 1)
    for _ in range(CENTRING_STEPS):
        weights = bands * centring_weights(variances).astype(np.float32)[:, None]
        totals = weights.sum(axis=0)[:, None] - (weights.T @ is_missing if is_missing.any() else 0)
        by_band = weights.T @ values / (totals + 1e-3 * weights.mean() + 1e-30)
        # Along the main axis `column_effects` has placed the centre, and here it must not drift.
        common = np.average(by_band, axis=0, weights=weights.sum(axis=0) + 1e-30)
        variances = subtract(bands, (trust * (by_band - common)).astype(np.float32))
    for rows in row_chunks(values.shape):
        chunk = np.where(is_missing[rows], np.nan, _without_lone_outliers(values[rows]))
        chunk = chunk if covariates is None else without_covariates(chunk, covariates)
        values[rows] = np.nan_to_num(chunk - present_means(chunk, axis=1)[:, None])
    variances, nearest = sums_of_squares(values) / counts, bands.argmax(axis=1)
    usual = np.median(variances[varies]) + 1e-12
    noise = [
        np.median(np.append(variances[varies & (nearest == band)], usual)) for band in range(bands.shape[1])
    ]
    noise_of_rows = usual + trust * np.maximum(bands @ noise - usual, 0)
    return Residuals(values, is_missing, noise_of_rows.astype(np.float32), levels, float(shared))


def _bands(levels: np.ndarray, ordered: np.ndarray, has_floors: bool) -> np.ndarray:
    """Rows x bands: the weights that interpolate between the bands' middles."""
    count = int(np.clip(len(ordered) // _BAND_ROWS, 1, _MOST_BANDS))
    count = count if has_floors or count > 2 else 1  # Two bands follow little but a large program.
    middles = np.quantile(ordered, (np.arange(count) + 0.5) / count)
    is_coarse = has_floors and count <= len(_LOW_BANDS) and 2 * len(ordered) >= _BAND_ROWS
    knots = np.unique(
        np.append(middles, np.quantile(ordered, _LOW_BANDS) if is_coarse else ordered[: int(count > 2)])
    )
    return np.column_stack([np.interp(levels, knots, own) for own in np.eye(len(knots))]).astype(np.float32)


def _without_lone_outliers(rows: np.ndarray) -> np.ndarray:
    reach = _LONE_OUTLIER * np.sort(np.abs(rows), axis=1)[:, -2:-1]
    return np.clip(rows, -reach, reach)
