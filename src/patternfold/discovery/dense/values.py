"""The working copies of a dense matrix: scaled values for blocks, and residuals for programs."""

from typing import NamedTuple

import numpy as np

from patternfold.core.adjustment import is_moved, without_covariates
from patternfold.core.chunks import present_means, row_chunks
from patternfold.stats.background import (
    FEWEST_MOVES,
    column_floors,
    measure_background,
    row_facts,
    row_quantiles,
)

# Further out than this, in units, float32 sums of squares would lose the noise.
_FARTHEST = 1e4
_FINEST_NOISE = 1e-4  # in units: what float32 can tell from none
# A cell may lie this many times as far out as the next one in its row. Further, it is an outlier.
_LONE_OUTLIER = 2
# The common floor is this quantile of the columns', so that one shallow sample does not blind the rest.
_COMMON_FLOOR = 0.9
_ROWS_WITH_FLOORS = 0.5  # In a smaller share of the rows, a repeated least value is an accident of rounding.


class ScaledValues(NamedTuple):
    """Values less their row's median, in units, as float32 in both layouts. NaN is missing or censored.

    A cell's standard deviation about `trend` is usually `row_spread * col_spread`. `least_noise` is each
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
    """`residuals` are complete, centred and free of the trend. `uncensored` is `scaled.by_row` with the
    cells on a floor or a ceiling kept. `unit` is in the matrix's own values.

    `shapes` are the residuals before `covariates` were taken out, but for rows that those truly moved, and
    rows with holes, which have a fit of their own.
    """

    given: np.ndarray
    levels: np.ndarray
    scaled: ScaledValues
    residuals: np.ndarray
    uncensored: np.ndarray
    unit: float
    censored_share: float
    covariates: np.ndarray | None
    shapes: np.ndarray


def working_values(values: np.ndarray, covariates: np.ndarray | None = None) -> WorkingValues:
    """From dense values in which patterns are shifts. NaN is missing. `covariates` is a basis to take out."""
    floors, ceilings = column_floors(values), -column_floors(-values)
    censored = (values == floors) | (values == ceilings)
    medians, row_floors, steps = np.empty((3, len(values)))
    for rows in row_chunks(values.shape):
        medians[rows], row_floors[rows], steps[rows] = row_facts(values[rows])
    by_row, rough_unit = _centred(values, medians)
    trend, unit = measure_background(by_row, censored.sum(axis=1))
    by_row /= unit
    np.clip(by_row, -_FARTHEST, _FARTHEST, out=by_row)
    trend, unit = np.clip(trend / unit, -_FARTHEST, _FARTHEST), unit * rough_unit

    residuals = by_row - trend
    for limits, sign in ((floors, 1), (ceilings, -1)):
        if np.isfinite(limits).any():
            share_floor(residuals, sign, values == limits, limits / unit - trend, medians / unit)
    for rows in row_chunks(values.shape):
        residuals[rows] = _completed(residuals[rows])
    shapes = residuals
    if covariates is not None:
        adjusted = np.nan_to_num(
            without_covariates(np.where(np.isnan(values), np.nan, residuals), covariates)
        )
        shared = (covariates @ (trend @ covariates)).astype(np.float32)
        by_row -= residuals - adjusted + shared
        is_changed = is_moved(residuals, adjusted, covariates.shape[1]) | np.isnan(values).any(axis=1)
        shapes = np.where(is_changed[:, None], adjusted, residuals)
        residuals, trend = adjusted, trend - shared
    levels = medians + unit * present_means(by_row, axis=1)
    if np.isfinite(row_floors).mean() > _ROWS_WITH_FLOORS:  # As after counts are scaled row by row.
        censored |= values == row_floors[:, None]
    uncensored, by_row = by_row, np.where(censored, np.nan, by_row) if censored.any() else by_row

    steps = np.minimum(steps / unit, _FARTHEST)
    step = float(np.median(steps))
    least_noise = np.maximum(np.maximum(steps, step) ** 2 / 12, _FINEST_NOISE**2).astype(np.float32)
    row_spread = np.sqrt(np.einsum("ij,ij->i", residuals, residuals) / values.shape[1] + least_noise)
    col_spread = np.sqrt(np.einsum("ij,ij,i->j", residuals, residuals, row_spread**-2) + 1e-3)
    col_spread /= np.sqrt(np.mean(col_spread**2))
    scaled = ScaledValues(by_row, by_row.T.copy(), trend, row_spread, col_spread, least_noise, step)
    return WorkingValues(
        values, levels, scaled, residuals, uncensored, unit, float(censored.mean()), covariates, shapes
    )


def _centred(values: np.ndarray, medians: np.ndarray) -> tuple[np.ndarray, float]:
    """The values less their row's median as float32, and the unit that brings them within its range."""
    reach = np.fmax.reduce(values, axis=1) - np.fmin.reduce(values, axis=1)
    unit = float(np.median(reach[reach > 0])) if (reach > 0).any() else 1.0
    centred = np.empty(values.shape, np.float32)
    for rows in row_chunks(values.shape):
        centred[rows] = np.clip((values[rows] - medians[rows, None]) / unit, -1e12, 1e12)
    return centred, unit


def share_floor(
    residuals: np.ndarray, sign: int, is_censored: np.ndarray, floors: np.ndarray, levels: np.ndarray
) -> None:
    """Raise all cells to one floor, or lower them to one ceiling if `sign` is -1.

    Rows that are too low to measure would otherwise all show the pattern of the columns' floors. A censored
    cell whose own floor is higher still is taken to be usual for its row, as far as that floor allows.
    """
    floors = sign * floors
    common = np.quantile(floors[np.isfinite(floors)], _COMMON_FLOOR)
    for rows in row_chunks(residuals.shape):
        floor = (common - sign * levels[rows, None]).astype(np.float32)
        raised = np.maximum(sign * residuals[rows], floor)
        usual = row_quantiles(np.where(is_censored[rows], floor, raised), 0.5)[:, None]
        usual = np.where(floors > common + 1e-4, usual, floor)
        residuals[rows] = sign * np.where(is_censored[rows], np.minimum(raised, usual), raised)


def _completed(residuals: np.ndarray) -> np.ndarray:
    """Rows centred on their means, with lone outliers drawn in and missing cells at the centre."""
    residuals = residuals - row_quantiles(residuals, 0.5)[:, None]
    if residuals.shape[1] >= FEWEST_MOVES:
        sizes = np.sort(np.fmax(np.abs(residuals), 0), axis=1)
        reach = _LONE_OUTLIER * sizes[:, -2:-1] * (sizes[:, -FEWEST_MOVES, None] > 0)
        residuals = np.clip(residuals, -reach, reach)
    residuals -= present_means(residuals, axis=1)[:, None]
    residuals[np.isnan(residuals)] = 0
    return residuals
