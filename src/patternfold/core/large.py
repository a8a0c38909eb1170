"""Arrays that may be larger than memory: where they are kept, and how they are built piece by piece."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from patternfold.core.errors import InputError

PIECE_ENTRIES = 1 << 22
# A search holds a matrix's values twice and its positions once, and each may take this share of memory.
_SHARE_OF_MEMORY = 1 / 8
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def memory() -> int:
    """The computer's memory in bytes, or a container's share of it; 16 GiB where the system does not say."""
    if not hasattr(os, "sysconf"):
        return 16 << 30
    size = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    with suppress(OSError, ValueError):  # No such file, or "max".
        return min(size, int(_CONTAINER_LIMIT.read_text()))
    return size


def allocate(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """An empty array. A large one is mapped to a nameless temporary file, which goes when the array does."""
    n_bytes = int(np.prod(shape, dtype=object)) * np.dtype(dtype).itemsize
    if n_bytes <= _SHARE_OF_MEMORY * memory():
        return np.empty(shape, dtype)
    if n_bytes > shutil.disk_usage(folder := tempfile.gettempdir()).free:
        raise InputError(
            f"the matrix needs {n_bytes / 1e9:,.1f} GB more in {folder}; set TMPDIR to more room"
        )
    with tempfile.TemporaryFile() as file:
        if hasattr(os, "posix_fallocate"):  # A full disk would otherwise end the process at a later write.
            os.posix_fallocate(file.fileno(), 0, n_bytes)
        return np.asarray(np.memmap(file, dtype, "w+", shape=shape))


def entry_pieces(n_entries: int) -> Iterator[slice]:
    return (slice(start, start + PIECE_ENTRIES) for start in range(0, n_entries, PIECE_ENTRIES))


def line_pieces(n_lines: int, n_entries: int) -> list[slice]:
    """Runs of lines that hold about PIECE_ENTRIES each."""
    step = max(1, n_lines * PIECE_ENTRIES // max(n_entries, 1))
    return [slice(start, min(start + step, n_lines)) for start in range(0, n_lines, step)]


def floats_copy(values: Any, dtype: Any, turn: bool = False) -> np.ndarray:
    """Of a dense array that may be in a file, which is read a piece at a time."""
    copy = allocate(values.shape[:: -1 if turn else 1], dtype)
    for lines in line_pieces(values.shape[0], values.size):
        (copy.T if turn else copy)[lines] = values[lines]
    return copy


def csr_copy(
    data: Any, indices: Any, indptr: Any, shape: tuple[int, int], is_by_row: bool, dtype: Any
) -> Any:
    """Of the three arrays of a CSR or CSC matrix, which may be in a file. A faulty one raises ValueError."""
    from scipy.sparse import csc_array, csr_array

    starts = np.asarray(indptr[:], np.int64)
    if len(starts) != shape[not is_by_row] + 1 or starts[0] or (np.diff(starts) < 0).any():
        raise ValueError("its index pointers do not fit its shape")
    if starts[-1] > min(data.shape[0], indices.shape[0]):
        raise ValueError("its index pointers go past its entries")

    def pieces() -> Iterator[tuple[Any, int, int]]:
        for lines in line_pieces(len(starts) - 1, starts[-1]):
            entries, size = slice(starts[lines.start], starts[lines.stop]), lines.stop - lines.start
            own = starts[lines.start : lines.stop + 1] - entries.start
            parts = np.asarray(data[entries], dtype), indices[entries], own.astype(_index_type(own[-1]))
            piece = csr_array(parts, (size, shape[1])) if is_by_row else csc_array(parts, (shape[0], size))
            piece.check_format(full_check=True)  # SciPy would follow a bad index out of its array.
            yield (piece, lines.start, 0) if is_by_row else (piece, 0, lines.start)

    return csr_from_pieces(pieces, shape, dtype)


def chosen_rows(values: Any, is_chosen: np.ndarray) -> Any:
    """Of a dense or sparse array."""
    if getattr(values, "format", None) != "csr":
        return values[np.flatnonzero(is_chosen)]

    def pieces() -> Iterator[tuple[Any, int, int]]:
        for rows in line_pieces(values.shape[0], values.nnz):
            yield values[rows.start + np.flatnonzero(is_chosen[rows])], int(is_chosen[: rows.start].sum()), 0

    return csr_from_pieces(pieces, (int(is_chosen.sum()), values.shape[1]), values.dtype)


def _index_type(most: int) -> Any:
    return np.int32 if most < 2**31 else np.int64


def csr_from_pieces(
    pieces: Callable[[], Iterator[tuple[Any, int, int]]], shape: tuple[int, int], dtype: Any
) -> Any:
    """From sparse pieces, each with its first row and column, left to right. They are read twice."""
    from scipy.sparse import csr_array

    sizes = np.zeros(shape[0], np.int64)
    for piece, top, _ in pieces():
        own = np.diff(piece.indptr) if piece.format == "csr" else np.bincount(piece.indices)
        sizes[top : top + len(own)] += own
    index_type = _index_type(max(int(sizes.sum()), *shape))
    starts = np.r_[0, np.cumsum(sizes)]
    data, indices = allocate((starts[-1],), dtype), allocate((starts[-1],), index_type)
    ends = starts[:-1].copy()
    for piece, top, left in pieces():
        piece = piece.tocsr()
        own_ends, own = ends[top : top + piece.shape[0]], np.diff(piece.indptr)
        if piece.shape[1] == shape[1]:
            places: Any = slice(starts[top], starts[top] + piece.nnz)
        else:
            places = np.repeat(own_ends - piece.indptr[:-1], own) + np.arange(piece.nnz)
        data[places], indices[places] = piece.data, np.add(piece.indices, left, dtype=index_type)
        own_ends += own
    return csr_array((data, indices, starts.astype(index_type)), shape)


def float_type(data: Any, are_counts: bool = False) -> Any:
    """Single precision for what has it, and for counts that were kept as small and that it holds exactly."""
    is_small = are_counts and data.dtype.kind in "iub" and data.dtype.itemsize <= 4
    if is_small and all(np.abs(data[piece]).max() <= 2**24 for piece in entry_pieces(data.shape[0])):
        return np.float32
    return np.float32 if data.dtype == np.float32 else np.float64
