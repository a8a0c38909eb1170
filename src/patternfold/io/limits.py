"""When a file is refused: too large, damaged, or in need of a library that is not installed."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from patternfold.core.errors import InputError
from patternfold.core.large import memory

MAX_COLUMNS = 2_000_000  # of a text table
MAX_SIDE = 100_000_000  # rows or columns of a sparse matrix
# What the libraries' own words mean. Only what is none of the others is damage.
_CAUSES = {
    "(?i)alloc|map segment|out of memory|new thread": "needs more memory than there is",
    "No space left|Disk quota|File too large": "needs more room in TMPDIR",
    "plugin|filter.* not registered|can't open directory": "needs an HDF5 filter (pip install hdf5plugin)",
    "": "is cut short or damaged",
}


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
    except InputError, MemoryError, KeyboardInterrupt, SystemExit:
        raise
    except BaseException as error:  # A panic in a Rust library is no Exception.
        reason = " ".join(str(error).split()) or type(error).__name__
        cause = next(cause for words, cause in _CAUSES.items() if re.search(words, reason))
        raise InputError(f"the {format_name} file {cause}: {reason[:150]}") from None


def import_extra(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ModuleNotFoundError:
        raise InputError(f"this format needs an extra: pip install 'patternfold[{extra}]'") from None
    except ImportError as error:  # As when there is no memory to load it into.
        raise InputError(f"{module} is installed, but cannot be loaded: {error}") from None
