"""How often chance would give a cluster as good, anywhere in sparse ratings.

Chance keeps who rated what, and draws each rating independently given its user and its item. Against that
stands the claim that some of those who rated all the cluster's items follow its pattern. A user's ratings
are judged given their sum, so generosity and the ends of the scale are no evidence. The likelihood ratio,
less the cost of naming the items and the pattern, is an e-value. Its inverse is a p-value that holds however
hard the search looked.
"""

import math
from collections.abc import Iterator

import numpy as np

from patternfold.core.jit import float_kernel
from patternfold.core.tightness import block_residue
from patternfold.discovery import evidence
from patternfold.discovery.candidates import Candidate
from patternfold.discovery.ratings.data import RatingsData, common
from patternfold.discovery.ratings.naming import cost_by_company, cost_by_popularity
from patternfold.discovery.ratings.null_models import NullModels

# The noise that a group may claim, in steps: a ladder from the least by this ratio, below the ratings' own.
_LEAST_NOISE, _NOISE_RATIO = 0.25, 1.5
_MOST_SURPRISE = 50  # nats for one rating, so that the chance of a row does not underflow
_DECISIVE = 25  # nats to spare, past which a cheaper name is not worth seeking
_LARGEST_SHARE = 0.75  # of the raters that a group may claim; a third of it is tried too, and so on
# No null model is exact, and a slight misfit over thousands of raters would pass for a group. So each
# entry of a large cluster may be this many nats likelier than the model says; half of it at the size given.
_TOLERANCE, _HALFWAY_ROWS = 0.2, 400


def p_value(data: RatingsData, chance: NullModels, cluster: Candidate) -> float:
    raters, values, _ = common(data.by_col, cluster.cols)
    levels = np.clip(np.rint(values), 0, data.scale.steps).astype(np.int64)
    members = levels[np.searchsorted(raters, cluster.rows)]
    nulls = np.array([_log_chances(odds, levels) for odds in chance.odds(raters, cluster.cols)])
    nulls += _TOLERANCE * (len(cluster.cols) - 1) * len(members) / (len(members) + _HALFWAY_ROWS)
    spread = math.sqrt(data.usual.variance)
    noises = _LEAST_NOISE * _NOISE_RATIO ** np.arange(math.log(spread / _LEAST_NOISE, _NOISE_RATIO))
    best = 0.0
    own_noise = math.sqrt(block_residue(members.astype(float)))
    for noise in sorted(noises, key=lambda noise: abs(noise - own_noise))[:2]:
        for pattern, cost in _statements(members, spread):
            fits = _pattern_log_chances(pattern, noise, levels, data.scale.steps)
            best = max(best, _mixture_ratio(fits, nulls) - cost)
    # What the choices of noise, of width and of one of the two priors cost.
    width = len(cluster.cols) - data.options.min_cols + 1
    best -= math.log(len(noises) * width * (width + 1) * 2)
    cost = cost_by_popularity(data, cluster.cols)
    if 0 < best < cost + _DECISIVE:
        cost = min(cost, cost_by_company(data, cluster.cols))
    return evidence.p_value(best - cost)


def _statements(members: np.ndarray, spread: float) -> Iterator[tuple[np.ndarray, float]]:
    """The members' pattern stated as flat, in whole steps and in half steps, each with its cost in nats."""
    pattern, choice = members.mean(axis=0), math.log(3)
    yield np.zeros(len(pattern)), choice
    for parts in (1, 2):
        stated = np.rint((pattern - pattern[0]) * parts)
        # Each column lies a two-sided geometric distance from the mean of those before it.
        moves = stated[1:] - np.rint(np.cumsum(stated)[:-1] / np.arange(1, len(stated)))
        rate = 1 / (spread * parts)
        yield stated / parts, choice + rate * np.abs(moves).sum() - len(moves) * math.log(math.tanh(rate / 2))


def _pattern_log_chances(pattern: np.ndarray, noise: float, levels: np.ndarray, steps: int) -> np.ndarray:
    """As `_log_chances`, for normal noise about the pattern. Given a row's sum, its offset plays no part."""
    sums, which = np.unique(levels.sum(axis=1), return_inverse=True)
    offsets = (sums - pattern.sum()) / len(pattern)
    squares = (np.arange(steps + 1) - pattern[:, None] - offsets[:, None, None]) ** 2 / (2 * noise**2)
    logs = np.maximum(squares.min(axis=2, keepdims=True) - squares, -_MOST_SURPRISE)
    own = logs[which[:, None], np.arange(len(pattern)), levels].sum(axis=1)
    return own - _log_ways(np.exp(logs), sums)[which]


def _log_chances(odds: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """The log chance of each row's levels given their sum, if each entry takes each level at its `odds`."""
    own = np.log(np.take_along_axis(odds, levels[..., None], axis=2)).sum(axis=(1, 2))
    return own - _log_ways(odds, levels.sum(axis=1))


@float_kernel
def _log_ways(odds: np.ndarray, sums: np.ndarray) -> np.ndarray:
    """For each row, the log of the total odds of all the ways in which its levels can make its sum."""
    height, width, n_levels = odds.shape
    ways, following, logs = np.empty(width * n_levels), np.empty(width * n_levels), np.zeros(height)
    for r in range(height):
        ways[0], reach = 1.0, 1
        for k in range(width):
            total = 0.0
            for level in range(n_levels):
                total += odds[r, k, level]
            for s in range(reach + n_levels - 1):
                following[s] = 0.0
            for level in range(n_levels):
                chance, shifted = odds[r, k, level] / total, following[level:]
                for s in range(reach):
                    shifted[s] += ways[s] * chance
            ways, following, reach = following, ways, reach + n_levels - 1
            logs[r] += np.log(total)
        logs[r] += np.log(max(ways[sums[r]], 1e-300))
    return logs


def _mixture_ratio(fits: np.ndarray, nulls: np.ndarray) -> float:
    """The log likelihood ratio of some raters following the pattern, against the best null model."""
    n_shares = max(1, math.ceil(math.log(_LARGEST_SHARE * len(fits) / 2, 3)))
    shares = _LARGEST_SHARE / 3 ** np.arange(n_shares)[:, None, None]
    ratios = np.logaddexp(np.log1p(-shares), np.log(shares) + (fits - nulls)).sum(axis=2)
    return float(ratios.max(axis=0).min()) - math.log(n_shares)
