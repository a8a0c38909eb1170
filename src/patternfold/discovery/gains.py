"""What each row and each column gains, in nats, from following a pattern with Gaussian noise.

A gain is measured against one of two accounts of chance. For signal, it is the variance that the row has on
the cluster's columns, so a flat block gains nothing. If `flat_counts`, it is at least that of the whole line.
"""

from typing import Any, NamedTuple

import numpy as np

from patternfold.core.jit import float_kernel, helper
from patternfold.discovery.field import Field
from patternfold.stats.background import baseline
from patternfold.stats.signal import TIGHTNESS_POWER

NEVER = -1e15  # the gain of a line that cannot belong
_ROWS_IN_CACHE = 512


class Rules(NamedTuple):
    """A cluster's least size, the rows and columns that it must hold, and its greatest noise variance."""

    min_rows: int
    min_cols: int
    rows: np.ndarray
    cols: np.ndarray
    max_noise: float


class Columns(NamedTuple):
    """Every column as some rows see it. `measured` is the share of their cells that is off the floor."""

    pattern: np.ndarray
    variances: np.ndarray
    counts: np.ndarray
    measured: np.ndarray


@float_kernel
def fit_columns(field: Field, rows: np.ndarray, cols: np.ndarray) -> Columns:
    """The mean and variance of the rows, each less its offset on `cols`."""
    n_cols = field.by_row.shape[1]
    moments = np.zeros((4, n_cols))
    pattern, squares, counts, measured = moments[0], moments[1], moments[2], moments[3]
    # A row's offset is its mean on the cells that it has, so those cells are first levelled.
    levels = np.zeros(len(cols))
    for place in range(len(cols)):
        total, present = 0.0, 1e-9
        for i in rows[:32]:
            gap = field.by_row[i, cols[place]]
            total, present = total + (gap if gap == gap else 0.0), present + (gap == gap)
        levels[place] = total / present
    for i in rows:
        values, floor = field.by_row[i], field.floors[i]
        total, present = 0.0, 1e-9
        for place in range(len(cols)):
            gap = values[np.uint64(cols[place])] - levels[place]
            total, present = total + (gap if gap == gap else 0.0), present + (gap == gap)
        offset = total / present
        for j in range(n_cols):
            residual = values[j] - offset if values[j] == values[j] else 0.0
            counts[j] += values[j] == values[j]
            measured[j] += values[j] != floor
            pattern[j] += residual
            squares[j] += residual * residual
    for j in range(n_cols):
        pattern[j] /= max(counts[j], 1.0)
        measured[j] /= len(rows)
        squares[j] = max(squares[j] - counts[j] * pattern[j] ** 2, 0.0) / max(counts[j] - 1, 1.0)
        # The offsets were fitted to `cols`, which flatters them and wrongs the others.
        squares[j] /= 1 + 1 / len(cols)
    for j in cols:
        squares[j] *= (len(cols) + 1) / (len(cols) - 1)
    return Columns(pattern, squares, counts, measured)


@float_kernel
def noise_on(columns: Columns, cols: np.ndarray, least: float, most: float) -> tuple[float, float]:
    """The noise variance of the cells that are off the floor, and their share of all."""
    total, measured = 0.0, 1e-3
    for j in cols:
        total += columns.variances[j]
        measured += columns.measured[j]
    return max(min(total / measured, most), least), measured / len(cols)


@helper
def _own_pattern(
    pattern: np.ndarray, trend: np.ndarray, cols: np.ndarray, measured: float
) -> tuple[np.ndarray, float]:
    """The pattern less its baseline, and the variance of that for each measured cell of `cols`."""
    own, chosen = np.empty(len(pattern)), np.empty((2, len(cols)))
    for place in range(len(cols)):
        chosen[0, place], chosen[1, place] = pattern[cols[place]], trend[cols[place]]
    level, share = baseline(chosen[0], chosen[1])
    for j in range(len(pattern)):
        own[j] = pattern[j] - level - share * trend[j]
    swing: Any = 0.0
    for j in cols:
        swing += own[j] ** 2
    return own, swing / (len(cols) - 1) / measured


@helper
def _toll(ratio: float) -> float:
    """Twice what a cell must gain not to blur a cluster whose variance is `ratio` times its noise.

    The signal weighs the gain by the square of the share explained; this is where its derivative is zero.
    """
    weight = TIGHTNESS_POWER * np.log(ratio) / max(ratio - 1, 1e-9)
    return np.log(ratio) * weight / (1 + weight)


