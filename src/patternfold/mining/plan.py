"""From a matrix to a search that workers can run."""

from typing import Any

import numpy as np

from patternfold.core.errors import InputError
from patternfold.core.grid import to_grid
from patternfold.core.matrix import Matrix
from patternfold.core.scaling import MAX_DENSE_CELLS
from patternfold.mining.options import MiningOptions
from patternfold.mining.planning import Resources, choose_tree
from patternfold.mining.primitives import transposed_copy
from patternfold.mining.sparse import SparseSearch
from patternfold.mining.tree import NodePath, Outcome, PathRange, SearchTree, Subproblem, shared_depth
from patternfold.results.batch import Batch

# Sparse input is searched as one dense subproblem if its core is this small, or this full.
_SMALL_SUBPROBLEM = 2_000_000
_DENSE_SHARE = 0.25


class Plan:
    """A search, and the matrix's positions for its rows and columns. Workers share one."""

    def __init__(
        self,
        search: SearchTree | SparseSearch,
        algorithm: str,
        transposed: bool,
        rows: np.ndarray,
        cols: np.ndarray,
    ) -> None:
        self.search, self.algorithm, self.transposed = search, algorithm, transposed
        self._rows, self._cols = rows, cols
        self._parked: dict[NodePath, Any] = {}

    def run(self, order: tuple[PathRange, int, bool]) -> Outcome:
        """One time slice: a task, its budget, and whether the clusters are wanted or only their number."""
        task, budget, keep = order
        cursor = self._take_cursor(task.start)
        outcome = cursor.run(task, budget)
        self._parked[outcome.reached] = cursor
        if not keep:
            return outcome._replace(batch=Batch.join([]))
        batch = outcome.batch.transpose() if self.transposed else outcome.batch
        return outcome._replace(batch=batch.renumber(self._rows, self._cols))

    def _take_cursor(self, start: NodePath) -> Any:
        """The idle cursor with the least to rebuild. One stays parked for a paused task that is queued."""
        while True:
            paths = list(self._parked)
            if start not in paths and len(paths) <= 1:
                return self.search.cursor()
            nearest = start if start in paths else max(paths[:-1], key=lambda path: shared_depth(path, start))
            if (cursor := self._parked.pop(nearest, None)) is not None:  # Or another thread was quicker.
                return cursor


def make_plan(matrix: Matrix, wanted: MiningOptions, resources: Resources) -> Plan | None:
    """None when too few cells have values for any cluster."""
    values = matrix.values
    if matrix.absent == "zero" and wanted.pattern == "shift":
        if matrix.shape[0] * matrix.shape[1] > MAX_DENSE_CELLS:
            raise InputError(
                f"with absent cells as zeros the matrix has over {MAX_DENSE_CELLS:,} values to mine; "
                "keep fewer rows, or take absent cells as missing"
            )
        values = matrix.block()

    if isinstance(values, np.ndarray):
        usable = _usable(values, wanted.pattern)
    else:
        usable = values.copy()
        usable.data = _usable(values.data, wanted.pattern)
        usable.eliminate_zeros()
    rows, cols, n_values = _core(usable, wanted.min_rows, wanted.min_cols)
    if n_values == 0:
        return None
    if (len(rows), len(cols)) != matrix.shape:
        values = values[:, cols][rows]
    if not isinstance(values, np.ndarray):
        if len(rows) * len(cols) > max(_SMALL_SUBPROBLEM, n_values / _DENSE_SHARE):
            return _sparse_plan(values, wanted, rows, cols)
        values = Matrix(values, absent="missing").block()

    grid = to_grid(values, wanted.pattern)
    subproblem = Subproblem(
        transposed_copy(grid.cells), grid.units(wanted.delta), wanted.min_rows, wanted.min_cols
    )
    del grid, values, usable
    tree, strategy = choose_tree(subproblem, wanted.algorithm, resources)
    return Plan(tree, strategy.algorithm, strategy.transposed, rows, cols)


def _usable(values: np.ndarray, pattern: str) -> np.ndarray:
    return ~np.isnan(values) if pattern == "shift" else np.abs(values) > 0


def _core(usable: Any, min_rows: int, min_cols: int) -> tuple[np.ndarray, np.ndarray, int]:
    """Drop rows and columns with too few values, in turn. Returns those left, and their values' number."""
    rows, cols = (np.arange(size, dtype=np.int32) for size in usable.shape)
    if isinstance(usable, np.ndarray) and len(rows) >= min_rows and len(cols) >= min_cols and usable.all():
        return rows, cols, usable.size
    while True:
        full_cols = np.flatnonzero(usable.sum(axis=0, dtype=np.int32) >= min_rows)
        usable, cols = usable[:, full_cols], cols[full_cols]
        row_sizes = usable.sum(axis=1, dtype=np.int32)
        full_rows = np.flatnonzero(row_sizes >= min_cols)
        if len(full_rows) == len(rows):
            return rows, cols, int(row_sizes.sum())
        usable, rows = usable[full_rows], rows[full_rows]


def _sparse_plan(values: Any, wanted: MiningOptions, rows: np.ndarray, cols: np.ndarray) -> Plan:
    from scipy.sparse import csr_array

    entries = values.tocoo()
    usable = _usable(entries.data, wanted.pattern)
    grid = to_grid(entries.data[usable], wanted.pattern)
    cells = csr_array((grid.cells, (entries.row[usable], entries.col[usable])), values.shape)
    # The search goes as deep as the columns it must choose, so the smaller minimum takes their part.
    transposed = (wanted.min_rows, len(rows)) < (wanted.min_cols, len(cols))
    sizes = (wanted.min_cols, wanted.min_rows) if transposed else (wanted.min_rows, wanted.min_cols)
    algorithm = "columns" if wanted.algorithm == "auto" else wanted.algorithm
    search = SparseSearch(
        cells.T.tocsr() if transposed else cells, grid.units(wanted.delta), *sizes, algorithm, wanted.pruning
    )
    return Plan(search, algorithm, transposed, rows, cols)
