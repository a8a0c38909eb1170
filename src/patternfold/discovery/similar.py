"""Nearest neighbours by pattern similarity."""

from __future__ import annotations

from typing import Any

import numpy as np

from patternfold.core.errors import InputError, check_choice, check_integer, check_number
from patternfold.core.ids import find_id
from patternfold.core.matrix import as_matrix
from patternfold.core.preparation import prepare
from patternfold.core.tightness import pattern_values
from patternfold.discovery.row_scan import columns_within, compare_all, make_scan
from patternfold.results.batch import Batch
from patternfold.results.neighbours import Neighbours


def similar(
    data: Any,
    row: object,
    *,
    delta: float | None = None,
    n: int = 20,
    min_cols: int = 2,
    pattern: str = "shift",
    rank_by: str = "columns",
    transform: str = "auto",
    absent: str | None = None,
    layer: str | None = None,
    n_jobs: int | None = -1,
) -> Neighbours:
    """The rows that move with one row on the most columns.

    Each neighbour shares with the row the largest set of columns on which the two are a δ-pCluster.

    Parameters
    ----------
    data : Matrix, array, DataFrame, sparse array or AnnData
    row : id or position
        The id may be in any letter case, or in an annotation such as gene symbols.
    delta : float, optional
        How far the two rows' differences may spread. The default is the row's standard deviation.
    n : int
        The most neighbours to return.
    min_cols : int
        The fewest columns that a neighbour must share.
    pattern : {"shift", "scale"}
        For "scale", δ is in log2 units.
    rank_by : {"columns", "similarity"}
        "columns" counts the shared columns; of equals, the tighter comes first. "similarity" is the
        recommender's measure, which does not favour the users who have rated the most.
    transform : {"auto", "none", "log2"}
        "auto" takes logarithms of what are plainly raw counts, but only for shifting with no δ given.
    absent : {"zero", "missing"}, optional
        What a cell that a sparse array does not store means.
    layer : str, optional
        The AnnData layer to use.
    n_jobs : int
        Threads; -1 is every core.

    Examples
    --------
    >>> found = similar([[1, 2, 3, 6], [9, 1, 2, 5], [4, 5, 6, 9]], 0, delta=0)
    >>> found.rows.tolist(), found.n_shared.tolist(), found[1].cols.tolist()
    ([2, 1], [4, 3], [1, 2, 3])
    """
    matrix = as_matrix(data, absent=absent, layer=layer)
    check_choice("rank_by", rank_by, ("columns", "similarity"))
    n, min_cols = check_integer("n", n, 1), check_integer("min_cols", min_cols, 2)
    query, *namesakes = find_id(matrix, row)
    name = matrix.row_names[query]
    if transform == "auto" and (delta is not None or pattern == "scale"):
        transform = "none"
    matrix, transform, units, notes = prepare(matrix, transform)
    if namesakes:
        notes.append(f"{len(namesakes) + 1} rows are called {row}; the first was used.")
    own = pattern_values(matrix.block([query])[0], pattern)
    own = own[~np.isnan(own)]
    if len(own) < min_cols:
        raise InputError(f"row {name!r} has {len(own):,} usable values, and min_cols is {min_cols:,}")
    delta = float(f"{own.std():.2g}") if delta is None else check_number("delta", delta)

    scan = make_scan(matrix, query, pattern, delta)
    windows, scores = compare_all(scan, n_jobs)
    shared, low, high, compared = windows.T
    shared[query] = 0
    rows = np.flatnonzero(shared >= min_cols)
    rows = rows[np.lexsort(((high - low)[rows], -(shared if rank_by == "columns" else scores)[rows]))[:n]]

    members = [
        ([query, other], columns_within(scan, other, low[other], high[other])) for other in rows.tolist()
    ]
    parameters = {"method": "similar", "row": name, "query": query, "delta": delta, "pattern": pattern}
    parameters |= {"n": n, "min_cols": min_cols, "rank_by": rank_by, "transform": transform}
    parameters["units"] = "log2 units" if pattern == "scale" else units
    return Neighbours(matrix, Batch.from_members(members), compared[rows], scores[rows], parameters, notes)
