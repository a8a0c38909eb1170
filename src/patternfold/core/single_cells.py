"""Tell single cells from bulk samples, and bring their values to one scale without making them dense."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from patternfold.core.chunks import row_chunks, sample_rows
from patternfold.core.large import allocate, csr_from_pieces, entry_pieces, line_pieces
from patternfold.core.matrix import Matrix
from patternfold.core.raw_values import zeros_are_undetected

_FEWEST_CELLS = 100
# Dropout is the share of zeros in the row of a usual detected value. A bulk gene is on or off in nearly all
# samples. Eight single-cell studies, from droplets to full-length reads, gave 0.33 to 0.89.
_LEAST_DROPOUT = 0.25
# Regression spreads a gene's zeros into a band. Then this share of its cells still lies below its mean.
_LEAST_BELOW_MEAN, _FEWEST_REGRESSED_CELLS = 0.72, 500
_HIGHEST_LOGARITHM = 25
_BASES = {"e": np.e, "2": 2.0, "10": 10.0}
_SAMPLED_CELLS, _MOST_SAMPLED_CELLS = 200, 5000  # of which all genes are looked at, and a few
_EQUAL_TOTALS = 0.02  # their spread over their mean, which allows for genes dropped after normalising


class CellValues(NamedTuple):
    """`total` is the depth that each cell was brought to, in pseudocounts, if logarithms were taken."""

    matrix: Matrix
    note: str
    total: float | None = None


def are_cells(matrix: Matrix) -> bool:
    """Whether the columns are many, and most genes are undetected in many of them."""
    n_cols = matrix.shape[1]
    if n_cols < _FEWEST_CELLS or matrix.absent == "missing" or np.isnan(least := _least(matrix, np.minimum)):
        return False
    sample = _varying_rows(matrix)
    if least < 0:
        if not len(sample):
            return False
        below_mean = float(np.median(np.mean(sample < sample.mean(axis=1, keepdims=True), axis=1)))
        return _has_floors(sample) or bool(
            n_cols >= _FEWEST_REGRESSED_CELLS and below_mean > _LEAST_BELOW_MEAN
        )
    if sample.max(initial=0) > _HIGHEST_LOGARITHM and zeros_are_undetected(sample):
        return False  # Protein intensities drop out too, but their zeros are missing values.
    if matrix.is_sparse:
        return _has_dropout(row_sums(matrix.values, 0, np.ones(n_cols)), n_cols)
    n_detected = [np.count_nonzero(matrix.values[rows], axis=1) for rows in row_chunks(matrix.shape)]
    return _has_dropout(np.concatenate(n_detected), n_cols)


def holds_cells(matrix: Matrix) -> bool:
    """Whether a result's matrix was searched as single cells."""
    return "cells" in matrix.source.get("preparation", {})


def _least(matrix: Matrix, least: np.ufunc = np.fmin) -> float:
    return float(least.reduce(matrix.stored, None, initial=0))


