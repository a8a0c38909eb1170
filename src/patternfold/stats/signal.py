"""How much a block's shared pattern tells, against what it costs to pick the block out."""

import math
from typing import NamedTuple

import numpy as np

from patternfold.core.jit import float_kernel, helper
from patternfold.stats.background import baseline

# The gain is weighed by the share explained, to this power. Otherwise a faint factor that most rows have
# would outscore every tight cluster by sheer size.
TIGHTNESS_POWER = 2
# The trend is itself estimated, so a pattern must depart from it by more than this variance, in units.
_TREND_ERROR = 0.05


class Cells(NamedTuple):
    """Dense values with their background, in units: all of a matrix of `shape`, or a part of it."""

    values: np.ndarray
    trend: np.ndarray
    floors: np.ndarray
    least_noises: np.ndarray
    shape: tuple[int, int]


@helper
def log_choose(total: int, size: int) -> float:
    return math.lgamma(total + 1.0) - math.lgamma(size + 1.0) - math.lgamma(total - size + 1.0)


@helper
def swing_and_noise(
    values: np.ndarray, rows: np.ndarray, cols: np.ndarray, trend: np.ndarray, scratch: np.ndarray
) -> tuple[float, float]:
    """The variance of the block's own pattern, and the variance about it. `scratch` is 2 x n_cols."""
    height, width = len(rows), len(cols)
    pattern, own = scratch[0, :width], scratch[1, :width]
    first = values[rows[0]]
    for j in range(width):
        pattern[j], own[j] = 0.0, trend[cols[j]]
    # Measured from the first row and column, so that large offsets cost no precision.
    squares = 0.0
    for i in rows:
        offset, total = values[i, cols[0]] - first[cols[0]], 0.0
        for j in range(width):
            residual = np.float64(values[i, cols[j]] - first[cols[j]] - offset)
            pattern[j] += residual
            total += residual
            squares += residual * residual
        squares -= total * total / width
    total = 0.0
    for j in range(width):
        total += pattern[j]
        squares -= pattern[j] ** 2 / height
        pattern[j] = pattern[j] / height + first[cols[j]]
    noise = max(squares + total * total / (height * width), 0.0) / ((height - 1) * (width - 1))
    level, share = baseline(pattern, own)
    swing = followed = 0.0
    for j in range(width):
        swing += (pattern[j] - level - share * own[j]) ** 2
        followed += (share * own[j]) ** 2 / width
    return max(swing / (width - 1) - noise / height - _TREND_ERROR * min(followed, 1.0), 0.0), noise


@helper
def block_score(
    cells: Cells, rows: np.ndarray, cols: np.ndarray, spread: float, scratch: np.ndarray
) -> float:
    """The nats gained by knowing the pattern, less those spent on naming it and the members, plus one.

    The gain is over the block's own variance, which makes it the signal, unless `spread` is greater.
    A block that does not pay its way scores the share that it does pay, so no score is negative.
    """
    height, width = len(rows), len(cols)
    swing, noise = swing_and_noise(cells.values, rows, cols, cells.trend, scratch)
    measured, least_noise = 0, 0.0
    for i in rows:
        least_noise += cells.least_noises[i] / height
        for j in cols:
            measured += cells.values[i, j] != cells.floors[i]
    share = max(measured / (height * width), 1e-9)
    swing, noise = swing / share, noise / share + least_noise
    spread = max(spread, swing + noise)
    freedom = (height - 1) * (width - 1) * share
    gain = max(freedom * (np.log(spread / noise) - 1 + (swing + noise) / spread) / 2, 0.0)
    cost = log_choose(cells.shape[0], height) + log_choose(cells.shape[1], width)
    cost += (width - 1) * share * np.log1p(height * swing / noise) / 2
    return (
        1 + (gain - cost) * max(1 - noise / spread, 0.0) ** TIGHTNESS_POWER if gain >= cost else gain / cost
    )


@float_kernel
def signals(cells: Cells, batch: tuple[np.ndarray, ...]) -> np.ndarray:
    """Each cluster's signal. The batch holds positions in `cells.values`."""
    all_rows, row_starts, all_cols, col_starts = batch
    scores, scratch = np.empty(len(row_starts) - 1), np.empty((2, cells.values.shape[1]))
    for c in range(len(scores)):
        rows, cols = all_rows[row_starts[c] : row_starts[c + 1]], all_cols[col_starts[c] : col_starts[c + 1]]
        scores[c] = block_score(cells, rows, cols, 0.0, scratch)
    return scores
