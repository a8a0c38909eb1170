"""Turn a rough start into a low-rank block.

Each step scores every row against the subspace that the present block spans, and then transposes the matrix,
so that the next step scores the columns.
"""

from typing import NamedTuple

import numpy as np

from patternfold.lowrank.result import singular_ratios
from patternfold.lowrank.starts import Members, largest

_LEAST_GAP = 3  # Noise gives ratios up to 1.4.
_FEWEST_ROWS = 4  # Of a block. Fewer fit some subspace by chance.
_MOST_NOISE = 0.4  # Of the background's variance.
_EXACT = 1e-6  # Noise below this share of the background's is rounding.


class _Subspace(NamedTuple):
    basis: np.ndarray  # Orthonormal rows.
    variances: np.ndarray  # Along each of them.
    noise: float  # The variance across them.


class _Projection(NamedTuple):
    filled: np.ndarray
    weights: np.ndarray
    residual: np.ndarray  # Variance per cell. Infinite for a row with too few known cells.


def refine_core(values: np.ndarray, start: Members) -> Members | None:
    """Keep the size, and swap in the rows that are likelier under the subspace than as noise.

    None if the result is little better fitted than noise.
    """
    ours, theirs = start
    block = np.nan_to_num(values[np.ix_(ours, theirs)])
    noises = [np.inf] * 4
    for step in range(30):
        space = _subspace(block)
        noises.append(space.noise)
        if step % 2 == 0 and (space.noise < 0.01 or space.noise > 0.97 * noises[-5]):
            break
        filled, weights, residual = _project(values[:, theirs], space)
        misfit = (
            weights**2 @ (1 / space.variances) + residual * (len(theirs) - len(space.basis)) / space.noise
        )
        chosen = largest(np.einsum("ij,ij->i", filled, filled) - misfit, len(ours))
        values, block, ours, theirs = values.T, filled[chosen].T, theirs, chosen
    return (ours, theirs) if space.noise < _MOST_NOISE else None


def grow(values: np.ndarray, core: Members) -> Members | None:
    """Take every row that fits nearly as well as the core's own. None if too few do, or the fit is lost."""
    ours, theirs = core
    block = complete(values[np.ix_(ours, theirs)])
    settled = 0
    for step in range(16):
        space = _subspace(block)
        filled, weights, residual = _project(values[:, theirs], space)
        # A stray member fits a direction of its own, so each is judged as if it had been left out.
        leverage = weights[ours] ** 2 @ (1 / space.variances) / len(ours)
        residual[ours] = np.maximum(residual[ours], _EXACT**2) / np.maximum(1 - leverage, 1e-9) ** 2
        inside = np.median(residual[ours])
        # Midway, on a log scale, between the block and the background's 1, but no less than chance needs.
        limit = max(np.sqrt(inside), inside * (1 + 3 / np.sqrt(len(theirs) - len(space.basis))) ** 2)
        chosen = np.flatnonzero(residual <= min(limit, 1))
        if len(chosen) < _FEWEST_ROWS or inside > 1.5 * _MOST_NOISE:
            return None
        settled = settled + 1 if np.array_equal(chosen, ours) else 0
        values, block, ours, theirs = values.T, filled[chosen].T, theirs, chosen
        if step % 2 and settled >= 2:
            break
    return ours, theirs


def complete(block: np.ndarray) -> np.ndarray:
    """The block with its missing cells taken from a low-rank fit."""
    gaps = np.isnan(block)
    if not gaps.any():
        return block
    filled = np.where(gaps, np.nan_to_num(block).sum() / max(1, (~gaps).sum()), block)
    for _ in range(10):
        filled = _project(block, _subspace(filled)).filled
    return filled


def clear_rank(singular_values: np.ndarray) -> int:
    """The position of the last large drop, or 0. A mean far from zero makes an earlier one."""
    ratios = singular_ratios(singular_values)[: _most_rank(len(singular_values))]
    top = ratios.max()
    if top < _LEAST_GAP:
        return 0
    return int(np.flatnonzero(ratios >= min(top, 2 * _LEAST_GAP))[-1]) + 1


def _most_rank(side: int) -> int:
    return max(1, side * 2 // 5)


def _subspace(block: np.ndarray) -> _Subspace:
    """The directions that stand above the noise, at least one (after Gavish and Donoho, 2014)."""
    _, lengths, directions = np.linalg.svd(block, full_matrices=False)
    shape = min(block.shape) / max(block.shape)
    threshold = max((1.3 + 1.2 * shape) * np.median(lengths), _EXACT * lengths[0])
    rank = int(np.clip((lengths > threshold).sum(), 1, _most_rank(len(lengths))))
    noise = max((lengths[rank:] ** 2).sum() / ((block.shape[0] - rank) * (block.shape[1] - rank)), _EXACT**2)
    return _Subspace(directions[:rank], np.maximum(lengths[:rank] ** 2 / len(block), noise), noise)


def _project(rows: np.ndarray, space: _Subspace) -> _Projection:
    basis, gaps = space.basis, np.isnan(rows)
    rank, known = len(basis), rows.shape[1] - gaps.sum(axis=1)
    weights = (np.where(gaps, 0, rows) if gaps.any() else rows) @ basis.T
    partial = np.flatnonzero(known < rows.shape[1])
    if len(partial):
        # Least squares over each row's known cells.
        products = (basis[:, None] * basis).reshape(rank * rank, -1)
        normal = (~gaps[partial] @ products.T).reshape(-1, rank, rank)
        normal += np.diag(space.noise / space.variances + 1e-12)
        weights[partial] = np.linalg.solve(normal, weights[partial, :, None])[..., 0]
    fit = weights @ basis
    filled = np.where(gaps, fit, rows) if len(partial) else rows
    fit -= filled
    enough = known >= max(rank + 2, rows.shape[1] // 3)
    residual = np.where(enough, np.einsum("ij,ij->i", fit, fit) / np.maximum(known - rank, 1), np.inf)
    return _Projection(filled, weights, residual)
