"""How often independent rows would give a cluster as good, anywhere in a dense matrix.

A few members name a pattern. The test counts the other members that fit it, against the rate at which
surrogates do, and multiplies that binomial tail by the number of patterns that could have been named. Like a
Bonferroni correction, this holds however hard the search looked.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from patternfold.discovery.candidates import Candidate, fresh_rows
from patternfold.discovery.dense.surrogates import draw_surrogates
from patternfold.discovery.dense.values import WorkingValues
from patternfold.discovery.dense.views import View, normalise
from patternfold.stats.background import row_quantiles
from patternfold.stats.description_length import log_choose

_TAIL = 40  # the fewest of the best surrogates from which the rate of still better ones is extrapolated
# No null model is exact, and over thousands of rows a slight misfit would pass for a cluster. So real rows
# may fit a pattern this many times as often as surrogates do. At 1.5, nulls with two nuisances give nothing.
_TOLERANCE = 1.5
# More rows name a pattern more precisely, and at more cost.
_NAMING_ROWS = (1, 4, 16, 64)
_WITNESSES = 4  # the most rows that count towards a program, for each member
_LADDER = 1.4  # the ratio between the numbers of rows that are tried
_LATTICE_COLS = 100  # beyond this, rows do not have the same counts by chance
_LEAST_P = 1e-300


class SurrogateTest:
    def __init__(self, values: WorkingValues, view: View) -> None:
        self._working, self._values, self._view = values, values.scaled, view
        self._n_rows = max(int(np.count_nonzero(view.lengths)), 1)
        self._surrogates, self._sources = draw_surrogates(values, view)
        self._directions = self._surrogates @ view.axes
        normalise(self._directions)
        self._unit_axes = view.axes.copy()
        normalise(self._unit_axes)

    def __call__(self, candidate: Candidate, better: Sequence[Candidate]) -> float:
        n_cols, evidence = self._values.by_row.shape[1], [0.0]
        is_program = candidate.factors is not None and len(candidate.cols) == n_cols
        signs = np.ones(len(candidate.rows)) if candidate.factors is None else np.sign(candidate.factors)
        if is_program or candidate.factors is None:
            is_fresh = np.ones(len(self._values.by_row), bool)
            for other in better:
                is_fresh[other.rows] = False
            evidence += self._evidence_of_program(candidate.rows, signs, is_fresh)
        if not is_program and len(candidate.cols) > 2:
            is_fresh = fresh_rows(candidate.rows, candidate.cols, better)
            evidence += self._evidence_of_block(candidate.rows[is_fresh], signs[is_fresh], candidate.cols)
        n_tests = max(len(evidence) - 1, 1)
        return min(max(n_tests * math.exp(-min(max(evidence), 700)), _LEAST_P), 1.0)

    def _evidence_of_program(
        self, rows: np.ndarray, signs: np.ndarray, is_fresh: np.ndarray
    ) -> Iterator[float]:
        """Rows fit by their correlation, without the one column that the pattern leans on most.

        Rows that were too weak to be members count too, up to a few for each member.
        """
        rows, signs = rows[is_fresh[rows]], signs[is_fresh[rows]]
        members = self._view.directions[rows] * signs[:, None].astype(np.float32)
        order = np.argsort(-members @ members.sum(axis=0), kind="stable")
        rows, members = rows[order], members[order]
        sizes = [size for size in _NAMING_ROWS if 2 * size < len(rows)]
        if not sizes:
            return
        patterns = np.array([members[:size].sum(axis=0) for size in sizes])
        peaks = self._unit_axes[np.abs(patterns @ self._unit_axes.T).argmax(axis=1)]
        patterns -= peaks * np.sum(patterns * peaks, axis=1, keepdims=True)
        normalise(patterns)

        is_live = self._view.lengths > 0

        def explained(directions: np.ndarray) -> np.ndarray:
            along, on_peak = np.split((directions @ np.vstack([patterns, peaks]).T).T ** 2, 2)
            return np.minimum(along / np.maximum(1 - on_peak, 1e-4), 1 - 1e-4)

        for size, real, chance in zip(
            sizes, explained(self._view.directions), explained(self._directions), strict=True
        ):
            real[rows[:size]] = 0
            # The rows that are left may spread more along the pattern than all do.
            spread = max(
                np.sqrt(real[among]).sum() / max(among.sum() - size, 1)
                for among in (is_live, is_live & is_fresh)
            )
            chance = _stretched(chance, float(spread))
            best = np.sort(np.minimum(real, self._most_explained)[is_fresh])[-_WITNESSES * len(rows) :]
            yield self._evidence(np.sqrt(-np.log1p(-best)), np.sqrt(-np.log1p(-chance)), size)

    def _evidence_of_block(self, rows: np.ndarray, signs: np.ndarray, cols: np.ndarray) -> Iterator[float]:
        """Rows fit by their residual variance on the columns, over their variance on all."""
        values, n_cols = self._values, self._values.by_row.shape[1]
        cost = log_choose(n_cols, len(cols)) + math.log(n_cols)
        block = values.by_row[np.ix_(rows, cols)] * signs[:, None]
        is_usable = np.count_nonzero(block == block, axis=1) > 2
        rows, block = rows[is_usable], block[is_usable]
        if len(rows) < 3:
            return
        centred = np.nan_to_num(block - np.nanmean(block, axis=1, keepdims=True))
        order = np.lexsort((-centred @ centred.sum(axis=0), np.isnan(block).sum(axis=1)))
        rows, block, centred = rows[order], block[order], centred[order]
        spreads, freedom = self._robust_spreads(rows), np.count_nonzero(block == block, axis=1) - 2
        rounding = _rounding_noise(self._working.given[:, cols] / self._working.unit)[rows]
        least_noise = np.maximum(values.least_noise[rows], rounding)
        surrogates = self._surrogates[:, cols] + values.trend[cols]
        for size in (size for size in _NAMING_ROWS if 2 * size < len(rows)):
            pattern = centred[:size].sum(axis=0) / np.maximum((block == block)[:size].sum(axis=0), 1)
            own = np.maximum(_misfits(block, pattern), least_noise) / spreads**2
            chance = np.maximum(_misfits(surrogates, pattern), values.least_noise[self._sources])
            chance /= self._source_spreads**2
            usual = np.median(chance)
            closeness = np.log(usual / own) * freedom / (len(cols) - 2)
            yield self._evidence(closeness[size:], np.log(usual / chance), size) - cost

    @cached_property
    def _most_explained(self) -> np.ndarray:
        """The share of each row's variance that is not rounding. Over many columns, rounding averages out."""
        noise = self._values.least_noise
        if self._working.censored_share and self._surrogates.shape[1] <= _LATTICE_COLS:
            noise = np.maximum(noise, _rounding_noise(self._working.given / self._working.unit))
        return np.clip(1 - noise / self._values.row_spread**2, 0, 1).astype(np.float32)

    @cached_property
    def _source_spreads(self) -> np.ndarray:
        distinct, which = np.unique(self._sources, return_inverse=True)
        return self._robust_spreads(distinct)[which]

    def _robust_spreads(self, rows: np.ndarray) -> np.ndarray:
        """Upper quartiles, since one outlier would make the rest of a row look tight."""
        values = self._values
        residuals = values.by_row[rows] - values.trend
        sizes = np.abs(residuals - row_quantiles(residuals, 0.5)[:, None]) / values.col_spread
        return np.sqrt(row_quantiles(sizes, 0.75) ** 2 + values.least_noise[rows])

    def _evidence(self, own: np.ndarray, chance: np.ndarray, n_naming: int) -> float:
        """Minus the log p-value of some rows' fits. Beyond the best surrogates, their tail is exponential."""
        fits, chance = np.sort(own)[::-1], np.sort(chance)
        tail = max(_TAIL, len(chance) // 200)
        threshold = chance[-tail - 1]
        excess = max(float(chance[-tail:].mean() - threshold), 0.01 * abs(threshold), 1e-3)
        counts = len(chance) - np.searchsorted(chance, fits - 1e-6)
        log_counts = np.log(np.maximum(counts, tail)) - np.maximum(fits - threshold, 0) / excess
        log_rates = log_counts + math.log(_TOLERANCE / len(chance))
        cost = log_choose(self._n_rows, n_naming) + (n_naming - 1) * math.log(2)
        return _binomial_evidence(log_rates, max(self._n_rows - n_naming, len(own))) - cost


def _rounding_noise(columns: np.ndarray) -> np.ndarray:
    """Each row's variance from the gaps around its values, where they repeat in their column.

    Low counts take few values, and rows that happen to have the same ones agree exactly.
    """
    noise = np.zeros(len(columns))
    for column in columns.T:
        levels, which, counts = np.unique(column, return_inverse=True, return_counts=True)
        gaps = np.nan_to_num(np.diff(levels, prepend=levels[0], append=levels[-1])).clip(max=1e9)
        noise += np.where(counts > 1, np.maximum(gaps[1:], gaps[:-1]) ** 2 / 12, 0)[which]
    return noise / columns.shape[1]


def _stretched(shares: np.ndarray, mean_correlation: float) -> np.ndarray:
    """Explained shares, as if the pattern's direction were stretched to give this mean absolute correlation.

    So real rows and surrogates spread alike along the pattern, and only their tails can differ.
    """
    for _ in range(2):
        odds = shares / (1 - shares) * (mean_correlation / max(float(np.sqrt(shares).mean()), 1e-9)) ** 2
        shares = np.minimum(odds / (1 + odds), 1 - 1e-4)
    return shares


def _misfits(block: np.ndarray, pattern: np.ndarray) -> np.ndarray:
    """Each row's residual variance about its best offset and factor. NaN is missing."""
    is_present = block == block
    block, counts = np.where(is_present, block, 0.0).astype(np.float64), is_present.sum(axis=1)
    sums, levels = block.sum(axis=1), is_present @ pattern
    swings = np.maximum(is_present @ pattern**2 - levels**2 / counts, 1e-12)
    explained = sums**2 / counts + (block @ pattern - sums * levels / counts) ** 2 / swings
    return (np.einsum("ij,ij->i", block, block) - explained) / (counts - 2)


def _binomial_evidence(log_rates: np.ndarray, n: int) -> float:
    """The best -log P(k or more of n rows fit at the k-th rate) on a ladder of k, less its cost.

    The tail's terms fall at least as fast as its first two do, so a geometric series bounds it.
    """
    every = np.arange(1, len(log_rates) + 1)
    k = np.unique(np.ceil(len(every) / _LADDER ** np.arange(1 + math.log(len(every), _LADDER)))).astype(int)
    log_rates = np.minimum(log_rates[k - 1], -1e-9)
    rates = np.exp(log_rates)
    first = np.cumsum(np.log((n - every + 1) / every))[k - 1] + k * log_rates + (n - k) * np.log1p(-rates)
    fall = (n - k) * rates / ((k + 1) * (1 - rates))
    tails = np.where(fall < 1, first - np.log1p(-np.minimum(fall, 1 - 1e-9)), 0)
    return float(-tails.min() - math.log(len(k)))
