"""Floors that were hidden when each row was centred, scaled or freed of a batch.

In log-CPM a zero count is a value of its column's own. Arithmetic on a row moves those values, so that all
low rows seem to share a pattern. But rows of nothing but zeros stay identical, and so show what it is.
"""

import numpy as np

from patternfold.core.chunks import row_chunks
from patternfold.stats.background import column_floors

_FEWEST_ROWS, _FEWEST_COLS = 3, 8
# A cell is on the floor to within this share of the floor's own spread, which allows for a file's rounding.
_TOLERANCE = 0.04
# Two cells make any line, and among many, some more are on it by chance.
_FEWEST_ON_LINE, _LEAST_ON_LINE = 4, 1 / 8
_LEAST_FLOORED = 1 / 3  # of a row's cells. With fewer, its noise outweighs the floor's pattern.
_MOST_UNDER, _LEAST_RISE = 1 / 8, 15  # of its cells, and in tolerances
_LEAST_ODDS = 4  # of rising to falling. Noise gives 1.
_PAIRS, _PAIRS_IN_MODE = 120, 8  # A third of the cells on the floor make a ninth of the pairs.


def with_floors_restored(values: np.ndarray) -> np.ndarray:
    """Values in which such cells lie on their column's floor again. Without any, the same array."""
    if (floor := _repeated_row(values)) is None or np.isfinite(column_floors(values)).any():
        return values
    chunks = [values[rows] for rows in row_chunks((len(values), 4 * _PAIRS))]
    heights, rise_far = map(np.concatenate, zip(*(_heights(chunk, floor) for chunk in chunks), strict=True))
    # Rows that lie on the line by chance, as in a tight program with a repeated row, fall as often as rise.
    n_falling = sum(_heights(-chunk, -floor)[1].sum() for chunk in chunks)
    return floor + heights if rise_far.sum() >= _LEAST_ODDS * (n_falling + 2) else values


def _repeated_row(values: np.ndarray) -> np.ndarray | None:
    """The commonest row, if it is common and has as many levels as depths would give."""
    if values.shape[1] < _FEWEST_COLS:
        return None
    keys = values @ np.random.default_rng(0).random((values.shape[1],), values.dtype)
    with np.errstate(over="ignore"):  # A row with a wild value is not the common one.
        keys = keys.astype(np.float32)  # which hides how BLAS rounded each row's sum
    _, firsts, counts = np.unique(keys, True, return_counts=True, equal_nan=False)
    row = values[firsts[counts.argmax()]].astype(np.float64)
    is_common = np.sum((values[:, :_FEWEST_COLS] == row[:_FEWEST_COLS]).all(axis=1)) >= _FEWEST_ROWS
    return row if is_common and 2 * len(np.unique(row)) > len(row) else None


def _heights(values: np.ndarray, floor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's height above the floor, and which rows both meet it and rise far from it.

    A row that never meets it is put clear of it, as its own level is lost.
    """
    slopes = _commonest_slopes(values, floor)
    residuals, tolerances = values - slopes[:, None] * floor, _TOLERANCE * floor.std() * slopes
    is_floored = _are_tied(residuals, tolerances)
    # Each batch has a level of its own. Heights are from the lowest.
    heights = residuals - np.fmin.reduce(np.where(is_floored, residuals, np.inf), axis=1)[:, None]
    heights[is_floored] = 0
    meets = (is_floored.mean(axis=1) >= _LEAST_FLOORED) & (np.mean(heights < 0, axis=1) < _MOST_UNDER)
    rise_far = meets & (np.fmax.reduce(heights, axis=1) > _LEAST_RISE * tolerances)
    clear = values - np.fmin.reduce(values, axis=1)[:, None] + floor.max() + np.ptp(floor) - floor
    return np.where(meets[:, None], np.maximum(heights, 0), clear), rise_far


def _commonest_slopes(values: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """Of each row against the floor, over pairs of columns whose floors lie well apart."""
    low, high = np.nonzero(floor[:500, None] + floor[:500].std() / 2 < floor[:500])
    pairs = np.random.default_rng(0).permutation(len(low))[:_PAIRS]
    slopes = (values[:, high[pairs]] - values[:, low[pairs]]) / (floor[high[pairs]] - floor[low[pairs]])
    slopes = np.sort(np.where(slopes > 0, slopes, np.nan), axis=1)
    reach = max(len(pairs) * _PAIRS_IN_MODE // _PAIRS, 2)
    narrowest = np.nan_to_num(slopes[:, reach:] / slopes[:, :-reach], nan=np.inf).argmin(axis=1)
    return slopes[np.arange(len(slopes)), narrowest + reach // 2]


def _are_tied(residuals: np.ndarray, tolerances: np.ndarray) -> np.ndarray:
    """Which cells are within their row's tolerance of enough others."""
    order = np.argsort(residuals, axis=1)
    reach = max(_FEWEST_ON_LINE, int(_LEAST_ON_LINE * residuals.shape[1])) - 1
    ordered = np.take_along_axis(residuals, order, axis=1)
    starts_tie = ordered[:, reach:] - ordered[:, :-reach] <= tolerances[:, None]
    in_order, is_tied = np.zeros((2, *residuals.shape), bool)
    for step in range(reach + 1):
        in_order[:, step : step + starts_tie.shape[1]] |= starts_tie
    np.put_along_axis(is_tied, order, in_order, axis=1)
    return is_tied
