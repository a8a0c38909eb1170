"""Mining a large sparse matrix as a series of small dense subproblems.

Subproblem i holds the rows that have the i-th rarest column, and the commoner columns that enough of those
rows have. Each of these has at least as many entries as the subproblem has rows, so no subproblem has more
cells than the matrix has entries.
"""

from typing import Any, NamedTuple

import numpy as np

from patternfold.core.grid import MISSING
from patternfold.core.jit import kernel
from patternfold.mining.building import Resources, build_tree
from patternfold.mining.primitives import NO_FIT, column_fit
from patternfold.mining.tree import Cursor, NodePath, Outcome, PathRange, Subproblem
from patternfold.results.batch import Batch

_WORK_PER_SUBPROBLEM = 300_000  # that of Python


class SparseSearch:
    """Like a SearchTree whose root has a child for each subproblem. `cells` is a CSR array of grid values."""

    def __init__(
        self, cells: Any, delta: int, min_rows: int, min_cols: int, algorithm: str, pruning: str
    ) -> None:
        # The search goes as deep as the columns it must choose, so the smaller minimum takes their part.
        self.transposed = (min_rows, cells.shape[0]) < (min_cols, cells.shape[1])
        if self.transposed:
            cells, min_rows, min_cols = cells.T.tocsr(), min_cols, min_rows
        self.cells, self.delta, self.min_rows, self.min_cols = cells, delta, min_rows, min_cols
        self.algorithm, self.pruning = algorithm, pruning
        by_column = cells.tocsc()
        self.col_starts, self.col_rows = by_column.indptr, by_column.indices
        self.order = np.argsort(np.diff(self.col_starts), kind="stable")
        self.rank = np.argsort(self.order)
        self.n_roots = len(self.order) - min_cols + 1

    def cursor(self) -> SparseCursor:
        return SparseCursor(self)


class _OpenSubproblem(NamedTuple):
    cursor: Cursor
    rows: np.ndarray
    cols: np.ndarray
    rarer: np.ndarray  # whether each column was left out for its rank alone


class SparseCursor:
    def __init__(self, search: SparseSearch) -> None:
        self._search = search
        self._root = -1
        self._subproblem: _OpenSubproblem | None = None

    def run(self, task: PathRange, budget: int) -> Outcome:
        """As Cursor.run, going on from subproblem to subproblem."""
        batches, work = [], 0
        reached = task.start
        widths: NodePath = ()
        while reached < task.stop and work < budget:
            root = reached[0]
            work += self._open(root)
            if self._subproblem is None:
                reached = (root + 1,)
                continue
            stop = (0, *task.stop[1:]) if task.stop[0] == root else (1,)
            outcome = self._subproblem.cursor.run(PathRange((0, *reached[1:]), stop), budget)
            reached, widths = (root + outcome.reached[0], *outcome.reached[1:]), outcome.widths
            batches.append(self._maximal(outcome.batch, self._subproblem))
            work += outcome.work + 100 * len(outcome.batch.rows)
        batch = Batch.join(batches)
        return Outcome(batch, batch.size, reached, (self._search.n_roots, *widths[1 : len(reached)]), work)

    def _open(self, root: int) -> int:
        """Build subproblem `root`, unless it is open or too small to hold a cluster. Returns the work."""
        if root == self._root:
            return 0
        search, col = self._search, self._search.order[root]
        self._root, self._subproblem = root, None
        rows = search.col_rows[search.col_starts[col] : search.col_starts[col + 1]]
        matrix = (search.cells.indptr, search.cells.indices, search.cells.data)
        support, n_entries = _column_support(matrix, rows, len(search.rank))
        shared = support >= search.min_rows
        cols = np.flatnonzero(shared & (search.rank >= root))
        if len(cols) < search.min_cols:
            return _WORK_PER_SUBPROBLEM // 10 + 2 * n_entries
        slots = np.full(len(search.rank), -1)
        slots[cols] = np.arange(len(cols))
        cells = np.full((len(cols), len(rows)), MISSING)
        _fill_subproblem(matrix, rows, slots, cells)
        subproblem = Subproblem(cells, search.delta, search.min_rows, search.min_cols, int(slots[col]))
        tree = build_tree(subproblem, search.algorithm, Resources(search.pruning, 1, None, lambda: None))
        self._subproblem = _OpenSubproblem(tree.cursor(), rows, cols, shared & (search.rank < root))
        return _WORK_PER_SUBPROBLEM + 5 * n_entries + 5 * cells.size

    def _maximal(self, batch: Batch, subproblem: _OpenSubproblem) -> Batch:
        """The subproblem's clusters in the matrix's positions, less those that a rarer column fits."""
        batch = batch.renumber(subproblem.rows, subproblem.cols)
        cells = self._search.cells
        extendable = _extendable(
            (cells.indptr, cells.indices, cells.data), batch, subproblem.rarer, self._search.delta
        )
        return batch.take(np.flatnonzero(~extendable))


Csr = tuple[np.ndarray, np.ndarray, np.ndarray]


@kernel
def _column_support(matrix: Csr, rows: np.ndarray, n_cols: int) -> tuple[np.ndarray, int]:
    """How many of `rows` have each column, and how many entries they have in all."""
    starts, cols, _ = matrix
    support, n_entries = np.zeros(n_cols, np.int32), 0
    for row in rows:
        n_entries += starts[row + 1] - starts[row]
        for col in cols[starts[row] : starts[row + 1]]:
            support[np.uint64(col)] += 1
    return support, n_entries


@kernel
def _fill_subproblem(matrix: Csr, rows: np.ndarray, slots: np.ndarray, cells: np.ndarray) -> None:
    """Copy the entries of `rows` whose column has a slot."""
    starts, cols, values = matrix
    for i in range(len(rows)):
        for entry in range(starts[rows[i]], starts[rows[i] + 1]):
            if slots[cols[entry]] >= 0:
                cells[slots[cols[entry]], i] = values[entry]


@kernel
def _read_column(matrix: Csr, rows: np.ndarray, col: int, out: np.ndarray) -> bool:
    """Fill `out` with a column's values, if every one of `rows` has it."""
    starts, cols, values = matrix
    for i in range(len(rows)):
        low, high = np.int64(starts[rows[i]]), np.int64(starts[rows[i] + 1]) - 1
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if cols[middle] < col else (low, middle)
        if cols[low] != col:
            return False
        out[i] = values[low]
    return True


@kernel
def _extendable(matrix: Csr, batch: Batch, eligible: np.ndarray, delta: int) -> np.ndarray:
    """For each cluster, whether one of the eligible columns fits it."""
    starts, all_cols, _ = matrix
    result = np.zeros(len(batch.row_starts) - 1, np.bool_)
    for index in range(len(result)):
        rows = batch.rows[batch.row_starts[index] : batch.row_starts[index + 1]]
        cols = batch.cols[batch.col_starts[index] : batch.col_starts[index + 1]]
        block, filled = np.empty((len(cols) + 1, len(rows)), np.int64), False
        for col in all_cols[starts[rows[0]] : starts[rows[0] + 1]]:
            if eligible[col] and _read_column(matrix, rows, col, block[-1]):
                for i in range(0 if filled else len(cols)):
                    _read_column(matrix, rows, cols[i], block[i])
                filled = True
                if column_fit(block, len(cols), np.arange(len(rows)), np.arange(len(cols)), delta) != NO_FIT:
                    result[index] = True
                    break
    return result
