"""Choosing the search and the orientation for a dense subproblem."""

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
from patternfold.mining.tree import SearchTree, Subproblem

_MOST_EDGE_BYTES_UNASKED = 10**8
_CELLS_PER_EDGE_TASK = 2_000_000
_WORK_PER_EDGE_WORD = 400
_CLEAR_LEAD = 4  # With this, the pairs search's tree is not worth sampling.
_MARGIN = 1.5  # Estimates are rough, so a rival must promise to be this much cheaper before it is tried.


class Resources(NamedTuple):
    """What planning may use. `check_time` raises Stopped."""

    pruning: str
    n_jobs: int | None
    client: Any
    check_time: Callable[[], None]
    work_allowed: float = math.inf


class Strategy:
    """One search on one orientation. `guess` is its work before anything is sampled, on the low side."""

    def __init__(self, subproblem: Subproblem, filled: float, algorithm: str, transposed: bool) -> None:
        self._given, self.algorithm, self.transposed = subproblem, algorithm, transposed
        n_cols, n_rows = subproblem.cells.shape[:: -1 if transposed else 1]
        min_cols = subproblem.min_rows if transposed else subproblem.min_cols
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
    def subproblem(self) -> Subproblem:
        return self._given.transpose() if self.transposed else self._given

    def refined_guess(self) -> tuple[float, float]:
        """A better guess at the work, from a few rows' edges, and the bytes of all the edges."""
        if self.algorithm == "columns":
            return self.guess, 0
        n_cols, n_rows = self.subproblem.cells.shape
        pairs = RowPairs.of(self.subproblem)
        rows = sorted({part * (n_rows - 1) // 16 for part in range(1, 16, 2)})
        try:
            samples = [find_edges(pairs, range(row, row + 1)) for row in rows]
        except TooManyEdges:
            return math.inf, math.inf
        scale = n_rows * (n_rows - 1) / 2 / sum(n_rows - 1 - row for row in rows)
        edge_words = scale * sum(edges.size for edges, _ in samples)
        searching = edge_words * (_WORK_PER_EDGE_WORD + n_cols - self.subproblem.min_cols)
        return scale * sum(work for _, work in samples) + searching, 8 * edge_words


def choose_tree(subproblem: Subproblem, algorithm: str, resources: Resources) -> tuple[SearchTree, Strategy]:
    """The cheapest tree among those that `algorithm` allows, and the strategy that it came from."""
    filled = np.count_nonzero(subproblem.cells != MISSING) / subproblem.cells.size
    strategies = [
        Strategy(subproblem, filled, name, transposed)
        for name in (("columns", "pairs") if algorithm == "auto" else (algorithm,))
        for transposed in (False, True)
    ]
    strategies.sort(key=lambda strategy: strategy.guess)
    if algorithm == "pairs":
        first, second = strategies
        work = first.refined_guess()[0]
        strategy = second if second.guess < work and second.refined_guess()[0] < work else first
        return build_tree(strategy.subproblem, "pairs", resources), strategy

    # The columns search needs no preparation, so it is the incumbent that the others must beat.
    chosen = next(strategy for strategy in strategies if strategy.algorithm == "columns")
    strategies.remove(chosen)
    best = build_tree(chosen.subproblem, "columns", resources)
    incumbent = Estimate(best, chosen.guess / 10, resources.check_time)
    # Samples of a deeper tree miss more of its work, so it must promise that much more.
    penalties = {strategy: max(1, strategy.depth / chosen.depth) for strategy in strategies}
    for strategy in sorted(strategies, key=lambda strategy: penalties[strategy] * strategy.guess):
        penalty = penalties[strategy]
        if not incumbent.exceeds(_MARGIN * penalty * strategy.guess):
            break
        work, edge_bytes = strategy.refined_guess()
        if not incumbent.exceeds(_MARGIN * penalty * work) or edge_bytes > _edge_allowance(incumbent.work):
            continue
        if work > 2 * resources.work_allowed and best.finds_one_quickly():
            continue  # It could not finish in time either, and might spend it all on preparing.
        try:
            tree = build_tree(strategy.subproblem, strategy.algorithm, resources)
        except TooManyEdges:
            continue
        if strategy.algorithm == "pairs" and penalty == 1 and incumbent.exceeds(_CLEAR_LEAD * work):
            return tree, strategy
        rival = Estimate(tree, 0, resources.check_time)
        if not rival.exceeds(incumbent.work / (_MARGIN * penalty)) and incumbent.exceeds(
            _MARGIN * penalty * rival.work
        ):
            chosen, best, incumbent = strategy, tree, rival
    return best, chosen


def _edge_allowance(rival_work: float) -> float:
    """Much memory is worth spending only to avoid a long search."""
    return MOST_EDGE_BYTES / 2 if rival_work > 2e10 else _MOST_EDGE_BYTES_UNASKED


def build_tree(subproblem: Subproblem, algorithm: str, resources: Resources) -> SearchTree:
    if algorithm == "columns":
        return ColumnTree(subproblem)
    edges = _all_edges(subproblem, resources)
    if resources.pruning == "symmetric":
        crossing = _all_edges(subproblem.transpose(), resources)
        edges = prune_symmetrically(
            edges, crossing, subproblem.min_rows, subproblem.min_cols, resources.check_time
        )
    return PairTree(subproblem, edges)


def _all_edges(subproblem: Subproblem, resources: Resources) -> np.ndarray:
    n_cols, n_rows = subproblem.cells.shape
    step = max(1, _CELLS_PER_EDGE_TASK // (n_rows * n_cols * (1 + n_cols // 64)))
    blocks = (range(start, min(start + step, n_rows)) for start in range(0, n_rows, step))
    parts, size = [], 0
    with Workers(RowPairs.of(subproblem), resources.n_jobs, resources.client) as workers:
        for edges, _ in workers.map(find_edges, blocks, resources.check_time):
            parts.append(edges)
            size += edges.nbytes
            check_edge_bytes(size)
    return np.concatenate(parts)
