"""Building the WINDOW and SLAB nodes of the column-window search."""

from typing import Any

import numpy as np

from patternfold.core.grid import difference
from patternfold.core.jit import bare_helper
from patternfold.mining.codes import LANES, count_promising, screen_lag
from patternfold.mining.column_state import (
    END,
    FIRST_WINDOW,
    FRESH,
    MARK_BITS,
    N_WINDOWS,
    SLAB,
    SPAN,
    START,
    WINDOW,
    ColumnProblem,
    ColumnScratch,
    all_marks,
    last_tried,
    lay_out_rows,
)
from patternfold.mining.primitives import argsort, at, next_window, spread
from patternfold.mining.walk import BRANCH, Walk

_COARSEST = 2  # A first slab may exceed its first window by half.
_FINER = 4  # the ratio of fineness from one level of slabs to the next
_FEWEST_IN_SLAB = 3  # A slab costs a sieve of its own, which fewer windows do not repay.


@bare_helper
def find_uneven_anchor(problem: ColumnProblem, walk: Walk, chosen: np.ndarray, frame: Any) -> bool:
    """Move the frame's anchor to the next chosen column against which the newest one spreads beyond δ."""
    rows, line = walk.arena[frame.rows : frame.rows + frame.n_rows], problem.cells[chosen[frame.n_chosen - 1]]
    # At δ=0 the chosen columns are exact shifts of each other, so the first stands for all.
    n_anchors = frame.n_chosen - 1 if problem.delta else min(frame.n_chosen - 1, 1)
    while frame.anchor < n_anchors:
        if spread(line, problem.cells[chosen[frame.anchor]], rows, problem.delta) > problem.delta:
            return True
        walk.state[0].work += 3 * frame.n_rows
        frame.anchor += 1
    return False


@bare_helper
def cut_windows(problem: ColumnProblem, walk: Walk, scratch: ColumnScratch, frame: Any) -> None:
    """Sort the frame's rows against its anchor, and list the maximal windows that keep every mark."""
    arena, n = walk.arena, frame.n_rows
    line = problem.cells[scratch.chosen[frame.n_chosen - 1]]
    anchor = problem.cells[scratch.chosen[frame.anchor]]
    frame.kind, frame.first_row, frame.fineness = WINDOW, 0, _COARSEST
    frame.keys, frame.windows = frame.top, frame.top + n
    rows, marks, keys = arena[frame.rows :], arena[frame.marks :], arena[frame.keys : frame.keys + n]
    order, moved = scratch.live, scratch.gaps
    for i in range(n):
        keys[i] = difference(line[at(rows[i])], anchor[at(rows[i])])
    argsort(keys, order, scratch.sorting)
    for first in (frame.places, frame.rows, frame.marks, frame.keys):
        values = arena[first:]
        for i in range(n):
            moved[i] = values[at(order[i])]
        for i in range(n):
            values[i] = moved[i]
    walk.state[0].work += 13 * n

    n_windows, fresh = 0, 0
    start, end = next_window(keys, 0, 0, problem.delta, problem.min_rows)
    while start < end:
        covered, i = 0, end
        while covered != all_marks(frame.n_marks) and i > start:
            i -= 1
            covered |= marks[at(i)]
        if covered == all_marks(frame.n_marks):
            window = arena[frame.windows + 3 * n_windows :]
            window[START], window[FRESH], window[END] = start, max(fresh, start), end
            n_windows += 1
        fresh = end
        start, end = next_window(keys, start + 1, end, problem.delta, problem.min_rows)
    frame.n_windows, frame.top = n_windows, frame.windows + 3 * n_windows


