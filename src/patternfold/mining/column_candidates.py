"""The candidate columns of a node of the column-window search, each with the rows that may still carry it."""

from typing import Any

import numpy as np

from patternfold.core.grid import MISSING
from patternfold.core.jit import bare_helper
from patternfold.mining.column_state import PRESENT, ColumnProblem, ColumnScratch, all_marks, last_tried
from patternfold.mining.primitives import at, spread
from patternfold.mining.sieve import sieve
from patternfold.mining.walk import Walk

_MOST_ANCHORS = 8  # Sieving against older columns too seldom drops another row.
_CELLS_IN_CACHE = 200_000  # Beyond this, reading a candidate's values counts as more work.


@bare_helper
def gather_candidates(problem: ColumnProblem, walk: Walk, scratch: ColumnScratch, frame: Any) -> None:
    """Keep those of the source's later candidates that enough of these rows may carry."""
    arena, cells, groups, live = walk.arena, problem.cells, problem.groups, scratch.live
    source = walk.frames[frame.source]
    n, n_chosen = frame.n_rows, frame.n_chosen
    rows, marks, places = arena[frame.rows :], arena[frame.marks :], arena[frame.places :]
    limits = (problem.delta, problem.min_rows, problem.fine_shift, problem.coarse_shift)
    home, newest_group = groups[scratch.chosen[0]], groups[scratch.chosen[n_chosen - 1]]
    newest, seeding = cells[scratch.chosen[n_chosen - 1]], problem.grouped and n_chosen == 1
    n_anchors = min(n_chosen, _MOST_ANCHORS if problem.delta else 1)

    frame.n_candidates = 0
    frame.candidates = frame.top
    frame.carriers = frame.candidates + source.n_candidates
    frame.sizes = frame.carriers + source.n_candidates
    frame.top = frame.sizes + source.n_candidates
    visit_work = 60 + n if cells.size < _CELLS_IN_CACHE else 190 + 3 * n // 2
    tried, needed, work = last_tried(source), frame.agreements_needed, 0
    for slot in range(0 if seeding else tried + 1, source.n_candidates):
        if n_chosen + frame.n_candidates + source.n_candidates - slot < problem.min_cols:
            break
        work += 6
        col = arena[source.candidates + slot]
        if (groups[col] == home and slot <= tried) or groups[col] == newest_group < home:
            continue
        if arena[source.sizes + slot] == 0 or (needed and scratch.totals[col] < needed):
            continue
        flags, size = PRESENT, n
        if not seeding or groups[col] == home:
            # With no row to spare, most candidates fail within the first few.
            if n == problem.min_rows and spread(cells[col], newest, rows[:n], problem.delta) > problem.delta:
                work += 6
                continue
            inherited = arena[source.carriers + slot]
            size = _carriers(cells[col], scratch.arena_bytes, inherited, rows[:n], places, live)
            work += visit_work
            for anchor in range(n_chosen - 1, n_chosen - 1 - n_anchors, -1):
                if size >= problem.min_rows:
                    base = cells[scratch.chosen[anchor]]
                    size, sieve_work = sieve(
                        cells[col], base, rows, live[:size], limits, scratch.gaps, scratch.counts
                    )
                    work += sieve_work
            if size < problem.min_rows:
                continue
            flags = 8 * frame.top
            alive = scratch.arena_bytes[flags:]
            for i in range(n):
                alive[i] = 0
            covered = 0
            for i in range(size):
                alive[at(live[i])] = 1
                covered |= marks[at(live[i])]
            if covered != all_marks(frame.n_marks):
                continue
            frame.top += (n + 7) // 8
        arena[frame.candidates + frame.n_candidates] = col
        arena[frame.carriers + frame.n_candidates] = flags
        arena[frame.sizes + frame.n_candidates] = size
        frame.n_candidates += 1
    walk.state[0].work += work


@bare_helper
def _carriers(
    line: np.ndarray,
    arena_bytes: np.ndarray,
    flags: int,
    rows: np.ndarray,
    places: np.ndarray,
    out: np.ndarray,
) -> int:
    """List the positions in `rows` that may carry a candidate, and count them."""
    size = 0
    if flags == PRESENT:
        for i in range(len(rows)):
            out[at(size)] = i
            size += line[at(rows[i])] != MISSING
    else:
        alive = arena_bytes[flags:]
        for i in range(len(rows)):
            out[at(size)] = i
            size += alive[at(places[i])]
    return size


@bare_helper
def drop_weak_rows(problem: ColumnProblem, walk: Walk, scratch: ColumnScratch, frame: Any) -> int:
    """Take rows that carry too few candidates away from all of them, and count the candidates left."""
    arena, support, n = walk.arena, scratch.support, frame.n_rows
    needed = problem.min_cols - frame.n_chosen
    unsettled = needed > 1
    while unsettled:
        unsettled = False
        walk.state[0].work += frame.n_candidates * (140 + 3 * n // 4)
        for i in range(n):
            support[i] = 0
        for slot in range(frame.n_candidates):
            if arena[frame.sizes + slot]:
                alive = scratch.arena_bytes[arena[frame.carriers + slot] :]
                for i in range(n):
                    support[i] += alive[i]
        for slot in range(frame.n_candidates):
            if arena[frame.sizes + slot]:
                alive = scratch.arena_bytes[arena[frame.carriers + slot] :]
                size = 0
                for i in range(n):
                    alive[i] &= support[i] >= needed
                    size += alive[i]
                unsettled |= size < problem.min_rows
                arena[frame.sizes + slot] = size if size >= problem.min_rows else 0
    n_left = 0
    for slot in range(frame.n_candidates):
        n_left += arena[frame.sizes + slot] > 0
    return n_left
