"""The p-value of a cluster in dense values: how often independent rows would give one as good, anywhere."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from patternfold.core.chunks import sums_of_squares, unit_rows
from patternfold.discovery.candidates import BroadProgram, Candidate, Fitted, Maximal, Program, fresh_rows
from patternfold.discovery.dense.programs import ProgramSearch
from patternfold.discovery.dense.surrogates import draw_surrogates
from patternfold.discovery.dense.values import WorkingValues
from patternfold.discovery.evidence import evidence, naming_cost, naming_sizes, p_value
from patternfold.stats.background import row_quantiles
from patternfold.stats.hypergeometric import log_choose

# On a power of -log(1 - r²) of 1, Gaussian rows have an exponential tail, and on one of 0.5 sparse counts do.
_TAIL_POWER = 0.75
# Among hundreds of rows on a broad axis, real ones gather up to this much more than surrogates do.
_MISFIT = 2.5
_NESTED = 0.25  # A better program that holds this share of the rows is a parent. Others' rows are left out.
_WITNESSES = 4  # One member in so many must give evidence, or a few strong rows would carry a heap of noise.
_DECISIVE = 25  # nats, past which a second test is not worth its time
_FEW_INVERTED = 0.2  # with a smaller share of inverted members, only positive correlations count
_LEAST_UNEXPLAINED = 1e-4  # of a row's variance: what float32 can tell from none


class SurrogateTest:
    """A program is tested on all columns and a block on its own. A pCluster may pass either."""

    def __init__(self, values: WorkingValues, programs: ProgramSearch) -> None:
        self._working, self._values, self._programs = values, values.scaled, programs
        self._surrogates, view = draw_surrogates(programs, values.covariates), programs.view
        lengths = np.sqrt(sums_of_squares(view.directions))[self._surrogates.sources]
        self._directions = unit_rows(self._surrogates.residuals @ programs.whitening) * lengths[:, None]
        self._columns, self._n_rows = unit_rows(programs.whitening), int(np.count_nonzero(view.amplitudes))

    def __call__(self, candidate: Candidate, better: Sequence[Candidate]) -> float:
        if self._n_rows < 2:
            return 1.0
        if isinstance(candidate, BroadProgram):
            return self._programs.axes.p_value(candidate.pattern)
        rows, cols, found = candidate.rows, candidate.cols, [0.0]
        signs = (
            np.sign(candidate.factors) if isinstance(candidate, Fitted) else np.ones(len(rows), np.float32)
        )
        if isinstance(candidate, Program) or (isinstance(candidate, Maximal) and candidate.is_from_program):
            is_fresh, parents = np.ones(len(rows), bool), []
            for other in better:
                is_held = other.holds(rows)
                if isinstance(other, Program) and np.count_nonzero(is_held) > _NESTED * len(rows):
                    parents.append(other.direction)
                else:
                    is_fresh &= ~is_held
            found += self._program_evidence(rows[is_fresh], signs[is_fresh], parents)
        if not isinstance(candidate, Program) and max(found) < _DECISIVE:
            # What is left of a row without its entries on a floor is tighter than a surrogate, with them.
            entries = np.ix_(rows, cols)
            is_censored = np.isnan(self._values.by_row[entries]) & ~np.isnan(
                self._working.uncensored[entries]
            )
            is_fresh = fresh_rows(rows, cols, better) & ~is_censored.any(axis=1)
            found += self._block_evidences(rows[is_fresh], signs[is_fresh], cols)
        return p_value(max(found) - math.log(max(len(found) - 1, 1)))

    def _program_evidence(
        self, rows: np.ndarray, signs: np.ndarray, parents: list[np.ndarray]
    ) -> Iterator[float]:
        """Each member is set against the sum of the stronger ones, so none helps to name its own pattern.

        Correlations are partial, given the directions of the `parents`: a complex counts for what it has
        beyond its organelle.
        """
        if not 2 <= len(rows) <= self._n_rows / 2:
            return
        order = np.argsort(-self._programs.view.amplitudes[rows], kind="stable")
        members = self._programs.view.directions[rows[order]] * signs[order, None]
        # The one column that the pattern leans on most is left out, so that one bad sample makes no cluster.
        patterns = np.cumsum(members, axis=0)
        peak = self._columns[np.abs(self._columns @ patterns[-1]).argmax()]
        known = np.linalg.qr(np.column_stack([peak, *parents])).Q.astype(np.float32)
        patterns = unit_rows(patterns - patterns @ known @ known.T)
        real = _fit(np.einsum("ij,ij->i", members[1:], patterns[:-1]), members[1:] @ known)
        products = self._directions @ np.c_[patterns[-1], known]
        chance = _fit(products[:, 0], products[:, 1:])
        # Surrogates of the members would carry their amplitude, which is part of what is being tested.
        is_other = np.bincount(rows, minlength=len(self._values.by_row))[self._surrogates.sources] == 0
        is_one_sided = np.mean(signs < 0) < _FEW_INVERTED
        chance = chance[is_other] if is_one_sided else np.abs(chance[is_other])
        yield evidence(real, chance, int(_MISFIT * self._n_rows), len(rows) // _WITNESSES) - math.log(
            self._n_rows / len(rows)
        )

    def _block_evidences(self, rows: np.ndarray, signs: np.ndarray, cols: np.ndarray) -> Iterator[float]:
        """One for each way of naming the pattern. A row fits by its residual variance there, over its own."""
        values, (n_rows, n_cols) = self._values, self._values.by_row.shape
        block = values.by_row[np.ix_(rows, cols)] * signs[:, None].astype(np.float64)
        freedom = np.count_nonzero(block == block, axis=1) - 2
        rows, signs, block, freedom = (each[freedom > 0] for each in (rows, signs, block, freedom))
        if not (sizes := naming_sizes(len(rows))):
            return
        centred = np.nan_to_num(block - np.nanmean(block, axis=1, keepdims=True))
        order = np.lexsort((-centred @ centred.sum(axis=0), -freedom))
        rows, signs, block, freedom, centred = (
            each[order] for each in (rows, signs, block, freedom, centred)
        )
        variances = self._variances(values.by_row[rows] - values.trend, rows)
        sources = np.ix_(self._surrogates.sources, cols)
        effects = self._working.uncensored[sources] - self._programs.residuals.values[sources]
        surrogates = (
            self._surrogates.residuals[:, cols] + np.where(effects == effects, effects, values.trend[cols])
        ).astype(np.float64)
        for size in sizes:
            pattern = centred[:size].sum(axis=0) / np.maximum((block == block)[:size].sum(axis=0), 1)
            own = np.maximum(_misfits(block, pattern), values.least_noise[rows]) / variances
            chance = np.maximum(_misfits(surrogates, pattern), values.least_noise[self._surrogates.sources])
            chance /= self._surrogate_variances
            usual = np.median(chance)
            fits = np.log(usual / own) * freedom / (len(cols) - 2)
            cost = naming_cost(n_rows, signs[:size]) + log_choose(n_cols, len(cols)) + math.log(n_cols)
            yield evidence(fits[size:], np.log(usual / chance), n_rows - size, len(rows) // _WITNESSES) - cost

    @cached_property
    def _surrogate_variances(self) -> np.ndarray:
        return self._variances(*self._surrogates)

    def _variances(self, residuals: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """From upper quartiles, since one outlier would make the rest of a row look tight."""
        sizes = np.abs(residuals - row_quantiles(residuals, 0.5)[:, None]) / self._values.col_spread
        return row_quantiles(sizes, 0.75) ** 2 + self._values.least_noise[rows]


def _fit(along: np.ndarray, on_known: np.ndarray) -> np.ndarray:
    """From the correlation with a pattern, given those with some known directions."""
    explained = np.minimum(
        along**2 / np.maximum(1 - sums_of_squares(on_known), _LEAST_UNEXPLAINED), 1 - _LEAST_UNEXPLAINED
    )
    return np.sign(along) * (-np.log1p(-explained)) ** _TAIL_POWER


def _misfits(block: np.ndarray, pattern: np.ndarray) -> np.ndarray:
    """Each row's residual variance about its best offset and factor. NaN is missing."""
    terms = np.stack([np.ones(len(pattern)), pattern, pattern**2], axis=1)
    if (is_missing := np.isnan(block)).any():
        block, (counts, levels, squares) = np.where(is_missing, 0, block), (~is_missing @ terms).T
    else:
        counts, levels, squares = terms.sum(axis=0)
    sums, cross = (block @ terms[:, :2]).T
    pattern_squares = np.maximum(squares - levels**2 / counts, 1e-12)
    explained = sums**2 / counts + (cross - sums * levels / counts) ** 2 / pattern_squares
    return (sums_of_squares(block) - explained) / (counts - 2)
