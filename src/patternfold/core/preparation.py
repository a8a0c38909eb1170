"""The usual steps between raw counts and a search: library sizes, logarithms, variable rows, z-scores."""

import math
from typing import Any, NamedTuple

import numpy as np

from patternfold.core import raw_values
from patternfold.core.adjustment import Adjustment, without_covariates
from patternfold.core.chunks import looks_like_ratings, present_means, row_chunks, sample_rows
from patternfold.core.errors import check_choice, check_integer
from patternfold.core.matrix import Matrix
from patternfold.core.scaling import (
    MAX_DENSE_CELLS,
    dense_rows,
    depths,
    equalise_libraries,
    has_zeros,
    logarithms,
    scale_columns,
    usual_total,
    with_stored,
    without_zeros,
)
from patternfold.core.single_cells import cell_values, detected_values, holds_cells, row_sums

TRANSFORMS = ("auto", "none", "log2")
INPUT_UNITS = "the input's units"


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
    guessed, was_listed = transform == "auto", matrix.absent == "missing"
    if (
        guessed
        and was_listed
        and math.prod(matrix.shape) <= MAX_DENSE_CELLS
        and not looks_like_ratings(matrix)
    ):
        dense = matrix.replace(values=matrix.block())  # A long table with a few holes, and not ratings.
        matrix = dense if looks_raw(dense) else matrix
    if guessed:
        transform = "log2" if looks_raw(matrix) else "none"
    if normalize:
        matrix, units = equalise_libraries(matrix), "normalised counts"
        record["column_total"] = usual_total(matrix)
        notes.append("Each column was scaled to the median column total.")
    if transform == "log2":
        units = "log2 units"
        record["was_raw"] = guessed
        if stabilise and guessed:
            matrix, formula = _stabilised(matrix, notes, record)
        else:
            record["pseudocount"] = float(has_zeros(matrix))
            matrix, formula = logarithms(matrix)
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
    if matrix.is_sparse and (standardize or top_rows is not None) and not was_listed:
        record["rows_left_out"] = True
    if record or holds_cells(matrix):
        matrix = matrix.replace(source=matrix.source | {"preparation": record})
    return Prepared(matrix, transform, units, notes, adjustment)


def prepare_cells(
    matrix: Matrix,
    transform: str,
    normalize: bool = False,
    top_rows: int | None = None,
    standardize: bool = False,
    keep_rows: tuple[int, ...] = (),
    covariates: np.ndarray | None = None,
    in_place: bool = False,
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


def adjusted_share(matrix: Matrix) -> float:
    """The share of a prepared matrix's degrees of freedom that went to covariates."""
    return matrix.source.get("preparation", {}).get("adjusted_share", 0)


def lists_ratings(matrix: Matrix) -> bool:
    """Whether a prepared matrix lacks cells because nobody rated them."""
    return matrix.absent == "missing" and "rows_left_out" not in matrix.source.get("preparation", {})


def looks_raw(matrix: Matrix) -> bool:
    """Whether the values are plainly counts, intensities or ratios, and not their logarithms."""
    if matrix.absent == "missing" or (matrix.stored < 0).any():
        return False
    return raw_values.looks_raw(_sample(matrix))


def _sample(matrix: Matrix) -> np.ndarray:
    """Rows from the lowest to the highest at even steps, so that their order in the file plays no part."""
    totals = matrix.values.sum(axis=1) if matrix.is_sparse else np.nansum(matrix.values, axis=1)
    return matrix.block(np.argsort(totals, kind="stable")[sample_rows(matrix.shape)]).astype(np.float64)


def _stabilised(matrix: Matrix, notes: list[str], record: dict[str, Any]) -> tuple[Matrix, str]:
    """Logarithms in which low values are no noisier than high ones. What else was done goes in `notes`."""
    sample = _sample(matrix)
    if has_zeros(matrix) and raw_values.zeros_are_undetected(sample):
        notes.append("The zeros lie far below their rows' other values, so they were taken to be missing.")
        record["zeros_missing"] = True
        return logarithms(without_zeros(matrix))
    if has_zeros(matrix):
        matrix = scale_columns(matrix, depths(matrix))
        notes.append("The columns were brought to one depth.")
        record |= {"same_depth": True, "column_total": usual_total(matrix)}
        offset = raw_values.pseudocount(_sample(matrix))
    elif not (offset := raw_values.noise_at_floor(sample)):
        return logarithms(matrix)
    record["pseudocount"] = offset
    formula = f"log2(1 + x / {offset:.3g}), which damps the noise of low values"
    return with_stored(matrix, np.log2(1 + matrix.stored / offset)), formula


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
