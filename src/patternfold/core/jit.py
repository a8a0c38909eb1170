"""The one Numba wrapper, and the bit instructions that Numba lacks."""

import re
import sys
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import intrinsic

from patternfold.core.clock import compiling

Function = TypeVar("Function", bound=Callable[..., Any])


event.register("numba:compile", compiling)


_IMPORT = re.compile(rb"^from (patternfold\S*) import (\w*)", re.MULTILINE)


@cache
def _source_digest(module: str) -> int:
    """A checksum of a loaded module's source, and that of the package's modules that it imports."""
    source = Path(sys.modules[module].__file__ or "").read_bytes()
    digest = zlib.crc32(source)
    for parent, first in (map(bytes.decode, found) for found in _IMPORT.findall(source)):
        imported = f"{parent}.{first}" if f"{parent}.{first}" in sys.modules else parent
        digest = zlib.crc32(_source_digest(imported).to_bytes(4), digest)
    return digest


def _jit(function: Function, **options: Any) -> Function:
    if options.get("cache"):
        # Numba's cache watches only the kernel's own file, so after an upgrade it could run old helpers.
        function.__qualname__ += f"_{_source_digest(function.__module__):08x}"
    return cast(Function, numba.njit(nogil=True, error_model="numpy", **options)(function))


def kernel(function: Function) -> Function:
    """Compile `function` on first use and cache it on disk. It releases the GIL."""
    return _jit(function, cache=True, no_cfunc_wrapper=True)


def float_kernel(function: Function) -> Function:
    """A kernel whose float sums may be reordered, so that they vectorise. NaN stays NaN."""
    return _jit(function, cache=True, no_cfunc_wrapper=True, fastmath={"reassoc", "contract"})


def helper(function: Function) -> Function:
    """A step that only kernels call. It has no Python entry point, so it compiles faster."""
    return _jit(function, no_cpython_wrapper=True, no_cfunc_wrapper=True)


def bare_kernel(function: Function) -> Function:
    """A kernel that allocates nothing, so it needs no reference counts, which threads would contend for."""
    return _jit(function, cache=True, no_cfunc_wrapper=True, _nrt=False)


def bare_helper(function: Function) -> Function:
    """A step of a bare kernel. It is inlined, since passing tuples of arrays costs more than a small step."""
    return _jit(function, no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False, forceinline=True)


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
