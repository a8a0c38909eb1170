"""The usual steps between raw counts and a search: library sizes, logarithms, variable rows, z-scores."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from patternfold.core import raw_values
from patternfold.core.adjustment import Adjustment, without_covariates
from patternfold.core.chunks import present_means, row_chunks, sample_rows
from patternfold.core.errors import InputError, check_choice, check_integer
from patternfold.core.matrix import Matrix
from patternfold.core.single_cells import cell_values, detected_values, row_sums

TRANSFORMS = ("auto", "none", "log2")
INPUT_UNITS = "the input's units"
# The dense search keeps about 16 bytes for each cell beside the input.
MAX_DENSE_CELLS = 500_000_000
_HIGHEST_LOGARITHM = 40  # protein intensities reach 2 ** 38


class Prepared(NamedTuple):
    """`matrix` has the shape and ids of the input. `units` names what its values, and so δ, are in."""

    matrix: Matrix
    transform: str
    units: str
    notes: list[str]
    adjustment: Adjustment | None = None


def prepare(
    matrix: Matrix,
    transform: str = "none",
    normalize: bool = False,
    top_rows: int | None = None,
    standardize: bool = False,
    keep_rows: tuple[int, ...] = (),
    stabilise: bool = False,
    covariates: np.ndarray | None = None,
) -> Prepared:
    """Apply the steps asked for, in the order library sizes, logarithms, covariates, variable rows, z-scores.

    `keep_rows` are among the top rows whatever their variance. With `stabilise`, "auto" also allows for
    depth and low counts in raw values that have zeros. `covariates` is a basis from `covariate_basis`.
    """
    check_choice("transform", transform, TRANSFORMS)
    notes, units = [], INPUT_UNITS
    # What `prepare_like` needs to repeat the steps. It is saved with the matrix.
    record: dict[str, Any] = {}
    guessed = transform == "auto"
    if guessed:
        transform = "log2" if looks_raw(matrix) else "none"
    if normalize:
        matrix, units = _equalise_libraries(matrix), "normalised counts"
        record["column_total"] = _usual_total(matrix)
        notes.append("Each column was scaled to the median column total.")
    if transform == "log2":
        units = "log2 units"
        record["was_raw"] = guessed
        if stabilise and guessed:
            matrix, formula = _stabilised(matrix, notes, record)
        else:
            record["pseudocount"] = float(_has_zeros(matrix))
            matrix, formula = _logarithms(matrix)
        reason = "The values look like raw counts, intensities or ratios, so the" if guessed else "The"
        notes.append(f"{reason} search ran on {formula}.")
    adjustment = None
    if covariates is not None:
        adjustment = Adjustment(dense_rows(matrix, np.arange(matrix.shape[0])), covariates)
        matrix = matrix.replace(values=without_covariates(*adjustment))
        record["adjusted_share"] = covariates.shape[1] / max(matrix.shape[1] - 1, 1)
    if top_rows is not None and check_integer("top_rows", top_rows, 2) < matrix.shape[0]:
        rows = _most_variable(_row_variances(matrix), top_rows, keep_rows)
        matrix = _only_rows(matrix, rows, dense_rows(matrix, rows))
        notes.append(f"Only the {top_rows:,} most variable rows were searched; the others count as missing.")
    if standardize:
        variances = _row_variances(matrix)
        rows = np.flatnonzero(variances > 0)
        if adjustment:
            centred = adjustment.values - present_means(adjustment.values, axis=1)[:, None]
            adjustment = adjustment._replace(values=centred / np.sqrt(variances + (variances == 0))[:, None])
        matrix, units = _only_rows(matrix, rows, _z_scores(dense_rows(matrix, rows))), "standard deviations"
        notes.append("Each row was scaled to mean 0 and variance 1; a constant row counts as missing.")
    if record:
        matrix = matrix.replace(source=matrix.source | {"preparation": record})
    return Prepared(matrix, transform, units, notes, adjustment)


def prepare_cells(
    matrix: Matrix,
    transform: str,
    normalize: bool,
    top_rows: int | None,
    standardize: bool,
    keep_rows: tuple[int, ...],
    covariates: np.ndarray | None,
    in_place: bool,
) -> Prepared:
    """`prepare` for single cells, which stay sparse. The search takes out `covariates` as it goes."""
    check_choice("transform", transform, TRANSFORMS)
    if transform == "auto":
        matrix, seen, total = cell_values(matrix, in_place=in_place)
        notes = [f"The columns look like single cells. The values are {seen}."]
        transform, units = ("log2", "log2 units") if total else ("none", INPUT_UNITS)
    else:
        matrix, _, units, notes, _ = prepare(matrix, transform, normalize)
        notes, total = ["The columns look like single cells.", *notes], None
    record = matrix.source.get("preparation", {}) | {"cells": {"total": total}}
    if top_rows is not None and check_integer("top_rows", top_rows, 2) < matrix.shape[0]:
        values, shares = detected_values(matrix), np.full(matrix.shape[1], 1 / matrix.shape[1])
        rows = _most_variable(
            row_sums(values, 2, shares) - row_sums(values, 1, shares) ** 2, top_rows, keep_rows
        )
        kept = np.isin(np.arange(matrix.shape[0]), rows)[:, None]
        matrix = matrix.replace(values=matrix.values * kept)
        notes.append(f"Only the {top_rows:,} most variable rows were searched; the others count as zero.")
    if standardize:
        matrix, _, units, more, _ = prepare(matrix, standardize=True)
        notes += more
    if covariates is not None:
        record["adjusted_share"] = covariates.shape[1] / (matrix.shape[1] - 1)
    matrix = matrix.replace(source=matrix.source | {"preparation": record})
    adjustment = None if covariates is None else Adjustment(matrix.values, covariates)
    return Prepared(matrix, transform, units, notes, adjustment)


def _most_variable(variances: np.ndarray, count: int, keep_rows: tuple[int, ...]) -> np.ndarray:
    variances[list(keep_rows)] = np.inf
    return np.sort(np.argsort(-variances, kind="stable")[:count])


def prepare_like(
    matrix: Matrix,
    searched: Matrix,
    parameters: Mapping[str, Any],
    transform: str = "auto",
    covariates: np.ndarray | None = None,
    shows_depth: bool = True,
) -> tuple[Matrix, list[str]]:
    """Bring new values to the scale of a matrix that was `searched` with these `parameters`, and say how.

    Under "auto", values that are logarithms already are left so, and raw ones meet logarithms as such.
    Columns are brought to one depth only if the new matrix has rows enough to show it.
    """
    check_choice("transform", transform, TRANSFORMS)
    record, notes = searched.source.get("preparation", {}), []
    normalize = bool(parameters.get("normalize"))
    if not shows_depth:
        record = {key: value for key, value in record.items() if key not in ("same_depth", "column_total")}
    if parameters.get("transform") != "log2":
        wants_raw = parameters["pattern"] == "scale" or normalize or looks_raw(searched)
        transform = "none" if transform == "auto" and wants_raw else transform
        matrix = _at_total(_equalise_libraries(matrix), record) if normalize and shows_depth else matrix
    elif transform == "none" or (transform == "auto" and _looks_logged(matrix, record.get("was_raw", False))):
        transform = "none"
        notes.append("The new values were taken to be logarithms already.")
    else:
        matrix, transform = _logarithms_like(matrix, record, normalize and shows_depth), "none"
        notes.append("The new values were turned into logarithms, as those searched were.")
    standardize = parameters.get("standardize", False)
    prepared = prepare(matrix.replace(source={}), transform, False, None, standardize, (), True, covariates)
    return prepared.matrix, notes + [note.replace("search ran", "projection ran") for note in prepared.notes]


def _looks_logged(matrix: Matrix, are_raw_values_plain: bool) -> bool:
    stored = matrix.stored
    is_low = not (stored > _HIGHEST_LOGARITHM).any() and (np.abs(stored - np.rint(stored)) > 0).any()
    return bool((stored < 0).any() or (are_raw_values_plain and is_low and not looks_raw(matrix)))


def _logarithms_like(matrix: Matrix, record: Mapping[str, Any], normalize: bool) -> Matrix:
    _refuse_negatives(matrix, "log2")
    matrix = _equalise_libraries(matrix) if normalize else matrix
    if record.get("same_depth") and (matrix.stored > 0).any():
        matrix = _scale_columns(matrix, _depths(matrix))
    matrix = _at_total(matrix, record)
    if offset := record.get("pseudocount"):
        return _with_stored(matrix, np.log2(1 + matrix.stored / offset))
    return _logarithms(_without_zeros(matrix) if record.get("zeros_missing") else matrix)[0]


def _usual_total(matrix: Matrix) -> float:
    totals = _column_totals(matrix)
    return float(np.median(totals[totals > 0])) if totals.any() else 1.0


def _at_total(matrix: Matrix, record: Mapping[str, Any]) -> Matrix:
    if "column_total" not in record:
        return matrix
    return _with_stored(matrix, matrix.stored * (record["column_total"] / _usual_total(matrix)))


def adjusted_share(matrix: Matrix) -> float:
    """The share of a prepared matrix's degrees of freedom that went to covariates."""
    return matrix.source.get("preparation", {}).get("adjusted_share", 0)


