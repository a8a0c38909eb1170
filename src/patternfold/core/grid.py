"""Values as integers, so that 0.3 - 0.1 <= 0.2 holds and every search agrees on what fits δ.

Rows O and columns T are a pCluster when, for each two columns a and b of T, `difference(cells[x, a],
cells[x, b])` spans at most `grid.units(delta)` over the rows x of O.
"""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from patternfold.core.errors import check_choice
from patternfold.core.jit import helper, kernel
from patternfold.core.tightness import PATTERNS, pattern_values

MISSING = np.iinfo(np.int64).min
FAR = 1 << 62  # beyond any `difference`

# Differences wrap at 2**62 and a negative factor adds half a turn, so differences across a change of sign
# lie far from all others, and one search serves shifting and scaling.
_LARGEST = 1 << 57
_NEGATIVE = 1 << 61
_CENTRE = 1 << 60
_TURN = FAR - 1

_RELATIVE_TOLERANCE = 2e-9  # of the typical deviation: text files keep 10 to 12 digits
_STEPS_PER_TOLERANCE = 8
_SAMPLE_SIZE = 2048


class Grid(NamedTuple):
    """`cells` counts in units of `step`. `slack` is the rounding allowed for: 0 for short decimals."""

    cells: np.ndarray
    step: Fraction
    slack: int

    def units(self, delta: float) -> int:
        """δ on the grid."""
        # A δ that was itself computed, such as 0.3 - 0.1, may fall a hair short of the decimal it means.
        steps = Fraction(float(delta)) * (1 + Fraction(1, 1 << 46)) / self.step
        return min(math.floor(steps) + self.slack, 4 * _LARGEST)


@helper
def difference(a: int, b: int) -> int:
    """a - b plus a constant, never negative. Compare two of these; one alone means nothing."""
    return (a - b + _CENTRE) & _TURN


def to_grid(values: np.ndarray, pattern: str = "shift") -> Grid:
    """Put float values of any shape on a grid. NaN, and zero in a scaling pattern, become MISSING."""
    check_choice("pattern", pattern, PATTERNS)
    precision = float(np.finfo(values.dtype).eps)
    if pattern == "shift":
        numbers = np.ascontiguousarray(values, np.float64)
        magnitude, deviation = _typical_sizes(numbers)
        rounding = 2 * precision * magnitude
        tolerance = max(_RELATIVE_TOLERANCE * deviation, rounding * (1 if precision > 1e-10 else 4))
        return _decimal_grid(numbers, precision, rounding, tolerance) or _fine_grid(numbers, tolerance)

    # On logarithms, relative error is absolute error.
    grid = _fine_grid(pattern_values(values, pattern), max(_RELATIVE_TOLERANCE, 4 * precision))
    grid.cells[values < 0] += _NEGATIVE
    return grid


def _sample(numbers: np.ndarray) -> np.ndarray:
    """Some of the values that are neither missing nor zero, spread over all rows and columns."""
    pool = numbers.reshape(-1)
    sample = _spread_over(pool)
    sample = sample[np.abs(sample) > 0]
    return sample if len(sample) >= 100 else _spread_over(pool[np.abs(pool) > 0])


def _spread_over(pool: np.ndarray) -> np.ndarray:
    large_prime = 2_654_435_761
    return pool if len(pool) <= _SAMPLE_SIZE else pool[np.arange(_SAMPLE_SIZE) * large_prime % len(pool)]


