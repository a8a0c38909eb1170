"""One pattern cluster."""

import numpy as np

from patternfold.core.errors import InputError
from patternfold.core.ids import short_names, titles_of
from patternfold.core.preparation import INPUT_UNITS
from patternfold.core.tightness import pattern_values
from patternfold.plot.chart import Axis, Box, Chart, Dots, Lines, Mark, evenly, shorten, some_of
from patternfold.plot.charts import context
from patternfold.plot.charts.excerpt import Excerpt
from patternfold.plot.numbers import CellNumbers
from patternfold.plot.palette import BLUE, GREY, INK, SHADE, VERMILION, ColourScale, category
from patternfold.results.cluster import Cluster

_MOST_NAMED = 6
_MOST_LINES, _MOST_CORNERS = 60, 2500
_MOST_DOTTED = 60
_ALIGNED = {
    "shift": ("Offsets removed", "value − row offset"),
    "scale": ("Factors removed", "value / row factor"),
    "shift-scale": ("Offsets and factors removed", "(value − row offset) / row factor"),
    "trend": ("Offsets removed, falling rows turned", "± (value − row offset)"),
}


def profiles(part: Excerpt, aligned: bool = False) -> Chart:
    cluster, width, cols, own = part.cluster, part.width, part.cols, slice(part.n_members)
    drawn = evenly(np.arange(part.n_members), min(_MOST_LINES, _MOST_CORNERS // len(cols)))
    numbers, values = CellNumbers(part.rows[own], cols, drawn, joins=part.joins), part.values[own]
    title, label = "Values", "value" if cluster.units in (None, INPUT_UNITS) else f"value, {cluster.units}"
    is_inverted = part.factors[own] < 0
    if aligned:
        offsets, factors = (each[own] for each in part.alignment())
        numbers = numbers._replace(offsets=offsets, factors=factors)
        values = (values - offsets[:, None]) / factors[:, None]
        title, label = _ALIGNED[cluster.pattern]

    # Dividing by a small factor magnifies a row's noise, so such a row counts for less.
    is_magnified = aligned and (np.abs(part.factors) != 1).any()
    weights = part.factors[own] ** 2 if aligned else 1.0 * ~is_inverted
    totals = weights @ ~np.isnan(values)
    means = weights @ np.nan_to_num(values) / np.where(totals > 0, totals, np.nan)

    # Neither such a row, nor a wild cell outside the cluster, may flatten the pattern.
    usual = np.nanquantile(values[drawn], [0.005, 0.995], method="nearest")
    y = Axis.around(np.r_[(means if is_magnified else values)[..., :width].ravel(), usual], label)
    others = len(cols) - width
    x = Axis.across(
        titles_of(cluster.matrix, cols),
        f"{some_of(width, len(cluster.cols), 'column')} in the cluster"
        + f"; shaded, {others} others" * bool(others),
    )
    marks: list[Mark] = [Box((width - 0.5, x.stop), (y.start, y.stop), SHADE)] if others else []
    inside, beside = slice(width), slice(width, None)
    if len(cluster.rows) <= _MOST_NAMED:
        names = short_names(cluster.matrix, part.rows[own])
        legend = [
            (shorten(name) + ", inverted" * bool(is_inverted[i]), category(i)) for i, name in enumerate(names)
        ]
        for line, (_, colour) in zip(values[:, None], legend, strict=True):
            marks += _broken_lines(part.joins, beside, line, colour, 1.2, 0.45)
            marks += _broken_lines(part.joins, inside, line, colour, 1.6 if width <= _MOST_DOTTED else 1, 1)
            if width <= _MOST_DOTTED:
                marks.append(Dots(np.arange(width), line[0, inside], colour, 5 if width <= 40 else 3))
        return Chart(title, x, y, marks, legend, numbers=numbers)

    opacity, legend = float(np.clip(2 / len(drawn) ** 0.5, 0.25, 0.7)), []
    marks += _broken_lines(part.joins, beside, values[drawn], GREY, 0.9, opacity)
    n_inverted = int((cluster.factors < 0).sum()) if is_inverted.any() else 0
    for chosen, count, noun, colour in (
        (drawn[~is_inverted[drawn]], len(cluster.rows) - n_inverted, "row", BLUE),
        (drawn[is_inverted[drawn]], n_inverted, "inverted row", VERMILION),
    ):
        if count:
            marks += _broken_lines(part.joins, inside, values[chosen], colour, 0.9, opacity)
            legend.append((some_of(len(chosen), count, noun), colour))
    marks += _broken_lines(part.joins, inside, means[None], INK, 1.8 if width <= _MOST_DOTTED else 1.2, 1)
    mean = f"{'weighted mean' if is_magnified else 'mean'} of {np.count_nonzero(weights):,} rows"
    legend.append((mean, INK))
    return Chart(title, x, y, marks, legend, numbers=numbers._replace(extra={mean: means}))


def heatmap(part: Excerpt, aligned: bool = True) -> Chart:
    members = evenly(np.arange(part.n_members), context.MOST_ROWS)
    drawn = np.r_[members, part.n_members : len(part.rows)]
    numbers, values = CellNumbers(part.rows, part.cols, drawn), part.values[drawn]
    if aligned:
        log = part.cluster.pattern == "scale" and not part.cluster.fitted
        offsets, factors = part.alignment(log)
        numbers = numbers._replace(offsets=offsets, factors=factors, log=log)
        values = pattern_values(values, "scale" if log else "shift")
        values = (values - offsets[drawn, None]) / factors[drawn, None]
        label = relative_label("scale") if log else _ALIGNED[part.cluster.pattern][1]
    is_signed = aligned and (part.cluster.pattern != "scale" or numbers.log or (values < 0).any())
    scale = (ColourScale.about_zero if is_signed else ColourScale.over)(values, label if aligned else "value")
    chart = context.framed_heatmap(
        "In context", part.cluster, part.rows[drawn], part.cols, values, scale, part.groups
    )
    chart.numbers = numbers
    return chart


def relative_label(pattern: str) -> str:
    return "log2 |value / row factor|" if pattern == "scale" else _ALIGNED[pattern][1]


def pair(cluster: Cluster, first: int | None = None) -> Chart:
    """`first` is the position of the row to draw first."""
    if len(cluster.rows) != 2:
        raise InputError(f"pair draws two rows, and this cluster has {len(cluster.rows):,}; use profiles")
    matrix, rows = cluster.matrix, cluster.rows[:: -1 if cluster.rows[1] == first else 1]
    values = matrix.block(rows).astype(float)
    compared = np.flatnonzero(~np.isnan(values).any(axis=0))
    if matrix.absent == "missing":  # Rated items have no order of their own.
        compared = compared[np.lexsort((*-values[::-1, compared], ~np.isin(compared, cluster.cols)))]
    cols = compared[context.with_extremes(values[:, compared], context.MOST_COLS)]
    x = Axis.across(titles_of(matrix, cols), f"{some_of(len(cols), len(compared), 'column')} that both have")
    y, places = Axis.around(values[:, cols], "value"), np.arange(len(cols))
    shared = np.isin(cols, cluster.cols)
    edges = np.flatnonzero(np.diff(np.r_[False, ~shared, False])).reshape(-1, 2) - 0.5
    marks: list[Mark] = [Box((left, right), (y.start, y.stop), SHADE) for left, right in edges]
    colours = (BLUE, VERMILION)
    joins = (np.diff(cols) == 1) | (len(cols) == len(compared))
    for line, colour in zip(values[:, cols], colours, strict=True):
        marks += _broken_lines(joins, slice(None), line[None], colour, 1.2, 0.5)
        marks.append(Dots(places[shared], line[shared], colour, 6 if len(cols) <= _MOST_DOTTED else 3))
    legend = list(zip(map(shorten, titles_of(matrix, rows, "row")), colours, strict=True))
    caption = "Dots mark the columns on which the two move together. The others are shaded." * (
        not shared.all()
    )
    numbers = CellNumbers(rows, cols, np.arange(2), joins=joins)
    return Chart("Both rows", x, y, marks, legend, caption=caption, height=220, wide=True, numbers=numbers)


def _broken_lines(
    joins: np.ndarray, span: slice, values: np.ndarray, colour: str, width: float, opacity: float
) -> list[Mark]:
    """Lines over a span of the columns, and a dot for each value that is joined to none."""
    places = np.arange(len(joins) + 1, dtype=float)[span]
    if not len(places):
        return []
    breaks = np.flatnonzero(~joins[span][: len(places) - 1]) + 1
    x, y = np.insert(places, breaks, np.nan), np.insert(values[:, span], breaks, np.nan, axis=1)
    present = np.pad(~np.isnan(y), ((0, 0), (1, 1)))
    is_alone = present[:, 1:-1] & ~present[:, :-2] & ~present[:, 2:]
    lines, at = np.nonzero(is_alone)
    return [
        Lines(x, np.where(is_alone, np.nan, y), colour, width, opacity),
        Dots(x[at], y[lines, at], colour, 2 + width, max(opacity, 0.5)),
    ]
