"""Searches that workers can run, with their results in the matrix's own positions."""

from typing import Any

import numpy as np

from patternfold.mining.race import STRATEGIES, Race
from patternfold.mining.sparse import SparseSearch
from patternfold.mining.strategy import Strategy
from patternfold.mining.tree import NodePath, Outcome, PathRange, SearchTree, shared_depth
from patternfold.results.batch import Batch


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

    def opener(self) -> Plan:
        """One that needs no edges and no race: on bitmaps if they are allowed, or else by columns."""
        if self.race is None or len(self.race.strategies) > len(STRATEGIES):
            return self.plan(-1)
        return self.by_columns()

    def _plan_of(self, strategy: Strategy) -> Plan:
        return Plan(strategy.tree(), strategy.algorithm, strategy.transposed, self._rows, self._cols)
