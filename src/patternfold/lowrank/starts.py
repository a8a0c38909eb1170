"""Where to look for a low-rank block: small sets of rows and columns with unusual energy."""

from collections.abc import Iterator

import numpy as np

from patternfold.core.chunks import present_means

Members = tuple[np.ndarray, np.ndarray]  # The sorted positions of a block's rows and columns.

_SINGULAR_VECTORS = 8  # Each starts a search, as a large block shows in one of them.
_LINES = 64  # Rows, and as many columns, that each start a search.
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


def find_starts(
    values: np.ndarray, sizes: list[tuple[int, int]], rng: np.random.Generator
) -> Iterator[Members]:
    """A few promising blocks of each size, in standardised values."""
    plain = np.clip(np.nan_to_num(values), -5, 5).astype(np.float32)
    row_energy, col_energy = (np.nanmean(np.minimum(values**2, 25), axis=axis) for axis in (1, 0))
    right = rng.standard_normal((plain.shape[1], 2 * _SINGULAR_VECTORS), np.float32)
    for _ in range(6):
        right = np.linalg.qr(plain.T @ (plain @ right))[0]
    left, lengths, turn = np.linalg.svd(plain @ right, full_matrices=False)
    left, lengths, right = (part[:_SINGULAR_VECTORS] for part in (left.T, lengths, turn @ right.T))
    # A factor that is spread over the whole matrix would draw every search to itself.
    everywhere = (len(plain) * (left**4).sum(axis=1) < 6) & (len(plain.T) * (right**4).sum(axis=1) < 6)
    everywhere &= lengths > 1.2 * np.sqrt(plain.shape).sum() * plain.std()
    plain -= left[everywhere].T * lengths[everywhere] @ right[everywhere]
    loud_rows, loud_cols = plain[largest(row_energy, _LINES)], plain.T[largest(col_energy, _LINES)]

    for n_rows, n_cols in sizes:
        yield largest(-row_energy, n_rows), largest(-col_energy, n_cols)
        yield largest(row_energy, n_rows), largest(col_energy, n_cols)
        patterns = np.vstack([right, loud_rows, _truncated(loud_cols, n_rows) @ plain])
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
