"""Maximal pClusters from seeds in ratings."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from patternfold.core.jit import float_kernel
from patternfold.core.tightness import block_residue
from patternfold.discovery.candidates import Candidate, Maximal, Seed
from patternfold.discovery.climb import Trial, best_of, climb
from patternfold.discovery.maximal import admit, fill, least_delta, round_up
from patternfold.discovery.ratings.data import LEAST_NOISE, Expectation, RatingLines, RatingsData, common
from patternfold.discovery.ratings.naming import cost_by_popularity
from patternfold.stats.hypergeometric import log_choose

_STEPS = 40  # A step may add a single column.
# In standard deviations of the ratings' noise. From a wider δ a climb takes in every rater. It may rise to
# twice this, which a whole noisy group needs, and where few others have rated all its items.
_WIDEST_START = 3
_COLUMNS_TRIED = 3  # at each step, of those that promise most
_TOO_FEW_ROWS = 10**9  # worse than any lack of columns


class RatingsTightening:
    def __init__(self, data: RatingsData) -> None:
        self._data, self._options = data, data.options
        widest = max(_WIDEST_START * math.sqrt(data.usual.variance), 1)
        rungs = range(1, int(2 * widest) + 1)  # in steps of the scale
        ladder = [0, *(round_up(float(f"{rung * data.scale.step:.9g}")) for rung in rungs)]
        self._n_first = int(widest) + 1
        self._deltas = ladder if self._options.delta is None else [self._options.delta]
        self._limits = {delta: data.grid.units(delta) for delta in self._deltas}
        self._needed_rows = np.array(self._options.rows, np.int64)

    def tighten(self, seed: Seed, p_value: Callable[[Candidate], float]) -> list[Candidate]:
        """The best maximal pCluster that a seed leads to, and the seed's core if it holds much of the gain.

        The gain is more hopeful than the test of chance, which a core may pass when the best does not. If the
        best passes more clearly, the core is a mere fragment of it.
        """
        core, start = (
            best_of(self._grow(seed.rows, cols, delta) for delta in self._deltas[: self._n_first])
            for cols in (seed.cols[: max(self._options.min_cols, len(self._options.cols))], seed.cols)
        )
        trials = climb(start, self._moves, _STEPS + self._options.min_cols)[-1:]
        found = [self._finish(trial) for trial in trials]
        if core.shortfall or 3 * core.merit <= max([0, *(trial.merit for trial in trials)]):
            return found
        fragment = self._finish(core)
        if found and len(found[0].cols) > len(fragment.cols) and p_value(found[0]) < p_value(fragment):
            return found
        return [*found, fragment]

    def _grow(self, centre: np.ndarray, cols: np.ndarray, delta: float) -> Trial:
        """Admit the rows that have all of `cols`, the nearest to the pattern of the rows `centre` first."""
        rows, values, cells = common(self._data.by_col, cols)
        distances = _distances(rows, values, centre, self._needed_rows)
        kept = np.sort(
            admit(cells, distances.argsort(kind="stable"), np.arange(len(cols)), self._limits[delta], 0)
        )
        left_out = len(self._needed_rows) - int((distances[kept] < 0).sum())
        if shortfall := max(self._options.min_rows - len(kept), 0) + left_out:
            return Trial(rows[kept], cols, delta, _TOO_FEW_ROWS + shortfall, 0.0)
        gain = _gain(self._data.usual, rows[kept], cols, values[kept]) - log_choose(len(rows), len(kept))
        gain -= cost_by_popularity(self._data, cols)
        merit = len(kept) * len(cols) if self._options.seeks_volume else gain
        return Trial(rows[kept], cols, delta, max(self._options.min_cols - len(cols), 0), merit)

    def _moves(self, trial: Trial) -> Iterator[Trial]:
        if len(trial.rows) >= 2:
            yield from (self._grow(trial.rows, *move) for move in self._changes(trial))

    def _changes(self, trial: Trial) -> Iterator[tuple[np.ndarray, float]]:
        """What to try next: more columns, the same about the new centre, another δ, other columns."""
        data, cols, delta = self._data, trial.cols, trial.delta
        raters, values, _ = common(data.by_col, cols)
        values = values[np.searchsorted(raters, trial.rows)]
        residuals = values - values.mean(axis=0)
        offsets = residuals.mean(axis=1)
        misfits = (residuals - offsets[:, None]).var(axis=0)
        noise = max(float(misfits.mean()) * len(cols) / (len(cols) - 1), LEAST_NOISE**2)
        others, gains = _column_gains(data.by_row, data.usual, trial.rows, cols, offsets, noise)
        order = np.argsort(-gains, kind="stable")
        yield from ((np.r_[cols, col], delta) for col in others[order[:_COLUMNS_TRIED]])
        rung = self._deltas.index(delta)
        yield from ((cols, self._deltas[r]) for r in (rung, rung + 1, rung - 1) if 0 <= r < len(self._deltas))
        free = [k for k, col in enumerate(cols) if col not in self._options.cols]
        if free and len(cols) > 2:
            worst = max(free, key=lambda k: misfits[k])
            rest = np.delete(cols, worst)
            if len(cols) > self._options.min_cols or trial.shortfall > _TOO_FEW_ROWS:
                yield rest, delta
            yield from ((np.r_[rest, col], delta) for col in others[order[:1]])

    def _finish(self, trial: Trial) -> Candidate:
        """Every row has been offered, so offer every column. More columns admit no row that was refused."""
        cols, _, cells = common(self._data.by_row, trial.rows)
        own, everywhere = np.searchsorted(cols, trial.cols), np.arange(len(trial.rows))
        kept = np.sort(fill(cells, own, np.arange(len(cols)), everywhere, self._limits[trial.delta]))
        delta = trial.delta
        if self._options.delta is None:
            delta = min(least_delta(self._data.grid, cells[kept]), delta)
        return Maximal(trial.rows, cols[kept], delta)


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
def _gain(usual: Expectation, rows: np.ndarray, cols: np.ndarray, values: np.ndarray) -> float:
    """The block's log likelihood ratio against chance, less the cost of naming its pattern."""
    height, width = values.shape
    noise = block_residue(values.astype(np.float64)) * height * width / ((height - 1) * (width - 1))
    credited = max(noise, LEAST_NOISE**2)
    gain = -(height - 1) * (width - 1) * noise / credited / 2
    for r in range(height):
        total = squares = 0.0
        for k in range(width):
            residual = values[r, k] - usual.col_level[cols[k]]
            total, squares = total + residual, squares + residual * residual
        variance = usual.row_variance[rows[r]]
        surprise = (squares - total * total / width) / variance
        gain += ((width - 1) * np.log(variance / credited) + surprise) / 2
    return gain - (width - 1) * np.log1p(height * usual.variance / credited) / 2


@float_kernel
def _column_gains(
    by_row: RatingLines,
    usual: Expectation,
    rows: np.ndarray,
    cols: np.ndarray,
    offsets: np.ndarray,
    noise: float,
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
    per_entry = max(np.log(usual.variance / noise) / 2, 0.0)
    for col in range(len(moments)):
        count = moments[col, 0]
        if count >= 2:
            misfit = (moments[col, 2] - moments[col, 1] ** 2 / count) / noise
            gains[size] = count * per_entry + (moments[col, 3] / usual.variance - misfit) / 2
            gains[size] -= (len(rows) - count) * (len(cols) - 1) * per_entry
            others[size] = col
            size += 1
    return others[:size], gains[:size]
