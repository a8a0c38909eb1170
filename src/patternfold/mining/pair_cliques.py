"""Building a CLIQUE node of the row-pair search: Bron and Kerbosch's method, with a pivot, on bitmaps."""

from typing import Any

import numpy as np

from patternfold.core.jit import bare_helper, lowest_bit
from patternfold.mining import bits
from patternfold.mining.pair_state import CLIQUE, PairProblem, PairScratch, mask_words
from patternfold.mining.primitives import NO_FIT, at, column_fit, sort_into
from patternfold.mining.walk import Walk, record


@bare_helper
def open_clique(problem: PairProblem, walk: Walk, scratch: PairScratch, parent: Any, frame: Any) -> int:
    """Start the cliques of a graph, or add a row to one. Returns the number of children."""
    arena, state, listed = walk.arena, walk.state[0], scratch.rows
    frame.kind, frame.sets = CLIQUE, parent.top
    frame.graph = parent.graph if parent.kind == CLIQUE else state.depth
    graph = walk.frames[frame.graph]
    n_words, neighbours = (graph.n_rows + 63) >> 6, arena[graph.neighbours :]
    members, candidates, tried = (
        arena[frame.sets :],
        arena[frame.sets + n_words :],
        arena[frame.sets + 2 * n_words :],
    )

    for word in range(3 * n_words):
        members[word] = arena[parent.sets + word] if parent.kind == CLIQUE else 0
    if parent.kind == CLIQUE:
        for row in arena[parent.choices : parent.choices + parent.child]:
            bits.remove(candidates, row)
            bits.add(tried, row)
        _admit(members, neighbours, n_words, arena[parent.choices + parent.child])
    else:
        for row in range(graph.n_rows):
            bits.add(candidates, row)

    # Drop candidates with too few neighbours and admit those next to all the others, until neither happens.
    n_members, n_left = bits.count_common(members, members, n_words), 0
    pivot, most, settled = 0, -1, False
    while not settled:
        n_left = n_listed = bits.list_members(candidates, n_words, listed)
        state.work += 40 + 4 * n_listed * n_words
        most, settled = -1, True
        for row in listed[:n_listed]:
            if n_members + n_left < problem.min_rows:
                return 0
            degree = bits.count_common(neighbours[at(row * n_words) :], candidates, n_words)
            if degree == n_left - 1:
                _admit(members, neighbours, n_words, row)
                n_members, n_left, settled = n_members + 1, n_left - 1, False
            elif n_members + 1 + degree < problem.min_rows:
                bits.remove(candidates, row)
                n_left, settled = n_left - 1, False
            elif degree > most:
                pivot, most = row, degree
    if n_members + n_left < problem.min_rows:
        return 0

    for row in listed[: bits.list_members(tried, n_words, listed)]:
        degree = bits.count_common(neighbours[at(row * n_words) :], candidates, n_words)
        if degree > most:
            pivot, most = row, degree
    if most < 0:
        _record_if_maximal(problem, walk, scratch, graph, members)
        return 0

    for word in range(n_words):
        scratch.keys[word] = candidates[word] & ~neighbours[pivot * n_words + word]
    if problem.is_coloured and n_members < problem.min_rows:
        # A large enough clique has a row that one colour too few leaves over, so those can be the branches.
        left_over = scratch.order
        for word in range(n_words):
            left_over[word] = candidates[word]
        state.work += n_left * (10 + n_words)
        n_over = colour(neighbours, n_words, left_over, n_words, problem.min_rows - n_members - 1, listed)
        if n_over < bits.count_common(scratch.keys, scratch.keys, n_words):
            for word in range(n_words):
                scratch.keys[word] = left_over[word]
    frame.choices = frame.sets + 3 * n_words
    n_children = bits.list_members(scratch.keys, n_words, arena[frame.choices :])
    frame.weights, frame.top = frame.choices + n_children, frame.choices + 2 * n_children
    for child in range(n_children):
        arena[frame.weights + child] = n_members + n_left - child
    return n_children


@bare_helper
def colour(
    neighbours: np.ndarray, stride: int, rows: np.ndarray, n_words: int, n_colours: int, free: np.ndarray
) -> int:
    """Colour greedily, so that no neighbours are alike. Leaves the uncoloured in `rows`, and counts them."""
    for _ in range(n_colours):
        for word in range(n_words):
            free[word] = rows[word]
        for word in range(n_words):
            later = free[word:n_words]
            while later[0]:
                row = 64 * word + lowest_bit(later[0])
                bits.remove(rows, row)
                later[0] &= later[0] - 1
                line = neighbours[at(row * stride + word) :]
                for i in range(len(later)):
                    later[i] &= ~line[i]
    return bits.count_common(rows, rows, n_words)


@bare_helper
def _admit(sets: np.ndarray, neighbours: np.ndarray, n_words: int, row: int) -> None:
    """Make `row` a member, and keep only its neighbours as candidates and tried rows."""
    bits.add(sets, row)
    for word in range(n_words):
        sets[at(n_words + word)] &= neighbours[at(row * n_words + word)]
        sets[at(2 * n_words + word)] &= neighbours[at(row * n_words + word)]


@bare_helper
def _record_if_maximal(
    problem: PairProblem, walk: Walk, scratch: PairScratch, graph: Any, members: np.ndarray
) -> None:
    """Record a maximal clique unless a further column fits it."""
    chosen = walk.arena[graph.chosen :]
    rows = scratch.rows[: bits.list_members(members, (graph.n_rows + 63) >> 6, scratch.rows)]
    cols = scratch.cols[: bits.list_members(chosen, mask_words(problem), scratch.cols)]
    for i in range(len(rows)):
        rows[i] = walk.arena[graph.rows + rows[i]]
    walk.state[0].work += 8 * len(problem.cells) + len(rows) * len(cols) // 2
    for col in range(len(problem.cells)):
        if not bits.has(chosen, col) and column_fit(problem.cells, col, rows, cols, problem.delta) != NO_FIT:
            return
    sort_into(rows, scratch.order, scratch.sorting)
    record(walk, scratch.order[: len(rows)], cols)
