"""Blocks: rows that follow one pattern on some columns only, and are like any other rows elsewhere.

The model is x[i, j] = offset[i] + factor[i] * pattern[j] + noise. Columns and rows are chosen in turn. Each
stays if its log-likelihood ratio against the background is more than it costs to name. The factors are drawn
from a normal distribution that is fitted too, so a shift is the case in which it has no width.
"""

from typing import Any, NamedTuple

import numpy as np

from patternfold.core.jit import float_kernel, helper
from patternfold.discovery.climb import LEAST_RISE
from patternfold.discovery.dense.values import ScaledValues

_NEVER = -1e15  # the gain of a row or column that cannot belong
_ROUNDS = 10  # A fit ends sooner once its gain has settled.
_OUTLYING = 9  # times the noise's variance: a residual of three standard deviations
_ROWS_IN_CACHE = 512
# A fit is given up unless other rows misfit by this many times its noise. The first rounds may be looser.
_LEAST_TIGHTNESS = 4
# The nearest rows outside must misfit by this many times as much as the worst inside. In a continuum that
# is about 1.2, and rises with the share of the rows that is inside.
_ROW_CONTRAST, _ROW_CONTRAST_OF_ALL = 1.3, 10
_MOST_LEVERAGE = 0.9  # the share of a sum of squares beyond which it rests on one row or column
_ZERO = np.float32(0)
_TINY = 1e-20  # starts a sum that is divided by, and that may have no term
# Noise below this variance, in units, earns a fit no more credit: rounding in the sums is as large.
FINEST_NOISE = 1e-4


class Constraints(NamedTuple):
    """A block's least size, the rows and columns that it must hold, and whether its factors may differ."""

    min_rows: int
    min_cols: int
    rows: np.ndarray
    cols: np.ndarray
    has_factors: bool


class BlockFit(NamedTuple):
    """`noise` is the variance about the fit. The misfits are the same for each row and column."""

    rows: np.ndarray
    cols: np.ndarray
    factors: np.ndarray
    pattern: np.ndarray
    noise: float
    row_misfits: np.ndarray
    col_misfits: np.ndarray
    gain: float


@float_kernel
def fit_block(
    values: ScaledValues, constraints: Constraints, rows: np.ndarray, cols: np.ndarray, factors: np.ndarray
) -> BlockFit:
    """Refine a seed. The gain is in nats, and minus infinity if the seed came to nothing."""
    n_rows, n_cols = values.by_row.shape
    offsets = _first_offsets(values.by_row, rows, cols)
    noise, gain = 1e8, -np.inf
    for n_done in range(_ROUNDS + 1):
        pattern = _fit_pattern(values.by_row, rows, offsets, factors, noise)
        noise = _noise(values, rows, cols, offsets, factors, pattern, noise)
        gains, col_misfits = _column_gains(values, rows, offsets, factors, pattern, noise)
        # Columns come a few at a time, so that the rows can follow.
        most = max(2 * len(cols), constraints.min_cols)
        cols = _best_members(gains, len(cols), constraints.min_cols, most, constraints.cols)
        if len(cols) < constraints.min_cols:
            return BlockFit(rows, cols, factors, pattern, noise, gains, col_misfits, -np.inf)
        mean, variance = 1.0, 0.0
        if constraints.has_factors:
            mean, variance = _factor_prior(values.by_row, rows, cols, pattern, noise)
        gains, all_offsets, all_factors, row_misfits = _fit_rows(values, cols, pattern, noise, mean, variance)
        rows = _best_members(gains, len(rows), constraints.min_rows, 4 * len(rows), constraints.rows)
        offsets, factors = _taken(all_offsets, rows), _taken(all_factors, rows)
        if len(rows) < constraints.min_rows or (
            n_done and _tightness(values, rows, row_misfits, noise) < min(n_done, _LEAST_TIGHTNESS)
        ):
            return BlockFit(rows, cols, factors, pattern, noise, row_misfits, col_misfits, -np.inf)

        previous, gain = gain, -_naming_cost(len(rows), n_rows) - _naming_cost(len(cols), n_cols)
        gain -= len(cols) * np.log1p(len(rows) / noise) / 2
        for i in rows:
            gain += gains[i]
        if abs(gain - previous) < LEAST_RISE * abs(gain) or (n_done > 2 and gain < min(previous + 2, 0)):
            break
    return BlockFit(rows, cols, factors, pattern, noise, row_misfits, col_misfits, gain)


