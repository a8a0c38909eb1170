"""From a module to a maximal pCluster: try columns and δ until the score stops rising."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from patternfold.core.jit import float_kernel
from patternfold.discovery.field import Field
from patternfold.discovery.gains import NEVER, column_gains, fit_columns, noise_on, row_gains
from patternfold.discovery.maximal import admit, fill, least_delta, round_up
from patternfold.discovery.space import Candidate, Module, Space
from patternfold.stats.signal import Cells, block_score

_STEPS = 12
# Pairs of cells to compare in one climb. A large cluster gets few steps; it has little to gain from them.
_WORK = 500_000
_PATIENCE = 50


class _Trial(NamedTuple):
    """A valid cluster. `merit` sorts one that is too small by how much it lacks."""

    rows: np.ndarray
    cols: np.ndarray
    delta: float
    merit: tuple[int, float]


class _Fit(NamedTuple):
    """A cluster's pattern and noise variance, and all columns from best to worst."""

    pattern: np.ndarray
    noise: float
    measured: float
    col_order: np.ndarray


def climb(space: Space, module: Module) -> list[Candidate]:
    """The maximal pClusters that a module leads to. It is one unless volume is sought at a given δ."""
    climber = _Climber(space, module.flat_counts)
    rows, cols = _without_missing(space, module.rows, module.cols)
    if min(len(rows), len(cols)) < 2:
        return []
    fit = climber.fit(rows, cols)
    deltas = (
        [space.request.delta] if space.request.delta is not None else climber.first_deltas(fit, rows, cols)
    )
    best = max((climber.grow(fit, cols, delta) for delta in deltas), key=lambda trial: trial.merit)
    trail = [best]
    for _ in range(_STEPS):
        if climber.work > _WORK and best.merit[0] == 0:
            break
        if len(best.rows) >= 2:
            rows, cols = best.rows, best.cols
            fit = climber.fit(rows, cols)
        trials = (climber.grow(fit, *move) for move in climber.moves(fit, best))
        better = next(
            (trial for trial in trials if trial.merit > (best.merit[0], best.merit[1] * 1.005)), None
        )
        if better is None:
            break
        trail.append(best := better)
    return [
        climber.finish(trial) for trial in (trail if space.seeks_volume else [best]) if trial.merit[0] == 0
    ]


