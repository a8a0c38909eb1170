"""What a matrix looks like where there is no cluster: its column effects, its spread and its limits."""

from typing import NamedTuple

import numpy as np

from patternfold.core.chunks import present_means, sample_rows
from patternfold.core.jit import kernel

# A column's extreme is a limit of detection if this share of its cells, and three or more, lie on it.
_LEAST_CENSORED = 0.005
_ASKED_ENTRIES = 4_000_000  # More would add time, and no precision that matters.
FEWEST_MOVES = 3  # a row that leaves its usual value in fewer cells shows no pattern


class RowFacts(NamedTuple):
    """Each row's median; its least value if that repeats, or else NaN; and its rounding step, or 0.

    A cell on the floor was too low to measure, and agreement closer than the step is an accident. Only a row
    with ties is taken to be rounded, to the least gap between its values.
    """

    medians: np.ndarray
    floors: np.ndarray
    steps: np.ndarray


class Background(NamedTuple):
    """`trend` is the column effect that all rows share, and `unit` the usual spread about it."""

    trend: np.ndarray
    unit: float


def row_facts(values: np.ndarray) -> RowFacts:
    facts = np.empty((3, len(values)))
    _read_sorted_rows(np.sort(np.ascontiguousarray(values, np.float64), axis=1), facts)
    return RowFacts(*facts)


@kernel
def _read_sorted_rows(ordered: np.ndarray, facts: np.ndarray) -> None:
    for i in range(len(ordered)):
        row, count, gap, has_ties = ordered[i], 1, np.inf, False
        while count < len(row) and row[count] == row[count]:
            has_ties |= row[count] == row[count - 1]
            gap = min(gap, row[count] - row[count - 1] if row[count] > row[count - 1] else np.inf)
            count += 1
        facts[0, i] = row[(count - 1) // 2] / 2 + row[count // 2] / 2 if row[0] == row[0] else 0.0
        facts[1, i] = row[0] if count > 1 and row[1] == row[0] else np.nan
        facts[2, i] = gap if has_ties and gap < np.inf else 0.0


def row_quantiles(values: np.ndarray, share: float) -> np.ndarray:
    """Of the cells present; 0 for an empty row. Sorting is many times faster than nanquantile."""
    ordered = np.array(values, order="C")
    ordered.sort(axis=1)
    last = np.maximum(np.count_nonzero(ordered == ordered, axis=1) - 1, 0)
    below, above = (
        ordered[np.arange(len(ordered)), f(share * last).astype(int)] for f in (np.floor, np.ceil)
    )
    return np.nan_to_num(below / 2 + above / 2)


def column_floors(values: np.ndarray) -> np.ndarray:
    """Each column's least value, if most columns have many cells on theirs. Otherwise minus infinity."""
    least = np.fmin.reduce(values, axis=0)
    is_crowded = np.count_nonzero(values == least, axis=0) >= max(3, _LEAST_CENSORED * len(values))
    return np.where(is_crowded & (is_crowded.mean() > 0.5), least, -np.inf)


def measure_background(centred: np.ndarray, n_censored: np.ndarray) -> Background:
    """By median polish (Tukey 1977) of rows that are centred on their medians. NaN is missing.

    A row on the floor cannot show sequencing depth, so the rows with the fewest censored cells are asked.
    """
    rows = np.flatnonzero(n_censored <= np.quantile(n_censored, 0.1))
    asked = centred[rows[sample_rows((len(rows), centred.shape[1]), _ASKED_ENTRIES)]]
    whole = _typical_size(asked) or _typical_size(centred) or 1.0
    trend = row_quantiles(asked.T, 0.5)
    residuals = asked - trend
    residuals -= row_quantiles(residuals, 0.5)[:, None]
    # In a table of a few rows most residuals are zero.
    unit = max(_typical_size(residuals), whole * (1e-3 if len(asked) > 10 else 0.3))
    trend += present_means(np.clip(residuals, -unit, unit, out=residuals), axis=0)
    return Background(trend - trend.mean(), unit)


def _typical_size(deviations: np.ndarray) -> float:
    """A standard deviation that neither outliers nor ties move."""
    sizes = np.abs(deviations[sample_rows(deviations.shape)])
    sizes[sizes == 0] = np.nan
    by_row = row_quantiles(sizes, 0.5)
    return 1.48 * float(np.median(by_row[by_row > 0])) if by_row.any() else 0.0
