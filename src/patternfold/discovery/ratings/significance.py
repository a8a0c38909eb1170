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
from patternfold.discovery.candidates import Candidate
from patternfold.discovery.ratings.data import RatingsData, common
from patternfold.discovery.ratings.naming import cost_by_company, cost_by_popularity
from patternfold.discovery.ratings.null_models import NullModels

_NOISES = (0.25, 0.4, 0.6, 0.9, 1.3, 2)  # in steps
_DECISIVE = 25  # nats to spare, past which a cheaper name is not worth seeking
# No null model is exact, and a slight misfit over thousands of raters would pass for a group. So each
# cell of a large cluster may be this many nats likelier than the model says; half of it at the size given.
_TOLERANCE, _HALFWAY_ROWS = 0.2, 400


def p_value(data: RatingsData, chance: NullModels, cluster: Candidate) -> float:
    raters, values, _ = common(data.by_col, cluster.cols)
    levels = np.clip(np.rint(values), 0, data.scale.steps).astype(np.int64)
    members = levels[np.searchsorted(raters, cluster.rows)]
    nulls = np.array([_log_chances(odds, levels) for odds in chance.odds(raters, cluster.cols)])
    nulls += _TOLERANCE * (len(cluster.cols) - 1) * len(members) / (len(members) + _HALFWAY_ROWS)
    noises = [noise for noise in _NOISES if noise <= max(0.85 * math.sqrt(data.usual.variance), 0.3)]
    best = 0.0
    own_noise = math.sqrt(block_residue(members.astype(float)))
    for noise in sorted(noises, key=lambda noise: abs(noise - 1.1 * own_noise))[:2]:
        for pattern, cost in _statements(members, noise, math.sqrt(data.usual.variance)):
            fits = _pattern_log_chances(pattern, noise, levels, data.scale.steps)
            best = max(best, _evidence(fits, nulls, best + cost) - cost)
    # What the choices of noise, of width and of one of the two priors cost.
    width = len(cluster.cols) - data.options.min_cols + 1
    best -= math.log(len(noises) * width * (width + 1) * 2)
    cost = cost_by_popularity(data, cluster.cols)
    if 0 < best < cost + _DECISIVE:
        cost = min(cost, cost_by_company(data, cluster.cols))
    return math.exp(min(max(cost - best, -690), 0))


def _statements(members: np.ndarray, noise: float, spread: float) -> Iterator[tuple[np.ndarray, float]]:
    """The members' pattern stated as flat, in whole steps and more finely, each with its cost in nats."""
    pattern, choice = members.mean(axis=0), math.log(3)
    yield np.zeros(len(pattern)), choice
    for finest in (0, 1):
        halvings = finest and max(1, round(math.log2(math.sqrt(len(members)) / noise / 3.5)))
        stated = np.rint((pattern - pattern[0]) * 2**halvings)
        # Each column lies a two-sided geometric distance from the mean of those before it.
        moves = stated[1:] - np.rint(np.cumsum(stated)[:-1] / np.arange(1, len(stated)))
        rate = 1 / (1.2 * spread * 2**halvings)
        cost = rate * np.abs(moves).sum() - len(moves) * math.log(math.tanh(rate / 2))
        yield stated / 2**halvings, choice + cost + halvings * math.log(2)


def _pattern_log_chances(pattern: np.ndarray, noise: float, levels: np.ndarray, steps: int) -> np.ndarray:
    """As `_log_chances`, for normal noise about the pattern. Given a row's sum, its offset plays no part."""
    sums, which = np.unique(levels.sum(axis=1), return_inverse=True)
    offsets = (sums - pattern.sum()) / len(pattern)
    squares = (np.arange(steps + 1) - pattern[:, None] - offsets[:, None, None]) ** 2 / (2 * noise**2)
    logs = np.maximum(squares.min(axis=2, keepdims=True) - squares, -50)
    own = logs[which[:, None], np.arange(len(pattern)), levels].sum(axis=1)
    return own - _log_ways(np.exp(logs), sums)[which]


def _log_chances(odds: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """The log chance of each row's levels given their sum, if each cell takes each level at its `odds`."""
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


@float_kernel
def _evidence(fits: np.ndarray, nulls: np.ndarray, bar: float) -> float:
    """The log likelihood ratio of some raters following the pattern, against the best null model.

    It stops as soon as that cannot pass `bar`.
    """
    least, ratios = np.inf, np.empty(len(fits))
    for null in nulls:
        for r in range(len(fits)):
            ratios[r] = np.exp(min(fits[r] - null[r], 300.0))
        most, share, tried = -np.inf, 0.75, 0
        while tried == 0 or share * len(fits) > 2:
            total, product = 0.0, 1.0
            for ratio in ratios:
                product *= 1 - share + share * ratio
                if not 1e-100 < product < 1e100:
                    total, product = total + np.log(product), 1.0
            most, share, tried = max(most, total + np.log(product)), share / 3, tried + 1
        least = min(least, most - np.log(tried))
        if least <= bar:
            break
    return least