class _Climber:
    def __init__(self, space: Space, flat_counts: bool) -> None:
        self.space, self.field, self.rules = space, space.field, space.rules
        self.flat_counts = flat_counts
        self.work = 0
        self.limits: dict[float, int] = {}

    def fit(self, rows: np.ndarray, cols: np.ndarray) -> _Fit:
        columns = fit_columns(self.field, rows, cols)
        gains = column_gains(self.field, self.rules, columns, cols, self.flat_counts)
        if self.space.seeks_volume:
            gains = np.where(gains > NEVER, -columns.variances, gains)
        gains[self.rules.cols] = np.inf
        noise, measured = noise_on(columns, cols, self.field.least_noise, self.rules.max_noise)
        return _Fit(columns.pattern, noise, measured, np.argsort(-gains, kind="stable"))

    def first_deltas(self, fit: _Fit, rows: np.ndarray, cols: np.ndarray) -> list[float]:
        """About the pScore that Gaussian noise gives a block of this size, and 0 in case it is exact."""
        spread = math.sqrt(fit.noise) * self.space.unit
        usual = spread * 2.3 * math.sqrt(math.log(len(rows) * len(cols)) + 1)
        ladder = [round_up(usual * factor) for factor in (0.75, 1, 1.4)]
        return [0.0, *ladder] if fit.noise <= 4 * self.field.least_noise else ladder

    def moves(self, fit: _Fit, trial: _Trial) -> Iterator[tuple[np.ndarray, float]]:
        """Columns and δ to try next: the same again about the new centre, then fewer, more and others."""
        inside = np.zeros(len(fit.pattern), bool)
        inside[trial.cols] = True
        own, others = fit.col_order[inside[fit.col_order]], fit.col_order[~inside[fit.col_order]]
        yield own, trial.delta
        if self.space.request.delta is None and trial.delta:
            yield own, round_up(trial.delta * 1.12)
            yield own, round_up(trial.delta / 1.2)
        spare, step = len(own) - self.rules.min_cols, max(1, len(own) // 8)
        if spare > 0:
            yield own[: -min(spare, step if trial.merit[0] == 0 else max(1, len(own) // 3))], trial.delta
        if len(others):
            yield np.r_[own, others[:step]], trial.delta
            if len(own) > len(self.rules.cols) and self.space.request.delta is not None:
                yield np.r_[own[:-1], others[0]], trial.delta

    def grow(self, fit: _Fit, cols: np.ndarray, delta: float) -> _Trial:
        """Admit the rows near the pattern, best first, and then the columns that still fit."""
        cells, limit = self.space.grid.cells, self._limit(delta)
        if self.space.seeks_volume:
            gains = _nearness(self.field.by_col, cols, fit.pattern)
        else:
            gains = row_gains(self.field, cols, fit.pattern, fit.noise, fit.measured, self.flat_counts, True)
        gains[self.rules.rows] = np.inf
        rows = admit(cells, _best_first(gains), cols, limit, 0, _PATIENCE)
        self.work += len(rows) * len(cols) * min(len(rows), len(cols))
        left_out = int((rows[: len(self.rules.rows)] != self.rules.rows[: len(rows)]).sum())
        lack = max(self.rules.min_rows - len(rows), 0) + left_out
        if lack:
            return _Trial(rows, cols, delta, (-lack, 1 / len(cols)))
        cols = fill(cells.T, cols, fit.col_order, rows, limit)
        if len(cols) < self.rules.min_cols:
            return _Trial(rows, cols, delta, (-len(cells), len(cols)))
        merit = (
            len(rows) * len(cols)
            if self.space.seeks_volume
            else _gain(self.field, rows, cols, self.flat_counts)
        )
        return _Trial(rows, cols, delta, (0, merit))

    def finish(self, trial: _Trial) -> Candidate:
        """Offer every row, not only the near ones. Columns refused before are refused with more rows too."""
        cells = self.space.grid.cells
        rows = fill(cells, trial.rows, np.arange(len(cells)), trial.cols, self._limit(trial.delta))
        volume = len(rows) * len(trial.cols)
        score = (
            volume if self.space.request.rank_by == "volume" else _gain(self.field, rows, trial.cols, False)
        )
        delta = trial.delta
        if self.space.request.delta is None:  # A smaller δ admits nothing that a larger one refused.
            delta = min(delta, least_delta(self.space.grid, cells[np.ix_(rows, trial.cols)]))
        return Candidate(np.sort(rows), np.sort(trial.cols), delta, float(score))

    def _limit(self, delta: float) -> int:
        if delta not in self.limits:
            self.limits[delta] = self.space.grid.units(delta)
        return self.limits[delta]


def _best_first(gains: np.ndarray) -> np.ndarray:
    """The rows that may belong, by falling gain. Ties fall the same way on every machine."""
    return np.sort(_sort_keys(gains)) & 0xFFFFFFFF


@float_kernel
def _sort_keys(gains: np.ndarray) -> np.ndarray:
    keys, count = np.empty(len(gains), np.int64), 0
    for i in range(len(gains)):
        bits = np.int64(np.float32(-gains[i]).view(np.int32))
        keys[count] = (bits if bits >= 0 else bits ^ 0x7FFFFFFF) << 32 | i
        count += gains[i] > NEVER / 2
    return keys[:count]


def _without_missing(space: Space, rows: np.ndarray, cols: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The complete rows, after dropping as many of the emptiest columns as gives the most cells."""
    holes = np.isnan(space.field.by_row[np.ix_(rows, cols)])
    if not holes.any():
        return rows, cols
    counts, kept = holes.sum(axis=1), np.ones(len(cols), bool)
    best = rows[counts == 0], cols
    for _ in range(len(cols) - space.rules.min_cols):
        # A hole matters most in a row that has few others.
        harm = 0.5 ** np.minimum(counts, 50) @ holes * (kept & ~np.isin(cols, space.rules.cols))
        if not harm.any():
            break
        kept[harm.argmax()] = False
        counts -= holes[:, harm.argmax()]
        if ((counts == 0).sum() - 1) * (kept.sum() - 1) > (len(best[0]) - 1) * (len(best[1]) - 1):
            best = rows[counts == 0], cols[kept]
    return best


@float_kernel
def _nearness(by_col: np.ndarray, cols: np.ndarray, pattern: np.ndarray) -> np.ndarray:
    """Minus the span of each row's differences from the pattern; NEVER if it has a missing cell."""
    n_rows = by_col.shape[1]
    low, high = np.full(n_rows, np.inf, np.float32), np.full(n_rows, -np.inf, np.float32)
    for j in cols:
        values, level = by_col[j], np.float32(pattern[j])
        for i in range(n_rows):
            residual = values[i] - level if values[i] == values[i] else np.float32(np.inf)
            low[i] = residual if residual < low[i] else low[i]
            high[i] = residual if residual > high[i] else high[i]
    for i in range(n_rows):
        high[i] = low[i] - high[i] if high[i] < np.inf else NEVER
    return high


@float_kernel
def _gain(field: Field, rows: np.ndarray, cols: np.ndarray, flat_counts: bool) -> float:
    """The cluster's signal or, if flat blocks count, its gain over the spread of its whole rows."""
    logs = 0.0
    for i in rows:
        logs += np.log(field.row_spread[i])
    spread = np.exp(2 * logs / len(rows)) if flat_counts else 0.0
    cells = Cells(field.by_row, field.trend, field.floors, field.least_noises, field.by_row.shape)
    return block_score(cells, rows, cols, spread, np.empty((2, len(cols))))
