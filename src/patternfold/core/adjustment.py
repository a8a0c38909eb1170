"""Take covariates, such as a batch, out of each row by least squares."""

from typing import NamedTuple

import numpy as np

from patternfold.core.chunks import present_means, row_chunks

_RIDGE = 1e-9  # so that a row with no cell in some batch still has a fit


class Adjustment(NamedTuple):
    """The values before a `basis` of covariates was taken out. Only they still show floors and rounding."""

    values: np.ndarray
    basis: np.ndarray

    def part(self, rows: np.ndarray | slice, cols: np.ndarray) -> Adjustment:
        return Adjustment(self.values[rows][:, cols], covariate_basis(self.basis[cols]))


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


def is_moved(centred: np.ndarray, adjusted: np.ndarray, n_covariates: int) -> np.ndarray:
    """Which rows the covariates explain more of than chance would, by the F-test."""
    from scipy.special import fdtri

    freedom = max(centred.shape[1] - 1 - n_covariates, 1)
    explained, left = np.sum((centred - adjusted) ** 2, axis=1), np.sum(adjusted**2, axis=1)
    return explained * freedom > fdtri(n_covariates, freedom, 0.99) * left * n_covariates


def _fits_with_holes(centred: np.ndarray, is_present: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Each row has a design of its own: the basis, centred on the cells that it has."""
    means = is_present @ basis / is_present.sum(axis=1, keepdims=True)
    designs = (basis - means[:, None]) * is_present[:, :, None]
    transposed = designs.transpose(0, 2, 1)
    grams = transposed @ designs + _RIDGE * np.eye(basis.shape[1])
    return (designs @ np.linalg.solve(grams, transposed @ centred[:, :, None]))[:, :, 0]