def looks_raw(matrix: Matrix) -> bool:
    """Whether the values are plainly counts, intensities or ratios, and not their logarithms."""
    if matrix.absent == "missing" or (matrix.stored < 0).any():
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


def _sample(matrix: Matrix) -> np.ndarray:
    """Rows from the lowest to the highest at even steps, so that their order in the file plays no part."""
    totals = matrix.values.sum(axis=1) if matrix.is_sparse else np.nansum(matrix.values, axis=1)
    return matrix.block(np.argsort(totals, kind="stable")[sample_rows(matrix.shape)]).astype(np.float64)


def _has_zeros(matrix: Matrix) -> bool:
    stored = matrix.stored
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
    if (matrix.stored < 0).any():
        least = np.nanmin(matrix.stored)
        raise InputError(f"{step} needs values of 0 or more, and there is {least:g}; are they logarithms?")


def _logarithms(matrix: Matrix) -> tuple[Matrix, str]:
    _refuse_negatives(matrix, "log2")
    stored = matrix.stored
    if _has_zeros(matrix):
        return _with_stored(matrix, np.log2(stored + 1)), "log2(x + 1), since there are zeros"
    return _with_stored(matrix, np.log2(stored)), "log2(x)"


def _stabilised(matrix: Matrix, notes: list[str], record: dict[str, Any]) -> tuple[Matrix, str]:
    """Logarithms in which low values are no noisier than high ones. What else was done goes in `notes`."""
    sample = _sample(matrix)
    if _has_zeros(matrix) and raw_values.zeros_are_undetected(sample):
        notes.append("The zeros lie far below their rows' other values, so they were taken to be missing.")
        record["zeros_missing"] = True
        return _logarithms(_without_zeros(matrix))
    if _has_zeros(matrix):
        matrix = _scale_columns(matrix, _depths(matrix))
        notes.append("The columns were brought to one depth.")
        record |= {"same_depth": True, "column_total": _usual_total(matrix)}
        offset = raw_values.pseudocount(_sample(matrix))
    elif not (offset := raw_values.noise_at_floor(sample)):
        return _logarithms(matrix)
    record["pseudocount"] = offset
    formula = f"log2(1 + x / {offset:.3g}), which damps the noise of low values"
    return _with_stored(matrix, np.log2(1 + matrix.stored / offset)), formula


def _depths(matrix: Matrix) -> np.ndarray:
    """Column totals in which each of the higher rows counts alike, so that a few huge ones do not decide."""
    values = _with_stored(matrix, np.nan_to_num(matrix.stored)).values
    totals = values.sum(axis=1)
    return (1 / (totals + np.quantile(totals[totals > 0], 0.75))) @ values


def _equalise_libraries(matrix: Matrix) -> Matrix:
    _refuse_negatives(matrix, "normalize")
    return _scale_columns(matrix, _column_totals(matrix))


def _column_totals(matrix: Matrix) -> np.ndarray:
    if matrix.is_sparse:
        return np.bincount(matrix.values.indices, np.nan_to_num(matrix.stored), matrix.shape[1])
    return np.asarray(np.nansum(matrix.values, axis=0, dtype=np.float64))


def _scale_columns(matrix: Matrix, sizes: np.ndarray) -> Matrix:
    """Bring each column from its size to the median one."""
    stored = matrix.stored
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
