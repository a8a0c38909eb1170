"""The nats needed to name a set of columns. The priors look only at who rated what, never at the ratings."""

import math
from functools import cache

import numpy as np

from patternfold.core.jit import kernel
from patternfold.discovery.ratings.data import RatingLines, RatingsData, common

_MOST_COLS = 7  # the sum over orders doubles with each column
_POWERS = np.array([[3.0], [8.0]])  # for loose company and for sequels; each gets half the prior


def cost_by_popularity(data: RatingsData, cols: np.ndarray) -> float:
    """If columns are drawn independently, the popular ones more often."""
    drawn = float(data.col_costs[:, cols].sum(axis=1).min()) + math.log(len(data.col_costs))
    return drawn - math.lgamma(len(cols) + 1)


def cost_by_company(data: RatingsData, cols: np.ndarray) -> float:
    """If each column is drawn by a power of how many rated it and all those before, as sequels would be."""
    if len(cols) > _MOST_COLS:
        return math.inf

    @cache
    def chance_of_rest(taken: frozenset[int]) -> np.ndarray:
        """Summed over every order, for each power."""
        rest = [col for col in cols.tolist() if col not in taken]
        if not rest:
            return np.ones(len(_POWERS))
        if taken:
            raters = common(data.by_col, np.array(sorted(taken)))[0]
            counts = _count_columns(data.by_row, raters, data.col_costs.shape[1])
            counts[list(taken)] = 0
            odds = counts**_POWERS
        else:
            odds = np.diff(data.by_col.starts) ** np.full_like(_POWERS, 2)
        total = np.sum([odds[:, col] * chance_of_rest(taken | {col}) for col in rest], axis=0)
        return total / odds.sum(axis=1)

    return -math.log(chance_of_rest(frozenset()).mean() + 1e-300)


@kernel
def _count_columns(by_row: RatingLines, rows: np.ndarray, n_cols: int) -> np.ndarray:
    """How many of the rows have each column."""
    counts = np.zeros(n_cols)
    for row in rows:
        for place in range(by_row.starts[row], by_row.starts[row + 1]):
            counts[by_row.members[place]] += 1
    return counts
