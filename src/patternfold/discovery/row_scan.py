"""Compare one row with every row, exactly, a chunk at a time."""

from typing import Any, NamedTuple, cast

import numpy as np

from patternfold.core.grid import FAR, MISSING, difference, to_grid
from patternfold.core.jit import bare_kernel
from patternfold.core.matrix import Matrix
from patternfold.core.workers import Workers
from patternfold.stats.agreement import best_window, similarity

_CHUNK_ENTRIES = 1 << 18


class Scan(NamedTuple):
    """The matrix on its grid. In a sparse one, an unstored entry holds `absent`."""

    cells: Any
    absent: int | None
    query: np.ndarray
    reach: int
    n_entries: int


def make_scan(matrix: Matrix, query: int, pattern: str, delta: float) -> Scan:
    values = matrix.values
    grid = to_grid(values.data if matrix.is_sparse else values, pattern)
    cells, absent, n_entries = grid.cells, None, matrix.shape[0] * matrix.shape[1]
    if matrix.is_sparse:
        cells = type(values)((grid.cells, values.indices, values.indptr), values.shape)
        absent = 0 if (matrix.absent, pattern) == ("zero", "shift") else MISSING
        n_entries = n_entries if absent == 0 else values.nnz
    scan = Scan(cells, absent, np.empty(0), grid.units(delta), n_entries)
    return scan._replace(query=_dense_cells(scan, slice(query, query + 1))[0])


def compare_all(scan: Scan, n_jobs: int | None) -> tuple[np.ndarray, np.ndarray]:
    """For each row its (shared, low gap, high gap, compared), and its similarity."""
    n_rows = scan.cells.shape[0]
    height = max(1, _CHUNK_ENTRIES * n_rows // max(scan.n_entries, 1))
    chunks = (slice(start, start + height) for start in range(0, n_rows, height))
    with Workers(scan, n_jobs) as workers:
        windows, scores = zip(*workers.map(_compare_rows, chunks), strict=True)
    return np.concatenate(windows), np.concatenate(scores)


def columns_within(scan: Scan, row: int, low: int, high: int) -> np.ndarray:
    gaps = _gaps(_dense_cells(scan, slice(row, row + 1))[0], scan.query)
    return np.flatnonzero((low <= gaps) & (gaps <= high))


def _dense_cells(scan: Scan, rows: slice) -> np.ndarray:
    if scan.absent is None:
        return np.ascontiguousarray(scan.cells[rows])
    stored = scan.cells[rows].tocoo()
    cells = np.full(stored.shape, scan.absent)
    cells[stored.row, stored.col] = stored.data
    return cells


def _gaps(cells: Any, query: Any) -> np.ndarray:
    """Each entry's gap to the query's; FAR if either is missing."""
    gaps = cast(np.ndarray, difference(cells, query))
    gaps[(cells == MISSING) | (query == MISSING)] = FAR
    return gaps


def _compare_rows(scan: Scan, rows: slice) -> tuple[np.ndarray, np.ndarray]:
    if scan.absent == MISSING:
        part = scan.cells[rows]
        gaps = _gaps(part.data, scan.query[part.indices])
        sizes = np.diff(np.r_[0, np.cumsum(part.data != MISSING)][part.indptr])
        usable = np.flatnonzero(gaps != FAR)
        gaps, starts = gaps[usable], np.searchsorted(usable, part.indptr)
        gaps = gaps[np.lexsort((gaps, np.repeat(np.arange(len(sizes)), np.diff(starts))))]
    else:
        cells = _dense_cells(scan, rows)
        gaps, sizes = _gaps(cells, scan.query), (cells != MISSING).sum(axis=1)
        gaps.sort(axis=1)
        starts = np.arange(len(cells) + 1) * cells.shape[1]
    windows, scores = np.zeros((len(sizes), 4), np.int64), np.zeros(len(sizes))
    ones, own_size = np.ones(len(scan.query), np.int64), int((scan.query != MISSING).sum())
    _find_windows(gaps.reshape(-1), starts, ones, scan.reach, sizes, own_size, windows, scores)
    return windows, scores


@bare_kernel
def _find_windows(
    gaps: np.ndarray,
    starts: np.ndarray,
    ones: np.ndarray,
    reach: int,
    sizes: np.ndarray,
    own_size: int,
    windows: np.ndarray,
    scores: np.ndarray,
) -> None:
    """The best window of each row's sorted gaps."""
    for row in range(len(sizes)):
        start, stop = starts[row], starts[row + 1]
        while stop > start and gaps[stop - 1] == FAR:
            stop -= 1
        if stop > start:
            shared, low, high, _ = best_window(gaps[start:stop], ones, stop - start, reach, -np.inf)
            windows[row, 0], windows[row, 1], windows[row, 2], windows[row, 3] = (
                shared,
                low,
                high,
                stop - start,
            )
            scores[row] = similarity(shared, stop - start, own_size, sizes[row])
