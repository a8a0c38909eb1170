"""A second process that, on a first run, compiles the kernels that the command will need later.

Numba compiles one function at a time in a process, so only another process can use a second core.
"""

import atexit
import sys
from contextlib import suppress

_offered: list[str] = []


def offer(module: str, command: str) -> None:
    """Have `python -m module command` run beside this process, should it turn out to need compiling."""
    _offered[:] = [module, command]


def begin() -> None:
    """Start what was offered, once, if there is a core for it. It ends with this process."""
    import subprocess

    from patternfold.core.workers import thread_count

    if not _offered or thread_count(-1) == 1:
        return
    line, silent = [sys.executable, "-P", "-m", *_offered], subprocess.DEVNULL
    _offered.clear()
    with suppress(OSError):  # This process then compiles it all.
        process = subprocess.Popen(line, stdin=silent, stdout=silent, stderr=silent)
        atexit.register(process.wait)
        atexit.register(process.kill)
