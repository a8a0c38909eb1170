"""Signal, the score that clusters are ranked by: log(rows) x sqrt(amplitude) x (agreement - rivals').

Amplitude is the size of the members' swings, over that of a usual row. Agreement is their mean correlation
with one another, and the rivals are the nearest rows outside. Size counts only by its logarithm, or a faint
factor that most rows have would outrank every small, sharp group. A maximal pCluster has no rivals, since δ
sets its edge. The form was chosen on the regulons of three bacteria and the gene sets of two yeast studies.
"""

from typing import Any, NamedTuple

import numpy as np

from patternfold.core.chunks import live_lines, row_chunks, sample_rows
from patternfold.core.jit import float_kernel, helper
from patternfold.core.matrix import Matrix
from patternfold.core.tightness import pattern_values
from patternfold.results.batch import Batch
from patternfold.stats.background import Background, measure_background, row_facts

# A flat block is taken to swing by this variance, in units, so that flat blocks rank too: last, and by size.
_LEAST_SWING = 1e-4
# The trend is itself estimated, so a pattern must depart from it by more than this variance, in units.
_TREND_ERROR = 0.05
_BLOCK_CELLS = 20_000_000


def signal(n_rows: Any, amplitude: Any, agreement: Any, rivals: Any = 0.0) -> Any:
    return np.log(n_rows) * np.sqrt(amplitude) * np.maximum(agreement - rivals, 0)


def block_signal(n_rows: Any, share_of_cols: Any, swing: Any, noise: Any) -> Any:
    """The signal of blocks whose pattern and noise have these variances, in units.

    The amplitude is spread over all columns, or the sharpest few of a block's would outrank the whole.
    """
    swing = swing + _LEAST_SWING
    return signal(n_rows, np.sqrt(swing) * share_of_cols, swing / (swing + noise))


class ScoredValues(NamedTuple):
    """Dense values in units, with each column's trend and number of values, and each row's floor and step."""

    values: np.ndarray
    trend: np.ndarray
    counts: np.ndarray
    floors: np.ndarray
    steps: np.ndarray


class Scorer:
    """The signal of any pClusters of one matrix."""

    def __init__(self, matrix: Matrix, pattern: str) -> None:
        self._matrix, self._pattern = matrix, pattern
        self._floors, self._steps = np.full(matrix.shape[0], np.nan), np.zeros(matrix.shape[0])
        self._counts = np.full(matrix.shape[1], float(matrix.shape[0]))
        if matrix.preparation.kind == "ratings":  # Ratings have no floor, and may be too many to make dense.
            self._background = self._measure_ratings()
            return
        for rows in row_chunks(matrix.shape):
            _, self._floors[rows], self._steps[rows] = row_facts(self._values(rows))
        live = np.flatnonzero(live_lines(matrix, axis=1))
        sample = self._values(live[sample_rows((len(live), matrix.shape[1]))])
        n_floored = (sample == np.fmin.reduce(sample, axis=None, initial=np.inf)).sum(axis=1)
        self._background = measure_background(sample - row_facts(sample).medians[:, None], n_floored)

    def signals(self, batch: Batch) -> np.ndarray:
        """Only the rows and columns that the batch uses are made dense."""
        rows, row_places = _used(batch.rows, self._matrix.shape[0])
        cols, col_places = _used(batch.cols, self._matrix.shape[1])
        if len(rows) * len(cols) > _BLOCK_CELLS and batch.size > 1:
            halves = np.array_split(np.arange(batch.size), 2)
            return np.concatenate([self.signals(batch.take(half)) for half in halves])
        trend, unit = self._background
        scored = ScoredValues(
            self._values(rows, cols) / unit,
            trend[cols] / unit,
            self._counts[cols],
            self._floors[rows] / unit,
            self._steps[rows] / unit,
        )
        places = row_places, batch.row_starts.copy(), col_places, batch.col_starts.copy()
        swings, noises, measured = figures = np.empty((3, batch.size))
        _fill_variances(scored, places, np.empty(scored.values.shape[1]), figures)
        return measured * block_signal(batch.n_rows, batch.n_cols / self._matrix.shape[1], swings, noises)

    def _values(self, rows: np.ndarray | slice, cols: np.ndarray | slice = slice(None)) -> np.ndarray:
        return pattern_values(self._matrix.block(rows, cols), self._pattern)

    def _measure_ratings(self) -> Background:
        """An item's trend is its mean rating, each less its user's mean."""
        from patternfold.core.ratings import stored_ratings

        table = stored_ratings(self._matrix).tocoo()
        values = pattern_values(table.data, self._pattern)
        users, items, values = (part[~np.isnan(values)] for part in (*table.coords, values))
        values -= np.bincount(users, values)[users] / np.bincount(users)[users]
        self._counts = np.maximum(np.bincount(items, minlength=table.shape[1]), 1.0)
        trend = np.bincount(items, values, table.shape[1]) / self._counts
        return Background(trend, float(np.sqrt(np.sum(values**2) / max(len(values), 1))) or 1.0)


