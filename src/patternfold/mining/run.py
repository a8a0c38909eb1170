"""One run of the exact miner, from its options to its batches of clusters."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from patternfold.core.clock import Deadline
from patternfold.core.matrix import as_matrix
from patternfold.core.progress import progress_bar
from patternfold.core.recognition import as_given, recognise
from patternfold.core.steps import Steps, prepare
from patternfold.core.workers import thread_count
from patternfold.mining import reserve
from patternfold.mining.advice import advise
from patternfold.mining.building import Resources
from patternfold.mining.options import MiningOptions
from patternfold.mining.plan import Plan, Plans
from patternfold.mining.planning import on_grid
from patternfold.mining.relay import Relay, Standing
from patternfold.mining.tree import Outcome, Stopped
from patternfold.results.batch import Batch
from patternfold.results.clusters import Clusters


class Position(NamedTuple):
    """How far a run has come: `n_before` clusters precede `standing`, which is None at the start.

    `n_found` is larger when `max_clusters` cut a time slice short, so that some after it were given too; or
    when the clusters given were only a reserve, which a resumed run finds again in their proper order.
    """

    standing: Standing | None
    n_before: int
    n_found: int
    is_reserve: bool = False


START = Position(None, 0, 0)
ENDS_A_RUN = (Stopped, KeyboardInterrupt)
_RECORDED = ("delta", "min_rows", "min_cols", "pattern", "transform", "pruning")


def reason(cause: BaseException) -> str:
    return str(cause) if isinstance(cause, Stopped) else "it was interrupted"


class Run:
    """`parameters` are the options that a result records."""

    def __init__(self, X: Any, options: MiningOptions) -> None:
        self.options, self._deadline = options, Deadline(options.time_limit)
        matrix = as_matrix(X, absent=options.absent, layer=options.layer)
        matrix = recognise(matrix, may_be_cells=False) if options.transform == "auto" else as_given(matrix)
        self.matrix = prepare(matrix, Steps(options.transform, is_plain=True))[0]
        self.notes = list(self.matrix.preparation.reasons)
        self.parameters = {"method": "mine"} | {name: getattr(options, name) for name in _RECORDED}
        self._plans: Plans | None = None
        self._plan: Plan | None = None
        self._position = START
        self._reserve: Batch | None = None

    @property
    def resources(self) -> Resources:
        options = self.options
        return Resources(options.pruning, thread_count(options.n_jobs), options.client, self._check_time)

    def batches(
        self, start: Position = START, given: Sequence[Batch] = (), keep: bool = True
    ) -> Iterator[tuple[Batch, Position]]:
        """The clusters after `start` in order, each batch with the position after it. Raises Stopped.

        `given` holds those before `start`.
        """
        self._position = start
        try:
            yield from self._search(given, keep)
        except Stopped:
            if self._reserve is not None and self._reserve.size and not self._position.n_found:
                yield self._reserve, self._position._replace(n_found=self._reserve.size, is_reserve=True)
            raise
        if not self._position.n_found and keep:
            self.notes.append(advise(self.matrix, self.options, self._plan))

    def _search(self, given: Sequence[Batch], keep: bool) -> Iterator[tuple[Batch, Position]]:
        options, most = self.options, self.options.max_clusters
        if (gridded := on_grid(self.matrix, options)) is None:
            return
        self._plans = gridded.plans(options.min_rows, options.min_cols, options.algorithm, self.resources)
        with progress_bar("Mining", options.progress) as show:
            relay = Relay(self._plans, options, self._position.standing, given)
            self._follow(relay.plan)
            for outcome in relay.outcomes(keep, self._check_time):
                self._follow(relay.plan)
                standing, n_before, n_given, _ = self._position
                total = n_before + outcome.n_found
                too_many = most is not None and total > most
                if most is not None and too_many:
                    position = Position(standing, n_before, max(most, n_given))
                else:
                    position = Position(relay.standing, total, max(total, n_given))
                batch = outcome.batch
                if keep and (too_many or n_given > n_before):
                    batch = batch.take(np.arange(n_given, min(total, position.n_found)) - n_before)
                show(_fraction_done(outcome), f"{position.n_found:,} clusters")
                self._position = position
                yield batch, position
                if too_many:
                    raise Stopped(f"there are more than max_clusters={most} clusters")

    def _follow(self, plan: Plan) -> None:
        self._plan = plan
        self.parameters |= {"algorithm": plan.algorithm, "transposed": plan.transposed}

    def _check_time(self) -> None:
        deadline, plans = self._deadline, self._plans
        is_empty_handed = self._reserve is None and not self._position.n_found
        if is_empty_handed and reserve.is_due(deadline) and plans and plans.is_on_pairs():
            self._reserve = reserve.gather(plans.by_columns(), deadline, self.options.max_clusters)
        if deadline.passed():
            raise Stopped(f"{deadline} was reached")

    def result(self, batches: Sequence[Batch], stopped: str | None = None) -> Clusters:
        return Clusters(self.matrix, batches, self.parameters, stopped=stopped, notes=self.notes)


def _fraction_done(outcome: Outcome) -> float:
    """As if all children of a node took equally long."""
    done, share = 0.0, 1.0
    for child, width in zip(outcome.reached, outcome.widths, strict=True):
        share /= width
        done += child * share
    return done
