"""Nearest neighbours by pattern similarity."""

from typing import Any

import numpy as np

from patternfold.core.blas import one_blas_thread
from patternfold.core.errors import InputError, check_choice, check_integer, check_number
from patternfold.core.ids import find_id
from patternfold.core.matrix import Matrix, as_matrix
from patternfold.core.recognition import recognise
from patternfold.core.steps import Steps, prepare
from patternfold.core.tightness import PATTERNS, pattern_values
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
    rank_by: str = "auto",
    kind: str = "auto",
    scale: str = "auto",
    transform: str = "auto",
    absent: str | None = None,
    layer: str | None = None,
    n_jobs: int | None = -1,
) -> Neighbours:
    """The rows that move with one row, or against it.

    By default they are ranked by how much their agreement tells: by their correlation once the columns are
    partly whitened, so that replicates, and responses that many rows share, count for little. With a `delta`,
    each neighbour shares with the row the largest set of columns on which the two are a δ-pCluster.

    Parameters
    ----------
    data : Matrix, array, DataFrame, sparse array or AnnData
    row : id or position
        The id may be in any letter case, or in an annotation such as gene symbols.
    delta : float, optional
        How far the two rows' differences may spread. Where one is needed, the default is the row's
        standard deviation.
    n : int
        The most neighbours to return.
    min_cols : int
        The fewest columns that a neighbour must share.
    pattern : {"shift", "scale"}
        For "scale", δ is in log2 units.
    rank_by : {"auto", "signal", "columns", "similarity"}
        "signal" is the whitened correlation. "columns" counts the shared columns; of equals, the tighter
        comes first. "similarity" is the recommender's measure, which does not favour the users who have rated
        the most. "auto" is "columns" with a `delta`, a scaling pattern or ratings, and otherwise "signal".
    kind, scale
        What the columns and the values are, as in `discover`.
    transform : {"auto", "none", "log2"}
        "auto" takes logarithms of linear values, but only for shifting with no δ given.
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
    check_choice("pattern", pattern, PATTERNS)
    needs_exact = delta is not None or pattern == "scale"
    matrix = recognise(matrix, kind, scale, may_be_cells=rank_by in ("auto", "signal") and not needs_exact)
    rank_by = _chosen_ranking(rank_by, needs_exact or matrix.preparation.kind == "ratings")
    n, min_cols = check_integer("n", n, 1), check_integer("min_cols", min_cols, 2)
    query, *namesakes = find_id(matrix, row)
    name = matrix.row_names[query]
    transform = "none" if transform == "auto" and needs_exact else transform
    matrix = prepare(matrix, Steps(transform, is_plain=rank_by != "signal"))[0]
    notes = list(matrix.preparation.reasons)
    if namesakes:
        notes.append(f"{len(namesakes) + 1} rows are called {row}; the first was used.")
    own = pattern_values(matrix.block([query])[0], pattern)
    own = own[~np.isnan(own)]
    if len(own) < min_cols:
        raise InputError(f"row {name!r} has {len(own):,} usable values, and min_cols is {min_cols:,}")
    parameters = {"method": "similar", "row": name, "query": query, "delta": delta, "pattern": pattern}
    parameters |= {
        "n": n,
        "min_cols": min_cols,
        "rank_by": rank_by,
        "transform": matrix.preparation.transform,
    }
    parameters["units"] = "log2 units" if pattern == "scale" else matrix.preparation.units
    if rank_by == "signal":
        if own.min() == own.max():
            raise InputError(f"row {name!r} is constant, so nothing moves with it")
        return _by_signal(matrix, parameters | {"pattern": "shift-scale"}, notes, n_jobs)
    parameters["delta"] = float(f"{own.std():.2g}") if delta is None else check_number("delta", delta)
    return _by_columns(matrix, parameters, notes, n_jobs)


def _chosen_ranking(rank_by: str, needs_exact: bool) -> str:
    check_choice("rank_by", rank_by, ("auto", "signal", "columns", "similarity"))
    if rank_by == "signal" and needs_exact:
        raise InputError('rank_by="signal" takes no delta, no pattern="scale" and no ratings')
    return rank_by if rank_by != "auto" else "columns" if needs_exact else "signal"


def _by_signal(
    matrix: Matrix, parameters: dict[str, Any], notes: list[str], n_jobs: int | None
) -> Neighbours:
    from patternfold.discovery.agreement import agreements

    query = parameters["query"]
    with one_blas_thread():
        scores, compared, more_notes = agreements(matrix, query, n_jobs)
    scores[query] = 0
    rows = np.flatnonzero((compared >= parameters["min_cols"]) & (scores > 0))
    rows = rows[np.argsort(-scores[rows], kind="stable")[: parameters["n"]]]
    pairs = ([query, other] for other in rows.tolist())
    members = Batch.from_members(
        (pair, np.flatnonzero(~np.isnan(matrix.block(pair)).any(axis=0))) for pair in pairs
    )
    return Neighbours(matrix, members, compared[rows], scores[rows], parameters, notes + more_notes)


def _by_columns(
    matrix: Matrix, parameters: dict[str, Any], notes: list[str], n_jobs: int | None
) -> Neighbours:
    from patternfold.discovery.row_scan import columns_within, compare_all, make_scan

    query = parameters["query"]
    scan = make_scan(matrix, query, parameters["pattern"], parameters["delta"])
    windows, scores = compare_all(scan, n_jobs)
    shared, low, high, compared = windows.T
    shared[query] = 0
    rows = np.flatnonzero(shared >= parameters["min_cols"])
    merits = shared if parameters["rank_by"] == "columns" else scores
    rows = rows[np.lexsort(((high - low)[rows], -merits[rows]))[: parameters["n"]]]
    members = [
        ([query, other], columns_within(scan, other, low[other], high[other])) for other in rows.tolist()
    ]
    return Neighbours(matrix, Batch.from_members(members), compared[rows], scores[rows], parameters, notes)
