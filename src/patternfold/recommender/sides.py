"""The ratings as the voting kernels read them.

The prediction model is symmetric. On the users' side the subjects are users and the targets items; on the
items' side it is the other way round. Voters are the subjects that may serve as neighbours.
"""

from typing import Any, NamedTuple

import numpy as np

from patternfold.core.ratings import Scale

# The work that one side may need to serve all its subjects, in gaps counted. Past it, only the busiest can
# vote. It trades accuracy for time from a few million ratings on.
_MOST_WORK = 6e9
# Weighing one pair of subjects takes as long as counting this many gaps.
_WORK_PER_PAIR = 12
# How fast a vote loses log weight as its offset leaves the gap in biases, for each standard deviation.
_DECAY = 2.25


class RatingLists(NamedTuple):
    """Ratings in CSR form. `levels` are the same ratings in steps from the bottom of the scale."""

    starts: np.ndarray
    indices: np.ndarray
    ratings: np.ndarray
    levels: np.ndarray

    @classmethod
    def of(cls, starts: Any, indices: np.ndarray, ratings: np.ndarray, scale: Scale) -> RatingLists:
        levels = scale.levels(np.clip(ratings, scale.low, scale.high)).view(np.uint8)
        # Numba would compile every kernel again for a read-only array, such as a saved result's.
        ratings = np.require(ratings, float, ["C", "W"])
        return cls(np.array(starts, np.int64), indices.astype(np.uint32), ratings, levels)

    def span(self, position: int) -> slice:
        return slice(self.starts[position], self.starts[position + 1])


class Subjects(NamedTuple):
    """Each subject's targets, its bias in steps, and its index among the voters (-1 if it is none)."""

    lists: RatingLists
    biases: np.ndarray
    voter_index: np.ndarray


class Voters(NamedTuple):
    """The busiest first. `by_target` lists the voters that have each target."""

    by_target: RatingLists
    biases: np.ndarray
    sizes: np.ndarray
    positions: np.ndarray  # among the subjects


class Side(NamedTuple):
    """Subjects are compared with `voters`, and votes are cast on `ballots`.

    `ballots` is `voters.by_target`, unless the target is a user who came after the fit.
    """

    subjects: Subjects
    voters: Voters
    ballots: RatingLists
    steps: int
    step: float
    reach: int  # δ in steps
    decay: float  # of a vote's log weight, for each step between its offset and the gap in biases


def make_side(table: Any, biases: np.ndarray, scale: Scale, reach: int, spread: float) -> Side:
    """`table` has a row per subject. `spread` is the ratings' standard deviation."""
    sizes = np.diff(table.indptr)
    popularity = np.bincount(table.indices, minlength=table.shape[1])
    busiest = np.argsort(-sizes, kind="stable")
    gaps = np.diff(np.r_[0, np.cumsum(popularity[table.indices])][table.indptr])
    costs = gaps + _WORK_PER_PAIR * np.minimum(gaps, len(sizes))
    chosen = busiest[: max(1, np.searchsorted(np.cumsum(costs[busiest]), _MOST_WORK))]
    voter_index = np.full(len(sizes), -1)
    voter_index[chosen] = np.arange(len(chosen))
    own, by_target = (
        RatingLists.of(lines.indptr, lines.indices, lines.data, scale)
        for lines in (table, table[chosen].T.tocsr())
    )
    in_steps = (biases / scale.step).astype(np.float32)
    return Side(
        Subjects(own, in_steps, voter_index),
        Voters(by_target, in_steps[chosen], np.maximum(sizes[chosen], 1).astype(np.float32), chosen),
        by_target,
        scale.steps,
        scale.step,
        reach,
        _DECAY * scale.step / (spread or 1.0),
    )
