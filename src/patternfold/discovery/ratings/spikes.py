"""Spikes in each column's histogram of the gaps between some rows' ratings and their offsets."""

import math
from typing import NamedTuple

import numpy as np

from patternfold.core.jit import helper
from patternfold.discovery.ratings.data import Expectation, RatingLines, advance

_SHAPES_PER_STEP = 4
_RAREST = 0.002  # the least share that chance puts at a gap, or a few stray ratings would make a spike
_WIDEST_SPIKE = 3  # In steps of the scale. A wider one holds most raters by chance.


class SpikeLimits(NamedTuple):
    """`lead` has the level of a row that must belong for each allowed column, and -1 for the others."""

    min_rows: int
    n_cols: int
    cols: np.ndarray
    lead_row: int
    lead: np.ndarray
    steps: int


class Scratch(NamedTuple):
    histogram: np.ndarray  # columns x gaps
    totals: np.ndarray
    touched: np.ndarray
    spikes: np.ndarray  # lines of (excess, column, first gap, last gap), the best first


@helper
def _base(offset: float, steps: int) -> int:
    """What to add to a row's level to get its gap's place in a histogram."""
    return steps - min(max(int(offset + 0.5), 0), steps)


@helper
def find_spikes(
    by_row: RatingLines,
    usual: Expectation,
    limits: SpikeLimits,
    scratch: Scratch,
    rows: np.ndarray,
    offsets: np.ndarray,
    cols: np.ndarray,
    spikes: np.ndarray,
) -> None:
    """Fill `spikes` with the tallest ones, one to a column; a column of -1 marks an unused line."""
    histogram, totals, touched = scratch.histogram, scratch.totals, scratch.touched
    n_touched, lead_base, mean, squares = 0, -1, 0.0, 0.0
    for r in range(len(rows)):
        base = _base(offsets[r], limits.steps)
        lead_base = base if rows[r] == limits.lead_row else lead_base
        mean += (usual.row_level[rows[r]] + base) / len(rows)
        squares += (usual.row_level[rows[r]] + base) ** 2 / len(rows)
        for place in range(by_row.starts[rows[r]], by_row.starts[rows[r] + 1]):
            col = np.uint32(by_row.members[np.uint64(place)])
            touched[np.uint32(n_touched)] = col
            n_touched += totals[col] == 0
            totals[col] += 1
            histogram[col, np.uint32(by_row.levels[np.uint64(place)] + base)] += 1
    for col in cols:
        totals[col] = 0

    n_gaps = histogram.shape[1]
    shapes = _chance_shapes(n_gaps, math.sqrt(usual.variance + max(squares - mean * mean, 0.0)))
    for line in range(len(spikes)):
        spikes[line, 0], spikes[line, 1] = -np.inf, -1
    needed = limits.cols[len(cols)] if len(cols) < len(limits.cols) else -1
    for col in touched[:n_touched]:
        if totals[col] >= limits.min_rows and limits.lead[col] >= 0 and (needed < 0 or col == needed):
            centre = min(max(mean + usual.col_level[col], 0.0), n_gaps - 1.0)
            shape = shapes[int(centre * _SHAPES_PER_STEP + 0.5)]
            peak = (
                limits.lead[col] + lead_base if lead_base >= 0 else _peak(histogram[col], totals[col], shape)
            )
            _offer(spikes, col, histogram[col], totals[col], shape, peak, limits)
        totals[col] = 0
        for gap in range(n_gaps):
            histogram[col, gap] = 0


@helper
def _chance_shapes(n_gaps: int, spread: float) -> np.ndarray:
    """The share of raters that chance puts at each gap, for each centre. Its tails are a logistic's."""
    n_centres = (n_gaps - 1) * _SHAPES_PER_STEP + 1
    by_distance, shapes = np.empty(n_centres, np.float32), np.empty((n_centres, n_gaps), np.float32)
    for distance in range(n_centres):
        near, far = distance / _SHAPES_PER_STEP - 0.5, distance / _SHAPES_PER_STEP + 0.5
        by_distance[distance] = (math.tanh(far / spread) - math.tanh(near / spread)) / 2 + _RAREST
    for centre in range(n_centres):
        for gap in range(n_gaps):
            shapes[centre, gap] = by_distance[abs(gap * _SHAPES_PER_STEP - centre)]
    return shapes


@helper
def _peak(counts: np.ndarray, total: int, shape: np.ndarray) -> int:
    """The gap whose count most exceeds chance."""
    best, peak = np.float32(-np.inf), 0
    for gap in range(len(counts)):
        seen, expected = np.float32(counts[gap]), np.float32(total) * shape[gap]
        excess = (seen - expected) * abs(seen - expected) / (seen + expected + expected + np.float32(2))
        peak, best = gap if excess > best else peak, max(best, excess)
    return peak


@helper
def _offer(
    spikes: np.ndarray,
    col: int,
    counts: np.ndarray,
    total: int,
    shape: np.ndarray,
    peak: int,
    limits: SpikeLimits,
) -> None:
    """Rank the best window around `peak` among the spikes, by its binomial deviance."""
    best, low, high = spikes[-1, 0], -1, -1
    for first in range(max(peak - _WIDEST_SPIKE + 1, 0), peak + 1):
        seen, share = 0, 0.0
        for last in range(first, min(first + _WIDEST_SPIKE, len(counts))):
            seen, share = seen + counts[last], min(share + shape[last], 0.99)
            surplus = seen - total * share
            # Pearson's statistic bounds the deviance, and needs no logarithm.
            if (
                last < peak
                or seen < limits.min_rows
                or surplus * abs(surplus) <= best * total * share * (1 - share)
            ):
                continue
            rest = total - seen
            excess = seen * math.log(seen / (total * share))
            excess += rest * math.log(rest / (total * (1 - share))) if rest else 0.0
            if math.copysign(excess, surplus) > best:
                best, low, high = math.copysign(excess, surplus), first, last
    if low >= 0:
        line = len(spikes) - 1
        while line and spikes[line - 1, 0] < best:
            for field in range(spikes.shape[1]):
                spikes[line, field] = spikes[line - 1, field]
            line -= 1
        spikes[line, 0], spikes[line, 1], spikes[line, 2], spikes[line, 3] = best, col, low, high


@helper
def keep_spike(
    by_col: RatingLines, steps: int, spike: np.ndarray, rows: np.ndarray, offsets: np.ndarray, n_cols: int
) -> int:
    """Move the spike's rows to the front, with offsets that take in its column. Return their number."""
    place, stop, kept = by_col.starts[int(spike[1])], by_col.starts[int(spike[1]) + 1], 0
    for r in range(len(rows)):
        place = advance(by_col.members, place, stop, rows[r])
        if place < stop and by_col.members[place] == rows[r]:
            level = by_col.levels[place]
            if spike[2] <= level + _base(offsets[r], steps) <= spike[3]:
                seen = level + steps - (spike[2] + spike[3]) / 2
                rows[kept], offsets[kept] = rows[r], offsets[r] + (seen - offsets[r]) / n_cols
                kept += 1
    return kept