@bare_helper
def group_windows(problem: ColumnProblem, arena: np.ndarray, frame: Any) -> int:
    """List the frame's children: slabs of windows that mostly overlap, and single windows."""
    windows, n_windows = arena[frame.windows :], frame.n_windows
    frame.weights, frame.spans = frame.top, frame.top + n_windows
    n_spans = first = 0
    while first < n_windows:
        start, fresh, end = windows[3 * first + START], windows[3 * first + FRESH], windows[3 * first + END]
        limit = end + (end - start) // frame.fineness if problem.delta else end
        # A slab too large for the byte screen would cost more than screening its windows one by one.
        screened = screen_lag(problem.codes, end - start, problem.min_rows)[0] > 0
        count = 1
        while first + count < n_windows and windows[3 * (first + count) + END] <= limit:
            count += 1
        slab_end = windows[3 * (first + count - 1) + END]
        if count == n_windows > 1 and frame.kind == SLAB:
            frame.fineness *= _FINER
            continue
        if count < _FEWEST_IN_SLAB or (
            screened and not screen_lag(problem.codes, slab_end - start, problem.min_rows)[0]
        ):
            count, slab_end = 1, end
        span, origin = arena[frame.spans + SPAN * n_spans :], frame.first_row
        span[START], span[FRESH], span[END] = start - origin, fresh - origin, slab_end - origin
        span[FIRST_WINDOW], span[N_WINDOWS] = first, count
        arena[frame.weights + n_spans] = slab_end - start
        n_spans, first = n_spans + 1, first + count
    frame.top = frame.spans + SPAN * n_spans
    return n_spans


@bare_helper
def take_span(problem: ColumnProblem, walk: Walk, scratch: ColumnScratch, parent: Any, frame: Any) -> bool:
    """Start a window or a slab with its rows, unless the byte codes show that they share too few columns."""
    arena = walk.arena
    span = arena[parent.spans + SPAN * parent.child :]
    start, n_stale, n = span[START], span[FRESH] - span[START], span[END] - span[START]
    old_rows = arena[parent.rows + start : parent.rows + start + n]
    if not _passes_screen(problem, walk, scratch, parent, frame, old_rows):
        return False

    frame.n_chosen, frame.n_marks, frame.source = parent.n_chosen, parent.n_marks, parent.source
    mark = 0
    if span[N_WINDOWS] > 1:
        frame.kind, frame.anchor, frame.keys = SLAB, parent.anchor, parent.keys + start
        frame.windows, frame.n_windows = parent.windows + 3 * span[FIRST_WINDOW], span[N_WINDOWS]
        frame.first_row, frame.fineness = parent.first_row + start, parent.fineness * _FINER
    else:
        frame.kind, frame.anchor = BRANCH, parent.anchor + 1
        if n_stale >= problem.min_rows:  # Otherwise every cluster has a fresh row anyway.
            mark = 1 << frame.n_marks if frame.n_marks < MARK_BITS else 0
            frame.n_marks += 1
    lay_out_rows(frame, parent.top, n)
    rows, marks, places = arena[frame.rows :], arena[frame.marks :], arena[frame.places :]
    old_marks, old_places = arena[parent.marks + start :], arena[parent.places + start :]
    for i in range(n):
        rows[i], places[i] = old_rows[i], old_places[i]
        marks[i] = old_marks[i] | (mark if i >= n_stale else 0)
    walk.state[0].work += 2 * n
    return True


@bare_helper
def _passes_screen(
    problem: ColumnProblem, walk: Walk, scratch: ColumnScratch, parent: Any, frame: Any, rows: np.ndarray
) -> bool:
    """Whether `rows` may share enough columns. True as well where sieving the candidates is cheaper."""
    lag, needed = screen_lag(problem.codes, len(rows), problem.min_rows)
    source, work_per_row = walk.frames[parent.source], lag * (len(scratch.tally) // LANES + 3)
    if parent.n_chosen >= problem.min_cols or not 0 < work_per_row < 4 * (
        source.n_candidates - last_tried(source)
    ):
        return True
    frame.agreements_needed = needed
    walk.state[0].work += len(rows) * lag * (3 * (len(scratch.tally) // LANES) + 1)
    anchor = scratch.chosen[0]
    return (
        count_promising(problem.codes, rows, anchor, lag, needed, scratch.tally, scratch.totals)
        >= problem.min_cols
    )


@bare_helper
def become_source(walk: Walk, frame: Any) -> None:
    """Have the nodes below a slab draw on its candidates."""
    frame.source = walk.state[0].depth + 1
    places = walk.arena[frame.places :]
    for i in range(frame.n_rows):
        places[i] = i
