"""patternfold compile"""

import gc

from patternfold.cli.options import Jobs
from patternfold.cli.output import say
from patternfold.core.errors import InputError


def compile(jobs: Jobs = -1) -> None:
    """Compile every method now, so that no later run has to."""
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    from patternfold.cli.warm_up import FEATURES
    from patternfold.core.kernel_cache import cache_folder
    from patternfold.core.workers import thread_count

    if not cache_folder().is_lasting:
        raise InputError("compiled code cannot be kept here; set NUMBA_CACHE_DIR to a writable folder")
    with ProcessPoolExecutor(
        min(thread_count(jobs), len(FEATURES)), get_context("spawn"), gc.disable
    ) as pool:
        for name, call in [(name, pool.submit(warm_up)) for name, warm_up in FEATURES.items()]:
            call.result()
            say(f"Ready: {name}")
