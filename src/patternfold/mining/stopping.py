"""Why and when a search ends early."""

from patternfold.core.clock import Deadline


class Stopped(Exception):
    """The search must end before it is complete. The message says why."""


def check_time(deadline: Deadline) -> None:
    if deadline.passed():
        raise Stopped(f"{deadline} was reached")


ENDS_A_RUN = (Stopped, KeyboardInterrupt)


def reason(cause: BaseException) -> str:
    return str(cause) if isinstance(cause, Stopped) else "it was interrupted"
