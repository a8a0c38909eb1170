"""Maximal pClusters from seeds in dense values."""

import math
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from patternfold.core.grid import Grid, to_grid
from patternfold.core.jit import float_kernel
from patternfold.discovery.candidates import Candidate, Maximal
from patternfold.discovery.climb import Trial, best_of, climb
from patternfold.discovery.dense.blocks import FINEST_NOISE, Constraints
from patternfold.discovery.dense.values import WorkingValues
from patternfold.discovery.maximal import admit, fill, least_delta, round_up
from patternfold.discovery.options import DiscoveryOptions
from patternfold.stats.background import row_facts
from patternfold.stats.hypergeometric import log_choose
from patternfold.stats.signal import ScoredValues, block_variances

_STEPS = 16
# Four entries' noise spreads by 2 sigma, and the largest of n draws grows with the root of log n.
_USUAL_DELTA = 2.3
_DELTA_RATIO = 1.2  # of one step. A finer one stalls, since the same rows still fit.
# Pairs of entries to compare in one climb. A large cluster gets few steps; it has little to gain from them.
_WORK = 1_000_000
_PATIENCE = 50  # rows refused in turn, after which those further from the pattern are not tried


class ExactValues(NamedTuple):
    """`scored` and `by_col`, which are in units of `unit`, guide each step. `grid` decides what fits."""

    grid: Grid
    scored: ScoredValues
    by_col: np.ndarray
    row_spread: np.ndarray
    unit: float


def exact_values(values: np.ndarray, working: WorkingValues, pattern: str) -> ExactValues:
    by_row, scaled = working.uncensored, working.scaled
    _, floors, steps = row_facts(by_row)
    scored = ScoredValues(by_row, scaled.trend, np.full(values.shape[1], float(len(values))), floors, steps)
    by_col = scaled.by_col if by_row is scaled.by_row else by_row.T.copy()
    return ExactValues(to_grid(values, pattern), scored, by_col, scaled.row_spread, working.unit)


class _Shift(NamedTuple):
    """Some rows' mean pattern and noise variance, and the columns that they all have, from best to worst."""

    pattern: np.ndarray
    noise: float
    col_order: np.ndarray


