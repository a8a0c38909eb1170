"""The evidence for a gene program, against genes that are independent once a cell's depth is known.

Each member in turn is tested against the sum of those before it, and pays the log of the number of genes that
could have been in its place. So the p-value holds however hard the search looked.
"""

import math
from typing import Any

import numpy as np

from patternfold.discovery.cells.axes import CellAxes

_MOST_TESTED = 24
_DECISIVE = 700  # nats, past which a p-value is too small to write
# Depth is measured with error, and among a million cells any error is significant. So this much correlation
# counts for nothing.
_TOLERANCE = 0.01
_LEAST_VARIANCE = 0.3  # of a gene at any depth, over its mean variance


def program_evidence(values: Any, axes: CellAxes, rows: np.ndarray, known: np.ndarray | None) -> float:
    """In nats, from some `rows` among the axes' genes, the likeliest members first.

    What a `known` activity explains is no evidence.
    """
    if known is not None:
        known = np.nan_to_num(known - axes.depths @ (np.nan_to_num(known) @ axes.depths))
        known = (known / (np.linalg.norm(known) or 1)).astype(np.float32)
    cost = math.log(len(axes.genes))
    total = -cost - math.log(_MOST_TESTED)
    best, pattern = total, np.zeros(len(axes.is_cell), np.float32)
    for place in range(min(len(rows), _MOST_TESTED)):
        residuals = _summed_residuals(values, axes, rows[place : place + 1])
        if known is not None:
            residuals -= known * (known @ residuals)
        if place:
            total += _nats(residuals, pattern, axes.depths) - cost
        if (best := max(best, total)) > _DECISIVE:
            break
        pattern += residuals
    return best


def follow(values: Any, axes: CellAxes, rows: np.ndarray, core: np.ndarray) -> np.ndarray:
    """Which of the `rows`, none of them in the `core`, follow its sum more than any gene would by chance."""
    pattern = _summed_residuals(values, axes, core)
    squares, part, means = pattern**2, values[axes.genes[rows]], axes.means[rows]
    expected = (axes.weights[rows] / axes.scales[rows]) ** 2 / axes.is_cell.sum() * squares.sum()
    observed = part.power(2) @ squares - 2 * means * (part @ squares) + means**2 * squares.sum()
    return _bennett_nats(part @ pattern, expected, observed) > math.log(len(axes.genes))


def _summed_residuals(values: Any, axes: CellAxes, rows: np.ndarray) -> np.ndarray:
    """In each cell, with all that depth and covariates explain taken out."""
    sums = np.zeros(len(axes.is_cell), np.float32)
    for gene, scale in zip(axes.genes[rows], axes.scales[rows], strict=True):
        own = slice(values.indptr[gene], values.indptr[gene + 1])
        sums[values.indices[own]] += values.data[own] * scale
    return sums * axes.is_cell - axes.depths @ (sums @ axes.depths)


def _nats(residuals: np.ndarray, pattern: np.ndarray, depths: np.ndarray) -> float:
    squares, products = residuals**2, residuals * pattern
    products[products.argmax()] = 0  # So that one odd cell makes no program.
    variances = np.maximum(depths @ (squares @ depths), _LEAST_VARIANCE * squares.mean())
    excess = products.sum() - _TOLERANCE * math.sqrt(squares.sum() * (pattern @ pattern))
    return float(_bennett_nats(excess, variances @ pattern**2, products @ products))


def _bennett_nats(sums: Any, expected: Any, observed: Any) -> Any:
    """Minus the log of the chance of so large a sum of products, by Bennett's (1962) inequality.

    Sparse counts meet in a few large terms, so a normal tail would be far too light. The terms' size is read
    from how far the `observed` sum of their squares exceeds that `expected` of independent genes.
    """
    expected = np.maximum(expected, 1e-30, dtype=float)
    excess = np.maximum(observed / expected - 1, 1e-3)
    return np.maximum(sums, 0) ** 2 / expected * ((1 + excess) * np.log1p(excess) - excess) / excess**2
