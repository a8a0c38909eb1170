"""patternfold compile"""

import gc
from importlib import import_module

from patternfold.cli.options import Jobs
from patternfold.cli.output import say
from patternfold.core.errors import InputError


def compile(jobs: Jobs = -1) -> None:
    """Compile every method now, so that no later run has to."""
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    from patternfold.cli.rehearsals import FEATURES
    from patternfold.core.clock import compiling
    from patternfold.core.workers import thread_count

    import_module("patternfold.core.tightness")  # Defining a kernel finds its folder.
    if not compiling.is_cached:
        raise InputError("compiled code cannot be kept here; set NUMBA_CACHE_DIR to a writable folder")
    with ProcessPoolExecutor(
        min(thread_count(jobs), len(FEATURES)), get_context("spawn"), gc.disable
    ) as pool:
        for name, rehearsal in [(name, pool.submit(rehearse)) for name, rehearse in FEATURES.items()]:
            rehearsal.result()
            say(f"Ready: {name}")
