"""What the row-pair search reads and keeps.

A GRAPH node has chosen columns and the edges whose MDS holds them. It has a child for each column that may
be added and, with enough columns chosen, a first child that starts the search for cliques of rows.
"""

from typing import NamedTuple

import numpy as np

from patternfold.core.jit import bare_helper
from patternfold.mining.walk import BRANCH, frame_type

GRAPH, CLIQUE, RELAXED = BRANCH, 1, 2
START_CLIQUES = -1  # in place of a column

FRAME = frame_type(
    "choices",  # each child's column, or its row in the graph
    # GRAPH
    "chosen",  # bitmap of columns
    "allowed",  # the chosen columns and those that may still be
    "n_rows",
    "rows",  # the subproblem's row for each row of the graph
    "n_counted",  # rows in the latest count of partners
    "n_edges",
    "edges",
    "neighbours",  # a bitmap of rows for each row
    # CLIQUE
    "graph",  # its depth
    "sets",  # three bitmaps of rows: members, candidates, and those already tried
)


class PairProblem(NamedTuple):
    """`edges` are the root's. `one_word` is (0,) for at most 64 columns, and otherwise ()."""

    cells: np.ndarray
    delta: int
    min_rows: int
    min_cols: int
    is_coloured: bool
    edges: np.ndarray
    one_word: tuple[int, ...]


class PairScratch(NamedTuple):
    """One thread's working arrays."""

    partners: np.ndarray
    row_masks: np.ndarray
    rows: np.ndarray
    cols: np.ndarray
    keys: np.ndarray
    order: np.ndarray
    sorting: np.ndarray


@bare_helper
def mask_words(problem: PairProblem) -> int:
    """Words in a bitmap of columns. A tuple's length is known when compiling, so 1 costs no loop."""
    return 1 if len(problem.one_word) else (len(problem.cells) + 63) >> 6
