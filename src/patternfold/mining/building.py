"""Building a search's tree. For the pairs search that means finding every edge, which workers share."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from patternfold.core.workers import Workers
from patternfold.mining.columns import ColumnTree
from patternfold.mining.dimension_sets import RowPairs, check_edge_bytes, find_edges
from patternfold.mining.pair_bitmaps import Windows
from patternfold.mining.pairs import PairTree
from patternfold.mining.symmetric import prune_symmetrically
from patternfold.mining.tree import SearchTree, Subproblem

_CELLS_PER_EDGE_TASK = 2_000_000  # a few milliseconds


class Resources(NamedTuple):
    """What building and sampling may use. `check_time` raises Stopped. `windows` allow the bitmap search."""

    pruning: str
    n_jobs: int
    client: Any
    check_time: Callable[[], None]
    windows: Windows | None = None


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
