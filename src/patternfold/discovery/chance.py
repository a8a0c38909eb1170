"""How often chance would give a cluster as good, anywhere in the matrix.

Chance means that cells are independent, with each row keeping its own values and each column its level
and spread. The cluster's likelihood ratio against that, less the cost of naming its rows, columns, pattern
and noise out of all that could have been named, is an e-value. Its inverse is a p-value that holds however
hard the search looked.
"""

import math
from typing import Any, cast

import numpy as np

from patternfold.core.chunks import present_means
from patternfold.core.jit import float_kernel, helper
from patternfold.discovery.field import Field
from patternfold.discovery.space import Candidate
from patternfold.stats.signal import log_choose

_MAX_DRAWS = 192
_STRATA = 4
_SCALES_COST = 5  # nats to name the noise, and the spreads of offsets and pattern
_LEAST_P = 1e-300
_log_choose = cast(Any, log_choose).py_func


class Chance:
    """Tests clusters, best first. Cells of one that passed are no evidence for the next, if `fresh_only`.

    Otherwise a true cluster, cut down or padded with noise, would be reported again.
    """

    def __init__(self, field: Field, alpha: float, fresh_only: bool) -> None:
        self._field, self._alpha = field, alpha
        self._spent = np.zeros(field.by_row.shape, bool)
        self._fresh_only = fresh_only
        drawn = slice(None, None, max(1, len(field.medians) // _MAX_DRAWS))
        # A missing draw is put far from everything.
        draws = np.nan_to_num(field.by_col[:, drawn] + field.medians[drawn], nan=1e6)
        self._column_draws = draws.clip(-1e6, 1e6).astype(np.float32, order="C")
        self._row_strata, self._col_strata = _strata(field.row_spread), _strata(field.col_spread)

    def p_value(self, candidate: Candidate) -> float:
        rows, cols, field = candidate.rows, candidate.cols, self._field
        cells = np.ix_(rows, cols)
        block = field.by_row[cells].astype(np.float64)
        offsets = block.mean(axis=1)
        pattern = block.mean(axis=0) - offsets.mean()
        fitted = offsets[:, None] + pattern
        height, width = block.shape
        noise = max(((block - fitted) ** 2).sum() / ((height - 1) * (width - 1)), field.least_noise)
        # Each row is held to the account of chance that explains it best.
        accounts = _cell_evidence(field, rows, cols, fitted, noise, self._column_draws)
        evidence = accounts[accounts.sum(axis=2).argmin(axis=0), np.arange(height)]
        # An offset is named by how far it lies from the row's mean, which is nowhere if all columns are in.
        lifts = offsets - present_means(field.by_row[rows], axis=1)
        cost = _members_cost(self._row_strata, rows) + _members_cost(self._col_strata, cols)
        cost += _levels_cost(lifts, noise / width) + _levels_cost(pattern[1:], noise / height) + _SCALES_COST
        fresh = np.logical_not(self._spent[cells])
        margin = min(evidence.sum() - cost, evidence[fresh].sum() - cost * fresh.mean())
        p_value = float(np.exp(np.clip(-margin, math.log(_LEAST_P), 0)))
        if self._fresh_only and p_value <= self._alpha:
            self._spent[cells] = True
        return p_value


def _levels_cost(levels: np.ndarray, error: float) -> float:
    """The nats needed to state levels that are known to within a variance of `error`."""
    ratio = levels.var() / error
    return len(levels) * (ratio if ratio < 1 else math.log(ratio) + 1) / 2


def _strata(spreads: np.ndarray) -> np.ndarray:
    """0 for most lines, and one more for being in the most variable quarter, sixteenth and so on."""
    return np.searchsorted(np.quantile(spreads, 1 - 0.25 ** np.arange(1, _STRATA)), spreads)


def _members_cost(strata: np.ndarray, members: np.ndarray) -> float:
    """The nats needed to name the members, which are fewer if they are among the most variable lines."""
    size = len(members)
    totals, sizes = (np.bincount(lines, minlength=_STRATA) for lines in (strata, strata[members]))
    by_stratum = sum(map(_log_choose, totals, sizes)) + _log_choose(size + _STRATA - 1, _STRATA - 1)
    return min(_log_choose(len(strata), size), by_stratum) + math.log(2 * size * (size - 1))


@helper
def _affinity(gap: Any, sharpness: Any) -> Any:
    """Student's density with five degrees of freedom, scaled to 1 at the centre."""
    root = np.float32(1) / (np.float32(1) + gap * gap * sharpness)
    return root * root * root


@float_kernel
def _mean_affinity(draws: np.ndarray, own: int | np.int64, target: float, variance: float) -> Any:
    """How near the draws come to `target`, on average. The draw at `own`, if not -1, is left out."""
    centre, sharpness = np.float32(target), np.float32(0.2 / variance)
    before = after = np.float32(0)
    for d in range(max(own, 0)):
        before += _affinity(draws[d] - centre, sharpness)
    later = draws[own + 1 :]
    for d in range(len(later)):
        after += _affinity(later[d] - centre, sharpness)
    return (before + after) / max(len(draws) - (own >= 0), 1)


@float_kernel
def _cell_evidence(
    field: Field,
    rows: np.ndarray,
    cols: np.ndarray,
    fitted: np.ndarray,
    noise: float,
    column_draws: np.ndarray,
) -> np.ndarray:
    """For each cell, the log of how much nearer it is to `fitted` than other values would be.

    First for its row's values as they are, which keeps ties and floors. Second for the same moved to the
    column's level and spread, and smoothed where a short row leaves a gap. Third for its column's values,
    which may pile up against an end of the scale.
    """
    n_cols = field.by_row.shape[1]
    evidence = np.empty((3, len(rows), len(cols)))
    raw, scaled = np.empty(n_cols, np.float32), np.empty(n_cols, np.float32)
    places = np.empty(n_cols, np.int64)
    for r in range(len(rows)):
        values = field.by_row[rows[r]]
        level, share = _row_baseline(values, field.trend)
        count, squares = 0, 0.0
        for j in range(n_cols):
            if values[j] == values[j]:
                raw[count], places[j] = values[j], count
                scaled[count] = (values[j] - level - share * field.trend[j]) / field.col_spread[j]
                squares += scaled[count] ** 2
                count += 1
        for c in range(len(cols)):
            j = cols[c]
            # In a very long row, the draws around the cell stand for all.
            start = max(min(places[j] - _MAX_DRAWS // 2, count - _MAX_DRAWS), 0)
            stop, own = min(start + _MAX_DRAWS, count), places[j] - start
            target = (fitted[r, c] - level - share * field.trend[j]) / field.col_spread[j]
            narrow = noise / field.col_spread[j] ** 2
            wide = narrow + squares / count / 4
            seen = _affinity(values[j] - fitted[r, c], 0.2 / noise)
            as_is = _mean_affinity(raw[start:stop], own, fitted[r, c], noise)
            moved = _mean_affinity(scaled[start:stop], own, target, narrow)
            smooth = _mean_affinity(scaled[start:stop], np.int64(-1), target, wide) * np.sqrt(narrow / wide)
            evidence[0, r, c] = np.log(seen / max(as_is, 1e-30))
            evidence[1, r, c] = np.log(seen / max(moved, smooth, 1e-30))
            in_column = _mean_affinity(
                column_draws[j], np.int64(-1), fitted[r, c] + field.medians[rows[r]], noise
            )
            evidence[2, r, c] = np.log(seen / max(in_column, 1e-30))
    return evidence


@helper
def _row_baseline(values: np.ndarray, trend: np.ndarray) -> tuple[float, float]:
    """The row's level, and how strongly it follows the trend."""
    count = total = trend_total = cross = squares = 0.0
    for j in range(len(values)):
        if values[j] == values[j]:
            count += 1
            total += values[j]
            trend_total += trend[j]
            cross += values[j] * trend[j]
            squares += trend[j] ** 2
    slope = (cross - total * trend_total / count) / (squares - trend_total**2 / count + 1e-12)
    share = min(max(slope, 0.0), 1.5)
    return (total - share * trend_total) / count, share
