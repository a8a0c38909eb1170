"""The pScore and the residue of a block that is too wide to make dense. An absent cell is zero."""

from typing import Any

import numpy as np


def sparse_p_score(block: Any) -> float:
    """Two rows' difference spreads no more than both their ranges, so few pairs need be looked at."""
    ranges = (block.max(axis=1) - block.min(axis=1)).toarray().ravel()
    order, widest = np.argsort(-ranges), 0.0
    for place, a in enumerate(order[:-1], 1):
        if ranges[a] + ranges[order[place]] <= widest:
            break
        own = block[[a]].toarray()
        for b in order[place:]:
            if ranges[a] + ranges[b] <= widest:
                break
            widest = max(widest, float(np.ptp(own - block[[b]].toarray())))
    return widest


def sparse_residue(block: Any) -> float:
    size = block.shape[0] * block.shape[1]
    row_means, col_means = block.mean(axis=1), block.mean(axis=0)
    return max(float(block.data @ block.data / size - row_means.var() - np.mean(col_means**2)), 0.0)
