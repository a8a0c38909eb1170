"""Maximal dimension sets (MDS): the largest sets of columns on which two rows form a pCluster.

Each is an edge of the row graph: a word that holds the two rows, then a bitmap of the columns. Edges are
sorted by their rows.
"""

from typing import NamedTuple

import numpy as np

from patternfold.core.grid import MISSING, difference
from patternfold.core.jit import bare_helper, bare_kernel
from patternfold.mining import bits
from patternfold.mining.codes import NO_CODES, ByteCodes, count_agreeing, encode
from patternfold.mining.primitives import SORT_COUNTERS, argsort, at, next_window, transposed_copy
from patternfold.mining.tree import Stopped, Subproblem

LOW_HALF = (1 << 32) - 1
MOST_EDGE_BYTES = 10**9
_CALLS_AT_ONCE = 8  # Each may fill only its share of the memory for edges.
_BUFFER_WORDS = 1 << 17
_TILE = 1024  # partners screened at once
_QUICKLY_SORTED = 24  # columns; more take a radix sort
MOST_SCREENED_COLUMNS = 200  # The screen's time grows with their square, and sorting's does not.


class RowPairs(NamedTuple):
    """`lines[row, col]` holds grid values; `codes` has one line per column."""

    lines: np.ndarray
    delta: int
    min_cols: int
    codes: ByteCodes

    @classmethod
    def of(cls, subproblem: Subproblem) -> RowPairs:
        codes = (
            encode(subproblem.cells, subproblem.delta)
            if len(subproblem.cells) <= MOST_SCREENED_COLUMNS
            else NO_CODES
        )
        return cls(transposed_copy(subproblem.cells), subproblem.delta, subproblem.min_cols, codes)


def edge_words(n_cols: int) -> int:
    return 1 + -(-n_cols // 64)


def least_work_per_pair(n_rows: int, n_cols: int) -> float:
    """That of the screen, whose loops cost more to start than to run if the rows are few."""
    return 2 + n_cols**2 * (1 / 40 + 22 / n_rows) if n_cols <= MOST_SCREENED_COLUMNS else n_cols


class TooManyEdges(Stopped):
    """The row graph does not fit in the memory set aside for it."""


def check_edge_bytes(n_bytes: float) -> None:
    if n_bytes > MOST_EDGE_BYTES:
        raise TooManyEdges(
            f"the pairs of rows that fit δ need over {MOST_EDGE_BYTES / 1e9:g} GB; "
            "lower δ, raise min_cols or use the columns search"
        )


def find_edges(pairs: RowPairs, rows: range) -> tuple[np.ndarray, int]:
    """The edges from each of `rows` to later rows, and the work that took."""
    n_rows, n_cols = pairs.lines.shape
    stride = edge_words(n_cols)
    capacity = max(_BUFFER_WORDS // stride, 2 * n_cols)
    check_edge_bytes(8 * stride * capacity)
    buffer = np.empty((capacity, stride), np.int64)
    scratch = np.empty(5 * n_cols + SORT_COUNTERS, np.int64)
    tallies = np.empty((2, _TILE), np.uint8)
    parts, work, n_bytes = [buffer[:0]], 0, 0
    row, partner = rows.start, 0
    while row < rows.stop:
        row, partner, n_edges, done = _find_edges(pairs, row, partner, rows.stop, buffer, scratch, tallies)
        parts.append(buffer[:n_edges].copy())
        work, n_bytes = work + done, n_bytes + parts[-1].nbytes
        check_edge_bytes(_CALLS_AT_ONCE * n_bytes)
    n_pairs = sum(n_rows - 1 - row for row in rows)
    return np.concatenate(parts), work + 2 * n_bytes + int(n_pairs * least_work_per_pair(n_rows, n_cols))


@bare_kernel
def _find_edges(
    pairs: RowPairs,
    first_row: int,
    first_partner: int,
    stop: int,
    out: np.ndarray,
    scratch: np.ndarray,
    tallies: np.ndarray,
) -> tuple[int, int, int, int]:
    """Fill `out`. Returns the pair to go on from, the number of edges and the work."""
    n_rows, n_cols = pairs.lines.shape
    most_agreeing = tallies[0]
    n_edges = work = 0
    for x in range(first_row, stop):
        begin = max(x + 1, first_partner if x == first_row else 0)
        for tile in range(begin - begin % 32, n_rows, _TILE):
            screened = len(pairs.codes.bytes) > 0
            if screened:
                _screen_partners(pairs.codes, x, tile, most_agreeing, tallies[1])
            for y in range(max(begin, tile), min(tile + _TILE, n_rows)):
                if screened and most_agreeing[at(y - tile)] < pairs.min_cols:
                    continue
                if n_edges + n_cols > len(out):
                    return x, y, n_edges, work
                n_edges, n_shared = _add_pair(pairs, x, y, out, n_edges, scratch)
                work += n_shared * (8 if n_shared <= _QUICKLY_SORTED else 16)
    return stop, 0, n_edges, work


@bare_helper
def _screen_partners(codes: ByteCodes, x: int, first: int, most: np.ndarray, tally: np.ndarray) -> None:
    """For a tile of partners of row x, bound the size of the largest MDS: try each column as its lowest."""
    lines = codes.bytes
    n = min(len(most), lines.shape[1] - first)
    for i in range(n):
        most[i] = 0
    for lowest in range(len(lines)):
        for i in range(n):
            tally[i] = 0
        for col in range(len(lines)):
            offset = codes.blur + np.int64(lines[lowest, x]) - np.int64(lines[col, x])
            count_agreeing(
                tally[:n], lines[col][first:], lines[lowest][first:], offset, codes.reach + codes.blur
            )
        for i in range(n):
            most[i] = max(most[i], tally[i])


@bare_helper
def _add_pair(
    pairs: RowPairs, x: int, y: int, out: np.ndarray, n_edges: int, scratch: np.ndarray
) -> tuple[int, int]:
    """The paper's Algorithm 1. Returns the new number of edges, and of columns that both rows have."""
    first, second = pairs.lines[x], pairs.lines[y]
    m = len(first)
    gaps, cols, order, keys = scratch[:m], scratch[m:], scratch[2 * m :], scratch[3 * m :]
    n = 0
    for col in range(m):
        gaps[at(n)], cols[at(n)] = difference(first[col], second[col]), col
        n += (first[col] != MISSING) & (second[col] != MISSING)
    if n < pairs.min_cols:
        return n_edges, 0
    argsort(gaps[:n], order, scratch[4 * m :])
    for i in range(n):
        keys[i] = gaps[at(order[i])]
    start, end = next_window(keys[:n], 0, 0, pairs.delta, pairs.min_cols)
    while start < end:
        out[n_edges, 0] = x << 32 | y
        members = out[n_edges][1:]
        for word in range(len(members)):
            members[word] = 0
        for i in range(start, end):
            bits.add(members, cols[at(order[at(i)])])
        n_edges += 1
        start, end = next_window(keys[:n], start + 1, end, pairs.delta, pairs.min_cols)
    return n_edges, n
