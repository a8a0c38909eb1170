"""Handing tasks to workers, cutting up those that prove heavy, and putting the outcomes in order."""

import heapq
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import islice, pairwise

from patternfold.core.workers import POLL_SECONDS, Workers
from patternfold.mining.plan import Plan
from patternfold.mining.tree import NodePath, Outcome, PathRange

_SHORTEST_SLICE = 3_000_000  # Python spends about a twentieth of this on each.
_LONGEST_SLICE = 150_000_000  # A stop waits for one.
_REMOTE_SLICES = (40_000_000, 500_000_000)  # Longer, since Dask spends milliseconds on each.
_SLICES_PER_WORKER = 24  # of the work so far, so that workers end within a few percent of each other
_SLICES_ALONE = 6  # A change of leader repeats part of one.
_MOST_HELD_BYTES = 100_000_000  # of outcomes that wait for an earlier one
_MOST_HELD_WORK = 10**10  # What is held is lost if the run stops.


class Schedule:
    """The earliest task always goes first, so that few outcomes wait for an earlier one.

    `reached` is the path before which everything has been handed on.
    """

    def __init__(self, whole: PathRange, n_workers: int, remote: bool = False) -> None:
        self.reached, self._end = whole
        self.n_workers = n_workers
        self._slices = _REMOTE_SLICES if remote else (_SHORTEST_SLICE, _LONGEST_SLICE)
        roots = range(whole.start[0] + 1, whole.stop[0])[: n_workers - 1]
        bounds = [whole.start, *((root,) for root in roots), whole.stop]
        self._waiting = [PathRange(start, stop) for start, stop in pairwise(bounds) if start < stop]
        self._held: dict[NodePath, Outcome] = {}
        self._held_bytes = self._held_work = self._work = self._n_running = 0

    @property
    def finished(self) -> bool:
        return self.reached >= self._end

    def take(self) -> tuple[PathRange, int] | None:
        """The next task and its budget, if one should start now."""
        if not self._waiting or (
            self._held_bytes > _MOST_HELD_BYTES and self._waiting[0].start > self._next()
        ):
            return None
        self._n_running += 1
        # Time slices lengthen with the run: short ones spread the start and even out the end, but cost more.
        share = self._work // (_SLICES_PER_WORKER * self.n_workers if self.n_workers > 1 else _SLICES_ALONE)
        return heapq.heappop(self._waiting), min(max(share, self._slices[0]), self._slices[1])

    def finish(self, task: PathRange, outcome: Outcome) -> None:
        self._n_running -= 1
        self._work += outcome.work
        self._held[task.start] = outcome
        self._held_bytes += outcome.batch.nbytes
        self._held_work += outcome.work
        if outcome.reached < task.stop:
            cuts = islice(_cuts(task, outcome), self._n_cuts_wanted(outcome))
            for start, stop in pairwise([outcome.reached, *cuts, task.stop]):
                heapq.heappush(self._waiting, PathRange(start, stop))

    def _n_cuts_wanted(self, latest: Outcome) -> int:
        """A cut makes a worker rebuild a path, so cut only to feed workers or let the order catch up."""
        if self.n_workers == 1:
            return 0
        held_work = self._held_work - latest.work
        lagging = 4 * self._held_bytes > _MOST_HELD_BYTES or held_work > min(
            self._work // 10 + 2 * _LONGEST_SLICE, _MOST_HELD_WORK
        )
        return max(4 * self.n_workers - self._n_running - len(self._waiting), 3 * lagging)

    def _next(self) -> NodePath:
        """The start of the first task that has no outcome yet."""
        path = self.reached
        while path in self._held:
            path = self._held[path].reached
        return path

    def ready(self) -> Iterator[Outcome]:
        """The outcomes that are next in order."""
        while self.reached in self._held:
            outcome = self._held.pop(self.reached)
            self._held_bytes -= outcome.batch.nbytes
            self._held_work -= outcome.work
            self.reached = outcome.reached
            yield outcome


def _cuts(task: PathRange, outcome: Outcome) -> Iterator[NodePath]:
    """Where to cut the rest of a task, into pieces of about the size that the last time slice got through."""
    reached = outcome.reached
    start = (*task.start, *[0] * len(reached))
    moved = next((level for level in range(len(reached)) if reached[level] != start[level]), len(reached) - 1)
    stride = max(1, reached[moved] - start[moved])
    for level in range(moved, -1, -1):
        for child in range(reached[level] + stride, outcome.widths[level], stride):
            cut = (*reached[:level], child)
            if cut >= task.stop:
                return
            yield cut
        stride = 1


def run_in_order(
    workers: Workers, whole: PathRange, keep: Callable[[], bool], check_time: Callable[[], None]
) -> Iterator[Outcome]:
    """Run a plan's tasks on workers that hold it. Each outcome starts where the one before it ended.

    `keep` says whether the next task's clusters are wanted, or only their number.
    """
    schedule = Schedule(whole, workers.size, workers.remote)
    running: dict[Future[Outcome], PathRange] = {}
    while True:
        schedule.n_workers = workers.size
        while len(running) < workers.capacity and (order := schedule.take()):
            running[workers.submit(Plan.run, (*order, keep()))] = order[0]
        yield from schedule.ready()
        if schedule.finished:
            return
        check_time()
        for future in wait(running, POLL_SECONDS, FIRST_COMPLETED).done:
            schedule.finish(running.pop(future), future.result())
