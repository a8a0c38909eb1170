"""The floor that was hidden when each row was centred, scaled or freed of a batch.

In log-CPM a zero count is a value of its column's own. Arithmetic on a row moves those values, so that all
low rows seem to share a pattern. But rows of nothing but zeros stay identical, and so show what it is.
"""

import numpy as np

from patternfold.core.chunks import unit_rows

_FEWEST_COPIES = 3
_NEAR = 0.6  # the correlation of a row that may lie on the floor in some columns
_LEAST_SKEW = 0.5  # Rows leave a floor upwards only. Those of a program with a repeated row have no skew.


def hidden_floor(centred: np.ndarray) -> np.ndarray | None:
    """The floor's pattern among the columns, if there is one. NaN is missing."""
    keys = (centred @ np.random.default_rng(0).random(centred.shape[1], np.float32)).round(4)
    _, firsts, counts = np.unique(
        np.where(keys == 0, np.nan, keys), True, return_counts=True, equal_nan=False
    )
    floor = centred[firsts[counts.argmax()]]
    if (
        np.isclose(centred[keys == keys[firsts[counts.argmax()]]], floor, atol=1e-3).all(axis=1).sum()
        < _FEWEST_COPIES
    ):
        return None
    rows, floor = (unit_rows(each - each.mean(axis=1, keepdims=True)) for each in (centred, floor[None]))
    rows = rows[(rows @ floor[0] > _NEAR) & (rows @ floor[0] < 1 - 1e-4)]
    departures = unit_rows(rows - rows @ floor.T * floor)
    return floor[0] if np.sum(departures**3) * np.sqrt(floor.size) > _LEAST_SKEW * (len(rows) + 10) else None
