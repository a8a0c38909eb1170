"""Where Numba keeps compiled kernels, and the checksum that ties each to the source of all its helpers."""

import atexit
import os
import re
import shutil
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.util import resolve_name
from itertools import takewhile
from pathlib import Path
from pickle import STOP
from tempfile import TemporaryFile, mkdtemp
from typing import NamedTuple

_ROOT = Path(__file__).parents[2]
_CACHE_FILES = "*/*.nb[ic]"  # Numba's indexes and compiled code, both pickles
# Parsing whole modules would add a tenth of a second to every start.
_IMPORT = re.compile(r"^ *(?:from +([\w.]+) +)?import +(\([^)]*\)|.*)", re.MULTILINE)


class CacheFolder(NamedTuple):
    path: Path
    is_lasting: bool


@cache
def cache_folder() -> CacheFolder:
    """The first place that can be written, or else one that ends with the process.

    Numba passes over a folder that it cannot write, so what the earlier places hold is copied in.
    """
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    user = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    places = [Path(chosen, "patternfold")] if chosen else []
    places += [_ROOT / "patternfold/__pycache__", Path(user, "patternfold")]
    read_only = list(takewhile(lambda place: not _is_writable(place), places))
    if is_lasting := len(read_only) < len(places):
        folder = places[len(read_only)]
    else:
        folder = Path(mkdtemp(prefix="patternfold-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    for place in read_only:
        _copy_missing(place, folder)
    _remove_truncated(folder)
    return CacheFolder(folder, is_lasting)


def _is_writable(folder: Path) -> bool:
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryFile(dir=folder, buffering=0) as probe:
            return probe.write(b"a full disk refuses this") > 0
    return False


def _copy_missing(source: Path, target: Path) -> None:
    for file in source.glob(_CACHE_FILES):
        copy = target / file.relative_to(source)
        if not copy.exists():
            with suppress(OSError):  # That kernel is then compiled.
                copy.parent.mkdir(exist_ok=True)
                # In two steps, so that no other process reads half a file.
                file.copy(copy.with_suffix(f".{os.getpid()}")).replace(copy)


def _remove_truncated(folder: Path) -> None:
    """Numba compiles again for a missing file, but fails on one that a crash has cut short."""
    for file in folder.glob(_CACHE_FILES):
        with suppress(OSError):
            with file.open("rb", buffering=0) as stream:
                stream.seek(max(file.stat().st_size - 1, 0))
                last = stream.read()
            if last != STOP:
                file.unlink()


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
