"""What a subject's neighbours say that it will give a target.

A voter that has the target votes for its own rating plus the offset at which it agrees with the subject.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from patternfold.core.jit import bare_kernel
from patternfold.core.workers import Workers
from patternfold.recommender.comparisons import Comparisons, compare
from patternfold.recommender.selection import run_end
from patternfold.recommender.sides import Side, Subjects

_SUBJECTS_PER_TASK = 128


class Vote(NamedTuple):
    """One neighbour's part in a prediction. It votes for `rating + offset`."""

    neighbour: int
    rating: float
    offset: float
    weight: float
    shared: np.ndarray  # the items that a user neighbour agrees on, or the users that an item neighbour does
    compared: int


def count_votes(side: Side, subjects: np.ndarray, targets: np.ndarray, n_jobs: int | None) -> np.ndarray:
    """Two lines: each pair's total weight, and the weighted mean of its votes."""
    if len(subjects) <= _SUBJECTS_PER_TASK:
        return _poll_task(side, (subjects, targets))
    order = np.argsort(subjects, kind="stable")
    firsts = np.flatnonzero(np.diff(subjects[order], prepend=-1))
    parts = [order[a:b] for a, b in pairwise([*firsts[::_SUBJECTS_PER_TASK], len(order)])]
    totals = np.zeros((2, len(subjects)))
    with Workers(side, n_jobs) as workers:
        tasks = ((subjects[part], targets[part]) for part in parts)
        for part, sums in zip(parts, workers.map(_poll_task, tasks), strict=True):
            totals[:, part] = sums
    return totals


def list_votes(side: Side, known: Subjects, subject: int, target: int, most: int | None) -> list[Vote]:
    """The votes for one pair (all, or the `most` heaviest), heaviest first. The voters are among `known`."""
    work, span = Comparisons.allocate(side), side.ballots.span(target)
    voters, ratings = side.ballots.indices[span], side.ballots.ratings[span]
    compare(side, work, subject, np.array([target]))
    weights = work.weight[voters]
    own, own_levels = side.subjects.lists, np.full(len(side.voters.by_target.starts) - 1, np.nan)
    own_levels[own.indices[own.span(subject)]] = own.levels[own.span(subject)]
    votes = []
    for ballot in np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)][:most]:
        neighbour = int(side.voters.positions[voters[ballot]])
        theirs = known.lists.span(neighbour)
        targets = known.lists.indices[theirs]
        gaps = own_levels[targets] - known.lists.levels[theirs]
        high = work.high[voters[ballot]]
        shared = targets[(high - side.reach <= gaps) & (gaps <= high)]
        rating, offset, weight = map(float, (ratings[ballot], work.offset[voters[ballot]], weights[ballot]))
        votes.append(Vote(neighbour, rating, offset, weight, shared, int(np.isfinite(gaps).sum())))
    return votes


def _poll_task(side: Side, task: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    subjects, targets = task
    totals = np.zeros((2, len(subjects)))
    _poll(side, Comparisons.allocate(side), subjects, targets, totals)
    return totals


@bare_kernel
def _poll(
    side: Side, work: Comparisons, subjects: np.ndarray, targets: np.ndarray, totals: np.ndarray
) -> None:
    """Add up the votes. Each run of one subject is compared with its voters in a single pass."""
    ballots, weights, offsets, first = side.ballots, work.weight, work.offset, 0
    while first < len(subjects):
        subject, stop = subjects[first], run_end(subjects, first)
        compare(side, work, subject, targets[first:stop])
        for pair in range(first, stop):
            start, end = ballots.starts[targets[pair]], ballots.starts[targets[pair] + 1]
            voters, ratings = ballots.indices[start:end], ballots.ratings[start:end]
            total_weight = total_vote = 0.0
            for ballot in range(len(voters)):
                total_weight += weights[voters[ballot]]
                total_vote += weights[voters[ballot]] * (ratings[ballot] + offsets[voters[ballot]])
            totals[0, pair], totals[1, pair] = total_weight, total_vote / (total_weight or 1.0)
        first = stop
