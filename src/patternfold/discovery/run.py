"""`discover`: check the options, prepare the values, search, and describe the result."""

import warnings
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from patternfold.core.chunks import live_lines
from patternfold.core.clock import Deadline
from patternfold.core.errors import IncompleteWarning, InputError, check_choice, check_integer, check_number
from patternfold.core.matrix import Matrix, as_matrix
from patternfold.core.preparation import dense_rows, prepare
from patternfold.core.progress import progress_bar
from patternfold.core.randomness import RandomState, as_seed
from patternfold.core.tightness import PATTERNS
from patternfold.discovery.request import Request, default_sizes, included_lines
from patternfold.discovery.search import Findings, search_dense
from patternfold.results.batch import Batch
from patternfold.results.clusters import Clusters
from patternfold.stats.ranking import RANKINGS


def discover(
    X: Any,
    n_clusters: int = 20,
    *,
    delta: float | None = None,
    min_rows: int | None = None,
    min_cols: int | None = None,
    pattern: str = "shift",
    rank_by: str = "signal",
    max_overlap: float = 0.25,
    alpha: float = 0.01,
    including: Any = None,
    transform: str = "auto",
    normalize: bool = False,
    top_rows: int | None = None,
    standardize: bool = False,
    absent: str | None = None,
    layer: str | None = None,
    time_limit: float | None = None,
    n_jobs: int | None = -1,
    client: Any = None,
    random_state: RandomState = 0,
    progress: bool = False,
) -> Clusters:
    """Find the best few distinct pattern clusters, with no thresholds to guess.

    The search is local, so it may miss a cluster. What it returns is exact: each cluster is valid and
    maximal at the δ that it reports, by the same rule as `mine`.

    Parameters
    ----------
    X : Matrix, array, DataFrame, sparse array or AnnData of shape (n_rows, n_cols)
        NaN is missing.
    n_clusters : int
        The most to return.
    delta : float, optional
        One δ for all clusters. By default each gets its own.
    min_rows, min_cols : int, optional
        By default 5 and 4, or less in a tiny matrix.
    pattern : {"shift", "scale"}
    rank_by : {"signal", "volume"}
        "signal" is what the shared pattern explains, beyond the row and column effects of the whole matrix.
        It favours rows that no better cluster has. "volume" is the number of cells.
    max_overlap : float
        The largest cell Jaccard of any two clusters.
    alpha : float
        The largest p-value to return. The p-values allow for the search. 1 keeps all.
    including : id, list of ids, or dict with the keys "rows" and "cols", optional
        Rows or columns that every cluster must hold. A bare id is tried as a row first.
    transform : {"auto", "none", "log2"}
        "log2" is log2(x), or log2(x + 1) if there are zeros. "auto" applies it to plainly raw counts or
        intensities, but never with a given `delta` or a scaling pattern.
    normalize : bool
        First scale each column to the median column total.
    top_rows : int, optional
        Search only this many of the most variable rows. Positions still refer to `X`.
    standardize : bool
        Last, scale each row to mean 0 and variance 1.
    absent : {"zero", "missing"}, optional
        What an unstored cell of a bare sparse array means.
    layer : str, optional
        The AnnData layer to use.
    time_limit : float, optional
        Seconds after which to stop and keep what was found.
    n_jobs : int
        Threads; -1 is every core. The result does not depend on it.
    client : distributed.Client, optional
        Run on a Dask cluster instead.
    random_state : int, RandomState or None
        None draws a seed, which the result records.
    progress : bool

    Returns
    -------
    Clusters
        Best first, each with its `delta`, `p_value` and `score`. `notes` says what was done to the values.

    Examples
    --------
    >>> from patternfold.datasets import make_hidden_blocks
    >>> X, truth = make_hidden_blocks((500, 40), 1, cluster_shape=(30, 10), random_state=0)
    >>> [cluster.shape for cluster in discover(X)]
    [(30, 10)]
    """
    deadline = Deadline(time_limit).at
    matrix = as_matrix(X, absent=absent, layer=layer)
    check_choice("pattern", pattern, PATTERNS)
    check_choice("rank_by", rank_by, RANKINGS)
    usual_rows, usual_cols = default_sizes(matrix.shape)
    request = Request(
        check_integer("n_clusters", n_clusters, 1),
        None if delta is None else check_number("delta", delta),
        usual_rows if min_rows is None else check_integer("min_rows", min_rows, 2),
        usual_cols if min_cols is None else check_integer("min_cols", min_cols, 2),
        pattern,
        rank_by,
        check_number("max_overlap", max_overlap, 0, 1),
        check_number("alpha", alpha, 0, 1),
        as_seed(random_state),
        *included_lines(matrix, including),
    )
    if transform == "auto" and (delta is not None or pattern == "scale"):
        transform = "none"
    prepared = prepare(matrix, transform, normalize, top_rows, standardize, keep_rows=request.rows)

    with progress_bar("Searching", progress) as show:
        findings = _search(
            prepared.matrix, request, n_jobs=n_jobs, client=client, deadline=deadline, show=show
        )

    steps = {"normalize": bool(normalize), "top_rows": top_rows, "standardize": bool(standardize)}
    units = "log2 units" if pattern == "scale" else prepared.units
    asked = asdict(request)
    asked["including"] = {"rows": list(asked.pop("rows")), "cols": list(asked.pop("cols"))}
    parameters = {"method": "discover", **asked, "transform": prepared.transform, **steps, "units": units}
    notes = [] if findings.clusters or findings.timed_out else [_why_nothing(findings, request)]
    found = _as_clusters(prepared.matrix, findings, parameters, prepared.notes + notes)
    if not found.complete:
        warnings.warn(f"the search stopped early: {found.stopped}", IncompleteWarning, stacklevel=2)
    return found


