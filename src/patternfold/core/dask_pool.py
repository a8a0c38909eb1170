"""The Dask side of `Workers`."""

import math
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any
from uuid import uuid4

from distributed import WorkerPlugin, get_worker

_RECOUNT_SECONDS = 1


class _SharedData(WorkerPlugin):
    """Unlike scattered data, a plugin also reaches workers that join or restart later."""

    def __init__(self, shared: Any) -> None:
        self.shared = shared


def _call(function: Callable[[Any, Any], Any], plugin: str, task: Any) -> Any:
    holder: Any = get_worker().plugins[plugin]
    return function(holder.shared, task)


class DaskPool:
    """Looks like a ThreadPoolExecutor whose calls all take the same first argument."""

    def __init__(self, client: Any, shared: Any) -> None:
        self._client = client
        self._plugin = f"patternfold-{uuid4().hex}"
        client.register_plugin(_SharedData(shared), name=self._plugin)
        self._executor = client.get_executor(pure=False)
        self._size, self._counted = 1, -math.inf

    def size(self) -> int:
        """At least 1, since an adaptive cluster starts a worker only once a task is queued."""
        if time.monotonic() > self._counted + _RECOUNT_SECONDS:
            self._size, self._counted = max(1, sum(self._client.nthreads().values())), time.monotonic()
        return self._size

    def submit(self, function: Callable[[Any, Any], Any], _shared: Any, task: Any) -> Future[Any]:
        return self._executor.submit(_call, function, self._plugin, task)

    def shutdown(self, cancel_futures: bool) -> None:
        self._executor.shutdown(wait=not cancel_futures)
        with suppress(OSError):  # A worker that has just died must not cost the result.
            self._client.unregister_worker_plugin(self._plugin)
