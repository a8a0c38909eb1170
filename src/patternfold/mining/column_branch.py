"""Building a BRANCH node of the column-window search: its own cluster and its children."""

from typing import Any

import numpy as np

from patternfold.core.grid import FAR, difference
from patternfold.core.jit import bare_helper, pasted
from patternfold.mining.codes import compare_rows
from patternfold.mining.column_state import END, FRESH, MARK_BITS, PRESENT, SPAN, ColumnProblem, ColumnScratch
from patternfold.mining.primitives import NO_FIT, TWIN, argsort, at, column_fit, sort_into
from patternfold.mining.walk import BRANCH, Walk, record

_CHOSEN, _EXCLUDED = -2, -1
NO_PIVOT, REDUNDANT = -1, -2
_ROWS_COMPARED = 4  # Each passes an unrelated column with a chance of a fifth or less.


@pasted
def close_columns(problem: ColumnProblem, walk: Walk, scratch: ColumnScratch, frame: Any) -> int:
    """Complete the chosen columns, and record the node's cluster if it has one. Returns the pivot."""
    pivot = _absorb_columns(problem, walk, scratch, frame)
    if problem.grouped and _seeded_earlier(problem.groups, scratch, frame):
        return REDUNDANT
    if pivot == NO_PIVOT and frame.n_chosen >= problem.min_cols:
        _record_if_maximal(problem, walk, scratch, frame)
    return pivot


@bare_helper
def _absorb_columns(problem: ColumnProblem, walk: Walk, scratch: ColumnScratch, frame: Any) -> int:
    """Choose at once the columns that every cluster below must hold.

    Returns a pivot, a column that fits all rows but conflicts with some candidate; or REDUNDANT when every
    cluster below could take a column that is excluded here.
    """
    arena, cells, chosen, slots = walk.arena, problem.cells, scratch.chosen, scratch.slots
    rows = arena[frame.rows : frame.rows + frame.n_rows]
    n_cols = len(cells)
    walk.state[0].work += n_cols + 6 * frame.n_rows
    # Byte codes of a few rows rule most columns out, without a visit to each column's values.
    codes, tally, n_compared = problem.codes, scratch.tally, min(frame.n_rows - 1, _ROWS_COMPARED)
    for col in range(len(tally)):
        tally[col] = 0
    for i in range(n_compared):
        compare_rows(tally, codes.bytes[rows[-1]], codes.bytes[rows[i]], chosen[0], codes.reach)
    for col in range(n_cols):
        slots[col] = _EXCLUDED
    for col in chosen[: frame.n_chosen]:
        slots[col] = _CHOSEN
    for slot in range(frame.n_candidates):
        slots[arena[frame.candidates + slot]] = slot

    pivot, settled = NO_PIVOT, False
    while not settled:
        pivot, settled = NO_PIVOT, True
        for col in range(n_cols):
            slot = slots[col]
            if (
                tally[col] < n_compared
                or slot == _CHOSEN
                or (slot >= 0 and arena[frame.sizes + slot] < frame.n_rows)
            ):
                continue
            fit = column_fit(cells, col, rows, chosen[: frame.n_chosen], problem.delta)
            walk.state[0].work += 20
            if fit == NO_FIT:
                continue
            walk.state[0].work += 6 * frame.n_rows * (1 if fit == TWIN else frame.n_chosen + 2)
            if fit != TWIN and _next_conflict(problem, arena, scratch, frame, col, 0) < frame.n_candidates:
                pivot = col if pivot == NO_PIVOT or slot == _EXCLUDED else pivot
            elif slot == _EXCLUDED:
                return REDUNDANT
            else:
                chosen[frame.n_chosen] = col
                frame.n_chosen += 1
                slots[col] = _CHOSEN
                arena[frame.sizes + slot] = 0
                settled = settled and pivot == NO_PIVOT  # An excluded pivot may not fit the new column.
    return pivot


