"""Fill each missing cell from the nearest row that has it.

Distances over shared cells alone would put a row with gaps too near to every other, and bend their growth
curves too. A mean would move the row off its manifold. A neighbour's value keeps it there.
"""

import numpy as np

_DONORS = 2048  # More lie nearer, and time is in proportion.
_TRIES = 8  # A cell that the nearest so many donors all lack gets its column's median.


class NeighbourImputer:
    def __init__(self, values: np.ndarray, rng: np.random.Generator) -> None:
        gaps = np.isnan(values)
        self._columns = ~gaps.all(axis=0)
        rows = np.flatnonzero(~gaps.all(axis=1))
        self._donors = values[rng.choice(rows, min(len(rows), _DONORS), replace=False)][:, self._columns]

    def fill(self, values: np.ndarray) -> np.ndarray:
        """A copy with no NaN, and without the columns that were empty throughout."""
        filled = np.array(values if self._columns.all() else values[:, self._columns], np.float64, order="C")
        incomplete = np.flatnonzero(np.isnan(filled).any(axis=1))
        if not len(incomplete):
            return filled
        # A column so rare that no donor has it is given one value, so that it adds nothing to any distance.
        unseen = np.isnan(self._donors).all(axis=0)
        centre = np.nanmedian(np.where(unseen, 0, self._donors), axis=0)
        filled[:, unseen] = 0
        donors = np.nan_to_num(self._donors - centre)
        terms = np.hstack([donors**2, -2 * donors]).T
        for rows in np.array_split(incomplete, -(-len(incomplete) // 512)):
            part = filled[rows]
            distances = np.hstack([~np.isnan(part), np.nan_to_num(part - centre)]) @ terms
            self._borrow(part, distances)
            filled[rows] = np.where(np.isnan(part), centre, part)
        return filled

    def _borrow(self, part: np.ndarray, distances: np.ndarray) -> None:
        for _ in range(_TRIES):
            rows = np.flatnonzero(np.isnan(part).any(axis=1))
            nearest = distances[rows].argmin(axis=1)
            part[rows] = np.where(np.isnan(part[rows]), self._donors[nearest], part[rows])
            distances[rows, nearest] = np.inf
