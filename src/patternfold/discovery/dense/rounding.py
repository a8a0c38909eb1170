"""Low counts take few values, so rows that happen to have the same ones agree exactly."""

import numpy as np

from patternfold.discovery.dense.values import WorkingValues

_MOST_COLS = 100  # over more, rows do not have the same counts by chance


class RoundingNoise:
    """The variance of each row's cells, in units, from the gaps around values that repeat in their column."""

    def __init__(self, values: WorkingValues) -> None:
        self._values = values
        self._by_col: dict[int, np.ndarray] = {}

    def on(self, cols: np.ndarray) -> np.ndarray:
        least = self._values.scaled.least_noise
        return least if len(cols) > _MOST_COLS else np.maximum(least, sum(map(self._of, cols)) / len(cols))

    def _of(self, col: int) -> np.ndarray:
        if col not in self._by_col:
            levels, which, counts = np.unique(
                self._values.given[:, col], return_inverse=True, return_counts=True
            )
            gaps = np.nan_to_num(np.diff(levels, prepend=levels[0], append=levels[-1]))
            gaps = np.minimum(np.maximum(gaps[1:], gaps[:-1]), 1e9 * self._values.unit) / self._values.unit
            self._by_col[col] = np.where(counts > 1, gaps**2 / 12, 0).astype(np.float32)[which]
        return self._by_col[col]
