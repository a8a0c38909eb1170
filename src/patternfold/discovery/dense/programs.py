"""Programs: rows that follow one pattern on all columns, each with its own offset and signed factor.

Broad ones come from the axes above the noise, and specific groups from a tree of the whitened rows.
"""

from collections.abc import Callable

import numpy as np

from patternfold.core.chunks import sums_of_squares, unit_rows
from patternfold.discovery.branches import View, branches
from patternfold.discovery.candidates import Branch, BroadProgram, Program
from patternfold.discovery.dense.axes import (
    MOST_BROAD_AXES,
    ColumnAxes,
    fill_holes,
    principal_axes,
    telling_rows,
)
from patternfold.discovery.dense.broad import broad_groups
from patternfold.discovery.dense.residuals import Residuals
from patternfold.discovery.options import DiscoveryOptions
from patternfold.discovery.tree import INVERTED
from patternfold.stats.signal import signal

_RIDGE_QUANTILE = 0.8  # λ of the view, among the axes' variances. From 0.7 to 0.9 serves alike.
_CAUTION = 8  # A direction is shortened as if its row had so many more columns of noise.
_TREE_ROWS = 4000  # Others join its branches. Twice as many gain nothing.
_BRANCHES = 500  # Near-copies and noise take most of them.
_FEWEST_RIVALS = 10
_LEAST_AGREEMENT = 2 / 3  # of a member, over the median one's. From 0.6 to 0.8 serves alike.
_LEAST_CORRELATION = 0.32  # of a member with its pattern, as a reader would see it


def whitened(residuals: Residuals) -> tuple[View, np.ndarray]:
    """The view of the rows, each over the noise of its level, and what takes a row of residuals there."""
    spreads, chosen = np.sqrt(residuals.noise)[:, None], telling_rows(residuals)
    axes, variances = principal_axes(residuals.values[chosen] / spreads[chosen])
    whitening = axes / np.sqrt(
        variances + np.quantile(np.append(variances, 0), _RIDGE_QUANTILE), dtype=np.float32
    )
    directions = residuals.values @ whitening / spreads
    lengths = np.sqrt(sums_of_squares(directions))
    usual = np.median(lengths[chosen]) if len(chosen) else 1
    directions /= np.sqrt(lengths**2 + _CAUTION / len(axes) * usual**2 + 1e-30)[:, None]
    return View(directions, lengths / usual), whitening


