"""From a seed to a maximal pCluster: try columns and δ until the gain over chance stops rising."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from patternfold.core.jit import float_kernel
from patternfold.discovery.maximal import admit, fill, least_delta, round_up
from patternfold.discovery.space import Candidate, Module
from patternfold.discovery.sparse.naming import cost_by_popularity
from patternfold.discovery.sparse.space import NOISE_FLOOR, Lines, SparseSpace, Usual, common
from patternfold.stats.signal import log_choose, swing_and_noise

_STEPS = 40
_LADDER = (0, 1, 2, 3, 4, 6, 8)  # the δ to try, in steps of the scale
_COLUMNS_TRIED = 3
_TOO_FEW_ROWS = -(10**9)  # worse than any lack of columns


class _Trial(NamedTuple):
    """A valid cluster. `merit` sorts one that is too small by how much it lacks."""

    rows: np.ndarray
    cols: np.ndarray
    values: np.ndarray
    rung: int
    merit: tuple[int, float]


def climb(space: SparseSpace, module: Module) -> list[Candidate]:
    """The best maximal pCluster that a seed leads to, and the seed's core if it holds much of the gain.

    The gain is more hopeful than the test of chance, which a core may pass when the best does not.
    """
    climber = _Climber(space)
    core_cols = module.cols[: max(space.request.min_cols, len(space.request.cols))]
    core, best = (
        max(
            (climber.grow(module.rows, cols, rung) for rung in range(len(climber.deltas))),
            key=lambda t: t.merit,
        )
        for cols in (core_cols, module.cols)
    )
    for _ in range(_STEPS + space.request.min_cols):
        if len(best.rows) < 2:
            break
        bar = best.merit[0], best.merit[1] + 0.5
        tried = (climber.grow(best.rows, *move) for move in climber.moves(best))
        better = next((trial for trial in tried if trial.merit > bar), None)
        if better is None:
            break
        best = better
    trials = [best, core] if 3 * core.merit[1] > max(best.merit[1], 0) else [best]
    return [climber.finish(trial) for trial in trials if trial.merit[0] == 0]


class _Climber:
    def __init__(self, space: SparseSpace) -> None:
        self.space, self.request = space, space.request
        widest = max(3.2 * math.sqrt(space.usual.variance), 1)
        ladder = [
            rung and round_up(float(f"{rung * space.scale.step:.9g}")) for rung in _LADDER if rung <= widest
        ]
        self.deltas = ladder if self.request.delta is None else [self.request.delta]
        self.limits = [space.grid.units(delta) for delta in self.deltas]
        self.seeks_volume = self.request.rank_by == "volume" and self.request.delta is not None
        self.needed_rows = np.array(self.request.rows, np.int64)

    def grow(self, centre: np.ndarray, cols: np.ndarray, rung: int) -> _Trial:
        """Admit the rows that have all of `cols`, the nearest to the pattern of the rows `centre` first."""
        rows, values, cells = common(self.space.by_col, cols)
        distances = _distances(rows, values, centre, self.needed_rows)
        kept = np.sort(
            admit(cells, distances.argsort(kind="stable"), np.arange(len(cols)), self.limits[rung], 0)
        )
        left_out = len(self.needed_rows) - int((distances[kept] < 0).sum())
        if lack := max(self.request.min_rows - len(kept), 0) + left_out:
            return _Trial(rows[kept], cols, values[kept], rung, (_TOO_FEW_ROWS - lack, 0.0))
        gain = _gain(self.space.usual, rows[kept], cols, values[kept], len(rows))
        # The noise floor hides what exactness is worth: a stray row or two must not cost a group its δ of 0.
        gain *= 1 if self.deltas[rung] or gain < 0 else 1.05
        gain -= cost_by_popularity(self.space, cols)
        merit = (
            min(len(cols) - self.request.min_cols, 0),
            len(kept) * len(cols) if self.seeks_volume else gain,
        )
        return _Trial(rows[kept], cols, values[kept], rung, merit)

    def moves(self, trial: _Trial) -> Iterator[tuple[np.ndarray, int]]:
        """What to try next: more columns, the same about the new centre, another δ, other columns."""
        cols, rung = trial.cols, trial.rung
        residuals = trial.values - trial.values.mean(axis=0)
        offsets = residuals.mean(axis=1)
        misfits = (residuals - offsets[:, None]).var(axis=0)
        noise = max(float(misfits.mean()) * len(cols) / (len(cols) - 1), NOISE_FLOOR**2)
        others, gains = _column_gains(self.space.by_row, self.space.usual, trial.rows, cols, offsets, noise)
        order = np.argsort(-gains, kind="stable")
        if (sure := int((gains > 5).sum())) > 1:
            yield np.r_[cols, others[order[: min(sure, len(cols))]]], rung
        yield from ((np.r_[cols, col], rung) for col in others[order[:_COLUMNS_TRIED]])
        yield from ((cols, other) for other in (rung, rung + 1, rung - 1) if 0 <= other < len(self.deltas))
        free = [k for k, col in enumerate(cols) if col not in self.request.cols]
        if free and len(cols) > 2:
            worst = max(free, key=lambda k: misfits[k])
            rarest = max(free, key=lambda k: self.space.col_costs[1, cols[k]])
            for k in dict.fromkeys([worst, rarest]):
                if len(cols) > self.request.min_cols or trial.merit[0] < _TOO_FEW_ROWS:
                    yield np.delete(cols, k), rung
                yield from ((np.r_[np.delete(cols, k), col], rung) for col in others[order[:1]])

    def finish(self, trial: _Trial) -> Candidate:
        """Every row has been offered, so offer every column. More columns admit no row that was refused."""
        space, rows = self.space, trial.rows
        cols, values, cells = common(space.by_row, rows)
        own, everywhere = np.searchsorted(cols, trial.cols), np.arange(len(rows))
        kept = np.sort(fill(cells, own, np.arange(len(cols)), everywhere, self.limits[trial.rung]))
        cols, delta = cols[kept], self.deltas[trial.rung]
        if self.request.delta is None:
            delta = min(least_delta(space.grid, cells[kept]), delta)
        if self.request.rank_by == "volume":
            return Candidate(rows, cols, delta, float(len(rows) * len(cols)))
        block = np.ascontiguousarray(values[kept].T)
        return Candidate(rows, cols, delta, _signal(space.by_col, space.usual, rows, cols, block))


@float_kernel
def _distances(rows: np.ndarray, values: np.ndarray, centre: np.ndarray, needed: np.ndarray) -> np.ndarray:
    """Each row's squares about the mean pattern of the rows `centre`; -1 for a needed row. All are sorted."""
    height, width = values.shape
    pattern, distances = np.zeros(width), np.empty(height)
    at = count = 0
    for r in range(height):
        while at < len(centre) and centre[at] < rows[r]:
            at += 1
        if at < len(centre) and centre[at] == rows[r]:
            count += 1
            for k in range(width):
                pattern[k] += values[r, k]
    for r in range(height):
        total = squares = 0.0
        for k in range(width):
            residual = values[r, k] - pattern[k] / max(count, 1)
            total, squares = total + residual, squares + residual * residual
        distances[r] = max(squares - total * total / width, 0.0)
        for row in needed:
            distances[r] = -1 if row == rows[r] else distances[r]
    return distances


