"""Maximal pClusters from seeds in dense values."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from patternfold.core.grid import to_grid
from patternfold.core.jit import float_kernel
from patternfold.discovery.candidates import Candidate
from patternfold.discovery.climb import Trial, best_of, climb
from patternfold.discovery.dense.blocks import Constraints
from patternfold.discovery.dense.values import WorkingValues
from patternfold.discovery.maximal import admit, fill, least_delta, round_up
from patternfold.discovery.options import DiscoveryOptions
from patternfold.stats.background import row_facts
from patternfold.stats.description_length import log_choose
from patternfold.stats.signal import ScoredValues, block_variances

_STEPS = 16
# Pairs of cells to compare in one climb. A large cluster gets few steps; it has little to gain from them.
_WORK = 500_000
_PATIENCE = 50
# Noise below this variance, in units, earns no more credit, so that exact patterns have a finite gain.
_FINEST_NOISE = 4e-4


class _Shift(NamedTuple):
    """Some rows' mean pattern and noise variance, and all columns from best to worst."""

    pattern: np.ndarray
    noise: float
    col_order: np.ndarray


class Tightener:
    """The scaled values guide each step, and the grid decides what fits."""

    def __init__(
        self, values: np.ndarray, working: WorkingValues, options: DiscoveryOptions, constraints: Constraints
    ) -> None:
        self._options, self._constraints, self._unit = options, constraints, working.unit
        self._grid = to_grid(values, options.pattern)
        self._by_row, self._spreads = working.uncensored, working.scaled.row_spread
        self._by_col = (
            working.scaled.by_col if self._by_row is working.scaled.by_row else self._by_row.T.copy()
        )
        _, floors, steps = row_facts(self._by_row)
        counts = np.full(values.shape[1], float(len(values)))
        self._scored = ScoredValues(self._by_row, working.scaled.trend, counts, floors, steps)

    def tighten(self, rows: np.ndarray, cols: np.ndarray, may_be_flat: bool) -> list[Candidate]:
        """The maximal pClusters that a seed leads to. It is one unless volume is sought at a given δ.

        If the pattern `may_be_flat`, it also gains by being tighter than its whole rows.
        """
        rows, cols = self._without_missing(rows, np.union1d(cols, self._constraints.cols))
        if min(len(rows), len(cols)) < 2:
            return []
        shift, work = self._fit(rows, cols, may_be_flat), 0

        def moves(trial: Trial) -> Iterator[Trial]:
            nonlocal shift, work
            if len(trial.rows) >= 2:
                shift = self._fit(trial.rows, trial.cols, may_be_flat)
            for move in self._moves(shift, trial):
                if work > _WORK and not trial.shortfall:
                    return
                tried = self._grow(shift, *move, may_be_flat)
                work += len(tried.rows) * len(tried.cols) * min(len(tried.rows), len(tried.cols)) // 4
                yield tried

        start = best_of(
            self._grow(shift, cols, d, may_be_flat) for d in self._first_deltas(shift, rows, cols)
        )
        trail = climb(start, moves, _STEPS)
        return [self._finish(trial) for trial in (trail if self._options.seeks_volume else trail[-1:])]

    def _fit(self, rows: np.ndarray, cols: np.ndarray, may_be_flat: bool) -> _Shift:
        """The rows have every cell in `cols`."""
        block = self._by_row[rows]
        block -= block[:, cols].mean(axis=1, keepdims=True)
        pattern, variances = block.mean(axis=0), block.var(axis=0, ddof=1)
        noise = max(float(variances[cols].mean()), _FINEST_NOISE)
        own = (pattern - self._scored.trend - (pattern - self._scored.trend)[cols].mean()) ** 2
        gains = -variances / noise
        if not may_be_flat:
            gains += (variances + own) / (noise + own[cols].mean())
        gains[self._constraints.cols] = np.inf
        return _Shift(
            pattern, noise, np.argsort(-gains, kind="stable")[: np.count_nonzero(pattern == pattern)]
        )

    def _first_deltas(self, shift: _Shift, rows: np.ndarray, cols: np.ndarray) -> list[float]:
        """About the pScore that Gaussian noise gives a block of this size, and 0 in case it is exact."""
        if self._options.delta is not None:
            return [self._options.delta]
        usual = 2.3 * self._unit * math.sqrt(shift.noise * (math.log(len(rows) * len(cols)) + 1))
        ladder = [round_up(usual * factor) for factor in (0.75, 1, 1.4)]
        return [0.0, *ladder] if shift.noise <= 4 * _FINEST_NOISE else ladder

    def _moves(self, shift: _Shift, trial: Trial) -> Iterator[tuple[np.ndarray, float]]:
        """Columns and δ to try next: the same again about the new centre, then fewer, more and others."""
        inside = np.isin(shift.col_order, trial.cols, kind="table")
        own, others = shift.col_order[inside], shift.col_order[~inside]
        yield own, trial.delta
        if self._options.delta is None and trial.delta:
            yield own, round_up(trial.delta * 1.12)
            yield own, round_up(trial.delta / 1.2)
        spare, step = len(own) - self._constraints.min_cols, max(1, len(own) // 8)
        if spare > 0:
            yield own[: -min(spare, max(1, len(own) // 3) if trial.shortfall else step)], trial.delta
        if len(others):
            yield np.r_[own, others[:step]], trial.delta
            if len(own) > len(self._constraints.cols) and self._options.delta is not None:
                yield np.r_[own[:-1], others[0]], trial.delta

    def _grow(self, shift: _Shift, cols: np.ndarray, delta: float, may_be_flat: bool) -> Trial:
        """Admit the rows near the pattern, nearest first, and then the columns that still fit."""
        cells, limit, wanted = self._grid.cells, self._grid.units(delta), self._constraints
        distances = _spans(self._by_col, cols, shift.pattern)
        distances[wanted.rows] = 0
        # Sorted by their bits and then by position, so that ties fall the same way on every machine.
        queue = np.sort(distances.view(np.int32).astype(np.int64) << 32 | np.arange(len(cells))) & 0xFFFFFFFF
        rows = admit(
            cells,
            np.r_[wanted.rows, queue[~np.isin(queue, wanted.rows)]] if len(wanted.rows) else queue,
            cols,
            limit,
            0,
            _PATIENCE,
        )
        left_out = len(wanted.rows) - int(np.isin(wanted.rows, rows).sum()) if len(wanted.rows) else 0
        if shortfall := max(wanted.min_rows - len(rows), 0) + left_out:
            return Trial(rows, cols, delta, shortfall, 1 / len(cols))
        cols = fill(
            cells.T, cols, np.r_[shift.col_order, np.flatnonzero(np.isnan(shift.pattern))], rows, limit
        )
        if len(cols) < wanted.min_cols:
            return Trial(rows, cols, delta, len(cells), len(cols))
        merit = len(rows) * len(cols) if self._options.seeks_volume else self._gain(rows, cols, may_be_flat)
        return Trial(rows, cols, delta, 0, merit)

    def _gain(self, rows: np.ndarray, cols: np.ndarray, may_be_flat: bool) -> float:
        """The pattern's log-likelihood ratio less its description length, or the share of that which it pays.

        It is weighed by the square of the share explained. Otherwise the loosest δ would win by sheer size.
        """
        swing, noise, measured = block_variances(self._scored, rows, cols)
        noise = noise / max(measured, 1e-9) + _FINEST_NOISE
        spread = max(swing + noise, math.exp(2 * np.log(self._spreads[rows]).mean()) * may_be_flat)
        per_cell = (math.log(spread / noise) - 1 + (swing + noise) / spread) / 2
        gain = (len(rows) - 1) * (len(cols) - 1) * measured * per_cell
        cost = log_choose(len(self._by_row), len(rows)) + log_choose(len(self._by_col), len(cols)) + 1
        cost += (len(cols) - 1) * measured * math.log1p(len(rows) * swing / noise) / 2
        return 1 + (gain - cost) * (1 - noise / spread) ** 2 if gain >= cost else gain / cost

    def _finish(self, trial: Trial) -> Candidate:
        """Offer every row, not only the near ones. Columns refused before are refused with more rows too."""
        cells, delta = self._grid.cells, trial.delta
        rows = fill(cells, trial.rows, np.arange(len(cells)), trial.cols, self._grid.units(delta))
        if self._options.delta is None:  # A smaller δ admits nothing that a larger one refused.
            delta = min(delta, least_delta(self._grid, cells[np.ix_(rows, trial.cols)]))
        return Candidate(np.sort(rows), np.sort(trial.cols), delta)

    def _without_missing(self, rows: np.ndarray, cols: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The complete rows, after dropping as many of the emptiest columns as gives the most cells."""
        holes = np.isnan(self._by_row[np.ix_(rows, cols)])
        if not holes.any():
            return rows, cols
        counts, kept = holes.sum(axis=1), np.ones(len(cols), bool)
        best = rows[counts == 0], cols
        for _ in range(len(cols) - self._constraints.min_cols):
            # A hole matters most in a row that has few others.
            harm = 0.5 ** np.minimum(counts, 50) @ holes * (kept & ~np.isin(cols, self._constraints.cols))
            if not harm.any():
                break
            kept[harm.argmax()] = False
            counts -= holes[:, harm.argmax()]
            if ((counts == 0).sum() - 1) * (kept.sum() - 1) > (len(best[0]) - 1) * (len(best[1]) - 1):
                best = rows[counts == 0], cols[kept]
        return best


@float_kernel
def _spans(by_col: np.ndarray, cols: np.ndarray, pattern: np.ndarray) -> np.ndarray:
    """The span of each row's differences from the pattern; infinite if it has a missing cell."""
    n_rows = by_col.shape[1]
    low, high = np.full(n_rows, 1e30, np.float32), np.full(n_rows, -np.inf, np.float32)
    for j in cols:
        values, level = by_col[j], np.float32(pattern[j])
        for i in range(n_rows):
            residual = values[i] - level if values[i] == values[i] else np.float32(np.inf)
            low[i] = residual if residual < low[i] else low[i]
            high[i] = residual if residual > high[i] else high[i]
    for i in range(n_rows):
        high[i] -= low[i]
    return high
