"""Seeds for specific groups: the best separated branches of a tree of the rows, in any kind of data."""

from typing import NamedTuple

import numpy as np

from patternfold.discovery.candidates import Branch
from patternfold.discovery.options import DiscoveryOptions
from patternfold.discovery.tree import distinct_branches, grow_tree
from patternfold.stats.signal import signal

_NEIGHBOURHOODS = 30
BRANCHES_PER_TASK = 64


class View(NamedTuple):
    """Rows as directions, after the columns are partly whitened.

    Replicates and a few broad programs dominate plain correlation. Weighing each principal axis of variance v
    by 1 / sqrt(v + λ) lets the strong axes count alike, and leaves the weak ones, which are noise, small.
    `directions` are shorter than 1 as far as a row is faint, so that a faint row agrees with none.
    `amplitudes` are the rows' lengths over the usual one.
    """

    directions: np.ndarray
    amplitudes: np.ndarray

    def strongest(self, count: int, required: np.ndarray) -> np.ndarray:
        """The rows for a tree, which is quadratic in them."""
        amplitudes = self.amplitudes.copy()
        amplitudes[required] = np.inf
        rows = np.argsort(-amplitudes, kind="stable")[:count]
        return rows[amplitudes[rows] > 0]


def branches(view: View, tree_rows: int, count: int, options: DiscoveryOptions) -> list[Branch]:
    """The best `count` that hold the rows that `options` require, and at most half of all."""
    required = np.array(options.rows, np.int64)
    if len(rows := view.strongest(tree_rows, required)) < options.min_rows:
        return []
    leaves, signs, starts, sizes, agreements, rivals = grow_tree(view.directions[rows])
    leaves, ends = rows[leaves], starts + sizes
    totals = np.r_[0, np.cumsum(view.amplitudes[leaves], dtype=float)]
    merits = signal(sizes, (totals[ends] - totals[starts]) / sizes, agreements, rivals)
    is_allowed = (sizes >= options.min_rows) & (sizes <= max(len(rows) // 2, 2 * options.min_rows))
    for place in np.flatnonzero(np.isin(leaves, required)):
        is_allowed &= (starts <= place) & (place < ends)
    best = np.flatnonzero(is_allowed)[np.argsort(-merits[is_allowed], kind="stable")]
    best = best[distinct_branches(starts[best], sizes[best], options.budget(count))]
    found = [Branch(leaves[starts[b] : ends[b]], signs[starts[b] : ends[b]]) for b in best]
    return found + (_neighbourhoods(view, required, options.min_rows) if len(required) else [])


def _neighbourhoods(view: View, required: np.ndarray, min_rows: int) -> list[Branch]:
    """The `required` rows with ever more of their nearest. A tree may have put them where they fit less."""
    directions = view.directions[required]
    correlations = view.directions @ (np.where(directions @ directions[0] < 0, -1, 1) @ directions)
    nearest = np.argsort(-np.abs(correlations), kind="stable")
    nearest = np.r_[required, nearest[~np.isin(nearest, required)]]
    signs = np.where(correlations < 0, -1, 1).astype(np.float32)
    sizes = np.unique(np.geomspace(min_rows, max(min_rows, len(nearest) // 10), _NEIGHBOURHOODS).astype(int))
    return [Branch(nearest[:size], signs[nearest[:size]]) for size in sizes]