@bare_helper
def _next_conflict(
    problem: ColumnProblem, arena: np.ndarray, scratch: ColumnScratch, frame: Any, col: int, first: int
) -> int:
    """The first candidate from slot `first` whose rows do not fit δ on it and `col`; else their number."""
    rows, line = arena[frame.rows :], problem.cells[col]
    for slot in range(first, frame.n_candidates):
        if arena[frame.sizes + slot] == 0:
            continue
        other, alive = (
            problem.cells[arena[frame.candidates + slot]],
            scratch.arena_bytes[arena[frame.carriers + slot] :],
        )
        low, high = FAR, 0
        for i in range(frame.n_rows):
            if alive[i]:
                gap = difference(line[at(rows[i])], other[at(rows[i])])
                low, high = min(low, gap), max(high, gap)
                if high - low > problem.delta:
                    return slot
    return frame.n_candidates


@bare_helper
def _seeded_earlier(groups: np.ndarray, scratch: ColumnScratch, frame: Any) -> bool:
    """Whether two chosen columns share a group before the seed's, so that the cluster belongs to that one."""
    chosen = scratch.chosen
    for i in range(2, frame.n_chosen):
        if groups[chosen[i]] < groups[chosen[0]]:
            for j in range(2, i):
                if groups[chosen[j]] == groups[chosen[i]]:
                    return True
    return False


@bare_helper
def order_children(
    problem: ColumnProblem, walk: Walk, scratch: ColumnScratch, frame: Any, pivot: int, seeding: bool
) -> int:
    """Put the candidates to branch on first, the rarest first, and count those with enough after them.

    With a pivot, a maximal cluster holds it or a column in conflict with it (Bron and Kerbosch).
    """
    arena, n = walk.arena, frame.n_candidates
    keys, order, moved = scratch.gaps[:n], scratch.live, scratch.sorting
    n_kept = n_branches = 0
    conflict = -1
    for slot in range(n):
        col, size = arena[frame.candidates + slot], arena[frame.sizes + slot]
        if pivot != NO_PIVOT and conflict < slot:
            conflict = _next_conflict(problem, arena, scratch, frame, pivot, slot)
        if seeding:
            branch = arena[frame.carriers + slot] != PRESENT
        else:
            branch = pivot == NO_PIVOT or col == pivot or slot == conflict
        keys[slot] = size + (frame.n_rows + 1) * (2 if size == 0 else not branch)
        n_kept += size > 0
        n_branches += size > 0 and branch
    n_children = min(n_branches, frame.n_chosen + n_kept - problem.min_cols + 1)
    if n_children <= 0:
        return 0
    argsort(keys, order, scratch.sorting)
    for start in (frame.candidates, frame.carriers, frame.sizes):
        for slot in range(n_kept):
            moved[slot] = arena[start + order[slot]]
        for slot in range(n_kept):
            arena[start + slot] = moved[slot]
    frame.n_candidates, frame.weights = n_kept, frame.sizes
    return n_children


@bare_helper
def _record_if_maximal(problem: ColumnProblem, walk: Walk, scratch: ColumnScratch, frame: Any) -> None:
    """Record the node's cluster unless a row can join it, or it belongs to an earlier window."""
    arena, cells, n = walk.arena, problem.cells, frame.n_rows
    rows, chosen = arena[frame.rows : frame.rows + n], scratch.chosen[: frame.n_chosen]
    for depth in range(walk.state[0].depth if problem.delta else 0, 0, -1):
        above = walk.frames[depth]
        if above.kind == BRANCH:
            continue
        line, anchor = cells[chosen[above.n_chosen - 1]], cells[chosen[above.anchor]]
        low, high = FAR, 0
        for row in rows:
            gap = difference(line[at(row)], anchor[at(row)])
            low, high = min(low, gap), max(high, gap)
        walk.state[0].work += 2 * n
        keys, span = arena[above.keys :], arena[above.spans + SPAN * above.child :]
        if frame.n_marks > MARK_BITS and high < keys[span[FRESH]]:
            return
        # Rows left of the window are too far from its fresh rows, so only those to its right can join.
        for i in range(span[END], above.n_rows):
            if keys[i] > low + problem.delta:
                break
            walk.state[0].work += 20
            if column_fit(cells.T, arena[above.rows + i], chosen, rows, problem.delta) != NO_FIT:
                return

    sorted_rows, sorted_cols = scratch.gaps[:n], scratch.slots[: frame.n_chosen]
    sort_into(rows, sorted_rows, scratch.sorting)
    sort_into(chosen, sorted_cols, scratch.sorting)
    walk.state[0].work += 5 * (n + frame.n_chosen)
    record(walk, sorted_rows, sorted_cols)
