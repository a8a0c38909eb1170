"""Building a GRAPH node of the row-pair search, with the paper's block pruning (Algorithm 3)."""

from typing import Any

import numpy as np

from patternfold.core.jit import bare_helper, pasted, popcount
from patternfold.mining import bits
from patternfold.mining.dimension_sets import LOW_HALF
from patternfold.mining.pair_state import GRAPH, START_CLIQUES, PairProblem, PairScratch, mask_words
from patternfold.mining.primitives import argsort, at
from patternfold.mining.walk import Walk


@pasted
def open_graph(problem: PairProblem, walk: Walk, scratch: PairScratch, parent: Any, frame: Any) -> int:
    """Add a column to a graph's chosen ones, prune, and return the number of children."""
    _take_column(problem, walk, parent, frame)
    fewest_edges = problem.min_rows * (problem.min_rows - 1) // 2
    while True:
        before = frame.n_edges
        if before < fewest_edges:
            return 0
        _count_partners(problem, walk, scratch, frame)
        _drop_infrequent_columns(problem, walk, scratch, frame)
        if frame.n_edges < fewest_edges:
            return 0
        _drop_infrequent_pairs(problem, walk, frame)
        if 10 * frame.n_edges > 8 * before:  # Another round would cost more than it saves.
            return _list_children(problem, walk, scratch, frame)


@bare_helper
def _take_column(problem: PairProblem, walk: Walk, parent: Any, frame: Any) -> None:
    """Copy the parent's edges that hold the child's column, and enough others not yet tried."""
    arena, n_words = walk.arena, mask_words(problem)
    frame.kind, frame.n_rows = GRAPH, parent.n_rows
    frame.chosen, frame.allowed, frame.rows = parent.top, parent.top + n_words, parent.top + 2 * n_words
    frame.edges = frame.rows + frame.n_rows
    chosen, allowed = arena[frame.chosen :], arena[frame.allowed :]
    for word in range(n_words):
        chosen[word], allowed[word] = arena[parent.chosen + word], arena[parent.allowed + word]
    for tried in arena[parent.choices : parent.choices + parent.child]:
        if tried != START_CLIQUES:
            bits.remove(allowed, tried)
    col = arena[parent.choices + parent.child]
    bits.add(chosen, col)
    for row in range(frame.n_rows):
        arena[frame.rows + row] = arena[parent.rows + row]

    old = problem.edges if walk.state[0].depth == 0 else arena[parent.edges :]
    new, stride, kept = arena[frame.edges :], n_words + 1, 0
    col_word, col_bit, min_cols = 1 + (col >> 6), col & 63, problem.min_cols
    for edge in range(parent.n_edges):
        source, target = at(edge * stride), at(kept * stride)
        new[target] = old[source]
        size = 0
        for word in range(n_words):
            new[target + at(1 + word)] = mask = old[source + at(1 + word)]
            size += popcount(mask & allowed[word])
        kept += old[source + at(col_word)] >> col_bit & (size >= min_cols)
    frame.n_edges = kept
    walk.state[0].work += parent.n_edges * n_words * 2 + 17 * frame.n_rows


