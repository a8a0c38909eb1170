"""Seeds for the large modules: a row and its nearest neighbours."""

from collections.abc import Iterator

import numpy as np

from patternfold.core.jit import float_kernel
from patternfold.discovery.field import Field
from patternfold.discovery.refine import Seed, best_lines
from patternfold.discovery.space import Space

_NEIGHBOURS = 10


def anchor_seeds(space: Space, count: int, rng: np.random.Generator) -> Iterator[Seed]:
    """Each anchor is compared on some of the columns in which it stands out.

    The seeds may grow to different sizes, so that they do not all end in the one largest module.
    """
    field, rules = space.field, space.rules
    n_rows, n_cols = field.by_row.shape
    height = max(rules.min_rows, min(_NEIGHBOURS, n_rows // 4))
    for anchor in rng.choice(rules.rows, count) if len(rules.rows) else _variable_rows(field, count, rng):
        width = _log_uniform(rng, rules.min_cols, n_cols)
        appeal = np.asarray(rng.random(n_cols, np.float32))
        if not space.seeks_volume:
            appeal *= np.abs(field.by_row[anchor] - field.trend) / field.col_spread + 0.2
        appeal[np.isnan(field.by_row[anchor])] = -np.inf
        cols = best_lines(appeal, 0.5, width, width, rules.cols)
        if len(cols) >= rules.min_cols:
            rows = best_lines(_closeness(field.by_col, cols, anchor), -1.0, height, height, rules.rows)
            max_rows = (
                n_rows if space.seeks_volume else _log_uniform(rng, min(4 * height, n_rows), 2 * n_rows)
            )
            yield Seed(rows, cols, max_rows, 2 * width, space.request.rank_by == "volume")


def _variable_rows(field: Field, count: int, rng: np.random.Generator) -> np.ndarray:
    """Random rows, the more variable the likelier."""
    spreads = field.row_spread.astype(float)
    weights = np.minimum(spreads, np.quantile(spreads, 0.99)) - 0.99 * field.least_noise**0.5
    return rng.choice(len(weights), count, p=weights / weights.sum())


def _log_uniform(rng: np.random.Generator, low: int, high: int) -> int:
    return min(int(low * ((high + 1) / low) ** rng.random()), high)


@float_kernel
def _closeness(by_col: np.ndarray, cols: np.ndarray, anchor: int) -> np.ndarray:
    """Minus the variance of each row's difference from the anchor. A missing cell counts as a poor match."""
    n_rows = by_col.shape[1]
    sums, squares = np.zeros(n_rows, np.float32), np.zeros(n_rows, np.float32)
    for j in cols:
        values, level = by_col[j], by_col[j, anchor]
        for i in range(n_rows):
            gap = values[i] - level
            sums[i] += gap if gap == gap else np.float32(0)
            squares[i] += gap * gap if gap == gap else np.float32(4) + level * level
    closeness = np.empty(n_rows, np.float32)
    for i in range(n_rows):
        closeness[i] = (sums[i] ** 2 / len(cols) - squares[i]) / len(cols)
    return closeness