def _varying_rows(matrix: Matrix) -> np.ndarray:
    cols = slice(None, None, 1 + matrix.shape[1] // _MOST_SAMPLED_CELLS)
    sample = matrix.block(sample_rows(matrix.shape), cols).astype(np.float64)
    return sample[np.ptp(sample, axis=1) > 0]


def _has_floors(sample: np.ndarray) -> bool:
    """Scaling moves a gene's zeros to a value of its own."""
    return _has_dropout(np.count_nonzero(sample > sample.min(axis=1, keepdims=True), axis=1), sample.shape[1])


def _has_dropout(n_detected: np.ndarray, n_cols: int) -> bool:
    n_detected = n_detected.astype(float)
    return bool(n_detected @ n_detected < (1 - _LEAST_DROPOUT) * n_cols * n_detected.sum())


def cell_values(matrix: Matrix, total: float | None = None, in_place: bool = False) -> CellValues:
    """Counts become log2(1 + x / c) at one depth, which is `total` times c. By default c is the usual value.

    Logarithms that can be undone go the same way, so that they give the same programs as their counts.
    """
    if _least(matrix) < 0:
        return CellValues(matrix, "scaled, and were left as they are")
    values = detected_values(matrix)
    sample = values[:, np.unique(np.linspace(0, matrix.shape[1] - 1, _SAMPLED_CELLS).astype(int))].tocsc()
    sample = sample.astype(np.float64)
    is_low = values.data.max(initial=0) < _HIGHEST_LOGARITHM
    fits = {"": _misfit(sample, sample.data)}
    fits |= {name: _misfit(sample, base**sample.data - 1) for name, base in _BASES.items() if is_low}
    name = min(fits, key=fits.__getitem__)
    if fits[name] > _EQUAL_TOTALS and is_low:
        return CellValues(_with_values(matrix, values), "logarithms, and were left as they are")

    def counts(stored: np.ndarray) -> np.ndarray:
        return np.expm1(stored * np.float32(np.log(_BASES[name]))) if name else stored

    depths = column_sums(values, counts)
    shares = 1 / np.where(depths > 0, depths, np.inf)
    if total is None:
        # Barcodes with a few counts would set the usual share, were they many.
        every = slice(None, None, 1 + values.nnz // 1_000_003)
        own = counts(values.data[every]) * shares[values.indices[every]]
        total = float(f"{1 / np.median(own[own > 0]):.3g}")
    is_own = in_place or values is not matrix.values
    logs = values.data if is_own and values.dtype == np.float32 else allocate((values.nnz,), np.float32)
    factors = (shares * total).astype(np.float32)
    for piece in entry_pieces(values.nnz):
        logs[piece] = np.log2(1 + counts(values.data[piece]) * factors[values.indices[piece]])
    seen = f"logarithms of counts, to base {name}" if name else "counts"
    values = type(values)((logs, values.indices, values.indptr), values.shape)
    note = f"{seen}, and became log2(1 + counts per {total:,.0f})"
    return CellValues(_with_values(matrix, values), note, total)


def _misfit(sample: Any, counts: np.ndarray) -> float:
    """How far some cells' values are from being whole numbers, or from having one total."""
    if (np.abs(counts - np.rint(counts)) <= 1e-4 * counts).all():
        return 0.0
    totals = np.add.reduceat(counts, sample.indptr[:-1][np.diff(sample.indptr) > 0])
    return float(totals.std() / totals.mean())


def _with_values(matrix: Matrix, values: Any) -> Matrix:
    return matrix.replace(values=values, absent="zero")


def detected_values(matrix: Matrix) -> Any:
    """A sparse array of how far each value is above its row's level for "undetected"."""
    from scipy.sparse import csr_array

    is_scaled = _least(matrix) < 0
    if matrix.absent == "zero" and not is_scaled:
        return matrix.values
    has_floors = is_scaled and _has_floors(_varying_rows(matrix))

    def pieces() -> Iterator[tuple[Any, int, int]]:
        for rows in row_chunks(matrix.shape):
            chunk = np.nan_to_num(matrix.block(rows))
            if is_scaled:
                floors = chunk.min(axis=1) if has_floors else chunk.mean(axis=1)
                chunk = np.maximum(chunk - floors[:, None], 0)
            yield csr_array(chunk), rows.start, 0

    return csr_from_pieces(pieces, matrix.shape, np.float32)


def row_sums(values: Any, power: int, weights: np.ndarray) -> np.ndarray:
    """Of a power of a CSR array's values, each times its column's weight. The power 0 skips zeros."""
    sums = np.empty(values.shape[0])
    for rows in line_pieces(values.shape[0], values.nnz):
        part = values[rows]
        part.data = part.data != 0 if power == 0 else part.data.astype(float) ** power
        sums[rows] = part @ weights.astype(float)
    return sums


def column_sums(values: Any, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Of a function of a CSR array's stored values."""
    sums = np.zeros(values.shape[1])
    for piece in entry_pieces(values.nnz):
        sums += np.bincount(values.indices[piece], function(values.data[piece]), len(sums))
    return sums
