"""The column-window search: add a column, then cut the rows into the δ-windows that it allows."""

from typing import Any

import numpy as np

from patternfold.core.grid import MISSING
from patternfold.core.jit import bare_helper, bare_kernel, pasted
from patternfold.mining.codes import encode
from patternfold.mining.column_branch import NO_PIVOT, REDUNDANT, close_columns, order_children
from patternfold.mining.column_candidates import drop_weak_rows, gather_candidates
from patternfold.mining.column_state import (
    FRAME,
    PRESENT,
    SPAN,
    ColumnProblem,
    ColumnScratch,
    all_marks,
    lay_out_rows,
)
from patternfold.mining.column_windows import (
    become_source,
    cut_windows,
    find_uneven_anchor,
    group_windows,
    take_span,
)
from patternfold.mining.primitives import SORT_COUNTERS, at, unshared
from patternfold.mining.sieve import bin_shifts
from patternfold.mining.tree import SearchTree, Subproblem
from patternfold.mining.walk import BRANCH, Walk, advance, may_step, passes_over


class ColumnTree(SearchTree):
    """Best for tall data at a tight δ."""

    frame_type = FRAME

    def __init__(self, subproblem: Subproblem) -> None:
        cells = subproblem.cells
        n_cols = len(cells)
        support = np.count_nonzero(cells != MISSING, axis=1)
        order = subproblem.root_order(support)
        # With many cells missing, or few columns to spare, starting from the rarest columns saves more.
        n_groups = subproblem.min_cols - 1
        grouped = bool(
            subproblem.required is None and 4 <= 2 * n_groups <= n_cols and 2 * support.sum() > cells.size
        )
        ordered_groups = np.arange(n_cols) * (n_groups if grouped else 1) // n_cols
        groups = ordered_groups[np.argsort(order)]
        n_partners = np.searchsorted(ordered_groups, ordered_groups, "right") - 1 - np.arange(n_cols)
        super().__init__(subproblem, order, np.ceil(np.sqrt(100 * n_partners)).astype(np.int64))
        codes = encode(cells.T, subproblem.delta)
        limits = (subproblem.delta, subproblem.min_rows, subproblem.min_cols, *bin_shifts(subproblem.delta))
        self.problem = ColumnProblem(cells, *limits, grouped, groups, codes)
        if grouped:
            self.n_roots = n_cols - 1

    def init_root(self, frame: Any) -> np.ndarray:
        n_cols, n_rows = self.subproblem.cells.shape
        frame["kind"], frame["n_rows"], frame["n_candidates"] = BRANCH, n_rows, n_cols
        parts = {
            "weights": self.root_weights,
            "sizes": np.full(n_cols, n_rows),
            "candidates": self.order,
            "carriers": np.full(n_cols, PRESENT),
            "rows": np.arange(n_rows),
            "marks": np.zeros(n_rows, np.int64),
        }
        return self.lay_out(frame, parts)

    def scratch(self, arena: np.ndarray, previous: Any) -> ColumnScratch:
        if previous is not None:
            return previous._replace(arena_bytes=arena.view(np.uint8))
        n_cols, n_rows = self.subproblem.cells.shape
        longest, width = max(n_rows, n_cols) + 1, self.problem.codes.bytes.shape[1]
        # Enough bins that rows which merely hash together seldom pass for a window.
        n_bins = 1 << max(13, (16 * n_rows // self.subproblem.min_rows).bit_length())
        return ColumnScratch(
            chosen=unshared(n_cols),
            slots=unshared(n_cols),
            live=unshared(longest),
            gaps=unshared(2 * longest),
            support=unshared(n_rows, np.int32),
            sorting=unshared(longest + SORT_COUNTERS),
            counts=unshared(n_bins, np.int32),
            tally=unshared(width, np.uint8),
            totals=unshared(width, np.int32),
            arena_bytes=arena.view(np.uint8),
        )

    def walk(self, walk: Walk, scratch: Any, stop: np.ndarray, budget: int) -> None:
        _walk(self.problem, walk, scratch, stop, budget)


@bare_kernel
def _walk(problem: ColumnProblem, walk: Walk, scratch: ColumnScratch, stop: np.ndarray, budget: int) -> None:
    """Visit nodes until `stop`, the budget or the room is reached."""
    n_cols, n_rows = problem.cells.shape
    state = walk.state[0]
    while may_step(walk, stop, budget, n_rows, n_cols):
        work_before = state.work
        parent, frame = walk.frames[state.depth], walk.frames[state.depth + 1]
        most_rows = walk.arena[(parent.sizes if parent.kind == BRANCH else parent.weights) + parent.child]
        n_candidates = walk.frames[state.depth if parent.kind == BRANCH else parent.source].n_candidates
        state.room_needed = parent.top + (8 + SPAN) * most_rows + n_candidates * (most_rows // 8 + 4) + 8
        if state.room_needed > len(walk.arena):
            return
        if passes_over(walk, problem.min_rows):
            continue

        state.work += 150
        frame.agreements_needed = 0
        if parent.kind == BRANCH:
            viable = _take_column(problem, walk, scratch, parent, frame)
        else:
            viable = take_span(problem, walk, scratch, parent, frame)
        n_children = _open(problem, walk, scratch, frame) if viable else 0
        advance(walk.state, walk.frames, n_children, work_before)


@pasted
def _open(problem: ColumnProblem, walk: Walk, scratch: ColumnScratch, frame: Any) -> int:
    """Finish a frame that has its rows, and return its number of children."""
    if frame.kind == BRANCH and find_uneven_anchor(problem, walk, scratch.chosen, frame):
        cut_windows(problem, walk, scratch, frame)
    else:
        gather_candidates(problem, walk, scratch, frame)
        if frame.n_chosen + frame.n_candidates < problem.min_cols:
            return 0
        seeding, pivot = problem.grouped and frame.n_chosen == 1, NO_PIVOT
        if frame.kind == BRANCH and not seeding:
            pivot = close_columns(problem, walk, scratch, frame)
        if pivot == REDUNDANT or (
            not seeding and frame.n_chosen + drop_weak_rows(problem, walk, scratch, frame) < problem.min_cols
        ):
            return 0
        if frame.kind == BRANCH:
            return order_children(problem, walk, scratch, frame, pivot, seeding)
        become_source(walk, frame)
    return group_windows(problem, walk.arena, frame)


@bare_helper
def _take_column(problem: ColumnProblem, walk: Walk, scratch: ColumnScratch, parent: Any, frame: Any) -> bool:
    """Start the child of a BRANCH: its column, and the rows that may carry it."""
    arena, state = walk.arena, walk.state[0]
    col = arena[parent.candidates + parent.child]
    scratch.chosen[parent.n_chosen] = col
    frame.kind, frame.n_chosen, frame.n_marks = BRANCH, parent.n_chosen + 1, parent.n_marks
    frame.source, frame.anchor = state.depth, 0

    old_rows, old_marks, places = arena[parent.rows :], arena[parent.marks :], arena[parent.top :]
    flags, line = arena[parent.carriers + parent.child], problem.cells[col]
    alive = scratch.arena_bytes[max(flags, 0) :]
    n = 0
    for i in range(parent.n_rows):
        places[at(n)] = i
        n += line[i] != MISSING if flags == PRESENT else alive[i] != 0
    lay_out_rows(frame, parent.top, n)
    rows, marks = arena[frame.rows :], arena[frame.marks :]
    covered = 0
    for i in range(n):
        rows[i], marks[i] = old_rows[at(places[i])], old_marks[at(places[i])]
        covered |= marks[i]
    state.work += parent.n_rows + 2 * n
    return n >= problem.min_rows and covered == all_marks(frame.n_marks)
