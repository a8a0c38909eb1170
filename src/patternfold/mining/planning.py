"""From a matrix to its plans: drop the lines with too few values, and put the rest on the grid."""

from typing import Any, NamedTuple

import numpy as np

from patternfold.core.chunks import MAX_DENSE_ENTRIES
from patternfold.core.errors import InputError
from patternfold.core.grid import to_grid
from patternfold.core.matrix import Matrix
from patternfold.mining.building import Resources
from patternfold.mining.options import MiningOptions
from patternfold.mining.plan import Plans
from patternfold.mining.primitives import transposed_copy
from patternfold.mining.race import Race
from patternfold.mining.sparse import SparseSearch
from patternfold.mining.tree import Subproblem

# Sparse input is searched as one dense subproblem if its core is this small, or this full.
_SMALL_SUBPROBLEM = 2_000_000
_DENSE_SHARE = 0.25


class Gridded(NamedTuple):
    """The matrix's `rows` and `cols` on the grid: `cells[col, row]` if dense, else a CSR array of rows."""

    cells: Any
    delta: int
    rows: np.ndarray
    cols: np.ndarray
    is_coloured: bool

    def transpose(self) -> Gridded:
        cells = transposed_copy(self.cells) if isinstance(self.cells, np.ndarray) else self.cells.T.tocsr()
        return self._replace(cells=cells, rows=self.cols, cols=self.rows)

    def plans(self, min_rows: int, min_cols: int, algorithm: str, resources: Resources) -> Plans:
        if isinstance(self.cells, np.ndarray):
            subproblem = Subproblem(self.cells, self.delta, min_rows, min_cols, is_coloured=self.is_coloured)
            return Plans(Race(subproblem, algorithm, resources), self.rows, self.cols)
        algorithm = "columns" if algorithm == "auto" else algorithm
        search = SparseSearch(self.cells, self.delta, min_rows, min_cols, algorithm, resources.pruning)
        return Plans(search, self.rows, self.cols)


def on_grid(matrix: Matrix, wanted: MiningOptions) -> Gridded | None:
    """None when too few cells have values for any cluster."""
    values = matrix.values
    if matrix.absent == "zero" and wanted.pattern == "shift":
        if matrix.shape[0] * matrix.shape[1] > MAX_DENSE_ENTRIES:
            raise InputError(
                f"with absent cells as zeros the matrix has over {MAX_DENSE_ENTRIES:,} values to mine; "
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
            return Gridded(*_sparse_grid(values, wanted), rows, cols, False)
        values = Matrix(values, absent="missing").block()

    grid = to_grid(values, wanted.pattern)
    return Gridded(transposed_copy(grid.cells), grid.units(wanted.delta), rows, cols, bool(wanted.largest))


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


def _sparse_grid(values: Any, wanted: MiningOptions) -> tuple[Any, int]:
    from scipy.sparse import csr_array

    entries = values.tocoo()
    usable = _usable(entries.data, wanted.pattern)
    grid = to_grid(entries.data[usable], wanted.pattern)
    cells = csr_array((grid.cells, (entries.row[usable], entries.col[usable])), values.shape)
    return cells, grid.units(wanted.delta)
