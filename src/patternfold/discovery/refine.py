"""From a seed to a module: rows and columns that follow one pattern, up to Gaussian noise.

Columns and rows are chosen in turn. Each stays if it gains more than it costs to pick it out from the rest.
"""

from typing import NamedTuple

import numpy as np

from patternfold.core.jit import float_kernel, helper
from patternfold.discovery.field import Field
from patternfold.discovery.gains import NEVER, Rules, column_gains, fit_columns, noise_on, row_gains
from patternfold.stats.signal import log_choose

_ROUNDS = 10


class Seed(NamedTuple):
    """Where a module starts, how large it may grow, and whether a flat block counts."""

    rows: np.ndarray
    cols: np.ndarray
    max_rows: int
    max_cols: int
    flat_counts: bool


@float_kernel
def best_lines(gains: np.ndarray, bar: float, least: int, most: int, forced: np.ndarray) -> np.ndarray:
    """The `forced` positions, and those whose gain passes `bar`. It moves to give `least` to `most`."""
    gains = gains.copy()
    for i in forced:
        gains[i] = np.inf
    low, high = NEVER, np.inf
    for _ in range(50):
        count, level = np.int32(0), np.float32(bar)
        for i in range(len(gains)):
            count = np.int32(count + (gains[i] > level))
        if count < least:
            high, bar = bar, max((low + bar) / 2, bar - 2 * abs(bar) - 1)
        elif count > most:
            low, bar = bar, min((high + bar) / 2, bar + 2 * abs(bar) + 1)
        else:
            low = bar
            break
    chosen, size = np.empty(len(gains), np.int64), 0
    for i in range(len(gains)):
        if gains[i] > np.float32(low):
            chosen[size] = i
            size += 1
    return chosen[:size].copy()


@helper
def _odds_against(size: int, total: int) -> float:
    return np.log(max(total - size, size) / size)


@float_kernel
def refine(field: Field, rules: Rules, seed: Seed) -> tuple[np.ndarray, np.ndarray, float]:
    """Return the module's rows, columns and gain over chance, which is -inf if it came to nothing."""
    n_rows, n_cols = field.by_row.shape
    rows, cols, max_rows, max_cols, flat_counts = seed
    gain = -np.inf
    for turn in range(_ROUNDS):
        columns = fit_columns(field, rows, cols)
        gains = column_gains(field, rules, columns, cols, flat_counts)
        # Columns come a few at a time, so that the rows can follow.
        most = max(min(2 * len(cols), max_cols), rules.min_cols)
        cols = best_lines(gains, _odds_against(len(cols), n_cols), rules.min_cols, most, rules.cols)
        if len(cols) < rules.min_cols:
            return rows, cols, -np.inf
        noise, measured = noise_on(columns, cols, field.least_noise, rules.max_noise)
        gains = row_gains(field, cols, columns.pattern, noise, measured, flat_counts, np.bool_(False))
        rows = best_lines(gains, _odds_against(len(rows), n_rows), rules.min_rows, max_rows, rules.rows)
        if len(rows) < rules.min_rows:
            return rows, cols, -np.inf

        previous, gain = gain, -log_choose(n_rows, len(rows)) - log_choose(n_cols, len(cols))
        gain -= len(cols) * measured * np.log1p(len(rows) / noise) / 2
        for i in rows:
            gain += gains[i]
        if abs(gain - previous) < 0.02 * abs(gain) or (turn > 2 and gain < min(previous + 2, 0)):
            break
    return rows, cols, gain
