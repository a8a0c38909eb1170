"""The paper's symmetric pruning (Algorithm 2): row-pair and column-pair MDSs prune each other in turns."""

from collections.abc import Callable

import numpy as np

from patternfold.core.jit import kernel
from patternfold.mining import bits
from patternfold.mining.dimension_sets import LOW_HALF

_EDGES_PER_STEP = 2048  # between checks of the time limit


def prune_symmetrically(
    row_edges: np.ndarray, col_edges: np.ndarray, min_rows: int, min_cols: int, check_time: Callable[[], None]
) -> np.ndarray:
    """The row-pair edges that are left. Both arrays are changed. `check_time` may raise to stop the work."""
    while True:
        row_edges, rows_changed = _prune_all(row_edges, col_edges, min_cols, check_time)
        col_edges, cols_changed = _prune_all(col_edges, row_edges, min_rows, check_time)
        if not rows_changed and not cols_changed:
            return row_edges


def _prune_all(
    edges: np.ndarray, crossing: np.ndarray, least: int, check_time: Callable[[], None]
) -> tuple[np.ndarray, bool]:
    before = np.bitwise_count(edges[:, 1:].view(np.uint64)).sum()
    pairs = np.ascontiguousarray(crossing[:, 0])
    # A step stays short however wide the bitmaps are.
    step = max(1, _EDGES_PER_STEP // (edges.shape[1] - 1) ** 2)
    for start in range(0, len(edges), step):
        check_time()
        _prune(edges[start : start + step], crossing, pairs, least)
    sizes = np.bitwise_count(edges[:, 1:].view(np.uint64)).sum(axis=1)
    return edges[sizes >= least], sizes.sum() < before


@kernel
def _prune(edges: np.ndarray, crossing: np.ndarray, pairs: np.ndarray, least: int) -> None:
    """Clear member a of edge (x, y) if too few other members b have x and y in an MDS of (a, b)."""
    n_words = edges.shape[1] - 1
    members, partners = np.empty(64 * n_words, np.int64), np.empty(64 * n_words, np.int64)
    for edge in edges:
        x, y = edge[0] >> 32, edge[0] & LOW_HALF
        n = bits.list_members(edge[1:], n_words, members)
        for i in range(n):
            partners[i] = 0
            for j in range(i):
                pair = members[j] << 32 | members[i]
                other = np.searchsorted(pairs, pair)
                while other < len(pairs) and pairs[other] == pair:
                    if bits.has(crossing[other][1:], x) and bits.has(crossing[other][1:], y):
                        partners[i] += 1
                        partners[j] += 1
                        break
                    other += 1
        for i in range(n):
            if partners[i] < least - 1:
                bits.remove(edge[1:], members[i])