def _search(matrix: Matrix, request: Request, **how: Any) -> Findings:
    """Search the rows and columns that hold values."""
    rows, cols = np.flatnonzero(live_lines(matrix, axis=1)), np.flatnonzero(live_lines(matrix, axis=0))
    inside = replace(
        request,
        rows=_places(request.rows, rows, matrix.row_names),
        cols=_places(request.cols, cols, matrix.col_names),
    )
    if len(rows) < request.min_rows or len(cols) < request.min_cols:
        return Findings([], [], 0, False)
    if _mostly_missing(matrix, len(rows) * len(cols)):
        from patternfold.discovery.sparse import search_sparse

        return search_sparse(matrix, request, **how)
    values = dense_rows(matrix, rows)
    findings = search_dense(values if len(cols) == matrix.shape[1] else values[:, cols], inside, **how)
    return findings._replace(
        clusters=[c._replace(rows=rows[c.rows], cols=cols[c.cols]) for c in findings.clusters]
    )


def _mostly_missing(matrix: Matrix, live_cells: int) -> bool:
    """As ratings are, whether they are stored sparse or not."""
    if matrix.absent == "zero":
        return False
    present = matrix.values.nnz if matrix.is_sparse else matrix.values.size - np.isnan(matrix.values).sum()
    return present < live_cells / 3


def _as_clusters(
    matrix: Matrix, findings: Findings, parameters: dict[str, Any], notes: list[str]
) -> Clusters:
    return Clusters(
        matrix,
        [Batch.from_members((cluster.rows, cluster.cols) for cluster in findings.clusters)],
        parameters,
        stats={
            "delta": np.array([cluster.delta for cluster in findings.clusters], float),
            "p_value": np.array(findings.p_values, float),
            "score": np.array([cluster.score for cluster in findings.clusters], float),
        },
        stopped="the time limit was reached" if findings.timed_out else None,
        notes=notes,
    )


def _places(wanted: tuple[int, ...], live: np.ndarray, names: np.ndarray) -> tuple[int, ...]:
    for position in np.setdiff1d(wanted, live):
        raise InputError(f"{names[position]!r} has no values to search, so no cluster can include it")
    return tuple(np.searchsorted(live, wanted).tolist())


def _why_nothing(findings: Findings, request: Request) -> str:
    if findings.by_chance:
        return f"No cluster beat chance at alpha={request.alpha:g}; alpha=1 lists the best all the same."
    at_delta = "" if request.delta is None else f" at δ={request.delta:g}"
    return (
        f"No cluster of {request.min_rows:,} rows x {request.min_cols:,} columns or more was found{at_delta}."
    )
