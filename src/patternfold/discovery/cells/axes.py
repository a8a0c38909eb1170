"""The leading principal axes of single cells, from passes over their sparse values.

The matrix that they belong to is never formed. It is `scales[:, None] * values - fits @ depths.T`: each gene
in its own unit, less its mean, its covariates and what depth does to any gene of its level.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from patternfold.core.adjustment import covariate_basis
from patternfold.core.chunks import unit_rows
from patternfold.core.large import line_pieces
from patternfold.core.single_cells import column_sums, row_sums
from patternfold.core.subspace import leading_subspace, orthonormal
from patternfold.discovery.cells.passes import WIDTH, Passes, Run

_FEWEST_DETECTIONS = 3
# A barcode with less than this share of a full cell's genes is an empty droplet. Cell Ranger 2 cut counts so.
_EMPTY_DROPLET = 0.1
# A gene detected in this many cells gets half weight. Fewer lets in rarer programs, and more noise. From
# 300 to 1,000 serves alike on five labelled studies.
_HALF_WEIGHT_DETECTIONS = 500
_TREND_BINS = 30  # of genes, by level
_PASSES = 4  # three lose a little on labelled studies, and six gain nothing
_ABOVE_EDGE = 1.15  # Shallow cells are noisier than deep ones, which lifts noise up to 8% over its edge.


@dataclass(frozen=True)
class CellAxes:
    """`scores` are cells x axes and orthonormal, and `loadings` each gene's products with them.

    A gene's residuals have the length `weights`. `depths` is a basis for what depth and covariates can do to
    a gene, and starts with the constant. `genes` are the rows of the matrix that vary.
    """

    genes: np.ndarray
    is_cell: np.ndarray
    means: np.ndarray
    scales: np.ndarray
    weights: np.ndarray
    depths: np.ndarray
    loadings: np.ndarray
    scores: np.ndarray
    variances: np.ndarray

    @cached_property
    def noise(self) -> float:
        """The variance of an axis of noise: that of the last, or of the middle one of a small panel."""
        last = min(WIDTH - 1, len(self.genes) // 2, self.is_cell.sum() // 2)
        # Values with no noise at all have fewer axes.
        return max(float(self.variances[last : last + 1].sum()), 1e-3 * self.weights.max() ** 2)

    @cached_property
    def reliabilities(self) -> np.ndarray:
        """The share of each axis that is not noise."""
        return 1 - self.noise / np.maximum(self.variances, self.noise)

    @cached_property
    def stretch(self) -> np.ndarray:
        """What each axis counts for in comparing cells: more if it is strong, and nothing if it is noise."""
        return np.sqrt(self.reliabilities * np.sqrt(self.variances), dtype=np.float32)

    @cached_property
    def points(self) -> np.ndarray:
        """The cells as unit vectors."""
        return unit_rows(self.scores[self.is_cell] * self.stretch)

    @cached_property
    def n_clear(self) -> int:
        """How many axes lie above the largest that noise could give (Marchenko and Pastur 1967)."""
        squares = self.weights**2
        edge = (np.sqrt(squares.sum() / self.is_cell.sum()) + np.sqrt(squares @ squares / squares.sum())) ** 2
        return int(np.sum(self.variances > _ABOVE_EDGE * edge))


def cell_axes(
    values: Any,
    covariates: np.ndarray | None = None,
    n_jobs: int | None = -1,
    client: Any = None,
    reach: Callable[[float], None] = lambda share: None,
) -> CellAxes:
    """Of a CSR array with no negative value. `covariates` is a basis to take out."""
    is_cell, depths, n_exact = _depth_basis(values, covariates)
    reach(0.1)
    n_detected, squares = (row_sums(values, power, is_cell) for power in (0, 2))
    fits = np.vstack([values[rows] @ depths.astype(float) for rows in line_pieces(len(squares), values.nnz)])
    reach(0.25)
    left = squares - np.sum(fits[:, :n_exact] ** 2, axis=1)
    genes = np.flatnonzero((left > 1e-5 * squares) & (n_detected >= _FEWEST_DETECTIONS))
    if not len(genes):
        none = np.empty(0)
        return CellAxes(genes, is_cell, none, none, none, depths, none, none, none)
    fits, lengths = fits[genes], np.sqrt(left[genes])
    means, weights = fits[:, 0] * depths[:, 0].max(), _weights(n_detected[genes], left[genes], is_cell.sum())
    # Cell types differ in depth, so only what all genes of a level share is put down to depth itself.
    fits /= lengths[:, None]
    for k in range(n_exact, fits.shape[1]):
        fits[:, k] = _trend(np.log(fits[:, 0]), fits[:, k])
    scales, fits = (weights / lengths).astype(np.float32), (fits * weights[:, None]).astype(np.float32)
    residuals = _Residuals(
        Passes(values, genes, n_jobs, client, lambda done: reach(0.3 + 0.7 * done / (_PASSES + 1))),
        scales,
        fits,
        depths,
        is_cell,
    )
    return CellAxes(genes, is_cell, means, scales, weights, depths, *_leading_axes(residuals))


class _Residuals(NamedTuple):
    passes: Passes
    scales: np.ndarray
    fits: np.ndarray
    depths: np.ndarray
    is_cell: np.ndarray

    def to_genes(self, by_cell: np.ndarray) -> np.ndarray:
        return self._finished(sum(self.passes.map(_run_to_genes, by_cell)), by_cell)

    def there_and_back(self, by_gene: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The products with cells, and theirs with genes, in one pass."""
        shared = by_gene * self.scales[:, None], self.fits.T @ by_gene, self.depths, self.is_cell
        by_cell, sums = np.empty((len(self.is_cell), WIDTH), np.float32), np.zeros_like(by_gene)
        for span, own_cells, own_sums in self.passes.map(_run_there_and_back, shared):
            by_cell[span] = own_cells
            sums += own_sums
        return by_cell, self._finished(sums, by_cell)

    def _finished(self, sums: Any, by_cell: np.ndarray) -> np.ndarray:
        return sums * self.scales[:, None] - self.fits @ (self.depths.T @ by_cell)


