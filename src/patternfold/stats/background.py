"""What a matrix looks like where there is no cluster: the yardstick for signal and for chance."""

from typing import NamedTuple

import numpy as np

from patternfold.core.chunks import present_means
from patternfold.core.jit import helper, kernel

# Noise below this share of the usual spread earns no more credit, so that exact patterns score finitely.
_FINEST_NOISE = 0.02


class Background(NamedTuple):
    """`trend` is the pattern all rows share, `unit` the spread about it, `step` the gap between values."""

    trend: np.ndarray
    unit: float
    step: float

    @property
    def noise_floor(self) -> float:
        """The least noise that a cluster is taken to have: that of rounding to `step`."""
        return max(self.step / 12**0.5, _FINEST_NOISE * self.unit)

    def least_noises(self, gaps: np.ndarray) -> np.ndarray:
        """For rows with these least gaps, the variance of rounding, in units."""
        return (np.maximum(gaps / 12**0.5, self.noise_floor) / self.unit) ** 2


class RowFacts(NamedTuple):
    """Each row's median; its least value if that repeats, or else NaN; and the least gap in it, or 0.

    A cell on the floor was too low to measure, and agreement closer than the gap is an accident.
    """

    medians: np.ndarray
    floors: np.ndarray
    gaps: np.ndarray


def row_facts(values: np.ndarray) -> RowFacts:
    return RowFacts(*_read_sorted_rows(np.sort(np.ascontiguousarray(values, np.float64), axis=1)))


@kernel
def _read_sorted_rows(ordered: np.ndarray) -> np.ndarray:
    facts = np.zeros((3, len(ordered)))
    for i in range(len(ordered)):
        row, count, gap = ordered[i], 1, np.inf
        while count < len(row) and row[count] == row[count]:
            if row[count] > row[count - 1]:
                gap = min(gap, row[count] - row[count - 1])
            count += 1
        facts[0, i] = row[(count - 1) // 2] / 2 + row[count // 2] / 2 if row[0] == row[0] else 0.0
        facts[1, i] = row[0] if count > 1 and row[1] == row[0] else np.nan
        facts[2, i] = gap if gap < np.inf else 0.0
    return facts


def measure_background(values: np.ndarray) -> Background:
    """Measure dense values in which patterns are shifts. NaN is missing."""
    present = values[~np.isnan(values)]
    levels, counts = np.unique(present, return_counts=True)
    if len(levels) < 2:
        return Background(np.zeros(values.shape[1]), 1.0, 0.0)
    gaps = np.diff(levels)
    nearest = np.minimum(np.r_[np.inf, gaps], np.r_[gaps, np.inf])
    step = float(np.median(np.repeat(nearest, counts)))

    centred = values - row_facts(values).medians[:, None]
    unit = whole = _typical_size(centred) or step
    # A row on the floor cannot show sequencing depth, so the rows with the fewest floored cells are asked.
    floored = (values == levels[0]).sum(axis=1)
    asked = centred[floored <= np.quantile(floored, 0.1)]
    trend = row_facts(asked.T).medians
    for _ in range(2):
        residuals = asked - trend
        residuals -= row_facts(residuals).medians[:, None]
        # In a table of a few rows, or of few distinct values, most residuals are zero.
        unit = max(_typical_size(residuals), min(step, whole), whole * (1e-3 if len(asked) > 10 else 0.3))
        trend += present_means(np.clip(residuals, -3 * unit, 3 * unit), axis=0)
    return Background(trend - trend.mean(), unit, min(step, unit))


def _typical_size(deviations: np.ndarray) -> float:
    """A standard deviation that neither outliers nor ties move."""
    sizes = np.abs(deviations)
    sizes = sizes[sizes > 0]
    return 1.48 * float(np.median(sizes)) if len(sizes) else 0.0


@helper
def baseline(pattern: np.ndarray, trend: np.ndarray) -> tuple[float, float]:
    """The `level + share * trend` nearest to a pattern. What lies beyond it is the pattern's own.

    The share runs from none to all, since rows near a floor follow the trend only in part.
    """
    pattern_mean = trend_mean = 0.0
    for j in range(len(pattern)):
        pattern_mean += pattern[j] / len(pattern)
        trend_mean += trend[j] / len(pattern)
    cross, squares = 0.0, 1e-300
    for j in range(len(pattern)):
        cross += (pattern[j] - pattern_mean) * (trend[j] - trend_mean)
        squares += (trend[j] - trend_mean) ** 2
    share = min(max(cross / squares, 0.0), 1.0)
    return pattern_mean - share * trend_mean, share
