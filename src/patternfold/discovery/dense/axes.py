"""The axes along which the columns differ beyond noise.

The null is that of independent rows, in columns that differ only in their noise. Once each column is scaled
by its noise, such a matrix's largest singular value is near √rows + √columns, and varies by Tracy and Widom's
law (Johnstone 2001).
"""

from typing import NamedTuple

import numpy as np

from patternfold.core.chunks import sample_rows, sums_of_squares
from patternfold.core.subspace import leading_subspace
from patternfold.discovery.dense.residuals import Residuals
from patternfold.discovery.evidence import p_value

MOST_BROAD_AXES = 30  # Real data has ever fainter ones. From 15 up, the programs are much the same.
# Only so many axes are kept, from so many entries, so that time stays linear in the columns. With more
# columns than a scatter matrix is quick for, fewer axes are found by iteration.
_MOST_AXES, _MOST_ENTRIES = 256, 8_000_000
_MOST_SCATTER_COLS, _ITERATED_AXES, _POWER_STEPS = 1200, 64, 3
_SCALING_STEPS = 4
_NOISE_WEIGHT = 2  # A row with this many times the usual variance gets half weight.
# No null is exact, so an axis's variance over the noise's is divided by the first, and lowered by the second
# for each of so many columns. Chosen on floors and holes. With few rows, the column effects leave some more.
_TOLERANCE, _MISFIT, _MISFIT_COLS, _FEW_ROWS = 1.1, 0.01, 40, 200
_CLEAR_EVIDENCE = 5  # nats
_DOMINANT = 8  # Axes this many times as strong as the next would hide it, as tissues hide a drug.


class PrincipalAxes(NamedTuple):
    """Columns x axes, and the rows' sums of squares along them, largest first. None is zero."""

    axes: np.ndarray
    variances: np.ndarray


def principal_axes(rows: np.ndarray) -> PrincipalAxes:
    """From a start that does not depend on the order of the rows."""
    basis = None
    if rows.shape[1] > _MOST_SCATTER_COLS:
        start = np.random.default_rng(0).standard_normal(
            (rows.shape[1], min(_ITERATED_AXES, len(rows))), np.float32
        )
        basis = leading_subspace(lambda vectors: rows.T @ (rows @ vectors), start, _POWER_STEPS)
    inside = rows if basis is None else rows @ basis
    variances, axes = np.linalg.eigh((inside.T @ inside).astype(np.float64))
    kept = np.flatnonzero(variances > 1e-4 * variances.mean())[::-1][:_MOST_AXES]
    axes = axes[:, kept] if basis is None else basis @ axes[:, kept]
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(kept))])
    return PrincipalAxes(axes.astype(np.float32), variances[kept].astype(np.float32))


def telling_rows(residuals: Residuals) -> np.ndarray:
    """The rows that vary, or as many as it takes to show the axes, whatever their order in the file."""
    sizes = sums_of_squares(residuals.values)
    rows = np.argsort(sizes, kind="stable")[np.sum(sizes == 0) :]
    return rows[sample_rows((len(rows), residuals.values.shape[1]), _MOST_ENTRIES)]


