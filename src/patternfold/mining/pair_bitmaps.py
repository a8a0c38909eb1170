"""The row-pair search on bitmaps of neighbours, for a graph too dense to prune as a list of edges.

A RELAXED node's graph joins the rows that fit δ on its columns, and a few that nearly do. The rows of a
cluster all need different colours in it, so the node ends if fewer than `min_rows` colours serve. With enough
columns its first child is the exact graph of the rows left, whose cliques are listed as usual.

A child may add only closer columns than its own, which ends branches soonest. The child with the closest
column goes first all the same, so that large clusters come early.
"""

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from patternfold.core.grid import MISSING, difference
from patternfold.core.jit import bare_helper, bare_kernel
from patternfold.mining import bits
from patternfold.mining.pair_cliques import colour, open_clique
from patternfold.mining.pair_state import GRAPH, RELAXED, START_CLIQUES, PairProblem, PairScratch
from patternfold.mining.pairs import PairTree
from patternfold.mining.primitives import argsort, at, spread
from patternfold.mining.tree import Subproblem
from patternfold.mining.walk import Walk, advance, may_step, passes_over

_N_BINS = 128  # of equal counts. More would join fewer rows beyond δ, but fit the cache less well.
_MOST_BYTES = 64_000_000  # of all the windows, and of the graphs on one path


class Windows(NamedTuple):
    """`near[pair, bins[pair, x]]` is a bitmap that holds each row within δ of row x on a pair of columns.

    Rows are numbered as in `rows`, the most central first, which saves colours. Columns are numbered as in
    `cols`, the closest last, and pair (a, b) with a < b is b (b - 1) / 2 + a.
    """

    rows: np.ndarray
    cols: np.ndarray
    bins: np.ndarray
    near: np.ndarray


