"""The working copies of a dense matrix: scaled values for blocks, and residuals for programs."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from patternfold.core.adjustment import covariate_basis
from patternfold.core.chunks import present_means, row_chunks, sums_of_squares
from patternfold.discovery.dense.hidden_floor import hidden_floor
from patternfold.discovery.dense.residuals import Residuals, residuals_of
from patternfold.stats.background import FEWEST_MOVES, column_floors, measure_background, row_facts

# Further out than this, in units, float32 sums of squares would lose the noise, as they do any below its
# inverse.
_FARTHEST = 1e4
_MANY_FLOORED = 0.1  # With a smaller share, more bands would take more from programs than from the floor.


class ScaledValues(NamedTuple):
    """Values less their row's median, in units, as float32 in both layouts. NaN is missing or censored.

    An entry's standard deviation about `trend` is usually `row_spread * col_spread`. `least_noise` is each
    row's variance from rounding, and `step` the usual gap between rounded values.
    """

    by_row: np.ndarray
    by_col: np.ndarray
    trend: np.ndarray
    row_spread: np.ndarray
    col_spread: np.ndarray
    least_noise: np.ndarray
    step: float


class WorkingValues(NamedTuple):
    """`uncensored` is `scaled.by_row` with the entries on a floor or a ceiling kept. They and `residuals` are
    in multiples of `unit`. `given` are the values before any `covariates` were taken out."""

    given: np.ndarray
    scaled: ScaledValues
    residuals: Residuals
    uncensored: np.ndarray
    unit: float
    censored_share: float
    covariates: np.ndarray | None


def working_values(
    values: np.ndarray,
    given: np.ndarray,
    covariates: np.ndarray | None = None,
    spreads: np.ndarray | None = None,
    reach: Callable[[float], None] = lambda share: None,
) -> WorkingValues:
    """From prepared `values` in which patterns are shifts, and those `given` before they were adjusted."""
    is_floored = given == column_floors(given)
    censored = is_floored | (given == -column_floors(-given))
    facts = np.hstack([row_facts(values[rows]) for rows in row_chunks(values.shape)])
    medians, steps = facts[0], facts[2]
    reach(0.15)
    by_row, rough_unit = _centred(values, medians)
    trend, unit = measure_background(by_row, censored.sum(axis=1))
    by_row /= unit
    np.clip(by_row, -_FARTHEST, _FARTHEST, out=by_row)
    trend, unit = np.clip(trend / unit, -_FARTHEST, _FARTHEST), unit * rough_unit
    reach(0.25)

    if values is given:
        centred, levels = by_row.copy(), medians / unit + present_means(by_row, axis=1)
    else:
        levels, units = present_means(given, axis=1), unit * (1 if spreads is None else spreads[:, None])
        centred, levels = ((given - levels[:, None]) / units).astype(np.float32), levels / np.median(units)
    if not censored.any() and (floor := hidden_floor(centred)) is not None:
        covariates = covariate_basis(floor[:, None] if covariates is None else np.c_[covariates, floor])
    # Rows that leave their floor in the same column or two would agree exactly.
    n_moves = np.sum(~is_floored & (given > np.fmin.reduce(given, axis=1)[:, None]), axis=1)
    centred[n_moves < min(FEWEST_MOVES, values.shape[1] // 2)] = 0
    reach(0.4)
    residuals = residuals_of(centred, levels, covariates, bool(is_floored.mean() > _MANY_FLOORED))
    reach(0.6)
    uncensored, by_row = by_row, np.where(censored, np.nan, by_row) if censored.any() else by_row

    steps = np.minimum(steps / unit, _FARTHEST)
    step = float(np.median(steps))
    least_noise = np.maximum(np.maximum(steps, step) ** 2 / 12, _FARTHEST**-2).astype(np.float32)
    row_spread = np.sqrt(sums_of_squares(centred) / values.shape[1] + least_noise)
    col_spread = np.sqrt(np.einsum("ij,ij,i->j", centred, centred, row_spread**-2) + 1e-3)
    col_spread /= np.sqrt(np.mean(col_spread**2))
    scaled = ScaledValues(by_row, by_row.T.copy(), trend, row_spread, col_spread, least_noise, step)
    return WorkingValues(given, scaled, residuals, uncensored, unit, float(censored.mean()), covariates)


def _centred(values: np.ndarray, medians: np.ndarray) -> tuple[np.ndarray, float]:
    """The values less their row's median as float32, and the unit that brings them within its range."""
    ranges = np.fmax.reduce(values, axis=1) - np.fmin.reduce(values, axis=1)
    unit = float(np.median(ranges[ranges > 0])) if (ranges > 0).any() else 1.0
    centred = np.empty(values.shape, np.float32)
    for rows in row_chunks(values.shape):
        centred[rows] = np.clip((values[rows] - medians[rows, None]) / unit, -(_FARTHEST**3), _FARTHEST**3)
    return centred, unit
