"""The search for blocks, from programs and, where a block is no brighter than the rest, from spikes."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from patternfold.core.chunks import unit_rows
from patternfold.discovery.candidates import Block, Branch, Seed, SeedTask, distinct_seeds, line_pairs
from patternfold.discovery.dense.axes import ColumnAxes
from patternfold.discovery.dense.blocks import BlockFit, Constraints, fit_block, has_edges
from patternfold.discovery.dense.spikes import find_spikes, follow_spike
from patternfold.discovery.dense.values import ScaledValues
from patternfold.discovery.options import DiscoveryOptions
from patternfold.stats.background import row_quantiles
from patternfold.stats.signal import block_signal

_SEEDS, _BRANCHES_AS_SEEDS = 100, 12
_PAIRS_PER_TASK = 400
# Entries visited, for each entry of the matrix: in the pairs' histograms, and in following their spikes. A
# small
# matrix gets the work of `_LEAST_ENTRIES`. More work finds fainter blocks.
_PAIR_WORK, _FOLLOW_WORK, _LEAST_ENTRIES = 50, 120, 2_000_000
_MOST_PAIRS = 60_000  # bounds the time on a short, wide matrix
_SPIKE_HEIGHT = 0.13  # the share of the rows that a followed spike may hold, on average
_FIRST_COLS = 6  # of a seed from a program: enough to hold a pattern, and few enough to lie inside a block
# Of the values within eight times the noise of one another, about an eighth are within the noise. With this
# share, they tie. So many rows and columns are looked at.
_TIED_SHARE, _TIE_SAMPLE = 0.3, 100
_REPLICATE_CORRELATION = 0.8  # above it, two columns would spike for every row, and count as one


class DistinctColumns(NamedTuple):
    """One of each set of columns that are near copies. Every row spikes in a pair of replicates.

    `values` has only the columns `cols`. `places` says which of those stands for each column of the matrix.
    """

    values: ScaledValues
    cols: np.ndarray
    places: np.ndarray


class BlockSearch:
    def __init__(self, values: ScaledValues, axes: ColumnAxes, options: DiscoveryOptions) -> None:
        self._values, self._options, self._n_seeds = values, options, options.budget(_SEEDS)
        rows, cols = np.array(options.rows, np.int64), np.array(options.cols, np.int64)
        least = max(options.min_rows, len(rows)), max(options.min_cols, len(cols))
        self.constraints = Constraints(*least, rows, cols, not options.is_exact)
        self.distinct = _distinct_columns(values, axes, cols)

    def seed_tasks(self) -> list[SeedTask]:
        rng = np.random.default_rng(self._options.random_state)
        return _spike_tasks(self.distinct.values.by_row.shape, 2 * self._n_seeds, rng)

    def shortlist(self, spikes: list[Seed], branches: list[Branch]) -> list[Seed]:
        seeds = distinct_seeds(spikes, self._values.by_row.shape, self._n_seeds, 0.5)
        return seeds + [
            s for branch in branches[:_BRANCHES_AS_SEEDS] for s in _seeds_of(self.distinct.values, branch)
        ]

    def fit(self, seeds: list[Seed]) -> list[Block]:
        fits = [fit for fit in map(self.refine, seeds) if fit.gain > 0 and has_edges(fit)]
        return [
            self._block(fit) for fit in fits if self._fits_required_lines(fit) and not self.is_lattice(fit)
        ]

    def refine(self, seed: Seed) -> BlockFit:
        """First on the distinct columns, since replicates would count as evidence. Then on all."""
        factors = np.ones(len(seed.rows), np.float32) if seed.factors is None else seed.factors
        distinct, wanted = self.distinct, self.constraints
        among_distinct = wanted._replace(cols=distinct.places[wanted.cols])
        fit = fit_block(distinct.values, among_distinct, seed.rows, seed.cols, factors)
        if len(distinct.cols) == len(distinct.places):
            return fit
        if fit.gain <= 0 or not has_edges(fit):
            return fit._replace(gain=-np.inf)
        cols = np.flatnonzero(np.isin(distinct.places, fit.cols))
        return fit_block(self._values, wanted, fit.rows, cols, fit.factors)

    def is_lattice(self, fit: BlockFit) -> bool:
        """Whether the block is of low counts that happen to be equal, whatever centring hid their few levels.

        Those levels go on beyond the block: in other columns too, most of its rows tie with some others.
        """
        rows, factors = fit.rows[:_TIE_SAMPLE], np.where(fit.factors, fit.factors, np.nan)[:_TIE_SAMPLE]
        values = self._values.by_row[rows] / factors[:, None]
        values -= row_quantiles(values[:, fit.cols] - fit.pattern[fit.cols], 0.5)[:, None]
        outside = np.delete(values, fit.cols, axis=1)[:, :_TIE_SAMPLE] / np.sqrt(fit.noise)
        gaps = np.abs(outside[:, None] - outside)
        n_tied, n_near = (
            np.sum(gaps < reach, axis=(1, 2)) - np.sum(outside == outside, axis=1) for reach in (1, 8)
        )
        return bool(np.mean(n_tied > 1 + _TIED_SHARE * n_near) > 0.5)

    def _fits_required_lines(self, fit: BlockFit) -> bool:
        """Required rows and columns are in every fit, whether or not they follow its pattern."""
        misfits = np.r_[fit.row_misfits[self.constraints.rows], fit.col_misfits[self.constraints.cols]]
        return bool((misfits < 4 * fit.noise).all())

    def _block(self, fit: BlockFit) -> Block:
        variance = (
            (fit.factors[:, None] * fit.pattern[fit.cols] - self._values.trend[fit.cols]).var(axis=1).mean()
        )
        share = len(fit.cols) / len(fit.pattern)
        value, explained = (
            block_signal(len(fit.rows), share, variance, fit.noise),
            variance / (variance + fit.noise),
        )
        return Block(fit.rows, fit.cols, fit.factors, float(value), float(len(fit.rows) * share * explained))


def _distinct_columns(values: ScaledValues, columns: ColumnAxes, required: np.ndarray) -> DistinctColumns:
    axes, everything = columns.axes, np.arange(len(columns.axes))
    leaders = everything.copy()
    if len(values.by_row) > len(axes) > len(columns.variances) > len(axes) / 2:
        loadings = unit_rows(axes * np.sqrt(columns.variances))
        for col, is_copy in enumerate(np.triu(loadings @ loadings.T > _REPLICATE_CORRELATION, 1)):
            leaders[is_copy & (leaders == everything) & (leaders[col] == col)] = col
    leaders[required] = required
    cols, places = np.unique(leaders, return_inverse=True)
    if len(cols) == len(axes) or len(cols) < _FIRST_COLS:
        return DistinctColumns(values, everything, everything)
    by_col, trend, spreads = values.by_col[cols], values.trend[cols], values.col_spread[cols]
    values = values._replace(by_row=by_col.T.copy(), by_col=by_col, trend=trend, col_spread=spreads)
    return DistinctColumns(values, cols, places)


def _spike_tasks(shape: tuple[int, int], n_seeds: int, rng: np.random.Generator) -> list[SeedTask]:
    """Tasks that give about `n_seeds` seeds together. A wide matrix is searched on its side."""
    n_rows, n_cols = shape
    sides = [side for side in (False, True) if (n_rows <= 2 * n_cols if side else n_cols <= 2 * n_rows)]
    entries = max(n_rows * n_cols, _LEAST_ENTRIES) / len(sides)
    tasks: list[SeedTask] = []
    for on_side in sides:
        height, width = shape[::-1] if on_side else shape
        pairs = line_pairs(
            width, min(int(_PAIR_WORK * entries / (height + 2000)), _MOST_PAIRS // len(sides)), rng
        )
        followed = min(_FOLLOW_WORK * entries / (width * (_SPIKE_HEIGHT * height + 200)), 2 * len(pairs))
        for part in np.array_split(pairs, -(-len(pairs) // _PAIRS_PER_TASK)):
            n_followed, n_kept = (int(np.ceil(n * len(part) / len(pairs))) for n in (followed, n_seeds))
            tasks.append(partial(_spike_seeds, part, on_side, n_followed, n_kept, int(rng.integers(2**63))))
    return tasks


def _spike_seeds(
    pairs: np.ndarray, on_side: bool, n_followed: int, n_seeds: int, seed: int, search: Any
) -> list[Seed]:
    """Follow the tallest spikes of some pairs of columns, and keep those that went on spiking."""
    values: ScaledValues = search.blocks.distinct.values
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
    return [Seed(rows, cols, merit) for rows, cols, merit in best]


def _seeds_of(values: ScaledValues, program: Branch) -> list[Seed]:
    """The program's rows on the few columns where they stand out most, and on those where they agree best.

    A block that is brighter than its background shows as a weak program, whatever its factors.
    """
    entries = np.nan_to_num(values.by_row[program.rows] - values.trend) / values.col_spread
    entries *= (program.signs / values.row_spread[program.rows])[:, None]
    seeds = []
    for appeal in (np.mean(entries**2, axis=0), np.abs(entries.mean(axis=0)) / (entries.std(axis=0) + 1e-9)):
        cols = np.argsort(-appeal, kind="stable")[:_FIRST_COLS]
        block = np.nan_to_num(values.by_row[np.ix_(program.rows, cols)])
        factors = np.linalg.svd(block - block.mean(axis=1, keepdims=True), full_matrices=False)[0][:, 0]
        seeds.append(Seed(program.rows, cols, 0, factors * np.float32(len(block) ** 0.5)))
    return seeds
