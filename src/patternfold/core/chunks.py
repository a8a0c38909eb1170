"""Passes over a matrix that may be large and have missing cells."""

from collections.abc import Iterator

import numpy as np

from patternfold.core.matrix import Matrix

# Cells, in evenly spaced rows, from which the background is measured.
_SAMPLE_CELLS = 400_000
_CHUNK_CELLS = 1 << 18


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


def is_mostly_missing(matrix: Matrix) -> bool:
    """As ratings are, whether they are stored sparse or not."""
    if matrix.absent == "zero":
        return False
    present = matrix.values.nnz if matrix.is_sparse else matrix.values.size - np.isnan(matrix.values).sum()
    return present < int(live_lines(matrix, axis=0).sum()) * int(live_lines(matrix, axis=1).sum()) / 3


def present_means(values: np.ndarray, axis: int) -> np.ndarray:
    """Like nanmean, but an empty line gives 0 and no warning."""
    return np.nansum(values, axis=axis) / np.maximum((~np.isnan(values)).sum(axis=axis), 1)