class ColumnAxes:
    """The principal axes of the residuals, with each column multiplied by one of `scales`.

    The first `n_broad` stand above the noise, by the ratios `strengths`. Rows that vary more than is usual
    weigh more, so that a few hundred among many thousands can raise an axis. `dominant` is a basis, in the
    residuals' own units, of any first axes that are far stronger than the next.
    """

    def __init__(self, residuals: Residuals) -> None:
        chosen = telling_rows(residuals)
        rows, n_cols = residuals.values[chosen], residuals.values.shape[1]
        self._most_axes = min(len(rows) - 2, _ITERATED_AXES if n_cols > _MOST_SCATTER_COLS else _MOST_AXES)
        variances = sums_of_squares(rows) / n_cols
        rows *= (np.sqrt(variances) / (variances + _NOISE_WEIGHT * residuals.noise[chosen]))[:, None]
        squares = sums_of_squares(rows).astype(np.float64)
        self._n_rows = squares.sum() ** 2 / (squares @ squares + 1e-300)

        self._misfit = _MISFIT * min(n_cols, _MISFIT_COLS) + residuals.shared * _FEW_ROWS / max(
            len(rows), _FEW_ROWS / 3
        )

        noise = sums_of_squares(rows.T) + np.float32(1e-6 * squares.max(initial=0) + 1e-30)
        for _ in range(_SCALING_STEPS):
            self.scales = np.sqrt(np.median(noise) / noise)
            scaled = self.scaled(rows)
            self.axes, self.variances = principal_axes(scaled)
            noise = self._column_noise(sums_of_squares(scaled.T)) / self.scales**2
        total = float(sums_of_squares(scaled).sum(dtype=float))
        is_whole = len(self.variances) < self._most_axes  # Covariates may have taken some.
        self._freedom = (len(self.variances) if is_whole else n_cols - 1) - np.arange(len(self.variances))
        self._noise = np.maximum(total - np.cumsum(self.variances) + self.variances, 1e-30) / self._freedom
        is_clear = self._evidence(self.variances, np.arange(len(self.variances))) > _CLEAR_EVIDENCE
        self.n_broad = int(np.cumprod(is_clear)[: min(MOST_BROAD_AXES, 2 * len(is_clear) // 3)].sum())
        self.broad = self.axes[:, : self.n_broad]
        self.strengths = (self.variances[: self.n_broad] / self._noise[self.n_broad :][:1]).astype(np.float32)
        gaps = np.flatnonzero(self.strengths > _DOMINANT * np.append(self.strengths[1:], 1))
        dominant = self.broad[:, : gaps[0] + 1 if len(gaps) else 0] / self.scales[:, None]
        self.dominant = np.linalg.qr(dominant - dominant.mean(axis=0)).Q

    def scaled(self, rows: np.ndarray) -> np.ndarray:
        """Centred again, with a noisy column counting less towards a row's mean."""
        constant = self.scales / np.linalg.norm(self.scales)
        scaled = rows * self.scales
        scaled -= np.outer(scaled @ constant, constant)
        return scaled

    def p_value(self, pattern: np.ndarray) -> float:
        """That noise would vary as much along any pattern, as the columns do along this one."""
        shares = (self.scaled(pattern[None])[0] @ self.broad) ** 2
        return p_value(
            float(self._evidence(shares @ self.variances[: self.n_broad] / shares.sum(), self.n_broad))
        )

    def _evidence(self, variances: np.ndarray, n_before: np.ndarray | int) -> np.ndarray:
        """In nats, by the tail of Tracy and Widom's law, which falls more slowly than a far one does."""
        n_rows = np.maximum(self._n_rows - n_before, 1)
        roots = np.sqrt(n_rows), np.sqrt(self._freedom[n_before])
        singular_values = np.sqrt(
            n_rows * np.maximum(variances / self._noise[n_before] / _TOLERANCE - self._misfit, 0)
        )
        excess = np.maximum(singular_values - sum(roots), 0)
        z = 2 * excess / (1 / roots[0] + 1 / roots[1]) ** (1 / 3)
        return np.maximum(2 / 3 * z**1.5 + np.log1p(4 * np.sqrt(np.pi) * z**0.75), excess**2 / 2)

    def _column_noise(self, totals: np.ndarray) -> np.ndarray:
        """Each column's variance on the weaker axes, and beyond them. An axis of one column is its noise."""
        if not len(self.variances):
            return np.ones_like(totals)
        # With hardly more rows than columns the weak axes are accidents, and only the whole variance can
        # tell.
        sharpness = 3 * max(1 - len(totals) / float(self._n_rows or 1), 0)
        shares, weights = self.axes**2, np.minimum(np.median(self.variances) / self.variances, 1) ** sharpness
        beyond = np.maximum(totals - shares @ self.variances, 0), np.maximum(1 - shares.sum(axis=1), 0)
        if len(self.variances) < self._most_axes:
            beyond = 1e-6 * self.variances[-1], 1e-6
        return (shares @ (weights * self.variances) + beyond[0]) / (shares @ weights + beyond[1])


def fill_holes(residuals: Residuals, axes: ColumnAxes) -> None:
    """Move each missing entry to what the broad axes expect of it, in place.

    Left at the centre, a hole among replicates would be an outlier, and rows with the same holes alike.
    """
    holed = np.flatnonzero(residuals.is_missing.any(axis=1))
    rows = residuals.values[holed]
    for _ in range(3):
        expected = axes.scaled(rows) @ axes.broad * (1 - 1 / axes.strengths) @ axes.broad.T / axes.scales
        rows = np.where(residuals.is_missing[holed], expected, rows)
    residuals.values[holed] = rows - rows.mean(axis=1, keepdims=True)
