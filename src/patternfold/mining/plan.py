"""From a matrix to a search that workers can run."""

from typing import Any

import numpy as np

from patternfold.core.errors import InputError
from patternfold.core.grid import to_grid
from patternfold.core.matrix import Matrix
from patternfold.core.scaling import MAX_DENSE_CELLS
from patternfold.mining.building import Resources
from patternfold.mining.options import MiningOptions
from patternfold.mining.primitives import transposed_copy
from patternfold.mining.race import Race
from patternfold.mining.sparse import SparseSearch
from patternfold.mining.strategy import Strategy
from patternfold.mining.tree import NodePath, Outcome, PathRange, SearchTree, Subproblem, shared_depth
from patternfold.results.batch import Batch

# Sparse input is searched as one dense subproblem if its core is this small, or this full.
_SMALL_SUBPROBLEM = 2_000_000
_DENSE_SHARE = 0.25


class Plan:
    """A search, and the matrix's positions for its rows and columns. Workers share one."""

    def __init__(
        self,
        search: SearchTree | SparseSearch,
        algorithm: str,
        transposed: bool,
        rows: np.ndarray,
        cols: np.ndarray,
    ) -> None:
        self.search, self.algorithm, self.transposed = search, algorithm, transposed
        self._rows, self._cols = rows, cols
        self._parked: dict[NodePath, Any] = {}

    def run(self, order: tuple[PathRange, int, bool]) -> Outcome:
        """One time slice: a task, its budget, and whether the clusters are wanted or only their number."""
        task, budget, keep = order
        cursor = self._take_cursor(task.start)
        outcome = cursor.run(task, budget)
        self._parked[outcome.reached] = cursor
        return self._in_matrix(outcome) if keep else outcome._replace(batch=Batch.join([]))

    def run_exactly(self, task: PathRange, budget: int) -> Outcome:
        """The start of a time slice again, up to the first node that passes `budget`."""
        return self._in_matrix(self._take_cursor(task.start).run(task, budget, longest_delay=0))

    def _in_matrix(self, outcome: Outcome) -> Outcome:
        batch = outcome.batch.transpose() if self.transposed else outcome.batch
        return outcome._replace(batch=batch.renumber(self._rows, self._cols))

    def _take_cursor(self, start: NodePath) -> Any:
        """The idle cursor with the least to rebuild. One stays parked for a paused task that is queued."""
        while True:
            paths = list(self._parked)
            if start not in paths and len(paths) <= 1:
                return self.search.cursor()
            nearest = start if start in paths else max(paths[:-1], key=lambda path: shared_depth(path, start))
            if (cursor := self._parked.pop(nearest, None)) is not None:  # Or another thread was quicker.
                return cursor


class Plans:
    """The plans for one matrix: that of each strategy in a race or, for a sparse search, just one."""

    def __init__(self, searches: Race | SparseSearch, rows: np.ndarray, cols: np.ndarray) -> None:
        self.race = searches if isinstance(searches, Race) else None
        self._searches, self._rows, self._cols = searches, rows, cols

    def plan(self, index: int) -> Plan:
        """That of one of STRATEGIES."""
        searches = self._searches
        if isinstance(searches, SparseSearch):
            return Plan(searches, searches.algorithm, searches.transposed, self._rows, self._cols)
        return self._plan_of(searches.strategies[index])

    def is_on_pairs(self) -> bool:
        return self.race is not None and self.race.favourite().algorithm == "pairs"

    def by_columns(self) -> Plan:
        """A plan for the columns search, whatever the race allows."""
        assert self.race is not None
        return self._plan_of(self.race.spare_column_strategy())

    def _plan_of(self, strategy: Strategy) -> Plan:
        return Plan(strategy.tree(), strategy.algorithm, strategy.transposed, self._rows, self._cols)


def make_plans(matrix: Matrix, wanted: MiningOptions, resources: Resources) -> Plans | None:
    """None when too few cells have values for any cluster."""
    values = matrix.values
    if matrix.absent == "zero" and wanted.pattern == "shift":
        if matrix.shape[0] * matrix.shape[1] > MAX_DENSE_CELLS:
            raise InputError(
                f"with absent cells as zeros the matrix has over {MAX_DENSE_CELLS:,} values to mine; "
                "keep fewer rows, or take absent cells as missing"
            )
        values = matrix.block()

    if isinstance(values, np.ndarray):
        usable = _usable(values, wanted.pattern)
    else:
        usable = values.copy()
        usable.data = _usable(values.data, wanted.pattern)
        usable.eliminate_zeros()
    rows, cols, n_values = _core(usable, wanted.min_rows, wanted.min_cols)
    if n_values == 0:
        return None
    if (len(rows), len(cols)) != matrix.shape:
        values = values[:, cols][rows]
    if not isinstance(values, np.ndarray):
        if len(rows) * len(cols) > max(_SMALL_SUBPROBLEM, n_values / _DENSE_SHARE):
            return Plans(_sparse_search(values, wanted), rows, cols)
        values = Matrix(values, absent="missing").block()

    grid = to_grid(values, wanted.pattern)
    subproblem = Subproblem(
        transposed_copy(grid.cells), grid.units(wanted.delta), wanted.min_rows, wanted.min_cols
    )
    del grid, values, usable
    return Plans(Race(subproblem, wanted.algorithm, resources), rows, cols)


def _usable(values: np.ndarray, pattern: str) -> np.ndarray:
    return ~np.isnan(values) if pattern == "shift" else np.abs(values) > 0


def _core(usable: Any, min_rows: int, min_cols: int) -> tuple[np.ndarray, np.ndarray, int]:
    """Drop rows and columns with too few values, in turn. Returns those left, and their values' number."""
    rows, cols = (np.arange(size, dtype=np.int32) for size in usable.shape)
    if isinstance(usable, np.ndarray) and len(rows) >= min_rows and len(cols) >= min_cols and usable.all():
        return rows, cols, usable.size
    while True:
        full_cols = np.flatnonzero(usable.sum(axis=0, dtype=np.int32) >= min_rows)
        usable, cols = usable[:, full_cols], cols[full_cols]
        row_sizes = usable.sum(axis=1, dtype=np.int32)
        full_rows = np.flatnonzero(row_sizes >= min_cols)
        if len(full_rows) == len(rows):
            return rows, cols, int(row_sizes.sum())
        usable, rows = usable[full_rows], rows[full_rows]


def _sparse_search(values: Any, wanted: MiningOptions) -> SparseSearch:
    from scipy.sparse import csr_array

    entries = values.tocoo()
    usable = _usable(entries.data, wanted.pattern)
    grid = to_grid(entries.data[usable], wanted.pattern)
    cells = csr_array((grid.cells, (entries.row[usable], entries.col[usable])), values.shape)
    algorithm = "columns" if wanted.algorithm == "auto" else wanted.algorithm
    delta = grid.units(wanted.delta)
    return SparseSearch(cells, delta, wanted.min_rows, wanted.min_cols, algorithm, wanted.pruning)
