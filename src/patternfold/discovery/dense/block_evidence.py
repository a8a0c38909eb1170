"""The evidence for a pattern on some columns. A row fits it by its residual variance there, over its own."""

import math
from collections.abc import Iterator

import numpy as np

from patternfold.discovery.dense.rounding import RoundingNoise
from patternfold.discovery.dense.surrogates import Surrogates
from patternfold.discovery.dense.values import ScaledValues
from patternfold.discovery.evidence import evidence, naming_cost, naming_sizes
from patternfold.stats.background import row_quantiles
from patternfold.stats.description_length import log_choose


class BlockEvidence:
    def __init__(self, values: ScaledValues, surrogates: Surrogates, rounding: RoundingNoise) -> None:
        self._values, self._surrogates, self._rounding = values, surrogates, rounding
        self._surrogate_variances = self._variances(surrogates.residuals, surrogates.sources)

    def evidences(self, rows: np.ndarray, signs: np.ndarray, cols: np.ndarray) -> Iterator[float]:
        """One for each way of naming the pattern. It must rest on a quarter of the rows or more."""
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
        variances, least_noise = (
            self._variances(values.by_row[rows] - values.trend, rows),
            self._rounding.on(cols)[rows],
        )
        surrogates = (self._surrogates.residuals[:, cols] + values.trend[cols]).astype(np.float64)
        for size in sizes:
            pattern = centred[:size].sum(axis=0) / np.maximum((block == block)[:size].sum(axis=0), 1)
            own = np.maximum(_misfits(block, pattern), least_noise) / variances
            chance = np.maximum(_misfits(surrogates, pattern), values.least_noise[self._surrogates.sources])
            chance /= self._surrogate_variances
            usual = np.median(chance)
            fits = np.log(usual / own) * freedom / (len(cols) - 2)
            cost = naming_cost(n_rows, signs[:size]) + log_choose(n_cols, len(cols)) + math.log(n_cols)
            yield evidence(fits[size:], np.log(usual / chance), n_rows - size, len(rows) // 4) - cost

    def _variances(self, residuals: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """From upper quartiles, since one outlier would make the rest of a row look tight."""
        values = self._values
        sizes = np.abs(residuals - row_quantiles(residuals, 0.5)[:, None]) / values.col_spread
        return row_quantiles(sizes, 0.75) ** 2 + values.least_noise[rows]


def _misfits(block: np.ndarray, pattern: np.ndarray) -> np.ndarray:
    """Each row's residual variance about its best offset and factor. NaN is missing."""
    terms = np.stack([np.ones(len(pattern)), pattern, pattern**2], axis=1)
    if (is_missing := np.isnan(block)).any():
        block, (counts, levels, squares) = np.where(is_missing, 0, block), (~is_missing @ terms).T
    else:
        counts, levels, squares = terms.sum(axis=0)
    sums, cross = (block @ terms[:, :2]).T
    swings = np.maximum(squares - levels**2 / counts, 1e-12)
    explained = sums**2 / counts + (cross - sums * levels / counts) ** 2 / swings
    return (np.einsum("ij,ij->i", block, block) - explained) / (counts - 2)
