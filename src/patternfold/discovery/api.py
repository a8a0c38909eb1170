"""`discover`: check the options, prepare the values, search, and describe the result."""

import warnings
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from patternfold.core.adjustment import Adjustment
from patternfold.core.chunks import live_lines, looks_like_ratings
from patternfold.core.clock import Deadline
from patternfold.core.errors import IncompleteWarning, InputError
from patternfold.core.matrix import Matrix, as_matrix
from patternfold.core.preparation import prepare, prepare_cells
from patternfold.core.progress import progress_bar
from patternfold.core.randomness import RandomState, as_seed
from patternfold.core.scaling import dense_rows
from patternfold.core.single_cells import are_cells
from patternfold.discovery.advice import why_nothing
from patternfold.discovery.covariates import read_covariates
from patternfold.discovery.dense.search import DenseSearch
from patternfold.discovery.driver import Driver, Findings
from patternfold.discovery.maximal import round_up
from patternfold.discovery.options import (
    DiscoveryOptions,
    chosen_pattern,
    default_sizes,
    included_lines,
    places_among,
)
from patternfold.discovery.stability import stabilities
from patternfold.discovery.trends.search import TrendSearch
from patternfold.results.cluster import Cluster
from patternfold.results.clusters import Clusters


def discover(
    X: Any,
    n_clusters: int = 20,
    *,
    delta: float | None = None,
    min_rows: int | None = None,
    min_cols: int | None = None,
    pattern: str = "auto",
    rank_by: str = "signal",
    max_overlap: float = 0.25,
    alpha: float = 0.01,
    including: Any = None,
    transform: str = "auto",
    normalize: bool = False,
    top_rows: int | None = None,
    standardize: bool = False,
    adjust_for: Any = None,
    stability: bool = False,
    absent: str | None = None,
    layer: str | None = None,
    time_limit: float | None = None,
    n_jobs: int | None = -1,
    client: Any = None,
    random_state: RandomState = 0,
    progress: bool = False,
) -> Clusters:
    """Find the best few distinct pattern clusters, with no thresholds to guess.

    A cluster's rows follow one pattern, each with an offset and a signed factor of its own, on some columns
    or on all. The search is local, so it may miss a cluster.

    Parameters
    ----------
    X : Matrix, array, DataFrame, sparse array or AnnData of shape (n_rows, n_cols)
        NaN is missing.
    n_clusters : int
        The most to return.
    delta : float, optional
        One δ for all clusters, which are then pClusters as with `pattern="shift"`.
    min_rows, min_cols : int, optional
        By default 4 and 4, or 5 and 4 for pClusters, or less in a tiny matrix.
    pattern : {"auto", "shift-scale", "trend", "shift", "scale"}
        "auto" fits offsets and factors, and names each cluster by the simplest pattern that fits. "trend"
        asks only for one order of the columns. "shift" and "scale" give pClusters that are valid and maximal
        at their δ, by the same rule as `mine`. Ratings are always searched for shifts.
    rank_by : {"signal", "volume"}
        "signal" is how far the rows agree beyond their nearest rivals. It favours rows and patterns that no
        better cluster has. "volume" is the number of cells, and gives pClusters.
    max_overlap : float
        The largest cell Jaccard of any two clusters.
    alpha : float
        The largest p-value to return. The p-values allow for the search. 1 keeps all.
    including : id, list of ids, or dict with the keys "rows" and "cols", optional
        Rows or columns that every cluster must hold. A bare id is tried as a row first.
    transform : {"auto", "none", "log2"}
        "log2" is log2(x), or log2(x + 1) if there are zeros. "auto" takes logarithms of plainly raw
        values, but never with a given `delta`, a scaling pattern or a trend. Unless pClusters are asked for,
        it also allows for depth, low counts and undetected values.
    normalize : bool
        First scale each column to the median column total.
    top_rows : int, optional
        Search only this many of the most variable rows. Positions still refer to `X`.
    standardize : bool
        Last, scale each row to mean 0 and variance 1.
    adjust_for : Series, DataFrame, dict, sequence, or names of column annotations, optional
        Batches or other covariates to take out of each row, after any logarithms. A Series, DataFrame or dict
        is matched to the columns by id, and a sequence by position. Words and repeated whole numbers are
        groups, and other numbers a linear trend.
    stability : bool
        Measure each cluster's `stability`, by ten more searches.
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
    deadline = Deadline(time_limit)
    matrix = as_matrix(X, absent=absent, layer=layer)
    is_ratings = looks_like_ratings(matrix)
    pattern = chosen_pattern(pattern, needs_exact=is_ratings or delta is not None or rank_by == "volume")
    usual_rows, usual_cols = default_sizes(matrix.shape, pattern)
    options = DiscoveryOptions(
        n_clusters,
        delta,
        usual_rows if min_rows is None else min_rows,
        usual_cols if min_cols is None else min_cols,
        pattern,
        rank_by,
        max_overlap,
        alpha,
        as_seed(random_state),
        *included_lines(matrix, including),
    )
    if transform == "auto" and (delta is not None or pattern in ("scale", "trend")):
        transform = "none"
    covariates = None if adjust_for is None else read_covariates(matrix, adjust_for)
    if covariates and (is_ratings or pattern == "scale"):
        raise InputError('adjust_for subtracts, so it takes no ratings and no pattern="scale"')
    basis = covariates.basis if covariates else None
    asked_steps = transform, normalize, top_rows, standardize, options.rows
    if pattern in ("auto", "shift-scale") and are_cells(matrix):
        from patternfold.discovery.cells.search import search_cells

        is_own_copy = not (isinstance(X, Matrix) and X.owns_values)
        prepared, search = prepare_cells(matrix, *asked_steps, basis, is_own_copy), search_cells
    else:
        prepared = prepare(matrix, *asked_steps, not options.is_exact, basis)
        search = partial(_search, is_ratings=is_ratings)
    matrix, notes = prepared.matrix, prepared.notes + ([covariates.note] if covariates else [])

    # The tasks share the cores. One thread each also keeps their sums, and so the result, the same.
    with threadpool_limits(1, "blas"):
        with progress_bar("Searching", progress) as show:
            findings = search(matrix, options, prepared.adjustment, Driver(n_jobs, client, deadline, show))
        if stability:
            with progress_bar("Resampling", progress) as show:
                again = partial(search, driver=Driver(n_jobs, client, deadline, show))
                findings.stats["stability"], is_measured = stabilities(
                    findings.members, matrix, options, prepared.adjustment, again
                )
            findings = findings._replace(is_complete=findings.is_complete and is_measured)

    asked = asdict(options)
    asked["including"] = {"rows": list(asked.pop("rows")), "cols": list(asked.pop("cols"))}
    steps: dict[str, Any] = {
        "normalize": bool(normalize),
        "top_rows": top_rows,
        "standardize": bool(standardize),
    }
    steps |= {"adjust_for": covariates and covariates.names, "stability": bool(stability)}
    units = "log2 units" if pattern == "scale" else prepared.units
    notes += findings.notes
    if findings.is_complete and not findings.members.size:
        notes.append(why_nothing(matrix, options, findings.n_rejected))
    found = Clusters(
        matrix,
        [findings.members],
        {"method": "discover", **asked, "transform": prepared.transform, **steps, "units": units},
        stats=findings.stats,
        profiles=findings.profiles,
        stopped=None if findings.is_complete else "the time limit was reached",
        notes=notes,
    )
    if not options.is_exact:
        found.stats["delta"] = np.array([_round_delta(cluster) for cluster in found])
    if not found.complete:
        warnings.warn(f"the search stopped early: {found.stopped}", IncompleteWarning, stacklevel=2)
    return found


def _search(
    matrix: Matrix, options: DiscoveryOptions, adjustment: Adjustment | None, driver: Driver, is_ratings: bool
) -> Findings:
    """Search the rows and columns that hold values."""
    rows, cols = np.flatnonzero(live_lines(matrix, axis=1)), np.flatnonzero(live_lines(matrix, axis=0))
    inside = replace(
        options,
        rows=places_among(options.rows, rows, matrix.row_names),
        cols=places_among(options.cols, cols, matrix.col_names),
    )
    has_cells = options.pattern != "scale" or (np.abs(matrix.stored) > 0).any()
    if len(rows) < options.min_rows or len(cols) < options.min_cols or not has_cells:
        return Findings.none()
    if is_ratings:
        from patternfold.discovery.ratings.search import RatingsSearch

        return driver.run(RatingsSearch(matrix, options), matrix, options)
    values = dense_rows(matrix, rows)
    values = values if len(cols) == matrix.shape[1] else values[:, cols]
    search: DenseSearch | TrendSearch
    if options.pattern == "trend":
        search = TrendSearch(values, inside)
    else:
        search = DenseSearch(values, inside, adjustment and adjustment.part(rows, cols))
    findings = driver.run(search, matrix, options, rows, cols)
    profiles = []
    for candidate in findings.fitted:
        profile, activity = search.profile(candidate), np.full(matrix.shape[1], np.nan)
        activity[cols] = profile.activity
        profiles.append(profile._replace(activity=activity))
    return findings._replace(profiles=profiles, notes=search.notes)


def _round_delta(cluster: Cluster) -> float:
    """An exact pattern has δ = 0, whatever floating point leaves."""
    if cluster.is_of_cells:
        return cluster.p_score and round_up(cluster.p_score)
    rounding = 1e-13 * (1 if cluster.pattern == "scale" else np.nanmax(np.abs(cluster.values)))
    return round_up(cluster.p_score) if cluster.p_score > rounding else 0.0
