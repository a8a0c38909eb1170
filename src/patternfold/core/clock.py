"""The clock for time limits. It stands still while Numba compiles, so a first run keeps its whole limit."""

import math
import time
from typing import Any

from numba.core import event

from patternfold.core import progress
from patternfold.core.errors import check_number
from patternfold.core.kernel_cache import cache_folder


class _CompileClock(event.Listener):
    """Hears of real compiling only, not of loading from the cache."""

    def __init__(self) -> None:
        self._depth, self._since, self._total = 0, 0.0, 0.0

    def on_start(self, start: Any) -> None:
        if self._depth == 0:
            module = start.data["dispatcher"].py_func.__module__
            progress.announce_compiling(module, cache_folder().is_lasting)
            self._since = time.monotonic()
        self._depth += 1

    def on_end(self, _: Any) -> None:
        self._total, self._since = self.seconds(), time.monotonic()
        self._depth -= 1

    def seconds(self) -> float:
        """The time that this process has spent compiling."""
        return self._total + (time.monotonic() - self._since if self._depth else 0)


_compiling = _CompileClock()
event.register("numba:compile", _compiling)


def clock() -> float:
    return time.monotonic() - _compiling.seconds()


class Deadline:
    """The end of a time limit that starts now. `at` is a reading of `clock`, infinite without a limit."""

    def __init__(self, time_limit: float | None) -> None:
        self.seconds = math.inf if time_limit is None else check_number("time_limit", time_limit)
        self.at = clock() + self.seconds

    def passed(self) -> bool:
        return clock() > self.at

    def __str__(self) -> str:
        return f"the time limit of {self.seconds:g} s"