def _leading_axes(residuals: _Residuals) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From a start that does not depend on the genes' order."""

    def shifted(basis: np.ndarray) -> np.ndarray:
        """Shifted into the middle of the noise, the axes above it stand out sooner."""
        products = residuals.there_and_back(basis)[1]
        return products - basis * (np.linalg.eigvalsh(basis.T @ products)[0] / 2)

    scores = np.random.default_rng(0).standard_normal((len(residuals.is_cell), WIDTH), np.float32)
    start = orthonormal(residuals.to_genes(scores * residuals.is_cell[:, None]))
    scores, loadings = residuals.there_and_back(leading_subspace(shifted, start, _PASSES - 1))
    rotation, variances = _principal_rotation(scores, loadings)
    return loadings @ rotation, scores @ rotation, variances


def _depth_basis(values: Any, covariates: np.ndarray | None) -> tuple[np.ndarray, np.ndarray, int]:
    """Which barcodes are cells; orthonormal columns, zero in the others; and how many are not of depth."""
    n_detected = column_sums(values, lambda stored: stored > 0)
    ordered = np.sort(n_detected)
    full = ordered[np.searchsorted(np.cumsum(ordered), 0.75 * ordered.sum())]
    is_cell = n_detected >= _EMPTY_DROPLET * full
    depth = np.log(np.maximum(n_detected[is_cell], 1))
    depth = (depth - depth.mean()) / (depth.std() or 1)
    exact = np.full((len(depth), 1), len(depth) ** -0.5)
    if covariates is not None:
        exact = np.c_[exact, covariate_basis(covariates[is_cell])]
    # The sum of the logarithms shows the error in a cell's total, which all of its genes share.
    design = np.c_[depth, depth**2, depth**3, column_sums(values, np.asarray)[is_cell]]
    design = np.c_[exact, design / np.maximum(np.linalg.norm(design, axis=0), 1e-300)]
    directions, triangle = np.linalg.qr(design)
    directions = (directions * np.sign(np.diag(triangle)))[:, np.abs(np.diag(triangle)) > 1e-6]
    basis = np.zeros((len(is_cell), directions.shape[1]), np.float32)
    basis[is_cell] = directions
    return is_cell, basis, exact.shape[1]


def _weights(n_detected: np.ndarray, squares: np.ndarray, n_cells: int) -> np.ndarray:
    """A gene tells more, the more cells it is seen in, and the more it varies for one seen that often."""
    usual = _trend(np.log(n_detected / (n_cells + 1 - n_detected)), np.log(squares))
    evidence = n_detected * squares / np.exp(usual)
    return np.sqrt(evidence / (evidence + _HALF_WEIGHT_DETECTIONS))


def _trend(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The running median of y along x."""
    bins = np.array_split(np.lexsort((y, x)), int(np.clip(len(x) // 50, 1, _TREND_BINS)))
    return np.interp(x, [np.median(x[own]) for own in bins], [np.median(y[own]) for own in bins])


def _run_to_genes(by_cell: np.ndarray, run: Run) -> np.ndarray:
    return run.to_genes(by_cell[run.span])


def _run_there_and_back(shared: tuple[np.ndarray, ...], run: Run) -> tuple[slice, np.ndarray, np.ndarray]:
    by_gene, fitted, depths, is_cell = shared
    scores = (run.to_cells(by_gene) - depths[run.span] @ fitted) * is_cell[run.span, None]
    return run.span, scores, run.to_genes(scores)


def _principal_rotation(scores: np.ndarray, loadings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What makes the scores orthonormal and the loadings orthogonal, and the variances, largest first."""
    sizes, vectors = np.linalg.eigh((scores.T @ scores).astype(float))
    is_kept = sizes > 1e-6 * sizes[-1]
    whitening = vectors[:, is_kept] / np.sqrt(sizes[is_kept])
    variances, vectors = np.linalg.eigh((loadings @ whitening).T @ (loadings @ whitening))
    return (whitening @ vectors[:, ::-1]).astype(np.float32), variances[::-1]
