"""Run the same tasks on threads or on a Dask cluster."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from numbers import Integral
from typing import Any, Self, TypeVar

from patternfold.core.errors import InputError

Result = TypeVar("Result")


def thread_count(n_jobs: int | None) -> int:
    """Threads for `n_jobs`, as in scikit-learn: -1 is every core, -2 all but one, None is one."""
    if n_jobs is None:
        return 1
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise InputError(f"n_jobs must be a number of threads, or -1 for every core; got {n_jobs!r}")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return int(n_jobs) if n_jobs > 0 else max(1, cores + 1 + n_jobs)


class Workers:
    """A pool that calls `function(shared, task)`. A Dask `client` is sent `shared` once.

    `capacity` is how many tasks to have under way: spare ones hide the delay in handing them over.
    For Dask, `function` must be importable and `shared`, tasks and results must pickle.
    """

    def __init__(self, shared: Any, n_jobs: int | None = -1, client: Any = None) -> None:
        self._shared = shared
        self.remote = client is not None
        self._pool: Any
        if client is None:
            self.size = thread_count(n_jobs)
            self.capacity = self.size + 1
            self._pool = ThreadPoolExecutor(self.size, "patternfold")
        else:
            from patternfold.core.dask_pool import DaskPool

            self._pool = DaskPool(client, shared)
            self.size = self._pool.size
            self.capacity = 2 * self.size

    def submit(self, function: Callable[[Any, Any], Result], task: Any) -> Future[Result]:
        return self._pool.submit(function, self._shared, task)

    def map(self, function: Callable[[Any, Any], Result], tasks: Iterable[Any]) -> Iterator[Result]:
        """Results in task order. Only a few tasks run ahead, so leaving the loop stops the work."""
        running: deque[Future[Result]] = deque()
        for task in tasks:
            running.append(self.submit(function, task))
            if len(running) >= 4 * self.size:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)
