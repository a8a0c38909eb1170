"""Less work for LLVM: a function that only kernels call gets no machine code of its own.

Numba optimises and assembles every function with all that it calls, so a step four calls deep goes through
LLVM five times, though only the copy in the kernel ever runs. This overrides private hooks of Numba's code
library, so `jit.py` names the releases that may use it.
"""

from types import SimpleNamespace
from typing import Any

import llvmlite.binding as llvm
from numba.core import event
from numba.core.codegen import JITCodeLibrary

_COMPILED_PYTHON, _ENTRY_POINTS = "_ZN", ("_ZN7cpython", "cfunc.")
_ENVIRONMENT, _RECURSION = "_ZN08NumbaEnv", ".numba.unresolved"


def _defined(module: Any) -> list[Any]:
    return [function for function in module.functions if not function.is_declaration]


def _only_linked(module: Any) -> bool:
    """Whether a module's code is reached only by being linked into another."""
    defined = [function.name for function in _defined(module)]
    return (
        any(name.startswith(_COMPILED_PYTHON) for name in defined)
        and not any(name.startswith(_ENTRY_POINTS) for name in defined)
        and not any(variable.name.startswith(_RECURSION) for variable in module.global_variables)
    )


def _counts_references(module: Any) -> bool:
    """Such code is still optimised step by step: counts that are left in a loop keep it from vectorising."""
    return any(function.name.startswith("NRT_") for function in module.functions)


class _Library(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        """Numba would set up its passes anew for each mere declaration too."""
        module.data_layout = self._final_module.data_layout
        super()._optimize_functions(SimpleNamespace(functions=_defined(module)))

    def _optimize_final_module(self) -> None:
        if not _only_linked(self._final_module) or _counts_references(self._final_module):
            super()._optimize_final_module()

    def _finalize_final_module(self) -> None:
        module = self._final_module
        if not _only_linked(module):
            super()._finalize_final_module()
            return
        self._finalize_dynamic_globals()
        # Numba writes to each function's environment pointer, so that much must exist.
        pointers = [str(each) for each in module.global_variables if each.name.startswith(_ENVIRONMENT)]
        stub = llvm.parse_assembly("\n".join(pointers))
        stub.triple = module.triple
        self._codegen._add_module(stub)
        self._finalized = True


class LinkOnce(event.Listener):
    """Uses that library while one of this package's functions compiles, and for no one else's."""

    def __init__(self) -> None:
        self._outermost: Any = None

    def on_start(self, start: Any) -> None:
        dispatcher = start.data["dispatcher"]
        if self._outermost is None and dispatcher.py_func.__module__.startswith("patternfold."):
            self._outermost = start.data
            dispatcher.targetctx.codegen()._library_class = _Library

    def on_end(self, end: Any) -> None:
        if end.data is self._outermost:
            self._outermost = None
            del end.data["dispatcher"].targetctx.codegen()._library_class