class ProgramSearch:
    def __init__(
        self, residuals: Residuals, options: DiscoveryOptions, reach: Callable[[float], None]
    ) -> None:
        self.residuals, self._options, self._required = residuals, options, np.array(options.rows, np.int64)
        self.axes = ColumnAxes(residuals)
        reach(0.8)
        fill_holes(residuals, self.axes)
        self.view, self.whitening = whitened(residuals)
        self._row_squares = np.mean(sums_of_squares(residuals.values) / residuals.noise, dtype=float)
        self._self_products = sums_of_squares(self.view.directions)
        self._tree_rows = np.sort(self.view.strongest(_TREE_ROWS, self._required))
        self._is_weaker = self.view.amplitudes > 0
        self._is_weaker[self._tree_rows] = False

    def branches(self) -> list[Branch]:
        return branches(self.view, _TREE_ROWS, _BRANCHES, self._options)

    def broad_programs(self) -> list[BroadProgram]:
        """With few axes the broad stage sees the whole of a pattern, and with many only a slice."""
        groups = [self._followers(group) for group in broad_groups(self.residuals, self.axes)]
        groups = [group for group in groups if np.isin(self._required, group.rows).all()]
        coarseness = (self.axes.n_broad / MOST_BROAD_AXES) ** 0.5
        return [BroadProgram(**vars(each), claim=each.signal / coarseness) for each in self._programs(groups)]

    def fit(self, seeds: list[Branch]) -> list[Program]:
        if self._is_weaker.any():
            seeds = list(map(self._with_weaker_rows, seeds, self._correlations(seeds), strict=True))
        return self._programs([self._followers(self._without_stragglers(seed)) for seed in seeds])

    def _programs(self, groups: list[Branch]) -> list[Program]:
        groups, programs = [group for group in groups if len(group.rows) >= self._options.min_rows], []
        cols = np.arange(self.residuals.values.shape[1])
        for group, correlations in zip(groups, self._correlations(groups), strict=True):
            rows, signs, agreements = *group, self._agreements(group, correlations)
            value = signal(
                len(rows),
                self.view.amplitudes[rows].mean(),
                agreements.mean(),
                _rivals(group, correlations),
            )
            # Most real groups move one way, and most weak inverted links are accidents.
            value *= np.mean(signs > 0) ** 2
            if len(self._required):
                value *= np.clip(agreements[np.isin(rows, self._required)].min(), 0, 1)
            pattern = unit_rows(self._members(group).sum(axis=0, keepdims=True))[0]
            explained = float(
                np.sum((self.residuals.values[rows] @ pattern) ** 2 / self.residuals.noise[rows])
                / self._row_squares
            )
            direction, order = unit_rows(signs[None] @ self.view.directions[rows])[0], np.argsort(rows)
            programs.append(
                Program(
                    rows[order],
                    cols,
                    signs[order],
                    float(value),
                    explained,
                    pattern,
                    direction,
                )
            )
        return programs

    def _correlations(self, groups: list[Branch]) -> np.ndarray:
        """Groups x rows: each row's mean correlation with the members, in the view."""
        directions = self.view.directions
        centres = [signs @ directions[rows] / len(rows) for rows, signs in groups]
        return np.reshape(centres, (len(groups), directions.shape[1])).astype(np.float32) @ directions.T

    def _agreements(self, group: Branch, correlations: np.ndarray) -> np.ndarray:
        """Each member's mean correlation with the others."""
        rows, signs = group
        return (len(rows) * signs * correlations[rows] - self._self_products[rows]) / (len(rows) - 1)

    def values_of(self, group: Branch) -> tuple[np.ndarray, bool]:
        """The group's residuals, and whether the dominant axes were taken out, as it does not follow them."""
        values, dominant = self.residuals.values[group.rows], self.axes.dominant
        if not dominant.size:
            return values, False
        pattern = group.signs @ unit_rows(values)
        is_hidden = bool(np.sum((pattern @ dominant) ** 2) < pattern @ pattern / 4)
        return values - is_hidden * (values @ dominant @ dominant.T), is_hidden

    def _members(self, group: Branch) -> np.ndarray:
        """As unit vectors of residuals, with the inverted ones turned."""
        values, is_missing = self.values_of(group)[0], self.residuals.is_missing[group.rows]
        if is_missing.any():  # A reader sees nothing of how the holes were filled.
            values -= np.average(values, axis=1, weights=~is_missing, keepdims=True)
            values[is_missing] = 0
        return unit_rows(values) * group.signs[:, None]

    def _with_weaker_rows(self, seed: Branch, correlations: np.ndarray) -> Branch:
        """A row outside the tree joins if it is nearer to the members' agreement than to their rivals'."""
        in_tree = Branch(np.flatnonzero(np.isin(self._tree_rows, seed.rows, kind="table")), seed.signs)
        bar = (
            self._agreements(seed, correlations).mean() + _rivals(in_tree, correlations[self._tree_rows])
        ) / 2
        near = np.flatnonzero(np.abs(correlations) > bar)
        near = near[self._is_weaker[near] & (_likeness(seed, correlations[near]) > bar)]
        joining = near[~np.isin(near, seed.rows, kind="table")]
        return Branch(np.r_[seed.rows, joining], np.r_[seed.signs, np.sign(correlations[joining])])

    def _without_stragglers(self, seed: Branch) -> Branch:
        """Among thousands of rows, some are near a small group by chance, and a tree takes them in."""
        members = self.view.directions[seed.rows] * seed.signs[:, None]
        agreements = members @ members.sum(axis=0) - self._self_products[seed.rows]
        return self._only(seed, agreements > _LEAST_AGREEMENT * np.median(agreements))

    def _followers(self, group: Branch) -> Branch:
        """Some rows agree only once the broad axes are damped, and would not be seen to follow."""
        members, is_kept = self._members(group), np.ones(len(group.rows), bool)
        while True:
            total = is_kept.astype(np.float32) @ members
            products, size = members @ total, np.linalg.norm(total)
            # Without its own part in the sum too, or any four rows would pass.
            follows = (products > _LEAST_CORRELATION * size) & (products - 1 > _LEAST_CORRELATION / 3 * size)
            if follows[is_kept].all():
                break
            is_kept &= follows
        # In the activity, the closer members weigh more.
        activity = unit_rows((products * is_kept)[None] @ members)[0]
        return self._only(group, is_kept & (members @ activity > _LEAST_CORRELATION))

    def _only(self, group: Branch, is_kept: np.ndarray) -> Branch:
        """With the required rows too, and most signs positive."""
        is_kept = is_kept | np.isin(group.rows, self._required)
        signs = group.signs[is_kept]
        return Branch(group.rows[is_kept], signs if signs.sum() >= 0 else -signs)


def _likeness(group: Branch, correlations: np.ndarray) -> np.ndarray:
    upright = correlations if group.signs.sum() >= 0 else -correlations
    return np.maximum(upright, -INVERTED * upright)


def _rivals(group: Branch, correlations: np.ndarray) -> float:
    """The members' mean correlation with as many rows outside, the nearest."""
    outside = _likeness(group, correlations)
    outside[group.rows] = 0
    count = min(max(len(group.rows), _FEWEST_RIVALS), len(outside))
    outside.partition(-count)
    return float(outside[-count:].mean())
