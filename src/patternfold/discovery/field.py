"""The working copy that the search reads."""

from typing import NamedTuple

import numpy as np

from patternfold.core.chunks import present_means, row_chunks
from patternfold.core.tightness import pattern_values
from patternfold.stats.background import Background, row_facts

# Further out than this, in units, float32 sums of squares would lose the noise.
_FARTHEST = 1e4


class Field(NamedTuple):
    """Values less their row's median, in units of the usual spread, as float32 in both layouts.

    Spreads are standard deviations about the row and column effects. Noises are variances.
    """

    by_row: np.ndarray
    by_col: np.ndarray
    trend: np.ndarray
    row_spread: np.ndarray
    col_spread: np.ndarray
    medians: np.ndarray
    floors: np.ndarray
    least_noises: np.ndarray
    least_noise: float
    step: float

    def only(self, rows: np.ndarray) -> "Field":
        parts = {
            name: getattr(self, name)[rows]
            for name in ("by_row", "row_spread", "medians", "floors", "least_noises")
        }
        return self._replace(by_col=self.by_col.take(rows, axis=1), **parts)


def make_field(values: np.ndarray, pattern: str, background: Background) -> Field:
    n_rows, n_cols = values.shape
    by_row, by_col = np.empty((n_rows, n_cols), np.float32), np.empty((n_cols, n_rows), np.float32)
    trend = background.trend / background.unit
    row_spread, floors, least_noises = np.empty((3, n_rows), np.float32)
    medians = np.empty(n_rows)
    col_squares, col_counts = np.zeros((2, n_cols))
    for rows in row_chunks(values.shape):
        chunk = pattern_values(values[rows], pattern)
        facts = row_facts(chunk)
        medians[rows] = facts.medians
        by_row[rows] = np.clip((chunk - facts.medians[:, None]) / background.unit, -_FARTHEST, _FARTHEST)
        floors[rows] = np.clip((facts.floors - facts.medians) / background.unit, -_FARTHEST, _FARTHEST)
        least_noises[rows] = background.least_noises(np.minimum(facts.gaps, _FARTHEST * background.unit))
        by_col[:, rows] = by_row[rows].T
        residuals = by_row[rows] - trend.astype(np.float32)
        residuals -= present_means(residuals, axis=1)[:, None]
        squares = residuals**2
        row_spread[rows] = np.sqrt(present_means(squares, axis=1))
        col_squares += np.nansum(np.minimum(squares, 25), axis=0)
        col_counts += (squares >= 0).sum(axis=0)
    least = background.noise_floor / background.unit
    col_spread = np.sqrt(col_squares / np.maximum(col_counts, 1))
    spreads = np.maximum(row_spread, least), np.maximum(col_spread, least).astype(np.float32)
    medians = ((medians - np.median(medians)) / background.unit).clip(-_FARTHEST, _FARTHEST)
    step = background.step / background.unit
    return Field(by_row, by_col, trend, *spreads, medians, floors, least_noises, least**2, step)
