"""Whether a block is real, by description length: the nats that knowing it saves, less those that name it.

It must save some against each of two null models: cells drawn from their own row and column, and cells
that follow the whole matrix's row and column effects.
"""

from typing import NamedTuple

import numpy as np

from patternfold.lowrank.fit import complete
from patternfold.lowrank.starts import Members
from patternfold.stats.hypergeometric import log_choose

_NAMING_WEIGHT = 1.5  # Above 1, since the rank and the fit are chosen too. Set on matrices of pure noise.
# The variances are estimates, and a slight error over a large block would pass for a fit. So a cell must save
# this many nats more. Chosen on sparse Poisson counts; the noisiest block that can be found saves 0.5.
_TOLERANCE = 0.2
_SCALING_STEPS = 4  # Effects and variances are fitted in turn.


class MainEffects(NamedTuple):
    """Cell (i, j) is rows[i] + cols[j], give or take row_spreads[i] * col_spreads[j]."""

    rows: np.ndarray
    cols: np.ndarray
    row_spreads: np.ndarray
    col_spreads: np.ndarray

    def log_likelihood_ratio(self, cells: np.ndarray, block: Members, rank: int) -> float:
        """Per cell, of a fit of this rank against these effects, with Gaussian errors."""
        rows, cols = block
        spreads = np.outer(self.row_spreads[rows], self.col_spreads[cols])
        misses = (cells - self.rows[rows, None] - self.cols[cols]) / spreads
        residual = _residual_spread(np.linalg.svd(cells / spreads, compute_uv=False), block, rank)
        return float(np.log(max(1, np.sqrt(np.mean(misses**2))) / residual))


def fit_main_effects(values: np.ndarray) -> MainEffects:
    """Weighted by precision, or the noisy rows' error in the column effects would be a pattern in others."""
    is_present, filled = 1.0 * ~np.isnan(values), np.nan_to_num(values)
    rows = np.nanmean(values, axis=1)
    rounding = 1e-18 * np.mean(np.square(rows)) + 1e-150
    row_variances, col_variances = np.ones(len(rows)), np.ones(values.shape[1])
    for _ in range(_SCALING_STEPS):
        cols = np.average(filled - rows[:, None], axis=0, weights=is_present / row_variances[:, None])
        rows = np.average(filled - cols, axis=1, weights=is_present / col_variances)
        squares = np.square(filled - rows[:, None] - cols) * is_present + rounding
        row_variances = squares @ (1 / col_variances) / is_present.sum(axis=1)
        col_variances = (1 / row_variances) @ squares / is_present.sum(axis=0)
    return MainEffects(rows, cols, np.sqrt(row_variances), np.sqrt(col_variances))


def saving_over_marginals(
    values: np.ndarray, given: np.ndarray, block: Members, rank: int, singular_values: np.ndarray
) -> float:
    """A cell saves -log of the share of its row or its column that lies as close to it as the fit does.

    That is little for a patch of zeros in sparse counts, or for ordinary cells around one huge value. Ties,
    as at a detection limit, show only in the values as `given`.
    """
    rows, cols = block
    reach = 2 * _residual_spread(singular_values, block, rank)
    common = np.zeros((len(rows), len(cols)))
    for cells, near in ((values, reach), (given, 0)):
        common = np.maximum(common, _share_near(cells[rows], cols, near))
        common = np.maximum(common, _share_near(cells.T[cols], rows, near).T)
    return _net_saving(-np.log(common).mean(), values, block, rank)


def saving_over_effects(values: np.ndarray, block: Members, rank: int, effects: MainEffects) -> float:
    cells = complete(values[np.ix_(*block)])
    per_cell = effects.log_likelihood_ratio(cells, block, rank)
    return _net_saving(per_cell - _TOLERANCE, values, block, rank)


def _net_saving(per_cell: float, values: np.ndarray, block: Members, rank: int) -> float:
    naming = sum(log_choose(n, len(part)) + np.log(n) for n, part in zip(values.shape, block, strict=True))
    return float(per_cell * _degrees_of_freedom(block, rank) - _NAMING_WEIGHT * naming)


def _degrees_of_freedom(block: Members, rank: int) -> int:
    return (len(block[0]) - rank) * (len(block[1]) - rank)


def _residual_spread(singular_values: np.ndarray, block: Members, rank: int) -> float:
    variance = (singular_values[rank:] ** 2).sum() / _degrees_of_freedom(block, rank)
    return max(np.sqrt(variance), 1e-9 * singular_values[0])


def _share_near(rows: np.ndarray, positions: np.ndarray, reach: float) -> np.ndarray:
    """For each row's cell at each position, the share of the row within reach of it. 1 if it is missing."""
    shares = np.ones((len(rows), len(positions)))
    for share, row in zip(shares, rows, strict=True):
        known, cells = np.sort(row[~np.isnan(row)]), row[positions]
        near = known.searchsorted(cells + reach, "right") - known.searchsorted(cells - reach)
        np.divide(near, len(known), out=share, where=near > 0)
    return shares
