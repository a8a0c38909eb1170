"""Seeds for blocks that are no brighter than their background.

The rows of a pattern agree on the difference of any two of its columns, so they make a spike in that
difference's histogram. The rows under a spike are then searched for a column in which they spike again.
Nothing here tells rows from columns: a wide matrix is passed transposed.
"""

from typing import Any

import numpy as np

from patternfold.core.jit import float_kernel, helper

_REACH = 4.0  # a histogram spans this many spreads either way
_GROWTH_BINS, _GROWTH_SPAN = 64, 3  # in a further column's histogram, and in its spike
_SEED_COLS = 6  # By then few chance rows are left, and the fit finds the other columns.


@helper
def _excess(seen: Any, expected: Any) -> Any:
    """Close to the Poisson deviance, without its logarithm. Negative for a shortfall."""
    surplus = seen - expected
    return surplus * abs(surplus) * np.float32(3) / (seen + expected + expected + np.float32(2))


@helper
def _bin(position: Any, n_bins: int) -> Any:
    """Bins 0 and n_bins - 1 take what is missing or out of reach."""
    return np.int32(min(position, np.float32(n_bins - 1)) if position > 0 else np.float32(0))


def find_spikes(by_col: np.ndarray, pairs: np.ndarray, jitter: np.ndarray) -> np.ndarray:
    """Two spikes for each pair of columns, each as (excess, least difference, greatest, rows).

    What to expect is learnt from the pairs together, so tails of any weight are allowed for.
    """
    n_rows, n_bins = by_col.shape[1], 256
    while n_bins < min(n_rows // 8, 2048):
        n_bins *= 2
    below, usual = np.zeros((len(pairs), n_bins), np.float32), np.zeros(n_bins, np.float32)
    scratch = (
        np.empty(len(pairs)),
        np.empty(len(pairs)),
        np.empty(n_rows, np.float32),
        np.empty(n_rows, np.int32),
    )
    spikes = np.zeros((len(pairs), 2, 4))
    _find_spikes(by_col, pairs, jitter, below, usual, scratch, spikes)
    return spikes


@float_kernel
def _find_spikes(
    by_col: np.ndarray,
    pairs: np.ndarray,
    jitter: np.ndarray,
    below: np.ndarray,
    usual: np.ndarray,
    scratch: tuple[np.ndarray, ...],
    spikes: np.ndarray,
) -> None:
    """`below` becomes each pair's cumulative histogram, and `usual` their sum."""
    n_rows, n_bins = by_col.shape[1], len(usual)
    starts, widths, differences, bins = scratch
    for pair in range(len(pairs)):
        first, second = by_col[pairs[pair, 0]], by_col[pairs[pair, 1]]
        total, present, deviation = np.float32(0), np.float32(1e-9), np.float32(1e-9)
        for i in range(n_rows):
            difference = differences[i] = second[i] - first[i] + jitter[i]
            total += difference if difference == difference else np.float32(0)
            present += np.float32(difference == difference)
        mean = total / present
        for i in range(n_rows):
            deviation += abs(differences[i] - mean) if differences[i] == differences[i] else np.float32(0)
        widths[pair] = 2.5 * _REACH * deviation / present / n_bins
        starts[pair] = mean - widths[pair] * n_bins / 2
        start, scale = np.float32(starts[pair]), np.float32(1 / widths[pair])
        for i in range(n_rows):
            bins[i] = _bin((differences[i] - start) * scale, n_bins)
        counts = below[pair]
        for i in range(n_rows):
            counts[np.uint32(bins[i])] += 1
        counts[0] = 0
        for b in range(1, n_bins):
            counts[b] += counts[b - 1]
        for b in range(n_bins):
            usual[b] += counts[b]

    for pair in range(len(pairs)):
        counts = below[pair]
        share = counts[-1] / max(usual[-1], np.float32(1))
        span = 2
        while span <= n_bins // 8:
            for b in range(0, n_bins - 1 - span, max(1, span // 4)):
                excess = _excess(counts[b + span] - counts[b], (usual[b + span] - usual[b]) * share)
                spike = spikes[pair, 0 if 2 * b + span < n_bins else 1]
                if excess > spike[0] and 3 * (counts[b + span] - counts[b]) < n_rows + 30:
                    spike[0] = excess
                    spike[1] = starts[pair] + (b + 1) * widths[pair]
                    spike[2] = spike[1] + span * widths[pair]
                    spike[3] = counts[b + span] - counts[b]
            span *= 2


@float_kernel
def follow_spike(
    by_row: np.ndarray,
    by_col: np.ndarray,
    centres: np.ndarray,
    spreads: np.ndarray,
    jitter: np.ndarray,
    pair: np.ndarray,
    spike: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, float]:
    """Add the columns in which the spike's rows spike again. Return rows, columns and total excess."""
    n_rows, n_cols = by_row.shape
    rows, offsets = np.empty(n_rows, np.int64), np.empty(n_rows, np.float32)
    first, second = by_col[pair[0]], by_col[pair[1]]
    size = 0
    for i in range(n_rows):
        rows[size] = i
        offsets[size] = (first[i] + second[i]) / 2
        difference = second[i] - first[i] + jitter[i]
        size += (spike[1] <= difference) & (difference <= spike[2])
    cols = np.empty(_SEED_COLS, np.int64)
    cols[0], cols[1] = pair[0], pair[1]
    taken, merit = 2, spike[0]
    starts, scales = np.empty(n_cols, np.float32), np.empty(n_cols, np.float32)
    while taken < min(_SEED_COLS, n_cols) and size > 5:
        mean = variance = 0.0
        for r in range(size):
            mean += offsets[r] / size
        for r in range(size):
            offsets[r] -= mean
            variance += offsets[r] ** 2 / size
        for j in range(n_cols):
            reach = _REACH * np.sqrt(spreads[j] ** 2 + variance)
            starts[j], scales[j] = centres[j] - reach, _GROWTH_BINS / 2 / reach
        counts = _histograms(by_row, rows[:size], offsets, jitter, starts, scales)
        excess, col, low = _tallest_spike(counts, cols[:taken])
        if excess <= 0:
            break
        cols[taken] = col
        taken += 1
        merit += excess
        kept = 0
        for r in range(size):
            i = rows[r]
            residual = by_col[col, i] - offsets[r]
            rows[kept], offsets[kept] = i, offsets[r] + residual / taken
            position = (residual + jitter[i] - starts[col]) * scales[col]
            kept += (low - 0.5 <= position) & (position <= low + _GROWTH_SPAN + 0.5)
        size = kept
    return rows[:size].copy(), cols[:taken], merit


@helper
def _histograms(
    by_row: np.ndarray,
    rows: np.ndarray,
    offsets: np.ndarray,
    jitter: np.ndarray,
    starts: np.ndarray,
    scales: np.ndarray,
) -> np.ndarray:
    """Cumulative counts, bins down and columns across, of the rows' values less their offsets."""
    n_cols = by_row.shape[1]
    counts = np.zeros((_GROWTH_BINS, n_cols), np.int32)
    flat, cells = counts.reshape(-1), np.empty(n_cols, np.uint32)
    for r in range(len(rows)):
        values, offset = by_row[rows[r]], np.float32(offsets[r] - jitter[rows[r]])
        for j in range(n_cols):
            cells[j] = _bin((values[j] - offset - starts[j]) * scales[j], _GROWTH_BINS) * n_cols + j
        for j in range(n_cols):
            flat[cells[j]] += 1
    for b in range(2, _GROWTH_BINS):
        for j in range(n_cols):
            counts[b, j] += counts[b - 1, j]
    for j in range(n_cols):
        counts[0, j] = 0
    return counts


@helper
def _tallest_spike(counts: np.ndarray, taken: np.ndarray) -> tuple[Any, int, int]:
    """The excess, column and first bin of the window that most exceeds the average column."""
    n_bins, n_cols = counts.shape
    for j in taken:
        for b in range(n_bins):
            counts[b, j] = 0
    usual = np.empty(n_bins, np.float32)
    for b in range(n_bins):
        total = 0
        for j in range(n_cols):
            total += counts[b, j]
        usual[b] = total / (n_cols - len(taken))
    best, col, low = np.float32(0), 0, 0
    for b in range(n_bins - 1 - _GROWTH_SPAN):
        upper, lower = counts[b + _GROWTH_SPAN], counts[b]
        most = np.int32(0)
        for j in range(n_cols):
            most = max(most, np.int32(upper[j] - lower[j]))
        excess = _excess(np.float32(most), usual[b + _GROWTH_SPAN] - usual[b])
        if excess > best:
            best, col, low = excess, 0, b + 1
            while upper[col] - lower[col] != most:
                col += 1
    return best, col, low
