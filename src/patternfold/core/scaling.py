"""Changes of scale that keep a sparse matrix sparse: logarithms, and one depth for all columns."""

import numpy as np

from patternfold.core.errors import InputError
from patternfold.core.matrix import Matrix

# The dense search keeps about 16 bytes for each cell beside the input.
MAX_DENSE_CELLS = 500_000_000


def dense_rows(matrix: Matrix, rows: np.ndarray) -> np.ndarray:
    """The dense values of some rows, if there is room for them."""
    if len(rows) * matrix.shape[1] > MAX_DENSE_CELLS:
        raise InputError(
            f"{len(rows):,} rows x {matrix.shape[1]:,} columns is over {MAX_DENSE_CELLS:,} cells; "
            "keep the most variable rows with top_rows (--top-rows)"
        )
    return matrix.block(slice(None) if len(rows) == matrix.shape[0] else rows)


def usual_total(matrix: Matrix) -> float:
    totals = _column_totals(matrix)
    return float(np.median(totals[totals > 0])) if totals.any() else 1.0


def has_zeros(matrix: Matrix) -> bool:
    stored = matrix.stored
    return (matrix.absent == "zero" and stored.size < matrix.shape[0] * matrix.shape[1]) or (
        stored == 0
    ).any()


def without_zeros(matrix: Matrix) -> Matrix:
    values = dense_rows(matrix, np.arange(matrix.shape[0]))
    return matrix.replace(values=np.where(values == 0, np.nan, values))


def with_stored(matrix: Matrix, stored: np.ndarray) -> Matrix:
    values = matrix.values
    if matrix.is_sparse:
        return matrix.replace(values=type(values)((stored, values.indices, values.indptr), values.shape))
    return matrix.replace(values=stored)


def refuse_negatives(matrix: Matrix, step: str) -> None:
    if (matrix.stored < 0).any():
        least = np.nanmin(matrix.stored)
        raise InputError(f"{step} needs values of 0 or more, and there is {least:g}; are they logarithms?")


def logarithms(matrix: Matrix) -> tuple[Matrix, str]:
    refuse_negatives(matrix, "log2")
    stored = matrix.stored
    if has_zeros(matrix):
        return with_stored(matrix, np.log2(stored + 1)), "log2(x + 1), since there are zeros"
    return with_stored(matrix, np.log2(stored)), "log2(x)"


def depths(matrix: Matrix) -> np.ndarray:
    """Column totals in which each of the higher rows counts alike, so that a few huge ones do not decide."""
    values = with_stored(matrix, np.nan_to_num(matrix.stored)).values
    totals = values.sum(axis=1)
    return (1 / (totals + np.quantile(totals[totals > 0], 0.75))) @ values


def equalise_libraries(matrix: Matrix) -> Matrix:
    refuse_negatives(matrix, "normalize")
    return scale_columns(matrix, _column_totals(matrix))


def _column_totals(matrix: Matrix) -> np.ndarray:
    if matrix.is_sparse:
        return np.bincount(matrix.values.indices, np.nan_to_num(matrix.stored), matrix.shape[1])
    return np.asarray(np.nansum(matrix.values, axis=0, dtype=np.float64))


def scale_columns(matrix: Matrix, sizes: np.ndarray) -> Matrix:
    """Bring each column from its size to the median one."""
    stored = matrix.stored
    factors = np.ones(len(sizes), stored.dtype)
    if sizes.any():
        factors[sizes > 0] = np.median(sizes[sizes > 0]) / sizes[sizes > 0]
    return with_stored(matrix, stored * (factors[matrix.values.indices] if matrix.is_sparse else factors))
