"""What a subject's neighbours say that it will give a target.

The subjects are users and the targets items, or the other way round: the model is symmetric. A neighbour
that has the target votes for its own rating plus the offset at which it agrees with the subject.
"""

from __future__ import annotations

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from patternfold.core.jit import bare_helper, bare_kernel
from patternfold.core.ratings import Scale
from patternfold.core.workers import Workers
from patternfold.stats.agreement import best_window, similarity

# Rating comparisons that one side may need to serve all its subjects. Past it, only the busiest can vote.
_BUDGET = 6e9
_SUBJECTS_PER_TASK = 128


class Side(NamedTuple):
    """The subjects' ratings by subject, and the voters' ratings by target."""

    starts: np.ndarray
    targets: np.ndarray
    levels: np.ndarray
    biases: np.ndarray
    voters: np.ndarray  # the subjects that may be neighbours
    voter_starts: np.ndarray
    voter_index: np.ndarray  # positions in `voters`
    voter_ratings: np.ndarray
    voter_slots: np.ndarray  # plus a subject's level, this is where their gap is counted
    steps: int
    step: float
    reach: int
    surprise_cost: float  # how fast a vote loses weight as its offset leaves the gap between the two biases


class Pairs(NamedTuple):
    """One subject's comparison with each voter, valid where `subject` names it."""

    histogram: np.ndarray
    subject: np.ndarray
    weight: np.ndarray
    offset: np.ndarray
    low: np.ndarray
    high: np.ndarray
    gaps: np.ndarray
    counts: np.ndarray


def make_side(table: Any, biases: np.ndarray, scale: Scale, reach: int, spread: float) -> Side:
    """`table` has a row per subject. `reach` is δ in steps, and `spread` the ratings' standard deviation."""
    sizes = np.diff(table.indptr)
    popularity = np.bincount(table.indices, minlength=table.shape[1])
    busiest = np.argsort(-sizes, kind="stable")
    costs = np.diff(np.r_[0, np.cumsum(popularity[table.indices])][table.indptr])
    voters = np.sort(busiest[: max(1, np.searchsorted(np.cumsum(costs[busiest]), _BUDGET))])
    by_target = table[voters].T.tocsr()
    index = by_target.indices.astype(np.uint32)
    return Side(
        table.indptr.astype(np.int64),
        table.indices.astype(np.uint32),
        scale.levels(table.data),
        biases,
        voters,
        by_target.indptr.astype(np.int64),
        index,
        by_target.data.astype(float, copy=False),
        _slots(index, scale.levels(by_target.data), scale.steps),
        scale.steps,
        scale.step,
        reach,
        2 / (spread or 1.0),
    )


def _slots(index: np.ndarray, levels: np.ndarray, steps: int) -> np.ndarray:
    return index * np.uint32(2 * steps + 1) + (steps - levels).astype(np.uint32)


def narrow(side: Side, targets: np.ndarray) -> Side:
    """The side with only the voters that have one of `targets`. Votes on those targets do not change."""
    is_wanted = np.zeros(len(side.voter_starts) - 1, bool)
    is_wanted[targets] = True
    is_needed = np.zeros(len(side.voters), bool)
    is_needed[side.voter_index[np.repeat(is_wanted, np.diff(side.voter_starts))]] = True
    if is_needed.mean() > 0.5:
        return side
    kept = np.flatnonzero(is_needed[side.voter_index])
    index = (np.cumsum(is_needed) - 1).astype(np.uint32)[side.voter_index[kept]]
    levels = side.steps - side.voter_slots[kept] % (2 * side.steps + 1)
    return side._replace(
        voters=side.voters[is_needed],
        voter_starts=np.searchsorted(kept, side.voter_starts),
        voter_index=index,
        voter_ratings=side.voter_ratings[kept],
        voter_slots=_slots(index, levels, side.steps),
    )


