"""The paper's row-pair search: maximal dimension sets, pruning, then cliques of rows."""

from typing import Any

import numpy as np

from patternfold.core.jit import bare_kernel
from patternfold.mining.pair_cliques import open_clique
from patternfold.mining.pair_graph import open_graph
from patternfold.mining.pair_state import FRAME, GRAPH, START_CLIQUES, PairProblem, PairScratch, mask_words
from patternfold.mining.primitives import SORT_COUNTERS, unshared
from patternfold.mining.tree import SearchTree, Subproblem
from patternfold.mining.walk import Walk, advance, may_step, passes_over

_SAMPLED_EDGES = 4096  # They only order the columns, so a rough count serves.


class PairTree(SearchTree):
    """Best at a loose δ, when many columns are required."""

    frame_type = FRAME

    def __init__(self, subproblem: Subproblem, edges: np.ndarray) -> None:
        n_cols = len(subproblem.cells)
        stride = len(edges) // _SAMPLED_EDGES + 1
        support = unpack_columns(edges[::stride], n_cols).sum(axis=0, dtype=np.int64) * stride
        order = subproblem.root_order(support)
        super().__init__(subproblem, order, 1 + np.sqrt(support[order]).astype(np.int64))
        limits = (subproblem.delta, subproblem.min_rows, subproblem.min_cols, subproblem.is_coloured)
        self.problem = PairProblem(subproblem.cells, *limits, edges.reshape(-1), (0,) if n_cols <= 64 else ())
        self._n_edges, self._n_words = len(edges), edges.shape[1] - 1

    def init_root(self, frame: Any) -> np.ndarray:
        n_cols, n_rows = self.subproblem.cells.shape
        frame["kind"], frame["n_rows"], frame["n_edges"] = GRAPH, n_rows, self._n_edges
        allowed = np.packbits(np.arange(64 * self._n_words) < n_cols, bitorder="little").view(np.int64)
        parts = {
            "weights": self.root_weights,
            "choices": self.order,
            "chosen": np.zeros_like(allowed),
            "allowed": allowed,
            "rows": np.arange(n_rows),
        }
        return self.lay_out(frame, parts)

    def scratch(self, arena: np.ndarray, previous: Any) -> PairScratch:
        n_cols, n_rows = self.subproblem.cells.shape
        longest = max(n_rows, n_cols)
        return previous or PairScratch(
            partners=np.empty((n_rows, -(-n_cols // 32) * 32), np.int32),
            row_masks=unshared(n_rows * self._n_words),
            rows=unshared(n_rows),
            cols=unshared(n_cols),
            keys=unshared(longest),
            order=unshared(longest),
            sorting=unshared(longest + SORT_COUNTERS),
        )

    def walk(self, walk: Walk, scratch: Any, stop: np.ndarray, budget: int) -> None:
        _walk(self.problem, walk, scratch, stop, budget)


def unpack_columns(edges: np.ndarray, n_cols: int) -> np.ndarray:
    """One line of zeros and ones per edge."""
    masks = np.ascontiguousarray(edges[:, 1:]).view(np.uint8)
    return np.unpackbits(masks, axis=1, count=n_cols, bitorder="little")


@bare_kernel
def _walk(problem: PairProblem, walk: Walk, scratch: PairScratch, stop: np.ndarray, budget: int) -> None:
    """Visit nodes until `stop`, the budget or the room is reached."""
    n_cols, n_rows = problem.cells.shape
    state = walk.state[0]
    while may_step(walk, stop, budget, n_rows, n_cols):
        work_before = state.work
        parent, frame = walk.frames[state.depth], walk.frames[state.depth + 1]
        adds_column = parent.kind == GRAPH and walk.arena[parent.choices + parent.child] != START_CLIQUES
        state.room_needed = parent.top + 3 * (n_rows + n_cols) + 8
        if adds_column:
            most_rows = min(parent.n_rows, 2 * parent.n_edges // (problem.min_rows - 1))
            bitmaps = most_rows * (most_rows // 64 + 1)
            state.room_needed += (parent.n_edges + 1) * (mask_words(problem) + 1) + bitmaps
        if state.room_needed > len(walk.arena):
            return
        if passes_over(walk, problem.min_rows):
            continue
        if adds_column:
            n_children = open_graph(problem, walk, scratch, parent, frame)
        else:
            n_children = open_clique(problem, walk, scratch, parent, frame)
        advance(walk.state, walk.frames, n_children, work_before)
