"""One search on one orientation of a dense subproblem, and the work that it is expected to take.

What is known grows in steps: a guess from the shape, on the low side; for the pairs search, a sample of its
graph; then samples of the tree. A unit of work is about a nanosecond.
"""

import math
from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from patternfold.core.grid import MISSING
from patternfold.mining.building import Resources, build_tree
from patternfold.mining.dimension_sets import (
    MOST_EDGE_BYTES,
    MOST_SCREENED_COLUMNS,
    RowPairs,
    TooManyEdges,
    edge_words,
    find_edges,
    least_work_per_pair,
)
from patternfold.mining.estimate import Estimate
from patternfold.mining.pair_bitmaps import BitmapTree, Windows
from patternfold.mining.tree import SearchTree, Subproblem

# Work near or beyond an estimate is a sign of more: at least this share of done² / estimate is taken to be
# left. A larger share gives up a bad lead sooner, and a good one too.
_OVERRUN = 0.3

# The pairs search's tree, fitted to 280 random settings. Most lie within a factor of two.
_WORK_PER_EDGE = 110
_WORK_PER_CLUSTER, _WORK_PER_COLUMN_PAIR = 3500, 2
_SHARE_OF_FIRST_PASS = 1 / 8  # of the tree, since each child of the root prunes a whole graph

_ROWS_PER_SAMPLED_ROW, _MOST_SAMPLED_ROWS = 48, 64  # so that sizing a graph costs at most 2% of building it
_GOLDEN_RATIO = 0.6180339887  # Its multiples spread evenly, however many are taken.


class Strategy(ABC):
    """`done` is the work of its walk so far."""

    algorithm: str
    is_too_large = False

    def __init__(self, given: Subproblem, transposed: bool, resources: Resources) -> None:
        self._given, self.transposed, self._resources = given, transposed, resources
        self._n_cols, self._n_rows = given.cells.shape[:: -1 if transposed else 1]
        self._min_rows, self._min_cols = (given.min_rows, given.min_cols)[:: -1 if transposed else 1]
        self._n_roots = self._n_cols - self._min_cols + 1
        self._tree: SearchTree | None = None
        self.estimate: Estimate | None = None
        self.done = 0

    @cached_property
    def subproblem(self) -> Subproblem:
        return self._given.transpose() if self.transposed else self._given

    @property
    def is_built(self) -> bool:
        return self._tree is not None

    def tree(self) -> SearchTree:
        """Built on first use. Raises TooManyEdges."""
        if self._tree is None:
            self._tree = build_tree(self.subproblem, self.algorithm, self._resources)
        return self._tree

    def work_left(self, n_clusters: float) -> float:
        """If there are about `n_clusters` in all."""
        whole = max(self.estimate.work if self.estimate else self._guess(n_clusters), 1)
        return max(whole - self.done, _OVERRUN * self.done**2 / whole)

    @abstractmethod
    def _guess(self, n_clusters: float) -> float:
        """The work of the tree, until it is sampled."""

    @property
    def next_sampling_cost(self) -> float:
        """What sampling will have cost after one more pass, at least."""
        return 2 * self.estimate.cost if self.estimate else 0

    def sample(self, allowance: float) -> None:
        if self.estimate is None:
            self.estimate = Estimate(self.tree(), self._resources.check_time)
        self.estimate.refine(allowance)


class ColumnStrategy(Strategy):
    algorithm = "columns"

    @cached_property
    def _rows_per_column(self) -> float:
        return int(np.count_nonzero(self._given.cells != MISSING)) / self._n_cols

    def _guess(self, n_clusters: float) -> float:
        """Each pair of columns that may start a branch is sieved, and leaves about one window to open."""
        n_groups = max(1, min(self._min_cols - 1, self._n_cols / 2))
        n_pairs = self._n_roots * (self._n_cols + self._min_cols) / 2 / n_groups
        return n_pairs * (60 + 6 * self._rows_per_column + self._n_cols / 4)


