"""The Dask side of `Workers`."""

from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any
from uuid import uuid4

from distributed import WorkerPlugin, get_worker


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
        client.wait_for_workers(1)
        client.register_plugin(_SharedData(shared), name=self._plugin)
        self._executor = client.get_executor(pure=False)
        self.size = sum(client.nthreads().values())

    def submit(self, function: Callable[[Any, Any], Any], _shared: Any, task: Any) -> Future[Any]:
        return self._executor.submit(_call, function, self._plugin, task)

    def shutdown(self, cancel_futures: bool) -> None:
        self._executor.shutdown(wait=not cancel_futures)
        with suppress(OSError):  # A worker that has just died must not cost the result.
            self._client.unregister_worker_plugin(self._plugin)
