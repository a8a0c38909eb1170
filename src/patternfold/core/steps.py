"""The steps between a recognised matrix and a search: depth, logarithms, covariates, top rows, z-scores."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from patternfold.core.adjustment import Unadjusted, without_covariates
from patternfold.core.chunks import dense_rows, row_chunks, row_moments
from patternfold.core.column_effects import column_effects
from patternfold.core.errors import InputError, check_choice, check_integer
from patternfold.core.matrix import Matrix
from patternfold.core.preparation import TRANSFORMS
from patternfold.core.recognition import sample_of
from patternfold.core.single_cells import cell_logarithms, column_sums, detected_values, row_sums

_MOST_PSEUDOCOUNTS = 8  # More would hide changes in rows of a few dozen counts.
_FEWEST_LOW_ROWS = 10  # The lowest rows make up the number, so that a single zero does not decide.
_LEAST_FLOORED = 0.02  # the share of the entries at their column's least, from which that is a floor


class Steps(NamedTuple):
    """What was asked for, as `discover` describes it. `keep_rows` are among the top rows in any case.

    With `is_plain`, "auto" takes bare logarithms, in which a pCluster's δ is a fold change.
    """

    transform: str = "auto"
    normalize: bool = False
    top_rows: int | None = None
    standardize: bool = False
    keep_rows: tuple[int, ...] = ()
    covariates: np.ndarray | None = None
    is_plain: bool = False


def prepare(matrix: Matrix, steps: Steps, in_place: bool = False) -> tuple[Matrix, Unadjusted]:
    """The prepared matrix, with the shape and ids of the input, and what it was before the last steps.

    Single cells stay sparse, and their search takes out the covariates as it goes.
    """
    check_choice("transform", steps.transform, TRANSFORMS)
    is_cells = matrix.preparation.kind == "cells"
    if is_cells and steps.transform == "auto":
        matrix = cell_logarithms(matrix, in_place=in_place)
    else:
        matrix = on_search_scale(matrix, steps)
    before = adjusted = matrix
    if (basis := steps.covariates) is not None and not is_cells:
        adjusted = matrix.replace(values=without_covariates(dense_rows(matrix), basis))
    if steps.top_rows is not None and check_integer("top_rows", steps.top_rows, 2) < matrix.shape[0]:
        adjusted = _top_rows(adjusted, steps.top_rows, steps.keep_rows)
    if steps.standardize:
        adjusted = standardized(adjusted, *_all_row_moments(adjusted))
    spreads = adjusted.preparation.row_spreads
    return adjusted, Unadjusted(
        adjusted if is_cells else before, basis, None if spreads is None else np.array(spreads)
    )


def on_search_scale(matrix: Matrix, steps: Steps) -> Matrix:
    is_guessed = steps.transform == "auto"
    takes_logarithms = steps.transform == "log2" or (is_guessed and matrix.preparation.scale == "linear")
    if takes_logarithms and is_guessed:
        matrix = matrix.replace(values=matrix.block()) if matrix.absent == "missing" else matrix
        if n_negative := np.count_nonzero(matrix.stored < 0):
            matrix = _noted(
                matrix.with_stored(np.maximum(matrix.stored, 0)),
                f"Negative values ({n_negative:,}) became 0.",
            )
    if matrix.preparation.undetected == "missing":
        if is_guessed and not (steps.is_plain and takes_logarithms):
            reason = "The zeros lie far below the other values, so they were taken to be missing."
            matrix = _noted(without_zeros(matrix), reason)
        else:
            matrix = matrix.replace(preparation=replace(matrix.preparation, undetected="zero"))
    if steps.normalize:
        _refuse_negatives(matrix, "normalize")
        totals = column_totals(matrix)
        total = float(np.median(totals[totals > 0])) if totals.any() else 1.0
        changes = {"scale": "linear", "depth": "totals", "column_total": total, "units": "normalised counts"}
        matrix = _noted(
            divided(matrix, totals / total), "Each column was scaled to the median total.", **changes
        )
    if not takes_logarithms:
        return matrix
    _refuse_negatives(matrix, "log2")
    has_zeros = np.count_nonzero(matrix.stored) < (
        np.prod(matrix.shape) if matrix.absent == "zero" else matrix.stored.size
    )
    offset, formula = float(has_zeros), "log2(x + 1), since there are zeros" if has_zeros else "log2(x)"
    if is_guessed and not steps.is_plain:
        offset = 0.0 if has_zeros else _noise_at_floor(sample_of(matrix))
        if has_zeros or offset:  # With a pseudocount, depth would move high rows more than low ones.
            reason = "The columns were normalised for depth."
            matrix = _noted(divided(matrix, _depths(matrix)), reason, depth="unchanged rows")
            offset = offset or _pseudocount(sample_of(matrix))
            formula = f"log2(1 + x / {offset:.3g}), which damps the noise of low values"
    changes = {"scale": "linear", "pseudocount": offset, "units": "log2 units"}
    return _noted(logarithms(matrix, offset), f"The search ran on {formula}.", **changes)


def logarithms(matrix: Matrix, pseudocount: float) -> Matrix:
    logs = matrix.stored / pseudocount + 1 if pseudocount else matrix.stored.copy()
    return matrix.with_stored(np.log2(logs, out=logs))


def without_zeros(matrix: Matrix) -> Matrix:
    values = dense_rows(matrix)
    return matrix.replace(values=np.where(values == 0, np.nan, values))


def column_totals(matrix: Matrix) -> np.ndarray:
    return (
        column_sums(matrix.values, np.nan_to_num) if matrix.is_sparse else np.nansum(matrix.values, 0, float)
    )


def divided(matrix: Matrix, sizes: np.ndarray) -> Matrix:
    """Each column by its size, unless that is 0."""
    sizes = np.where(sizes > 0, sizes, 1).astype(matrix.stored.dtype)
    return matrix.with_stored(matrix.stored / (sizes[matrix.values.indices] if matrix.is_sparse else sizes))


def standardized(matrix: Matrix, means: np.ndarray, variances: np.ndarray) -> Matrix:
    """z-scores, from each row's mean and variance. A row with no variance is missing."""
    rows, spreads = np.flatnonzero(variances > 0), np.sqrt(variances)
    return _noted(
        _only_rows(matrix, rows, (dense_rows(matrix, rows) - means[rows, None]) / spreads[rows, None]),
        "Each row was scaled to mean 0 and variance 1; a constant row counts as missing.",
        undetected="row minimum" if matrix.preparation.kind == "cells" else matrix.preparation.undetected,
        rows_left_out=matrix.shape[0] - len(rows),
        row_means=means.tolist(),
        row_spreads=spreads.tolist(),
        units="standard deviations",
    )


