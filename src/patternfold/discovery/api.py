"""`discover`: check the options, prepare the values, search, and describe the result."""

import warnings
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np

from patternfold.core.adjustment import Unadjusted
from patternfold.core.blas import one_blas_thread
from patternfold.core.chunks import dense_rows, live_lines
from patternfold.core.clock import Deadline
from patternfold.core.errors import IncompleteWarning, InputError
from patternfold.core.matrix import Matrix, as_matrix
from patternfold.core.progress import progress_bar
from patternfold.core.randomness import RandomState, as_seed
from patternfold.core.recognition import recognise
from patternfold.core.steps import Steps, prepare
from patternfold.discovery.dense.search import DenseSearch, PClusterSearch
from patternfold.discovery.driver import Driver, Findings, OutOfTime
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
from patternfold.results.groups import groupings
from patternfold.stats.covariates import column_table, confounding, read_covariates, with_covariates


def discover(
    X: Any,
    n_clusters: int | None = None,
    *,
    delta: float | None = None,
    min_rows: int | None = None,
    min_cols: int | None = None,
    pattern: str = "auto",
    rank_by: str = "signal",
    max_overlap: float = 0.25,
    alpha: float = 0.01,
    including: Any = None,
    kind: str = "auto",
    scale: str = "auto",
    transform: str = "auto",
    normalize: bool = False,
    top_rows: int | None = None,
    standardize: bool = False,
    adjust_for: Any = None,
    by: Any = None,
    stability: bool = False,
    absent: str | None = None,
    layer: str | None = None,
    time_limit: float | None = None,
    n_jobs: int | None = -1,
    client: Any = None,
    random_state: RandomState = 0,
    progress: bool = False,
) -> Clusters:
    """Find the broad programs and the specific groups of a matrix, with no thresholds to guess.

    A cluster's rows follow one pattern, each with an offset and a signed factor of its own, on some columns
    or on all. The search is local, so it may miss a cluster.

    Parameters
    ----------
    X : Matrix, array, DataFrame, sparse array or AnnData of shape (n_rows, n_cols)
        NaN is missing.
    n_clusters : int, optional
        The most to return, from the start of the same list. By default all that pass, up to 100.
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
    kind : {"auto", "bulk", "cells", "ratings"}
        What the columns are. Single cells are searched as bulk samples for any but a fitted program.
    scale : {"auto", "linear", "log2", "ln", "log10", "other"}
        What the values are: raw amounts, their logarithms, or others in which a change is a difference.
    transform : {"auto", "none", "log2"}
        "log2" is log2(x), or log2(x + 1) if there are zeros. "auto" takes logarithms of linear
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
        is matched to the columns by id, and a sequence by position. Words and a few numbered batches are
        groups, and other numbers a linear trend.
    by : name of a column annotation, Series, dict or sequence, optional
        Search each patient or study apart, and return the programs that two or more have, the commonest
        first. Each has its `n_groups`, and `annotations["recurrence"]` says which those are.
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
        Each with its `scope`, `p_value` and `delta`. `preparation` says what the data was taken to be.

    Examples
    --------
    >>> from patternfold.datasets import make_hidden_blocks
    >>> X, truth = make_hidden_blocks((500, 40), 1, cluster_shape=(30, 10), random_state=0)
    >>> [cluster.shape for cluster in discover(X)]
    [(30, 10)]
    """
    deadline = Deadline(time_limit)
    matrix = as_matrix(X, absent=absent, layer=layer)
    needs_exact = delta is not None or rank_by == "volume"
    fits_programs = pattern in ("auto", "shift-scale") and not needs_exact
    matrix = recognise(matrix, kind, scale, may_be_cells=fits_programs)
    is_ratings = matrix.preparation.kind == "ratings"
    pattern = chosen_pattern(pattern, needs_exact or is_ratings)
    usual_rows, usual_cols = default_sizes(matrix.shape, pattern, matrix.preparation.kind)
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
    search: Callable[..., Findings] = _search
    groups = None if by is None else column_table(matrix, by, "by")
    if groups is not None:
        if len(groups) > 1 or not fits_programs or is_ratings or stability or including is not None:
            raise InputError(
                "by takes one annotation, and no ratings, pClusters, trends, stability or including"
            )
        from patternfold.discovery.by_group import search_by

        search = partial(search_by, next(iter(groups.values())), _search)
    basis = covariates.basis if covariates else None
    steps = Steps(transform, normalize, top_rows, standardize, options.rows, basis, options.is_exact)
    matrix, before = prepare(matrix, steps, in_place=not (isinstance(X, Matrix) and X.owns_values))
    if covariates:
        matrix = with_covariates(matrix, covariates)

    with one_blas_thread():
        with progress_bar("Searching", progress) as show:
            findings = search(matrix, options, before, Driver(n_jobs, client, deadline, show))
        if stability:
            with progress_bar("Resampling", progress) as show:
                again = partial(_search, driver=Driver(n_jobs, client, deadline, show))
                findings.stats["stability"], is_measured = stabilities(
                    findings.members, matrix, options, before, again
                )
            findings = findings._replace(is_complete=findings.is_complete and is_measured)

    asked = asdict(options)
    asked["including"] = {"rows": list(asked.pop("rows")), "cols": list(asked.pop("cols"))}
    asked |= {"transform": matrix.preparation.transform, "normalize": bool(normalize), "top_rows": top_rows}
    asked |= {"standardize": bool(standardize), "adjust_for": covariates and list(covariates.table)}
    asked |= {
        "by": groups and next(iter(groups)),
        "stability": bool(stability),
        "units": "log2 units" if pattern == "scale" else matrix.preparation.units,
    }
    notes = [*matrix.preparation.reasons, *findings.notes, *_verdict(findings, options, matrix.shape)]
    notes += confounding(covariates, groupings(matrix)) if covariates else ()
    found = Clusters(
        matrix,
        [findings.members],
        {"method": "discover", **asked},
        stats=findings.stats,
        profiles=findings.profiles,
        stopped=None if findings.is_complete else "the time limit was reached",
        notes=notes,
        annotations=findings.annotations,
    )
    if not options.is_exact:
        found.stats["delta"] = np.array([_round_delta(cluster) for cluster in found])
    if not found.complete:
        warnings.warn(f"the search stopped early: {found.stopped}", IncompleteWarning, stacklevel=2)
    return found


