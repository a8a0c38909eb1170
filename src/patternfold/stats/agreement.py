"""The pattern similarity of two rows, which `similar` and the recommender share.

Where both rows have a value, their gap is one less the other. The columns whose gaps lie in the fullest
window of width δ are the pair's largest maximal dimension set.
"""

import numpy as np

from patternfold.core.jit import bare_helper, bare_kernel

# Comparisons that every pair is taken to have failed, so that two out of two is weak evidence.
_DOUBT = 4


@bare_helper
def best_window(
    gaps: np.ndarray, counts: np.ndarray, size: int, reach: int, expected: float
) -> tuple[int, int, int, float]:
    """The count, ends and mean of the fullest window over the first `size` gaps, which are sorted.

    Of equally full windows the narrowest wins, and then the one whose mean is nearest to `expected`.
    """
    best, low, high, mean = 0, 0, 0, 0.0
    first, held, total = 0, 0, 0.0
    for last in range(size):
        held += counts[last]
        total += counts[last] * float(gaps[last])
        while gaps[last] - gaps[first] > reach:
            held -= counts[first]
            total -= counts[first] * float(gaps[first])
            first += 1
        if held < best:
            continue
        wider = gaps[last] - gaps[first] - (high - low)
        if held > best or wider < 0 or (wider == 0 and abs(total / held - expected) < abs(mean - expected)):
            best, low, high, mean = held, gaps[first], gaps[last], total / held
    return best, low, high, mean


@bare_kernel
def similarity(shared: int, compared: int, own_values: int, other_values: int) -> float:
    """From 0 to 1: high when the shared columns are most of those compared, and much of both rows."""
    share = shared / (compared + _DOUBT)
    extent = shared * float(shared) / (own_values * float(other_values))
    return share * share * share * extent * extent
