"""Steps that several kernels share: the largest few of many values, and runs of one value."""

import numpy as np

from patternfold.core.jit import bare_helper


@bare_helper
def keep_largest(values: np.ndarray, floor: float, positions: np.ndarray, kept: np.ndarray) -> int:
    """Fill `positions` and `kept` with the largest values above `floor`, in order, and return how many.

    Of equal values the first wins. This is an insertion sort, which is quick when large values come early.
    """
    size = 0
    for position in range(len(values)):
        value = values[position]
        if value > floor:
            size = min(size + 1, len(positions))
            slot = size - 1
            while slot > 0 and kept[np.uint64(slot - 1)] < value:
                here, above = np.uint64(slot), np.uint64(slot - 1)
                kept[here], positions[here] = kept[above], positions[above]
                slot -= 1
            kept[slot], positions[slot] = value, position
            if size == len(positions):
                floor = kept[size - 1]
    return size


@bare_helper
def run_end(values: np.ndarray, first: int) -> int:
    """Where the run of equal values that starts at `first` stops."""
    stop = first + 1
    while stop < len(values) and values[stop] == values[first]:
        stop += 1
    return stop
