"""Small steps that both searches use. `cells[col, row]` holds grid values."""

from typing import Any

import numpy as np

from patternfold.core.grid import FAR, MISSING, difference
from patternfold.core.jit import bare_helper

# An unsigned index spares Numba's check for a negative one, which costs a third of a tight loop.
at = np.uint64

SORT_COUNTERS = 1 << 11
_CACHE_LINE = 128  # bytes, on the processors with the longest
_FEW = 24
_STRIP_CELLS = 1 << 15

NO_FIT, FITS, TWIN = 0, 1, 2


def unshared(length: int, dtype: Any = np.int64) -> np.ndarray:
    """Zeros for one thread to write. Unpadded, a small array may share a cache line with another's."""
    return np.zeros(length + 2 * _CACHE_LINE, dtype)[_CACHE_LINE:-_CACHE_LINE]


def transposed_copy(array: np.ndarray) -> np.ndarray:
    """A contiguous transpose, copied in strips that stay in the cache."""
    out = np.empty(array.shape[::-1], array.dtype)
    height = max(32, _STRIP_CELLS // array.shape[1])
    for start in range(0, len(array), height):
        out[:, start : start + height] = array[start : start + height].T
    return out


@bare_helper
def argsort(keys: np.ndarray, order: np.ndarray, scratch: np.ndarray) -> None:
    """Fill `order` with the stable order of `keys`. `scratch` holds len(keys) + SORT_COUNTERS."""
    n = len(keys)
    if n <= _FEW:
        for i in range(n):
            rank = 0
            for j in range(n):
                rank += keys[j] < keys[i] + (j < i)
            order[at(rank)] = i
        return

    low, high = FAR, -FAR
    for i in range(n):
        low, high = min(low, keys[i]), max(high, keys[i])
    bits = 6
    while 1 << bits < min(8 * n, SORT_COUNTERS):
        bits += 1
    digit_mask = (1 << bits) - 1
    counts, previous = scratch[:SORT_COUNTERS], scratch[SORT_COUNTERS:]
    shift = 0
    while shift == 0 or (shift < 63 and (high - low) >> shift):
        n_digits = min((high - low) >> shift, digit_mask) + 1
        for digit in range(n_digits):
            counts[digit] = 0
        for i in range(n):
            counts[at((keys[i] - low) >> shift & digit_mask)] += 1
            previous[i] = order[i] if shift else i
        start = 0
        for digit in range(n_digits):
            counts[digit], start = start, start + counts[digit]
        for i in range(n):
            digit = (keys[at(previous[i])] - low) >> shift & digit_mask
            order[at(counts[at(digit)])] = previous[i]
            counts[at(digit)] += 1
        shift += bits


@bare_helper
def sort_into(values: np.ndarray, out: np.ndarray, scratch: np.ndarray) -> None:
    """Copy `values` in ascending order."""
    ascending = True
    for i in range(len(values)):
        out[i] = values[i]
        ascending &= i == 0 or values[i - 1] < values[i]
    if not ascending:
        argsort(values, out, scratch)
        for i in range(len(values)):
            out[i] = values[at(out[i])]


@bare_helper
def next_window(keys: np.ndarray, start: int, previous_end: int, delta: int, least: int) -> tuple[int, int]:
    """The first maximal δ-window of sorted `keys` from `start` with `least` keys, or an empty one.

    It reaches beyond `previous_end`, the end of the window before it.
    """
    n = len(keys)
    while start + least <= n and previous_end < n:
        end = max(previous_end + 1, start + least)
        if keys[at(end - 1)] - keys[at(start)] <= delta:
            while end < n and keys[at(end)] - keys[at(start)] <= delta:
                end += 1
            return start, end
        start += 1
    return n, n


@bare_helper
def spread(line: np.ndarray, anchor: np.ndarray, rows: np.ndarray, delta: int) -> int:
    """How widely line - anchor varies over `rows`, or FAR if that exceeds δ or a cell is missing."""
    low, high = FAR, 0
    for row in rows:
        gap = difference(line[at(row)], anchor[at(row)])
        low, high = min(low, gap), max(high, gap)
        if high - low > delta or line[at(row)] == MISSING:
            return FAR
    return high - low


@bare_helper
def column_fit(cells: np.ndarray, col: int, rows: np.ndarray, cols: np.ndarray, delta: int) -> int:
    """Whether `col` can join the cluster. A TWIN is an exact shift of one of its columns."""
    for other in cols:
        width = spread(cells[col], cells[other], rows, delta)
        if width > delta:
            return NO_FIT
        if width == 0:
            return TWIN
    return FITS
