"""The public face of exact mining."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from patternfold.core.errors import IncompleteWarning, InputError, check_number
from patternfold.mining.checkpoint import stream
from patternfold.mining.largest import find_largest
from patternfold.mining.options import MiningOptions
from patternfold.mining.run import ENDS_A_RUN, Run, reason
from patternfold.mining.tree import Stopped
from patternfold.results.batch import Batch
from patternfold.results.clusters import Clusters
from patternfold.results.storage import PathLike, claim

_MOST_BYTES_IN_MEMORY = 2 * 10**9
_MOST_BYTES_JOINED = 8_000_000  # A larger result stays in batches, to spare a copy.
_ADVICE = " To find only the largest, give `mine` largest=10 (--largest 10)."


def mine(
    X: Any,
    delta: float,
    min_rows: int | None = None,
    min_cols: int | None = None,
    *,
    largest: int | None = None,
    max_overlap: float = 1,
    pattern: str = "shift",
    transform: str = "none",
    algorithm: str = "auto",
    pruning: str = "block",
    n_jobs: int | None = -1,
    time_limit: float | None = None,
    max_clusters: int | None = None,
    max_bytes: float | None = None,
    checkpoint: PathLike | None = None,
    overwrite: bool = False,
    client: Any = None,
    progress: bool = False,
    absent: str | None = None,
    layer: str | None = None,
) -> Clusters:
    """Find every maximal δ-pCluster, or only the largest, in an order that does not depend on the workers.

    Parameters
    ----------
    X : array, DataFrame, Matrix, sparse array or AnnData of shape (n_rows, n_cols)
        NaN is missing.
    delta : float
        The most by which two rows' difference may vary over a cluster's columns.
    min_rows, min_cols : int
        The smallest cluster wanted, each at least 2. With `largest` they are optional.
    largest : int, optional
        Find only this many clusters: those with the most cells, the largest first. Of equals, the one with
        the earliest rows, and then columns, goes first.
    max_overlap : float
        With `largest`, each next cluster is the largest whose cell Jaccard with no earlier one is above this.
    pattern : {"shift", "scale"}
        Whether rows differ by an offset or by a factor. For a factor, `delta` is in log2 units.
    transform : {"none", "log2"}
        Mine log2(x), or log2(x + 1) if there are zeros.
    algorithm : {"auto", "columns", "pairs"}
        The search. All give the same clusters.
    pruning : {"block", "symmetric"}
        How the pairs search prunes. "symmetric" makes "auto" choose that search.
    n_jobs : int
        Threads; -1 is every core.
    time_limit : float, optional
        Seconds after which to stop.
    max_clusters : int, optional
        Stop if there are more clusters than this.
    max_bytes : float, optional
        Stop once the result is this large. By default 2 GB in memory; with a checkpoint, 20 GB or a third of
        the free disk.
    checkpoint : path, optional
        Write clusters to this folder as they are found. If it holds an unfinished run of the same data and
        options, go on from there.
    overwrite : bool
        Start afresh although `checkpoint` holds a result.
    client : dask.distributed.Client, optional
        Run on its workers in place of threads.
    progress : bool
        Show a progress bar.
    absent : {"zero", "missing"}, optional
        What a cell that a bare sparse array does not store means.
    layer : str, optional
        The AnnData layer to mine.

    Returns
    -------
    Clusters
        After Ctrl-C or a limit, those found so far, with `complete` False and an `IncompleteWarning`. With
        `largest`, no cluster that is then left out has more cells than `parameters["upper_bound"]`.

    Examples
    --------
    >>> found = mine([[1, 2, 3, 9], [2, 3, 4, 0], [7, 8, 9, 5]], delta=0, min_rows=3, min_cols=2)
    >>> found[0].cols.tolist()
    [0, 1, 2]
    >>> mine([[1, 2, 3, 9], [2, 3, 4, 10], [7, 8, 9, 5]], delta=0, largest=1)[0].shape
    (3, 3)
    """
    if max_bytes is not None:
        check_number("max_bytes", max_bytes)
    if largest is not None and any(each is not None for each in (max_clusters, max_bytes, checkpoint)):
        raise InputError("largest does not go with max_clusters, max_bytes or a checkpoint")
    run = Run(X, MiningOptions.among(locals()))
    if run.options.largest is not None:
        found = find_largest(run, run.options.largest)
    elif checkpoint is not None:
        with claim(checkpoint, overwrite=True):  # `stream` decides whether to resume.
            found = stream(run, checkpoint, max_bytes, overwrite)
    else:
        found = _collect(run, _MOST_BYTES_IN_MEMORY if max_bytes is None else max_bytes)
    if found.stopped is not None:
        _warn_incomplete(found.stopped, len(found), _ADVICE if largest is None else "")
    return found


def _collect(run: Run, max_bytes: float) -> Clusters:
    batches, n_bytes, stopped = [], 0, None
    try:
        for batch, _ in run.batches():
            if batch.size:
                batches.append(batch)
                n_bytes += batch.nbytes
            if n_bytes > max_bytes:
                raise Stopped(
                    f"the result passed {max_bytes / 1e9:.3g} GB of memory, so δ may be far too loose"
                )
    except ENDS_A_RUN as cause:
        stopped = reason(cause)
    return run.result([Batch.join(batches)] if n_bytes < _MOST_BYTES_JOINED else batches, stopped)


def iter_mine(
    X: Any,
    delta: float,
    min_rows: int,
    min_cols: int,
    *,
    pattern: str = "shift",
    transform: str = "none",
    algorithm: str = "auto",
    pruning: str = "block",
    n_jobs: int | None = -1,
    time_limit: float | None = None,
    max_clusters: int | None = None,
    client: Any = None,
    progress: bool = False,
    absent: str | None = None,
    layer: str | None = None,
) -> Iterator[Clusters]:
    """Yield the clusters of `mine` in batches, in the same order, keeping none of them.

    It takes the options of `mine` but for `largest`, `max_overlap`, `max_bytes`, `checkpoint` and
    `overwrite`. Leaving the loop stops the search. A limit ends it with an `IncompleteWarning`.
    """
    return _iterate(Run(X, MiningOptions.among(locals())))


def _iterate(run: Run) -> Iterator[Clusters]:
    n_found = 0
    try:
        for batch, position in run.batches():
            n_found = position.n_found
            if batch.size:
                yield run.result([batch])
    except Stopped as cause:
        _warn_incomplete(reason(cause), n_found)


def count(
    X: Any,
    delta: float,
    min_rows: int,
    min_cols: int,
    *,
    pattern: str = "shift",
    transform: str = "none",
    algorithm: str = "auto",
    pruning: str = "block",
    n_jobs: int | None = -1,
    time_limit: float | None = None,
    max_clusters: int | None = None,
    client: Any = None,
    progress: bool = False,
    absent: str | None = None,
    layer: str | None = None,
) -> int:
    """The number of clusters that `mine` finds, without storing them. It takes the options of `iter_mine`."""
    run, n_found = Run(X, MiningOptions.among(locals())), 0
    try:
        for _, position in run.batches(keep=False):
            n_found = position.n_found
    except ENDS_A_RUN as cause:
        _warn_incomplete(reason(cause), n_found)
    return n_found


def _warn_incomplete(why: str, n_found: int, advice: str = _ADVICE) -> None:
    message = f"The search is incomplete: {why}. It stopped after {n_found:,} clusters.{advice}"
    warnings.warn(message, IncompleteWarning, stacklevel=3)


def pair_cluster(
    x: Any, y: Any, delta: float, min_cols: int = 2, *, pattern: str = "shift"
) -> list[np.ndarray]:
    """The paper's pairCluster: the maximal sets of columns on which two rows form a δ-pCluster.

    The sets hold sorted positions, and are themselves sorted.

    Examples
    --------
    >>> [cols.tolist() for cols in pair_cluster([1, 2, 9, 8], [0, 1, 2, 2], delta=1)]
    [[0, 1], [2, 3]]
    """
    if np.ndim(x) != 1 or np.shape(x) != np.shape(y):
        raise InputError(
            f"x and y must be two rows of one length; got shapes {np.shape(x)} and {np.shape(y)}"
        )
    found = mine([x, y], delta, 2, min_cols, pattern=pattern, algorithm="columns", n_jobs=1)
    return sorted((cluster.cols for cluster in found), key=np.ndarray.tolist)
