"""The usual steps between raw counts and a search: library sizes, logarithms, variable rows, z-scores."""

from typing import Any, NamedTuple

import numpy as np

from patternfold.core import raw_values
from patternfold.core.chunks import present_means, row_chunks, sample_rows
from patternfold.core.errors import InputError, check_choice, check_integer
from patternfold.core.matrix import Matrix

TRANSFORMS = ("auto", "none", "log2")
INPUT_UNITS = "the input's units"
# The dense search keeps about 16 bytes for each cell beside the input.
MAX_DENSE_CELLS = 500_000_000


class Prepared(NamedTuple):
    """`matrix` has the shape and ids of the input. `units` names what its values, and so δ, are in."""

    matrix: Matrix
    transform: str
    units: str
    notes: list[str]


def prepare(
    matrix: Matrix,
    transform: str = "none",
    normalize: bool = False,
    top_rows: int | None = None,
    standardize: bool = False,
    keep_rows: tuple[int, ...] = (),
    stabilise: bool = False,
) -> Prepared:
    """Apply the steps asked for, in the order library sizes, logarithms, variable rows, z-scores.

    `keep_rows` are among the top rows whatever their variance. With `stabilise`, "auto" also allows for
    depth and low counts in raw values that have zeros.
    """
    check_choice("transform", transform, TRANSFORMS)
    notes, units = [], INPUT_UNITS
    guessed = transform == "auto"
    if guessed:
        transform = "log2" if looks_raw(matrix) else "none"
    if normalize:
        matrix, units = _equalise_libraries(matrix), "normalised counts"
        notes.append("Each column was scaled to the median column total.")
    if transform == "log2":
        units = "log2 units"
        if stabilise and guessed:
            matrix, formula = _stabilised(matrix, notes)
        else:
            matrix, formula = _logarithms(matrix)
        reason = "The values look like raw counts, intensities or ratios, so the" if guessed else "The"
        notes.append(f"{reason} search ran on {formula}.")
    if top_rows is not None and check_integer("top_rows", top_rows, 2) < matrix.shape[0]:
        variances = _row_variances(matrix)
        variances[list(keep_rows)] = np.inf
        rows = np.sort(np.argsort(-variances, kind="stable")[:top_rows])
        matrix = _only_rows(matrix, rows, dense_rows(matrix, rows))
        notes.append(f"Only the {top_rows:,} most variable rows were searched; the others count as missing.")
    if standardize:
        rows = np.flatnonzero(_row_variances(matrix) > 0)
        matrix, units = _only_rows(matrix, rows, _z_scores(dense_rows(matrix, rows))), "standard deviations"
        notes.append("Each row was scaled to mean 0 and variance 1; a constant row counts as missing.")
    return Prepared(matrix, transform, units, notes)


def looks_raw(matrix: Matrix) -> bool:
    """Whether the values are plainly counts, intensities or ratios, and not their logarithms."""
    if matrix.absent == "missing" or (_stored(matrix) < 0).any():
        return False
    return raw_values.looks_raw(_sample(matrix))


def dense_rows(matrix: Matrix, rows: np.ndarray) -> np.ndarray:
    """The dense values of some rows, if there is room for them."""
    if len(rows) * matrix.shape[1] > MAX_DENSE_CELLS:
        raise InputError(
            f"{len(rows):,} rows x {matrix.shape[1]:,} columns is over {MAX_DENSE_CELLS:,} cells; "
            "keep the most variable rows with top_rows (--top-rows)"
        )
    return matrix.block(slice(None) if len(rows) == matrix.shape[0] else rows)


def _stored(matrix: Matrix) -> np.ndarray:
    return matrix.values.data if matrix.is_sparse else matrix.values


def _sample(matrix: Matrix) -> np.ndarray:
    """Rows from the lowest to the highest at even steps, so that their order in the file plays no part."""
    totals = matrix.values.sum(axis=1) if matrix.is_sparse else np.nansum(matrix.values, axis=1)
    return matrix.block(np.argsort(totals, kind="stable")[sample_rows(matrix.shape)]).astype(np.float64)


def _has_zeros(matrix: Matrix) -> bool:
    stored = _stored(matrix)
    return (matrix.absent == "zero" and stored.size < matrix.shape[0] * matrix.shape[1]) or (
        stored == 0
    ).any()


