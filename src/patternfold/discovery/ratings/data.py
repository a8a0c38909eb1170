"""Sparse ratings in both layouts, with what is usual for each user and item."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from patternfold.core.grid import Grid, to_grid
from patternfold.core.jit import helper, kernel
from patternfold.core.matrix import Matrix
from patternfold.core.ratings import MOST_STEPS, Scale, find_scale, fit_biases, keep_cells, stored_ratings
from patternfold.core.tightness import pattern_values
from patternfold.discovery.options import DiscoveryOptions

# Noise of this many steps has a density of one per step, so less earns no more credit.
LEAST_NOISE = 0.4
# A variance is shrunk as if its owner had this many more ratings, of the usual spread.
_VARIANCE_DAMPING = 4
_STEADIEST = 0.02  # the share of the ratings whose variance factor is raised
_OUTLIERS = 0.005  # the share at either end that may lie beyond a continuous scale
_FARTHEST = 1e4  # steps; the square of a wilder value would swamp a float32 sum


class RatingLines(NamedTuple):
    """Line i holds `members[starts[i]:starts[i + 1]]`, sorted, with their levels, values and cells."""

    starts: np.ndarray
    members: np.ndarray
    levels: np.ndarray
    values: np.ndarray
    cells: np.ndarray


class Expectation(NamedTuple):
    """An entry is expected at `row_level + col_level`, with a variance of `row_variance * col_factor`."""

    row_level: np.ndarray
    col_level: np.ndarray
    row_variance: np.ndarray
    col_factor: np.ndarray
    variance: float


class RatingsData(NamedTuple):
    """Values count in steps of `scale` from its low end, and levels are values rounded onto it."""

    options: DiscoveryOptions
    by_row: RatingLines
    by_col: RatingLines
    grid: Grid
    scale: Scale
    usual: Expectation
    col_costs: np.ndarray  # the nats needed to name each column, under three priors on popularity


def ratings_data(matrix: Matrix, options: DiscoveryOptions) -> RatingsData:
    """Of a matrix in which some entry could belong to a cluster."""
    table = stored_ratings(matrix)
    if options.pattern == "scale":
        table = keep_cells(table, table.data != 0)
    grid = to_grid(table.data, options.pattern)
    values = pattern_values(table.data, options.pattern)
    scale = find_scale(values)
    if scale.steps == MOST_STEPS:
        # Outliers would squeeze all the rest into one level.
        scale = find_scale(np.clip(values, *np.quantile(values, [_OUTLIERS, 1 - _OUTLIERS])))
    values = np.clip((values - scale.low) / scale.step, -_FARTHEST, _FARTHEST).astype(np.float32)
    levels = np.clip(np.rint(values), 0, scale.steps).astype(np.int8)

    by_row = RatingLines(
        table.indptr.astype(np.int64), table.indices.astype(np.int32), levels, values, grid.cells
    )
    transposed = csr_array((np.arange(table.nnz), table.indices, table.indptr), table.shape).T.tocsr()
    by_col = RatingLines(
        transposed.indptr.astype(np.int64),
        transposed.indices.astype(np.int32),
        *(cells[transposed.data] for cells in by_row[2:]),
    )
    popularity = np.maximum(np.diff(by_col.starts), 1) ** np.arange(3)[:, None]
    col_costs = np.log(popularity.sum(axis=1, keepdims=True) / popularity)
    usual = _measure(csr_array((np.clip(values, 0, scale.steps), table.indices, table.indptr), table.shape))
    return RatingsData(options, by_row, by_col, grid, scale, usual, col_costs)


def _measure(table: Any) -> Expectation:
    biases, cols = fit_biases(table, user_damping=1, item_damping=1), table.indices
    row_sizes, col_sizes = np.diff(table.indptr), np.bincount(cols, minlength=table.shape[1])
    rows = np.repeat(np.arange(len(row_sizes), dtype=np.int32), row_sizes)
    squares = (table.data - biases.predict(rows, cols)) ** 2
    # A bias that was fitted to few ratings hides part of their scatter.
    squares *= (1 + 1 / row_sizes[rows]) * (1 + 1 / col_sizes[cols])
    variance = max(float(squares.mean()), LEAST_NOISE**2)
    row_variance = np.maximum(variance * _factors(rows, row_sizes, squares / variance), LEAST_NOISE**2)
    col_factor = _factors(cols, col_sizes, squares / row_variance[rows])
    return Expectation(biases.mean + biases.users[:-1], biases.items[:-1], row_variance, col_factor, variance)


def _factors(lines: np.ndarray, sizes: np.ndarray, ratios: np.ndarray) -> np.ndarray:
    """Each row's or column's mean ratio. The very lowest are raised, or a group would explain itself away."""
    factors = (np.bincount(lines, ratios, len(sizes)) + _VARIANCE_DAMPING) / (sizes + _VARIANCE_DAMPING)
    return np.maximum(factors, np.quantile(factors, _STEADIEST, weights=sizes, method="inverted_cdf"))


@kernel
def common(lines: RatingLines, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The members that all the chosen lines hold, with their values and cells as members x lines."""
    shortest = chosen[0]
    for line in chosen:
        if lines.starts[line + 1] - lines.starts[line] < lines.starts[shortest + 1] - lines.starts[shortest]:
            shortest = line
    most = lines.starts[shortest + 1] - lines.starts[shortest]
    members, cursors = np.empty(most, np.int64), np.empty(len(chosen), np.int64)
    values, cells = np.empty((most, len(chosen)), np.float32), np.empty((most, len(chosen)), np.int64)
    for k in range(len(chosen)):
        cursors[k] = lines.starts[chosen[k]]
    size = 0
    for place in range(lines.starts[shortest], lines.starts[shortest + 1]):
        member = members[size] = lines.members[place]
        for k in range(len(chosen)):
            stop = lines.starts[chosen[k] + 1]
            at = cursors[k] = advance(lines.members, cursors[k], stop, member)
            if at == stop or lines.members[at] != member:
                break
            values[size, k], cells[size, k] = lines.values[at], lines.cells[at]
        else:
            size += 1
    return members[:size], values[:size], cells[:size]


@helper
def advance(members: np.ndarray, at: int, stop: int, wanted: int) -> int:
    """The first place from `at` that holds `wanted` or more, by strides that double and then halve."""
    stride = 1
    while at + stride <= stop and members[at + stride - 1] < wanted:
        at += stride
        stride *= 2
    while stride > 1:
        stride //= 2
        if at + stride <= stop and members[at + stride - 1] < wanted:
            at += stride
    return at
