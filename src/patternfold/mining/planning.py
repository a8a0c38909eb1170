"""From a matrix to its plans: drop the lines with too few values, and put the rest on the grid."""

from typing import Any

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


def make_plans(matrix: Matrix, wanted: MiningOptions, resources: Resources) -> Plans | None:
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
            return Plans(_sparse_search(values, wanted), rows, cols)
        values = Matrix(values, absent="missing").block()

    grid = to_grid(values, wanted.pattern)
    subproblem = Subproblem(
        transposed_copy(grid.cells), grid.units(wanted.delta), wanted.min_rows, wanted.min_cols
    )
    del grid, values, usable
    return Plans(Race(subproblem, wanted.algorithm, resources), rows, cols)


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


def _sparse_search(values: Any, wanted: MiningOptions) -> SparseSearch:
    from scipy.sparse import csr_array

    entries = values.tocoo()
    usable = _usable(entries.data, wanted.pattern)
    grid = to_grid(entries.data[usable], wanted.pattern)
    cells = csr_array((grid.cells, (entries.row[usable], entries.col[usable])), values.shape)
    algorithm = "columns" if wanted.algorithm == "auto" else wanted.algorithm
    delta = grid.units(wanted.delta)
    return SparseSearch(cells, delta, wanted.min_rows, wanted.min_cols, algorithm, wanted.pruning)
