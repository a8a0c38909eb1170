"""Choosing the search and the orientation for a dense sheet."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from patternfold.core.grid import MISSING
from patternfold.core.workers import Workers
from patternfold.mining.columns import ColumnTree
from patternfold.mining.dimension_sets import (
    MOST_EDGE_BYTES,
    RowPairs,
    TooManyEdges,
    check_edge_bytes,
    find_edges,
    least_work_per_pair,
)
from patternfold.mining.estimate import Estimate
from patternfold.mining.pairs import PairTree
from patternfold.mining.symmetric import prune_symmetrically
from patternfold.mining.tree import Sheet, Tree

ALGORITHMS = ("auto", "columns", "pairs")
PRUNINGS = ("block", "symmetric")

_MOST_EDGE_BYTES_UNASKED = 10**8
_CELLS_PER_EDGE_TASK = 2_000_000
_WORK_PER_EDGE_WORD = 400
_CLEAR_LEAD = 4  # With this, the pairs search's tree is not worth sampling.
_MARGIN = 1.5  # Estimates are rough, so a rival must promise to be this much cheaper before it is tried.


class Means(NamedTuple):
    """What planning may use. `check_time` raises Stopped."""

    pruning: str
    n_jobs: int | None
    client: Any
    check_time: Callable[[], None]
    work_allowed: float = math.inf


class Option:
    """One search on one orientation. `guess` is its work before anything is sampled, on the low side."""

    def __init__(self, sheet: Sheet, filled: float, algorithm: str, transposed: bool) -> None:
        self._given, self.algorithm, self.transposed = sheet, algorithm, transposed
        n_cols, n_rows = sheet.cells.shape[:: -1 if transposed else 1]
        min_cols = sheet.min_rows if transposed else sheet.min_cols
        n_roots = n_cols - min_cols + 1
        if algorithm == "columns":
            first_level = n_roots * (n_cols + min_cols) / 2 * (20 + 2 * n_rows * filled)
        else:
            first_level = (
                n_rows**2
                / 2
                * (least_work_per_pair(n_cols) + n_roots * (n_cols // 64) * (n_cols // min_cols))
            )
        self.depth = min(min_cols, n_roots)
        self.guess = first_level * math.sqrt(self.depth)

    @cached_property
    def sheet(self) -> Sheet:
        return self._given.transpose() if self.transposed else self._given

    def outlook(self) -> tuple[float, float]:
        """A better guess at the work, from a few rows' edges, and the bytes of all the edges."""
        if self.algorithm == "columns":
            return self.guess, 0
        n_cols, n_rows = self.sheet.cells.shape
        pairs = RowPairs.of(self.sheet)
        rows = sorted({part * (n_rows - 1) // 16 for part in range(1, 16, 2)})
        try:
            samples = [find_edges(pairs, range(row, row + 1)) for row in rows]
        except TooManyEdges:
            return math.inf, math.inf
        scale = n_rows * (n_rows - 1) / 2 / sum(n_rows - 1 - row for row in rows)
        edge_words = scale * sum(edges.size for edges, _ in samples)
        searching = edge_words * (_WORK_PER_EDGE_WORD + n_cols - self.sheet.min_cols)
        return scale * sum(work for _, work in samples) + searching, 8 * edge_words


def choose_tree(sheet: Sheet, algorithm: str, means: Means) -> tuple[Tree, Option]:
    """The cheapest tree among those that `algorithm` allows, and the option that it came from."""
    filled = np.count_nonzero(sheet.cells != MISSING) / sheet.cells.size
    options = [
        Option(sheet, filled, name, transposed)
        for name in (("columns", "pairs") if algorithm == "auto" else (algorithm,))
        for transposed in (False, True)
    ]
    options.sort(key=lambda option: option.guess)
    if algorithm == "pairs":
        first, second = options
        work = first.outlook()[0]
        option = second if second.guess < work and second.outlook()[0] < work else first
        return build_tree(option.sheet, "pairs", means), option

    # The columns search needs no preparation, so it sets the mark that the others must beat.
    chosen = next(option for option in options if option.algorithm == "columns")
    options.remove(chosen)
    best = build_tree(chosen.sheet, "columns", means)
    mark = Estimate(best, chosen.guess / 10, means.check_time)
    # Samples of a deeper tree miss more of its work, so it must promise that much more.
    doubts = {option: max(1, option.depth / chosen.depth) for option in options}
    for option in sorted(options, key=lambda option: doubts[option] * option.guess):
        doubt = doubts[option]
        if not mark.exceeds(_MARGIN * doubt * option.guess):
            break
        work, edge_bytes = option.outlook()
        if not mark.exceeds(_MARGIN * doubt * work) or edge_bytes > _edge_allowance(mark.work):
            continue
        if work > 2 * means.work_allowed and best.soon_finds_one():
            continue  # It could not finish in time either, and might spend it all on preparing.
        try:
            tree = build_tree(option.sheet, option.algorithm, means)
        except TooManyEdges:
            continue
        if option.algorithm == "pairs" and doubt == 1 and mark.exceeds(_CLEAR_LEAD * work):
            return tree, option
        rival = Estimate(tree, 0, means.check_time)
        if not rival.exceeds(mark.work / (_MARGIN * doubt)) and mark.exceeds(_MARGIN * doubt * rival.work):
            chosen, best, mark = option, tree, rival
    return best, chosen


def _edge_allowance(rival_work: float) -> float:
    """Much memory is worth spending only to avoid a long search."""
    return MOST_EDGE_BYTES / 2 if rival_work > 2e10 else _MOST_EDGE_BYTES_UNASKED


def build_tree(sheet: Sheet, algorithm: str, means: Means) -> Tree:
    if algorithm == "columns":
        return ColumnTree(sheet)
    edges = _all_edges(sheet, means)
    if means.pruning == "symmetric":
        crossing = _all_edges(sheet.transpose(), means)
        edges = prune_symmetrically(edges, crossing, sheet.min_rows, sheet.min_cols, means.check_time)
    return PairTree(sheet, edges)


def _all_edges(sheet: Sheet, means: Means) -> np.ndarray:
    n_cols, n_rows = sheet.cells.shape
    step = max(1, _CELLS_PER_EDGE_TASK // (n_rows * n_cols * (1 + n_cols // 64)))
    blocks = (range(start, min(start + step, n_rows)) for start in range(0, n_rows, step))
    parts, size = [], 0
    with Workers(RowPairs.of(sheet), means.n_jobs, means.client) as workers:
        for edges, _ in workers.map(find_edges, blocks):
            means.check_time()
            parts.append(edges)
            size += edges.nbytes
            check_edge_bytes(size)
    return np.concatenate(parts)
