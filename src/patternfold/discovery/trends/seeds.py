"""Seeds for trends: rows that rank a few columns high or low together.

A trend's first columns tend to lie low in each of its rows, and its last ones high. So its rows are too many
in the meet of two such sets, and again in the meet with a third. Pairs are met as bits, and the few rows
of a meet are then counted one by one.
"""

from typing import NamedTuple

import numpy as np

from patternfold.core.jit import helper, kernel, lowest_bit, popcount

# The shares of a column's rows that count as low or high. A seed starts from two sets of the narrow kind.
_SHARES = (0.2, 0.35)
_WORD_BITS, _BYTE_MAX = 64, 255
_MOST_SETS = 8  # Each keeps about a fifth of the chance rows, so this many leave none.
_LEAST_SURPRISE = 2.0  # nats, for a further set to narrow a seed


class RowSets(NamedTuple):
    """Set s is the low or the high rows of column `s % n_cols`. The narrow sets come first.

    `bits[s]` has a bit for each row. The same is in bit `s // n_cols` of `kinds[row, s % n_cols]`.
    """

    bits: np.ndarray
    kinds: np.ndarray
    shares: np.ndarray
    n_rows: int
    n_cols: int


def row_sets(by_col: np.ndarray) -> RowSets:
    """Cut at each column's own quantiles, so that a column which is high in all rows makes no seed."""
    n_cols, n_rows = by_col.shape
    ordered, counts = np.sort(by_col, axis=1), np.count_nonzero(by_col == by_col, axis=1)
    is_member = np.zeros((2 * len(_SHARES), n_cols, -(-n_rows // _WORD_BITS) * _WORD_BITS), bool)
    kinds = np.zeros(by_col.shape, np.uint8)
    for kind, share in enumerate(_SHARES):
        places = (share * counts).astype(int)
        low, high = (
            ordered[np.arange(n_cols), at, None] for at in (places, np.maximum(counts - 1 - places, 0))
        )
        for side, members in enumerate((by_col < low, by_col > high)):
            is_member[2 * kind + side, :, :n_rows] = members
            kinds |= members.view(np.uint8) << (2 * kind + side)
    words = np.packbits(is_member.reshape(-1, is_member.shape[2]), axis=1, bitorder="little").view(np.uint64)
    return RowSets(words, kinds.T.copy(), np.bitwise_count(words).sum(axis=1) / n_rows, n_rows, n_cols)


@helper
def _surprise(count: int, total: int, share: float) -> float:
    """The binomial deviance of `count` out of `total`, halved; 0 unless that is more than the share."""
    if count <= total * share:
        return 0.0
    rest = total - count
    return count * np.log(count / (total * share)) + rest * np.log(max(rest, 1) / (total * (1 - share)))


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
def narrow_down(
    sets: RowSets, pair: np.ndarray, fewest: int, n_chains: int
) -> tuple[np.ndarray, np.ndarray, float]:
    """From a pair's meet, meet the most surprising set of another column, while `fewest` rows are left.

    Among many rows the right third set is seldom the most surprising, so each of the best `n_chains` is
    followed. Return the best chain's rows, its columns and its total surprise.
    """
    met, cols = _meet(sets.bits[pair[0]], sets.bits[pair[1]]), np.empty(_MOST_SETS, np.int64)
    cols[0], cols[1] = pair[0] % sets.n_cols, pair[1] % sets.n_cols
    thirds, counts = np.empty((2, len(sets.shares)), np.int32)
    _count_members(sets, met, cols[:2], thirds)
    best = met, cols[:2].copy(), 0.0
    for _ in range(n_chains):
        rows, taken, merit = met, 2, 0.0
        while taken < _MOST_SETS:
            if taken > 2:
                _count_members(sets, rows, cols[:taken], counts)
            chosen, surprise = _most_surprising(sets, counts if taken > 2 else thirds, len(rows), fewest)
            if chosen < 0:
                break
            cols[taken] = chosen % sets.n_cols
            if taken == 2:
                for s in range(cols[taken], len(thirds), sets.n_cols):
                    thirds[s] = 0
            rows, taken, merit = _within(sets, rows, chosen), taken + 1, merit + surprise
        if merit > best[2]:
            best = rows, cols[:taken].copy(), merit
    return best


@helper
def _meet(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    rows, size = np.empty(_WORD_BITS * len(first), np.int64), 0
    for w in range(len(first)):
        word = first[w] & second[w]
        while word:
            rows[size], size = _WORD_BITS * w + lowest_bit(word), size + 1
            word &= word - np.uint64(1)
    return rows[:size].copy()


@helper
def _within(sets: RowSets, rows: np.ndarray, chosen: int) -> np.ndarray:
    kept, size, (kind, col) = np.empty(len(rows), np.int64), 0, divmod(chosen, sets.n_cols)
    for row in rows:
        kept[size] = row
        size += sets.kinds[row, col] >> kind & 1
    return kept[:size]


@helper
def _count_members(sets: RowSets, rows: np.ndarray, taken: np.ndarray, counts: np.ndarray) -> None:
    """How many of the rows each set has; 0 on the columns taken. Bytes add up quickest, 255 at a time."""
    n_cols, tally = sets.n_cols, np.zeros(len(counts), np.uint8)
    for s in range(len(counts)):
        counts[s] = 0
    for start in range(0, len(rows), _BYTE_MAX):
        for row in rows[start : start + _BYTE_MAX]:
            kinds = sets.kinds[row]
            for kind in range(2 * len(_SHARES)):
                own, bit = tally[kind * n_cols :], np.uint8(1 << kind)
                for col in range(n_cols):
                    own[col] = np.uint8(own[col] + np.uint8(np.uint8(kinds[col] & bit) != 0))
        for s in range(len(counts)):
            counts[s] += tally[s]
            tally[s] = 0
    for col in taken:
        for s in range(col, len(counts), n_cols):
            counts[s] = 0


@helper
def _most_surprising(sets: RowSets, counts: np.ndarray, size: int, fewest: int) -> tuple[int, float]:
    """Of each width the set with the most rows beyond its share, and of those the more surprising; or -1."""
    chosen, best = -1, _LEAST_SURPRISE
    for start in range(0, len(counts), 2 * sets.n_cols):
        fullest, most = start, -np.inf
        for s in range(start, start + 2 * sets.n_cols):
            if counts[s] - size * sets.shares[s] > most:
                fullest, most = s, counts[s] - size * sets.shares[s]
        surprise = _surprise(counts[fullest], size, sets.shares[fullest])
        if counts[fullest] >= fewest and surprise > best:
            chosen, best = fullest, surprise
    return chosen, best
