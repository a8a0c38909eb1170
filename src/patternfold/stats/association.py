"""Whether an activity differs between groups of samples, or follows a numeric trait.

Activities are often skewed or two-peaked, which misleads a t-test, so the tests are on ranks. But ranks
cannot tell a strong response in three replicates from a lucky order. Where the groups do not overlap at all,
and ranks have no more to say, a t-test of the gap takes over.

`lost` is the share of the samples' degrees of freedom that went to covariates. Residuals spread less than the
noise that moves their means, so each test statistic is multiplied by sqrt(1 - lost).
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri, stdtr

# Among many pairs, one will by chance be the two samples that some activity singles out.
_FEWEST_REPLICATES = 3
# Beyond these the rank sum is taken to be normal, which overstates small p-values.
_MOST_EXACT_SIZE, _MOST_EXACT_PAIRS = 30, 500_000


class Associations(NamedTuple):
    """One value for each group, or one for a trait. `effect` is a difference of means, or a slope."""

    n_samples: np.ndarray
    effect: np.ndarray
    correlation: np.ndarray
    p_value: np.ndarray


def compare_groups(activity: np.ndarray, groups: np.ndarray, n_groups: int, lost: float = 0) -> Associations:
    """Each group against all other samples, by Wilcoxon's rank sum. `groups` are numbers from 0."""
    n, sizes = len(activity), np.bincount(groups, minlength=n_groups)
    centred, pairs = activity - activity.mean(), sizes * (n - sizes)
    effects = np.bincount(groups, centred, n_groups) * n / np.maximum(pairs, 1)
    wins = np.bincount(groups, _ranks(activity), n_groups) - sizes * (sizes - 1) / 2
    p_values = np.array(
        [_rank_sum_p(min(w, m - w), int(k), n) for w, m, k in zip(wins, pairs, sizes, strict=True)]
    )
    if lost:
        p_values = 2 * ndtr(ndtri(p_values / 2) * np.sqrt(1 - lost))
    # A few extreme samples can pull a group's mean against its ranks.
    p_values[effects * (wins - pairs / 2) <= 0] = 1
    p_values = np.minimum(p_values, _gap_p(centred, groups, sizes, effects, lost))
    return Associations(sizes, effects, effects * np.sqrt(pairs) / n / (centred.std() or 1), p_values)


def follow_trait(activity: np.ndarray, trait: np.ndarray, lost: float = 0) -> Associations:
    """Spearman's correlation. In a few samples a perfect order may be luck, so the values must agree too."""
    order, freedom = _ranks(trait), (len(trait) - 1) * (1 - lost) - 1
    correlation = _correlation(_ranks(activity), order)
    weaker = max(0.0, min(abs(correlation), np.sign(correlation) * _correlation(activity, order)))
    t = weaker * np.sqrt(max(freedom, 0) / max(1 - weaker**2, 1e-12))
    slope = _correlation(activity, trait) * activity.std() / (trait.std() or 1)
    p_value = 2 * stdtr(freedom, -t) if t else 1.0
    return Associations(*(np.array([value]) for value in (len(trait), slope, correlation, p_value)))


def _ranks(values: np.ndarray) -> np.ndarray:
    """From 0. Ties share their mean rank."""
    _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - (counts + 1) / 2)[which]


def _correlation(x: np.ndarray, y: np.ndarray) -> float:
    return float(np.mean((x - x.mean()) * (y - y.mean())) / (x.std() * y.std() or 1))


def _rank_sum_p(wins: float, size: int, n: int) -> float:
    """The two-sided chance that a group is the higher in so few of its pairs with the other samples."""
    size, pairs = min(size, n - size), size * (n - size)
    if 2 * np.ceil(wins) >= pairs:
        return 1.0
    if size <= _MOST_EXACT_SIZE and pairs <= _MOST_EXACT_PAIRS:
        return min(2 * float(_rank_sum_tail(size, n - size)[int(np.ceil(wins))]), 1.0)
    return float(2 * ndtr((wins + 0.5 - pairs / 2) / np.sqrt(pairs * (n + 1) / 12)))


@lru_cache(maxsize=64)
def _rank_sum_tail(size: int, others: int) -> np.ndarray:
    """The lower half of Mann and Whitney's distribution: the product of (1 - q^(others + i)) / (1 - q^i)."""
    length = size * others // 2 + 1
    chances = np.r_[1.0, np.zeros(length - 1)]
    for i in range(1, size + 1):
        chances[others + i :] -= chances[: -others - i].copy()
        chances = np.r_[chances, np.zeros(-length % i)].reshape(-1, i).cumsum(axis=0).ravel()[:length]
        chances *= i / (others + i)
    return np.cumsum(chances)


def _gap_p(
    centred: np.ndarray, groups: np.ndarray, sizes: np.ndarray, effects: np.ndarray, lost: float
) -> np.ndarray:
    """A t-test for the groups on the smaller side of a gap that no group straddles. 1 for the others.

    The noise is that within groups. An effect counts only up to the gap's width, so no outlier carries it.
    """
    n, order = len(centred), np.argsort(centred, kind="stable")
    _, pooled, counts = np.unique(np.where(sizes[groups] > 1, groups, -1), False, True, True)
    freedom = n - len(counts) - lost * (n - 1)
    if freedom < 1:
        return np.ones(len(sizes))
    residuals = centred - (np.bincount(pooled, centred) / counts)[pooled]
    noise = max(np.sqrt(residuals @ residuals / freedom), 1e-9 * centred.std(), 1e-150)

    places, last = np.arange(n), np.zeros(len(counts), int)
    np.maximum.at(last, pooled[order], places)
    is_clean = np.maximum.accumulate(last[pooled[order]]) == places
    gaps = np.zeros(len(sizes))
    for n_low in np.flatnonzero(is_clean[:-1]) + 1:
        gap = centred[order[n_low]] - centred[order[n_low - 1]]
        for side, sign in ((order[:n_low], -1), (order[n_low:], 1)):
            if 2 * len(side) <= n:
                gaps[groups[side]] = np.maximum(gaps, np.minimum(gap, sign * effects))[groups[side]]
    t = gaps * (sizes >= _FEWEST_REPLICATES) / noise * np.sqrt(sizes * (n - sizes) / n)
    return 2 * stdtr(freedom, -t)
