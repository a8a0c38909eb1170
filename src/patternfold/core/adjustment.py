"""Take covariates, such as a batch, out of each row by least squares."""

from typing import NamedTuple

import numpy as np

from patternfold.core.chunks import present_means, row_chunks
from patternfold.core.matrix import Matrix

_RIDGE = 1e-9  # so that a row with no cell in some batch still has a fit


class Unadjusted(NamedTuple):
    """The values before `covariates` were taken out and rows divided by their `spreads`, if either was done.

    Only they still show each row's level, its floor and its rounding.
    """

    matrix: Matrix
    covariates: np.ndarray | None = None
    spreads: np.ndarray | None = None

    def part(self, rows: np.ndarray, cols: np.ndarray) -> Unadjusted:
        matrix = self.matrix
        if (len(rows), len(cols)) != matrix.shape:
            matrix = Matrix(
                matrix.values[rows][:, cols], absent=matrix.absent, preparation=matrix.preparation
            )
        covariates = None if self.covariates is None else covariate_basis(self.covariates[cols])
        return Unadjusted(matrix, covariates, None if self.spreads is None else self.spreads[rows])


def covariate_basis(design: np.ndarray) -> np.ndarray:
    """Orthonormal directions among the columns that span a design of columns x covariates, less its mean."""
    centred = design - design.mean(axis=0)
    directions, sizes, _ = np.linalg.svd(centred / np.maximum(np.abs(design).max(axis=0), 1e-300), False)
    return directions[:, sizes > 1e-10]


def without_covariates(values: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Each row less its fit on the `basis`. It keeps its mean, and its missing cells."""
    adjusted = np.empty_like(values)
    for rows in row_chunks((len(values), values.shape[1] * (1 + basis.shape[1]))):
        chunk = values[rows].astype(np.float64)
        is_present = ~np.isnan(chunk)
        centred = chunk - np.fmin.reduce(chunk, axis=1)[:, None]  # So that a constant row stays exactly so.
        centred = np.nan_to_num(centred - present_means(centred, axis=1)[:, None])
        fits = centred @ basis @ basis.T
        if (holed := np.flatnonzero(is_present.any(axis=1) & ~is_present.all(axis=1))).size:
            fits[holed] = _fits_with_holes(centred[holed], is_present[holed], basis)
        adjusted[rows] = chunk - fits
    return adjusted


def _fits_with_holes(centred: np.ndarray, is_present: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Each row has a design of its own: the basis, centred on the cells that it has."""
    means = is_present @ basis / is_present.sum(axis=1, keepdims=True)
    designs = (basis - means[:, None]) * is_present[:, :, None]
    transposed = designs.transpose(0, 2, 1)
    grams = transposed @ designs + _RIDGE * np.eye(basis.shape[1])
    return (designs @ np.linalg.solve(grams, transposed @ centred[:, :, None]))[:, :, 0]