class Tightening:
    """The climb from one seed.

    From a program, a pCluster gains by its pattern's variance, and by keeping to the program's rows. From a
    block, it gains by being tighter than its whole rows, even if it is flat.
    """

    def __init__(
        self, values: ExactValues, options: DiscoveryOptions, constraints: Constraints, is_program: bool
    ) -> None:
        self._values, self._options, self._wanted, self._is_program = values, options, constraints, is_program
        self._by_row, self._cells = values.scored.values, values.grid.cells
        self._is_seed = np.zeros(len(self._cells), bool)
        self._work, self._limit = 0, cache(values.grid.units)

    def run(self, rows: np.ndarray, cols: np.ndarray) -> list[Candidate]:
        """The maximal pClusters that the seed leads to. It is one unless volume is sought at a given δ."""
        self._is_seed[rows] = True
        cols = np.union1d(cols, self._wanted.cols)
        rows = rows[~np.isnan(self._by_row[np.ix_(rows, cols)]).any(axis=1)]
        if min(len(rows), len(cols)) < 2:
            return []
        self._shift = self._fit(rows, cols)
        start = best_of(self._grow(cols, delta) for delta in self._first_deltas(len(rows) * len(cols)))
        trail = climb(start, self._moves, _STEPS)
        return [self._finish(trial) for trial in (trail if self._options.seeks_volume else trail[-1:])]

    def _fit(self, rows: np.ndarray, cols: np.ndarray) -> _Shift:
        """The rows have every entry in `cols`."""
        block = self._by_row[rows]
        block -= block[:, cols].mean(axis=1, keepdims=True)
        pattern, variances = block.mean(axis=0), block.var(axis=0, ddof=1)
        noise = max(float(variances[cols].mean()), FINEST_NOISE)
        gains = -variances / noise
        if self._is_program and not self._options.seeks_volume:
            own = pattern - self._values.scored.trend
            squares = (own - own[cols].mean()) ** 2
            gains += (variances + squares) / (noise + squares[cols].mean())
        gains[self._wanted.cols] = np.inf
        return _Shift(pattern, noise, np.argsort(-gains, kind="stable")[: np.count_nonzero(gains == gains)])

    def _first_deltas(self, n_entries: int) -> list[float]:
        """About the pScore that Gaussian noise gives a block of this size, and 0 in case it is exact."""
        if self._options.delta is not None:
            return [self._options.delta]
        usual = _USUAL_DELTA * self._values.unit * math.sqrt(self._shift.noise * (math.log(n_entries) + 1))
        return [0.0, *(round_up(usual * _DELTA_RATIO**power) for power in (-2, 0, 2))]

    def _moves(self, trial: Trial) -> Iterator[Trial]:
        if len(trial.rows) >= 2:
            self._shift = self._fit(trial.rows, trial.cols)
        for cols, delta in self._changes(trial):
            if self._work > _WORK and not trial.shortfall:
                return
            yield self._grow(cols, delta)

    def _changes(self, trial: Trial) -> Iterator[tuple[np.ndarray, float]]:
        """Columns and δ to try next: the same again about the new centre, then fewer, more and others."""
        is_inside = np.zeros(self._cells.shape[1], bool)
        is_inside[trial.cols] = True
        order = self._shift.col_order
        own, others = order[is_inside[order]], order[~is_inside[order]]
        yield own, trial.delta
        if self._options.delta is None and trial.delta:
            yield own, round_up(trial.delta * _DELTA_RATIO)
            yield own, round_up(trial.delta / _DELTA_RATIO)
        spare, step = len(own) - self._wanted.min_cols, max(1, len(own) // 8)
        if spare > 0:
            yield own[: -min(spare, max(1, len(own) // 3) if trial.shortfall else step)], trial.delta
        if len(others):
            yield np.r_[own, others[:step]], trial.delta

    def _grow(self, cols: np.ndarray, delta: float) -> Trial:
        """Admit the rows near the pattern, nearest first, and then the columns that still fit."""
        limit, wanted = self._limit(delta), self._wanted
        keys = _sort_keys(self._values.by_col, cols, self._shift.pattern, wanted.rows)
        rows = admit(self._cells, np.sort(keys) & 0xFFFFFFFF, cols, limit, 0, _PATIENCE)
        self._work += len(rows) * len(cols) * min(len(rows), len(cols))
        left_out = len(set(wanted.rows) - set(rows[: len(wanted.rows)]))
        if shortfall := max(wanted.min_rows - len(rows), 0) + left_out:
            return Trial(rows, cols, delta, shortfall, 1 / len(cols))
        unranked = np.flatnonzero(np.isnan(self._shift.pattern))
        cols = fill(self._cells.T, cols, np.concatenate([self._shift.col_order, unranked]), rows, limit)
        if len(cols) < wanted.min_cols:
            return Trial(rows, cols, delta, len(self._cells), len(cols))
        merit = len(rows) * len(cols) if self._options.seeks_volume else self._gain(rows, cols)
        return Trial(rows, cols, delta, 0, merit)

    def _gain(self, rows: np.ndarray, cols: np.ndarray) -> float:
        """The pattern's log-likelihood ratio less its description length, or the share of that which it pays.

        It is weighed by the square of the share explained. Otherwise the loosest δ would win by sheer size.
        """
        explained, noise, measured = block_variances(self._values.scored, rows, cols)
        noise = noise / max(measured, 1e-9) + FINEST_NOISE
        spread = explained + noise
        if not self._is_program:
            spread = max(spread, math.exp(2 * np.log(self._values.row_spread[rows]).mean()))
        per_entry = (math.log(spread / noise) - 1 + (explained + noise) / spread) / 2
        gain = (len(rows) - 1) * (len(cols) - 1) * measured * per_entry
        cost = log_choose(len(self._cells), len(rows)) + log_choose(self._cells.shape[1], len(cols)) + 1
        cost += (len(cols) - 1) * measured * math.log1p(len(rows) * explained / noise) / 2
        gain = 1 + (gain - cost) * (1 - noise / spread) ** 2 if gain >= cost else gain / cost
        return gain * self._is_seed[rows].mean() if self._is_program else gain

    def _finish(self, trial: Trial) -> Candidate:
        """Offer every row, not only the near ones. Columns refused before are refused with more rows too."""
        grid, delta = self._values.grid, trial.delta
        rows = fill(self._cells, trial.rows, np.arange(len(self._cells)), trial.cols, self._limit(delta))
        if self._options.delta is None:  # A smaller δ admits nothing that a larger one refused.
            delta = min(delta, least_delta(grid, self._cells[np.ix_(rows, trial.cols)]))
        return Maximal(np.sort(rows), np.sort(trial.cols), delta, self._is_program)


@float_kernel
def _sort_keys(by_col: np.ndarray, cols: np.ndarray, pattern: np.ndarray, first: np.ndarray) -> np.ndarray:
    """The span of each row's differences from the pattern, as bits, and below them the row's position.

    So ties fall the same way on every machine. The rows `first` sort first, and those with a hole last.
    """
    n_rows = by_col.shape[1]
    low, high = np.full(n_rows, 1e30, np.float32), np.full(n_rows, -np.inf, np.float32)
    for j in cols:
        values, level = by_col[j], np.float32(pattern[j])
        for i in range(n_rows):
            residual = values[i] - level if values[i] == values[i] else np.float32(np.inf)
            low[i] = residual if residual < low[i] else low[i]
            high[i] = residual if residual > high[i] else high[i]
    keys = np.empty(n_rows, np.int64)
    for i in range(n_rows):
        keys[i] = np.int64(np.float32(abs(high[i] - low[i])).view(np.int32)) + 1 << 32 | i
    for i in first:
        keys[i] = i
    return keys
