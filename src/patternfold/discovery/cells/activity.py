"""A program's activity in each cell: the mean value of its genes, freed of counting noise.

Most of a program's genes go undetected in any one cell. So the mean is read from the cells' axes, where every
gene has a say, and then drawn towards that of the cell's nearest neighbours, by no more than its own error.
"""

from functools import cached_property

import numpy as np

from patternfold.discovery.cells.axes import CellAxes
from patternfold.results.profile import Profile

# From 15 to 40 neighbours, and from 2 to 4 standard errors, serve alike on five labelled studies.
_NEIGHBOURS, _MOST_ERRORS = 24, 2.5
_CELLS_PER_NEIGHBOUR = 40  # so that a small study's cell types are not averaged together
_LEAF_CELLS, _QUERIES = 4096, 512


class Activities:
    def __init__(self, axes: CellAxes) -> None:
        self._axes, self._scores = axes, axes.scores[axes.is_cell]

    @cached_property
    def _neighbours(self) -> np.ndarray:
        points = self._axes.points
        return nearest_cells(points, int(np.clip(len(points) // _CELLS_PER_NEIGHBOUR, 1, _NEIGHBOURS)))

    def pattern(self, rows: np.ndarray) -> np.ndarray:
        """The mean of some of the axes' genes, on those axes, with the noisy ones damped."""
        mean = (1 / self._axes.scales[rows]) @ self._axes.loadings[rows] / len(rows)
        pattern = mean * self._axes.reliabilities
        return pattern * (mean @ pattern / (pattern @ pattern or 1))  # It swings as far as the mean does.

    def profile(self, rows: np.ndarray) -> Profile:
        """Of some of the axes' genes. The activity is NaN in empty droplets."""
        axes, reliabilities = self._axes, self._axes.reliabilities
        units = 1 / axes.scales[rows]
        pattern = self.pattern(rows)
        levels = self._scores @ pattern.astype(np.float32)
        reach = _MOST_ERRORS * np.sqrt(pattern**2 @ (1 - reliabilities) / len(levels))
        levels += np.clip(levels[self._neighbours].mean(axis=1) - levels, -reach, reach)
        activity = np.full(len(axes.is_cell), np.nan)
        activity[axes.is_cell] = levels + axes.means[rows].mean()

        products = axes.loadings[rows] @ pattern / (np.linalg.norm(pattern) or 1)
        factors = products * units / (np.abs(products * units).mean() or 1)
        correlations = products / axes.weights[rows]
        return Profile("shift-scale", factors, np.clip(correlations, -1, 1), activity)


def nearest_cells(points: np.ndarray, count: int) -> np.ndarray:
    """For unit vectors, each with itself, among the few thousand on its side of every split.

    Halving along the leading axis keeps the time linear, and a near miss does a mean no harm.
    """
    nearest, waiting = np.empty((len(points), count), np.int32), [np.arange(len(points))]
    while waiting:
        own = points[cells := waiting.pop()]
        if len(cells) > _LEAF_CELLS:
            sample = own[:: len(own) // 1000]
            axis = np.linalg.eigh(np.atleast_2d(np.cov(sample.T)))[1][:, -1].astype(np.float32)
            waiting += np.array_split(cells[np.argsort(own @ axis, kind="stable")], 2)
            continue
        for start in range(0, len(cells), _QUERIES):
            likeness = own[start : start + _QUERIES] @ own.T
            nearest[cells[start : start + _QUERIES]] = cells[np.argpartition(likeness, -count)[:, -count:]]
    return nearest
