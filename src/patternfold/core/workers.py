"""Run the same tasks on threads or on a Dask cluster."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from numbers import Integral
from typing import Any, Self

from patternfold.core.errors import InputError

POLL_SECONDS = 0.1
_thread_limit: int | None = None


def thread_count(n_jobs: int | None) -> int:
    """Threads for `n_jobs`, as in scikit-learn: -1 is every core, -2 all but one, None is one."""
    if n_jobs is None:
        return 1
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise InputError(f"n_jobs must be a number of threads, or -1 for every core; got {n_jobs!r}")
    cores = os.process_cpu_count() or 1
    cores = min(cores, _thread_limit or cores)
    return int(n_jobs) if n_jobs > 0 else max(1, cores + 1 + n_jobs)


def limit_threads(n_jobs: int) -> int:
    """Hold every pool of this process to `n_jobs`, and libraries not yet loaded too. Returns the number."""
    global _thread_limit
    _thread_limit = thread_count(n_jobs)
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = str(_thread_limit)
    return _thread_limit


class Workers:
    """A pool that calls `function(shared, task)`. A Dask `client` is sent `shared` once.

    For Dask, `function` must be importable and `shared`, tasks and results must pickle.
    """

    def __init__(self, shared: Any, n_jobs: int | None = -1, client: Any = None) -> None:
        self._shared = shared
        self.remote = client is not None
        self._pool: Any
        if client is None:
            self._n_threads = thread_count(n_jobs)
            self._pool = ThreadPoolExecutor(self._n_threads, "patternfold")
        else:
            from patternfold.core.dask_pool import DaskPool

            self._pool = DaskPool(client, shared)

    @property
    def size(self) -> int:
        """The threads at work now, which on a cluster may change."""
        return self._pool.size() if self.remote else self._n_threads

    @property
    def capacity(self) -> int:
        """How many tasks to have under way: spare ones hide the delay in handing them over."""
        return 2 * self.size if self.remote else self.size + 1

    def submit[Value](self, function: Callable[[Any, Any], Value], task: Any) -> Future[Value]:
        return self._pool.submit(function, self._shared, task)

    def map[Value](
        self,
        function: Callable[[Any, Any], Value],
        tasks: Iterable[Any],
        poll: Callable[[], None] = lambda: None,
    ) -> Iterator[Value]:
        """Results in task order. Only a few tasks run ahead, so leaving the loop stops the work.

        `poll` is called often, also while a cluster has no worker, and may raise to end the wait.
        """
        running: deque[Future[Value]] = deque()

        def next_result() -> Value:
            poll()
            while not wait([running[0]], POLL_SECONDS).done:
                poll()
            return running.popleft().result()

        for task in tasks:
            running.append(self.submit(function, task))
            if len(running) >= 4 * self.size:
                yield next_result()
        while running:
            yield next_result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)
