"""The null model for specific clusters: rows that are independent, given the broad differences.

A surrogate keeps how much of a real row lies on the first axes, on the other broad ones, and beyond them,
since donors, drift and treatments move some rows far more than others. Within each it takes a random
direction. What lies beyond the broad axes has the real row's own values, and so its tails, ties and floor:
the amplitude adjustment of Theiler et al. (1992).
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from patternfold.core.adjustment import without_covariates
from patternfold.core.chunks import sums_of_squares, unit_rows
from patternfold.discovery.dense.programs import ProgramSearch

# So many entries of surrogates, in rows between these bounds. More reach further into the tail, but slowly.
_ENTRIES, _FEWEST, _MOST = 1_000_000, 1000, 30_000
_MOST_STRATA, _STRATUM_ROWS = 8, 100  # With fewer rows, surrogates would be copies of the real ones.
_FIRST_AXES = 3  # With fewer, a group that raises an axis of its own would be found among the surrogates too.


class Surrogates(NamedTuple):
    """`residuals[s]` was made from the real row `sources[s]`."""

    residuals: np.ndarray
    sources: np.ndarray


def draw_surrogates(programs: ProgramSearch, covariates: np.ndarray | None) -> Surrogates:
    """The draws are always the same, so that a p-value does not depend on the seed or on the rows' order."""
    rng, columns, amplitudes = np.random.default_rng(0), programs.axes, programs.view.amplitudes
    axes, spreads, k = columns.axes, np.sqrt(columns.variances), columns.n_broad
    live = np.argsort(amplitudes, kind="stable")[min(np.sum(amplitudes == 0), len(amplitudes) - 1) :]
    count = int(np.clip(_ENTRIES // len(axes), _FEWEST, _MOST))
    sources = live[np.arange(count) * len(live) // count]
    own = columns.scaled(programs.residuals.values[sources])
    loadings, draws = own @ axes, rng.standard_normal((count, len(spreads)), np.float32)
    for first, last in pairwise(
        np.unique(np.minimum([0, _FIRST_AXES, max(k, _FIRST_AXES), len(spreads)], len(spreads)))
    ):
        lengths = np.sqrt(sums_of_squares(loadings[:, first:last] / spreads[first:last]))
        draws[:, first:last] = unit_rows(draws[:, first:last]) * lengths[:, None] * spreads[first:last]
    beyond = draws[:, k:] @ axes[:, k:].T
    if len(spreads) < min(len(live), len(axes)) - 1:  # Only the leading axes were kept.
        beyond += rng.permuted(own - loadings @ axes.T, axis=1)
    own -= loadings[:, :k] @ axes[:, :k].T
    # Near a floor, what values a column has depends on a row's level.
    by_level = np.argsort(programs.residuals.levels[sources], kind="stable")
    n_strata = min(len(live) // _STRATUM_ROWS, _MOST_STRATA)
    for stratum in np.array_split(by_level, n_strata) if n_strata else []:
        beyond[stratum] = _in_order_of(unit_rows(beyond[stratum]).T, unit_rows(own[stratum]).T).T
    residuals = (_in_order_of(beyond, own) + draws[:, :k] @ axes[:, :k].T) / columns.scales
    residuals -= residuals.mean(axis=1, keepdims=True)
    return Surrogates(residuals if covariates is None else without_covariates(residuals, covariates), sources)


def _in_order_of(draws: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Each row's values, ranked as its draws are."""
    arranged = np.empty(values.shape, np.float32)
    np.put_along_axis(arranged, np.argsort(draws, axis=1), np.sort(values, axis=1), axis=1)
    return arranged
