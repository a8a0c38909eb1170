"""Arrays that may be larger than memory: where they are kept, and how a sparse one is built piece by piece."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from patternfold.core.errors import InputError

PIECE_ENTRIES = 1 << 22
# A search holds a matrix's values twice and its positions once, and each may take this share of memory.
_SHARE_OF_MEMORY = 1 / 8


def memory() -> int:
    """The computer's memory in bytes; 16 GiB where the system does not say."""
    if not hasattr(os, "sysconf"):
        return 16 << 30
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def allocate(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """An empty array. A large one is mapped to a nameless temporary file, which goes when the array does."""
    n_bytes = int(np.prod(shape, dtype=object)) * np.dtype(dtype).itemsize
    if n_bytes <= _SHARE_OF_MEMORY * memory():
        return np.empty(shape, dtype)
    if n_bytes > shutil.disk_usage(folder := tempfile.gettempdir()).free:
        raise InputError(f"the matrix needs {n_bytes / 1e9:,.1f} GB more in {folder}; set TMPDIR to more room")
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


def csr_from_pieces(
    pieces: Callable[[], Iterator[tuple[Any, int, int]]], shape: tuple[int, int], dtype: Any
) -> Any:
    """From sparse pieces, each with its first row and column, left to right. They are read twice."""
    from scipy.sparse import csr_array

    sizes = np.zeros(shape[0], np.int64)
    for piece, top, _ in pieces():
        own = np.diff(piece.indptr) if piece.format == "csr" else np.bincount(piece.indices)
        sizes[top : top + len(own)] += own
    index_type = np.int32 if max(sizes.sum(), *shape) < 2**31 else np.int64
    starts = np.r_[0, np.cumsum(sizes)]
    data, indices = allocate((starts[-1],), dtype), allocate((starts[-1],), index_type)
    ends = starts[:-1].copy()
    for piece, top, left in pieces():
        piece = piece.tocsr()
        own_ends, own = ends[top : top + piece.shape[0]], np.diff(piece.indptr)
        places = np.repeat(own_ends - piece.indptr[:-1], own) + np.arange(piece.nnz)
        data[places], indices[places] = piece.data, piece.indices.astype(index_type) + index_type(left)
        own_ends += own
    return csr_array((data, indices, starts.astype(index_type)), shape)
