"""The evidence for a pattern on all columns. A row fits it by its correlation in the specific view."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from patternfold.core.jit import float_kernel
from patternfold.discovery.dense.views import View, normalise
from patternfold.discovery.evidence import evidence, naming_cost, naming_sizes

_WITNESSES = 4  # rows that were too weak to be members count too, up to this many for each member
_FEW_INVERTED = 0.2  # with a smaller share of inverted members, only positive correlations count
_MOST_EXPLAINED = np.float32(1 - 1e-4)


class ProgramEvidence:
    """`most_explained` is the share of each row's variance that is not rounding."""

    def __init__(self, view: View, surrogates: np.ndarray, most_explained: np.ndarray) -> None:
        self._directions, self._is_live, self._most_explained = (
            view.directions,
            view.lengths > 0,
            most_explained,
        )
        self._surrogates, self._columns = surrogates @ view.axes, view.axes.copy()
        normalise(self._surrogates)
        normalise(self._columns)

    def evidences(self, rows: np.ndarray, signs: np.ndarray, is_fresh: np.ndarray) -> Iterator[float]:
        """One for each way of naming the pattern. Only the fresh rows name it or count."""
        rows, signs = rows[is_fresh[rows]], signs[is_fresh[rows]].astype(np.float32)
        if not (sizes := naming_sizes(len(rows))):
            return
        signs *= -1 if signs.sum() < 0 else 1
        members = self._directions[rows] * signs[:, None]
        order = np.argsort(-members @ members.sum(axis=0), kind="stable")
        rows, signs, members = rows[order], signs[order], members[order]
        # The one column that a pattern leans on most is left out, so that one bad sample makes no cluster.
        patterns = np.array([members[:size].sum(axis=0) for size in sizes])
        peaks = self._columns[np.abs(patterns @ self._columns.T).argmax(axis=1)]
        patterns -= peaks * np.sum(patterns * peaks, axis=1, keepdims=True)
        normalise(patterns)

        is_one_sided = np.mean(signs < 0) < _FEW_INVERTED
        n_rows, is_left = int(self._is_live.sum()), self._is_live & is_fresh
        reals, chances = (
            partial_correlations(each, patterns, peaks) for each in (self._directions, self._surrogates)
        )
        for size, real, chance in zip(sizes, reals, chances, strict=True):
            real[rows[:size]] = 0
            # The rows that are left may spread more along the pattern than all do.
            spread = max(
                np.abs(real) @ among / max(among.sum() - size, 1) for among in (self._is_live, is_left)
            )
            chance = _stretched(chance, float(spread))
            real, chance = (np.maximum(r, 0) if is_one_sided else r for r in (real, chance))
            best = np.sort(np.minimum(real**2, self._most_explained)[is_fresh])[-_WITNESSES * len(rows) :]
            cost = naming_cost(n_rows, signs[:size]) + math.log(1.25 if is_one_sided else 5)
            yield evidence(_fit(best), _fit(chance**2), n_rows - size) - cost


@float_kernel
def partial_correlations(directions: np.ndarray, patterns: np.ndarray, peaks: np.ndarray) -> np.ndarray:
    """Patterns x rows: partial correlations, given each pattern's peak. BLAS is slow with so few patterns."""
    correlations = np.empty((len(patterns), len(directions)), np.float32)
    for i in range(len(directions)):
        for p in range(len(patterns)):
            row, pattern, peak = directions[i], patterns[p], peaks[p]
            along: Any = np.float32(0)
            on_peak: Any = np.float32(0)
            for j in range(len(row)):
                along += row[j] * pattern[j]
                on_peak += row[j] * peak[j]
            correlation = along / np.sqrt(max(1 - on_peak * on_peak, 1e-4))
            correlations[p, i] = min(max(correlation, -_MOST_EXPLAINED), _MOST_EXPLAINED)
    return correlations


def _stretched(correlations: np.ndarray, mean_size: float) -> np.ndarray:
    """As if the pattern's direction were stretched until the correlations' sizes have this mean.

    So real rows and surrogates spread alike along the pattern, and only their tails can differ.
    """
    for _ in range(2):
        stretch = mean_size / max(float(np.abs(correlations).mean()), 1e-9)
        correlations = stretch * correlations / np.sqrt(1 + (stretch**2 - 1) * correlations**2 + 1e-6)
    return correlations


def _fit(explained: np.ndarray) -> np.ndarray:
    """On this scale a Gaussian's tail is lighter than an exponential, and that of counts about as heavy."""
    return np.sqrt(-np.log1p(-np.minimum(explained, _MOST_EXPLAINED)))