def find_windows(cells: np.ndarray, delta: int) -> Windows | None:
    """None if they would take too much memory, or the columns more than one word."""
    n_cols, n_rows = cells.shape
    if n_cols > 64 or max(_N_BINS * n_cols / 2, n_rows) * n_cols * n_rows / 8 > _MOST_BYTES:
        return None
    closeness, centrality = np.zeros((n_cols, n_cols)), np.zeros(n_rows)
    for a, b in combinations(range(n_cols), 2):
        gaps, present = _gaps(cells, a, b)
        ranked = np.sort(gaps[present])
        n_near = present * (ranked.searchsorted(gaps + delta, "right") - ranked.searchsorted(gaps - delta))
        closeness[a, b] = closeness[b, a] = n_near.sum()
        centrality += n_near
    rows, cols = np.argsort(-centrality, kind="stable"), list[int]()
    while left := [col for col in range(n_cols) if col not in cols]:
        cols.append(left[closeness[np.ix_(left, left)].sum(axis=1).argmin()])

    cells, pairs = cells[np.ix_(cols, rows)], [(a, b) for b in range(n_cols) for a in range(b)]
    bins = np.full((len(pairs), n_rows), _N_BINS, np.uint8)  # The last bin, for missing values, is empty.
    near = np.zeros((len(pairs), _N_BINS + 1, -(-n_rows // 64)), np.int64)
    for pair, (a, b) in enumerate(pairs):
        gaps, present = _gaps(cells, a, b)
        ranked = np.sort(gaps[present])
        lows = np.unique(ranked[:: len(ranked) // _N_BINS + 1])
        highs = ranked[np.roll(ranked.searchsorted(lows), -1) - 1]
        bins[pair, present] = highs.searchsorted(gaps[present])
        is_near = present & (gaps >= lows[:, None] - delta) & (gaps <= highs[:, None] + delta)
        near[pair].view(np.uint8)[: len(lows), : -(-n_rows // 8)] = np.packbits(is_near, 1, "little")
    return Windows(rows, np.array(cols), bins, near)


def _gaps(cells: np.ndarray, a: int, b: int) -> tuple[Any, np.ndarray]:
    return difference(cells[a], cells[b]), (cells[a] != MISSING) & (cells[b] != MISSING)


class BitmapTree(PairTree):
    """Best for the largest clusters at a loose δ, when there are few columns."""

    def __init__(self, subproblem: Subproblem, windows: Windows) -> None:
        super().__init__(subproblem, np.empty((0, 2), np.int64))
        self._windows, self.root_weights = windows, 1 + np.arange(self.n_roots)

    def root_importance(self) -> np.ndarray:
        return self.root_weights**2

    def init_root(self, frame: Any) -> np.ndarray:
        n_rows, n_words = len(self._windows.rows), self._windows.near.shape[2]
        frame["kind"], frame["n_rows"] = RELAXED, n_rows
        parts = {
            "weights": self.root_weights,
            "choices": np.arange(self.n_roots)[::-1],
            "allowed": np.zeros(1, np.int64),
            "rows": np.arange(n_rows),
            "neighbours": np.full(n_rows * n_words, -1),
        }
        return self.lay_out(frame, parts)

    def walk(self, walk: Walk, scratch: Any, stop: np.ndarray, budget: int) -> None:
        _walk(self.problem, self._windows, walk, scratch, stop, budget)


@bare_kernel
def _walk(
    problem: PairProblem, windows: Windows, walk: Walk, scratch: PairScratch, stop: np.ndarray, budget: int
) -> None:
    """Visit nodes until `stop`, the budget or the room is reached."""
    n_cols, n_rows = problem.cells.shape
    state = walk.state[0]
    while may_step(walk, stop, budget, n_rows, n_cols):
        work_before = state.work
        parent, frame = walk.frames[state.depth], walk.frames[state.depth + 1]
        state.room_needed = parent.top + n_rows * (windows.near.shape[2] + 3) + 2 * n_cols + 8
        if state.room_needed > len(walk.arena):
            return
        if passes_over(walk, problem.min_rows):
            continue
        if parent.kind != RELAXED:
            n_children = open_clique(problem, walk, scratch, parent, frame)
        elif walk.arena[parent.choices + parent.child] == START_CLIQUES:
            n_children = _open_exact(problem, windows, walk, scratch, parent, frame)
        else:
            n_children = _open_relaxed(problem, windows, walk, scratch, parent, frame)
        advance(walk.state, walk.frames, n_children, work_before)


@bare_helper
def _open_relaxed(
    problem: PairProblem, windows: Windows, walk: Walk, scratch: PairScratch, parent: Any, frame: Any
) -> int:
    """Add a column, drop the rows with too few neighbours, and colour the rest. Returns the children."""
    arena, col, stride = walk.arena, walk.arena[parent.choices + parent.child], windows.near.shape[2]
    n_chosen = bits.list_members(arena[parent.allowed :], 1, scratch.cols)
    frame.kind, frame.allowed, frame.rows = RELAXED, parent.top, parent.top + 1
    frame.neighbours = frame.rows + parent.n_rows
    arena[frame.allowed] = arena[parent.allowed] | np.int64(1) << col
    old_rows = arena[parent.rows : parent.rows + parent.n_rows]
    n_words, live = old_rows[-1] // 64 + 1, scratch.order
    bits.fill(live, n_words, old_rows)

    for i in range(len(old_rows)):
        row = old_rows[len(old_rows) - 1 - i]  # The least central are the likeliest to go.
        line, old = (
            arena[at(frame.neighbours + row * stride) :],
            arena[at(parent.neighbours + row * stride) :],
        )
        for word in range(n_words):
            line[word] = old[word]
        for other in scratch.cols[:n_chosen]:
            pair = at(col * (col - 1) // 2 + other)
            near = windows.near[pair, windows.bins[pair, at(row)]]
            for word in range(n_words):
                line[word] &= near[word]
        if bits.count_common(line, live, n_words) < problem.min_rows:
            bits.remove(live, row)
    frame.n_rows = bits.list_members(live, n_words, arena[frame.rows :])
    walk.state[0].work += (parent.n_rows * (n_chosen + 3) + 3 * frame.n_rows) * (4 + n_words // 6)
    if not colour(arena[frame.neighbours :], stride, live, n_words, problem.min_rows - 1, scratch.keys):
        return 0

    n_needed = problem.min_cols - n_chosen - 1
    last = len(problem.cells) - max(n_needed, 1)
    with_cliques = int(n_needed <= 0)
    n_children = with_cliques + last - col
    frame.choices = frame.neighbours + len(windows.rows) * stride
    frame.weights, frame.top = frame.choices + n_children, frame.choices + 2 * n_children
    for child in range(n_children):
        arena[frame.choices + child] = last + with_cliques - child if child >= with_cliques else START_CLIQUES
        arena[frame.weights + child] = problem.min_rows + child
    return n_children


@bare_helper
def _open_exact(
    problem: PairProblem, windows: Windows, walk: Walk, scratch: PairScratch, parent: Any, frame: Any
) -> int:
    """Build the exact graph of a relaxed one's rows, those with the most neighbours first."""
    arena, n, stride = walk.arena, parent.n_rows, windows.near.shape[2]
    frame.kind, frame.n_rows, frame.chosen, frame.rows = GRAPH, n, parent.top, parent.top + 1
    frame.neighbours, n_words = frame.rows + n, (n + 63) >> 6
    frame.choices = frame.weights = frame.neighbours + n * n_words
    frame.top, arena[frame.weights], arena[frame.chosen] = frame.weights + 1, problem.min_rows, 0
    cols = scratch.cols[: bits.list_members(arena[parent.allowed :], 1, scratch.cols)]
    for i in range(len(cols)):
        cols[i] = windows.cols[cols[i]]
        bits.add(arena[frame.chosen :], cols[i])

    old_rows, relaxed, order = arena[parent.rows : parent.rows + n], arena[parent.neighbours :], scratch.order
    bits.fill(scratch.rows, stride, old_rows)
    for i in range(n):
        scratch.keys[i] = -bits.count_common(relaxed[old_rows[i] * stride :], scratch.rows, stride)
    argsort(scratch.keys[:n], order, scratch.sorting)
    rows, neighbours, lines = arena[frame.rows :], arena[frame.neighbours :], problem.cells.T
    for word in range(n * n_words):
        neighbours[word] = 0
    n_tried = 0
    for x in range(n):
        order[x] = old_rows[order[x]]
        rows[x], line, n_near = windows.rows[order[x]], relaxed[order[x] * stride :], 0
        for y in range(x):
            scratch.keys[at(n_near)] = y
            n_near += bits.has(line, order[y])
        for y in scratch.keys[:n_near]:
            if spread(lines[rows[x]], lines[at(rows[at(y)])], cols, problem.delta) <= problem.delta:
                bits.add(neighbours, 64 * n_words * x + y)
                bits.add(neighbours, 64 * n_words * y + x)
        n_tried += n_near
    walk.state[0].work += n * n // 2 + n_tried * (4 + 2 * len(cols))
    return 1
