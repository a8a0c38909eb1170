"""One-byte stand-ins for grid values, so that 32 cells are compared in one instruction.

Two cells of a cluster whose exact differences agree within δ have code differences that agree within
`reach`, modulo 256. The reverse need not hold, so codes only rule things out.
"""

from typing import Any, NamedTuple

import numpy as np

from patternfold.core.grid import MISSING
from patternfold.core.jit import bare_helper, bare_kernel
from patternfold.mining.primitives import at

LANES = 32
_WIDEST_REACH = 24  # Finer codes blur δ less, but wrap round and agree by chance more often.
_MOST_SHIFT = 53  # keeps the grid's sign bit out of the byte
_NOISE = 1021  # a prime, so that no two lines repeat it in step
_SAMPLE = 512  # 2 x 2 blocks, to measure `chance`


class ByteCodes(NamedTuple):
    """`bytes` has lines padded to whole vectors. `chance` is how often unrelated cells agree."""

    bytes: np.ndarray
    reach: int
    blur: int  # how far below zero the codes of a pScore of zero may come
    chance: float


NO_CODES = ByteCodes(np.zeros((0, 0), np.uint8), 0, 0, 1.0)


def encode(lines: np.ndarray, delta: int) -> ByteCodes:
    """Codes for a 2-D array of grid values."""
    shift = min((delta // _WIDEST_REACH).bit_length(), _MOST_SHIFT)
    blur = min(shift, 1)  # Truncating each of four values moves their pScore by less than two units.
    reach = -(-delta >> shift) + blur
    n_lines, length = lines.shape
    # Noise stands in for missing cells and padding, so that they seldom agree with anything.
    rng = np.random.default_rng(0)
    noise = rng.integers(256, size=_NOISE, dtype=np.uint8)
    codes = np.empty((n_lines, -(-length // LANES) * LANES), np.uint8)
    _fill_codes(lines, shift, noise, codes)

    (x, y), (a, b) = rng.integers(n_lines, size=(2, _SAMPLE)), rng.integers(length, size=(2, _SAMPLE))
    agree = codes[x, a] - codes[x, b] - codes[y, a] + codes[y, b] + np.uint8(reach) <= 2 * reach
    return ByteCodes(
        codes, reach, blur, max(float(np.mean(agree & (x != y) & (a != b))), (2 * reach + 1) / 256)
    )


@bare_kernel
def _fill_codes(lines: np.ndarray, shift: int, noise: np.ndarray, codes: np.ndarray) -> None:
    for line in range(len(codes)):
        for i in range(codes.shape[1]):
            value = lines[line, i] if i < lines.shape[1] else MISSING
            codes[line, i] = value >> shift if value != MISSING else noise[(line * (i + 1) + i) % _NOISE]


@bare_helper
def count_agreeing(tally: np.ndarray, first: np.ndarray, second: np.ndarray, offset: Any, width: int) -> None:
    """Add one to `tally` wherever first - second + offset lies in 0..width, modulo 256."""
    offset_byte, width_byte = np.uint8(offset), np.uint8(width)
    for i in range(len(tally)):
        tally[i] = np.uint8(tally[i] + np.uint8(np.uint8(first[i] - second[i] + offset_byte) <= width_byte))


@bare_helper
def compare_rows(tally: np.ndarray, first: np.ndarray, second: np.ndarray, anchor: int, reach: int) -> None:
    """Add one to `tally` for each column on which two rows' codes may fit δ together with `anchor`."""
    count_agreeing(
        tally, first, second, reach - np.int64(first[at(anchor)]) + np.int64(second[at(anchor)]), 2 * reach
    )


@bare_helper
def screen_lag(codes: ByteCodes, n_rows: int, min_rows: int) -> tuple[int, int]:
    """How many following rows to compare each row with, and how many of those pairs a cluster makes agree.

    Of `min_rows` members among `n_rows` rows, most are followed closely by another. The lag is 0 where chance
    would pass the test as well.
    """
    lag = 2 * (n_rows - min_rows) // min_rows + 1
    needed = min_rows - 1 - (n_rows - min_rows) // lag
    return (lag if 2 * n_rows * lag * codes.chance < needed else 0), needed


@bare_helper
def count_promising(
    codes: ByteCodes,
    rows: np.ndarray,
    anchor: int,
    lag: int,
    needed: int,
    tally: np.ndarray,
    totals: np.ndarray,
) -> int:
    """Fill `totals` with each column's agreeing close pairs of `rows`; count those that have `needed`."""
    lines, width = codes.bytes, len(tally)
    for col in range(width):
        tally[col] = totals[col] = 0
    unflushed = 0
    for i in range(len(rows)):
        first = lines[at(rows[i])]
        for j in range(i + 1, min(i + lag + 1, len(rows))):
            second = lines[at(rows[j])]
            compare_rows(tally, first, second, anchor, codes.reach)
            unflushed += 1
            if unflushed == 255:
                unflushed = 0
                for col in range(width):
                    totals[col] += tally[col]
                    tally[col] = 0
    promising = 0
    for col in range(width):
        totals[col] += tally[col]
        promising += totals[col] >= needed
    return promising
