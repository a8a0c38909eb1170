"""From a seed to a trend: the columns' order and the rows that keep it are chosen in turn."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from patternfold.core.chunks import present_means
from patternfold.core.jit import float_kernel

ROUNDING = 1e-6  # of a correlation, which is summed in float32
_ROUNDS = 6
# A step from one column to the next pays if fewer than this share of the rows break it. A column that does
# not belong breaks one of its two steps in nearly every row.
_MOST_BROKEN = 0.3
_MOST_DISCORDANT = 0.1  # of a member's pairs of columns
# The loosest members have no say in the order, or those of an overlapping trend would pull it to their own.
_LOOSEST = 0.2
_STRAY_ROWS = 0.2  # the number of rows that may join a trend by chance
_MOST_COLS = 300  # from which an order is read; the work grows with their square


class Trend(NamedTuple):
    """`order` has the columns from low to high. `agreement` is the rows' mean Kendall correlation with it."""

    rows: np.ndarray
    signs: np.ndarray
    order: np.ndarray
    agreement: float


def fit_trend(by_row: np.ndarray, by_col: np.ndarray, rows: np.ndarray, min_rows: int) -> Trend | None:
    """From the ranks in both layouts. None if the seed comes to nothing."""
    voters, signs, trend = rows, np.ones(len(by_row), np.float32), None
    for _ in range(_ROUNDS):
        order = best_order(by_row[voters] * signs[voters, None])
        if len(order) < 3 or (trend and np.array_equal(order, trend.order)):
            break
        agreements = kendall_correlations(by_col, order)
        signs, agreements = np.sign(agreements), np.abs(agreements)
        rows = np.flatnonzero(agreements >= _least_agreement(len(order), len(by_row)))
        if len(rows) < min_rows:
            return None
        trend = Trend(rows, signs[rows], order, float(agreements[rows].mean()))
        voters = rows[agreements[rows] >= np.quantile(agreements[rows], _LOOSEST, method="lower")]
    return trend


def best_order(ranks: np.ndarray) -> np.ndarray:
    """The best chain of columns, from low to high by these rows' mean rank."""
    means = present_means(ranks, axis=0)
    cols = np.arange(ranks.shape[1])
    if len(cols) > _MOST_COLS:
        cols = np.argsort(present_means((ranks - means) ** 2, axis=0), kind="stable")[:_MOST_COLS]
    cols = cols[np.argsort(means[cols], kind="stable")]
    order = cols[_best_chain(np.ascontiguousarray(ranks[:, cols]))]
    # Almost any column lies below a trend that is high in all its rows, so the ends must earn their places.
    while len(order) > 3 and not _is_gathered(ranks[:, order[0]], ranks.shape[1]):
        order = order[1:]
    while len(order) > 3 and not _is_gathered(ranks[:, order[-1]], ranks.shape[1]):
        order = order[:-1]
    return order


def _is_gathered(ranks: np.ndarray, n_cols: int) -> bool:
    """Whether a column's ranks have so much less entropy than uniform ones that it pays to name it."""
    ranks = ranks[~np.isnan(ranks)]
    if len(ranks) < 2:
        return False
    cost = (math.log(n_cols) + 2) / len(ranks)
    return bool(2 * math.pi * math.e * ranks.var() < math.exp(-2 * cost))


@float_kernel
def _best_chain(ranks: np.ndarray) -> np.ndarray:
    """The longest path through the columns, by dynamic programming. A tie or a hole half breaks a step."""
    n_cols = ranks.shape[1]
    gains, before, net = np.zeros(n_cols, np.float32), np.full(n_cols, -1), np.empty(n_cols, np.float32)
    for b in range(n_cols):
        net[:b] = 0
        for row in ranks:
            level = row[b]
            for a in range(b):
                net[a] += np.float32(row[a] < level) - np.float32(row[a] > level)
        for a in range(b):
            gain = gains[a] + _MOST_BROKEN - (1 - net[a] / len(ranks)) / 2
            if gain > gains[b]:
                gains[b], before[b] = gain, a
    chain, start, col = np.empty(n_cols, np.int64), n_cols, np.argmax(gains)
    while col >= 0:
        start -= 1
        chain[start], col = col, before[col]
    return chain[start:]


@float_kernel
def kendall_correlations(by_col: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Each row's τ with the order, over the pairs of entries that it has. A tie counts for neither.

    A row with holes has fewer pairs, and agrees more easily, so τ is shrunk by the root of the share it has.
    """
    n_rows, n_pairs = by_col.shape[1], len(order) * (len(order) - 1) / 2
    net, counts = np.zeros(n_rows, np.float32), np.zeros(n_rows, np.float32)
    for b in range(len(order)):
        later = by_col[order[b]]
        for a in range(b):
            earlier = by_col[order[a]]
            for i in range(n_rows):
                net[i] += np.float32(earlier[i] < later[i]) - np.float32(earlier[i] > later[i])
        for i in range(n_rows):
            counts[i] += np.float32(later[i] == later[i])
    for i in range(n_rows):
        net[i] /= np.sqrt(max(counts[i] * (counts[i] - 1) / 2, 1) * n_pairs)
    return net


@cache
def inversion_tails(width: int) -> np.ndarray:
    """For each d up to half the pairs, the chance that a random order has at most d discordant pairs, either
    way up. The counts are Mahonian numbers."""
    chances = np.ones(1)
    for size in range(2, width + 1):
        chances = np.convolve(chances, np.full(size, 1 / size))
    return np.clip(2 * np.cumsum(chances[: (len(chances) + 1) // 2]), 1e-300, 1)


def _least_agreement(width: int, n_rows: int) -> float:
    """The τ that few rows reach by chance."""
    inversions = max(int(np.searchsorted(inversion_tails(width), _STRAY_ROWS / n_rows)) - 1, 0)
    return 1 - 2 * min(inversions / (width * (width - 1) / 2), _MOST_DISCORDANT) - ROUNDING
