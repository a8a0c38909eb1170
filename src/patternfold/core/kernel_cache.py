"""Numba's disk cache, made proof against edits to other files, damage and folders that cannot be written."""

import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from patternfold.core import head_start
from patternfold.core.clock import compiling

_LONGEST_WAIT = 30  # seconds, some three times the slowest kernel's compiling; the holder may have hung
_ROOT = Path(__file__).parents[2]
# Parsing whole modules would add a tenth of a second to every start.
_IMPORT = re.compile(r"^ *(?:from +([\w.]+) +)?import +(\([^)]*\)|.*)", re.MULTILINE)


class KernelCache(FunctionCache):
    """A kernel that cannot be loaded is compiled again, and one that cannot be saved is used all the same.

    A process holds a lock from missing a kernel to saving it, so that others wait and do not compile it too.
    """

    _lock: Any = None

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        if (loaded := self._load(sig, target_context)) is not None:
            return loaded
        from filelock import FileLock

        head_start.begin()
        self._lock = self._lock or FileLock(Path(self.cache_path, f"{self._impl.filename_base}.lock"))
        with compiling.waiting(), suppress(OSError, NotImplementedError):  # A timeout is an OSError too.
            self._lock.acquire(_LONGEST_WAIT)
        if (loaded := self._load(sig, target_context)) is not None:
            self._lock.release(force=True)
        return loaded

    def _load(self, sig: Any, target_context: Any) -> Any:
        # Numba would first load its whole compiler, a third of a second. Compiled code needs only the symbols
        # of the runtime and of hashing.
        rtsys.initialize(target_context)
        import_module("numba.cpython.hashing")
        try:
            return self._load_overload(sig, target_context)
        except Exception:  # Unpickling a damaged file can raise anything.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # Saving reads the index first, which may be beyond repair.
            super().save_overload(sig, data)
        self._lock.release(force=True)


@cache
def source_digest(module: str) -> int:
    """A checksum of a module's source and that of every module here that it imports, directly or not."""
    file = _file_of(module)
    if file is None:
        return 0
    source = file.read_bytes()
    package = ".".join(file.relative_to(_ROOT).parts[:-1])
    # The imports have no circle, which `make lint` checks.
    parts = [source_digest(name).to_bytes(4) for name in _imported(source.decode(), package)]
    return zlib.crc32(b"".join([source, *parts]))


def _imported(source: str, package: str) -> Iterator[str]:
    """Each name in an import statement, or the module that it is taken from if it is not a module itself."""
    for parent, names in _IMPORT.findall(source):
        parent = resolve_name(parent, package)
        for name in re.findall(r"(?<![\w.])(?<!as )(?!as )[\w.]+|\*", re.sub("#.*", "", names)):
            name = f"{parent}.{name}" if parent else name
            yield name if _file_of(name) else parent


@cache
def _file_of(module: str) -> Path | None:
    if module.partition(".")[0] != "patternfold":
        return None
    path = _ROOT.joinpath(*module.split("."))
    return next((file for file in (path.with_suffix(".py"), path / "__init__.py") if file.is_file()), None)
