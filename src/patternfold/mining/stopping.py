"""Why and when a search ends early."""

import time

from patternfold.core.jit import compile_seconds


class Stopped(Exception):
    """The search must end before it is complete. The message says why."""


class Deadline:
    """A time limit that does not count Numba's one-off compiling."""

    def __init__(self, seconds: float | None) -> None:
        self._seconds = seconds
        self._start = self._clock()

    @staticmethod
    def _clock() -> float:
        return time.monotonic() - compile_seconds()

    def check(self) -> None:
        if self._seconds is not None and self._clock() - self._start > self._seconds:
            raise Stopped(f"the time limit of {self._seconds:g} s was reached")


ENDS_A_RUN = (Stopped, KeyboardInterrupt)


def reason(cause: BaseException) -> str:
    return str(cause) if isinstance(cause, Stopped) else "it was interrupted"
