"""What a column does to all rows, as its depth does: the centre of the rows that do not change.

Like size factors, this takes the commonest behaviour for no change. Two kinds of table prove that wrong, and
there the values as given decide: one of changed rows only, and one in which most rows follow a pattern.
"""

import numpy as np

from patternfold.core.chunks import present_means, sums_of_squares
from patternfold.core.subspace import leading_subspace

CENTRING_STEPS = 3
# Along the main axis, a density that falls to this share of what lies beyond it has a dip, and a point is a
# peak if this share of the rows lies within noise of it.
_DIP, _PEAK = 0.25, 0.1
_EMPTY = 0.05  # At this share of the density at the centre, the rows have run out.
_UNCHANGED = (
    0.6  # With this share within noise of the centre, it stands, as when one group was sequenced deeper.
)
_PATH_POINTS = 20


def centring_weights(variances: np.ndarray) -> np.ndarray:
    """Cauchy's weights, with which rows far from the centre pull it but little. 0 for a constant row."""
    varies = variances > 0
    return varies / (variances + (np.median(variances[varies]) / 2 if varies.any() else 1))


def column_effects(values: np.ndarray) -> tuple[np.ndarray, bool]:
    """Of some rows of logarithms or the like, and whether those are the commonest. NaN is missing."""
    is_present, effects = ~np.isnan(values), np.zeros(values.shape[1])
    for _ in range(CENTRING_STEPS + 1):
        residuals = values - effects
        residuals = np.nan_to_num(residuals - present_means(residuals, axis=1)[:, None])
        weights = centring_weights(sums_of_squares(residuals) / np.maximum(is_present.sum(axis=1), 1))
        effects += (step := weights @ residuals / np.maximum(weights @ is_present, 1e-300))
    residuals = (residuals - step * is_present)[weights > 0]
    if min(residuals.shape) < 3:
        return effects, True
    rows = residuals * np.sqrt(weights[weights > 0])[:, None]
    axis = leading_subspace(lambda v: rows.T @ (rows @ v), rows[[sums_of_squares(rows).argmax()]].T, 8)[:, 0]
    loadings = residuals @ axis
    noise = np.sqrt(np.median(np.maximum(sums_of_squares(residuals) - loadings**2, 0)) / (len(axis) - 2))
    origin = _origin(loadings, -effects @ axis, max(noise, 1e-3 * loadings.std(), 1e-300))
    return effects + axis * origin, origin == 0


def _origin(loadings: np.ndarray, given: float, noise: float) -> float:
    """Where no change lies among loadings that are centred on 0, if the values put it at `given`."""

    def shares(points: np.ndarray) -> np.ndarray:
        return (ordered.searchsorted(points + 2 * noise) - ordered.searchsorted(points - 2 * noise)) / len(
            ordered
        )

    ordered, path = np.sort(loadings), np.linspace(given, 0, _PATH_POINTS)
    on_path, beyond = shares(path), shares(ordered[ordered * given > given**2]).max(initial=0)
    if on_path.min() > max(_DIP * beyond, _EMPTY * on_path[-1]):
        return 0.0
    if on_path[0] > max(_PEAK, beyond / 2):
        return given
    return 0.0 if on_path[-1] > _UNCHANGED else float(path[on_path.argmin()])
