"""Progress on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# What each package's kernels do.
_KERNELS = {
    "core": "the arithmetic",
    "io": "the reader",
    "results": "the table of clusters",
    "stats": "the scores",
    "mining": "the exact search",
    "discovery": "the pattern search",
    "recommender": "the recommender",
    "dimension": "the clustering by dimension",
    "lowrank": "the low-rank search",
}
_unannounced: dict[str, str] = {}


def expect_compiling() -> None:
    """Have the compiling, if there is any, explain the wait."""
    _unannounced.update(_KERNELS)


def announce_compiling(module: str, is_cached: bool) -> None:
    is_first = len(_unannounced) == len(_KERNELS)
    if what := _unannounced.pop(module.removeprefix("patternfold.").partition(".")[0], None):
        when = (
            "once for this machine"
            if is_cached
            else "on every run until NUMBA_CACHE_DIR is a writable folder"
        )
        print(f"Compiling {what}." + f" Each part is compiled {when}." * is_first, file=sys.stderr)


@contextmanager
def progress_bar(label: str, enabled: bool) -> Iterator[Callable[..., None]]:
    """Yield `show(fraction_done, note="")`. It draws only in a terminal or a notebook."""
    if not enabled or not (sys.stderr.isatty() or "ipykernel" in sys.modules):
        yield lambda fraction, note="": None
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = (
        TextColumn(label, markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
    )
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=1.0)
        yield lambda fraction, note="": bar.update(task, completed=fraction, description=note)
