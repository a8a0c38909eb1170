"""Progress on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_notices: list[str] = []


def expect_compiling() -> None:
    """Have the first compiling, if there is any, explain the wait."""
    _notices[:] = ["Compiling for this machine. This takes up to half a minute, and only the first time."]


def announce_compiling() -> None:
    while _notices:
        print(_notices.pop(), file=sys.stderr)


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
