"""Seeds for trends: rows that rank a few columns high or low together.

A trend's first columns tend to lie low in each of its rows, and its last ones high. So its rows are too many
in the meet of two such sets, and again in the meet with a third. Sets of rows are held as bits.
"""

from typing import NamedTuple

import numpy as np

from patternfold.core.jit import helper, kernel, popcount

# The shares of a column's rows that count as low or high. A seed starts from two sets of the narrow kind.
_SHARES = (0.2, 0.35)
_MOST_SETS = 8
_LEAST_SURPRISE = 2.0  # nats, for a further set to narrow a seed


class RowSets(NamedTuple):
    """Set s is the low or the high rows of column `s % n_cols`. The narrow sets come first."""

    bits: np.ndarray
    shares: np.ndarray
    n_rows: int
    n_cols: int


def row_sets(by_col: np.ndarray) -> RowSets:
    """Cut at each column's own quantiles, so that a column which is high in all rows makes no seed."""
    n_cols, n_rows = by_col.shape
    ordered, counts = np.sort(by_col, axis=1), np.count_nonzero(by_col == by_col, axis=1)
    bits = np.zeros((2 * len(_SHARES), n_cols, -(-n_rows // 64) * 8), np.uint8)
    for kind, share in enumerate(_SHARES):
        places = (share * counts).astype(int)
        low, high = (
            ordered[np.arange(n_cols), at, None] for at in (places, np.maximum(counts - 1 - places, 0))
        )
        for side, members in enumerate((by_col < low, by_col > high)):
            bits[2 * kind + side, :, : -(-n_rows // 8)] = np.packbits(members, axis=1, bitorder="little")
    words = bits.reshape(-1, bits.shape[2]).view(np.uint64)
    return RowSets(words, np.bitwise_count(words).sum(axis=1) / n_rows, n_rows, n_cols)


@helper
def _surprise(count: int, total: int, share: float) -> float:
    """The binomial deviance of `count` out of `total`, halved; 0 unless that is more than the share."""
    if count <= total * share:
        return 0.0
    rest = total - count
    return count * np.log(count / (total * share)) + rest * np.log(max(rest, 1e-9) / (total * (1 - share)))


@kernel
def pair_surprises(sets: RowSets, pairs: np.ndarray) -> np.ndarray:
    """How far the meet of each pair of sets exceeds chance."""
    surprises = np.empty(len(pairs))
    for p in range(len(pairs)):
        first, second, count = sets.bits[pairs[p, 0]], sets.bits[pairs[p, 1]], 0
        for w in range(len(first)):
            count += popcount(first[w] & second[w])
        surprises[p] = _surprise(
            count, int(sets.shares[pairs[p, 0]] * sets.n_rows + 0.5), sets.shares[pairs[p, 1]]
        )
    return surprises


@kernel
def narrow_down(sets: RowSets, pairs: np.ndarray, fewest: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From each pair's meet, meet the most surprising set of another column, while `fewest` rows are left.

    Return each seed's rows as bits, its columns as a mask, and its total surprise.
    """
    seeds, merits = np.empty((len(pairs), sets.bits.shape[1]), np.uint64), np.zeros(len(pairs))
    is_taken = np.zeros((len(pairs), sets.n_cols), np.bool_)
    for p in range(len(pairs)):
        rows, size = seeds[p], 0
        for w in range(len(rows)):
            rows[w] = sets.bits[pairs[p, 0], w] & sets.bits[pairs[p, 1], w]
            size += popcount(rows[w])
        is_taken[p, pairs[p, 0] % sets.n_cols] = is_taken[p, pairs[p, 1] % sets.n_cols] = True
        for _ in range(_MOST_SETS - 2):
            best, chosen, kept = _LEAST_SURPRISE, -1, 0
            for start in range(0, len(sets.bits), 2 * sets.n_cols):
                s, count = _fullest(sets, rows, is_taken[p], start, size)
                surprise = _surprise(count, size, sets.shares[s])
                if count >= fewest and surprise > best:
                    best, chosen, kept = surprise, s, count
            if chosen < 0:
                break
            for w in range(len(rows)):
                rows[w] &= sets.bits[chosen, w]
            is_taken[p, chosen % sets.n_cols], size = True, kept
            merits[p] += best
    return seeds, is_taken, merits


@helper
def _fullest(sets: RowSets, rows: np.ndarray, is_taken: np.ndarray, start: int, size: int) -> tuple[int, int]:
    """Of the sets of one width on columns not taken, that with the most of `rows` beyond its share."""
    best, chosen, kept = -np.inf, start, 0
    for side in range(2):
        for col in range(sets.n_cols):
            s = start + side * sets.n_cols + col
            members, count = sets.bits[s], 0
            for w in range(len(rows)):
                count += popcount(rows[w] & members[w])
            if count - size * sets.shares[s] > best and not is_taken[col]:
                best, chosen, kept = count - size * sets.shares[s], s, count
    return chosen, kept


def members_of(bits: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.unpackbits(bits.view(np.uint8), bitorder="little"))