def _used(members: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The distinct members, and each member's place among them."""
    used = np.zeros(count, bool)
    used[members] = True
    return np.flatnonzero(used), (np.cumsum(used, dtype=np.int32) - 1)[members]


@float_kernel
def _fill_variances(
    scored: ScoredValues, batch: tuple[np.ndarray, ...], pattern: np.ndarray, figures: np.ndarray
) -> None:
    """Put `block_variances` of each cluster in the three lines of `figures`. `pattern` is scratch."""
    all_rows, row_starts, all_cols, col_starts = batch
    for c in range(len(row_starts) - 1):
        rows, cols = all_rows[row_starts[c] : row_starts[c + 1]], all_cols[col_starts[c] : col_starts[c + 1]]
        figures[0, c], figures[1, c], figures[2, c] = _block_variances(scored, rows, cols, pattern)


@float_kernel
def block_variances(scored: ScoredValues, rows: np.ndarray, cols: np.ndarray) -> tuple[float, float, float]:
    """The variance of a block's own pattern, that of its noise, and the share of its cells off the floor."""
    return _block_variances(scored, rows, cols, np.empty(len(cols)))


@helper
def _block_variances(
    scored: ScoredValues, rows: np.ndarray, cols: np.ndarray, pattern: np.ndarray
) -> tuple[float, float, float]:
    noise, measured, rounding = _fit_shift(scored.values, rows, cols, pattern), 0, 0.0
    for i in rows:
        rounding += scored.steps[i] ** 2 / 12 / len(rows)
        for j in cols:
            measured += scored.values[i, j] != scored.floors[i]
    swing = max(_own_swing(scored, pattern, cols, len(rows)) - noise / len(rows), 0.0)
    return swing, noise + rounding, measured / (len(rows) * len(cols))


@helper
def _fit_shift(values: np.ndarray, rows: np.ndarray, cols: np.ndarray, pattern: np.ndarray) -> float:
    """Fill the start of `pattern` with the block's column means, and return the variance about the fit."""
    height, width, first = len(rows), len(cols), values[rows[0]]
    for j in range(width):
        pattern[j] = 0.0
    # Measured from the first row and column, so that large offsets cost no precision.
    squares = 0.0
    for i in rows:
        offset, total = values[i, cols[0]] - first[cols[0]], 0.0
        for j in range(width):
            residual = values[i, cols[j]] - first[cols[j]] - offset
            pattern[j] += residual
            total += residual
            squares += residual * residual
        squares -= total * total / width
    total = 0.0
    for j in range(width):
        total += pattern[j]
        squares -= pattern[j] ** 2 / height
        pattern[j] = pattern[j] / height + first[cols[j]] - first[cols[0]]
    return max(squares + total * total / (height * width), 0.0) / ((height - 1) * (width - 1))


@helper
def _own_swing(scored: ScoredValues, pattern: np.ndarray, cols: np.ndarray, height: int) -> float:
    """The pattern's variance about the nearest `level + share * trend`.

    The share may be below 1, since rows near a floor follow the trend only in part. It must be, if the
    cluster's own rows are most of those that made the trend.
    """
    width = len(cols)
    pattern_mean = trend_mean = others = 0.0
    for j in range(width):
        pattern_mean += pattern[j] / width
        trend_mean += scored.trend[cols[j]] / width
        others += (1 - height / scored.counts[cols[j]]) / width
    squares = cross = trend_squares = 0.0
    for j in range(width):
        own, trend = pattern[j] - pattern_mean, scored.trend[cols[j]] - trend_mean
        squares, cross, trend_squares = (
            squares + own * own,
            cross + own * trend,
            trend_squares + trend * trend,
        )
    share = min(max(cross / (trend_squares + 1e-300), 0.0), 1.5 * others, 1.0)
    followed = share * share * trend_squares
    return (squares - 2 * share * cross + followed) / (width - 1) - _TREND_ERROR * min(followed / width, 1.0)