def _typical_sizes(numbers: np.ndarray) -> tuple[float, float]:
    """The size of the larger values and the median deviation, neither of which an outlier moves."""
    sample = np.sort(_sample(numbers))
    if not len(sample):
        return 1.0, 1.0
    sizes = np.sort(np.abs(sample))
    high = sizes[int(0.99 * (len(sizes) - 1))]
    magnitude = float(sizes[sizes <= 16 * high][-1])
    deviations = np.sort(np.abs(sample - sample[len(sample) // 2]))
    deviations = deviations[deviations > 0]
    return magnitude, min(float(deviations[(len(deviations) - 1) // 2]), magnitude) if len(
        deviations
    ) else 0.0


def _decimal_grid(numbers: np.ndarray, precision: float, rounding: float, tolerance: float) -> Grid | None:
    """The exact grid, if the values are decimals too short to be mere rounding of something else."""
    cells = np.empty(numbers.shape, np.int64)
    for places in range(23):
        step = 10.0**-places
        if places and (step <= 4 * rounding or (places > 6 and step <= tolerance)):
            return None
        if not places and rounding > 4:  # So large that every float is whole.
            return None
        # Whole numbers are held exactly, so they get no allowance.
        allowance = 2 * precision if places else 0.0
        fits, largest, divisor = _round_decimals(
            numbers.reshape(-1), 10.0**places, allowance, cells.reshape(-1)
        )
        if fits and largest >= _LARGEST:
            return Grid(_round_far(numbers, step), Fraction(1, 10**places), 0)
        if fits:
            if divisor > 1:
                np.floor_divide(cells, divisor, out=cells, where=cells != MISSING)
            return Grid(cells, Fraction(max(divisor, 1), 10**places), 0)
    return None


@kernel
def _round_decimals(
    numbers: np.ndarray, scale: float, allowance: float, cells: np.ndarray
) -> tuple[bool, float, int]:
    """Fill `cells` if all scaled numbers are whole. Also gives the largest, and their common divisor."""
    largest, divisor = 0.0, 0
    for i in range(len(numbers)):
        scaled = numbers[i] * scale
        if np.isnan(scaled):
            cells[i] = MISSING
            continue
        whole = np.rint(scaled)
        if abs(scaled - whole) > allowance * abs(scaled):
            return False, largest, divisor
        largest = max(largest, abs(whole))
        cells[i] = rest = int(whole) if largest < _LARGEST else 0
        while divisor != 1 and rest:
            divisor, rest = abs(rest), divisor % abs(rest)
    return True, largest, divisor


def _fine_grid(numbers: np.ndarray, tolerance: float) -> Grid:
    step = max(tolerance / _STEPS_PER_TOLERANCE, 1e-300)
    # Rounding four values to the grid moves their pScore by up to two steps.
    return Grid(_round_far(numbers, step), Fraction(step), _STEPS_PER_TOLERANCE + 2)


def _round_far(numbers: np.ndarray, step: float) -> np.ndarray:
    """Round to steps, where a few values may lie beyond what an integer holds."""
    cells = np.empty(numbers.shape, np.int64)
    if not _round_steps(numbers.reshape(-1), step, cells.reshape(-1)):
        with np.errstate(over="ignore"):
            steps = np.rint(numbers / step)
        _bring_within_range(steps, numbers)
        _round_steps(steps.reshape(-1), 1.0, cells.reshape(-1))
    return cells


@kernel
def _round_steps(numbers: np.ndarray, step: float, cells: np.ndarray) -> bool:
    """Fill `cells`, unless a value is out of range."""
    for i in range(len(numbers)):
        steps = np.rint(numbers[i] / step)
        if abs(steps) >= _LARGEST:
            return False
        cells[i] = MISSING if np.isnan(steps) else int(steps)
    return True


def _bring_within_range(steps: np.ndarray, numbers: np.ndarray) -> None:
    """Remove offsets of whole rows and columns; values still out of range then match only their equals."""
    for axis in range(2 if steps.ndim == 2 else 0):
        sizes = np.nan_to_num(np.abs(steps), nan=np.inf)
        offsets = np.take_along_axis(steps, sizes.argmin(axis, keepdims=True), axis)
        steps -= np.where(np.isfinite(offsets) & (np.abs(offsets) > _LARGEST // 4), offsets, 0)
    far = np.abs(steps) >= _LARGEST
    distinct, which = np.unique(np.abs(numbers[far]), return_inverse=True)
    codes = np.random.default_rng(0).uniform(_LARGEST // 2, _LARGEST, len(distinct))
    steps[far] = np.copysign(codes[which], steps[far])
