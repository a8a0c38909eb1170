"""Seeds: start from the raters of one item, and keep narrowing them to those who agree on one item more.

The members of a group rate each of its items at the same gap from their own offset, so they make a spike in
that item's histogram of gaps.
"""

from __future__ import annotations

import numpy as np

from patternfold.core.jit import kernel
from patternfold.discovery.space import Module
from patternfold.discovery.sparse.space import Lines, SparseSpace, Usual, common
from patternfold.discovery.sparse.spikes import Rules, Scratch, find_spikes, keep_spike

# Ratings visited. Anchors past the first figure are left out; below the second there is time for more chains.
_MOST_WORK, _EASY_WORK = 2e10, 4e8
_TASK_WORK, _TASK_ANCHORS = 5e7, 256
_MOST_CHAINS, _FEWEST_SEEDS = 6, 500
_SEED_COLS = 6
_WIDEST_SPIKE = 3


def plan_tasks(space: SparseSpace) -> list[tuple[np.ndarray, int]]:
    """Groups of anchor columns, in random order, each with the number of chains to start from an anchor."""
    request, by_col = space.request, space.by_col
    anchors = np.flatnonzero((np.diff(by_col.starts) >= request.min_rows) & (_rules(space).lead >= 0))
    if request.cols:
        anchors = np.intersect1d(anchors, request.cols[:1])
    anchors = np.random.default_rng(request.random_state).permutation(anchors)
    visits = np.r_[0, np.cumsum(np.diff(space.by_row.starts)[by_col.members])]
    work = np.cumsum(np.diff(visits[by_col.starts])[anchors])
    if not len(anchors):
        return []
    chains = int(np.clip(_EASY_WORK / work[-1], 2, max(_MOST_CHAINS, _FEWEST_SEEDS // len(anchors))))
    anchors = anchors[: max(1, np.searchsorted(work, _MOST_WORK))]
    tasks = work[: len(anchors)] // _TASK_WORK + np.arange(len(anchors)) // _TASK_ANCHORS
    return [(group, chains) for group in np.split(anchors, np.flatnonzero(np.diff(tasks)) + 1)]


def run_task(space: SparseSpace, task: tuple[np.ndarray, int]) -> list[Module]:
    anchors, chains = task
    rules, n_cols = _rules(space), len(space.usual.col_level)
    histogram = np.zeros((n_cols, 2 * rules.steps + 1), np.int32)
    scratch = Scratch(
        histogram, np.zeros(n_cols, np.int32), np.empty(n_cols + 1, np.int32), np.empty((chains, 4))
    )
    return [
        Module(rows, cols, True, gain - space.col_costs[1, cols].sum() / 2)
        for anchor in anchors
        for rows, cols, gain in _chains(space.by_row, space.by_col, space.usual, rules, scratch, anchor)
        if len(cols) >= max(min(space.request.min_cols, 3), len(rules.cols))
    ]


def _rules(space: SparseSpace) -> Rules:
    request, lead = space.request, np.zeros(len(space.usual.col_level), np.int8)
    if request.rows:
        cols, values, _ = common(space.by_row, np.array(request.rows))
        lead[:] = -1
        lead[cols] = np.clip(np.rint(values[:, 0]), 0, space.scale.steps)
    n_cols = max(_SEED_COLS, len(request.cols) + 1)
    widest = (
        _WIDEST_SPIKE
        if request.delta is None
        else int(min(request.delta / space.scale.step + 1.001, _WIDEST_SPIKE))
    )
    lead_row = request.rows[0] if request.rows else -1
    return Rules(
        request.min_rows, n_cols, np.array(request.cols, np.int64), lead_row, lead, space.scale.steps, widest
    )


@kernel
def _chains(
    by_row: Lines, by_col: Lines, usual: Usual, rules: Rules, scratch: Scratch, anchor: int
) -> list[tuple[np.ndarray, np.ndarray, float]]:
    """The rows, columns and total excess that each of the anchor's best spikes leads to."""
    start, count = by_col.starts[anchor], by_col.starts[anchor + 1] - by_col.starts[anchor]
    n_chains = (
        len(scratch.spikes) if len(rules.cols) or rules.lead_row >= 0 else count // (3 * rules.min_rows)
    )
    n_chains = min(max(n_chains, 1), len(scratch.spikes))
    rows, offsets = np.empty(count, np.int64), np.empty(count)
    cols, firsts = np.empty(rules.n_cols, np.int64), np.empty((n_chains, 4))
    seeds = []
    for chain in range(len(firsts)):
        for r in range(count):
            rows[r], offsets[r] = by_col.members[start + r], by_col.levels[start + r]
        cols[0], size, taken, gain = anchor, count, 1, 0.0
        while taken < rules.n_cols:
            # Chains part at the first column that is free to choose.
            is_fork = taken == max(len(rules.cols), 1)
            if is_fork and chain == 0:
                find_spikes(by_row, usual, rules, scratch, rows[:size], offsets, cols[:taken], firsts)
            elif not is_fork:
                find_spikes(
                    by_row, usual, rules, scratch, rows[:size], offsets, cols[:taken], scratch.spikes[:1]
                )
            spike = firsts[chain] if is_fork else scratch.spikes[0]
            if spike[1] < 0 or (taken > max(len(rules.cols), 3) and spike[0] < 2):
                break
            cols[taken] = int(spike[1])
            taken += 1
            gain += spike[0]
            size = keep_spike(by_col, rules.steps, spike, rows[:size], offsets, taken)
            if taken > max(len(rules.cols), 3) and size < 1.5 * rules.min_rows:
                break
        seeds.append((rows[:size].copy(), cols[:taken].copy(), gain))
        if taken <= max(len(rules.cols), 1):
            break
    return seeds
