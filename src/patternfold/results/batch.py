"""Many clusters in four flat arrays."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np


class Batch(NamedTuple):
    """Cluster i has `rows[row_starts[i]:row_starts[i + 1]]`, sorted, and likewise its columns."""

    rows: np.ndarray
    row_starts: np.ndarray
    cols: np.ndarray
    col_starts: np.ndarray

    @classmethod
    def from_sizes(cls, rows: np.ndarray, n_rows: Any, cols: np.ndarray, n_cols: Any) -> Batch:
        return cls(rows, _starts(n_rows), cols, _starts(n_cols))

    @classmethod
    def from_members(cls, members: Iterable[tuple[Any, Any]]) -> Batch:
        """From one (rows, cols) pair of positions per cluster."""
        pairs = [(np.sort(rows), np.sort(cols)) for rows, cols in members]
        rows, cols = (
            np.concatenate([np.empty(0, np.int32), *(pair[axis] for pair in pairs)]).astype(np.int32)
            for axis in (0, 1)
        )
        return cls.from_sizes(rows, [len(r) for r, _ in pairs], cols, [len(c) for _, c in pairs])

    @classmethod
    def join(cls, batches: Sequence[Batch]) -> Batch:
        if len(batches) == 1:
            return batches[0]
        parts = zip(*((b.rows, b.n_rows, b.cols, b.n_cols) for b in batches), strict=True)
        return cls.from_sizes(*map(np.concatenate, parts)) if batches else cls.from_members([])

    @property
    def size(self) -> int:
        return len(self.row_starts) - 1

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self)

    @property
    def n_rows(self) -> np.ndarray:
        return np.diff(self.row_starts)

    @property
    def n_cols(self) -> np.ndarray:
        return np.diff(self.col_starts)

    def members(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        return (
            self.rows[self.row_starts[index] : self.row_starts[index + 1]],
            self.cols[self.col_starts[index] : self.col_starts[index + 1]],
        )

    def between(self, start: int, stop: int) -> Batch:
        """A range of clusters, without copying their members."""
        row_starts, col_starts = self.row_starts[start : stop + 1], self.col_starts[start : stop + 1]
        rows, cols = self.rows[row_starts[0] : row_starts[-1]], self.cols[col_starts[0] : col_starts[-1]]
        return Batch(rows, row_starts - row_starts[0], cols, col_starts - col_starts[0])

    def transpose(self) -> Batch:
        return Batch(self.cols, self.col_starts, self.rows, self.row_starts)

    def renumber(self, rows: np.ndarray, cols: np.ndarray) -> Batch:
        """From positions among some ascending rows and columns of a matrix to positions in that matrix."""
        return self._replace(rows=_look_up(rows, self.rows), cols=_look_up(cols, self.cols))

    def take(self, indices: np.ndarray) -> Batch:
        return Batch(*_take(self.rows, self.row_starts, indices), *_take(self.cols, self.col_starts, indices))


def _look_up(ascending: np.ndarray, positions: np.ndarray) -> np.ndarray:
    if ascending[-1] == len(ascending) - 1:
        return positions
    return ascending.astype(np.int32, copy=False).take(positions)


def _starts(sizes: Any) -> np.ndarray:
    starts = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(np.asarray(sizes, np.int64), out=starts[1:])
    return starts


def _take(members: np.ndarray, starts: np.ndarray, indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    sizes = starts[indices + 1] - starts[indices]
    new_starts = _starts(sizes)
    positions = np.arange(new_starts[-1]) + np.repeat(starts[indices] - new_starts[:-1], sizes)
    return members[positions], new_starts
