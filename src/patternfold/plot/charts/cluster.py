"""One pattern cluster."""

from typing import Any

import numpy as np

from patternfold.core.chunks import present_means
from patternfold.core.errors import InputError
from patternfold.core.ids import titles_of
from patternfold.core.tightness import pattern_values
from patternfold.plot.chart import Axis, Box, Chart, Dots, Lines, Mark, evenly, shorten, some_of
from patternfold.plot.charts import context
from patternfold.plot.palette import BLUE, GREY, INK, SHADE, VERMILION, Scale, category
from patternfold.results.cluster import Cluster

_MOST_NAMED = 6
_MOST_LINES, _MOST_CORNERS = 60, 3000
_MOST_PROFILE_COLS = 100


def profiles(cluster: Cluster, aligned: bool = False, outside: bool = True) -> Chart:
    matrix, groups = cluster.matrix, context.sample_groups(cluster.matrix)
    inside = context.by_group(evenly(cluster.cols, _MOST_PROFILE_COLS), groups)
    room = min(2 * len(inside), max(15, len(inside) // 2), 30)
    rows = _by_level(cluster, min(_MOST_LINES, _MOST_CORNERS // (len(inside) + room)))
    beside = context.by_group(context.other_cols(matrix, rows, cluster.cols, room * outside), groups)
    cols, width = np.r_[inside, beside], len(inside)
    values = matrix.block(rows, cols).astype(float)
    title, label = "Values", "value"
    if aligned and cluster.pattern == "scale":
        own = values[:, :width]
        values /= np.sign(own[:, :1]) * np.exp(np.log(np.abs(own)).mean(axis=1, keepdims=True))
        title, label = "Factors removed", "value / row factor"
    elif aligned:
        values = _aligned(cluster, rows, values, width)
        title = "Offsets removed" if cluster.pattern == "shift" else "Offsets and factors removed"
        label = relative_label(cluster.pattern)

    # A wild cell outside the cluster must not flatten the pattern.
    usual = np.nanquantile(values, [0.005, 0.995], method="nearest")
    y = Axis.around(np.r_[values[:, :width][~np.isnan(values[:, :width])], usual], label)
    x, places = Axis.across(titles_of(matrix, cols)), np.arange(len(cols))
    marks: list[Mark] = [Box((width - 0.5, x.stop), (y.start, y.stop), SHADE)] if len(beside) else []
    if len(cluster.rows) <= _MOST_NAMED:
        legend = [(shorten(name), category(i)) for i, name in enumerate(titles_of(matrix, rows, "row"))]
        for line, (_, colour) in zip(values, legend, strict=True):
            marks += _broken_lines(places[width:], line[None, width:], colour, 1.2, 0.45)
            marks += _dotted_line(places[:width], line[:width], colour)
    else:
        legend = [(some_of(len(rows), len(cluster.rows), "row"), BLUE)]
        opacity = float(np.clip(2 / len(rows) ** 0.5, 0.25, 0.7))
        marks += _broken_lines(places[width:], values[:, width:], GREY, 0.9, opacity)
        marks += _broken_lines(places[:width], values[:, :width], BLUE, 0.9, opacity)
        means = np.where(np.isnan(values).all(axis=0), np.nan, present_means(values, axis=0))
        marks += _broken_lines(places[:width], means[None, :width], INK, 1.8, 1)
        legend.append(("their mean", INK))
    x = x._replace(
        label=f"{some_of(width, len(cluster.cols), 'column')} in the cluster"
        + f"; shaded, {len(beside)} others" * bool(len(beside))
    )
    return Chart(title, x, y, marks, legend)


def heatmap(cluster: Cluster, aligned: bool = True, groups: Any = None) -> Chart:
    factors = context.sample_groups(cluster.matrix, groups)
    inside = context.by_group(evenly(cluster.cols, context.MOST_COLS), factors)
    rows, cols = context.block_in_context(cluster, _by_level(cluster, context.MOST_ROWS), inside, factors)
    values = cluster.matrix.block(rows, cols).astype(float)
    if aligned:
        values = _aligned(cluster, rows, values, len(inside))
        scale = Scale.about_zero(values, relative_label(cluster.pattern))
    else:
        scale = Scale.over(values, "value")
    return context.framed_heatmap("In context", cluster, rows, cols, values, scale, factors)


def relative_label(pattern: str) -> str:
    labels = {"scale": "log2 |value / row factor|", "shift-scale": "(value − row offset) / row factor"}
    return labels.get(pattern, "value − row offset")


def _aligned(cluster: Cluster, rows: np.ndarray, values: np.ndarray, width: int) -> np.ndarray:
    """Rows without their offsets on the first `width` columns. Members lose their factors too."""
    if cluster.pattern == "shift-scale":
        places = np.searchsorted(cluster.rows[:-1], rows)
        factors = np.where(cluster.rows[places] == rows, cluster.factors[places], 1)
        values = values / np.where(factors == 0, np.nan, factors)[:, None]
    else:
        values = pattern_values(values, cluster.pattern)
    return values - present_means(values[:, :width], axis=1)[:, None]


def pair(cluster: Cluster, first: int | None = None) -> Chart:
    """`first` is the position of the row to draw first."""
    if len(cluster.rows) != 2:
        raise InputError(f"pair draws two rows, and this cluster has {len(cluster.rows):,}; use profiles")
    matrix, rows = cluster.matrix, cluster.rows[:: -1 if cluster.rows[1] == first else 1]
    values = matrix.block(rows).astype(float)
    compared = np.flatnonzero(~np.isnan(values).any(axis=0))
    if matrix.absent == "missing":  # Rated items have no order of their own.
        compared = compared[np.lexsort((*-values[::-1, compared], ~np.isin(compared, cluster.cols)))]
    cols = evenly(compared, _MOST_PROFILE_COLS)
    x = Axis.across(titles_of(matrix, cols), f"{some_of(len(cols), len(compared), 'column')} that both have")
    y, places = Axis.around(values[:, cols], "value"), np.arange(len(cols))
    shared = np.isin(cols, cluster.cols)
    edges = np.flatnonzero(np.diff(np.r_[False, ~shared, False])).reshape(-1, 2) - 0.5
    marks: list[Mark] = [Box((left, right), (y.start, y.stop), SHADE) for left, right in edges]
    colours = (BLUE, VERMILION)
    for line, colour in zip(values[:, cols], colours, strict=True):
        marks += [Lines(places, line, colour, 1.2, 0.5), Dots(places[shared], line[shared], colour, 6)]
    legend = list(zip(map(shorten, titles_of(matrix, rows, "row")), colours, strict=True))
    caption = "Dots mark the columns on which the two move together. The others are shaded."
    return Chart("Both rows", x, y, marks, legend, caption=caption, height=220, wide=True)


def _by_level(cluster: Cluster, most: int) -> np.ndarray:
    """An even sample of the rows, from the highest to the lowest."""
    levels = cluster.matrix.block(cluster.rows, evenly(cluster.cols, 20)).mean(axis=1)
    return evenly(cluster.rows[np.argsort(-levels, kind="stable")], most)


def _dotted_line(x: np.ndarray, y: np.ndarray, colour: str) -> list[Mark]:
    return [Lines(x, y, colour, 1.6), Dots(x, y, colour, 5 if len(x) <= 40 else 3)]


def _broken_lines(x: np.ndarray, y: np.ndarray, colour: str, width: float, opacity: float) -> list[Mark]:
    """Lines, and a dot for each value that missing cells cut off on both sides."""
    present = np.pad(~np.isnan(y), ((0, 0), (1, 1)))
    lines, places = np.nonzero(present[:, 1:-1] & ~present[:, :-2] & ~present[:, 2:])
    return [Lines(x, y, colour, width, opacity), Dots(x[places], y[lines, places], colour, 3, 0.7)]
