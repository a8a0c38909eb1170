"""What every task of one search shares, and what the tasks return."""

from typing import NamedTuple

import numpy as np

from patternfold.core.chunks import sample_rows
from patternfold.core.grid import Grid, to_grid
from patternfold.core.tightness import pattern_values
from patternfold.discovery.field import Field, make_field
from patternfold.discovery.gains import Rules
from patternfold.discovery.request import Request
from patternfold.stats.background import measure_background

# Gaussian noise gives a block of everyday size a pScore of about this many standard deviations.
_DELTA_PER_NOISE = 5


class Module(NamedTuple):
    """Rows and columns with a common pattern, not yet a pCluster.

    `flat_counts` says that it was judged by its tightness, whether or not its pattern swings.
    """

    rows: np.ndarray
    cols: np.ndarray
    flat_counts: bool
    gain: float


class Candidate(NamedTuple):
    """A pCluster that is valid and maximal at `delta`."""

    rows: np.ndarray
    cols: np.ndarray
    delta: float
    score: float


class Space(NamedTuple):
    """`field` guides the search and `grid` decides what fits. `unit` is the field's, in real values."""

    request: Request
    rules: Rules
    field: Field
    grid: Grid
    unit: float

    @property
    def seeks_volume(self) -> bool:
        """Without a given δ the loosest would always win, so volume then only ranks what was found."""
        return self.request.rank_by == "volume" and self.request.delta is not None


def make_space(values: np.ndarray, request: Request) -> Space:
    """From dense values, NaN where missing."""
    background = measure_background(pattern_values(values[sample_rows(values.shape)], request.pattern))
    max_noise = (
        np.inf if request.delta is None else min(request.delta / background.unit / _DELTA_PER_NOISE, 1e9) ** 2
    )
    rows, cols = np.array(request.rows, np.int64), np.array(request.cols, np.int64)
    rules = Rules(max(request.min_rows, len(rows)), max(request.min_cols, len(cols)), rows, cols, max_noise)
    grid = to_grid(values, request.pattern)
    return Space(request, rules, make_field(values, request.pattern, background), grid, background.unit)
