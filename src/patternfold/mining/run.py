"""One run of the exact miner, from its options to its batches of clusters."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from patternfold.core.clock import Deadline
from patternfold.core.matrix import as_matrix
from patternfold.core.preparation import prepare
from patternfold.core.progress import progress_bar
from patternfold.core.workers import Workers
from patternfold.mining.advice import advise
from patternfold.mining.options import MiningOptions
from patternfold.mining.plan import Plan, make_plan
from patternfold.mining.planning import Resources
from patternfold.mining.schedule import run_in_order
from patternfold.mining.stopping import Stopped
from patternfold.mining.tree import NodePath, Outcome, PathRange
from patternfold.results.batch import Batch
from patternfold.results.clusters import Clusters


class Position(NamedTuple):
    """How far a run has come: `n_before` clusters precede `path`.

    `n_found` is larger when `max_clusters` cut a time slice short, so that some after `path` were given too.
    """

    path: NodePath
    n_before: int
    n_found: int


START = Position((0,), 0, 0)
_RECORDED = ("delta", "min_rows", "min_cols", "pattern", "transform", "pruning")


class Run:
    """`parameters` are the options that a result records."""

    def __init__(self, X: Any, options: MiningOptions) -> None:
        self.options, self._deadline = options, Deadline(options.time_limit)
        matrix = as_matrix(X, absent=options.absent, layer=options.layer)
        prepared = prepare(matrix, options.transform)
        self.matrix, self.notes = prepared.matrix, prepared.notes
        self.parameters = {"method": "mine"} | {name: getattr(options, name) for name in _RECORDED}

    def _check_time(self) -> None:
        if self._deadline.passed():
            raise Stopped(f"{self._deadline} was reached")

    def plan(self, resumable: bool = False) -> Plan | None:
        """Choose the search, and record the choice. For a `resumable` run it ignores the time limit."""
        options, work = self.options, math.inf if resumable else self._deadline.seconds * 1e9
        resources = Resources(options.pruning, options.n_jobs, options.client, self._check_time, work)
        plan = make_plan(self.matrix, options, resources)
        if plan is not None:
            self.parameters |= {"algorithm": plan.algorithm, "transposed": plan.transposed}
        return plan

    def batches(
        self, plan: Plan | None, start: Position = START, keep: bool = True
    ) -> Iterator[tuple[Batch, Position]]:
        """The clusters after `start` in order, each batch with the position after it. Raises Stopped."""
        if plan is None:
            return
        position, most = start, self.options.max_clusters
        whole = PathRange(start.path, (plan.search.n_roots,))
        with (
            progress_bar("Mining", self.options.progress) as show,
            Workers(plan, self.options.n_jobs, self.options.client) as workers,
        ):
            for outcome in run_in_order(workers, whole, keep, self._check_time):
                path, n_before, n_given = position
                total = n_before + outcome.n_found
                too_many = most is not None and total > most
                if most is not None and too_many:
                    position = Position(path, n_before, max(most, n_given))
                else:
                    position = Position(outcome.reached, total, max(total, n_given))
                batch = outcome.batch
                if keep and (too_many or n_given > n_before):
                    batch = batch.take(np.arange(n_given, min(total, position.n_found)) - n_before)
                show(_fraction_done(outcome), f"{position.n_found:,} clusters")
                yield batch, position
                if too_many:
                    raise Stopped(f"there are more than max_clusters={most} clusters")

    def explain_empty(self, plan: Plan | None) -> None:
        self.notes.append(advise(self.matrix, self.options, plan))

    def result(self, batches: Sequence[Batch], stopped: str | None = None) -> Clusters:
        return Clusters(self.matrix, batches, self.parameters, stopped=stopped, notes=self.notes)


def _fraction_done(outcome: Outcome) -> float:
    """As if all children of a node took equally long."""
    done, share = 0.0, 1.0
    for child, width in zip(outcome.reached, outcome.widths, strict=True):
        share /= width
        done += child * share
    return done
