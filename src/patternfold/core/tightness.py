"""The pScore and the residue of dense blocks."""

from typing import Any

import numpy as np

from patternfold.core.errors import check_choice
from patternfold.core.jit import kernel

PATTERNS = ("shift", "scale")


def pattern_values(values: Any, pattern: str) -> np.ndarray:
    """A float64 copy in which the pattern is a shift: log2|x| for scaling, where a zero is missing."""
    check_choice("pattern", pattern, PATTERNS)
    values = np.array(values, np.float64, order="C")
    if pattern == "scale":
        values[values == 0] = np.nan
        np.log2(np.abs(values, out=values), out=values)
    return values


@kernel
def block_p_score(block: np.ndarray) -> float:
    """The widest spread of the differences of two lines, over the pairs of the shorter side, on the cells
    present."""
    lines = block if block.shape[0] <= block.shape[1] else block.T.copy()
    widest = 0.0
    for a in range(lines.shape[0]):
        for b in range(a):
            low, high = np.inf, -np.inf
            for k in range(lines.shape[1]):
                difference = lines[a, k] - lines[b, k]
                low, high = difference if difference < low else low, difference if difference > high else high
            widest = max(widest, high - low)
    return widest


@kernel
def block_residue(block: np.ndarray) -> float:
    """The mean square left after row and column means are removed."""
    n_rows, n_cols = block.shape
    # Measured from the first row and column, so that a perfect pattern gives exactly zero.
    row_sums, col_sums = np.zeros(n_rows), np.zeros(n_cols)
    squares = total = 0.0
    for i in range(n_rows):
        for j in range(n_cols):
            cell = (block[i, j] - block[i, 0]) - (block[0, j] - block[0, 0])
            row_sums[i] += cell
            col_sums[j] += cell
            squares += cell * cell
            total += cell
    for i in range(n_rows):
        squares -= row_sums[i] ** 2 / n_cols
    for j in range(n_cols):
        squares -= col_sums[j] ** 2 / n_rows
    return max(squares + total * total / block.size, 0.0) / block.size


def p_score(block: Any, *, pattern: str = "shift") -> float:
    """The smallest δ at which `block` is a pCluster. NaN if a cell is missing."""
    values = pattern_values(block, pattern)
    return np.nan if np.isnan(values).any() else float(block_p_score(values))


def mean_squared_residue(block: Any, *, pattern: str = "shift") -> float:
    """Cheng and Church's score: the mean square left after row and column means are removed."""
    return float(block_residue(pattern_values(block, pattern)))