def has_edges(fit: BlockFit) -> bool:
    """Whether the rows and columns stand apart from the next best, as no slice of a continuum does."""
    cols = np.sort(np.delete(fit.col_misfits, fit.cols))[: max(len(fit.cols) // 4, 3)]
    rows = np.sort(np.delete(fit.row_misfits, fit.rows))[: max(len(fit.rows) // 4, 10)]
    if not len(cols) or not len(rows):
        return False
    worst = max(np.quantile(fit.row_misfits[fit.rows], 0.75, method="lower"), fit.noise)
    row_contrast = _ROW_CONTRAST + _ROW_CONTRAST_OF_ALL * len(fit.rows) / len(fit.row_misfits)
    return bool(cols.mean() > _LEAST_TIGHTNESS * fit.noise and np.median(rows) > row_contrast * worst)


@helper
def _tightness(values: ScaledValues, rows: np.ndarray, misfits: np.ndarray, noise: float) -> float:
    """How many times the block's noise the other rows usually misfit by: as they are, and for their spread.

    It is near 1 for columns that are alike in all rows, for rows that are just quiet, and for a program.
    """
    logs: Any = _ZERO
    spreads: Any = _ZERO
    count: Any = _ZERO
    is_outside: Any = _filled(len(misfits), 1.0)
    for i in rows:
        is_outside[i] = 0
    for i in range(len(misfits)):
        weight = is_outside[i] if misfits[i] < np.inf else _ZERO
        logs += weight * np.log(min(misfits[i], np.float32(1e9)) + values.least_noise[i])
        spreads += weight * np.log(values.row_spread[i])
        count += weight
    count, own_spread = max(count, np.float32(1)), 0.0
    for i in rows:
        own_spread += np.log(values.row_spread[i]) / len(rows)
    return np.exp(logs / count + 2 * np.minimum(own_spread - spreads / count, 0.0)) / noise


@helper
def _naming_cost(size: int, total: int) -> float:
    """About log C(total, size), by its entropy."""
    return size * np.log(total / size) - (total - size) * np.log(max(1 - size / total, _TINY))


@helper
def _best_members(gains: np.ndarray, size: int, least: int, most: int, required: np.ndarray) -> np.ndarray:
    """The `required` rows or columns, and those whose gain passes the odds against being one of `size`.

    The bar moves, by bisection, to give at least `least`, or nearly `most` if more pass.
    """
    gains = gains.copy()
    for i in required:
        gains[i] = np.inf
    low, bar, high = _NEVER, np.log(max(len(gains) - size, size) / size), np.inf
    for _ in range(50):
        count, level = np.int32(0), np.float32(bar)
        for i in range(len(gains)):
            count = np.int32(count + (gains[i] > level))
        if count < least:
            high, bar = bar, max((low + bar) / 2, bar - 2 * abs(bar) - 1)
        elif count > max(most, least):
            low, bar, least = bar, min((high + bar) / 2, bar + 2 * abs(bar) + 1), max(least, 3 * most // 4)
        else:
            low = bar
            break
    chosen, size = np.empty(len(gains), np.int64), 0
    for i in range(len(gains)):
        chosen[size] = i
        size += gains[i] > np.float32(low)
    return chosen[:size].copy()


@helper
def _weight(residual: Any, sharpness: Any) -> Any:
    """Cauchy's weight, which lets an outlying entry pull a fit but little. 0 for a missing entry."""
    return (
        np.float32(1) / (np.float32(1) + residual * residual * sharpness) if residual == residual else _ZERO
    )


@helper
def _present(value: Any) -> Any:
    return value if value == value else _ZERO


@helper
def _entry_gain(residual: Any, surprise: Any, precision: Any, log_ratio: Any) -> Any:
    """An entry's log-likelihood ratio. `surprise` is its z-score in the background, whose standard deviation
    is exp(`log_ratio`) times the noise's. An outlier costs what two good entries gain, and 2 nats more."""
    gain = log_ratio + (
        min(surprise * surprise, np.float32(_OUTLYING)) - residual * residual * precision
    ) / np.float32(2)
    return max(gain, np.float32(-2) * (max(log_ratio, _ZERO) + np.float32(1))) if gain == gain else _ZERO


@helper
def _first_offsets(by_row: np.ndarray, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
    """Each row's mean on the entries that it has."""
    offsets = np.empty(len(rows), np.float32)
    for r in range(len(rows)):
        total, count = 0.0, _TINY
        for j in cols:
            gap = by_row[rows[r], j]
            total, count = total + _present(gap), count + (gap == gap)
        offsets[r] = total / count
    return offsets


@helper
def _fit_pattern(
    by_row: np.ndarray, rows: np.ndarray, offsets: np.ndarray, factors: np.ndarray, noise: float
) -> np.ndarray:
    """The pattern in every column, by least squares and then one reweighted step."""
    pattern = _filled(by_row.shape[1], 0.0)
    for sharpness in (_ZERO, np.float32(1 / (_OUTLYING * noise))):
        sums, weights = _filled(len(pattern), 0.0), _filled(len(pattern), _TINY)
        for r in range(len(rows)):
            row, offset, factor = by_row[rows[r]], offsets[r], factors[r]
            for j in range(len(pattern)):
                residual = row[j] - offset - factor * pattern[j]
                weight = _weight(residual, sharpness) * factor
                sums[j] += weight * _present(residual)
                weights[j] += weight * factor
        for j in range(len(pattern)):
            pattern[j] += sums[j] / weights[j]
    return pattern


@helper
def _noise(
    values: ScaledValues,
    rows: np.ndarray,
    cols: np.ndarray,
    offsets: np.ndarray,
    factors: np.ndarray,
    pattern: np.ndarray,
    previous: float,
) -> float:
    """The variance about the fit, with outliers drawn in to three times the `previous` noise."""
    squares, count, rounding = 0.0, _TINY, 0.0
    for r in range(len(rows)):
        rounding += values.least_noise[rows[r]] / len(rows)
        for j in cols:
            residual = values.by_row[rows[r], j] - offsets[r] - factors[r] * pattern[j]
            squares, count = (
                squares + min(_present(residual) ** 2, _OUTLYING * previous),
                count + (residual == residual),
            )
    freedom = (1 - 1 / len(rows)) * (1 - 1 / len(cols))
    return max(squares / count / freedom, rounding, FINEST_NOISE)


@helper
def _column_gains(
    values: ScaledValues,
    rows: np.ndarray,
    offsets: np.ndarray,
    factors: np.ndarray,
    pattern: np.ndarray,
    noise: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Each column's gain, less the cost of its level, and its mean square about the fit."""
    n_cols, precision = len(pattern), np.float32(1 / noise)
    gains, squares, counts = _filled(n_cols, 0.0), _filled(n_cols, 0.0), _filled(n_cols, 0.0)
    log_spreads, inverse_spreads = np.empty(n_cols, np.float32), np.empty(n_cols, np.float32)
    for j in range(n_cols):
        log_spreads[j], inverse_spreads[j] = (
            np.log(values.col_spread[j]),
            np.float32(1) / values.col_spread[j],
        )
    for r in range(len(rows)):
        row, offset, factor = values.by_row[rows[r]], offsets[r], factors[r]
        inverse = np.float32(1) / values.row_spread[rows[r]]
        log_ratio = np.float32(-np.log(inverse * np.sqrt(noise)))
        for j in range(n_cols):
            residual = row[j] - offset - factor * pattern[j]
            surprise = (row[j] - values.trend[j]) * inverse * inverse_spreads[j]
            gains[j] += _entry_gain(residual, surprise, precision, log_ratio + log_spreads[j])
            squares[j] += _present(residual * residual)
            counts[j] += np.float32(residual == residual)
    cost = np.log1p(len(rows) / noise) / 2
    for j in range(n_cols):
        gains[j] = gains[j] - cost if 2 * counts[j] > len(rows) else _NEVER
        squares[j] = squares[j] / (counts[j] - 1) if counts[j] > 1 else np.inf
    return gains, squares


@helper
def _factor_prior(
    by_row: np.ndarray, rows: np.ndarray, cols: np.ndarray, pattern: np.ndarray, noise: float
) -> tuple[float, float]:
    """The mean and variance of the rows' own factors, or 1 and 0 for a shift.

    It is a shift if noise accounts for their differences, or if they rest on one row or one column. Factors
    would let a flat block take in any one of those.
    """
    total = squares = error = largest = 0.0
    for i in rows:
        count, levels, level_squares, sums, cross = _TINY, 0.0, 0.0, 0.0, 0.0
        for j in cols:
            if by_row[i, j] == by_row[i, j]:
                count, levels, level_squares = count + 1, levels + pattern[j], level_squares + pattern[j] ** 2
                sums, cross = sums + by_row[i, j], cross + by_row[i, j] * pattern[j]
        pattern_squares = max(level_squares - levels * levels / count, 1e-9)
        factor = (cross - sums * levels / count) / pattern_squares
        total, squares, error = total + factor, squares + factor * factor, error + noise / pattern_squares
        largest = max(largest, factor * factor)
    mean, error = total / len(rows), error / len(rows)
    variance = squares / len(rows) - mean * mean
    _, pattern_squares, farthest = _spread(pattern, cols)
    rests_on_one = largest > _MOST_LEVERAGE * squares or farthest > _MOST_LEVERAGE * pattern_squares * (
        1 - 1 / len(cols)
    )
    return (1.0, 0.0) if rests_on_one or variance < 3 * error else (mean, variance - error)


@helper
def _spread(pattern: np.ndarray, cols: np.ndarray) -> tuple[Any, float, float]:
    """The pattern's mean on `cols`, and the sum and the largest of its squared deviations from that."""
    total: Any = _ZERO
    for j in cols:
        total += pattern[j]
    centre, pattern_squares, farthest = total / len(cols), 0.0, 0.0
    for j in cols:
        pattern_squares, farthest = (
            pattern_squares + (pattern[j] - centre) ** 2,
            max(farthest, (pattern[j] - centre) ** 2),
        )
    return np.float32(centre), pattern_squares, farthest


@helper
def _filled(length: int, value: float) -> np.ndarray:
    """Numba compiles np.zeros, np.ones and np.full each on its own, so this one stands for them all."""
    array = np.empty(length, np.float32)
    for i in range(length):
        array[i] = value
    return array


@helper
def _taken(array: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """array[positions], which compiles in a fraction of the time."""
    taken = np.empty(len(positions), np.float32)
    for i in range(len(positions)):
        taken[i] = array[positions[i]]
    return taken


@helper
def _fit_rows(
    values: ScaledValues, cols: np.ndarray, pattern: np.ndarray, noise: float, mean: float, variance: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each row's gain, offset and factor, by least squares and then one reweighted step.

    Also its misfit: the variance about a plain fit with a free factor.
    """
    n_rows, precision = len(values.by_row), np.float32(1 / noise)
    gains, offsets = _filled(n_rows, 0.0), _filled(n_rows, 0.0)
    factors, misfits = _filled(n_rows, mean), np.empty(n_rows, np.float32)
    centre, pattern_squares, _ = _spread(pattern, cols)
    prior_precision = np.float32(1 / max(variance, 1e-12))
    ridge, prior_mean = np.float32(noise) * prior_precision, np.float32(mean)
    cost = np.log1p(len(cols) / noise) / 2 + np.log1p(variance * pattern_squares / noise) / 2
    moments = np.empty((6, _ROWS_IN_CACHE), np.float32)
    weights, levels, level_squares, sums, cross = moments[0], moments[1], moments[2], moments[3], moments[4]
    squares = moments[5]
    for start in range(0, n_rows, _ROWS_IN_CACHE):
        part = slice(start, start + _ROWS_IN_CACHE)
        gain, offset, factor, spreads = gains[part], offsets[part], factors[part], values.row_spread[part]
        for sharpness in (_ZERO, precision / np.float32(_OUTLYING)):
            moments.fill(_TINY)
            for j in cols:
                column, level = values.by_col[j][part], pattern[j] - centre
                for i in range(len(column)):
                    residual = column[i] - offset[i] - factor[i] * level
                    weight = _weight(residual, sharpness)
                    weights[i] += weight
                    levels[i] += weight * level
                    level_squares[i] += weight * level * level
                    sums[i] += weight * _present(residual)
                    cross[i] += weight * level * _present(residual)
                    squares[i] += _present(residual * residual)
            if sharpness == 0:
                _fill_misfits(moments, misfits[part])
            for i in range(len(gain)):
                level = levels[i] / weights[i]
                pull = cross[i] - level * sums[i] + ridge * (prior_mean - factor[i])
                step = pull / (level_squares[i] - level * levels[i] + ridge)
                factor[i] += step
                offset[i] += sums[i] / weights[i] - step * level
        inverses, log_ratios = moments[0], moments[1]
        for i in range(len(gain)):
            inverses[i], log_ratios[i] = 1 / spreads[i], np.log(spreads[i] * spreads[i] * precision) / 2
            gain[i] = -cost - (factor[i] - prior_mean) ** 2 * prior_precision / 2
        for j in cols:
            column, level, trend = values.by_col[j][part], pattern[j] - centre, values.trend[j]
            inverse, log_spread = np.float32(1) / values.col_spread[j], np.log(values.col_spread[j])
            for i in range(len(column)):
                residual, surprise = column[i] - offset[i] - factor[i] * level, (column[i] - trend) * inverse
                gain[i] += _entry_gain(
                    residual, surprise * inverses[i], precision, log_ratios[i] + log_spread
                )
        for i in range(len(gain)):
            offset[i] -= factor[i] * centre
    return gains, offsets, factors, misfits


@helper
def _fill_misfits(moments: np.ndarray, misfits: np.ndarray) -> None:
    """From the sums of 1, level, level², x, level·x and x². Infinite with too few entries to tell."""
    for i in range(len(misfits)):
        count, level = moments[0, i], moments[1, i] / moments[0, i]
        cross, pattern_squares = moments[4, i] - level * moments[3, i], moments[2, i] - level * moments[1, i]
        squares = (
            moments[5, i]
            - moments[3, i] ** 2 / count
            - cross * cross / max(pattern_squares, np.float32(1e-9))
        )
        misfits[i] = max(squares, _ZERO) / (count - np.float32(2)) if count > 2 else np.float32(np.inf)
