"""The part of a matrix that a cluster's profiles and heatmap show."""

from typing import Any, NamedTuple

import numpy as np

from patternfold.core.chunks import present_means
from patternfold.core.tightness import pattern_values
from patternfold.plot.chart import evenly
from patternfold.plot.charts import context
from patternfold.plot.numbers import CellNumbers
from patternfold.results.cluster import Cluster

_MOST_OTHER_COLS, _MOST_CELLS = 30, 100
# So few columns are all named on the axis, so a line can pass over those between them and hide nothing.
_MOST_ALWAYS_JOINED = 24
N_HUBS = 15  # The best correlated rows, which no sample leaves out.


class Excerpt(NamedTuple):
    """The first `n_members` of `rows` and the first `width` of `cols` are the cluster's; others follow.

    The members go hubs first. `own_cols` are all the cluster's columns if a page has room for a table of
    them, and otherwise those drawn. `joins[j]` says whether a line goes on from column j to the next.
    """

    cluster: Cluster
    rows: np.ndarray
    cols: np.ndarray
    n_members: int
    width: int
    own_cols: np.ndarray
    values: np.ndarray
    factors: np.ndarray
    joins: np.ndarray
    groups: context.Groups

    @classmethod
    def of(cls, cluster: Cluster, groups: Any = None, outside: bool = True, has_room: bool = True) -> Excerpt:
        matrix, groups = cluster.matrix, context.column_groups(cluster.matrix, groups)
        # The cells in which a program is off are half of its picture.
        most_own, most_others = (
            (_MOST_CELLS,) * 2 if cluster.is_of_cells else (context.MOST_COLS, _MOST_OTHER_COLS)
        )
        own = cluster.cols[context.with_extremes(cluster.levels[None], most_own)]
        is_trend = cluster.pattern == "trend"
        inside = cluster.order[np.isin(cluster.order, own)] if is_trend else context.by_group(own, groups)
        if cluster.fitted:
            order = cluster.hub_order
        else:  # A pCluster's rows all fit, and may not vary at all, so they go by their level.
            order = np.argsort(-matrix.block(cluster.rows, evenly(own, 20)).mean(axis=1), kind="stable")
        order = hubs_and_sample(order, context.MOST_KEPT_ENTRIES // len(inside))
        members = cluster.rows[order]
        room = (most_others if cluster.is_of_cells else min(max(12, 2 * len(inside)), most_others)) * outside
        beside = context.other_cols(matrix, evenly(members, context.MOST_ROWS), cluster.cols, room)
        n_others = context.other_row_room(0 if cluster.fitted else len(members))
        others = context.other_rows(matrix, cluster.rows, inside, n_others)
        is_small = has_room and cluster.volume <= context.MOST_KEPT_ENTRIES
        own_cols = cluster.cols if is_small and len(inside) < len(cluster.cols) else inside
        rows, cols = np.r_[members, others], np.r_[inside, context.by_group(beside, groups)]
        factors = np.ones(len(rows))
        if cluster.fitted or cluster.pattern == "shift-scale":
            factors[: len(members)] = cluster.factors[order]
        values = matrix.block(rows, cols).astype(float)
        joins = _joins(cluster, cols, len(inside), groups)
        return cls(cluster, rows, cols, len(members), len(inside), own_cols, values, factors, joins, groups)

    def numbers(self, drawn: np.ndarray) -> CellNumbers:
        return CellNumbers(self.rows, self.cols, drawn, self.n_members, self.own_cols)

    def alignment(self, log: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """The offset to take from each row, and the factor to divide it by, so that the members coincide."""
        own, ones = self.cluster.matrix.block(self.rows, self.own_cols).astype(float), np.ones(len(self.rows))
        if log:
            return present_means(pattern_values(own, "scale"), axis=1), ones
        factors = np.where(self.factors == 0, np.nan, self.factors)
        if self.cluster.pattern != "scale":
            return present_means(own, axis=1), factors
        if not self.cluster.fitted:
            factors = np.where(own[:, 0] < 0, -1, 1) * 2 ** self.alignment(log=True)[0]
        return 0 * ones, factors


def hubs_and_sample(ranked: np.ndarray, n_sampled: int) -> np.ndarray:
    return np.r_[ranked[:N_HUBS], evenly(ranked[N_HUBS:], n_sampled)]


def _joins(cluster: Cluster, cols: np.ndarray, width: int, groups: context.Groups) -> np.ndarray:
    """In a wide cluster, only neighbours are joined: in the file, or among the samples of one group."""
    has_order = cluster.pattern != "trend" and (cluster.fitted or cluster.matrix.absent != "missing")
    joins = np.ones(len(cols) - 1, bool)
    if has_order and width > _MOST_ALWAYS_JOINED:
        codes = context.group_codes(groups, cluster.matrix.shape[1])
        ranks = np.argsort(np.argsort(codes, kind="stable"))
        joins = (np.diff(cols) == 1) | ((np.diff(ranks[cols]) == 1) & (np.diff(codes[cols]) == 0))
    joins[width - 1 : width] = False
    return joins
