"""Where several clusters lie, and how they overlap."""

from collections.abc import Sequence

import numpy as np

from patternfold.core.errors import check_choice
from patternfold.core.ids import titles_of
from patternfold.plot.chart import Axis, Cells, Chart, evenly, some_of
from patternfold.plot.charts import context
from patternfold.plot.charts.cluster import relative_label
from patternfold.plot.numbers import Summary
from patternfold.plot.palette import BLUES, DIVERGING_ON_WHITE, ColourScale
from patternfold.results.cluster import Cluster

_MOST_COLS, _MOST_ROWS, _MOST_NAMED = 400, 800, 30
_OUTSIDE = "#f4f5f7"


def overview(clusters: Sequence[Cluster], names: Sequence[str], of: str = "columns") -> Chart:
    check_choice("of", of, ("columns", "rows"))
    return (_columns if of == "columns" else _rows)(clusters, Axis.down(names, "cluster"))


def _columns(clusters: Sequence[Cluster], y: Axis) -> Chart:
    matrix = clusters[0].matrix
    groups = context.column_groups(matrix)
    used, label = np.arange(matrix.shape[1]), ""
    if len(used) > _MOST_COLS:
        used = _staircase([cluster.cols for cluster in clusters])[0]
        label = f"{some_of(min(len(used), _MOST_COLS), len(used), 'column')} that are in these clusters"
    cols = context.by_group(evenly(used, _MOST_COLS), groups)
    used = np.sort(used)
    whole, drawn = np.full((len(clusters), len(used)), np.nan), used.searchsorted(cols)
    for pattern, cluster in zip(whole, clusters, strict=True):
        pattern[used.searchsorted(cluster.cols)] = cluster.levels - np.nanmean(cluster.levels)
    patterns = whole[:, drawn]
    scale = ColourScale.about_zero(patterns, f"mean {relative_label(clusters[0].pattern)}")
    if not clusters[0].fitted:  # Differences well within δ are no pattern, and get no strong colour.
        reach = max(scale.high, min(cluster.delta for cluster in clusters) / 2)
        scale = scale._replace(low=-reach, high=reach)
    chart = Chart(
        "Each cluster's pattern on its own columns",
        Axis.across(titles_of(matrix, cols), label),
        y,
        [Cells(patterns)],
        [("not in the cluster", _OUTSIDE)],
        scale._replace(colours=DIVERGING_ON_WHITE, blank=_OUTSIDE),
        height=context.grid_height(len(clusters)),
        wide=True,
        numbers=Summary("cluster", y.names or (), matrix.col_names[used].tolist(), whole, drawn),
    )
    return context.with_groups(chart, cols, groups)


def _rows(clusters: Sequence[Cluster], y: Axis) -> Chart:
    matrix, (used, whole) = clusters[0].matrix, _staircase([cluster.rows for cluster in clusters])
    drawn = evenly(np.arange(len(used)), _MOST_ROWS)
    held = whole[:, drawn]
    repeated = held & (held.cumsum(axis=0) > 1)
    colours = (BLUES[0], BLUES[2], BLUES[4])
    names = titles_of(matrix, used, "row") if len(used) <= _MOST_NAMED else [""] * len(drawn)
    return Chart(
        "Each cluster's rows",
        Axis.across(names, f"{some_of(len(drawn), len(used), 'row')} that are in these clusters"),
        y,
        [Cells(2.0 * held - repeated)],
        [("new", colours[2]), ("also in a cluster above", colours[1])],
        ColourScale(colours, 0, 2, ""),
        numbers=Summary("cluster", y.names or (), matrix.row_names[used].tolist(), whole, drawn),
        height=context.grid_height(len(clusters)),
    )


def overlap(clusters: Sequence[Cluster], names: Sequence[str], of: str = "cells") -> Chart:
    """By "cells" are meant single cells where the columns are, and otherwise the matrix's entries."""
    check_choice("of", of, ("cells", "rows", "columns"))
    rows, cols = _shares([c.rows for c in clusters]), _shares([c.cols for c in clusters])
    of = "entries" if of == "cells" and not clusters[0].is_of_cells else of
    shares = {"rows": rows, "entries": rows * cols}.get(of, cols)
    return Chart(
        "Overlap",
        Axis.across(names, "other cluster"),
        Axis.down(names, "cluster"),
        [Cells(100 * shares)],
        scale=ColourScale(BLUES, 0, 100, f"% of its {of} in the other"),
        numbers=Summary("cluster", names, [f"% in cluster {name}" for name in names], 100 * shares),
        height=context.grid_height(len(clusters)),
    )


def _shares(members: list[np.ndarray]) -> np.ndarray:
    """The share of each set that lies in each other."""
    held = _staircase(members)[1].astype(np.float32)
    return held @ held.T / held.sum(axis=1, keepdims=True)


def _staircase(members: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The positions used: the first set's, then what the second adds, and so on; and which sets hold each."""
    used = np.unique(np.concatenate(members))
    held = np.array([np.isin(used, positions) for positions in members])
    order = np.lexsort(~held[::-1])
    return used[order], held[:, order]
