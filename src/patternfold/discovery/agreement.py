"""How much each row's agreement with one row tells."""

from typing import NamedTuple

import numpy as np

from patternfold.core.chunks import MAX_DENSE_ENTRIES, dense_rows, live_lines, row_chunks, unit_rows
from patternfold.core.errors import InputError
from patternfold.core.matrix import Matrix
from patternfold.core.single_cells import detected_values
from patternfold.discovery.cells.axes import cell_axes
from patternfold.discovery.cells.programs import gene_view
from patternfold.discovery.dense.axes import ColumnAxes, fill_holes
from patternfold.discovery.dense.programs import whitened
from patternfold.discovery.dense.values import working_values
from patternfold.results.neighbours import correlate

# Fewer rows cannot show what the columns have in common.
_FEWEST_ROWS = 50
# Most real partners move the same way, so an inverted one counts for this much. A faint row agrees with any
# by chance, so one that is fainter than the query counts by this power of their ratio. Both were chosen on
# E. coli's regulons and on hormone responses in Arabidopsis.
_INVERTED_WEIGHT, _FAINTNESS_POWER = 0.8, 0.25


class Agreements(NamedTuple):
    """For each row: its `similarity` to the query, from 0 to 1, and how many columns both have."""

    similarity: np.ndarray
    n_compared: np.ndarray
    notes: list[str]


def agreements(matrix: Matrix, query: int, n_jobs: int | None) -> Agreements:
    """The correlation in the specific view, where what many rows share counts for little."""
    if matrix.preparation.kind == "cells":
        return Agreements(_in_cells(matrix, query, n_jobs), np.full(matrix.shape[0], matrix.shape[1]), [])
    own = matrix.block([query])[0]
    plain, n_compared = np.empty(matrix.shape[0]), np.empty(matrix.shape[0], np.int64)
    for chunk in row_chunks(matrix.shape):
        plain[chunk], _, n_compared[chunk] = correlate(own, matrix.block(chunk))
    rows, cols = np.flatnonzero(live_lines(matrix, axis=1)), np.flatnonzero(live_lines(matrix, axis=0))
    telling, reason = None, "has too few rows to show what its columns have in common"
    if len(rows) * matrix.shape[1] > MAX_DENSE_ENTRIES:
        reason = "is too large to whiten"
    elif len(rows) >= _FEWEST_ROWS:
        values = dense_rows(matrix, rows)
        in_view = _whitened_correlations(values if len(cols) == len(own) else values[:, cols], rows == query)
        telling, reason = None, "has too little in this row beyond what all rows share"
        if in_view.any():
            telling = np.zeros(len(plain))
            telling[rows] = in_view
    notes = [f"The matrix {reason}, so the ranking is by plain correlation."] * (telling is None)
    # A partner's direction must show in the values themselves.
    telling = (
        plain * np.sqrt(n_compared / n_compared[query])
        if telling is None
        else telling * (telling * plain > 0)
    )
    return Agreements(np.maximum(telling, -_INVERTED_WEIGHT * telling).clip(0, 1), n_compared, notes)


def _in_cells(matrix: Matrix, query: int, n_jobs: int | None) -> np.ndarray:
    """As in a gene program, partners are on in the same cells."""
    axes = cell_axes(detected_values(matrix), n_jobs=n_jobs)
    if query not in axes.genes:
        raise InputError(f"{matrix.row_names[query]!r} is detected in too few cells to compare")
    place = axes.genes.searchsorted(query)
    directions, similarity = gene_view(axes).directions, np.zeros(matrix.shape[0])
    similarity[axes.genes] = directions @ directions[place]
    return similarity.clip(0, 1)


def _whitened_correlations(values: np.ndarray, is_query: np.ndarray) -> np.ndarray:
    residuals, query = working_values(values, values).residuals, int(is_query.argmax())
    if residuals.is_missing.any():
        fill_holes(residuals, ColumnAxes(residuals))
    directions, amplitudes = whitened(residuals)[0]
    faintness = np.minimum(amplitudes / (amplitudes[query] or 1), 1)
    return unit_rows(directions) @ unit_rows(directions[[query]])[0] * faintness**_FAINTNESS_POWER