def _search(matrix: Matrix, options: DiscoveryOptions, before: Unadjusted, driver: Driver) -> Findings:
    try:
        if matrix.preparation.kind == "cells":
            from patternfold.discovery.cells.search import search_cells

            return search_cells(matrix, options, before.covariates, driver)
        return _search_values(matrix, options, before, driver)
    except OutOfTime:
        return Findings.none(is_complete=False)


def _search_values(matrix: Matrix, options: DiscoveryOptions, before: Unadjusted, driver: Driver) -> Findings:
    """Search the rows and columns that hold values."""
    rows, cols = np.flatnonzero(live_lines(matrix, axis=1)), np.flatnonzero(live_lines(matrix, axis=0))
    inside = replace(
        options,
        rows=places_among(options.rows, rows, matrix.row_names),
        cols=places_among(options.cols, cols, matrix.col_names),
    )
    has_values = options.pattern != "scale" or (np.abs(matrix.stored) > 0).any()
    if len(rows) < options.min_rows or len(cols) < options.min_cols or not has_values:
        return Findings.none()
    if matrix.preparation.kind == "ratings":
        from patternfold.discovery.ratings.search import RatingsSearch

        return driver.run(RatingsSearch(matrix, options), matrix, options, *map(np.arange, matrix.shape))
    values = dense_rows(matrix, rows)
    values = values if len(cols) == matrix.shape[1] else values[:, cols]
    search: DenseSearch | TrendSearch
    if options.pattern == "trend":
        search = TrendSearch(values, inside)
    else:
        kind = PClusterSearch if options.is_exact else DenseSearch
        search = kind(values, before.part(rows, cols), inside, driver.reach)
    findings = driver.run(search, matrix, options, rows, cols)
    profiles = []
    for candidate in findings.fitted:
        profile, activity = search.profile(candidate), np.full(matrix.shape[1], np.nan)
        activity[cols] = profile.activity
        profiles.append(profile._replace(activity=activity))
    return findings._replace(profiles=profiles, notes=search.notes(matrix.col_names[cols], findings.fitted))


def _verdict(findings: Findings, options: DiscoveryOptions, shape: tuple[int, int]) -> list[str]:
    """What to tell a user whose list is cut short, or empty."""
    if findings.n_more:
        return [
            f"More clusters passed than these {findings.members.size}; a larger n_clusters (-n) lists them."
        ]
    if findings.members.size or not findings.is_complete:
        return []
    if findings.annotations:
        return ["No program recurs."]
    at_delta = "" if options.delta is None else f" at δ={options.delta:g}"
    verdict = (
        f"No cluster of {options.min_rows:,} rows x {options.min_cols:,} columns or more was found{at_delta}."
    )
    if findings.n_rejected:
        verdict = f"No cluster beat chance at alpha={options.alpha:g}; alpha=1 lists the best all the same."
    return [
        verdict + " If the rows are samples, turn the matrix with --transpose." * (shape[1] > 2 * shape[0])
    ]


def _round_delta(cluster: Cluster) -> float:
    """An exact pattern has δ = 0, whatever floating point leaves."""
    if cluster.is_of_cells:
        return cluster.p_score and round_up(cluster.p_score)
    rounding = 1e-13 * (1 if cluster.pattern == "scale" else np.nanmax(np.abs(cluster.values)))
    return round_up(cluster.p_score) if cluster.p_score > rounding else 0.0
