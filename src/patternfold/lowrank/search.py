"""Find rows and columns whose block has a low rank, in a matrix that as a whole has not."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from patternfold.core.blas import one_blas_thread
from patternfold.core.errors import InputError, check_choice, check_integer
from patternfold.core.matrix import Matrix, as_matrix
from patternfold.core.progress import progress_bar
from patternfold.core.randomness import RandomState, as_seed
from patternfold.core.recognition import looks_raw, sample_of
from patternfold.core.workers import Workers, thread_count
from patternfold.lowrank.evidence import (
    MainEffects,
    fit_main_effects,
    saving_over_effects,
    saving_over_marginals,
)
from patternfold.lowrank.fit import clear_rank, complete, grow, refine_core
from patternfold.lowrank.result import Submatrices, Submatrix
from patternfold.lowrank.starts import Members, find_starts, relative_amounts, standardise

_CORE_SIDES = (12, 32, 80)  # A core grows into a larger block, but is lost among rows outside a smaller one.
_LEAST_SIDE = 6
_MOST_CELLS = 100_000_000  # The search keeps several dense copies.


class _Candidate(NamedTuple):
    saving: float
    block: Members
    rank: int
    singular_values: np.ndarray


def low_rank_submatrix(
    X: Any,
    *,
    method: str = "refined",
    absent: str | None = None,
    n_jobs: int | None = -1,
    progress: bool = False,
    random_state: RandomState = 0,
) -> Submatrix | None:
    """The best low-rank block, or None if there is none. `low_rank_submatrices` lists the options.

    Examples
    --------
    >>> import patternfold as pf
    >>> X, _ = pf.datasets.make_low_rank((300, 300), (60, 60), ranks=2)
    >>> block = pf.low_rank_submatrix(X)
    >>> len(block.rows), len(block.cols), block.rank
    (60, 60, 2)
    """
    return next(iter(low_rank_submatrices(max_blocks=1, **locals())), None)


def low_rank_submatrices(
    X: Any,
    max_blocks: int = 20,
    *,
    method: str = "refined",
    absent: str | None = None,
    n_jobs: int | None = -1,
    progress: bool = False,
    random_state: RandomState = 0,
) -> Submatrices:
    """Every low-rank block that can be found, best first.

    Parameters
    ----------
    X : array-like, DataFrame, sparse array, AnnData or Matrix of shape (n_rows, n_cols)
        NaN is missing.
    max_blocks : int
    method : {"refined", "paper"}
        "paper" takes the rows of low dimension by the columns of low dimension. It gives one rough block.
    absent : {"zero", "missing"}, optional
        What an unstored cell of a sparse array means. By default, zero.
    n_jobs : int
        Threads; -1 is every core.
    progress : bool
        Show a progress bar.
    random_state : int, RandomState or None
        Seeds the samples of "paper". The default method draws none.

    Returns
    -------
    Submatrices
        A sequence, perhaps empty. Blocks may share rows or columns.
    """
    check_choice("method", method, ("refined", "paper"))
    max_blocks, n_jobs = check_integer("max_blocks", max_blocks, 1), thread_count(n_jobs)
    matrix = as_matrix(X, absent=absent or getattr(X, "absent", None) or "zero")
    if matrix.shape[0] * matrix.shape[1] > _MOST_CELLS:
        raise InputError(
            f"the search takes up to {_MOST_CELLS:,} cells; got {matrix.shape[0]:,} x {matrix.shape[1]:,}"
        )
    values = matrix.block().astype(np.float64)
    seed = as_seed(random_state)
    if min(map(len, _varied_members(values))) < _LEAST_SIDE:
        raise InputError(
            f"a submatrix search needs at least {_LEAST_SIDE} rows and {_LEAST_SIDE} columns that vary"
        )

    is_raw = method == "refined" and looks_raw(sample_of(matrix))
    notes = [
        "The values look like raw amounts, so each was divided by its row's and column's level."
    ] * is_raw
    found: list[_Candidate] = []
    with one_blas_thread(), progress_bar("Searching", progress) as show:
        if method == "paper":
            found = _as_published(matrix, n_jobs, np.random.default_rng(seed))
        while method == "refined" and len(found) < max_blocks:
            new = _search(values, is_raw, n_jobs, partial(show, note=f"{len(found)} found"))
            if not new:
                break
            found += new
            for each in new:
                values[np.ix_(*each.block)] = np.nan
    found.sort(key=lambda each: -each.saving)
    blocks = [Submatrix(matrix, *each.block, each.rank, each.singular_values) for each in found[:max_blocks]]
    notes += [f"Stopped at {max_blocks} blocks; there may be more."] * (len(blocks) == max_blocks > 1)
    parameters = {"method": method, "max_blocks": max_blocks, "random_state": seed}
    return Submatrices(matrix, blocks, parameters, notes)


def _varied_members(values: np.ndarray) -> Members:
    """Empty and constant rows and columns would fit any block, so they are left out."""
    rows, cols = (
        np.flatnonzero(np.fmin.reduce(values, axis) < np.fmax.reduce(values, axis)) for axis in (1, 0)
    )
    return rows, cols


def _search(
    values: np.ndarray,
    is_raw: bool,
    n_jobs: int | None,
    show: Callable[[float], None],
) -> list[_Candidate]:
    """The best blocks that one set of starts leads to. No two share a cell."""
    rows, cols = _varied_members(values)
    if min(len(rows), len(cols)) < _LEAST_SIDE:
        return []
    given = values[np.ix_(rows, cols)]
    values = relative_amounts(given) if is_raw else given
    standard, units = standardise(values)
    values = values / units
    sizes = {(min(side, max(4, len(rows) // 2)), min(side, max(4, len(cols) // 2))) for side in _CORE_SIDES}
    starts = list(find_starts(standard, sorted(sizes)))
    blocks: dict[bytes, Members] = {}
    with Workers(standard, n_jobs) as workers:
        for done, block in enumerate(workers.map(_refine, starts), 1):
            show(done / len(starts))
            if block is not None:
                blocks[block[0].tobytes() + b"|" + block[1].tobytes()] = block
    kept: list[_Candidate] = []
    effects: MainEffects | None = None
    judged = (_judge(values, given, block) for block in blocks.values())
    for each in sorted(judged, key=lambda each: -each.saving):
        if each.saving > 0 and not any(_overlap(each.block, other.block) for other in kept):
            effects = effects or fit_main_effects(values)
            if saving_over_effects(values, each.block, each.rank, effects) > 0:
                kept.append(each)
    return [each._replace(block=(rows[each.block[0]], cols[each.block[1]])) for each in kept]


def _overlap(a: Members, b: Members) -> bool:
    return all(np.isin(ours, theirs).any() for ours, theirs in zip(a, b, strict=True))


def _refine(standard: np.ndarray, start: Members) -> Members | None:
    core = refine_core(standard, start)
    return core and grow(standard, core)


def _judge(values: np.ndarray, given: np.ndarray, block: Members) -> _Candidate:
    lengths = np.linalg.svd(complete(values[np.ix_(*block)]), compute_uv=False)
    rank = clear_rank(lengths)
    return _Candidate(
        saving_over_marginals(values, given, block, rank, lengths) if rank else 0, block, rank, lengths
    )


def _as_published(matrix: Matrix, n_jobs: int | None, rng: np.random.Generator) -> list[_Candidate]:
    from patternfold.dimension.clustering import dimension_clusters

    cluster = partial(dimension_clusters, method="paper", coordinates="raw", n_jobs=n_jobs, random_state=rng)
    rows, cols = (np.flatnonzero(cluster(points, 2).labels == 0) for points in (matrix, matrix.transpose()))
    if min(len(rows), len(cols)) < _LEAST_SIDE:
        return []
    # The block is too impure to show a gap, so its rank is what stands above the same cells shuffled.
    block = complete(matrix.block(rows, cols).astype(np.float64))
    lengths = np.linalg.svd(block, compute_uv=False)
    noise = np.linalg.norm(rng.permutation((block - block.mean()).ravel()).reshape(block.shape), 2)
    rank = int((np.linalg.svd(block - block.mean(), compute_uv=False)[:-1] > 1.2 * noise).sum())
    return [_Candidate(0, (rows, cols), rank, lengths)] if rank else []