def count_votes(side: Side, subjects: np.ndarray, targets: np.ndarray, n_jobs: int | None) -> np.ndarray:
    """Two lines: each pair's total weight, and its weighted sum of votes. Position -1 gets none."""
    known = np.flatnonzero((subjects >= 0) & (targets >= 0))
    order = known[np.argsort(subjects[known], kind="stable")]
    firsts = np.flatnonzero(np.diff(subjects[order], prepend=-1))
    if len(firsts) > _SUBJECTS_PER_TASK:
        side = narrow(side, targets[order])
    parts = [order[a:b] for a, b in pairwise([*firsts[::_SUBJECTS_PER_TASK], len(order)])]
    totals = np.zeros((2, len(subjects)))
    with Workers(side, n_jobs) as workers:
        tasks = ((subjects[part], targets[part]) for part in parts)
        for part, (sums, _) in zip(parts, workers.map(poll, tasks), strict=True):
            totals[:, part] = sums
    return totals


def poll(side: Side, task: tuple[np.ndarray, np.ndarray]) -> tuple[np.ndarray, Pairs]:
    """The totals for (subjects, targets), and the comparisons that served the last subject."""
    n_voters, n_gaps = len(side.voters), 2 * side.steps + 1
    pairs = Pairs(
        np.zeros(n_voters * n_gaps, np.int32),
        np.full(n_voters, -1),
        np.empty(n_voters),
        np.empty(n_voters),
        *np.empty((2, n_voters), np.int8),
        *np.empty((2, n_gaps), np.int64),
    )
    subjects, targets = (positions.astype(np.int64) for positions in task)
    totals = np.zeros((2, len(subjects)))
    _poll(side, pairs, subjects, targets, totals)
    return totals, pairs


@bare_kernel
def _poll(side: Side, pairs: Pairs, subjects: np.ndarray, targets: np.ndarray, totals: np.ndarray) -> None:
    """Add up the votes. Each run of one subject is compared with all voters in a single pass."""
    comparisons = 0
    for query in range(len(subjects)):
        subject, target = subjects[query], targets[query]
        if query == 0 or subject != subjects[query - 1]:
            if comparisons * 16 > len(pairs.histogram):
                for slot in range(len(pairs.histogram)):
                    pairs.histogram[slot] = 0
            elif comparisons:
                _tally(side, pairs.histogram, subjects[query - 1], -1)
            comparisons = _tally(side, pairs.histogram, subject, 1)
        weights = votes = 0.0
        for cell in range(side.voter_starts[target], side.voter_starts[target + 1]):
            voter = side.voter_index[cell]
            if pairs.subject[voter] != subject:
                _compare(side, pairs, subject, voter)
            weights += pairs.weight[voter]
            votes += pairs.weight[voter] * (side.voter_ratings[cell] + pairs.offset[voter])
        totals[0, query], totals[1, query] = weights, votes


@bare_helper
def _tally(side: Side, histogram: np.ndarray, subject: int, change: int) -> int:
    """Count the subject's gaps to every voter, over the targets that both have. Return how many there are."""
    comparisons = 0
    for own in range(side.starts[subject], side.starts[subject + 1]):
        target, level = side.targets[own], np.uint32(side.levels[own])
        start, stop = side.voter_starts[target], side.voter_starts[target + 1]
        for cell in range(start, stop):
            histogram[side.voter_slots[np.uint64(cell)] + level] += change
        comparisons += stop - start
    return comparisons


@bare_helper
def _compare(side: Side, pairs: Pairs, subject: int, voter: int) -> None:
    """Turn one voter's counts into a weight and an offset."""
    first = voter * (2 * side.steps + 1)
    size = compared = 0
    for gap in range(2 * side.steps + 1):
        count = pairs.histogram[np.uint64(first + gap)]
        pairs.gaps[np.uint64(size)], pairs.counts[np.uint64(size)] = gap - side.steps, count
        size += count > 0
        compared += count
    other = side.voters[voter]
    pairs.subject[voter], pairs.weight[voter], pairs.offset[voter] = subject, 0.0, 0.0
    if not compared or other == subject:
        return
    expected = side.biases[subject] - side.biases[other]
    shared, low, high, mean = best_window(pairs.gaps, pairs.counts, size, side.reach, expected / side.step)
    own_size, other_size = (
        side.starts[subject + 1] - side.starts[subject],
        side.starts[other + 1] - side.starts[other],
    )
    trust = np.exp(-side.surprise_cost * abs(mean * side.step - expected))
    pairs.weight[voter] = trust * similarity(shared, compared, own_size, other_size)
    pairs.offset[voter], pairs.low[voter], pairs.high[voter] = mean * side.step, low, high
