"""Whether a block is real, by description length: the nats that knowing it saves, less those that name it.

It must save some against each of three null models: cells drawn from their own row and column, and cells
that follow the whole matrix's row and column effects, added or multiplied.
"""

from collections.abc import Iterator
from math import lgamma
from typing import NamedTuple

import numpy as np

from patternfold.lowrank.fit import complete
from patternfold.lowrank.starts import Members

_NAMING_WEIGHT = 1.5  # Above 1, since the rank and the fit are chosen too. Set on matrices of pure noise.
_SCALING_STEPS = 3


class MainEffects(NamedTuple):
    """Cell (i, j) is `combine(rows[i], cols[j])`, give or take row_spreads[i] * col_spreads[j]."""

    combine: np.ufunc
    rows: np.ndarray
    cols: np.ndarray
    row_spreads: np.ndarray
    col_spreads: np.ndarray

    def log_likelihood_ratio(self, cells: np.ndarray, block: Members, rank: int) -> float:
        """Per cell, of a fit of this rank against these effects, with Gaussian errors."""
        rows, cols = block
        spreads = np.outer(self.row_spreads[rows], self.col_spreads[cols])
        misses = (cells - self.combine.outer(self.rows[rows], self.cols[cols])) / spreads
        residual = _residual_spread(np.linalg.svd(cells / spreads, compute_uv=False), block, rank)
        return float(np.log(max(1, np.sqrt(np.mean(misses**2))) / residual))


def fit_main_effects(values: np.ndarray) -> Iterator[MainEffects]:
    """Added, and for amounts such as counts also multiplied: a gene's level times a sample's depth."""
    rows = np.nanmean(values, axis=1)
    models: list[tuple[np.ufunc, np.ndarray]] = [(np.add, np.nanmean(values - rows[:, None], axis=0))]
    if np.nanmin(values) >= 0:
        models.append((np.multiply, np.nansum(values, axis=0) / (rows @ ~np.isnan(values) + 1e-300)))
    for combine, cols in models:
        squares = np.square(values - combine.outer(rows, cols))
        squares += 1e-18 * np.nanmean(np.square(rows)) + 1e-300
        col_variances = np.ones(len(cols))
        for _ in range(_SCALING_STEPS):
            row_variances = np.nanmean(squares / col_variances, axis=1)
            col_variances = np.nanmean(squares / row_variances[:, None], axis=0)
        yield MainEffects(combine, rows, cols, np.sqrt(row_variances), np.sqrt(col_variances))


def saving_over_marginals(
    values: np.ndarray, block: Members, rank: int, singular_values: np.ndarray
) -> float:
    """A cell saves -log of the share of its row or its column that lies as close to it as the fit does.

    That is little for a patch of zeros in sparse counts, or for ordinary cells around one huge value.
    """
    rows, cols = block
    reach = 2 * _residual_spread(singular_values, block, rank)
    common = np.maximum(_share_near(values[rows], cols, reach), _share_near(values.T[cols], rows, reach).T)
    return _net_saving(-np.log(common).mean(), values, block, rank)


def saving_over_effects(values: np.ndarray, block: Members, rank: int, models: list[MainEffects]) -> float:
    cells = complete(values[np.ix_(*block)])
    return _net_saving(min(m.log_likelihood_ratio(cells, block, rank) for m in models), values, block, rank)


def _net_saving(per_cell: float, values: np.ndarray, block: Members, rank: int) -> float:
    naming = sum(
        lgamma(whole + 1) - lgamma(len(part) + 1) - lgamma(whole - len(part) + 1) + np.log(whole)
        for whole, part in zip(values.shape, block, strict=True)
    )
    return float(per_cell * _degrees_of_freedom(block, rank) - _NAMING_WEIGHT * naming)


def _degrees_of_freedom(block: Members, rank: int) -> int:
    return (len(block[0]) - rank) * (len(block[1]) - rank)


def _residual_spread(singular_values: np.ndarray, block: Members, rank: int) -> float:
    variance = (singular_values[rank:] ** 2).sum() / _degrees_of_freedom(block, rank)
    return max(np.sqrt(variance), 1e-9 * singular_values[0])


def _share_near(lines: np.ndarray, positions: np.ndarray, reach: float) -> np.ndarray:
    """For each line's cell at each position, the share of the line within reach of it. 1 if it is missing."""
    shares = np.ones((len(lines), len(positions)))
    for share, line in zip(shares, lines, strict=True):
        known, cells = np.sort(line[~np.isnan(line)]), line[positions]
        near = known.searchsorted(cells + reach, "right") - known.searchsorted(cells - reach)
        np.divide(near, len(known), out=share, where=near > 0)
    return shares
