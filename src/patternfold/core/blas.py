"""BLAS on one thread, while tasks share the cores. That also keeps their sums, and so results, the same."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock

from threadpoolctl import threadpool_limits

_lock, _limit, _n_callers = Lock(), ExitStack(), 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, so of calls that overlap, the last to end lifts it."""
    global _n_callers
    with _lock:
        if not _n_callers:
            _limit.enter_context(threadpool_limits(1, "blas"))
        _n_callers += 1
    try:
        yield
    finally:
        with _lock:
            _n_callers -= 1
            if not _n_callers:
                _limit.close()
