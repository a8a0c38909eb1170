"""Evidence, in nats: minus the log of the chance that so many independent rows fit a pattern so well.

A few of a cluster's rows name the pattern. The rows that fit it are counted against the rate at which
surrogates do, and that binomial tail is multiplied by the number of patterns that could have been named. Like
a Bonferroni correction, this holds however hard the search looked.
"""

import math

import numpy as np

from patternfold.stats.hypergeometric import log_choose

# More rows name a pattern more precisely, and at more cost.
_NAMING_ROWS = (1, 4, 16, 64)
# No null model is exact, and over thousands of rows a slight misfit would pass for a cluster. So real rows
# may fit a pattern this many times as often as surrogates do. Chosen on nulls that cross two nuisances.
_TOLERANCE = 1.5
_TAIL = 40  # the fewest of the best surrogates from which the rate of still better ones is extrapolated
_LADDER = 1.4  # the ratio between the numbers of fitting rows that are tried


def p_value(nats: float) -> float:
    return max(math.exp(-max(nats, 0)), 1e-300)


def naming_sizes(n_members: int) -> list[int]:
    return [size for size in _NAMING_ROWS if 2 * size < n_members]


def naming_cost(n_rows: int, signs: np.ndarray) -> float:
    """To name some rows, how many of them are inverted, and which."""
    size = len(signs)
    return log_choose(n_rows, size) + math.log(size // 2 + 1) + log_choose(size, int((signs < 0).sum()))


def evidence(
    fits: np.ndarray, surrogate_fits: np.ndarray, n_rows: int, fewest: int = 1, is_surprisal: bool = False
) -> float:
    """Of the best `fewest` or more `fits` among `n_rows`.

    Beyond the best surrogates, the tail is taken to be exponential.
    If a fit `is_surprisal`, minus the log of a nominal p-value, the tail falls no faster than it has so far.
    """
    fits, chance = np.sort(fits)[::-1], np.sort(surrogate_fits)
    threshold = chance[-max(_TAIL, len(chance) // 200)]
    tail = chance[np.searchsorted(chance, threshold) :]
    excess = max(float(tail.mean() - threshold), 0.01 * abs(threshold), 1e-3)
    if is_surprisal:
        excess = max(excess, 1.0, threshold / math.log((len(chance) + 1) / len(tail)))
    counts = len(chance) - np.searchsorted(chance, fits - np.float32(1e-6))
    log_counts = np.log(np.maximum(counts, len(tail))) - np.maximum(fits - threshold, 0) / excess
    return _binomial_evidence(log_counts + math.log(_TOLERANCE / len(chance)), max(n_rows, len(fits)), fewest)


def _binomial_evidence(log_rates: np.ndarray, n: int, fewest: int = 1) -> float:
    """The best -log P(k or more of n rows fit at the k-th rate) on a ladder of k, less its cost.

    The tail's terms fall at least as fast as its first two do, so a geometric series bounds it.
    """
    every = np.arange(1, len(log_rates) + 1)
    k = np.unique(np.ceil(len(every) / _LADDER ** np.arange(1 + math.log(len(every), _LADDER)))).astype(int)
    k = k[k >= min(fewest, len(every))]
    log_rates = np.minimum(log_rates[k - 1], -1e-9)
    rates = np.exp(log_rates)
    first = np.cumsum(np.log((n - every + 1) / every))[k - 1] + k * log_rates + (n - k) * np.log1p(-rates)
    fall = (n - k) * rates / ((k + 1) * (1 - rates))
    tails = np.where(fall < 1, first - np.log1p(-np.minimum(fall, 1 - 1e-9)), 0)
    return float(-tails.min() - math.log(len(k)))
