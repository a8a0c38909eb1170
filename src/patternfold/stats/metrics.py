"""How tight a cluster is, and how well one set of clusters matches another."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from patternfold.core.errors import InputError, check_choice
from patternfold.core.tightness import mean_squared_residue as mean_squared_residue
from patternfold.core.tightness import p_score as p_score
from patternfold.results.batch import Batch
from patternfold.results.clusters import Clusters


def recovery(found: Iterable[Any], truth: Iterable[Any]) -> float:
    """How much of the truth was found: the mean cell Jaccard of each true cluster with its match.

    Clusters are matched one to one, for the largest total. One left without a match counts as 0.

    Parameters
    ----------
    found, truth : iterable of Cluster or of (rows, cols)
        Rows and columns are positions or boolean masks.

    Examples
    --------
    >>> recovery([([0, 1], [0, 1])], [([0, 1], [0, 1]), ([5, 6], [2, 3])])
    0.5
    """
    from scipy.optimize import linear_sum_assignment

    similarity = jaccard(truth, found)
    if not len(similarity):
        return 0.0
    return float(similarity[linear_sum_assignment(similarity, maximize=True)].sum() / len(similarity))


def relevance(found: Iterable[Any], truth: Iterable[Any]) -> float:
    """How much of what was found is true: `recovery`, averaged over the found clusters instead."""
    return recovery(truth, found)


def jaccard(first: Iterable[Any], second: Iterable[Any]) -> np.ndarray:
    """Shared cells over all cells, for each cluster of `first` (down) and of `second` (across)."""
    ours, theirs = _members(first), _members(second)
    rows, cols = _membership(Batch.join([ours, theirs]))
    shared = np.ones((ours.size, theirs.size))
    for lines in (rows, cols):
        shared *= (lines[: ours.size] @ lines[ours.size :].T).toarray()
    either = np.add.outer(ours.n_rows * ours.n_cols, theirs.n_rows * theirs.n_cols) - shared
    return shared / np.maximum(either, 1)


def coverage(found: Iterable[Any], shape: tuple[int, int] | None = None, *, of: str = "cells") -> float:
    """The share of the matrix that lies in at least one cluster.

    Parameters
    ----------
    found : Clusters, or iterable of (rows, cols)
    shape : (int, int), optional
        The matrix's shape. A result of `mine` or `discover` knows its own.
    of : {"cells", "rows", "cols"}
    """
    check_choice("of", of, ("cells", "rows", "cols"))
    if shape is None:
        if not isinstance(found, Clusters):
            raise InputError("coverage needs the matrix's shape")
        shape = found.matrix.shape
    rows, cols = _membership(_members(found))
    if rows.shape[1] > shape[0] or cols.shape[1] > shape[1]:
        raise InputError(f"a cluster lies outside the shape {shape}")
    if of == "cells":
        return (rows.T @ cols).nnz / (shape[0] * shape[1])
    return (
        len(np.unique(rows.indices)) / shape[0] if of == "rows" else len(np.unique(cols.indices)) / shape[1]
    )


def _membership(batch: Batch) -> tuple[Any, Any]:
    """Sparse 0/1 arrays of clusters x rows and of clusters x columns."""
    from scipy.sparse import csr_array

    rows, cols = (
        csr_array((np.ones(len(lines), np.int32), lines, starts), (batch.size, lines.max(initial=-1) + 1))
        for lines, starts in ((batch.rows, batch.row_starts), (batch.cols, batch.col_starts))
    )
    return rows, cols


def _members(clusters: Iterable[Any]) -> Batch:
    if isinstance(clusters, Clusters):
        return Batch.join(list(clusters.batches))
    pairs = ((c.rows, c.cols) if hasattr(c, "rows") else c for c in clusters)
    return Batch.from_members((_positions(rows), _positions(cols)) for rows, cols in pairs)


def _positions(lines: Any) -> np.ndarray:
    array = np.asarray(list(lines) if isinstance(lines, set | frozenset) else lines)
    if array.dtype == bool:
        return np.flatnonzero(array)
    if array.size and (array.dtype.kind not in "iu" or array.min() < 0):
        raise InputError("a cluster's rows and columns must be positions from 0, or boolean masks")
    return np.unique(array)
