"""Each row's values as ranks, so that no increasing transform of a row can change a trend."""

import numpy as np

from patternfold.core.chunks import row_chunks
from patternfold.core.jit import kernel
from patternfold.stats.background import column_floors

# A value belongs to one column if that has it this many times as often as the usual column does.
_OWN_VALUE = 3


def row_ranks(values: np.ndarray) -> np.ndarray:
    """Mid-ranks as float32, scaled to lie about 0 with a range of 1. NaN is missing."""
    ranks = np.empty(values.shape, np.float32)
    for rows in row_chunks(values.shape):
        chunk = np.ascontiguousarray(values[rows], np.float64)
        _fill_ranks(chunk, np.argsort(chunk, axis=1), ranks[rows])
    return ranks


def without_column_lattices(values: np.ndarray) -> np.ndarray:
    """Detection limits and low counts that differ by column, as in log-CPM, are made missing.

    All the rows that have them would rank those columns in one order, that of their depths.
    """
    floors = column_floors(values)
    if len(np.unique(floors[np.isfinite(floors)])) < 2:
        return values
    everywhere, counts_everywhere = np.unique(values, return_counts=True)
    kept = np.array(values, np.float64)
    for column in kept.T:
        levels, which, counts = np.unique(column, return_inverse=True, return_counts=True)
        usual = counts_everywhere[np.searchsorted(everywhere, levels)] / values.shape[1]
        column[(counts >= np.maximum(_OWN_VALUE * usual, 3))[which]] = np.nan
    return kept


@kernel
def _fill_ranks(values: np.ndarray, orders: np.ndarray, ranks: np.ndarray) -> None:
    for i in range(len(values)):
        row, order, count = values[i], orders[i], 0
        for j in range(len(row)):
            ranks[i, j] = np.nan
            count += row[j] == row[j]
        start = 0
        while start < count:
            stop = start + 1
            while stop < count and row[order[stop]] == row[order[start]]:
                stop += 1
            for place in range(start, stop):
                ranks[i, order[place]] = (start + stop) / 2 / count - 0.5
            start = stop
