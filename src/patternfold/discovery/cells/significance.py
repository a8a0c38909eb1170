"""The evidence for a gene program, against genes that are independent once a cell's depth is known.

Each member in turn is tested against the sum of those before it, and pays the log of the number of genes that
could have been in its place. So the p-value holds however hard the search looked.
"""

import math
from typing import Any

import numpy as np

from patternfold.core.jit import kernel
from patternfold.discovery.cells.axes import CellAxes

_MOST_TESTED, _MOST_SUMMED = 24, 50  # of the strongest members. More would add time, and little else.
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
    pattern, means = _summed_residuals(values, axes, core[:_MOST_SUMMED]), axes.means[rows]
    size = float(pattern @ pattern)
    sums, changes = _products(values.data, values.indices, values.indptr, axes.genes[rows], means, pattern)
    expected = (axes.weights[rows] / axes.scales[rows]) ** 2 / axes.is_cell.sum() * size
    return _bennett_nats(sums, expected, means**2 * size + changes) > math.log(len(axes.genes))


@kernel
def _products(
    data: np.ndarray,
    cells: np.ndarray,
    starts: np.ndarray,
    genes: np.ndarray,
    means: np.ndarray,
    pattern: np.ndarray,
) -> np.ndarray:
    """Each centred gene's sum of products with a centred pattern, and what its detected values add to the
    sum of their squares."""
    sums = np.empty((2, len(genes)))
    for i in range(len(genes)):
        products = changes = 0.0
        for place in range(starts[genes[i]], starts[genes[i] + 1]):
            value, level = data[place], pattern[cells[place]]
            products += value * level
            changes += value * (value - 2 * means[i]) * level * level
        sums[0, i], sums[1, i] = products, changes
    return sums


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
