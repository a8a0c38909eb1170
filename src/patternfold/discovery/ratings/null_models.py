"""Two null models for ratings that hold no groups. A cluster must beat both."""

import numpy as np
from scipy.special import expit

from patternfold.core.jit import float_kernel
from patternfold.discovery.ratings.data import RatingLines, RatingsData

_FITTING_ROUNDS = 5
_PRIOR_RATINGS = 2  # Usual ones that each histogram starts with, so that no level is impossible.
_LOGISTIC_RATE = np.pi / np.sqrt(3)  # at unit variance


class NullModels:
    """What chance gives for each entry.

    In one model, ratings scatter about the biases, each user and item by its own amount, with logistic
    tails. In the other, each user and each item keeps its own histogram of levels, which allows
    for favourite ratings.
    """

    def __init__(self, data: RatingsData) -> None:
        self._data = data
        by_row, by_col, n_levels = data.by_row, data.by_col, data.scale.steps + 1
        usual = np.bincount(by_row.levels, minlength=n_levels) + 0.5
        usual /= usual.sum()
        self._row_odds, self._col_odds = (np.ones((len(x.starts) - 1, n_levels)) for x in (by_row, by_col))
        for _ in range(_FITTING_ROUNDS):
            _refit(by_col, self._col_odds, self._row_odds, usual)
            _refit(by_row, self._row_odds, self._col_odds, usual)
        self._row_odds *= usual

    def odds(self, rows: np.ndarray, cols: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Under each model, the odds of every level in every entry of a block."""
        by_histogram = self._row_odds[rows, None] * self._col_odds[cols]
        return self._scatter(rows[:, None], cols), by_histogram

    def _scatter(self, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
        """The chance of every level in each entry, as ratings scatter about the biases."""
        usual = self._data.usual
        centres = usual.row_level[rows] + usual.col_level[cols]
        variances = usual.row_variance[rows] * usual.col_factor[cols]
        # Rounding is part of the variance that was measured.
        spreads = np.sqrt(np.maximum(variances - 1 / 12, variances / 2))
        edges = (np.arange(self._data.scale.steps) + 0.5 - centres[..., None]) / spreads[..., None]
        return np.diff(expit(_LOGISTIC_RATE * edges), prepend=0, append=1) + 1e-9


@float_kernel
def _refit(lines: RatingLines, odds: np.ndarray, other_odds: np.ndarray, usual: np.ndarray) -> None:
    """One round of proportional fitting: bring each line's expected histogram to its real one."""
    n_levels = len(usual)
    seen, expected, own = np.empty(n_levels), np.empty(n_levels), np.empty(n_levels)
    for line in range(len(odds)):
        total = 0.0
        for level in range(n_levels):
            own[level] = odds[line, level] * usual[level]
            total += own[level]
        for level in range(n_levels):
            seen[level], expected[level] = _PRIOR_RATINGS * usual[level], _PRIOR_RATINGS / total
        for place in range(lines.starts[line], lines.starts[line + 1]):
            other, total = other_odds[lines.members[place]], 0.0
            for level in range(n_levels):
                total += own[level] * other[level]
            for level in range(n_levels):
                expected[level] += other[level] / total
            seen[lines.levels[place]] += 1
        for level in range(n_levels):
            odds[line, level] = seen[level] / (expected[level] * usual[level])
