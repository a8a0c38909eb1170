"""Why and when a search ends early."""


class Stopped(Exception):
    """The search must end before it is complete. The message says why."""


ENDS_A_RUN = (Stopped, KeyboardInterrupt)


def reason(cause: BaseException) -> str:
    return str(cause) if isinstance(cause, Stopped) else "it was interrupted"
