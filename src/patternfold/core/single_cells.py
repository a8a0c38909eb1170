"""Bring single cells to one depth and scale, and sum over them, without making them dense."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from patternfold.core.chunks import row_chunks
from patternfold.core.large import allocate, csr_from_pieces, entry_pieces, line_pieces
from patternfold.core.matrix import Matrix
from patternfold.core.preparation import BASES

_SAMPLED_VALUES = 1_000_003  # a prime, so that the steps fall on no pattern of the file's


def cell_logarithms(matrix: Matrix, total: float | None = None, in_place: bool = False) -> Matrix:
    """Counts become log2(1 + x / c) at one depth, which is `total` times c. By default c is the usual value.

    Logarithms of a known base are undone first, so that they give the same programs as their counts.
    """
    preparation = matrix.preparation
    if preparation.undetected in ("row minimum", "row mean"):
        return matrix.replace(
            preparation=preparation.because(f"Values count from their {preparation.undetected} up.")
        )
    values = detected_values(matrix)
    if preparation.scale == "other":
        return matrix.replace(values=values, absent="zero")

    def counts(stored: np.ndarray) -> np.ndarray:
        return (
            np.expm1(stored * np.float32(np.log(base))) if (base := BASES.get(preparation.scale)) else stored
        )

    depths = column_sums(values, counts)
    shares = 1 / np.where(depths > 0, depths, np.inf)
    if total is None:
        # Barcodes with a few counts would set the usual share, were they many.
        every = slice(None, None, 1 + values.nnz // _SAMPLED_VALUES)
        own = counts(values.data[every]) * shares[values.indices[every]]
        total = float(f"{1 / np.median(own[own > 0]):.3g}") if own.any() else 1.0
    is_own = in_place or values is not matrix.values
    logs = values.data if is_own and values.dtype == np.float32 else allocate((values.nnz,), np.float32)
    factors = (shares * total).astype(np.float32)
    for piece in entry_pieces(values.nnz):
        logs[piece] = np.log2(1 + counts(values.data[piece]) * factors[values.indices[piece]])
    changes = {"depth": "totals", "column_total": total, "pseudocount": 1.0, "units": "log2 units"}
    return matrix.replace(
        values=type(values)((logs, values.indices, values.indptr), values.shape),
        absent="zero",
        preparation=preparation.because(f"They became log2(1 + counts per {total:,.0f}).", **changes),
    )


def detected_values(matrix: Matrix) -> Any:
    """A sparse array of how far each value is above its row's level for undetected. A missing one is not."""
    from scipy.sparse import csr_array

    level: Any = {"row minimum": np.min, "row mean": np.mean}.get(matrix.preparation.undetected)
    if matrix.absent == "zero" and not level and matrix.stored.min(initial=0) >= 0:
        return matrix.values

    def pieces() -> Iterator[tuple[Any, int, int]]:
        for rows in row_chunks(matrix.shape):
            chunk = np.nan_to_num(matrix.block(rows))
            yield (
                csr_array(np.maximum(chunk - level(chunk, axis=1)[:, None] if level else chunk, 0)),
                rows.start,
                0,
            )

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
