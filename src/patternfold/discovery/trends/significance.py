"""The p-value of a trend: how often independent rows would keep some order as well, anywhere.

A surrogate row draws each column's rank from that column's own, with the columns' correlations (a Gaussian
copula). So an order that follows from unequal columns or from replicates is no finding.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr

from patternfold.core.chunks import present_means
from patternfold.discovery.candidates import Candidate, fresh_rows
from patternfold.discovery.evidence import evidence, p_value
from patternfold.discovery.trends.fitting import ROUNDING, inversion_tails, kendall_correlations

_SURROGATES = 20_000  # More leave less of the tail to extrapolate, and make each test slower.
# An order with which the other rows have this mean τ is the columns' own, as that of their depths is.
_BACKGROUND = 0.2
# Rows that drift, as in a time series, keep an order far more often than the copula says. An elliptical
# distribution comes within a factor of two, so a trend needs this many times the rows that it gives.
_LEAST_EXCESS, _TYLER_STEPS = 4, 3
_TYLER_RIDGE = 0.1  # keeps a row at the centre from taking all the weight
_TIE_BREAK = 1e-5  # well under the step between two ranks


class TrendTest:
    def __init__(self, by_col: np.ndarray) -> None:
        self._by_col = by_col
        self._normal = np.empty((0, _SURROGATES), np.float32)

    def __call__(self, candidate: Candidate, better: Sequence[Candidate]) -> float:
        assert candidate.order is not None
        (n_cols, n_rows), order = self._by_col.shape, candidate.order
        rows = candidate.rows[fresh_rows(candidate.rows, candidate.cols, better)]
        agreements = kendall_correlations(self._by_col, order)
        if not len(rows) or self._is_background(candidate.rows, order, agreements):
            return 1.0
        real = _surprisals(agreements, len(order))
        chance = _surprisals(kendall_correlations(self._surrogates(order), np.arange(len(order))), len(order))
        cost = math.lgamma(n_cols + 1) - math.lgamma(n_cols - len(order) + 1) + math.log(n_cols / 2)
        return p_value(evidence(real[rows], chance, n_rows, is_surprisal=True) - cost)

    def _is_background(self, rows: np.ndarray, order: np.ndarray, agreements: np.ndarray) -> bool:
        """Whether the other rows lean the same way, or drift enough to account for these."""
        others = np.delete(agreements, rows)
        if abs(others.sum()) >= _BACKGROUND * len(others):
            return True
        drifting = kendall_correlations(self._elliptical_rows(order), np.arange(len(order)))
        share = np.mean(np.abs(drifting) >= np.abs(agreements[rows]).min() - ROUNDING)
        return bool(len(rows) < _LEAST_EXCESS * share * len(agreements))

    def _elliptical_rows(self, cols: np.ndarray) -> np.ndarray:
        """Columns x surrogates, with Tyler's (1987) scatter. It undoes each row's scaling by its ranks."""
        ranks = self._by_col[cols].astype(np.float64)
        means = present_means(ranks, axis=1)[:, None]
        centred = np.nan_to_num(ranks - means - present_means(ranks - means, axis=0))
        weights = np.ones(centred.shape[1])
        for _ in range(_TYLER_STEPS):
            variances, axes = np.linalg.eigh(centred * (weights / weights.sum()) @ centred.T)
            variances, axes = np.maximum(variances[1:], ROUNDING), axes[:, 1:]
            weights = 1 / (np.sum((axes.T @ centred) ** 2 / variances[:, None], axis=0) + _TYLER_RIDGE)
        return (axes * np.sqrt(variances) @ self._draws(len(variances)) + means).astype(np.float32)

    def _draws(self, count: int) -> np.ndarray:
        """Always the same, so that a p-value does not depend on the seed of the search."""
        if len(self._normal) < count:
            self._normal = np.random.default_rng(0).standard_normal((2 * count, _SURROGATES), np.float32)
        return self._normal[:count]

    def _surrogates(self, cols: np.ndarray) -> np.ndarray:
        """Columns x surrogates, from the copula."""
        ranks = self._by_col[cols]
        is_present = ranks == ranks
        centred = np.nan_to_num(ranks - present_means(ranks, axis=1)[:, None]).astype(np.float64)
        covariances = centred @ centred.T / np.maximum(is_present @ is_present.T.astype(np.float64), 1)
        spreads = np.sqrt(np.maximum(covariances.diagonal(), ROUNDING))
        variances, axes = np.linalg.eigh(covariances / spreads / spreads[:, None])
        loadings = axes * np.sqrt(np.maximum(variances, ROUNDING))
        loadings /= np.linalg.norm(loadings, axis=1, keepdims=True)
        draws = loadings.astype(np.float32) @ self._draws(len(cols))
        counts = is_present.sum(axis=1, keepdims=True)
        places = np.minimum(ndtr(draws) * counts, counts - 1).astype(np.int32)
        # Two columns of a real row do not tie by drawing the same rank, so neither do these.
        return np.take_along_axis(np.sort(ranks, axis=1), places, axis=1) + _TIE_BREAK * draws


def _surprisals(agreements: np.ndarray, width: int) -> np.ndarray:
    """Minus the log of the chance that a random order has such a τ."""
    tails, discordant = inversion_tails(width), ((1 - np.abs(agreements)) / 2 * math.comb(width, 2)).round(2)
    return -np.interp(discordant, np.arange(len(tails)), np.log(tails))