def _without_zeros(matrix: Matrix) -> Matrix:
    values = dense_rows(matrix, np.arange(matrix.shape[0]))
    return matrix.replace(values=np.where(values == 0, np.nan, values))


def _with_stored(matrix: Matrix, stored: np.ndarray) -> Matrix:
    values = matrix.values
    if matrix.is_sparse:
        return matrix.replace(values=type(values)((stored, values.indices, values.indptr), values.shape))
    return matrix.replace(values=stored)


def _refuse_negatives(matrix: Matrix, step: str) -> None:
    if (_stored(matrix) < 0).any():
        least = np.nanmin(_stored(matrix))
        raise InputError(f"{step} needs values of 0 or more, and there is {least:g}; are they logarithms?")


def _logarithms(matrix: Matrix) -> tuple[Matrix, str]:
    _refuse_negatives(matrix, "log2")
    stored = _stored(matrix)
    if _has_zeros(matrix):
        return _with_stored(matrix, np.log2(stored + 1)), "log2(x + 1), since there are zeros"
    return _with_stored(matrix, np.log2(stored)), "log2(x)"


def _stabilised(matrix: Matrix, notes: list[str]) -> tuple[Matrix, str]:
    """Logarithms in which low values are no noisier than high ones. What else was done goes in `notes`."""
    sample = _sample(matrix)
    if _has_zeros(matrix) and raw_values.zeros_are_undetected(sample):
        notes.append("The zeros lie far below their rows' other values, so they were taken to be missing.")
        return _logarithms(_without_zeros(matrix))
    if _has_zeros(matrix):
        matrix = _scale_columns(matrix, _depths(matrix))
        notes.append("The columns were brought to one depth.")
        offset = raw_values.pseudocount(_sample(matrix))
    elif not (offset := raw_values.noise_at_floor(sample)):
        return _logarithms(matrix)
    formula = f"log2(1 + x / {offset:.3g}), which damps the noise of low values"
    return _with_stored(matrix, np.log2(1 + _stored(matrix) / offset)), formula


def _depths(matrix: Matrix) -> np.ndarray:
    """Column totals in which each of the higher rows counts alike, so that a few huge ones do not decide."""
    values = _with_stored(matrix, np.nan_to_num(_stored(matrix))).values
    totals = values.sum(axis=1)
    return (1 / (totals + np.quantile(totals[totals > 0], 0.75))) @ values


def _equalise_libraries(matrix: Matrix) -> Matrix:
    _refuse_negatives(matrix, "normalize")
    if matrix.is_sparse:
        totals = np.bincount(matrix.values.indices, np.nan_to_num(_stored(matrix)), matrix.shape[1])
    else:
        totals = np.nansum(matrix.values, axis=0, dtype=np.float64)
    return _scale_columns(matrix, totals)


def _scale_columns(matrix: Matrix, sizes: np.ndarray) -> Matrix:
    """Bring each column from its size to the median one."""
    stored = _stored(matrix)
    factors = np.ones(len(sizes), stored.dtype)
    if sizes.any():
        factors[sizes > 0] = np.median(sizes[sizes > 0]) / sizes[sizes > 0]
    return _with_stored(matrix, stored * (factors[matrix.values.indices] if matrix.is_sparse else factors))


def _row_variances(matrix: Matrix) -> np.ndarray:
    """Exactly 0 for a constant or empty row."""
    variances = np.empty(matrix.shape[0])
    for rows in row_chunks(matrix.shape):
        chunk = matrix.block(rows).astype(np.float64)
        chunk -= np.fmin.reduce(chunk, axis=1)[:, None]
        chunk -= present_means(chunk, axis=1)[:, None]
        variances[rows] = present_means(chunk**2, axis=1)
    return variances


def _z_scores(values: np.ndarray) -> np.ndarray:
    centred = values - present_means(values, axis=1)[:, None]
    return centred / np.sqrt(present_means(centred**2, axis=1))[:, None]


def _only_rows(matrix: Matrix, rows: np.ndarray, kept: np.ndarray) -> Matrix:
    """A matrix in which only `rows` have values, so that positions still mean what they did."""
    values: Any
    if not matrix.is_sparse:
        values = np.full(matrix.shape, np.nan, kept.dtype)
        values[rows] = kept
        return matrix.replace(values=values)
    lines, cols = np.nonzero(~np.isnan(kept))
    values = type(matrix.values)((kept[lines, cols], (rows[lines], cols)), matrix.shape)
    return matrix.replace(values=values, absent="missing")
