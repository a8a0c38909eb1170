"""What the column-window search reads and keeps.

A BRANCH node has rows that form a pCluster on the chosen columns, and one child for each candidate column.
A WINDOW node has rows sorted by the newest column minus an earlier one, the anchor, and below it lies each
maximal δ-window. Windows that overlap much share a SLAB node, which sieves the candidates once for them all.

A set of rows belongs to the first window that holds it. So where a window overlaps the one before, its fresh
rows get a mark, and everything below must keep a row with that mark.
"""

from typing import Any, NamedTuple

import numpy as np

from patternfold.core.jit import bare_helper
from patternfold.mining.codes import ByteCodes
from patternfold.mining.walk import BRANCH, frame_type

WINDOW, SLAB = 1, 2
# A span is a child of a WINDOW or SLAB: a run of its rows that holds some of its windows.
START, FRESH, END, FIRST_WINDOW, N_WINDOWS = range(5)
SPAN = 5
PRESENT = -1  # in place of a candidate's flags: every row that has a value
MARK_BITS = 62  # marks beyond these prune nothing, and are checked before a cluster is recorded

FRAME = frame_type(
    "n_chosen",
    "n_marks",
    "n_rows",
    "rows",
    "marks",  # one word of marks per row
    "places",  # each row's place in the source
    "source",  # depth of the nearest BRANCH or SLAB
    "agreements_needed",  # by a candidate, in the byte screen just run on these rows; 0 if there was none
    # BRANCH and SLAB
    "n_candidates",
    "candidates",
    "carriers",  # per candidate, the start of one byte per row: whether the row may still carry it
    "sizes",  # per candidate, how many rows may; 0 once it is dropped
    # WINDOW and SLAB
    "anchor",
    "keys",
    "n_windows",
    "windows",  # START, FRESH and END of each, counted from the WINDOW's first row
    "first_row",  # this frame's, counted likewise
    "fineness",  # a slab below may exceed its first window by that window's size over this
    "spans",
)


class ColumnProblem(NamedTuple):
    """`groups` deals the columns into min_cols - 1 groups, or is all zero when `grouped` is off.

    Every cluster has two columns in one group, so the search then starts from such pairs alone.
    """

    cells: np.ndarray
    delta: int
    min_rows: int
    min_cols: int
    fine_shift: int
    coarse_shift: int
    grouped: bool
    groups: np.ndarray
    codes: ByteCodes


class ColumnScratch(NamedTuple):
    """One thread's working arrays. Only `chosen`, the columns on the current path, outlives a step."""

    chosen: np.ndarray
    slots: np.ndarray
    live: np.ndarray
    gaps: np.ndarray
    support: np.ndarray
    sorting: np.ndarray
    counts: np.ndarray
    tally: np.ndarray
    totals: np.ndarray
    arena_bytes: np.ndarray


@bare_helper
def all_marks(n_marks: int) -> int:
    """The word that a set of rows must cover."""
    return (1 << min(n_marks, MARK_BITS)) - 1


@bare_helper
def lay_out_rows(frame: Any, start: int, n_rows: int) -> None:
    """Reserve a frame's three arrays of rows."""
    frame.n_rows = n_rows
    frame.places, frame.rows, frame.marks = start, start + n_rows, start + 2 * n_rows
    frame.top = start + 3 * n_rows


@bare_helper
def last_tried(source: Any) -> int:
    """The slot after which a source's candidates are open to the nodes below it."""
    return source.child if source.kind == BRANCH else -1
