"""The one Numba wrapper, and the bit instructions that Numba lacks."""

from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from numba.core import event
from numba.core.types import unliteral
from numba.extending import intrinsic

from patternfold.core.clock import compiling
from patternfold.core.kernel_cache import KernelCache, source_digest

_DISABLED = numba.config.DISABLE_JIT  # type: ignore[attr-defined]


event.register("numba:compile", compiling)
# Its hooks are private and change between releases, so it runs only with those that it was tested on.
if numba.__version__.startswith("0.68."):
    from patternfold.core.linking import LinkOnce

    event.register("numba:compile", LinkOnce())


def _jit[Function: Callable[..., Any]](function: Function, cache: bool = False, **options: Any) -> Function:
    if _DISABLED:
        return np.errstate(all="ignore")(function)  # Compiled integers wrap round in silence.
    if cache:
        # Numba's cache watches only the kernel's own file, so after an upgrade it could run old helpers.
        function.__qualname__ += f"_{source_digest(function.__module__):08x}"
    options["no_cfunc_wrapper"] = True
    compiled: Any = numba.njit(nogil=True, error_model="numpy", **options)(function)
    if cache:
        try:
            compiled._cache = KernelCache(function)
        except RuntimeError:  # No folder can be written.
            compiling.is_cached = False
    return compiled


def _step[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    compiled: Any = _jit(function, no_cpython_wrapper=True, **options)
    if not _DISABLED:
        # Numba would compile it again for each constant that it is passed, and for each loop's first value.
        resolve = compiled.get_call_template
        compiled.get_call_template = lambda args, keywords: resolve(tuple(map(unliteral, args)), keywords)
    return compiled


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` on first use and cache it on disk. It releases the GIL."""
    return _jit(function, cache=True)


def float_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel whose float sums may be reordered, so that they vectorise. NaN stays NaN."""
    return _jit(function, cache=True, fastmath={"reassoc", "contract"})


def helper[Function: Callable[..., Any]](function: Function) -> Function:
    """A step that only kernels call. It has no Python entry point, so it compiles faster."""
    return _step(function)


def bare_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel that allocates nothing, so it needs no reference counts, which threads would contend for."""
    return _jit(function, cache=True, _nrt=False)


def bare_helper[Function: Callable[..., Any]](function: Function) -> Function:
    """A step of a bare kernel. It is inlined, since passing tuples of arrays costs more than a small step."""
    return _step(function, _nrt=False, forceinline=True)


def cached_step[Function: Callable[..., Any]](function: Function) -> Function:
    """A bare helper that is cached on its own, so that another process can compile it beforehand."""
    return _jit(function, cache=True, _nrt=False, forceinline=True)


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