class BitmapStrategy(Strategy):
    """The pairs search on bitmaps. Its tree costs nothing to build, so it is sampled from the start."""

    algorithm = "pairs"

    def __init__(self, given: Subproblem, resources: Resources, windows: Windows) -> None:
        super().__init__(given, False, resources)
        self._tree = BitmapTree(given, windows)

    def _guess(self, n_clusters: float) -> float:
        return self._n_roots * self._n_rows**2


class PairStrategy(Strategy):
    """Its graph must be built before its tree can be walked or sampled."""

    algorithm = "pairs"

    def __init__(self, given: Subproblem, transposed: bool, resources: Resources) -> None:
        super().__init__(given, transposed, resources)
        self._n_pairs = self._n_rows * (self._n_rows - 1) / 2
        self._graph_work = self._n_pairs * least_work_per_pair(self._n_rows, self._n_cols)
        self._n_edges: float | None = None
        self._spare_cols = 0.0  # of an edge beyond min_cols, on average
        self._samples: list[tuple[int, int, int, int]] = []  # a row's pairs, work, edges and their columns
        self._most_samples = min(self._n_rows // _ROWS_PER_SAMPLED_ROW + 2, _MOST_SAMPLED_ROWS)

    def work_left(self, n_clusters: float) -> float:
        if self.is_too_large:
            return math.inf
        return super().work_left(n_clusters) + (0 if self.is_built else self._graph_work)

    def _guess(self, n_clusters: float) -> float:
        n_cols = self._n_cols
        listing = n_clusters * (_WORK_PER_CLUSTER + _WORK_PER_COLUMN_PAIR * n_cols**2)
        if self._n_edges is not None:
            return listing + self._n_edges * self._work_per_edge(self._n_edges)
        if n_cols > MOST_SCREENED_COLUMNS:  # Its many wide edges would make even a sample of the graph dear.
            return listing + self._n_pairs * self._n_roots * (n_cols // 64) * (n_cols // self._min_cols)
        return listing

    def _work_per_edge(self, n_edges: float) -> float:
        """Each level keeps an edge's share of the columns, until the rows have too few partners left."""
        size, spare_partners = self._min_cols + self._spare_cols, 2 * n_edges / self._n_rows / self._min_rows
        n_levels = min(size, 1 + math.log1p(spare_partners) / math.log((self._n_cols + 0.5) / size))
        return _WORK_PER_EDGE * n_levels * (1 + self._spare_cols) ** 2 / math.sqrt(self._min_rows)

    @property
    def next_sampling_cost(self) -> float:
        return super().next_sampling_cost or _SHARE_OF_FIRST_PASS * self._guess(0)

    @property
    def is_sized(self) -> bool:
        return self.is_built or self.is_too_large or len(self._samples) == self._most_samples

    def size_graph(self) -> None:
        """Find the edges of as many rows again, and scale them all up."""
        samples = self._samples
        for draw in range(len(samples), min(max(2 * len(samples), 2), self._most_samples)):
            self._resources.check_time()
            row = int((1 + draw) * _GOLDEN_RATIO % 1 * (self._n_rows - 1))
            try:
                edges, work = find_edges(self._row_pairs, range(row, row + 1))
            except TooManyEdges:
                self.is_too_large = True
                return
            n_held = int(np.bitwise_count(edges[:, 1:].view(np.uint64)).sum())
            samples.append((self._n_rows - 1 - row, work, len(edges), n_held))
        n_pairs, work, n_edges, n_held = np.sum(samples, axis=0).tolist()
        self._graph_work = work * self._n_pairs / n_pairs
        self._n_edges = n_edges * self._n_pairs / n_pairs
        self._spare_cols = n_held / n_edges - self._min_cols if n_edges else 0
        self.is_too_large = self.is_sized and 8 * edge_words(self._n_cols) * self._n_edges > MOST_EDGE_BYTES

    @cached_property
    def _row_pairs(self) -> RowPairs:
        return RowPairs.of(self.subproblem)
