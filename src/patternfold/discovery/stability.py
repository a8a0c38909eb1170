"""How much of each cluster comes back when the data is resampled (Hennig 2007)."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from patternfold.core.adjustment import Unadjusted
from patternfold.core.chunks import live_lines
from patternfold.core.matrix import Matrix
from patternfold.discovery.driver import Findings
from patternfold.discovery.options import DiscoveryOptions
from patternfold.results.batch import Batch
from patternfold.stats.metrics import jaccard

_N_RESAMPLES = 10
# Columns are drawn without replacement, since a repeated one would pass for a replicate.
_KEPT_SHARE = 0.8


def stabilities(
    members: Batch,
    matrix: Matrix,
    options: DiscoveryOptions,
    before: Unadjusted,
    search: Callable[[Matrix, DiscoveryOptions, Unadjusted], Findings],
) -> tuple[np.ndarray, bool]:
    """Each cluster's mean best Jaccard of rows in searches of some of the columns, and whether all ran.

    Those searches test nothing and list many, so that a cluster at the end of the list is not lost
    for its rank alone.
    """
    rng, n_cols = np.random.default_rng(options.random_state), matrix.shape[1]
    again = replace(options, n_clusters=max(2 * members.size, options.list_length), alpha=1)
    matches = []
    for _ in range(_N_RESAMPLES if members.size else 0):
        drawn = rng.permutation(n_cols)[: max(int(_KEPT_SHARE * n_cols), options.min_cols)]
        cols = np.union1d(drawn, np.array(options.cols, int))
        part = Matrix(matrix.values[:, cols], absent=matrix.absent, preparation=matrix.preparation)
        if not live_lines(part, axis=1)[list(options.rows)].all():
            matches.append(np.zeros(members.size))
            continue
        inside = replace(again, cols=tuple(np.searchsorted(cols, options.cols).tolist()))
        findings = search(part, inside, before.part(np.arange(matrix.shape[0]), cols))
        if not findings.is_complete:
            return np.mean(matches or [np.full(members.size, np.nan)], axis=0), False
        matches.append(jaccard(_rows_alone(members), _rows_alone(findings.members)).max(axis=1, initial=0))
    return np.mean(matches or [np.empty(0)], axis=0), True


def _rows_alone(batch: Batch) -> list[tuple[np.ndarray, list[int]]]:
    """On one shared column, the Jaccard of cells is that of rows."""
    return [(batch.members(index)[0], [0]) for index in range(batch.size)]
