"""Whether a cluster's genes still move together in other data, against random genes of like expression.

The p-value is a permutation test of their mean correlation, as WGCNA's `modulePreservation` is (Langfelder et
al. 2011). It falls as a module grows, so the verdict rests on how many of the members follow, which does not.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from patternfold.core.chunks import present_means, sums_of_squares, unit_rows

_DRAWS, _MOST_DRAWN = 199, 100  # random sets, and the members that they stand for in the p-value
_ALPHA, _WHOLLY, _IN_PART = 0.01, 0.7, 0.25
_LEVEL_SHARE, _FEWEST_ALIKE = 0.025, 20  # of the genes on either side of a member's level are like it
_FEWEST_COLS = 5


class Preservation(NamedTuple):
    """`preservation` is Somers' D: 0 if members follow the rest no better than other genes, 1 if all do."""

    verdict: str = "not tested"
    preservation: float = np.nan
    p_value: float = np.nan


def preservations(
    values: np.ndarray, modules: Iterable[tuple[np.ndarray, np.ndarray]]
) -> Iterator[Preservation]:
    """Each module is some rows of `values`, hubs first, and their signs. NaN is missing."""
    levels, rng = present_means(values, axis=1), np.random.default_rng(0)
    varies = np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1)
    units = unit_rows(np.nan_to_num(values - levels[:, None]).astype(np.float32)) * varies[:, None]
    by_level = np.flatnonzero(varies)[np.argsort(levels[varies], kind="stable")]
    for rows, signs in modules:
        others = by_level[~np.isin(by_level, rows)]
        if len(rows) < 2 or len(others) < _FEWEST_ALIKE or values.shape[1] < _FEWEST_COLS:
            yield Preservation()
            continue
        width = min(2 * max(int(_LEVEL_SHARE * len(others)), _FEWEST_ALIKE), len(others))
        starts = np.clip(np.searchsorted(levels[others], levels[rows]) - width // 2, 0, len(others) - width)
        draws = others[starts + rng.integers(width, size=(_DRAWS, len(rows)))]
        agreements = _agreements(units, np.vstack([rows, draws])[:, :_MOST_DRAWN], signs[:_MOST_DRAWN])
        p_value = float(np.mean(agreements >= agreements[0]))

        total = signs.astype(np.float32) @ units[rows]
        rests = unit_rows(total - signs[:, None] * units[rows])
        own = signs * np.einsum("ij,ij->i", units[rows], rests)
        share = float(np.mean(np.sign(own - signs * (units @ unit_rows(total[None])[0])[draws])))
        verdict = "preserved" if share >= _WHOLLY else "in part"
        yield Preservation(
            verdict if p_value <= _ALPHA and share >= _IN_PART else "not preserved", share, p_value
        )


def _agreements(units: np.ndarray, sets: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """Each set's sum of correlations between distinct genes. A gene may be drawn twice."""
    places = np.repeat(np.arange(len(sets)), sets.shape[1]), sets.ravel()
    weights = csr_array((np.tile(signs, len(sets)).astype(np.float32), places), (len(sets), len(units)))
    return sums_of_squares(weights @ units) - weights**2 @ units.any(axis=1)
