"""One pattern cluster."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from patternfold.core.chunks import present_means
from patternfold.core.ids import abridge
from patternfold.core.sparse_tightness import sparse_p_score, sparse_residue
from patternfold.core.tightness import PATTERNS, block_p_score, block_residue, pattern_values
from patternfold.results.block import Block
from patternfold.results.profile import Profile, active_columns, fit_profile


@dataclass(frozen=True, eq=False, repr=False)
class Cluster(Block):
    """Rows that rise and fall together on some columns.

    Attributes
    ----------
    matrix : Matrix
        The matrix that was searched, after any transform.
    rows, cols : ndarray of int
        Sorted positions in the matrix.
    pattern : {"shift", "scale", "shift-scale", "trend"}
        Whether the rows differ by an offset, by a factor, by both, or in all but the columns' order.
    delta : float
        A threshold at which the cluster is valid, in log2 units for a scaling pattern. Where `discover`
        fitted the pattern, it holds on the cells present, with each row divided by its factor.
    p_value : float or None
        How often chance gives a cluster as good. Only `discover` measures it.
    scope : {"broad", "specific"} or None
        What `p_value` is of: that the columns differ in this way beyond noise, or that these rows follow
        each other more closely than the broad differences explain.
    score : float or None
        How sharp a group it is, or its volume, if it was ranked.
    explained : float or None
        The share of the rows' whole variance that a fitted pattern explains in its members. Rows of a noisy
        level count for less.
    n_groups : int or None
        How many of the groups of `discover(by=...)` have it.
    units : str or None
        What the matrix's values are in, such as "log2 units", where the search recorded it.
    stability : float or None
        From 0 to 1: the mean Jaccard of its rows with their best match in searches of resampled columns.
        Only `discover(stability=True)` measures it.
    """

    kind = "clusters"

    pattern: str
    delta: float
    p_value: float | None = None
    score: float | None = None
    stability: float | None = None
    fitted: Profile | None = None
    units: str | None = None
    scope: str | None = None
    explained: float | None = None
    n_groups: int | None = None

    @cached_property
    def _profile(self) -> Profile:
        return self.fitted or fit_profile(self.matrix.block(self.rows), self.cols, [self.pattern])

    @property
    def factors(self) -> np.ndarray:
        """How strongly each row follows the pattern; negative if it is inverted. All 1 for a shift."""
        return self._profile.factors

    @property
    def correlations(self) -> np.ndarray:
        """Each row's correlation with the pattern, on the cluster's columns."""
        return self._profile.correlations

    @property
    def hubs(self) -> np.ndarray:
        """`rows`, with those that follow a fitted pattern most closely first."""
        return self.rows[self.hub_order]

    @property
    def hub_order(self) -> np.ndarray:
        """The same order, as positions in `rows`, `factors` and `correlations`."""
        if not self.fitted:
            return np.arange(len(self.rows))
        return np.argsort(-np.abs(self.correlations), kind="stable")

    @property
    def sides(self) -> dict[str, np.ndarray]:
        """The hubs under "", or as "upright" and "inverted" if a fitted pattern has both."""
        if not self.fitted or (self.factors >= 0).all():
            return {"": self.hubs}
        is_inverted = self.factors[self.hub_order] < 0
        return {"upright": self.hubs[~is_inverted], "inverted": self.hubs[is_inverted]}

    @property
    def activity(self) -> np.ndarray:
        """The pattern in every column of the matrix, also outside `cols`."""
        return self._profile.activity

    @property
    def active_cols(self) -> np.ndarray:
        """The columns in which the activity stands apart from the rest. Empty for a continuum."""
        return active_columns(self.activity)

    @property
    def order(self) -> np.ndarray:
        """The cluster's columns from its lowest to its highest. For a trend, the order that its rows keep."""
        return self.cols[np.argsort(self.levels, kind="stable")]

    @property
    def levels(self) -> np.ndarray:
        """The pattern on the cluster's own columns, in the units of δ."""
        if self.fitted and self.pattern != "scale":
            return self.activity[self.cols]
        return present_means(self._as_shift(), axis=0)

    def _as_shift(self) -> np.ndarray:
        """The values, changed so that the rows differ by offsets alone."""
        if self.pattern not in PATTERNS:
            return self.values / np.where(self.factors == 0, np.nan, self.factors)[:, None]
        return pattern_values(self.values, self.pattern)

    @property
    def is_of_cells(self) -> bool:
        """Whether this is a gene program in single cells. Its `cols` are those in which it is on."""
        return self.matrix.preparation.kind == "cells" and self.fitted is not None

    @property
    def _is_sparse_program(self) -> bool:
        return self.is_of_cells and self.matrix.absent == "zero"

    def _as_sparse_shift(self) -> Any:
        rows = self.factors != 0
        block = self.matrix.values[self.rows[rows]][:, self.cols]
        return (block * (1 / self.factors[rows, None])).tocsr()

    @cached_property
    def p_score(self) -> float:
        """The smallest δ at which these cells form a pCluster."""
        if self._is_sparse_program:
            return sparse_p_score(self._as_sparse_shift())
        return float(block_p_score(np.ascontiguousarray(self._as_shift())))

    @property
    def residue(self) -> float:
        """Cheng and Church's mean squared residue, on the cells present."""
        if self._is_sparse_program:
            return sparse_residue(self._as_sparse_shift())
        values = self._as_shift()
        if not np.isnan(values).any():
            return float(block_residue(np.ascontiguousarray(values)))
        values = values - fit_profile(values, np.arange(values.shape[1]), ["shift"]).activity
        return float(np.nanmean((values - present_means(values, axis=1)[:, None]) ** 2))

    def describe(self) -> str:
        """The cluster as a sentence, with titles in place of ids where the matrix has them."""
        from patternfold.results.sentence import describe, describe_program, describe_trend

        if self.is_of_cells:
            return describe_program(self, self.activity, self.units)
        if self.pattern == "trend":
            return describe_trend(self, self.order, self.factors)
        factors = np.ones(len(self.rows)) if self.pattern == "shift" else self.factors
        return describe(self, self.pattern, factors, self.units)

    def __repr__(self) -> str:
        chance = "" if self.p_value is None else f", {self.scope or 'specific'}, p={self.p_value:.2g}"
        return (
            f"<Cluster {len(self.rows)} x {len(self.cols)}, {self.pattern}, δ={self.delta:g}{chance}: "
            f"{abridge(self.row_names)} on {abridge(self.col_names)}>"
        )
