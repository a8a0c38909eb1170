"""One call of the exact miner: its checked options, and the run that they lead to."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from patternfold.core.clock import Deadline
from patternfold.core.errors import check_choice, check_integer, check_number
from patternfold.core.matrix import as_matrix
from patternfold.core.preparation import prepare
from patternfold.core.progress import progress_bar
from patternfold.core.tightness import PATTERNS
from patternfold.core.workers import Workers, thread_count
from patternfold.mining.advice import advise
from patternfold.mining.plan import Plan, Thresholds, make_plan
from patternfold.mining.planning import ALGORITHMS, PRUNINGS, Means
from patternfold.mining.schedule import run_in_order
from patternfold.mining.stopping import Stopped, check_time
from patternfold.mining.tree import Outcome, Path, Task
from patternfold.results.batch import Batch
from patternfold.results.clusters import Clusters


class Position(NamedTuple):
    """How far a run has come: `n_before` clusters precede `path`.

    `n_found` is larger when `max_clusters` cut a stint short, and some clusters after `path` were handed on.
    """

    path: Path
    n_before: int
    n_found: int


START = Position((0,), 0, 0)


class Run:
    """See `mine` for the options. `parameters` are those that a result records."""

    def __init__(
        self,
        X: Any,
        delta: float,
        min_rows: int,
        min_cols: int,
        *,
        pattern: str = "shift",
        transform: str = "none",
        algorithm: str = "auto",
        pruning: str = "block",
        n_jobs: int | None = -1,
        time_limit: float | None = None,
        max_clusters: int | None = None,
        client: Any = None,
        progress: bool = False,
        absent: str | None = None,
        layer: str | None = None,
    ) -> None:
        check_choice("pattern", pattern, PATTERNS)
        check_choice("transform", transform, ("none", "log2"))
        check_choice("algorithm", algorithm, ALGORITHMS)
        check_choice("pruning", pruning, PRUNINGS)
        if pruning == "symmetric" and algorithm == "auto":
            algorithm = "pairs"  # Only that search prunes so.
        self.wanted = Thresholds(
            check_number("delta", delta),
            check_integer("min_rows", min_rows, 2),
            check_integer("min_cols", min_cols, 2),
            pattern,
        )
        self._means = Means(pruning, thread_count(n_jobs), client, partial(check_time, Deadline(time_limit)))
        self._time_limit = time_limit
        self._max_clusters = None if max_clusters is None else check_integer("max_clusters", max_clusters, 1)
        self.algorithm, self._progress = algorithm, progress
        self.matrix, _, _, self.notes = prepare(as_matrix(X, absent=absent, layer=layer), transform)
        self.parameters = {
            "method": "mine",
            **self.wanted._asdict(),
            "transform": transform,
            "pruning": pruning,
        }

    def plan(self, resumable: bool = False) -> Plan | None:
        """Choose the search, and record the choice. For a `resumable` run it ignores the time limit."""
        means = self._means
        if self._time_limit is not None and not resumable:
            means = means._replace(work_allowed=self._time_limit * 1e9)
        plan = make_plan(self.matrix, self.wanted, self.algorithm, means)
        if plan is not None:
            self.parameters |= {"algorithm": plan.algorithm, "transposed": plan.transposed}
        return plan

    def batches(
        self, plan: Plan | None, start: Position = START, keep: bool = True
    ) -> Iterator[tuple[Batch, Position]]:
        """The clusters after `start` in order, each batch with the position after it. Raises Stopped."""
        if plan is None:
            return
        position, most = start, self._max_clusters
        whole = Task(start.path, (plan.search.n_roots,))
        with (
            progress_bar("Mining", self._progress) as show,
            Workers(plan, self._means.n_jobs, self._means.client) as workers,
        ):
            for outcome in run_in_order(workers, whole, keep, self._means.check_time):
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
        self.notes.append(advise(self.matrix, self.wanted, plan))

    def result(self, batches: Sequence[Batch], stopped: str | None = None) -> Clusters:
        return Clusters(self.matrix, batches, self.parameters, stopped=stopped, notes=self.notes)


def _fraction_done(outcome: Outcome) -> float:
    """As if all children of a node took equally long."""
    done, share = 0.0, 1.0
    for child, width in zip(outcome.reached, outcome.widths, strict=True):
        share /= width
        done += child * share
    return done
