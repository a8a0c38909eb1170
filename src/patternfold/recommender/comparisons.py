"""Compare one subject with many voters at once.

A pair's gaps are the differences of their ratings, in steps, on the targets that both have. The targets whose
gaps lie in the fullest window of width δ are the pair's largest maximal dimension set: they are "shared".
Each voter under comparison gets a column of a histogram of gaps, so that every later step is a loop along
a row, which compiles to vector instructions.
"""

from typing import Any, NamedTuple

import numpy as np

from patternfold.core.jit import bare_helper, bare_kernel
from patternfold.recommender.sides import Side
from patternfold.stats.agreement import similarity

# A window's merit is its count times 128, less its place in the order 0, +1, -1, +2, ... of distance from
# the window at the expected gap. So one maximum finds the fullest, breaks ties and remembers where it was.
_COUNT_SHIFT = 7


class Comparisons(NamedTuple):
    """Work space. Columns count from 1: column 0 takes the gaps of every voter that is not compared."""

    # By voter, with a spare entry at the end
    column: np.ndarray
    weight: np.ndarray
    offset: np.ndarray
    high: np.ndarray  # the largest gap in the best window
    # By column
    voter: np.ndarray
    histogram: np.ndarray  # flat, of shape (row, column); row 0 is empty and row 1 is the gap -steps
    expected_row: np.ndarray  # where the window around the gap in biases ends
    merit: np.ndarray  # of the best window
    shared: np.ndarray  # its count
    mean: np.ndarray  # of its gaps
    compared: np.ndarray
    voter_size: np.ndarray
    expected: np.ndarray  # the gap in biases
    trust: np.ndarray

    @classmethod
    def allocate(cls, side: Side) -> Comparisons:
        size = len(side.voters.sizes) + 1
        column, voter = np.zeros((2, size), np.uint32)
        histogram = np.empty(size * (2 * side.steps + 2), np.int32)
        voter[0] = size - 1
        integers, floats = np.empty((2, size), np.int32), np.empty((9, size), np.float32)
        floats[:, 0] = 1
        return cls._make([column, *floats[:3], voter, histogram, *integers, *floats[3:]])


@bare_kernel
def compare(side: Side, work: Comparisons, subject: int, targets: np.ndarray) -> None:
    """Set the weight and offset of each voter that has one of `targets`."""
    width = _assign_columns(side, work, targets)
    _count_gaps(side, work, subject, width)
    _slide_window(side, work, subject, width)
    _measure_windows(side, work, width)
    _weigh(side, work, subject, width)


@bare_helper
def _assign_columns(side: Side, work: Comparisons, targets: np.ndarray) -> int:
    """Return the histogram's width."""
    ballots, n_voters = side.ballots, len(side.voters.sizes)
    n_ballots = 0
    for target in targets:
        n_ballots += ballots.starts[target + 1] - ballots.starts[target]
    if n_ballots > 2 * n_voters:
        for voter in range(n_voters):
            work.column[voter], work.voter[voter + 1] = voter + 1, voter
        return n_voters + 1
    width = 1
    for target in targets:
        for ballot in ballots.indices[ballots.starts[target] : ballots.starts[target + 1]]:
            if not work.column[ballot]:
                work.column[ballot], work.voter[width] = width, ballot
                width += 1
    return width


@bare_helper
def _count_gaps(side: Side, work: Comparisons, subject: int, width: int) -> None:
    own, theirs = side.subjects.lists, side.voters.by_target
    histogram, columns, stride = work.histogram, work.column, np.uint64(width)
    used = histogram[: (2 * side.steps + 2) * width]
    for slot in range(len(used)):
        used[slot] = 0
    for cell in range(own.starts[subject], own.starts[subject + 1]):
        start, stop = theirs.starts[own.indices[cell]], theirs.starts[own.indices[cell] + 1]
        voters, levels = theirs.indices[start:stop], theirs.levels[start:stop]
        top_row = np.uint64(1 + side.steps + np.int64(own.levels[cell]))
        for other in range(len(voters)):
            histogram[(top_row - levels[other]) * stride + columns[voters[other]]] += 1


@bare_helper
def _slide_window(side: Side, work: Comparisons, subject: int, width: int) -> None:
    """Find each column's fullest window, and leave the histogram summed down its columns."""
    merits, expected_rows, n_rows = work.merit[:width], work.expected_row, 2 * side.steps + 2
    merits[0] = expected_rows[0] = 0
    for column in range(1, len(merits)):
        voter = work.voter[column]
        work.expected[column] = side.subjects.biases[subject] - side.voters.biases[voter]
        row = int(work.expected[column] + np.float32(side.steps + side.reach / 2 + 1.5))
        merits[column], expected_rows[column] = 0, min(max(row, 1), n_rows - 1)
        work.voter_size[column] = side.voters.sizes[voter]
    for row in range(1, n_rows):
        sums, above = work.histogram[row * width :], work.histogram[(row - 1) * width :]
        outside = work.histogram[max(row - side.reach - 1, 0) * width :]
        for column in range(len(merits)):
            sums[column] = total = np.int32(sums[column] + above[column])
            twice = np.int32(2 * (expected_rows[column] - row))
            merit = np.int32(((total - outside[column]) << _COUNT_SHIFT) - max(twice, np.int32(~twice)))
            merits[column] = max(merits[column], merit)


@bare_helper
def _measure_windows(side: Side, work: Comparisons, width: int) -> None:
    """Read each best window's count, mean and upper end from its merit and the summed histogram."""
    sums, totals = work.histogram, work.histogram[(2 * side.steps + 1) * width :]
    for column in range(width):
        shared = -(-work.merit[column] >> _COUNT_SHIFT)
        place = (shared << _COUNT_SHIFT) - work.merit[column]
        row = work.expected_row[column] - ((place >> 1) ^ -(place & 1))
        # Summation by parts: the gaps fall short of the window's top by the sum of its partial counts.
        shortfall = -side.reach * sums[np.uint64(max(row - side.reach - 1, 0) * width + column)]
        for below in range(1, side.reach + 1):
            shortfall += sums[np.uint64(max(row - below, 0) * width + column)]
        work.high[work.voter[column]] = high = row - 1 - side.steps
        work.mean[column] = np.float32(high * shared - shortfall) / np.float32(max(shared, 1))
        work.shared[column], work.compared[column] = shared, totals[column]


@bare_helper
def _weigh(side: Side, work: Comparisons, subject: int, width: int) -> None:
    """A voter weighs its similarity, times exp(-decay * |offset - gap in biases|). Frees the columns."""
    starts, decay = side.subjects.lists.starts, np.float32(side.decay)
    own_size: Any = np.float32(max(starts[subject + 1] - starts[subject], 1))
    for column in range(width):
        work.trust[column] = np.exp(-decay * abs(work.mean[column] - work.expected[column]))
    for column in range(width):
        work.trust[column] *= similarity(
            work.shared[column], work.compared[column], own_size, work.voter_size[column]
        )
    for column in range(1, width):
        voter = work.voter[column]
        work.weight[voter], work.offset[voter] = work.trust[column], work.mean[column] * side.step
        work.column[voter] = 0
    work.weight[side.subjects.voter_index[subject]] = 0  # For a subject that is no voter, the spare entry.
