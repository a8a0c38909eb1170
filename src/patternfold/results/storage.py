"""The versioned folder that holds every kind of result. docs/saved-format.md describes it."""

import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any
from uuid import uuid4

import numpy as np

from patternfold import __version__
from patternfold.core.anndata_fields import EMBEDDINGS
from patternfold.core.errors import InputError
from patternfold.core.matrix import Matrix
from patternfold.core.preparation import Preparation
from patternfold.core.recognition import as_given

FORMAT_VERSION = 3
MANIFEST = "manifest.json"
RUN_RECORD = "run.json"
_DATA_PREFIX = "patternfold-data-"
_LOCK = ".patternfold.lock"


Arrays = Mapping[str, np.ndarray]
PathLike = str | os.PathLike[str]


@contextmanager
def atomic_file(path: PathLike) -> Iterator[IO[bytes]]:
    """Write a file that appears whole or not at all. An OSError, such as a full disk, names it."""
    target = Path(path)
    draft = target.with_name(f".{target.name}.{uuid4().hex[:8]}.part")
    try:
        with naming_file(target), draft.open("x+b") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def naming_file(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from None


@contextmanager
def claim(folder: PathLike, overwrite: bool) -> Iterator[None]:
    """Be the only writer of a folder in which saving destroys nothing. A thread may claim it twice."""
    from filelock import FileLock, Timeout

    _check_destination(folder, overwrite=True)  # So that no lock is left among the user's files.
    path = Path(folder).resolve()
    is_new = not path.exists()
    path.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(str(path / _LOCK), is_singleton=True).acquire(blocking=False)
    except Timeout:
        raise InputError(f"another run is writing to {folder}; choose another folder, or wait") from None
    with lock:
        try:
            _check_destination(folder, overwrite)
            yield
        finally:
            if is_new and list(path.glob("*")) == [path / _LOCK]:
                shutil.rmtree(path, ignore_errors=True)


def write_json(path: PathLike, content: Any, indent: int | None = 1) -> None:
    with atomic_file(path) as file:
        file.write(json.dumps(content, indent=indent, default=lambda value: value.tolist()).encode())


def _read_json(path: Path) -> dict[str, Any]:
    """Empty for a file that is missing, or is some other file of the user's."""
    try:
        return {**json.loads(path.read_bytes())}
    except OSError, ValueError, TypeError:
        return {}


def holds_result(folder: PathLike) -> bool:
    return _read_json(Path(folder, MANIFEST)).get("format") == "patternfold"


def read_run_record(folder: PathLike) -> dict[str, Any] | None:
    run = _read_json(Path(folder, RUN_RECORD))
    return run if isinstance(run.get("files"), list) else None


def _check_destination(folder: PathLike, overwrite: bool) -> None:
    path = Path(folder)
    if holds_result(path):
        if not overwrite:
            raise InputError(f"{path} holds an earlier result; choose another folder, or overwrite it")
    elif path.exists() and not (
        # Data without a manifest is what a crash before the first commit leaves.
        path.is_dir() and all(entry.name.startswith((".", _DATA_PREFIX)) for entry in path.iterdir())
    ):
        raise InputError(f"{path} is not an empty folder; choose another")


class Store:
    """One saved result. The manifest is replaced last, so a crash leaves the previous state whole."""

    def __init__(self, folder: Path, manifest: dict[str, Any]) -> None:
        self.folder = folder.absolute()
        self._manifest = manifest
        self._data = self.folder / manifest["data"]

    @classmethod
    def create(cls, folder: PathLike, kind: str, matrix: Matrix) -> Store:
        """Begin a result in a claimed folder. No earlier result is touched until `commit`."""
        manifest = {
            "format": "patternfold",
            "version": FORMAT_VERSION,
            "written_by": __version__,
            "kind": kind,
            # A new name each time, so that the result being overwritten lasts until the commit.
            "data": f"{_DATA_PREFIX}{uuid4().hex[:8]}",
            "chunks": 0,
            "meta": {},
        }
        store = cls(Path(folder), manifest)
        store._data.mkdir(parents=True)
        store._write_matrix(matrix)
        return store

    @classmethod
    def open(cls, folder: PathLike) -> Store:
        if not holds_result(folder):
            raise InputError(f"{folder} is not a saved patternfold result")
        manifest = json.loads(Path(folder, MANIFEST).read_bytes())
        if manifest["version"] > FORMAT_VERSION:
            raise InputError(
                f"{folder} was saved by patternfold {manifest['written_by']}; upgrade to open it"
            )
        return cls(Path(folder), manifest)

    @property
    def kind(self) -> str:
        return self._manifest["kind"]

    @property
    def meta(self) -> dict[str, Any]:
        return self._manifest["meta"]

    @property
    def n_chunks(self) -> int:
        return self._manifest["chunks"]

    def append(self, arrays: Arrays) -> None:
        """Add a chunk of numeric arrays. It counts from the next `commit`."""
        self._write_arrays(f"chunk-{self.n_chunks:06d}", arrays)
        self._manifest["chunks"] += 1

    def commit(self, meta: Mapping[str, Any]) -> None:
        self._manifest["meta"] = dict(meta)
        write_json(self.folder / MANIFEST, self._manifest)
        self._remove_descriptions()
        for stale in self.folder.glob(f"{_DATA_PREFIX}*"):
            if stale != self._data:
                shutil.rmtree(stale, ignore_errors=True)

    def roll_back(self) -> None:
        """Forget whatever has not been committed."""
        committed = Store.open(self.folder)._manifest if holds_result(self.folder) else {}
        same = committed.get("data") == self._manifest["data"]
        self._manifest = committed if same else self._manifest | {"chunks": 0, "meta": {}}

    def chunk(self, index: int) -> dict[str, np.ndarray]:
        """A chunk's arrays, memory-mapped and read-only."""
        return self._read_arrays(f"chunk-{index:06d}")

    def matrix(self) -> Matrix:
        arrays = self._read_arrays("matrix")
        facts = json.loads((self._data / "matrix.json").read_bytes())
        shape = tuple(facts.pop("shape"))
        for kind in EMBEDDINGS:
            if f"embedding_{kind}" in arrays:
                facts["embedding"] = kind, arrays[f"embedding_{kind}"]
        if (values := arrays.get("values")) is None:
            from scipy.sparse import csr_array

            values = csr_array((arrays["data"], arrays["indices"], arrays["indptr"]), shape)
        parameters, record = self.meta.get("parameters", {}), facts.pop("preparation", None)
        matrix = Matrix(values, **facts)
        if record is None:
            kind, record = as_given(matrix).preparation.kind, matrix.source.pop("preparation", {})
            record = vars(Preparation.of_earlier_format(record, parameters, kind))
        record.pop("adjusted_share", None)
        if not record.get("covariates"):  # Earlier releases kept only their names.
            names = parameters.get("adjust_for") or ()
            record["covariates"] = {k: v for k, v in matrix.col_annotations.items() if k in names} or None
        return matrix.replace(preparation=Preparation(**record))

    def _remove_descriptions(self) -> None:
        """Remove the tables and report that a command wrote of an earlier state, and no other file."""
        if run := read_run_record(self.folder):
            for path in self.folder.iterdir():
                if path.name in {RUN_RECORD, *run["files"]} - {MANIFEST}:
                    path.unlink()

    def _write_matrix(self, matrix: Matrix) -> None:
        values = matrix.values
        if matrix.is_sparse:
            self._write_arrays("matrix", {n: getattr(values, n) for n in ("data", "indices", "indptr")})
        else:
            self._write_arrays("matrix", {"values": values})
        if matrix.embedding:
            self._write_arrays("matrix", {f"embedding_{matrix.embedding[0]}": matrix.embedding[1]})
        facts = {
            "shape": matrix.shape,
            "row_names": matrix.given_row_names,
            "col_names": matrix.given_col_names,
            "absent": matrix.absent,
            "row_annotations": matrix.row_annotations,
            "col_annotations": matrix.col_annotations,
            "source": matrix.source,
            "preparation": vars(matrix.preparation),
        }
        write_json(self._data / "matrix.json", facts, indent=None)

    def _write_arrays(self, group: str, arrays: Arrays) -> None:
        (self._data / group).mkdir(exist_ok=True)
        try:
            for name, array in arrays.items():
                with atomic_file(self._data / group / f"{name}.npy") as file:
                    # Given a real file, NumPy writes past Python and loses the cause of a short write.
                    np.save(SimpleNamespace(write=file.write), array, allow_pickle=False)
        except OSError:
            if not self.meta:  # Nothing is committed, so give the space back.
                shutil.rmtree(self._data, ignore_errors=True)
            raise

    def _read_arrays(self, group: str) -> dict[str, np.ndarray]:
        try:
            files = sorted(path for path in (self._data / group).iterdir() if path.suffix == ".npy")
            return {path.stem: np.asarray(np.load(path, mmap_mode="r")) for path in files}
        except (OSError, ValueError, EOFError) as error:
            raise InputError(f"{self.folder} is damaged: {error}") from None
