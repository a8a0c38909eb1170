"""Products of a sparse genes x cells matrix with dense vectors, a run of cells at a time.

A run's vectors stay in cache, so time is linear in the cells, and threads or Dask workers share the runs.
"""

import operator
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from patternfold.core.jit import float_kernel
from patternfold.core.workers import Workers

# Products take this many vectors at once. As a constant, it lets the compiler keep one in registers.
WIDTH = 64
_FEWEST_CELLS, _MOST_CELLS = 512, 2048


class Run(NamedTuple):
    """Gene g has `values[starts[g]:stops[g]]` in the cells `first` to `first + size`."""

    values: np.ndarray
    cells: np.ndarray
    starts: np.ndarray
    stops: np.ndarray
    first: int
    size: int

    @property
    def span(self) -> slice:
        return slice(self.first, self.first + self.size)

    def to_cells(self, by_gene: np.ndarray) -> np.ndarray:
        by_cell = np.zeros((self.size, WIDTH), np.float32)
        _add_to_cells(*self[:5], by_gene, by_cell)
        return by_cell

    def to_genes(self, by_cell: np.ndarray) -> np.ndarray:
        by_gene = np.empty((len(self.starts), WIDTH), np.float32)
        _sum_by_gene(*self[:5], np.ascontiguousarray(by_cell, np.float32), by_gene)
        return by_gene

    def packed(self) -> Run:
        """With none but its own entries."""
        sizes = self.stops - self.starts
        stops = np.cumsum(sizes)
        places = np.repeat(self.stops - stops, sizes) + np.arange(stops[-1])
        return Run(self.values[places], self.cells[places], stops - sizes, stops, self.first, self.size)


class Passes:
    """Over some `genes` of a float32 CSR array. A Dask `client` is sent each run once, and keeps it.

    `report` is told how many passes are done, after each run.
    """

    def __init__(
        self, values: Any, genes: np.ndarray, n_jobs: int | None, client: Any, report: Callable[[float], None]
    ) -> None:
        n_cells = values.shape[1]
        step = int(np.clip(n_cells // 4 + 1, _FEWEST_CELLS, _MOST_CELLS))
        cuts = np.r_[0:n_cells:step, n_cells].astype(values.indices.dtype)
        places = np.empty((len(cuts), len(genes)), np.int64)
        for i, (start, stop) in enumerate(zip(values.indptr[genes], values.indptr[genes + 1], strict=True)):
            places[:, i] = start + values.indices[start:stop].searchsorted(cuts)
        runs = [
            Run(values.data, values.indices, places[k], places[k + 1], int(cuts[k]), int(size))
            for k, size in enumerate(np.diff(cuts))
        ]
        self._n_jobs, self._client, self._report, self._n_done = n_jobs, client, report, 0
        if client:  # Only a task makes an adaptive cluster start a worker, and the runs need one to go to.
            with Workers(None, client=client) as workers:
                list(workers.map(operator.is_, [None], lambda: report(0)))
        self._runs = [client.scatter([run.packed()], hash=False)[0] for run in runs] if client else runs

    def map(self, function: Callable[[Any, Run], Any], shared: Any) -> Iterator[Any]:
        """In the runs' order, so that sums do not depend on the workers."""
        with Workers(shared, self._n_jobs, self._client) as workers:
            for result in workers.map(
                function, self._runs, lambda: self._report(self._n_done / len(self._runs))
            ):
                self._n_done += 1
                yield result


@float_kernel
def _add_to_cells(
    values: np.ndarray,
    cells: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    first: int,
    by_gene: np.ndarray,
    by_cell: np.ndarray,
) -> None:
    own = np.empty(WIDTH, np.float32)
    for gene in range(len(starts)):
        for k in range(WIDTH):
            own[k] = by_gene[gene, k]
        for place in range(np.uint64(starts[gene]), np.uint64(stops[gene])):
            value, cell = values[place], np.uint64(cells[place] - first)
            for k in range(WIDTH):
                by_cell[cell, k] += value * own[k]


@float_kernel
def _sum_by_gene(
    values: np.ndarray,
    cells: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    first: int,
    by_cell: np.ndarray,
    by_gene: np.ndarray,
) -> None:
    own = np.empty(WIDTH, np.float32)
    for gene in range(len(starts)):
        for k in range(WIDTH):
            own[k] = 0
        for place in range(np.uint64(starts[gene]), np.uint64(stops[gene])):
            value, cell = values[place], np.uint64(cells[place] - first)
            for k in range(WIDTH):
                own[k] += value * by_cell[cell, k]
        for k in range(WIDTH):
            by_gene[gene, k] = own[k]
