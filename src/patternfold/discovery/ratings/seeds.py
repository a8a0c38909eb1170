"""Seeds: start from the raters of one item, and keep narrowing them to those who agree on one item more.

The members of a group rate each of its items at the same gap from their own offset, so they make a spike in
that item's histogram of gaps.
"""

import numpy as np

from patternfold.core.jit import kernel
from patternfold.discovery.candidates import Seed
from patternfold.discovery.ratings.data import Expectation, RatingLines, RatingsData, common
from patternfold.discovery.ratings.spikes import Scratch, SpikeLimits, find_spikes, keep_spike

_MOST_WORK = 2e10  # ratings visited; anchors past it are left out, which bounds the time
_TASK_WORK = 5e7
_CHAINS = 3  # from each anchor. More find a group that shares its items with others, and take longer.
_SEED_COLS = 6  # By then few chance raters are left, and tightening finds the other items.


def anchor_groups(data: RatingsData) -> list[np.ndarray]:
    """Groups of anchor columns, in random order."""
    options, by_col = data.options, data.by_col
    anchors = np.flatnonzero((np.diff(by_col.starts) >= options.min_rows) & (_spike_limits(data).lead >= 0))
    if options.cols:
        anchors = np.intersect1d(anchors, options.cols[:1])
    anchors = np.random.default_rng(options.random_state).permutation(anchors)
    visits = np.r_[0, np.cumsum(np.diff(data.by_row.starts)[by_col.members])]
    work = np.cumsum(np.diff(visits[by_col.starts])[anchors])
    if not len(anchors):
        return []
    anchors = anchors[: max(1, np.searchsorted(work, _MOST_WORK))]
    tasks = work[: len(anchors)] // _TASK_WORK
    return np.split(anchors, np.flatnonzero(np.diff(tasks)) + 1)


def spike_seeds(data: RatingsData, anchors: np.ndarray) -> list[Seed]:
    limits, n_cols = _spike_limits(data), len(data.usual.col_level)
    histogram = np.zeros((n_cols, 2 * limits.steps + 1), np.int32)
    scratch = Scratch(
        histogram, np.zeros(n_cols, np.int32), np.empty(n_cols + 1, np.int32), np.empty((_CHAINS, 4))
    )
    return [
        Seed(rows, cols, gain - data.col_costs[1, cols].sum() / 2, "spikes")
        for anchor in anchors
        for rows, cols, gain in _chains(data.by_row, data.by_col, data.usual, limits, scratch, anchor)
        if len(cols) >= max(min(data.options.min_cols, 3), len(limits.cols))
    ]


def _spike_limits(data: RatingsData) -> SpikeLimits:
    options, lead = data.options, np.zeros(len(data.usual.col_level), np.int8)
    if options.rows:
        cols, values, _ = common(data.by_row, np.array(options.rows))
        lead[:] = -1
        lead[cols] = np.clip(np.rint(values[:, 0]), 0, data.scale.steps)
    n_cols = max(_SEED_COLS, len(options.cols) + 1)
    lead_row = options.rows[0] if options.rows else -1
    return SpikeLimits(
        options.min_rows, n_cols, np.array(options.cols, np.int64), lead_row, lead, data.scale.steps
    )


@kernel
def _chains(
    by_row: RatingLines,
    by_col: RatingLines,
    usual: Expectation,
    limits: SpikeLimits,
    scratch: Scratch,
    anchor: int,
) -> list[tuple[np.ndarray, np.ndarray, float]]:
    """The rows, columns and total excess that each of the anchor's best spikes leads to."""
    start, count = by_col.starts[anchor], by_col.starts[anchor + 1] - by_col.starts[anchor]
    n_chains = (
        len(scratch.spikes) if len(limits.cols) or limits.lead_row >= 0 else count // (3 * limits.min_rows)
    )
    n_chains = min(max(n_chains, 1), len(scratch.spikes))
    rows, offsets = np.empty(count, np.int64), np.empty(count)
    cols, firsts = np.empty(limits.n_cols, np.int64), scratch.spikes[:n_chains].copy()
    seeds = []
    for chain in range(len(firsts)):
        for r in range(count):
            rows[r], offsets[r] = by_col.members[start + r], by_col.levels[start + r]
        cols[0], size, taken, gain = anchor, count, 1, 0.0
        while taken < limits.n_cols:
            # Chains part at the first column that is free to choose.
            is_fork = taken == max(len(limits.cols), 1)
            if is_fork and chain == 0:
                find_spikes(by_row, usual, limits, scratch, rows[:size], offsets, cols[:taken], firsts)
            elif not is_fork:
                find_spikes(
                    by_row, usual, limits, scratch, rows[:size], offsets, cols[:taken], scratch.spikes[:1]
                )
            spike = firsts[chain] if is_fork else scratch.spikes[0]
            if spike[1] < 0:
                break
            cols[taken] = int(spike[1])
            taken += 1
            gain += spike[0]
            size = keep_spike(by_col, limits.steps, spike, rows[:size], offsets, taken)
        seeds.append((rows[:size].copy(), cols[:taken].copy(), gain))
        if taken <= max(len(limits.cols), 1):
            break
    return seeds
