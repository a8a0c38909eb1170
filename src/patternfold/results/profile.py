"""A cluster's model, x[i, j] ≈ offset[i] + factor[i] * activity[j], and what follows from it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from patternfold.core.chunks import present_means

# Positions in this tuple are written in saved results, so it only ever grows.
MODELS = ("shift", "scale", "shift-scale", "trend")
_ALTERNATIONS = 2  # The rows already fit, so the factors settle at once.
_TINY = 1e-300
# Two groups of columns stand apart if their means differ by this many of their own standard deviations, with
# a gap of one between them. The halves of a normal sample differ by 2.7, and those of a uniform one by 3.5.
_APART = 4
_STRAY_SHARE = 0.05  # of the smaller group, on either side, that may lie in the gap
_FEWEST_RARE, _RARE_SHARE = 10, 0.05  # Fewer columns are outliers, and Otsu's split finds a larger share.


class Profile(NamedTuple):
    """`factors` and `correlations` have a value for each row, and `activity` for each matrix column."""

    pattern: str
    factors: np.ndarray
    correlations: np.ndarray
    activity: np.ndarray


def fit_profile(
    values: np.ndarray, cols: np.ndarray, patterns: Sequence[str], signs: np.ndarray | None = None
) -> Profile:
    """Fit some rows, given in all columns, on `cols`. Factors are mostly positive, and their sizes average 1.

    Of several `patterns`, the first is taken that fits nearly as well as the last, by Schwarz's criterion.
    """
    everywhere = _Cells.of(values)
    cells = _Cells(everywhere.values[:, cols], everywhere.is_present[:, cols])
    pattern, fit = patterns[-1], _alternate(cells, patterns[-1], signs)
    n_rows, n_cells = len(values), cells.is_present.sum()
    most = (fit.squares + 1e-12 * np.sum(cells.values**2)) * n_cells ** (
        n_rows / max(n_cells - 2 * n_rows, 1)
    )
    for simpler in patterns[:-1]:
        if not (_has_signs_of_scaling(cells, fit.factors) if simpler == "scale" else _is_upright(cells, fit)):
            continue
        if (other := _alternate(cells, simpler, fit.factors)).squares <= most:
            pattern, fit = simpler, other
            break
    activity = everywhere.levels(fit.offsets, fit.factors, fit.weights)
    activity[~everywhere.is_present.any(axis=0)] = np.nan
    cross, swings = cells.regression(fit.levels, True)
    sizes = np.sqrt(swings) * np.sqrt(cells.squares(True))
    return Profile(pattern, fit.factors, np.clip(cross / np.maximum(sizes, _TINY), -1, 1), activity)


class _Cells(NamedTuple):
    """Values with 0 where they are missing, so that sums over the cells present are matrix products."""

    values: np.ndarray
    is_present: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> _Cells:
        is_present = ~np.isnan(values)
        return cls(np.where(is_present, values, 0).astype(np.float64), is_present.astype(np.float64))

    def means(self, levels: np.ndarray | None = None) -> np.ndarray:
        """Each row's mean, or that of `levels` on the cells that it has."""
        sums = self.values.sum(axis=1) if levels is None else self.is_present @ levels
        return sums / np.maximum(self.is_present.sum(axis=1), 1)

    def squares(self, is_centred: bool) -> np.ndarray:
        deviations = (self.values - self.means()[:, None]) * self.is_present if is_centred else self.values
        return np.einsum("ij,ij->i", deviations, deviations)

    def levels(self, offsets: np.ndarray, factors: np.ndarray, weights: np.ndarray) -> np.ndarray:
        sums = (weights * factors) @ self.values - (weights * factors * offsets) @ self.is_present
        return sums / np.maximum((weights * factors**2) @ self.is_present, _TINY)

    def regression(self, levels: np.ndarray, is_centred: bool) -> tuple[np.ndarray, np.ndarray]:
        """Each row's sum of products with `levels`, and their sum of squares on its cells."""
        levels = (levels - self.means(levels)[:, None] * is_centred) * self.is_present
        return np.einsum("ij,ij->i", levels, self.values), np.einsum("ij,ij->i", levels, levels)


class _Fit(NamedTuple):
    offsets: np.ndarray
    factors: np.ndarray
    weights: np.ndarray
    levels: np.ndarray
    squares: float


