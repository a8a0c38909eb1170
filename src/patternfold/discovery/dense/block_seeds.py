"""Seeds for blocks: from spikes, where a block is no brighter than its background, or else from a program."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from patternfold.discovery.candidates import Seed, SeedTask, line_pairs
from patternfold.discovery.dense.spikes import find_spikes, follow_spike
from patternfold.discovery.dense.values import ScaledValues
from patternfold.discovery.dense.views import PrincipalAxes, normalise

_PAIRS_PER_TASK = 400
# Cells visited, for each cell of the matrix: in the pairs' histograms, and in following their spikes. A small
# matrix gets the work of `_LEAST_CELLS`. More work finds fainter blocks.
_PAIR_WORK, _FOLLOW_WORK, _LEAST_CELLS = 50, 120, 2_000_000
_MOST_PAIRS = 60_000  # bounds the time on a short, wide matrix
_SPIKE_HEIGHT = 0.13  # the share of the rows that a followed spike may hold, on average
_FIRST_COLS = 6  # of a seed from a program: enough to hold a pattern, and few enough to lie inside a block
_REPLICATE_CORRELATION = 0.8  # above it, two columns would spike for every row, and count as one


class DistinctColumns(NamedTuple):
    """One of each set of columns that are near copies. Every row spikes in a pair of replicates.

    `values` has only the columns `cols`. `places` says which of those stands for each column of the matrix.
    """

    values: ScaledValues
    cols: np.ndarray
    places: np.ndarray


def distinct_columns(values: ScaledValues, principal: PrincipalAxes, required: np.ndarray) -> DistinctColumns:
    axes, variances = principal
    everything = np.arange(len(axes))
    leaders = everything.copy()
    if len(variances) == len(axes) - 1 and len(values.by_row) > len(axes):
        loadings = axes * np.sqrt(variances)
        normalise(loadings)
        for col, is_copy in enumerate(np.triu(loadings @ loadings.T > _REPLICATE_CORRELATION, 1)):
            leaders[is_copy & (leaders == everything) & (leaders[col] == col)] = col
    leaders[required] = required
    cols, places = np.unique(leaders, return_inverse=True)
    if len(cols) == len(axes) or len(cols) < _FIRST_COLS:
        return DistinctColumns(values, everything, everything)
    by_col, trend, spreads = values.by_col[cols], values.trend[cols], values.col_spread[cols]
    values = values._replace(by_row=by_col.T.copy(), by_col=by_col, trend=trend, col_spread=spreads)
    return DistinctColumns(values, cols, places)


def spike_tasks(shape: tuple[int, int], n_seeds: int, rng: np.random.Generator) -> list[SeedTask]:
    """Tasks that give about `n_seeds` seeds together. A wide matrix is searched on its side."""
    n_rows, n_cols = shape
    sides = [side for side in (False, True) if (n_rows <= 2 * n_cols if side else n_cols <= 2 * n_rows)]
    cells = max(n_rows * n_cols, _LEAST_CELLS) / len(sides)
    tasks: list[SeedTask] = []
    for on_side in sides:
        height, width = shape[::-1] if on_side else shape
        pairs = line_pairs(
            width, min(int(_PAIR_WORK * cells / (height + 2000)), _MOST_PAIRS // len(sides)), rng
        )
        followed = min(_FOLLOW_WORK * cells / (width * (_SPIKE_HEIGHT * height + 200)), 2 * len(pairs))
        for part in np.array_split(pairs, -(-len(pairs) // _PAIRS_PER_TASK)):
            n_followed, n_kept = (int(np.ceil(n * len(part) / len(pairs))) for n in (followed, n_seeds))
            tasks.append(partial(_spike_seeds, part, on_side, n_followed, n_kept, int(rng.integers(2**63))))
    return tasks


def _spike_seeds(
    pairs: np.ndarray, on_side: bool, n_followed: int, n_seeds: int, seed: int, search: Any
) -> list[Seed]:
    """Follow the tallest spikes of some pairs of columns, and keep those that went on spiking."""
    values: ScaledValues = search.distinct.values
    if on_side:
        view = (values.by_col, values.by_row, np.zeros(len(values.by_row), np.float32), values.row_spread)
    else:
        view = (values.by_row, values.by_col, values.trend, values.col_spread)
    # Without it, values on a lattice would spike at every step.
    jitter = (np.random.default_rng(seed).random(len(view[0]), np.float32) - 0.5) * values.step
    spikes = find_spikes(view[1], pairs, jitter).reshape(-1, 4)
    tallest = np.argsort(-spikes[:, 0], kind="stable")[:n_followed]
    # Real data has broad spikes, which are slow to follow and which the trees find anyway.
    tallest = tallest[np.cumsum(spikes[tallest, 3]) <= max(len(tallest) * _SPIKE_HEIGHT, 5) * len(jitter)]
    followed = [follow_spike(*view, jitter, pairs[s // 2], spikes[s]) for s in tallest]
    followed.sort(key=lambda found: -found[2])
    best = [(b, a, merit) if on_side else (a, b, merit) for a, b, merit in followed[:n_seeds] if len(a) >= 2]
    return [Seed(rows, cols, merit, "spikes") for rows, cols, merit in best]


def seeds_from_program(values: ScaledValues, program: Seed) -> list[Seed]:
    """The program's rows on the few columns where they stand out most, and on those where they agree best.

    A block that is brighter than its background shows as a weak program, whatever its factors.
    """
    assert program.factors is not None
    cells = np.nan_to_num(values.by_row[program.rows] - values.trend) / values.col_spread
    cells *= (program.factors / values.row_spread[program.rows])[:, None]
    seeds = []
    for appeal in (np.mean(cells**2, axis=0), np.abs(cells.mean(axis=0)) / (cells.std(axis=0) + 1e-9)):
        cols = np.argsort(-appeal, kind="stable")[:_FIRST_COLS]
        block = np.nan_to_num(values.by_row[np.ix_(program.rows, cols)])
        factors = np.linalg.svd(block - block.mean(axis=1, keepdims=True), full_matrices=False)[0][:, 0]
        seeds.append(
            Seed(program.rows, cols, program.merit, "spikes", factors * np.float32(len(block) ** 0.5))
        )
    return seeds
