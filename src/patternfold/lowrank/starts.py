"""Where to look for a low-rank block: small sets of rows and columns with unusual energy."""

from collections.abc import Iterator

import numpy as np

from patternfold.core.chunks import present_means

Members = tuple[np.ndarray, np.ndarray]  # The sorted positions of a block's rows and columns.

_START_ROWS = 64  # Rows, and as many columns, that each start a search.
_BEYOND_CHANCE = (
    1.5  # In standard errors: how far the typical row's or column's centre or spread must be off.
)
_OTHER_UNITS = 0.25  # The standard deviation of log spreads. A block's own rows and columns give less.
_STEPS = 12  # Of power iteration, which is cheap beside refining a start.
_KEPT = 6  # Starts of each size that are refined. Time is in proportion.


def relative_amounts(values: np.ndarray) -> np.ndarray:
    """Each count or intensity over its row's level times its column's depth. That changes no block's rank."""
    for axis in (1, 0, 1):
        means = np.expand_dims(present_means(values, axis), axis)
        values = values / np.where(means > 0, means, 1)
    return values


def standardise(values: np.ndarray) -> tuple[np.ndarray, np.ndarray | float]:
    """The values with a background like standard noise, and the unit of each if those differ, or else 1.

    Rows and columns are centred and scaled only where they differ by more than chance, since the small
    differences may be the very block that is sought. Centring adds one to a rank, and scaling nothing.
    """
    median = np.nanmedian if np.isnan(values).any() else np.median
    values, units = values - median(values), np.float64(1)

    def measure(axis: int) -> tuple[np.ndarray, np.ndarray]:
        centres = median(values, axis=axis, keepdims=True)
        return centres, np.nanmean(np.abs(values - centres), axis=axis, keepdims=True) * np.sqrt(np.pi / 2)

    # The offsets and units of one axis would swamp those of the other, so the one with more goes first.
    for axis in sorted((0, 1), key=lambda axis: np.log(measure(axis)[1] + 1e-300).mean()):
        (centres, spreads), chance = measure(axis), values.shape[axis] ** -0.5
        spreads[spreads == 0] = spreads.max() or 1
        if np.abs(centres / spreads).mean() > _BEYOND_CHANCE * chance:
            values -= centres
        spreads /= np.median(spreads)
        if np.log(spreads).std() > max(_BEYOND_CHANCE * chance, _OTHER_UNITS):
            values, units = values / spreads, units * spreads
    return values / (np.median(measure(0)[1]) or 1), units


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
