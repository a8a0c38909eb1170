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

_MOST_COLS, _MOST_ROWS = 400, 800
_OUTSIDE = "#f4f5f7"


def overview(clusters: Sequence[Cluster], names: Sequence[str], of: str = "columns") -> Chart:
    check_choice("of", of, ("columns", "rows"))
    return (_columns if of == "columns" else _rows)(clusters, Axis.down(names, "cluster"))


def _columns(clusters: Sequence[Cluster], y: Axis) -> Chart:
    matrix = clusters[0].matrix
    groups = context.column_groups(matrix)
    if matrix.shape[1] <= _MOST_COLS:
        cols, label = context.by_group(np.arange(matrix.shape[1]), groups), ""
    else:
        used = _staircase([cluster.cols for cluster in clusters])
        cols = context.by_group(evenly(used, _MOST_COLS), groups)
        label = f"{some_of(len(cols), len(used), 'column')} that are in a cluster"
    patterns = np.full((len(clusters), len(cols)), np.nan)
    for pattern, cluster in zip(patterns, clusters, strict=True):
        levels = cluster.levels
        held = np.isin(cols, cluster.cols)
        pattern[held] = (levels - np.nanmean(levels))[np.searchsorted(cluster.cols, cols[held])]
    scale = ColourScale.about_zero(patterns, f"mean {relative_label(clusters[0].pattern)}")
    if not clusters[0].fitted:  # Differences well within δ are no pattern, and get no strong colour.
        reach = max(scale.high, min(cluster.delta for cluster in clusters) / 2)
        scale = scale._replace(low=-reach, high=reach)
    chart = Chart(
        "Each cluster's pattern on its own columns",
        Axis.across(col_names := titles_of(matrix, cols), label),
        y,
        [Cells(patterns)],
        [("not in the cluster", _OUTSIDE)],
        scale._replace(colours=DIVERGING_ON_WHITE, blank=_OUTSIDE),
        height=context.grid_height(len(clusters)),
        wide=True,
        numbers=Summary("cluster", y.names or (), col_names, patterns),
    )
    return context.with_groups(chart, cols, groups)


def _rows(clusters: Sequence[Cluster], y: Axis) -> Chart:
    used = _staircase([cluster.rows for cluster in clusters])
    rows = evenly(used, _MOST_ROWS)
    held = np.array([np.isin(rows, cluster.rows) for cluster in clusters])
    repeated = held & (held.cumsum(axis=0) > 1)
    colours = (BLUES[0], BLUES[2], BLUES[4])
    matrix = clusters[0].matrix
    titles = titles_of(matrix, rows, "row")
    names = titles if len(rows) <= 30 else [""] * len(rows)
    return Chart(
        "Each cluster's rows",
        Axis.across(names, f"the {len(used):,} of {matrix.shape[0]:,} rows that are in a cluster"),
        y,
        [Cells(2.0 * held - repeated)],
        [("new", colours[2]), ("also in a cluster above", colours[1])],
        ColourScale(colours, 0, 2, ""),
        numbers=Summary("cluster", y.names or (), titles, held.astype(float)),
        height=context.grid_height(len(clusters)),
    )


def overlap(clusters: Sequence[Cluster], names: Sequence[str], of: str = "cells") -> Chart:
    check_choice("of", of, ("cells", "rows", "columns"))
    rows, cols = _shares([c.rows for c in clusters]), _shares([c.cols for c in clusters])
    shares = {"rows": rows, "columns": cols, "cells": rows * cols}[of]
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
    held = _membership(members)[1].astype(np.float32)
    return held @ held.T / held.sum(axis=1, keepdims=True)


def _staircase(members: list[np.ndarray]) -> np.ndarray:
    """The lines that are used: the first set's, then what the second adds, and so on."""
    used, held = _membership(members)
    return used[np.lexsort(~held[::-1])]


def _membership(members: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    used = np.unique(np.concatenate(members))
    return used, np.array([np.isin(used, lines) for lines in members])
