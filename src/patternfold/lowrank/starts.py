"""Where to look for a low-rank block: small sets of rows and columns with unusual energy."""

from collections.abc import Iterator

import numpy as np

from patternfold.core.chunks import present_means

Members = tuple[np.ndarray, np.ndarray]  # The sorted positions of a block's rows and columns.

_START_ROWS = 64  # Rows, and as many columns, that each start a search.
_STEPS = 12  # Of power iteration, which is cheap beside refining a start.
_KEPT = 6  # Starts of each size that are refined. Time is in proportion.


def relative_amounts(values: np.ndarray) -> np.ndarray:
    """Each count or intensity over its row's level times its column's depth. That changes no block's rank."""
    for axis in (1, 0, 1):
        means = np.expand_dims(present_means(values, axis), axis)
        values = values / np.where(means > 0, means, 1)
    return values


def standardise(values: np.ndarray) -> np.ndarray:
    """Centre and scale rows and columns, so that the background is like standard noise.

    Centring adds at most two to a block's rank, and scaling nothing.
    """
    median = np.nanmedian if np.isnan(values).any() else np.median
    values = values - median(values)
    for axis in (0, 1):
        centres = median(values, axis=axis, keepdims=True)
        chance = 1.25 * np.nanmean(np.abs(values - centres)) / np.sqrt(values.shape[axis])
        if np.abs(centres).mean() > 1.5 * chance:
            values -= centres
    for axis in (0, 1):
        spread = np.nanmean(np.abs(values), axis=axis, keepdims=True) * np.sqrt(np.pi / 2)
        usual = np.median(spread[spread > 0]) if spread.any() else 1.0
        # Small differences are chance, or the very block that is sought.
        values /= np.where(spread > 0, spread / np.clip(spread / usual, 1 / 1.5, 1.5), 1)
    return values


def find_starts(values: np.ndarray, sizes: list[tuple[int, int]]) -> Iterator[Members]:
    """A few promising blocks of each size, in standardised values."""
    plain = np.clip(np.nan_to_num(values), -5, 5).astype(np.float32)
    row_energy, col_energy = (np.nanmean(np.minimum(values**2, 25), axis=axis) for axis in (1, 0))
    strong_rows, strong_cols = (
        plain[largest(row_energy, _START_ROWS)],
        plain.T[largest(col_energy, _START_ROWS)],
    )

    for n_rows, n_cols in sizes:
        patterns = np.vstack([strong_rows, _truncated(strong_cols, n_rows) @ plain])
        yield from _sparse_components(plain, patterns, n_rows, n_cols)


def largest(scores: np.ndarray, count: int) -> np.ndarray:
    """The sorted positions of the `count` highest scores."""
    count = min(count, len(scores))
    return np.sort(np.argpartition(-scores, count - 1)[:count])


def _truncated(vectors: np.ndarray, count: int) -> np.ndarray:
    """Unit vectors with only their `count` largest entries."""
    sizes = np.abs(vectors)
    kept = vectors * (sizes >= np.partition(sizes, -count, axis=1)[:, -count, None])
    return kept / (np.linalg.norm(kept, axis=1, keepdims=True) + 1e-30)


def _sparse_components(
    plain: np.ndarray, patterns: np.ndarray, n_rows: int, n_cols: int
) -> Iterator[Members]:
    """Truncated power iteration from many patterns at once. It finds blocks too small to show in an SVD."""
    for step in range(_STEPS):
        weights = _truncated(_truncated(patterns, n_cols) @ plain.T, n_rows)
        patterns = weights @ plain
        strength = (patterns * _truncated(patterns, n_cols)).sum(axis=1)
        best = np.argsort(-strength)[: max(4 * _KEPT, len(patterns) * 3 // 4 if step > 1 else len(patterns))]
        weights, patterns = weights[best], patterns[best]
    taken: list[np.ndarray] = []
    for weight, pattern in zip(weights, patterns, strict=True):
        rows = largest(np.abs(weight), n_rows)
        if len(taken) < _KEPT and all(np.isin(rows, earlier).mean() < 0.8 for earlier in taken):
            taken.append(rows)
            yield rows, largest(np.abs(pattern), n_cols)
