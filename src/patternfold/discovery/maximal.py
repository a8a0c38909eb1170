"""Add to a pCluster every row and column that fits, exactly, on the grid.

Lines are rows of `cells`, and places its columns. Pass the transpose to add columns.
"""

import math
from fractions import Fraction

import numpy as np

from patternfold.core.grid import FAR, MISSING, Grid, difference
from patternfold.core.jit import bare_helper, kernel

_MEMO_SLOTS = 1 << 14


def admit(
    cells: np.ndarray,
    queue: np.ndarray,
    places: np.ndarray,
    limit: int,
    settled: int,
    patience: int | None = None,
) -> np.ndarray:
    """The lines of `queue` that, taken in turn, keep a pCluster on `places` within `limit`.

    The first `settled` are known to fit. After `patience` refusals in a row, the rest are not tried.
    """
    return _admit(cells, queue, places, limit, settled, patience or len(queue))


@kernel
def _admit(
    cells: np.ndarray, queue: np.ndarray, places: np.ndarray, limit: int, settled: int, patience: int
) -> np.ndarray:
    """Members are kept level with one another, so that their range at each place settles most questions."""
    width = len(places)
    members, size = np.empty(len(queue), np.int64), 0
    kept = np.empty((width, len(queue)), np.int64)
    edges = np.zeros((5, width), np.int64)
    first, line, low, high, suspects = edges[0], edges[1], edges[2], edges[3], edges[4]
    memo = np.zeros((min(width * width + 1, _MEMO_SLOTS), 3), np.int64)
    last = 0
    for turn in range(len(queue)):
        if turn - last > patience:
            break
        source = cells[queue[turn]]
        if not size:
            for a in range(width):
                first[a] = source[places[a]]
        if not _read_line(source, places, first, limit, line):
            continue
        shift = 0.0
        for a in range(width):
            shift += line[a] - (low[a] + high[a]) // 2
        level = int(shift / width)
        for a in range(width):
            line[a] -= level
        if turn < settled or _fits(line, kept, size, low, high, limit, memo, suspects):
            for a in range(width):
                low[a], high[a] = min(low[a], line[a]), max(high[a], line[a])
                kept[a, size] = line[a]
            members[size] = queue[turn]
            size, last = size + 1, turn
    return members[:size].copy()


@bare_helper
def _read_line(
    source: np.ndarray, places: np.ndarray, first: np.ndarray, limit: int, line: np.ndarray
) -> bool:
    """Fill `line` with the differences from the first member, unless the two already span too much."""
    start, least, most = source[places[0]] - first[0], 0, 0
    for a in range(len(places)):
        value = source[np.uint64(places[a])]
        line[a] = gap = difference(value - first[a], start) - difference(start, start)
        least, most = min(least, gap), max(most, gap)
        if value == MISSING or most - least > limit:
            return False
    return True


@bare_helper
def _fits(
    line: np.ndarray,
    kept: np.ndarray,
    size: int,
    low: np.ndarray,
    high: np.ndarray,
    limit: int,
    memo: np.ndarray,
    suspects: np.ndarray,
) -> bool:
    """Whether `line` agrees with the first `size` members, which are the columns of `kept`.

    `memo` remembers, for a pair of places, how many members were looked at and their least difference.
    """
    width = len(line)
    above = below = -limit
    for a in range(width):
        above, below = max(above, line[a] - low[a]), max(below, high[a] - line[a])
    if above + below <= limit:
        return True
    count = 0
    for b in range(width):
        suspects[count] = b
        count += above + high[b] - line[b] > limit
    for a in range(width):
        if line[a] - low[a] + below <= limit:
            continue
        for s in range(count):
            b = suspects[s]
            if line[a] - low[a] + high[b] - line[b] <= limit:
                continue
            pair = a * width + b + 1
            slot = np.uint64(pair & (_MEMO_SLOTS - 1))
            seen, least = (memo[slot, 1], memo[slot, 2]) if memo[slot, 0] == pair else (0, FAR)
            for member in range(np.uint64(seen), np.uint64(size)):
                least = min(least, kept[a, member] - kept[b, member])
            memo[slot, 0], memo[slot, 1], memo[slot, 2] = pair, size, least
            if line[a] - line[b] - least > limit:
                return False
    return True


def fill(
    cells: np.ndarray, members: np.ndarray, order: np.ndarray, places: np.ndarray, limit: int
) -> np.ndarray:
    """`members`, which fit, and then every other line of `order` that does."""
    outside = np.ones(len(cells), bool)
    outside[members] = False
    return admit(cells, np.concatenate([members, order[outside[order]]]), places, limit, len(members))


def least_delta(grid: Grid, block: np.ndarray) -> float:
    """The least round δ at which a block of the grid's cells is a pCluster."""
    steps = (
        _widest_span(np.ascontiguousarray(block if len(block) <= block.shape[1] else block.T)) - grid.slack
    )
    return round_up(steps * grid.step) if steps > 0 else 0.0


def round_up(value: float | Fraction) -> float:
    """To two significant digits, so that the δ reported is one that a person would type."""
    power = math.floor(math.log10(value)) - 1
    unit = Fraction(10) ** power
    return float(f"{math.ceil(value / unit)}e{power}")


@kernel
def _widest_span(lines: np.ndarray) -> int:
    widest = 0
    for a in range(len(lines)):
        for b in range(a):
            low, high = FAR, 0
            for place in range(lines.shape[1]):
                gap = difference(lines[a, place], lines[b, place])
                low, high = min(low, gap), max(high, gap)
            widest = max(widest, high - low)
    return widest
