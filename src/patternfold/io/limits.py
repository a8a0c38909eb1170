"""When a file is refused: too large, damaged, or in need of a library that is not installed."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from patternfold.core.errors import InputError
from patternfold.core.large import memory

MAX_COLUMNS = 2_000_000  # of a text table
MAX_SIDE = 100_000_000  # rows or columns of a sparse matrix


def check_size(n_bytes: int, what: str) -> None:
    """A file's content, and its values, may each take a third of memory: both are held while reading."""
    most = memory() // 3
    if n_bytes > most:
        raise InputError(
            f"{what} needs {n_bytes // 10**9:,} GB; the limit is {most / 1e9:,.1f} GB, a third of memory"
        )


@contextmanager
def refusing(format_name: str) -> Iterator[None]:
    """Turn whatever another library raises on a damaged file into one line."""
    try:
        yield
    except InputError, KeyboardInterrupt, SystemExit:
        raise
    except BaseException as error:  # A panic in a Rust library is no Exception.
        reason = " ".join(str(error).split())[:150] or type(error).__name__
        raise InputError(f"the {format_name} file is cut short or damaged: {reason}") from None


def import_extra(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise InputError(f"this format needs an extra: pip install 'patternfold[{extra}]'") from None
