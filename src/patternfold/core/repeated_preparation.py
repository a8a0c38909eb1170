"""Bring new values to the scale of a matrix that was searched, from the record that `prepare` left."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from patternfold.core.errors import check_choice
from patternfold.core.matrix import Matrix
from patternfold.core.preparation import TRANSFORMS, looks_raw, prepare
from patternfold.core.scaling import (
    depths,
    equalise_libraries,
    logarithms,
    refuse_negatives,
    scale_columns,
    usual_total,
    with_stored,
    without_zeros,
)

_HIGHEST_LOGARITHM = 40  # protein intensities reach 2 ** 38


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
        matrix = _at_total(equalise_libraries(matrix), record) if normalize and shows_depth else matrix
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
    refuse_negatives(matrix, "log2")
    matrix = equalise_libraries(matrix) if normalize else matrix
    if record.get("same_depth") and (matrix.stored > 0).any():
        matrix = scale_columns(matrix, depths(matrix))
    matrix = _at_total(matrix, record)
    if offset := record.get("pseudocount"):
        return with_stored(matrix, np.log2(1 + matrix.stored / offset))
    return logarithms(without_zeros(matrix) if record.get("zeros_missing") else matrix)[0]


def _at_total(matrix: Matrix, record: Mapping[str, Any]) -> Matrix:
    if "column_total" not in record:
        return matrix
    return with_stored(matrix, matrix.stored * (record["column_total"] / usual_total(matrix)))