def _alternate(cells: _Cells, pattern: str, signs: np.ndarray | None) -> _Fit:
    """Alternating least squares. Rows with factors are weighed by inverse variance, so none rules."""
    has_offsets, has_factors = pattern != "scale", pattern != "shift"
    offsets, factors = cells.means() * has_offsets, np.ones(len(cells.values))
    weights = np.ones(len(factors))
    if has_factors:
        sizes = np.sqrt(cells.squares(has_offsets))
        signs = cells.values @ cells.values[sizes.argmax()] if signs is None else signs
        factors, weights = sizes * np.sign(signs), np.maximum(sizes, 1e-3 * sizes.max() + 1e-150) ** -2
    for _ in range(_ALTERNATIONS):
        levels = cells.levels(offsets, factors, weights)
        if has_factors:
            cross, swings = cells.regression(levels, has_offsets)
            factors = cross / np.maximum(swings, _TINY)
            size = np.abs(factors).mean() * (1 if np.sign(factors).sum() >= 0 else -1)
            factors, levels = (factors / size, levels * size) if size else (np.ones(len(factors)), levels)
        offsets = (cells.means() - factors * cells.means(levels)) * has_offsets
    residuals = (cells.values - offsets[:, None] - factors[:, None] * levels) * cells.is_present
    return _Fit(offsets, factors, weights, levels, float(np.sum(residuals**2)))


def _is_upright(cells: _Cells, full: _Fit) -> bool:
    """Whether no row is plainly inverted, which a shift would hide. In a flat block, factors mean nothing."""
    inverted_squares = np.minimum(full.factors, 0) ** 2 * full.levels.var() * cells.values.shape[1]
    return bool(
        inverted_squares.max() <= 2 * full.squares / len(full.factors) + 1e-12 * np.sum(cells.values**2)
    )


def _has_signs_of_scaling(cells: _Cells, factors: np.ndarray) -> bool:
    """The pScore of a scaling compares ratios, so each cell must have its row's sign times its column's."""
    signs = np.sign(cells.values) * np.sign(factors)[:, None]
    return bool((np.abs(signs.sum(axis=0)) == cells.is_present.sum(axis=0)).all())


def active_columns(activity: np.ndarray) -> np.ndarray:
    """The smaller side of the best split of the activity in two, if the sides stand apart."""
    low, high, is_apart = _split(activity)
    return np.sort(low if len(low) < len(high) else high) if is_apart else low[:0]


def high_columns(activity: np.ndarray) -> np.ndarray:
    """The upper side of that split, whether or not it stands apart."""
    return np.sort(_split(activity)[1])


def _split(activity: np.ndarray) -> tuple[np.ndarray, np.ndarray, bool]:
    """Otsu's (1979) split. It would halve the noise sooner than set off a rare group, which is tried next."""
    order = np.argsort(activity, kind="stable")[: np.count_nonzero(activity == activity)]
    levels = activity[order] - present_means(activity, axis=0)
    if len(levels) < 4:
        return order[:0], order, False
    sizes = np.arange(1, len(levels))
    explained = np.cumsum(levels)[:-1] ** 2 * len(levels) / (sizes * sizes[::-1])
    cut = int(np.argmax(explained)) + 1
    fewer = np.minimum(sizes, sizes[::-1])
    is_rare = (fewer >= _FEWEST_RARE) & (fewer <= _RARE_SHARE * len(levels))
    if not (is_apart := _stand_apart(levels[:cut], levels[cut:])) and is_rare.any():
        # The likelihood of two normal groups with one variance (Kurita et al. 1992).
        shares = sizes / len(levels)
        misfits = np.log(np.maximum(levels @ levels - explained, _TINY)) / 2
        misfits -= shares * np.log(shares) + (1 - shares) * np.log1p(-shares)
        rare_cut = int(np.argmin(np.where(is_rare, misfits, np.inf))) + 1
        if is_apart := _stand_apart(levels[:rare_cut], levels[rare_cut:]):
            cut = rare_cut
    return order[:cut], order[cut:], is_apart


def _stand_apart(low: np.ndarray, high: np.ndarray) -> bool:
    """Both are sorted."""
    spread = np.sqrt((len(low) * low.var() + len(high) * high.var()) / (len(low) + len(high) - 2))
    strays = int(_STRAY_SHARE * min(len(low), len(high)))
    return bool(high.mean() - low.mean() > _APART * spread and high[strays] - low[-1 - strays] > spread)