def _depths(matrix: Matrix) -> np.ndarray:
    """Size factors: the column effects of the higher rows' logarithms. Zeros would hide them."""
    sample = sample_of(matrix, every_column=True)
    high = sample[(sample > 0).mean(axis=1) >= np.median((sample > 0).mean(axis=1))]
    high = high[len(high) // 2 :] if len(high) > 2000 else high
    if np.mean(high == 0) > 0.1:  # Few rows are seen in all columns, so only totals can tell.
        logs = np.log(np.maximum(column_totals(matrix), 1e-300))
    else:
        logs = column_effects(np.log(np.where(high > 0, high, np.nan)))[0]
    return np.exp(logs - np.median(logs))


def _pseudocount(sample: np.ndarray) -> float:
    """The c at which log(x + c) evens out the noise of low and high rows.

    For a variance of a·mean + φ·mean², as of negative binomial counts, c = a / 4φ (Ahlmann-Eltze and Huber
    2023). φ is read from the highest rows and a, the worth of one count, from those with zeros.
    """
    if not len(sample := sample[(sample > 0).any(axis=1)]):
        return 1.0
    means, variances = row_moments(sample)
    lowest, highest = (sample == 0).any(axis=1), means >= np.quantile(means, 0.8)
    lowest[np.argsort(means, kind="stable")[: max(_FEWEST_LOW_ROWS - lowest.sum(), 0)]] = True
    count = float(np.median((variances / means)[lowest]) or sample[sample > 0].min())
    dispersion = np.median((variances[highest] - count * means[highest]) / means[highest] ** 2)
    return count * float(np.clip(1 / max(4 * dispersion, 1e-9), 1, _MOST_PSEUDOCOUNTS))


def _noise_at_floor(sample: np.ndarray) -> float:
    """The same c for intensities that were cut off at a floor, or 0 if they were not.

    A floor is set where the background's noise takes over. From a quarter of the median above it to all of
    that serves alike on cancer cohorts.
    """
    is_floored = sample == np.fmin.reduce(sample, axis=0)
    above = sample[~is_floored & (sample > 0)]
    return (
        float(np.median(above)) / 2
        if len(above) and is_floored.mean() > _LEAST_FLOORED + 1 / len(sample)
        else 0.0
    )


def _top_rows(matrix: Matrix, count: int, keep_rows: tuple[int, ...]) -> Matrix:
    if is_cells := matrix.preparation.kind == "cells":
        values, shares = detected_values(matrix), np.full(matrix.shape[1], 1 / matrix.shape[1])
        variances = row_sums(values, 2, shares) - row_sums(values, 1, shares) ** 2
    else:
        variances = _all_row_moments(matrix)[1]
    variances[list(keep_rows)] = np.inf
    rows = np.sort(np.argsort(-variances, kind="stable")[:count])
    if is_cells:
        kept = matrix.replace(values=matrix.values * np.isin(np.arange(matrix.shape[0]), rows)[:, None])
    else:
        kept = _only_rows(matrix, rows, dense_rows(matrix, rows))
    others = "zero" if is_cells else "missing"
    reason = f"Only the {count:,} most variable rows were searched; the others count as {others}."
    return _noted(kept, reason, rows_left_out=matrix.shape[0] - count)


def _all_row_moments(matrix: Matrix) -> np.ndarray:
    return np.hstack(
        [row_moments(matrix.block(rows).astype(np.float64)) for rows in row_chunks(matrix.shape)]
    )


def _only_rows(matrix: Matrix, rows: np.ndarray, kept: np.ndarray) -> Matrix:
    """A matrix in which only `rows` have values, so that positions still mean what they did."""
    kept = kept.astype(matrix.stored.dtype, copy=False)
    if not matrix.is_sparse:
        values = np.full(matrix.shape, np.nan, kept.dtype)
        values[rows] = kept
        return matrix.replace(values=values)
    places, cols = np.nonzero(~np.isnan(kept))
    listed = type(matrix.values)((kept[places, cols], (rows[places], cols)), matrix.shape)
    return matrix.replace(values=listed, absent="missing")


def _refuse_negatives(matrix: Matrix, step: str) -> None:
    if (matrix.stored < 0).any():
        least = np.nanmin(matrix.stored)
        raise InputError(f"{step} needs values of 0 or more, and there is {least:g}; are they logarithms?")


def _noted(matrix: Matrix, reason: str, **changes: Any) -> Matrix:
    return matrix.replace(preparation=matrix.preparation.because(reason, **changes))
