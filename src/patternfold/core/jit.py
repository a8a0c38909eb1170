"""The one Numba wrapper, and the bit instructions that Numba lacks."""

from collections.abc import Callable
from threading import Lock
from typing import Any, cast

import numba
import numpy as np
from numba.extending import intrinsic, register_jitable

import patternfold.core.clock  # noqa: F401 (it listens for compiling)
from patternfold.core.kernel_cache import cache_folder, source_digest

_CONFIG: Any = numba.config
_CONFIG_LOCK = Lock()
_DISABLED = _CONFIG.DISABLE_JIT
# Turns reference counting off, as the docstring of `register_jitable` shows.
_BARE = {"_nrt": False}


def _cached[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    if _DISABLED:
        return np.errstate(all="ignore")(function)  # Compiled integers wrap round in silence.
    # Numba's cache watches only the kernel's own file, so after an upgrade it could run old helpers.
    function.__qualname__ += f"_{source_digest(function.__module__):08x}"
    with _CONFIG_LOCK:  # Numba reads the setting as a function is defined, so other packages keep theirs.
        theirs, _CONFIG.CACHE_DIR = _CONFIG.CACHE_DIR, str(cache_folder().path)
        try:
            return cast(
                Function, numba.njit(cache=True, nogil=True, error_model="numpy", **options)(function)
            )
        finally:
            _CONFIG.CACHE_DIR = theirs


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` on first use and cache it on disk. It releases the GIL."""
    return _cached(function)


def float_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel whose float sums may be reordered, so that they vectorise. NaN stays NaN."""
    return _cached(function, fastmath={"reassoc", "contract"})


def helper[Function: Callable[..., Any]](function: Function) -> Function:
    """A step that only kernels call. It has no Python entry point, so it compiles faster."""
    return register_jitable(error_model="numpy")(function)


def bare_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel that allocates nothing, so it needs no reference counts, which threads would contend for."""
    return _cached(function, **_BARE)


def bare_helper[Function: Callable[..., Any]](function: Function) -> Function:
    """A step of a bare kernel. It is inlined, since passing tuples of arrays costs more than a small step."""
    return register_jitable(error_model="numpy", forceinline=True, **_BARE)(function)


def pasted[Function: Callable[..., Any]](function: Function) -> Function:
    """A short step that calls long ones. It is copied into its caller, or they would compile once more."""
    return cast(Function, numba.njit(inline="always")(function))


@intrinsic
def _popcount(_context: Any, word: Any) -> Any:
    """The number of set bits in a 64-bit word."""
    return numba.int64(word), lambda _, builder, __, args: builder.ctpop(args[0])


@intrinsic
def _lowest_bit(_context: Any, word: Any) -> Any:
    """The position of the lowest set bit in a 64-bit word that is not zero."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], context.get_constant(numba.boolean, True))

    return numba.int64(word), emit


# Callers pass only the word: Numba supplies the context.
popcount = cast(Callable[[Any], int], _popcount)
lowest_bit = cast(Callable[[Any], int], _lowest_bit)
if _DISABLED:
    popcount, lowest_bit = (
        (lambda word: (int(word) % 2**64).bit_count()),
        (lambda word: popcount(~word & word - 1)),
    )
