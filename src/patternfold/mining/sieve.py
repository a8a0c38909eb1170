"""Quick tests that discard rows and columns which cannot be in a cluster. They never discard one that can."""

import numpy as np

from patternfold.core.grid import FAR, difference
from patternfold.core.jit import bare_helper
from patternfold.mining.primitives import at

_BINS_PER_WINDOW = 16  # More would pass fewer rows that lie just outside δ, but take longer to slide over.


def bin_shifts(delta: int) -> tuple[int, int]:
    """log2 of two bin widths: one a fraction of δ, and one that is at least δ."""
    return (delta // _BINS_PER_WINDOW).bit_length(), max(delta - 1, 0).bit_length()


@bare_helper
def sieve(
    line: np.ndarray,
    anchor: np.ndarray,
    rows: np.ndarray,
    live: np.ndarray,
    limits: tuple[int, int, int, int],
    gaps: np.ndarray,
    counts: np.ndarray,
) -> tuple[int, int]:
    """Keep those of `rows[live]` that may share a δ-window on line - anchor with enough others.

    They move to the front of `live`, and their number is returned with the work. `counts` is all zero before
    and after.
    """
    delta, min_rows, fine_shift, coarse_shift = limits
    n = len(live)
    low, high = FAR, 0
    for i in range(n):
        row = at(rows[at(live[i])])
        gaps[i] = gap = difference(line[row], anchor[row])
        low, high = min(low, gap), max(high, gap)
    if high - low <= delta:
        return n, n

    work, most_bins = 0, min(4 * n + 64, len(counts) - 2 * _BINS_PER_WINDOW - 2)
    if delta == 0 or (high - low) >> fine_shift > most_bins:
        work = 11 * n // 2
        n = _sieve_hashed(live, gaps, counts, coarse_shift, min(delta, 1), min_rows)
        if delta == 0 or n < min_rows:
            return n, work
        low, high = FAR, 0
        for i in range(n):
            low, high = min(low, gaps[i]), max(high, gaps[i])
        if (high - low) >> fine_shift > most_bins:
            return n, work
    work += 4 * n + ((high - low) >> fine_shift) // 2
    return _sieve_sliding(live[:n], gaps, counts, low, high, fine_shift, delta, min_rows), work


@bare_helper
def _sieve_hashed(
    live: np.ndarray, gaps: np.ndarray, counts: np.ndarray, shift: int, reach: int, min_rows: int
) -> int:
    """For scattered gaps: a window lies in two neighbouring bins, or one at δ=0. Keeps `gaps` in step."""
    n, mask = len(live), len(counts) - 1
    bins = gaps[n:]
    fullest = 0
    for i in range(n):
        bins[i] = slot = gaps[i] >> shift & mask
        counts[at(slot)] += 1
        fullest = max(fullest, counts[at(slot)])
    kept = 0
    if fullest * (1 + reach) >= min_rows:
        for i in range(n):
            slot = bins[i]
            company = counts[at(slot)]
            if reach:
                company += max(counts[at(slot - 1 & mask)], counts[at(slot + 1 & mask)])
            live[at(kept)], gaps[at(kept)] = live[i], gaps[i]
            kept += company >= min_rows
    for i in range(n):
        counts[at(bins[i])] = 0
    return kept


@bare_helper
def _sieve_sliding(
    live: np.ndarray,
    gaps: np.ndarray,
    counts: np.ndarray,
    low: int,
    high: int,
    shift: int,
    delta: int,
    min_rows: int,
) -> int:
    """For gaps in a narrow range: slide a window over their histogram."""
    n, n_bins = len(live), ((high - low) >> shift) + 1
    reach = (delta + (1 << shift) - 1) >> shift
    bins = counts[reach:]
    for i in range(n):
        bins[at((gaps[i] - low) >> shift)] += 1
    # Each bin, as it leaves the window, is replaced by whether a full window has held it.
    in_window, last_full = 0, -FAR
    for i in range(n_bins + reach):
        in_window += bins[i]
        last_full = i if in_window >= min_rows else last_full
        in_window -= counts[i]
        counts[i] = last_full >= i - reach
    kept = 0
    if last_full >= 0:
        for i in range(n):
            live[at(kept)] = live[i]
            kept += bins[at((gaps[i] - low) >> shift)]
        for i in range(n_bins + reach):
            counts[i] = 0
    return kept