@bare_helper
def _count_partners(problem: PairProblem, walk: Walk, scratch: PairScratch, frame: Any) -> None:
    """For each row and column, count the rows that share an MDS with that row on that column."""
    n_words, partners, edges = mask_words(problem), scratch.partners, walk.arena[frame.edges :]
    stride, width = n_words + 1, partners.shape[1]
    frame.n_counted = frame.n_rows
    for row in range(frame.n_rows):
        for col in range(width):
            partners[row, col] = 0
    for half in range(width // 32):
        word, shift = 1 + half // 2, 32 * (half % 2)
        previous, counted = -1, 0
        for edge in range(frame.n_edges):
            pair, mask = edges[at(edge * stride)], edges[at(edge * stride + word)] >> shift & LOW_HALF
            counted = counted if pair == previous else 0
            fresh = mask & ~counted
            previous, counted = pair, counted | mask
            if n_words == 1 or fresh:
                _count_bits(partners[at(pair >> 32)][at(32 * half) :], fresh)
                _count_bits(partners[at(pair & LOW_HALF)][at(32 * half) :], fresh)
    walk.state[0].work += 18 * frame.n_edges * (width // 32)


@bare_helper
def _count_bits(counts: np.ndarray, mask: int) -> None:
    """Add each of 32 bits to its own count; this compiles to a few vector instructions."""
    for bit in range(32):
        counts[bit] += np.uint32(mask) & np.uint32(1 << bit) != 0


@bare_helper
def _drop_infrequent_columns(problem: PairProblem, walk: Walk, scratch: PairScratch, frame: Any) -> None:
    """Clear a column at each row with too few partners on it, then drop the rows and edges left too small."""
    arena, n_words, min_cols = walk.arena, mask_words(problem), problem.min_cols
    chosen, allowed, rows = arena[frame.chosen :], arena[frame.allowed :], arena[frame.rows :]
    row_masks, new_number = scratch.row_masks, scratch.rows
    n_rows = 0
    for row in range(frame.n_rows):
        size = lacking = 0
        for word in range(n_words):
            partners, mask = scratch.partners[row][64 * word :], np.int64(0)
            for bit in range(min(64, len(partners))):
                mask |= np.int64(partners[bit] >= problem.min_rows - 1) << bit
            row_masks[at(row * n_words + word)] = mask | ~allowed[word]
            size += popcount(mask & allowed[word])
            lacking |= chosen[word] & ~mask
        if lacking or size < min_cols:
            for word in range(n_words):
                row_masks[at(row * n_words + word)] = 0
        else:
            new_number[row], rows[n_rows] = n_rows, rows[row]
            n_rows += 1
    frame.n_rows = n_rows

    edges, stride, kept = arena[frame.edges :], n_words + 1, 0
    for edge in range(frame.n_edges):
        source, target = at(edge * stride), at(kept * stride)
        x, y = edges[source] >> 32, edges[source] & LOW_HALF
        edges[target] = new_number[at(x)] << 32 | new_number[at(y)]
        size = 0
        for word in range(n_words):
            mask = (
                edges[source + at(1 + word)]
                & row_masks[at(x * n_words + word)]
                & row_masks[at(y * n_words + word)]
            )
            edges[target + at(1 + word)] = mask
            size += popcount(mask & allowed[word])
        kept += size >= min_cols
    walk.state[0].work += frame.n_edges * (4 + 7 * n_words)
    frame.n_edges = kept


@bare_helper
def _drop_infrequent_pairs(problem: PairProblem, walk: Walk, frame: Any) -> None:
    """Drop pairs with too few common neighbours, and edges that another of the same pair contains."""
    arena, n_words = walk.arena, mask_words(problem)
    stride, row_words = n_words + 1, (frame.n_rows + 63) >> 6
    frame.neighbours = frame.edges + frame.n_edges * stride
    frame.top = frame.neighbours + frame.n_rows * row_words
    edges, neighbours, allowed = arena[frame.edges :], arena[frame.neighbours :], arena[frame.allowed :]
    for word in range(frame.n_rows * row_words):
        neighbours[word] = 0
    for edge in range(frame.n_edges):
        x, y = edges[at(edge * stride)] >> 32, edges[at(edge * stride)] & LOW_HALF
        bits.add(neighbours, 64 * row_words * x + y)
        bits.add(neighbours, 64 * row_words * y + x)

    kept, previous, enough = 0, -1, False
    for edge in range(frame.n_edges):
        source, pair = at(edge * stride), edges[at(edge * stride)]
        if pair != previous:
            x, y = pair >> 32, pair & LOW_HALF
            common = bits.count_common(
                neighbours[at(x * row_words) :], neighbours[at(y * row_words) :], row_words
            )
            previous, enough = pair, common >= problem.min_rows - 2
            if not enough:
                bits.remove(neighbours, 64 * row_words * x + y)
                bits.remove(neighbours, 64 * row_words * y + x)
        elif enough:
            gained = lost = 0
            for word in range(n_words):
                new, last = edges[source + at(1 + word)], edges[at((kept - 1) * stride + 1 + word)]
                gained |= new & ~last & allowed[word]
                lost |= last & ~new & allowed[word]
            if not gained:
                continue
            kept -= not lost
        for word in range(stride):
            edges[at(kept * stride + word)] = edges[source + at(word)]
        kept += enough
    walk.state[0].work += frame.n_edges * (6 + row_words) // 2 + 4 * frame.n_rows * row_words
    frame.n_edges = kept


@bare_helper
def _list_children(problem: PairProblem, walk: Walk, scratch: PairScratch, frame: Any) -> int:
    """Choose the columns that every edge holds, and list the others, the rarest first."""
    arena, n_words = walk.arena, mask_words(problem)
    chosen, allowed, edges = arena[frame.chosen :], arena[frame.allowed :], arena[frame.edges :]
    n_chosen = 0
    for word in range(n_words):
        everywhere, anywhere = -1, 0
        for edge in range(frame.n_edges):
            mask = edges[at(edge * (n_words + 1) + 1 + word)]
            everywhere, anywhere = everywhere & mask, anywhere | mask
        if everywhere & ~allowed[word]:  # Every cluster below could take a column that was already tried.
            return 0
        chosen[word] = everywhere
        allowed[word] &= anywhere
        n_chosen += popcount(everywhere)
        scratch.row_masks[word] = allowed[word] & ~everywhere
    n_open = bits.list_members(scratch.row_masks, n_words, scratch.cols)

    # The counts are from before the last round of pruning, which is near enough for an order.
    for i in range(n_open):
        scratch.keys[i] = 0
    for row in range(frame.n_counted):
        for i in range(n_open):
            scratch.keys[i] += scratch.partners[row, at(scratch.cols[i])]
    argsort(scratch.keys[:n_open], scratch.order, scratch.sorting)

    with_cliques = int(n_chosen >= problem.min_cols)
    n_columns = max(0, min(n_open, n_chosen + n_open - problem.min_cols + 1))
    frame.choices, frame.weights = frame.top, frame.top + 1 + n_columns
    frame.top = frame.weights + 1 + n_columns
    arena[frame.choices], arena[frame.weights] = START_CLIQUES, frame.n_rows
    for i in range(n_columns):
        arena[frame.choices + with_cliques + i] = scratch.cols[scratch.order[i]]
        arena[frame.weights + with_cliques + i] = 1 + np.sqrt(scratch.keys[scratch.order[i]])
    return with_cliques + n_columns
