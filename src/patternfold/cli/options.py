"""Options that several commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from patternfold.core.errors import InputError


def _limit_threads(jobs: int) -> int:
    from patternfold.core.workers import limit_threads

    return jobs if jobs == -1 else limit_threads(jobs)


Output = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="DIR", help="Save the result, its tables and report.html here."),
]
IdMap = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A table of ids that stand for one gene, such as orthologs."),
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an earlier result in that folder.")]
Jobs = Annotated[
    int, typer.Option("--jobs", "-j", callback=_limit_threads, help="Threads; -1 is every core.")
]
Pattern = Annotated[
    str, typer.Option(metavar="shift|scale", help="Rows differ by an offset (shift) or by a factor (scale).")
]
Kind = Annotated[
    str, typer.Option(metavar="auto|bulk|cells|ratings", help="What the columns are, if the guess is wrong.")
]
Scale = Annotated[
    str,
    typer.Option(
        metavar="auto|linear|log2|ln|log10|other", help="What the values are, if the guess is wrong."
    ),
]
TimeLimit = Annotated[
    float | None, typer.Option(metavar="SECONDS", help="Stop then, and keep what was found.")
]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler.")]


@contextmanager
def dask_client(address: str | None) -> Iterator[Any]:
    """The client for --scheduler, or None without it."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs patternfold's dask extra") from None
    try:
        client = Client(address, set_as_default=False)
    except ValueError as error:
        raise InputError(f"bad scheduler address: {error}") from None
    with client:
        yield client
