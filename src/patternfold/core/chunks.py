"""Passes over a matrix that may be large and have missing entries."""

from collections.abc import Iterator

import numpy as np

from patternfold.core.errors import InputError
from patternfold.core.matrix import Matrix

# The dense search keeps about 16 bytes for each entry beside the input.
MAX_DENSE_ENTRIES = 500_000_000
# Entries, in evenly spaced rows, from which a matrix is judged.
_SAMPLE_ENTRIES = 400_000
_CHUNK_ENTRIES = 1 << 18


def row_chunks(shape: tuple[int, int]) -> Iterator[slice]:
    """Slices of rows that are small enough to stay in cache."""
    height = max(16, _CHUNK_ENTRIES // shape[1])
    return (slice(start, start + height) for start in range(0, shape[0], height))


def sample_rows(shape: tuple[int, int], n_entries: int = _SAMPLE_ENTRIES) -> slice:
    return slice(None, None, max(1, min(shape[0] * shape[1] // n_entries, shape[0] // 200)))


def dense_rows(matrix: Matrix, rows: np.ndarray | None = None) -> np.ndarray:
    """The dense values of some rows or all, if there is room for them."""
    n_rows = matrix.shape[0] if rows is None else len(rows)
    if n_rows * matrix.shape[1] > MAX_DENSE_ENTRIES:
        raise InputError(
            f"{n_rows:,} rows x {matrix.shape[1]:,} columns is over {MAX_DENSE_ENTRIES:,} cells; "
            "keep the most variable rows with top_rows (--top-rows)"
        )
    return matrix.block(slice(None) if n_rows == matrix.shape[0] else rows)


def live_lines(matrix: Matrix, axis: int) -> np.ndarray:
    """A mask of the rows (axis 1) or columns (axis 0) that hold a value."""
    if not matrix.is_sparse:
        return ~np.isnan(matrix.values).all(axis=axis)
    if matrix.absent == "zero":
        return np.ones(matrix.shape[1 - axis], bool)
    values = matrix.values
    return (np.diff(values.indptr) if axis else np.bincount(values.indices, minlength=matrix.shape[1])) > 0


def present_means(values: np.ndarray, axis: int) -> np.ndarray:
    """Like nanmean, but an empty line gives 0 and no warning."""
    return np.nansum(values, axis=axis) / np.maximum((~np.isnan(values)).sum(axis=axis), 1)


def row_moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's mean and variance, on the entries present. The variance of a constant row is exactly 0."""
    least = np.nan_to_num(np.fmin.reduce(values, axis=1))
    means = present_means(values := values - least[:, None], axis=1)
    return least + means, present_means((values - means[:, None]) ** 2, axis=1)


def sums_of_squares(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows, rows)


def unit_rows(rows: np.ndarray) -> np.ndarray:
    """Each row at length 1, unless it is zero."""
    return rows / np.maximum(np.sqrt(sums_of_squares(rows)), 1e-20)[:, None]


def row_correlations(matrix: Matrix, patterns: np.ndarray) -> np.ndarray:
    """Rows x patterns: Pearson's correlation on the columns that both have. NaN for a constant row."""
    has_pattern = (~np.isnan(patterns)).T.astype(float)
    levels = np.nan_to_num(patterns - present_means(patterns, axis=1)[:, None]).T
    has_pattern, levels = map(np.ascontiguousarray, (has_pattern, levels))
    moments, parts = np.hstack([has_pattern, levels, levels**2]), []
    on_present = moments.sum(axis=0, keepdims=True)
    for rows in row_chunks(matrix.shape):
        if matrix.absent == "zero":
            values = matrix.values[rows].astype(float)
        else:
            values = matrix.block(rows).astype(float)
            on_present = ~np.isnan(values) @ moments
            values = np.nan_to_num(values - np.fmin.reduce(values, axis=1)[:, None])
        (counts, totals, squares), sums = np.hsplit(on_present, 3), values @ has_pattern
        with np.errstate(invalid="ignore", divide="ignore"):
            spreads = (values**2 @ has_pattern - sums**2 / counts) * (squares - totals**2 / counts)
            parts.append((values @ levels - sums * totals / counts) / np.sqrt(spreads))
    return np.clip(np.vstack(parts), -1, 1)