@float_kernel
def _gain(usual: Usual, rows: np.ndarray, cols: np.ndarray, values: np.ndarray, n_raters: int) -> float:
    """The block's log likelihood ratio against chance, less the cost of naming its rows and pattern."""
    height, width = values.shape
    scratch = np.empty((2, width))
    _, noise = swing_and_noise(values, np.arange(height), np.arange(width), np.zeros(width), scratch)
    floored = max(noise, NOISE_FLOOR**2)
    gain = -(height - 1) * (width - 1) * noise / floored / 2
    for r in range(height):
        total = squares = 0.0
        for k in range(width):
            residual = values[r, k] - usual.col_level[cols[k]]
            total, squares = total + residual, squares + residual * residual
        variance = usual.row_variance[rows[r]]
        surprise = min((squares - total * total / width) / variance, 6.0 * width)
        gain += ((width - 1) * np.log(variance / floored) + surprise) / 2
    return gain - log_choose(n_raters, height) - (width - 1) * np.log1p(height * usual.variance / floored) / 2


@float_kernel
def _column_gains(
    by_row: Lines, usual: Usual, rows: np.ndarray, cols: np.ndarray, offsets: np.ndarray, noise: float
) -> tuple[np.ndarray, np.ndarray]:
    """The other columns that two or more of the rows have, and about what each would add to the gain."""
    moments = np.zeros((len(usual.col_level), 4))
    for r in range(len(rows)):
        for place in range(by_row.starts[rows[r]], by_row.starts[rows[r] + 1]):
            col, value = by_row.members[place], by_row.values[place]
            moments[col, 0] += 1
            moments[col, 1] += value - offsets[r]
            moments[col, 2] += (value - offsets[r]) ** 2
            moments[col, 3] += (value - usual.row_level[rows[r]] - usual.col_level[col]) ** 2
    for col in cols:
        moments[col, 0] = 0
    others, gains, size = np.empty(len(moments), np.int64), np.empty(len(moments)), 0
    per_cell = max(np.log(usual.variance / noise) / 2, 0.1)
    for col in range(len(moments)):
        count = moments[col, 0]
        if count >= max(2, len(rows) // 4):
            # A row that misfits is dropped, which bounds what it costs.
            misfit = min((moments[col, 2] - moments[col, 1] ** 2 / count) / noise, 4 * count * len(cols))
            gains[size] = count * per_cell + (moments[col, 3] / usual.variance - misfit) / 2
            gains[size] -= (len(rows) - count) * (len(cols) - 1) * per_cell
            others[size] = col
            size += 1
    return others[:size], gains[:size]


@float_kernel
def _signal(by_col: Lines, usual: Usual, rows: np.ndarray, cols: np.ndarray, values: np.ndarray) -> float:
    """The block's signal beyond the trend of the columns' other raters: a group may be most of them."""
    height, width = values.shape
    trend = np.zeros(width)
    for k in range(width):
        start, stop = by_col.starts[cols[k]], by_col.starts[cols[k] + 1]
        for place in range(start, stop):
            trend[k] += by_col.values[place] - usual.row_level[by_col.members[place]]
        for r in range(height):
            trend[k] -= values[r, k] - usual.row_level[rows[r]]
        trend[k] /= stop - start - height + 3
    swing, noise = swing_and_noise(values, np.arange(height), np.arange(width), trend, np.empty((2, width)))
    sharpness = swing / max(noise, NOISE_FLOOR**2)
    return 1 + (height - 1) * (width - 1) * np.log1p(sharpness) / 2
