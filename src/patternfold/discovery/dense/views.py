"""Rows as directions, after the columns are partly whitened.

Replicates and a few global programs dominate plain correlation. Weighing each principal axis of variance v by
1 / sqrt(v + λ) lets the strong axes count alike, and leaves the weak ones, which are noise, small. A low λ
shows the small, specific groups, and a high one the broad programs.
"""

from typing import NamedTuple

import numpy as np

# λ of the specific view, as a quantile of the axes' variances. From 0.5 to 0.85 serves alike on regulons.
_SPECIFIC_QUANTILE = 0.75
# λ of the broad view is the variance of this axis, and it keeps so many.
_BROAD_AXIS, _BROAD_AXES = 3, 64
# Beyond this many columns only the leading axes are kept, so that time stays linear in the columns.
_MOST_AXES, _LEADING_AXES = 600, 60
_POWER_STEPS = 3
_IMPUTING_STEPS = 5


class View(NamedTuple):
    """Each row's unit direction, and its length over the usual one. `axes` takes a row of residuals here."""

    directions: np.ndarray
    lengths: np.ndarray
    amplitudes: np.ndarray
    axes: np.ndarray


class PrincipalAxes(NamedTuple):
    """The eigenvectors of the residuals' columns x columns scatter, and their eigenvalues, largest first."""

    axes: np.ndarray
    variances: np.ndarray


def principal_axes(residuals: np.ndarray) -> PrincipalAxes:
    n_rows, n_cols = residuals.shape
    if n_cols <= _MOST_AXES:
        variances, axes = np.linalg.eigh((residuals.T @ residuals).astype(np.float64))
    else:
        # Subspace iteration (Halko et al. 2011), from a start that does not depend on the order of the rows.
        basis = np.random.default_rng(0).standard_normal((n_cols, _LEADING_AXES), np.float32)
        for _ in range(_POWER_STEPS):
            basis = np.linalg.qr(residuals.T @ (residuals @ basis))[0]
        inside = residuals @ basis
        variances, turn = np.linalg.eigh((inside.T @ inside).astype(np.float64))
        axes = basis @ turn
    rank = max(1, min(n_rows, n_cols - 1))
    variances, axes = np.maximum(variances[::-1][:rank], 0), axes[:, ::-1][:, :rank]
    axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])
    return PrincipalAxes(axes.astype(np.float32), variances.astype(np.float32))


def axes_after_imputing(residuals: np.ndarray, is_missing: np.ndarray) -> PrincipalAxes:
    """The principal axes, once the missing cells of `residuals` are filled in place."""
    if is_missing.any():
        impute(residuals, is_missing, principal_axes(residuals))
    return principal_axes(residuals)


def impute(residuals: np.ndarray, is_missing: np.ndarray, principal: PrincipalAxes) -> None:
    """Move each missing cell towards its conditional mean given the rest of its row, in place.

    Left at the centre, a hole among replicates would be an outlier, and rows with the same holes alike.
    """
    axes, variances = principal
    if len(variances) < len(axes) - 1:
        return
    precision = (axes / (variances + np.quantile(variances, 0.1) + 1e-3 * variances.mean() + 1e-9)) @ axes.T
    rows = np.flatnonzero(is_missing.any(axis=1))
    # Jacobi steps, short enough to converge however many holes a row has (Gershgorin).
    filled, holes = residuals[rows], is_missing[rows].astype(np.float32)
    steps = holes / np.maximum(holes @ np.abs(precision), 1e-20)
    for _ in range(_IMPUTING_STEPS):
        filled -= steps * (filled @ precision)
    residuals[rows] = filled - filled.mean(axis=1, keepdims=True)


def specific_view(residuals: np.ndarray, principal: PrincipalAxes) -> View:
    return _view(residuals, *principal, np.quantile(principal.variances, _SPECIFIC_QUANTILE))


def broad_view(residuals: np.ndarray, principal: PrincipalAxes) -> View:
    axes, variances = principal.axes[:, :_BROAD_AXES], principal.variances[:_BROAD_AXES]
    return _view(residuals, axes, variances, variances[:_BROAD_AXIS][-1])


def _view(residuals: np.ndarray, axes: np.ndarray, variances: np.ndarray, ridge: float) -> View:
    axes = axes / np.sqrt(variances + max(ridge, 1e-6 * variances[0], 1e-12), dtype=np.float32)
    directions = residuals @ axes
    lengths = normalise(directions)
    return View(directions, lengths, lengths / (np.sqrt(np.mean(lengths**2)) or 1), axes)


def normalise(vectors: np.ndarray) -> np.ndarray:
    """Scale each row to length 1 in place, unless it is zero. Return the lengths that they had."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    vectors /= np.maximum(lengths, 1e-20)[:, None]
    return lengths