@float_kernel
def column_gains(
    field: Field, rules: Rules, columns: Columns, cols: np.ndarray, flat_counts: bool
) -> np.ndarray:
    """Each column's gain, less the cost of its level and of the rows that it is missing in."""
    pattern, variances, counts, _ = columns
    noise, measured = noise_on(columns, cols, field.least_noise, rules.max_noise)
    own, swing = _own_pattern(pattern, field.trend, cols, measured)
    chance, height = noise + swing, 0.0
    for j in cols:
        height = max(height, counts[j])
    gains = np.empty(len(pattern), np.float32)
    toll = 0.0 if flat_counts else _toll(chance / noise)
    for j in range(len(pattern)):
        spread = max(field.col_spread[j] ** 2, chance) if flat_counts else chance
        per_cell = (
            np.log(spread / noise) - toll + (variances[j] + own[j] ** 2) / spread - variances[j] / noise
        )
        cost = height - counts[j] + np.log1p(height * chance / noise)
        gains[j] = ((counts[j] - 1) * per_cell - cost) / 2 if counts[j] > 1 else NEVER
    for i in rules.rows:
        _put_misfits_last(field.by_row[i], cols, pattern, noise, gains)
    return gains


@helper
def _put_misfits_last(
    values: np.ndarray, cols: np.ndarray, pattern: np.ndarray, noise: float, gains: np.ndarray
) -> None:
    """Lower the gain of the columns on which a row that must belong leaves the pattern."""
    offset, present = 0.0, 1e-9
    for j in cols:
        if values[j] == values[j]:
            offset += values[j] - pattern[j]
            present += 1
    for j in range(len(values)):
        distance = (values[j] - pattern[j] - offset / present) ** 2 / noise
        if not distance < 6:
            gains[j] = min(gains[j], -distance if distance == distance else NEVER)


@helper
def _quick_log(value: Any) -> Any:
    """The natural logarithm to within 0.004, read from a float32's bits so that it vectorises."""
    bits = np.float32(value).view(np.int32)
    fraction = np.float32(np.int32(bits & 0x7FFFFF)) * np.float32(2.0**-23)
    linear = np.float32(bits) * np.float32(2.0**-23) - np.float32(127)
    return (linear + np.float32(0.3466) * fraction * (np.float32(1) - fraction)) * np.float32(0.6931472)


@float_kernel
def row_gains(
    field: Field,
    cols: np.ndarray,
    pattern: np.ndarray,
    noise: float,
    measured: float,
    flat_counts: bool,
    whole: bool | np.bool_,
) -> np.ndarray:
    """Each row's gain. A missing cell costs one nat, or rules the row out if it must be `whole`."""
    n_rows = field.by_col.shape[1]
    own, swing = _own_pattern(pattern, field.trend, cols, measured)
    gains, moments = np.empty(n_rows, np.float32), np.empty((5, _ROWS_IN_CACHE), np.float32)
    counts, sums, squares, own_sums, own_squares = moments[0], moments[1], moments[2], moments[3], moments[4]
    zero, one, half, width = np.float32(0), np.float32(1), np.float32(0.5), np.float32(len(cols))
    toll = np.float32(0 if flat_counts else _toll(1 + swing / noise))
    fewest = width if whole else np.float32(2)
    for start in range(0, n_rows, _ROWS_IN_CACHE):
        part = slice(start, start + _ROWS_IN_CACHE)
        moments.fill(0)
        for j in cols:
            values, level, lift = field.by_col[j][part], np.float32(pattern[j]), np.float32(own[j])
            for i in range(len(values)):
                present = values[i] == values[i]
                residual = values[i] - level if present else zero
                plain = residual + lift if present else zero
                counts[i] += one if present else zero
                sums[i] += residual
                squares[i] += residual * residual
                own_sums[i] += plain
                own_squares[i] += plain * plain
        out, spreads, least_noises = gains[part], field.row_spread[part], field.least_noises[part]
        for i in range(len(out)):
            freedom = (counts[i] - one) * np.float32(measured)
            row_noise = max(np.float32(noise), least_noises[i])
            misfit = squares[i] - sums[i] * sums[i] / counts[i]
            variation = own_squares[i] - own_sums[i] * own_sums[i] / counts[i]
            spread = max(
                variation / freedom, least_noises[i], spreads[i] * spreads[i] if flat_counts else zero
            )
            gain = (
                freedom * (_quick_log(spread / row_noise) - toll)
                + variation / spread
                - misfit / np.float32(noise)
            )
            out[i] = half * gain + counts[i] - width if counts[i] >= fewest else np.float32(NEVER)
    return gains
