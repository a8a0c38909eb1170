"""Passes over a matrix that may be large and have missing cells."""

from collections.abc import Iterator

import numpy as np

from patternfold.core.matrix import Matrix
from patternfold.core.scaling import MAX_DENSE_CELLS

# Cells, in evenly spaced rows, from which the background is measured.
_SAMPLE_CELLS = 400_000
_CHUNK_CELLS = 1 << 18
_FULL_ENOUGH = 1 / 3  # for the dense search
_LONGEST_SCALE = 101  # ratings from 0 to 100


def row_chunks(shape: tuple[int, int]) -> Iterator[slice]:
    """Slices of rows that are small enough to stay in cache."""
    height = max(16, _CHUNK_CELLS // shape[1])
    return (slice(start, start + height) for start in range(0, shape[0], height))


def sample_rows(shape: tuple[int, int]) -> slice:
    return slice(None, None, max(1, min(shape[0] * shape[1] // _SAMPLE_CELLS, shape[0] // 200)))


def live_lines(matrix: Matrix, axis: int) -> np.ndarray:
    """A mask of the rows (axis 1) or columns (axis 0) that hold a value."""
    if not matrix.is_sparse:
        return ~np.isnan(matrix.values).all(axis=axis)
    if matrix.absent == "zero":
        return np.ones(matrix.shape[1 - axis], bool)
    values = matrix.values
    return (np.diff(values.indptr) if axis else np.bincount(values.indices, minlength=matrix.shape[1])) > 0


def looks_like_ratings(matrix: Matrix) -> bool:
    """Whether most cells are missing, stored sparse or not, and the rest are not plainly measurements.

    A table of proteins can be as empty. But its values lie on no short scale, and the abundant proteins,
    which are seen in many samples, hold a good part of them.
    """
    if matrix.absent == "zero":
        return False
    values = matrix.values
    row_sizes = np.diff(values.indptr) if matrix.is_sparse else (~np.isnan(values)).sum(axis=1)
    n_present, n_cols = int(row_sizes.sum()), int(live_lines(matrix, axis=0).sum())
    n_cells = int(np.count_nonzero(row_sizes)) * n_cols
    if n_present >= _FULL_ENOUGH * n_cells:
        return False
    full_rows = np.flatnonzero(row_sizes >= _FULL_ENOUGH * n_cols)
    if n_cells > MAX_DENSE_CELLS or row_sizes[full_rows].sum() < _FULL_ENOUGH * n_present:
        return True
    sample = matrix.block(full_rows[sample_rows((len(full_rows), matrix.shape[1]))])
    return len(np.unique(sample[~np.isnan(sample)])) <= _LONGEST_SCALE


def present_means(values: np.ndarray, axis: int) -> np.ndarray:
    """Like nanmean, but an empty line gives 0 and no warning."""
    return np.nansum(values, axis=axis) / np.maximum((~np.isnan(values)).sum(axis=axis), 1)
