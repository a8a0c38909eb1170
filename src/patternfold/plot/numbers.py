"""The numbers behind a chart, by which a page names what is pointed at, draws a find, and gives a table."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np


class CellNumbers(NamedTuple):
    """A line, or a row of cells, for each of the matrix's `rows`. Its column `cols[j]` lies at x = j.

    A number is (entry - offset) / factor, where with `log` the entry is log2 |entry|. `drawn` indexes the
    rows that the chart shows, from the top; the others are there to be found. The first `n_members` of `rows`
    on `own_cols`, drawn or not, make the table. Lines have `joins`, which says whether each point is joined
    to the next, and `colours` if a legend names them. `extra` holds lines that are not rows, by name.
    """

    rows: np.ndarray
    cols: np.ndarray
    drawn: np.ndarray
    n_members: int
    own_cols: np.ndarray
    offsets: np.ndarray | None = None
    factors: np.ndarray | None = None
    log: bool = False
    joins: np.ndarray | None = None
    colours: Sequence[str] = ()
    extra: Mapping[str, np.ndarray] | None = None


class Summary(NamedTuple):
    """Values that are not the matrix's own: `values[i, drawn[j]]` lies at x = j, y = i."""

    heading: str
    names: Sequence[str]
    col_names: Sequence[str]
    values: np.ndarray
    drawn: np.ndarray | None = None


class Records(NamedTuple):
    """Things that lie at `x` and `y`, with `columns` of figures or text on each.

    They are the matrix's rows or columns at `positions` along `axis`, or else `columns` alone names them.
    `drawn` indexes those that the chart shows, if not all.
    """

    x: np.ndarray
    y: np.ndarray
    columns: Mapping[str, np.ndarray | Sequence[str]]
    axis: str | None = None
    positions: np.ndarray | None = None
    drawn: np.ndarray | None = None


Numbers = CellNumbers | Summary | Records
